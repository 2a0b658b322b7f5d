#include <algorithm>

#include "analysis/scanner.h"
#include "gemm/catalogue/catalogue_file.h"
#include "gemm/operations.h"
#include "gemm/runtime/launch.h"
#include "gemm/runtime/predicates.h"
#include "hardware/amd_targets.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/objects.h"
#include "support/task_pool.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using Object = Value::Object;

// The checks of one shard, or of one root without its shards.
class Checker {
 public:
  Checker(const Library& library, const Catalogue& root) : library_(library), root_(root) {}

  void Fault(std::string_view id, const std::string& path, const std::string& message) {
    faults_.emplace_back(Object{{"id", id}, {"file_path", path}, {"message", message}});
  }

  void CheckShard(const Offer& offer) {
    name_ = (*offer.node)["value"].text();
    const std::string path = Library::ShardPath(root_, name_);
    if (!Exists(path)) return FaultMissing("missing_shard", path);
    const Result<CataloguePointer> shard = library_.Load(root_, *offer.node);
    if (!shard) return Fault("unreadable", path, std::string(After(shard.error().message, ": ")));
    CheckCatalogue(**shard, offer.architecture);
  }

  void CheckCatalogue(const Catalogue& catalogue, const std::string& architecture) {
    std::set<std::string> unknown;
    CheckTree(catalogue, catalogue.tree(), unknown);
    std::map<std::string, std::vector<const Value*>> by_architecture;
    for (const auto& [index, solution] : catalogue.solutions) {
      indexes_.push_back(index);
      is_newer_ = is_newer_ || IsNewerRecord(*solution);
      for (const char* name : {"name", "kernelName", "problemType", "hardwarePredicate",
                               "problemPredicate", "sizeMapping", "internalArgsSupport"}) {
        if ((*solution)[name].is_null())
          Fault("bad_solution", catalogue.path, Format("solution {} has no {}", index, name));
        else if (std::string_view(name).ends_with("Predicate"))
          FindUnknownPredicates((*solution)[name], unknown);
      }
      const std::string own(ValueIn((*solution)["hardwarePredicate"], "Processor").text());
      if (!own.empty() && !architecture.empty() && own != architecture)
        Fault("wrong_architecture", catalogue.path,
              Format("solution {} is for {}, and is reached only on {}", index, own, architecture));
      else
        by_architecture[own.empty() ? architecture : own].push_back(solution);
    }
    for (const std::string& name : unknown) unknown_predicates_.emplace(name, catalogue.path);
    for (const auto& [own, solutions] : by_architecture) CheckKernels(catalogue, own, solutions);
  }

  // The kernels of a code object by name, if it is there and is for `architecture`.
  std::optional<std::map<std::string, const Kernel*>> Open(const std::string& path,
                                                           const std::string& architecture,
                                                           Report& report) {
    report = KernelsOf(path);
    for (const Problem& problem : report.problems) Fault("unreadable", path, problem.message);
    std::map<std::string, const Kernel*> kernels;
    for (const auto& kernel : report.kernels) {
      if (architecture.empty() || kernel->architecture == architecture)
        kernels.emplace(kernel->kernel_name, kernel.get());
    }
    const bool is_foreign = kernels.empty() && !report.kernels.empty();
    if (is_foreign)
      Fault(
          "wrong_architecture", path,
          Format("it is code for {}, not {}", report.kernels.front()->architecture, architecture));
    return is_foreign || !report.problems.empty() ? std::nullopt : std::optional(kernels);
  }

 private:
  friend class RootChecker;

