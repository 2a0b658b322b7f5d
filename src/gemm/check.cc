// The runtime reads a library piece by piece, so a missing file may show only hours into a job.
// `gemm check` follows every link that the runtime could:
//
//   root catalogue -> shard -> entry of a table -> solution -> kernel in the shard's code object
//                                                           -> support kernels, beside the root
//   solution's index -> mapping file -> shard
//
// A CatalogueChecker takes one shard, or the root's own part, and they run in parallel. The
// RootChecker then joins what they have gathered, and checks what spans several files.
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

using Faults = std::vector<LibraryFault>;

// By name, each with the index of a solution that needs it.
using NeededKernels = std::map<std::string, int64_t>;

// What was gathered from one catalogue, or from several.
struct Survey {
  void Add(const Survey& other) {
    faults.insert(faults.end(), other.faults.begin(), other.faults.end());
    is_after_2024 = is_after_2024 || other.is_after_2024;
    unknown_predicates.insert(other.unknown_predicates.begin(), other.unknown_predicates.end());
    for (const auto& [architecture, needed] : other.support_kernels)
      support_kernels[architecture].insert(needed.begin(), needed.end());
  }

  Faults faults;
  bool is_after_2024 = false;
  std::map<std::string, std::string> unknown_predicates;  // Each with a file that has it.
  std::map<std::string, NeededKernels> support_kernels;   // By architecture.
};

// A file in the other layout's place is a different mistake from one that is gone. The two layouts
// are flat, and with a folder for each architecture.
LibraryFault MissingFile(FindingId id, const std::string& path, const Catalogue& root) {
  const std::string folder = FolderOf(path);
  std::vector<std::string> places{JoinPath(folder, "..")};
  for (const std::string& name : NamesIn(folder)) {
    if (name.starts_with("gfx")) places.push_back(JoinPath(folder, name));
  }
  for (const std::string& place : places) {
    const std::string misplaced = JoinPath(place, FileNameOf(path));
    if (Exists(misplaced) || Exists(misplaced + ".zlib"))
      return {"wrong_layout", path,
              Format("it is in {}, and must be beside {}", place, FileNameOf(root.path))};
  }
  return {id, path, Format("{} needs it, and it is not there", FileNameOf(root.path))};
}

struct CodeObject {
  Report report;  // It owns the kernels.
  std::map<std::string, const Kernel*> kernels;
};

// Adds faults and gives nothing, if it cannot be read or is not for `architecture`.
std::optional<CodeObject> OpenCodeObject(const std::string& path, const std::string& architecture,
                                         Faults& faults) {
  CodeObject code{.report = KernelsOf(path)};
  const Report& report = code.report;
  for (const Problem& problem : report.problems)
    faults.push_back({"unreadable", path, problem.message});
  for (const auto& kernel : report.kernels) {
    if (architecture.empty() || kernel->architecture == architecture)
      code.kernels.emplace(kernel->kernel_name, kernel.get());
  }
  if (code.kernels.empty() && !report.kernels.empty()) {
    faults.push_back(
        {"wrong_architecture", path,
         Format("it is code for {}, not {}", report.kernels.front()->architecture, architecture)});
    return std::nullopt;
  }
  if (!report.problems.empty()) return std::nullopt;
  return code;
}

class CatalogueChecker {
 public:
  explicit CatalogueChecker(const Catalogue& root) : root_(root) {}

  void CheckShard(const Library& library, const Offer& offer) {
    const std::string path = Library::ShardPath(root_, ShardNameOf(*offer.node));
    if (!Exists(path)) return survey_.faults.push_back(MissingFile("missing_shard", path, root_));
    const Result<CataloguePointer> shard = library.Load(root_, *offer.node);
    // The error starts with the path, which a fault has a field for.
    if (!shard)
      return AddFault("unreadable", path, std::string(After(shard.error().message, ": ")));
    CheckCatalogue(**shard, offer.architecture);
  }

