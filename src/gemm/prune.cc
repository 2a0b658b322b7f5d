// Whole problem types are kept or dropped, so every size of a kept type still gets the same
// solution. Shards and code objects are copied as they are. Only the roots and the mapping files,
// which name the shards, are written anew.
#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "gemm/catalogue/catalogue_file.h"
#include "gemm/operations.h"
#include "gemm/runtime/predicates.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/interrupt.h"
#include "support/objects.h"
#include "support/output.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

namespace fs = std::filesystem;
using Object = Value::Object;

// This and the next allow for the f32 that an xf32 problem falls back to.
Choice WithFallback(const Choice& named) {
  Choice choice = named;
  for (const ProblemType& type : named.types) {
    if (!type.uses_xf32) continue;
    choice.types.push_back(type);
    choice.types.back().uses_xf32 = false;
  }
  return choice;
}

bool ServesAny(const Offer& offer, const std::vector<GemmProblem>& problems) {
  const Value predicate = Predicate("And", offer.type.TypePredicates());
  std::set<std::string> assumed;
  return std::ranges::any_of(problems, [&](GemmProblem problem) {
    problem.type.uses_xf32 = problem.type.uses_xf32 && offer.type.uses_xf32;
    return offer.type.Transposes() == problem.type.Transposes() &&
           !ObjectionTo(predicate, problem, {}, assumed);
  });
}

std::vector<GemmProblem> OneOfEachType(const std::vector<LoggedProblem>& logged) {
  std::set<std::string> seen;
  std::vector<GemmProblem> problems;
  for (const LoggedProblem& one : logged) {
    const bool is_new = seen.insert(JsonText(one.problem.type.Record())).second;
    if (is_new) problems.push_back(one.problem);
  }
  return problems;
}

// The runtime opens files by name, so a link counts even if its target is there too.
std::vector<std::string> FilesIn(const std::string& library) {
  std::set<std::string> folders;
  for (const std::string& path : ListFolder(library, /*recursive=*/true).files)
    folders.insert(FolderOf(path));
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (const std::string& name : NamesIn(folder)) {
      if (IsRegularFile(JoinPath(folder, name))) files.push_back(JoinPath(folder, name));
    }
  }
  return files;
}

// Null if nothing is left below it.
Value Without(const Value& node, const std::set<const Value*>& dropped) {
  if (dropped.contains(&node)) return {};
  Value::List rows;
  for (const Value& row : node["rows"].list()) {
    if (Value child = Without(row["library"], dropped); !child.is_null())
      rows.emplace_back(Merged(row.object(), {{"library", std::move(child)}}));
  }
  Object map;
  for (const auto& [key, below] : node["map"].object()) {
    if (Value child = Without(below, dropped); !child.is_null())
      map.push_back({key, std::move(child)});
  }
  if (node["rows"].is_list())
    return rows.empty() ? Value() : Merged(node.object(), {{"rows", std::move(rows)}});
  if (node["map"].is_object())
    return map.empty() ? Value() : Merged(node.object(), {{"map", std::move(map)}});
  return node;
}

class Pruner {
 public:
  Pruner(const Library& library, const PruneRequest& request)
      : library_(library), request_(request), report_{.output_path = request.output} {}

  Status Choose() {
    std::set<const Value*> dropped_nodes;
    const Choice choice = WithFallback(request_.choice);
    const std::vector<GemmProblem> logged = OneOfEachType(request_.logged);
    for (const Offer& offer : library_.offers()) {
      const bool is_wanted = choice.Admits(offer) && (logged.empty() || ServesAny(offer, logged));
      const std::string shard(ShardNameOf(*offer.node));
      Names& names = is_wanted ? kept_ : dropped_;
      names.shards.insert(shard);
      names.architectures.insert(offer.architecture);
      if (!is_wanted) {
        dropped_nodes.insert(offer.node);
      } else if (!shard.empty()) {
        const std::string path = Library::ShardPath(*offer.root, shard);
        if (!Exists(path)) return Fail("{}: it is missing; run `kernwright gemm check`", path);
      }
    }
    report_.problem_types_before = std::ssize(library_.offers());
    report_.problem_types_after = report_.problem_types_before - std::ssize(dropped_nodes);
    if (report_.problem_types_after == 0)
      return Fail("nothing would be left; see `kernwright gemm list`");
    for (const CataloguePointer& root : library_.roots())
      roots_[root->path] = PrunedRoot(*root, dropped_nodes);
    return {};
  }