  // A file in the other layout's place is a different mistake from one that is gone.
  void FaultMissing(std::string_view id, const std::string& path) {
    const std::string folder = FolderOf(path);
    std::vector<std::string> places{JoinPath(folder, "..")};
    for (const std::string& name : NamesIn(folder)) {
      if (name.starts_with("gfx")) places.push_back(JoinPath(folder, name));
    }
    for (const std::string& place : places) {
      if (Exists(JoinPath(place, FileNameOf(path))) ||
          Exists(JoinPath(place, Format("{}.zlib", FileNameOf(path)))))
        return Fault("wrong_layout", path,
                     Format("it is in {}, and must be beside {}", place, FileNameOf(root_.path)));
    }
    Fault(id, path, Format("{} needs it, and it is not there", FileNameOf(root_.path)));
  }

  void CheckTree(const Catalogue& catalogue, const Value& node, std::set<std::string>& unknown) {
    ForEachChild(node, [&](const Value& way, const Value& child) {
      if (!way.is_text()) FindUnknownPredicates(way, unknown);
      if (const Value& processor = ValueIn(way, "Processor");
          !processor.is_null() && FindAmdTarget(processor.text()) == nullptr)
        Fault("wrong_architecture", catalogue.path,
              Format("{} is no known processor, which fails the whole load", JsonText(processor)));
      CheckTree(catalogue, child, unknown);
    });
    if (node["rows"].is_list() || node["map"].is_object()) return;
    const Numbers indexes = IndexesIn(node);
    for (size_t i = 0; i < indexes.size(); ++i) {
      if (!catalogue.solutions.contains(indexes[i]))
        return Fault("missing_solution", catalogue.path,
                     Format("entry {} of its {} table names solution {}, which it does not hold", i,
                            TableKind(node), indexes[i]));
    }
  }

  // Tries the sizes and bias types that change the names of the support kernels.
  Result<LaunchPlan> PlanEachWay(const Value& solution, const std::string& architecture) {
    KW_TRY(const ProblemType type, ProblemType::OfRecord(solution["problemType"]));
    GemmProblem problem{.type = type, .n = 64, .k = 64};
    LaunchPlan plan;
    for (const Type bias_type :
         type.bias != 0 && !type.bias_types.empty() ? type.bias_types : std::vector{type.d}) {
      for (const int64_t m : {65, 66, 68}) {
        std::tie(problem.bias_type, problem.m) = std::pair(bias_type, m);
        KW_TRY(plan, PlanLaunch(solution, problem, {architecture, 64}));
        for (const Call& call : plan.calls) {
          if (call.is_support && !IsNewerRecord(solution))
            support_kernels_[architecture].emplace(call.kernel_name,
                                                   solution["index"].integer().value_or(0));
        }
      }
    }
    return plan;
  }

  void CheckKernels(const Catalogue& catalogue, const std::string& architecture,
                    const std::vector<const Value*>& solutions) {
    const std::string path = catalogue.CodeObjectFor(architecture);
    Report report;
    if (!Exists(path)) FaultMissing("missing_code_object", path);
    const auto kernels = Exists(path) ? Open(path, architecture, report) : std::nullopt;
    for (const Value* solution : solutions) {
      const std::string index = PlainText((*solution)["index"]);
      if (const Result<LaunchPlan> plan = PlanEachWay(*solution, architecture); !plan)
        Fault("bad_solution", catalogue.path, plan.error().message);
      if (!kernels) continue;
      const auto found = kernels->find(PlainText((*solution)["kernelName"]));
      const Value& sides = (*solution)["sizeMapping"]["workGroup"];
      const double threads = static_cast<double>(ItemOf(sides, 0)) *
                             static_cast<double>(ItemOf(sides, 1)) *
                             static_cast<double>(ItemOf(sides, 2));
      if (found == kernels->end())
        Fault("missing_kernel", path,
              Format("solution {} needs {}", index, (*solution)["kernelName"].text()));
      else if (found->second->occupancy == 0)
        Fault("cannot_launch", path,
              Format("the kernel of solution {} is over the limit of {}", index,
                     found->second->occupancy_limiter));
      else if (threads > static_cast<double>(found->second->workgroup_size.value_or(1024)))
        Fault("cannot_launch", path,
              Format("solution {} launches {} threads, and its kernel takes at most {}", index,
                     threads, found->second->workgroup_size.value_or(1024)));
    }
  }