  // The runtime comes to `catalogue` only on the architecture `reached_on`, unless that is empty.
  void CheckCatalogue(const Catalogue& catalogue, const std::string& reached_on) {
    std::set<std::string> unknown_predicates;
    CheckTree(catalogue, catalogue.tree(), unknown_predicates);
    std::map<std::string, std::vector<StoredSolution>> by_architecture;
    for (const auto& [index, record] : catalogue.solutions) {
      StoredSolution solution = StoredSolution::Of(*record);
      indexes_.push_back(index);
      if (solution.is_after_2024) survey_.is_after_2024 = true;
      CheckParts(catalogue, solution, unknown_predicates);
      std::string architecture = ArchitectureOf(*record);
      if (architecture.empty()) architecture = reached_on;
      if (reached_on.empty() || architecture == reached_on)
        by_architecture[architecture].push_back(std::move(solution));
      else
        AddFault("wrong_architecture", catalogue.path,
                 Format("solution {} is for {}, and is reached only on {}", index, architecture,
                        reached_on));
    }
    for (const std::string& name : unknown_predicates)
      survey_.unknown_predicates.emplace(name, catalogue.path);
    for (const auto& [architecture, solutions] : by_architecture)
      CheckLaunches(catalogue, architecture, solutions);
  }

  const Survey& survey() const { return survey_; }
  const Numbers& indexes() const { return indexes_; }

 private:
  void AddFault(FindingId id, const std::string& path, std::string message) {
    survey_.faults.push_back({id, path, std::move(message)});
  }

  void CheckTree(const Catalogue& catalogue, const Value& node,
                 std::set<std::string>& unknown_predicates) {
    if (!IsBranch(node)) return CheckTable(catalogue, node);
    ForEachChild(node, [&](const Value& way, const Value& child) {
      const bool is_predicate = !way.is_text();
      if (is_predicate) FindUnknownPredicates(way, unknown_predicates);
      const Value& processor = ValueIn(way, "Processor");
      if (!processor.is_null() && FindAmdTarget(processor.text()) == nullptr)
        AddFault(
            "wrong_architecture", catalogue.path,
            Format("{} is no known processor, which fails the whole load", JsonText(processor)));
      CheckTree(catalogue, child, unknown_predicates);
    });
  }

  void CheckTable(const Catalogue& catalogue, const Value& table) {
    const Numbers indexes = IndexesIn(table);
    for (size_t i = 0; i < indexes.size(); ++i) {
      if (catalogue.solutions.contains(indexes[i])) continue;
      return AddFault("missing_solution", catalogue.path,
                      Format("entry {} of its {} table names solution {}, which it does not hold",
                             i, TableKind(table), indexes[i]));
    }
  }

  void CheckParts(const Catalogue& catalogue, const StoredSolution& solution,
                  std::set<std::string>& unknown_predicates) {
    for (const std::string_view name : {"name", "kernelName", "problemType", "hardwarePredicate",
                                        "problemPredicate", "sizeMapping", "internalArgsSupport"}) {
      const Value& part = (*solution.record)[name];
      if (part.is_null())
        AddFault("bad_solution", catalogue.path,
                 Format("solution {} has no {}", solution.index, name));
      else if (name.ends_with("Predicate"))
        FindUnknownPredicates(part, unknown_predicates);
    }
  }

  // The name of a support kernel depends on the type of the bias, and on whether 1, 2 or 4 divides
  // m. So a launch is planned for each of those. Fails if the solution cannot be launched.
  Status GatherSupportKernels(const StoredSolution& solution, const std::string& architecture) {
    KW_TRY(const ProblemType type, solution.ReadProblemType());
    const bool has_bias = type.bias != 0 && !type.bias_types.empty();
    const std::vector<Type> bias_types = has_bias ? type.bias_types : std::vector{type.d};
    const Device device{.architecture = architecture, .compute_units = 64};
    GemmProblem problem{.type = type, .n = 64, .k = 64};
    for (const Type bias_type : bias_types) {
      problem.bias_type = bias_type;
      for (const int64_t m : {65, 66, 68}) {
        problem.m = m;
        KW_TRY(const LaunchPlan plan, PlanLaunch(solution, problem, device));
        for (const Call& call : plan.calls) {
          if (call.is_support && !solution.is_after_2024)
            survey_.support_kernels[architecture].emplace(call.kernel_name, solution.index);
        }
      }
    }
    return {};
  }

  void CheckLaunches(const Catalogue& catalogue, const std::string& architecture,
                     const std::vector<StoredSolution>& solutions) {
    const std::string path = catalogue.CodeObjectFor(architecture);
    std::optional<CodeObject> code;
    if (Exists(path))
      code = OpenCodeObject(path, architecture, survey_.faults);
    else
      survey_.faults.push_back(MissingFile("missing_code_object", path, root_));
    for (const StoredSolution& solution : solutions) {
      const Status planned = GatherSupportKernels(solution, architecture);
      if (!planned) AddFault("bad_solution", catalogue.path, planned.error().message);
      if (code) CheckKernel(solution, *code, path);
    }
  }

