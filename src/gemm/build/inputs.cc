#include "gemm/build/inputs.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "gemm/catalogue/library.h"
#include "hardware/gpus.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/task_pool.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

// How well a logic file suits a target. One that is tuned for the target's own CUs or device takes
// the place of the general file with the same name.
enum class Fit : uint8_t { kUnwanted, kGeneral, kTuned };

// As in "gfx942:xnack+" or "gfx942[cu=80,id=74a0]". Our code suits either setting of xnack.
struct Target {
  Fit FitOf(const LogicFile& file) const {
    if (file.architecture != architecture) return Fit::kUnwanted;
    if (compute_units.empty() && devices.empty()) return Fit::kGeneral;
    // A file names a device as "Device 74a0".
    const bool has_device = std::ranges::any_of(file.devices, [&](const std::string& name) {
      return devices.contains(Lowercase(After(name, " ")));
    });
    if (file.compute_units != 0)
      return compute_units.contains(file.compute_units) ? Fit::kTuned : Fit::kUnwanted;
    return has_device && compute_units.empty() ? Fit::kTuned : Fit::kGeneral;
  }

  std::string architecture;
  std::set<int64_t> compute_units;
  std::set<std::string> devices;
};

Result<Target> ParseTarget(std::string_view text) {
  const std::string lower = Lowercase(Trim(text));
  const std::string_view id = Before(lower, "[");
  const std::string_view name = id.substr(0, std::min(id.find(':'), id.find("-xnack")));
  Target target;
  KW_TRY(target.architecture, ResolveArchitecture(std::string(name)));
  if (FindAmdTarget(target.architecture) == nullptr ||
      !IsOneOf(id.substr(name.size()), {"", ":xnack+", ":xnack-", "-xnack+", "-xnack-"}))
    return FailUsage("--architecture: '{}' is no AMD target; give one like gfx942 or gfx90a:xnack+",
                     text);
  if (!Contains(lower, "[")) return target;
  for (const std::string_view predicate : Split(Before(After(lower, "["), "]"), ',')) {
    const std::string_view key = Trim(Before(predicate, "="));
    const std::string_view value = Trim(After(predicate, "="));
    const bool is_count = key == "cu" && KnownAbove(ParseInteger(value), 0);
    const bool is_device = key == "id" && !value.empty();
    if (!lower.ends_with(']') || !(is_count || is_device))
      return FailUsage("--architecture: expected [cu=N,id=HEX] in '{}'", text);
    if (is_count)
      target.compute_units.insert(*ParseInteger(value));
    else
      target.devices.emplace(value);
  }
  return target;
}

// Upstream takes semicolons or underscores. Commas also do, unless they may be inside brackets.
char SeparatorIn(std::string_view targets) {
  if (Contains(targets, ";")) return ';';
  return Contains(targets, ",") && !Contains(targets, "[") ? ',' : '_';
}

// Empty for all.
Result<std::vector<Target>> ParseTargets(std::string_view text) {
  std::vector<Target> targets;
  for (const std::string_view part : Split(text, SeparatorIn(text))) {
    if (Lowercase(Trim(part)) == "all") return {};
    KW_TRY(targets.emplace_back(), ParseTarget(part));
  }
  return targets;
}

// The pattern may start in any folder, as after "**/".
bool MatchesFilter(const std::string& relative, const std::string& pattern) {
  const int flags = Contains(pattern, "**") ? 0 : FNM_PATHNAME;
  size_t start = 0;
  while (fnmatch(pattern.c_str(), relative.c_str() + start, flags) != 0) {
    const size_t slash = relative.find('/', start);
    if (slash == std::string::npos) return false;
    start = slash + 1;
  }
  return true;
}

// `relative` is below the folder of logic.
bool IsWanted(const std::string& relative, const BuildRequest& request) {
  const std::string_view name = FileNameOf(relative);
  // A build's own output may lie among its logic.
  if (name == "MatchTable.yaml" || name.starts_with("TensileLibrary")) return false;
  const bool is_experimental = Contains("/" + Lowercase(relative), "/experimental/");
  if (is_experimental && !request.admits_experimental) return false;
  return Lowercase(ExtensionOf(name)) == "." + request.logic_format &&
         MatchesFilter(std::string(WithoutExtension(relative)), request.logic_filter);
}

Result<std::vector<std::string>> PathsOf(const BuildRequest& request) {
  const std::string& root = request.logic_path;
  if (root != "-" && !Exists(root)) return Fail("{}: there is no such file or folder", root);
  if (!IsFolder(root)) return std::vector{root};
  FolderListing listing = ListFolder(root, /*recursive=*/true);
  if (!listing.unreadable.empty())
    return Fail("{}: {}", listing.unreadable.front().path, listing.unreadable.front().reason);
  // `root` may or may not end in a slash.
  const size_t prefix_size = JoinPath(root, "x").size() - 1;
  std::erase_if(listing.files, [&](const std::string& path) {
    return !IsWanted(path.substr(prefix_size), request);
  });
  return std::move(listing.files);
}

// `chosen` has architectures, and positions in `headers`.
Status AddFilesFor(const Target& target, const std::vector<LogicFile>& headers,
                   std::set<std::pair<std::string, size_t>>& chosen) {
  std::set<std::string_view> tuned_names;
  for (const LogicFile& header : headers) {
    if (target.FitOf(header) == Fit::kTuned) tuned_names.insert(FileNameOf(header.path));
  }
  bool has_any = false;
  for (size_t i = 0; i < headers.size(); ++i) {
    const LogicFile& header = headers[i];
    const Fit needed = tuned_names.contains(FileNameOf(header.path)) ? Fit::kTuned : Fit::kGeneral;
    if (header.architecture != "fallback" && target.FitOf(header) < needed) continue;
    chosen.emplace(target.architecture, i);
    has_any = true;
  }
  return has_any ? Status() : Fail("no logic file there is for {}", target.architecture);
}

}  // namespace

Result<Inputs> ChooseInputs(const BuildRequest& request) {
  KW_TRY(std::vector<Target> targets, ParseTargets(request.architectures));
  KW_TRY(const std::vector<std::string> paths, PathsOf(request));
  if (paths.empty())
    return Fail("{}: no logic file matches {}.{}", request.logic_path, request.logic_filter,
                request.logic_format);
  std::vector<Result<LogicFile>> read(paths.size());
  ParallelFor(request.jobs, paths.size(),
              [&](size_t i, int) { read[i] = ReadLogicHeader(paths[i]); });
  Inputs inputs;
  std::vector<LogicFile> headers;
  std::set<std::string> present;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!read[i]) {
      AddProblems(paths[i], read[i].error(), inputs.problems);
      continue;
    }
    present.insert(read[i]->architecture);
    headers.push_back(std::move(*read[i]));
  }
  if (!inputs.problems.empty()) return inputs;
  present.erase("fallback");
  if (targets.empty()) {
    for (const std::string& name : present) targets.push_back({.architecture = name});
  }
  if (targets.empty())
    return FailUsage("{} has only fallback logic; give --architecture", request.logic_path);
  std::set<std::pair<std::string, size_t>> chosen;
  for (const Target& target : targets) {
    if (const Status added = AddFilesFor(target, headers, chosen); !added)
      return Fail("{}: {}", request.logic_path, added.error().message);
  }
  for (const auto& [architecture, i] : chosen) inputs.files.push_back({headers[i], architecture});
  return inputs;
}

}  // namespace kw::gemm
