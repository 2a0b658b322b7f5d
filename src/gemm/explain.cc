// `gemm explain` fills in what the user left open, asks the Selector for the runtime's choice, and
// plans its launch.
#include <algorithm>

#include "gemm/operations.h"
#include "gemm/runtime/launch.h"
#include "gemm/runtime/selection.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using Offers = std::vector<const Offer*>;

constexpr size_t kMostCandidates = 200;

// Asks for `option`, unless the offers agree on `describe`. An empty description agrees with any.
Status CheckAgreement(const Offers& offers, std::string_view option,
                      const std::function<std::string(const Offer&)>& describe) {
  std::set<std::string> kinds;
  for (const Offer* offer : offers) kinds.insert(describe(*offer));
  kinds.erase("");
  if (kinds.size() <= 1) return {};
  return FailUsage("give {}, since there is more than one: {}", option,
                   Join({kinds.begin(), kinds.end()}, "; "));
}

Result<Device> DeviceOf(const Choice& choice, const Offers& offers) {
  Device device{.compute_units = choice.compute_units};
  if (!choice.architectures.empty()) device.architecture = choice.architectures.front();
  if (choice.architectures.size() == 1 && choice.compute_units) return device;
  KW_CHECK(CheckAgreement(offers, "--gpu", [](const Offer& offer) { return offer.architecture; }));
  if (!choice.compute_units) {
    KW_CHECK(CheckAgreement(offers, "--gpu with a GPU's name, or --cus", [](const Offer& offer) {
      return offer.compute_units > 0 ? Format("for {} CUs", offer.compute_units) : "for any CUs";
    }));
  }
  for (const Offer* offer : offers) {
    if (!offer->architecture.empty()) device.architecture = offer->architecture;
    if (offer->compute_units > 0) device.compute_units = offer->compute_units;
  }
  return device;
}

Offers Admitted(const Library& library, const Choice& choice) {
  Offers offers;
  for (const Offer& offer : library.offers()) {
    if (choice.Admits(offer)) offers.push_back(&offer);
  }
  return offers;
}

// A log comes from one device, so all its problem types have a say.
Offers OffersForLog(const Library& library, const Choice& given,
                    const std::vector<LoggedProblem>& log) {
  Choice choice = given;
  std::set<std::string> types;
  std::set<std::string> transposes;
  for (const LoggedProblem& logged : log) {
    const ProblemType& type = logged.problem.type;
    const bool is_new = types.insert(type.TypeNames()).second;
    if (is_new) choice.types.push_back(type);
    transposes.insert(type.Transposes());
  }
  choice.transposes = {transposes.begin(), transposes.end()};
  const Offers offers = Admitted(library, choice);
  return offers.empty() ? Admitted(library, given) : offers;
}

// What the user left open follows from the library, where that holds only one possibility.
Result<ProblemType> PlainestTypeOf(const Choice& choice, const Offers& offers) {
  if (offers.empty()) {
    if (choice.transposes.empty() || choice.types.empty())
      return FailUsage(
          "nothing there is for that GPU, those types and those transposes; see `kernwright gemm "
          "list`");
    ProblemType type = GemmProblem::For(choice.types.front()).type;
    type.trans_a = choice.transposes.front()[0] == 'T';
    type.trans_b = choice.transposes.front()[1] == 'T';
    return type;
  }
  KW_CHECK(
      CheckAgreement(offers, "--types", [](const Offer& offer) { return offer.type.TypeNames(); }));
  KW_CHECK(CheckAgreement(offers, "--transposes",
                          [](const Offer& offer) { return offer.type.Transposes(); }));
  const auto features_it_demands = [](const Offer* offer) {
    return GemmProblem::For(offer->type).type.Features().size();
  };
  const Offer* plainest = std::ranges::min(offers, {}, features_it_demands);
  return GemmProblem::For(plainest->type).type;
}

SolutionEntry EntryOf(const Candidate& candidate, const StoredSolution& solution) {
  const SizeMapping& mapping = solution.mapping;
  SolutionEntry entry{.logic_index = solution.logic_index,
                      .kernel_name = solution.kernel_name,
                      .table = candidate.table,
                      .tile = {mapping.tile_m, mapping.tile_n, mapping.depth}};
  if (!candidate.key.empty()) entry.key = candidate.key;
  if (mapping.split_k > 0) entry.split_k = mapping.split_k;
  // The index that we give a solution from logic would mean nothing to the user.
  const auto& places = candidate.catalogue->logic_places;
  if (const auto place = places.find(solution.index); place != places.end()) {
    entry.file_path = place->second.file_path;
    entry.line = place->second.line;
  } else {
    entry.file_path = candidate.catalogue->path;
    entry.index = solution.index;
  }
  return entry;
}