  void CheckKernel(const StoredSolution& solution, const CodeObject& code,
                   const std::string& path) {
    constexpr int64_t kLargestWorkgroup = 1024;
    const std::string name = solution.kernel_name.value_or("");
    const auto found = code.kernels.find(name);
    if (found == code.kernels.end())
      return AddFault("missing_kernel", path, Format("solution {} needs {}", solution.index, name));
    const Kernel& kernel = *found->second;
    if (kernel.occupancy == 0)
      return AddFault("cannot_launch", path,
                      Format("the kernel of solution {} is over the limit of {}", solution.index,
                             kernel.occupancy_limiter));
    double threads = 1;  // A damaged record could overflow an integer.
    for (const int64_t side : solution.mapping.workgroup) threads *= static_cast<double>(side);
    const int64_t most_threads = kernel.workgroup_size.value_or(kLargestWorkgroup);
    if (threads > static_cast<double>(most_threads))
      AddFault("cannot_launch", path,
               Format("solution {} launches {} threads, and its kernel takes at most {}",
                      solution.index, threads, most_threads));
  }

  const Catalogue& root_;
  Survey survey_;
  Numbers indexes_;
};

class RootChecker {
 public:
  RootChecker(const Library& library, const Catalogue& root) : library_(library), root_(root) {}

  void AddTo(CheckReport& report, int jobs) {
    CheckNameAndFolder();
    CatalogueChecker own_part(root_);
    own_part.CheckCatalogue(root_, /*reached_on=*/"");
    Absorb(own_part, /*shard=*/"");
    const std::map<std::string, CatalogueChecker> shards = CheckShards(jobs);
    for (const auto& [name, checker] : shards) Absorb(checker, name);
    for (const auto& [architecture, needed] : survey_.support_kernels)
      CheckSupportKernels(architecture, needed);
    if (!shards.empty()) CheckMapping();
    JudgeUnknownPredicates(report.notes);
    if (survey_.is_after_2024)
      report.notes.push_back(
          Format("{} is for a runtime after 2024, so its support kernels were not checked.",
                 FileNameOf(root_.path)));

    std::ranges::move(survey_.faults, std::back_inserter(report.faults));
    report.shard_count += std::ssize(shards);
    report.solution_count += std::ssize(shard_of_solution_);
  }

 private:
  void AddFault(FindingId id, const std::string& path, std::string message) {
    survey_.faults.push_back({id, path, std::move(message)});
  }

  // By name. Several rows may lead to one shard.
  std::map<std::string, CatalogueChecker> CheckShards(int jobs) const {
    std::map<std::string, CatalogueChecker> shards;
    TaskPool pool(jobs);
    for (const Offer& offer : library_.offers()) {
      if (offer.root != &root_ || !IsPlaceholder(*offer.node)) continue;
      const auto [entry, is_new] = shards.try_emplace(std::string(ShardNameOf(*offer.node)), root_);
      CatalogueChecker& checker = entry->second;
      if (is_new) pool.Add([this, &checker, &offer] { checker.CheckShard(library_, offer); });
    }
    pool.Run();
    return shards;
  }

  void CheckNameAndFolder() {
    const std::string named = TargetInName(root_.path);
    if (named.empty()) return;
    const std::string architecture(Before(named, "-"));
    std::set<std::string> held;
    for (const Offer& offer : library_.offers()) {
      if (offer.root == &root_ && !offer.architecture.empty()) held.insert(offer.architecture);
    }
    if (!held.empty() && !held.contains(architecture))
      AddFault("wrong_architecture", root_.path,
               Format("it is named for {}, and holds only {}", named,
                      Join({held.begin(), held.end()}, ", ")));
    const std::string folder(FileNameOf(CanonicalPath(FolderOf(root_.path))));
    if (FindAmdTarget(folder) != nullptr && folder != architecture)
      AddFault("wrong_layout", root_.path,
               Format("it is for {}, and lies in the folder for {}", named, folder));
  }