  Result<PruneReport> Fill(const std::string& folder) {
    for (const std::string& path : FilesIn(request_.input)) {
      KW_CHECK(CheckInterrupt());
      const std::string target =
          JoinPath(folder, fs::path(path).lexically_relative(request_.input).string());
      std::error_code error;
      report_.bytes_before += static_cast<int64_t>(fs::file_size(path, error));
      if (IsDropped(path)) continue;
      KW_CHECK(MakeFolder(FolderOf(target)));
      if (const Status copied = Copy(path, target); !copied)
        return Fail("{}: {}", path, copied.error().message);
      report_.bytes_after += static_cast<int64_t>(fs::file_size(target, error));
    }
    return report_;
  }

 private:
  // Those of some offers. One that is both kept and dropped, by different offers, stays.
  struct Names {
    std::set<std::string> shards;
    std::set<std::string> architectures;
  };

  // Null if nothing is left of it.
  Value PrunedRoot(const Catalogue& root, const std::set<const Value*>& dropped_nodes) {
    Value tree = Without(root.tree(), dropped_nodes);
    if (tree.is_null()) return {};
    if (tree == root.tree()) return root.document;
    const Numbers used = IndexesIn(tree);
    const std::set<int64_t> kept(used.begin(), used.end());
    Value::List solutions = root.document["solutions"].list();
    const size_t erased = std::erase_if(solutions, [&](const Value& solution) {
      return !kept.contains(solution["index"].integer().value_or(0));
    });
    if (erased > 0)
      report_.notes.push_back(Format("{} is not split into shards, so its code is copied whole.",
                                     FileNameOf(root.path)));
    return Merged(root.document.object(),
                  {{"solutions", std::move(solutions)}, {"library", std::move(tree)}});
  }

  bool IsDroppedShard(const std::string& name) const {
    return dropped_.shards.contains(name) && !kept_.shards.contains(name);
  }

  // Files that we do not know, such as those of hipBLASLt's other operations, stay unless they are
  // for a dropped architecture.
  bool IsDropped(const std::string& path) const {
    const std::string_view name = FileNameOf(path);
    const std::string shard(Before(Before(name, "."), "-xnack"));
    if (!shard.empty() && IsDroppedShard(shard)) return true;
    // The manifest, and a plain root beside a compressed one, would still name the dropped shards.
    if (name == "TensileManifest.txt" || roots_.contains(path + ".zlib")) return true;
    if (roots_.contains(path)) return roots_.at(path).is_null();
    const std::string_view number = After(name, "gfx");
    const std::string architecture = Format("gfx{}", number.substr(0, number.find_first_of("-_.")));
    return dropped_.architectures.contains(architecture) &&
           !kept_.architectures.contains(architecture) && !kept_.shards.contains(shard);
  }

  Status Copy(const std::string& path, const std::string& target) const {
    if (roots_.contains(path)) return WriteCatalogue(target, roots_.at(path));
    if (CatalogueStem(path).ends_with("_Mapping")) {
      KW_TRY(const Value stored, ReadCatalogue(path));
      Object mapping = stored.object();
      std::erase_if(mapping, [&](const Value::Member& entry) {
        return IsDroppedShard(PlainText(entry.value));
      });
      return WriteCatalogue(target, mapping);
    }
    KW_TRY(const Blob file, ReadFile(path));
    return WriteFile(target, file.bytes());
  }

  const Library& library_;
  const PruneRequest& request_;
  Names kept_;
  Names dropped_;
  std::map<std::string, Value> roots_;  // As they will be written, by their old paths.
  PruneReport report_;
};

}  // namespace

Result<PruneReport> Prune(const Library& library, const PruneRequest& request) {
  if (library.is_logic() || !IsFolder(request.input))
    return FailUsage("prune takes the folder of a built library");
  if (!library.problems().empty())
    return Fail("{}: {}", library.problems().front().file_path, library.problems().front().message);
  std::error_code error;
  std::string output = fs::weakly_canonical(AbsolutePath(request.output), error).string();
  if (output.ends_with('/')) output.pop_back();
  if ((output + '/').starts_with(CanonicalPath(request.input) + '/'))
    return FailUsage("the output must be outside the library");
  if (Exists(output) && (!IsFolder(output) || !NamesIn(output).empty()))
    return FailUsage("{} exists; name a new or empty folder", request.output);
  Pruner pruner(library, request);
  KW_CHECK(pruner.Choose());

  // The output is filled under another name, so that it appears whole or not at all.
  CatchInterrupts();
  KW_CHECK(MakeFolder(FolderOf(output)));
  KW_TRY(const TemporaryFolder scratch, TemporaryFolder::Make(FolderOf(output)));
  const std::string fresh = JoinPath(scratch.path(), "new");
  KW_TRY(PruneReport report, pruner.Fill(fresh));
  if (std::rename(fresh.c_str(), output.c_str()) != 0)
    return Fail("{}: {}", request.output, SystemError());
  return report;
}

}  // namespace kw::gemm