std::vector<ListedCandidate> FirstOf(std::span<const Candidate> candidates) {
  candidates = candidates.first(std::min(candidates.size(), kMostCandidates));
  std::vector<ListedCandidate> listed;
  listed.reserve(candidates.size());
  for (const Candidate& candidate : candidates) {
    listed.push_back({.entry = EntryOf(candidate, StoredSolution::Of(*candidate.solution)),
                      .reason = candidate.reason});
  }
  return listed;
}

// The runtime tells a kernel that sums its own slices that C and D are dense, whatever they are.
bool MisplacesOutput(const StoredSolution& solution, const GemmProblem& problem,
                     const LaunchPlan& plan) {
  const bool sums_own_slices =
      plan.split_k > 1 && solution.mapping.accumulation == Accumulation::kSameKernel;
  if (!sums_own_slices || solution.is_after_2024) return false;
  const auto is_dense = [&](GemmProblem::Matrix matrix) {
    const Strides& strides = problem.strides[matrix];
    const Strides dense = problem.dense_strides();
    return (problem.n == 1 || strides.leading == dense.leading) &&
           (problem.batch == 1 || strides.batch == dense.batch);
  };
  const bool reads_c = problem.beta != 0;
  return !is_dense(GemmProblem::kD) || (reads_c && !is_dense(GemmProblem::kC));
}

void AddLaunchNotes(const Candidate& chosen, const StoredSolution& solution,
                    const GemmProblem& problem, const LaunchPlan& plan,
                    std::vector<std::string>& notes) {
  if (!plan.unmodelled.empty()) notes.push_back(plan.unmodelled);
  if (solution.is_after_2024 && chosen.table == "GridBased")
    notes.emplace_back(
        "The grid was searched as in 2024. Later runtimes treat batches differently.");
  const bool is_logic = !chosen.catalogue->logic_places.empty();
  if (is_logic && solution.mapping.is_handwritten)
    notes.emplace_back(
        "A handwritten kernel's own file may set another layout of arguments than its logic does.");
  if (MisplacesOutput(solution, problem, plan))
    notes.emplace_back(
        "The 2024 runtime tells this kernel that C and D are dense. They are not, so the result "
        "would be wrong.");
}

// How full whole units are. 100 rows in tiles of 64 fill 100 of 128, which is 78%.
double FilledPercent(int64_t used, int64_t unit) {
  return 100 * static_cast<double>(used) / static_cast<double>(AlignUp(used, unit));
}

KernelResources ResourcesOf(const Kernel& kernel) {
  return {.file_path = kernel.file_path,
          .vgpr_count = kernel.vgpr_count,
          .agpr_count = kernel.agpr_count,
          .vgprs_allocated = kernel.vgprs_allocated,
          .sgpr_count = kernel.sgpr_count,
          .lds_bytes = kernel.lds_bytes(),
          .occupancy = kernel.occupancy,
          .occupancy_limiter = kernel.occupancy_limiter};
}

class Explainer {
 public:
  static Result<Explainer> For(Library& library, const Choice& choice, const Offers& offers) {
    KW_TRY(const Device device, DeviceOf(choice, offers));
    KW_TRY(CataloguePointer root, library.RootFor(device.architecture));
    return Explainer(Selector(library, std::move(root), device), device);
  }

  // One for each problem of one call that is not empty.
  Result<std::vector<Explanation>> Explain(const std::vector<GemmProblem>& asked) {
    std::vector<GemmProblem> launched = asked;  // The selector may turn xf32 into f32.
    KW_TRY(const Selection selection, selector_.Select(launched));
    std::vector<Explanation> explanations;
    for (size_t i = 0; i < asked.size(); ++i) {
      if (asked[i].n == 0) continue;
      Explanation& explanation = explanations.emplace_back(DescribeSearch(selection, asked[i]));
      if (!selection.chosen) continue;
      KW_TRY(explanation.selected,
             DescribeLaunch(*selection.chosen, launched[i], explanation.notes));
    }
    return explanations;
  }

 private:
  Explainer(Selector selector, Device device)
      : selector_(std::move(selector)), device_(std::move(device)) {}

