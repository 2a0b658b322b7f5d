#include "input/rocprof/passes.h"

#include <algorithm>

#include "support/database.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/text.h"

namespace kw {
namespace {

// "pmc_" for "pmc_2"; empty if `name` is not a pass's.
std::string_view PassPrefix(std::string_view name) {
  for (const std::string_view prefix : {"pmc_", "pass_"}) {
    if (name.starts_with(prefix) && ParseInteger(name.substr(prefix.size()))) return prefix;
  }
  return {};
}

// The folder `levels` above that of `path`, as it is spelled: for "a/b/c.csv", 0 gives "a/b/" and 1
// gives "a/".
std::string_view Above(std::string_view path, int levels) {
  for (int i = 0; i <= levels && !path.empty(); ++i)
    path = path.substr(0, path.substr(0, path.size() - 1).rfind('/') + 1);
  return path;
}

// A pass may also be a plain trace, which stands alone.
bool HasCounters(const std::string& path) {
  if (!path.ends_with(".db")) return true;
  const Result<Database> database = ReadFile(path).and_then(Database::Open);
  return database && HoldsCounters(*database);
}

std::vector<std::string> NamesEndingIn(std::string_view ending, std::string_view folder) {
  std::vector<std::string> names = NamesIn(std::string(folder));
  std::erase_if(names, [&](const std::string& name) { return !name.ends_with(ending); });
  return names;
}

// The files that match `path` in the folders of the other passes. A file is in its pass's folder,
// or in one below that is named for the host:
//
//   out/pmc_1/node7/311_counter_collection.csv    `root` is "out/", and `pass` is "pmc_1"
//   out/pmc_2/node7/358_counter_collection.csv
//
// Each pass is another process, so the names may differ, as here. Two files match if each is the
// only one with `ending` in its folder, and otherwise if they have the same name.
std::vector<std::string> InOtherFolders(const std::string& path, std::string_view ending) {
  const std::string_view folder = Above(path, 0);
  const std::string_view name = std::string_view(path).substr(folder.size());
  for (const int levels : {1, 2}) {
    const std::string_view root = Above(path, levels);
    const std::string_view pass = Before(folder.substr(root.size()), "/");
    if (PassPrefix(pass).empty()) continue;
    if (!HasCounters(path)) break;
    const bool is_alone = NamesEndingIn(ending, folder).size() == 1;
    std::vector<std::string> paths;
    for (const std::string& other : NamesIn(std::string(root))) {
      if (other == pass || PassPrefix(other) != PassPrefix(pass)) continue;
      const std::string_view below_pass = folder.substr(root.size() + pass.size());
      const std::string place = Format("{}{}{}", root, other, below_pass);
      const std::vector<std::string> names = NamesEndingIn(ending, place);
      const std::string file =
          place + (is_alone && names.size() == 1 ? names.front() : std::string(name));
      if (IsRegularFile(file) && HasCounters(file)) paths.push_back(file);
    }
    return paths;
  }
  return {};
}

}  // namespace

bool HoldsCounters(const Database& database) {
  if (!database.Has(kRocpdCountersView)) return false;
  // The view groups its rows, so even the first of them would cost all.
  bool has_values = false;
  const Status read = database.Query("SELECT 1 FROM rocpd_pmc_event LIMIT 1",
                                     [&](const Database::Row&) { has_values = true; });
  return read && has_values;
}

bool IsWorkloadPass(const std::string& path) {
  const std::string_view name = WithoutWrapperExtension(FileNameOf(path));
  return name.starts_with("results_") && name.ends_with(".csv") &&
         IsRegularFile(JoinPath(FolderOf(path), "sysinfo.csv"));
}

std::vector<std::string> OtherPasses(const std::string& path) {
  for (const std::string_view ending : {"counter_collection.csv", ".db"}) {
    if (path.ends_with(ending)) return InOtherFolders(path, ending);
  }
  std::vector<std::string> paths;
  if (!IsWorkloadPass(path)) return paths;
  const std::string folder(Above(path, 0));
  for (const std::string& name : NamesIn(folder)) {
    if (folder + name != path && IsWorkloadPass(folder + name)) paths.push_back(folder + name);
  }
  return paths;
}

}  // namespace kw