  const Library& library_;
  const Catalogue& root_;
  std::string name_;
  Value::List faults_;
  Numbers indexes_;
  bool is_newer_ = false;
  std::map<std::string, std::string> unknown_predicates_;  // With a file that has each.
  // By architecture, with a solution that needs each.
  std::map<std::string, std::map<std::string, int64_t>> support_kernels_;
};

// The checks that need all of a root's shards.
class RootChecker {
 public:
  RootChecker(const Library& library, const Catalogue& root) : root_(root), own_(library, root) {}

  void Run(int jobs) {
    std::map<std::string_view, const Offer*> offers;
    std::set<std::string> architectures;
    for (const Offer& offer : own_.library_.offers()) {
      if (offer.root == &root_ && (*offer.node)["type"] == "Placeholder")
        offers.emplace((*offer.node)["value"].text(), &offer);
      if (offer.root == &root_ && !offer.architecture.empty())
        architectures.insert(offer.architecture);
    }
    shards_.reserve(offers.size());
    TaskPool pool(jobs);
    for (const auto& entry : offers)
      pool.Add([&shard = shards_.emplace_back(own_.library_, root_), entry] {
        shard.CheckShard(*entry.second);
      });
    pool.Run();
    CheckPlace(architectures);
    own_.CheckCatalogue(root_, "");
    for (const int64_t index : own_.indexes_) owners_.emplace(index, "");
    for (const Checker& shard : shards_) Absorb(shard);
    for (const auto& [architecture, needed] : own_.support_kernels_)
      CheckSupport(architecture, needed);
    if (!shards_.empty()) CheckMapping();
    for (const auto& [name, path] : own_.unknown_predicates_) {
      if (!own_.is_newer_)
        own_.Fault(
            "unknown_predicate", path,
            Format("the 2024 runtime does not know the predicate '{}', which fails the whole load",
                   name));
      else if (!IsLaterPredicate(name))
        notes.push_back(Format("The predicate {} is newer than this check.", name));
    }
    if (own_.is_newer_)
      notes.push_back(
          Format("{} is for a runtime after 2024, so its support kernels were not checked.",
                 FileNameOf(root_.path)));
  }

  const Value::List& faults() const { return own_.faults_; }
  size_t shard_count() const { return shards_.size(); }
  size_t solution_count() const { return owners_.size(); }

  std::vector<std::string> notes;

 private:
  void CheckPlace(const std::set<std::string>& architectures) {
    const std::string named =
        "gfx" + std::string(After(CatalogueStem(FileNameOf(root_.path)), "_gfx"));
    const std::string folder(FileNameOf(CanonicalPath(FolderOf(root_.path))));
    if (named == "gfx") return;
    if (!architectures.empty() && !architectures.contains(std::string(Before(named, "-"))))
      own_.Fault("wrong_architecture", root_.path,
                 Format("it is named for {}, and holds only {}", named,
                        Join({architectures.begin(), architectures.end()}, ", ")));
    if (FindAmdTarget(folder) != nullptr && folder != Before(named, "-"))
      own_.Fault("wrong_layout", root_.path,
                 Format("it is for {}, and lies in the folder for {}", named, folder));
  }

  void Absorb(const Checker& shard) {
    own_.faults_.insert(own_.faults_.end(), shard.faults_.begin(), shard.faults_.end());
    own_.unknown_predicates_.insert(shard.unknown_predicates_.begin(),
                                    shard.unknown_predicates_.end());
    own_.is_newer_ = own_.is_newer_ || shard.is_newer_;
    for (const auto& [architecture, needed] : shard.support_kernels_)
      own_.support_kernels_[architecture].insert(needed.begin(), needed.end());
    bool is_told = false;
    for (const int64_t index : shard.indexes_) {
      if (const auto [owner, is_new] = owners_.emplace(index, shard.name_);
          !is_new && !std::exchange(is_told, true))
        own_.Fault("duplicate_index", Library::ShardPath(root_, shard.name_),
                   Format("solution {} is also in {}", index, owner->second));
    }
  }

