#include "gemm/build/inputs.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "gemm/catalogue/library.h"
#include "hardware/gpus.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/task_pool.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

// As in "gfx942:xnack+" or "gfx942[cu=80,id=74a0]". Our code suits either setting of xnack.
struct Target {
  // 2 for a file made for this variant, 1 for a general one, and 0 for one that is not wanted.
  int FitOf(const LogicFile& file) const {
    if (file.architecture != architecture) return 0;
    if (compute_units.empty() && devices.empty()) return 1;
    const bool has_device = std::ranges::any_of(file.devices, [&](const std::string& name) {
      return devices.contains(Lowercase(After(name, " ")));
    });
    if (file.compute_units != 0) return compute_units.contains(file.compute_units) ? 2 : 0;
    return has_device && compute_units.empty() ? 2 : 1;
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
    if (!lower.ends_with(']') ||
        !((key == "cu" && ParseInteger(value) > 0) || (key == "id" && !value.empty())))
      return FailUsage("--architecture: expected [cu=N,id=HEX] in '{}'", text);
    if (key == "cu")
      target.compute_units.insert(*ParseInteger(value));
    else
      target.devices.emplace(value);
  }
  return target;
}

// Empty for all.
Result<std::vector<Target>> ParseTargets(std::string_view text) {
  std::vector<Target> targets;
  const bool has_commas = Contains(text, ",") && !Contains(text, "[");
  for (const std::string_view part :
       Split(text, Contains(text, ";") ? ';' : (has_commas ? ',' : '_'))) {
    if (Lowercase(Trim(part)) == "all") return {};
    KW_TRY(targets.emplace_back(), ParseTarget(part));
  }
  return targets;
}

// The pattern may start in any folder, as after "**/".
bool MatchesFilter(const std::string& relative, const std::string& pattern) {
  for (size_t start = 0;; ++start) {
    if (fnmatch(pattern.c_str(), relative.c_str() + start,
                Contains(pattern, "**") ? 0 : FNM_PATHNAME) == 0)
      return true;
    start = relative.find('/', start);
    if (start == std::string::npos) return false;
  }
}

Result<std::vector<std::string>> PathsOf(const BuildRequest& request) {
  const std::string& root = request.logic_path;
  if (root != "-" && !Exists(root)) return Fail("{}: there is no such file or folder", root);
  if (!IsFolder(root)) return std::vector{root};
  FolderListing listing = ListFolder(root, /*recursive=*/true);
  if (!listing.unreadable.empty())
    return Fail("{}: {}", listing.unreadable.front().path, listing.unreadable.front().reason);
  std::erase_if(listing.files, [&](const std::string& path) {
    const std::string relative = path.substr(JoinPath(root, "x").size() - 1);
    const std::string_view name = FileNameOf(path);
    // A build's own output may lie among its logic.
    return name == "MatchTable.yaml" || name.starts_with("TensileLibrary") ||
           (!request.admits_experimental &&
            Contains("/" + Lowercase(relative), "/experimental/")) ||
           Lowercase(ExtensionOf(name)) != "." + request.logic_format ||
           !MatchesFilter(std::string(WithoutExtension(relative)), request.logic_filter);
  });
  return std::move(listing.files);
}

Status AddFilesFor(const Target& target, const std::vector<LogicFile>& headers,
                   std::set<std::pair<std::string, size_t>>& chosen) {
  std::set<std::string_view> variants;
  for (const LogicFile& header : headers) {
    if (target.FitOf(header) == 2) variants.insert(FileNameOf(header.path));
  }
  bool has_any = false;
  for (size_t i = 0; i < headers.size(); ++i) {
    if (headers[i].architecture != "fallback" &&
        target.FitOf(headers[i]) < (variants.contains(FileNameOf(headers[i].path)) ? 2 : 1))
      continue;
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
    if (read[i])
      present.insert(headers.emplace_back(std::move(*read[i])).architecture);
    else
      AddProblems(paths[i], read[i].error(), inputs.problems);
  }
  if (!inputs.problems.empty()) return inputs;
  present.erase("fallback");
  for (const std::string& name : targets.empty() ? present : std::set<std::string>())
    targets.push_back({name});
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