  // A shard's first duplicate index stands for all of them.
  void Absorb(const CatalogueChecker& checker, const std::string& shard) {
    survey_.Add(checker.survey());
    bool has_duplicate = false;
    for (const int64_t index : checker.indexes()) {
      const auto [owner, is_new] = shard_of_solution_.emplace(index, shard);
      if (is_new || has_duplicate) continue;
      has_duplicate = true;
      AddFault("duplicate_index", Library::ShardPath(root_, shard),
               Format("solution {} is also in {}", index, owner->second));
    }
  }

  void CheckSupportKernels(const std::string& architecture, const NeededKernels& needed) {
    const std::vector<std::string> paths = SupportFilesOf(root_, architecture);
    if (paths.empty() && !architecture.empty())
      survey_.faults.push_back(
          MissingFile("missing_support_kernel", BesideRoot(SupportFileName(architecture)), root_));
    for (const std::string& path : paths) {
      const std::optional<CodeObject> code = OpenCodeObject(path, architecture, survey_.faults);
      if (!code) continue;
      for (const auto& [name, index] : needed) {
        if (!code->kernels.contains(name))
          AddFault("missing_support_kernel", path, Format("solution {} needs {}", index, name));
      }
    }
  }

  std::string BesideRoot(std::string_view name) const {
    return JoinPath(FolderOf(root_.path), name);
  }

  // A mapping file is named after its root, or serves all roots. The 2024 runtime has none, but
  // every runtime that reads a compressed root needs one.
  void CheckMapping() {
    const std::string_view suffix = After(CatalogueStem(FileNameOf(root_.path)), "TensileLibrary");
    const std::string own = BesideRoot(Format("TensileLiteLibrary{}_Mapping.dat", suffix));
    const std::string shared = BesideRoot("TensileLiteLibrary_lazy_Mapping.dat");
    for (const std::string& path : {own + ".zlib", own, shared + ".zlib", shared}) {
      if (Exists(path)) return CheckMappingFile(path);
    }
    if (root_.path.ends_with(".zlib"))
      survey_.faults.push_back(MissingFile("broken_mapping", own, root_));
  }

  // The runtime finds a solution's shard under the greatest key that is not above its index. With
  // {0: A, 40: B}, it looks for solution 39 in A. One fault is enough for each shard.
  void CheckMappingFile(const std::string& path) {
    const Result<Value> stored = ReadCatalogue(path);
    if (!stored) return AddFault("broken_mapping", path, stored.error().message);
    std::map<int64_t, std::string_view, std::greater<>> greatest_first;
    for (const auto& [key, shard] : stored->object())
      greatest_first[ParseInteger(key).value_or(-1)] = shard.text();
    std::set<std::string> reported;
    for (const auto& [index, shard] : shard_of_solution_) {
      const auto entry = greatest_first.lower_bound(index);
      const bool is_mapped = entry != greatest_first.end();
      if ((is_mapped && entry->second == shard) || reported.contains(shard)) continue;
      reported.insert(shard);
      AddFault("broken_mapping", path,
               Format("solution {} is in {}, and would be looked for in {}", index, shard,
                      is_mapped ? entry->second : "no shard"));
    }
  }

  // We have the whole list of predicates only for the 2024 runtime.
  void JudgeUnknownPredicates(std::vector<std::string>& notes) {
    for (const auto& [name, path] : survey_.unknown_predicates) {
      if (!survey_.is_after_2024)
        AddFault(
            "unknown_predicate", path,
            Format("the 2024 runtime does not know the predicate '{}', which fails the whole load",
                   name));
      else if (!IsLaterPredicate(name))
        notes.push_back(Format("The predicate {} is newer than this check.", name));
    }
  }

  const Library& library_;
  const Catalogue& root_;
  Survey survey_;
  std::map<int64_t, std::string> shard_of_solution_;  // Empty for one in the root itself.
};

}  // namespace

Report KernelsOf(const std::string& code_object) {
  ScanOptions options;
  options.read.wanted = [](const Kernel&) { return false; };
  return Scanner(std::move(options)).Scan({code_object});
}

Result<CheckReport> Check(const Library& library, int jobs) {
  if (library.is_logic())
    return FailUsage(
        "these are logic files, and no built library; `kernwright gemm list` checks those");
  CheckReport report{.catalogue_count = std::ssize(library.roots())};
  for (const Problem& problem : library.problems())
    report.faults.push_back({"unreadable", problem.file_path, problem.message});
  for (const CataloguePointer& root : library.roots())
    RootChecker(library, *root).AddTo(report, jobs);
  return report;
}

}  // namespace kw::gemm