  void CheckSupport(const std::string& architecture, const std::map<std::string, int64_t>& needed) {
    const std::vector<std::string> paths = SupportFilesOf(root_, architecture);
    if (paths.empty() && !architecture.empty())
      own_.FaultMissing(
          "missing_support_kernel",
          JoinPath(FolderOf(root_.path), Format("Kernels.so-000-{}.hsaco", architecture)));
    for (const std::string& path : paths) {
      Report report;
      const auto kernels = own_.Open(path, architecture, report);
      for (const auto& [name, index] : needed) {
        if (kernels && !kernels->contains(name))
          own_.Fault("missing_support_kernel", path, Format("solution {} needs {}", index, name));
      }
    }
  }

  // The runtime finds a solution's shard under the greatest key that is not above its index.
  void CheckMapping() {
    const std::string stem = Format("TensileLiteLibrary{}_Mapping.dat",
                                    After(CatalogueStem(FileNameOf(root_.path)), "TensileLibrary"));
    std::string path;
    for (const std::string& name :
         {std::string("TensileLiteLibrary_lazy_Mapping.dat"),
          std::string("TensileLiteLibrary_lazy_Mapping.dat.zlib"), stem, stem + ".zlib"}) {
      if (Exists(JoinPath(FolderOf(root_.path), name))) path = JoinPath(FolderOf(root_.path), name);
    }
    if (path.empty() && root_.path.ends_with(".zlib"))
      own_.FaultMissing("broken_mapping", JoinPath(FolderOf(root_.path), stem));
    if (path.empty()) return;
    const Result<Value> stored = ReadCatalogue(path);
    if (!stored) return own_.Fault("broken_mapping", path, stored.error().message);
    std::map<int64_t, std::string_view, std::greater<>> mapping;
    for (const auto& [key, name] : stored->object())
      mapping[ParseInteger(key).value_or(-1)] = name.text();
    std::set<std::string> told;
    for (const auto& [index, owner] : owners_) {
      const auto entry = mapping.lower_bound(index);
      if ((entry == mapping.end() || entry->second != owner) && told.insert(owner).second)
        own_.Fault("broken_mapping", path,
                   Format("solution {} is in {}, and would be looked for in {}", index, owner,
                          entry == mapping.end() ? "no shard" : entry->second));
    }
  }

  const Catalogue& root_;
  Checker own_;
  std::vector<Checker> shards_;
  std::map<int64_t, std::string> owners_;
};

}  // namespace

Report KernelsOf(const std::string& code_object) {
  ScanOptions options;
  options.read.wanted = [](const Kernel&) { return false; };
  return Scanner(std::move(options)).Scan({code_object});
}

Result<Object> Check(const Library& library, int jobs) {
  if (library.is_logic())
    return FailUsage(
        "these are logic files, and no built library; `kernwright gemm list` checks those");
  Value::List faults;
  for (const Problem& problem : library.problems())
    faults.emplace_back(Object{
        {"id", "unreadable"}, {"file_path", problem.file_path}, {"message", problem.message}});
  std::vector<std::string> notes;
  size_t shards = 0;
  size_t solutions = 0;
  for (const CataloguePointer& root : library.roots()) {
    RootChecker checker(library, *root);
    checker.Run(jobs);
    faults.insert(faults.end(), checker.faults().begin(), checker.faults().end());
    notes.insert(notes.end(), checker.notes.begin(), checker.notes.end());
    shards += checker.shard_count();
    solutions += checker.solution_count();
  }
  return Object{{"passed", faults.empty()}, {"catalogue_count", library.roots().size()},
                {"shard_count", shards},    {"solution_count", solutions},
                {"faults", faults},         {"notes", notes}};
}

}  // namespace kw::gemm