  Explanation DescribeSearch(const Selection& selection, const GemmProblem& asked) const {
    Explanation explanation{.problem = {.asked = asked.Summary(),
                                        .architecture = device_.architecture,
                                        .compute_units = device_.compute_units},
                            .is_modelled = selection.is_modelled,
                            .path = selection.path,
                            .rejected = FirstOf(selection.rejected),
                            .candidates = FirstOf(selection.unranked)};
    if (!selection.is_modelled)
      explanation.notes.emplace_back(
          "The runtime ranks these candidates with a model of its own, which is not reproduced "
          "here.");
    if (!selection.assumed.empty())
      explanation.notes.push_back(
          Format("Taken to hold, being unknown or needing --gpu: {}.",
                 Join({selection.assumed.begin(), selection.assumed.end()}, ", ")));
    return explanation;
  }

  Result<SelectedSolution> DescribeLaunch(const Candidate& chosen, const GemmProblem& problem,
                                          std::vector<std::string>& notes) {
    const StoredSolution solution = StoredSolution::Of(*chosen.solution);
    Result<LaunchPlan> plan = PlanLaunch(solution, problem, device_);
    if (!plan) return Fail("{}: {}", chosen.catalogue->path, plan.error().message);
    AddLaunchNotes(chosen, solution, problem, *plan, notes);

    const int64_t tile_m = solution.mapping.tile_m;
    const int64_t tile_n = solution.mapping.tile_n;
    const double area_pct =
        FilledPercent(problem.m, tile_m) * FilledPercent(problem.n, tile_n) / 100;
    SelectedSolution selected{.entry = EntryOf(chosen, solution),
                              .tile_utilization_pct = Rounded(area_pct, 2),
                              .calls = std::move(plan->calls),
                              .kernel = FindKernel(*chosen.catalogue, solution, notes)};
    if (problem.split_k > 0) selected.entry.split_k = problem.split_k;
    if (selected.calls.empty()) return selected;

    const int64_t tiles = DivideCeil(problem.m, tile_m) * DivideCeil(problem.n, tile_n);
    const int64_t workgroups = tiles * problem.batch * plan->split_k;
    selected.workgroups = workgroups;
    selected.workspace_bytes = plan->workspace_bytes;
    if (device_.compute_units)
      selected.cu_utilization_pct = Rounded(FilledPercent(workgroups, *device_.compute_units), 2);
    return selected;
  }

  std::optional<KernelResources> FindKernel(const Catalogue& catalogue,
                                            const StoredSolution& solution,
                                            std::vector<std::string>& notes) {
    const std::string path = catalogue.CodeObjectFor(device_.architecture);
    if (path.empty()) return std::nullopt;
    if (!code_objects_.contains(path)) code_objects_.emplace(path, KernelsOf(path));
    for (const auto& kernel : code_objects_.at(path).kernels) {
      if (solution.kernel_name == kernel->kernel_name) return ResourcesOf(*kernel);
    }
    notes.push_back(Format("Its kernel is not in {}; run `kernwright gemm check`.", path));
    return std::nullopt;
  }

  Selector selector_;
  Device device_;
  std::map<std::string, Report> code_objects_;  // By path.
};

}  // namespace

Result<SizeExplanation> ExplainSize(Library& library, const Choice& choice, const GemmProblem& size,
                                    const std::vector<std::string>& epilogue) {
  const Offers offers = Admitted(library, choice);
  GemmProblem problem = size;
  KW_TRY(problem.type, PlainestTypeOf(choice, offers));
  for (const std::string& word : epilogue) KW_CHECK(AddEpilogue(Lowercase(word), problem));
  if (const Status valid = problem.Validate(); !valid)
    return FailUsage("{}", valid.error().message);
  problem.FillStrides();

  KW_TRY(Explainer explainer, Explainer::For(library, choice, offers));
  KW_TRY(std::vector<Explanation> explanations, explainer.Explain({problem}));
  return SizeExplanation{.explanation = std::move(explanations.front()),
                         .problems = library.problems()};
}

Result<LogExplanation> ExplainLog(Library& library, const Choice& choice,
                                  const std::vector<LoggedProblem>& logged) {
  KW_TRY(Explainer explainer,
         Explainer::For(library, choice, OffersForLog(library, choice, logged)));
  LogExplanation log{.problems = library.problems()};
  for (std::span rest = logged; !rest.empty();) {
    const LoggedProblem& call = rest.front();
    const std::span members = rest.first(call.problem.group_size);
    rest = rest.subspan(members.size());
    std::vector<GemmProblem> group;
    group.reserve(members.size());
    for (const LoggedProblem& member : members) group.push_back(member.problem);
    KW_TRY(std::vector<Explanation> explanations, explainer.Explain(group));
    for (Explanation& explanation : explanations) {
      explanation.logged =
          LogEntry{.line = call.line, .count = call.count, .logged_index = call.solution_index};
      log.results.push_back(std::move(explanation));
    }
  }
  return log;
}

}  // namespace kw::gemm
