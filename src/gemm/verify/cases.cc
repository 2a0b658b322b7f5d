// Kernels go wrong at edges: the tile that hangs over D, the last turn of the loop, the slice that
// gets less of k than the others. So each case is a size worked out from the solution's own tile,
// and then grown as little as its predicates need.
//
// For a tile of 64 x 32 with a depth of 16 and no split, the case with ragged edges is m = 2 * 64 +
// 3, n = 2 * 32 + 5 and k = 16 + 8 + 3. If the solution needs k to be a multiple of 8, the 27
// becomes 32. A case that the predicates still refuse is dropped.
#include "gemm/verify/cases.h"

#include <algorithm>

#include "gemm/catalogue/catalogue_file.h"
#include "gemm/runtime/predicates.h"
#include "support/arithmetic.h"

namespace kw::gemm {
namespace {

constexpr int64_t kLargestSide = 1024;
constexpr double kMostProducts = 2e9;

Status CheckVerifiable(const ProblemType& type, const StoredSolution& solution) {
  for (const auto& [has, what] :
       {std::pair{type.is_gradient, "a gradient"},
        {type.sparse != 0, "a sparse GEMM"},
        {type.outputs_amax, "an amax output"},
        {!type.is_strided, "a batch of pointers"},
        {type.bias == kAlongN || type.alpha_vector == kAlongN, "a vector along n"},
        {solution.mapping.stream_k > 0, "Stream-K"},
        {solution.is_after_2024, "a runtime after 2024"}}) {
    if (has) return Fail("{} is not modelled", what);
  }
  for (const Type one : {type.a, type.b, type.d}) {
    using enum Type;
    if (std::ranges::count(std::array{kF32, kF64, kF16, kBf16, kFp8, kBf8, kI8, kI32}, one) == 0)
      return Fail("{} is not modelled", InfoOf(one).name);
  }
  return {};
}

// What a solution's predicates ask of the sizes. Each is 1 where they ask nothing.
struct SizeLimits {
  static SizeLimits Of(const Value& predicate) {
    constexpr int64_t kLargestLimit = 1 << 16;
    const auto limit = [&](std::string_view name) {
      return std::clamp<int64_t>(ValueIn(predicate, name).integer().value_or(1), 1, kLargestLimit);
    };
    SizeLimits limits{.least_m = limit("LeadingFree0SizesGreaterOrEqual"),
                      .least_n = limit("LeadingFree1SizesGreaterOrEqual"),
                      .m_multiple = limit("Free0SizeMultiple"),
                      .n_multiple = limit("Free1SizeMultiple"),
                      .k_multiple = limit("BoundSizeMultiple")};
    if (!ValueIn(predicate, "BatchSizeEqual").is_null()) limits.batch = limit("BatchSizeEqual");
    const Value& split_limit = ValueIn(predicate, "GlobalSplitUCheckMinK");
    const int64_t least_k_of_slice = std::clamp<int64_t>(ItemOf(split_limit, 0), 1, kLargestSide);
    const int64_t split = std::min(ItemOf(split_limit, 1), kLargestSide);
    if (split > 1) limits.least_k = least_k_of_slice * split;
    return limits;
  }

  int64_t least_m = 1;
  int64_t least_n = 1;
  int64_t least_k = 1;
  int64_t m_multiple = 1;
  int64_t n_multiple = 1;
  int64_t k_multiple = 1;
  Count batch;
};

struct Case {
  int64_t m = 0;
  int64_t n = 0;
  int64_t batch = 1;
  int64_t k = 0;
  double alpha = 1;
  double beta = 0;
  // With a number, the case has every feature that the solution offers. Each number picks another
  // activation and type of bias, and odd ones also have padded strides.
  std::optional<size_t> variant;
};

class CaseMaker {
 public:
  CaseMaker(const StoredSolution& solution, ProblemType type, const Device& device)
      : solution_(solution),
        type_(std::move(type)),
        device_(device),
        limits_(SizeLimits::Of(solution.problem_predicate())) {}

  Result<std::vector<Trial>> Make() {
    const int64_t tile_m = solution_.mapping.tile_m;
    const int64_t tile_n = solution_.mapping.tile_n;
    const int64_t depth = solution_.mapping.depth.value_or(0);
    const int64_t split = std::max<int64_t>(solution_.mapping.split_k, 1);
    if (std::min({tile_m, tile_n, depth}) < 1 ||
        std::max({tile_m, tile_n, depth, split}) > kLargestSide)
      return Fail("its tile, depth or split is not from 1 to {}", kLargestSide);
    const int64_t turn = depth * split;  // This much of k gives each slice one turn of its loop.
    constexpr int64_t kLargestCheapTile = 4096;
    const int64_t whole_tiles = tile_m * tile_n * split <= kLargestCheapTile ? 2 : 1;

    // A whole tile with nothing added has a path of its own in most kernels.
    Add({.m = tile_m, .n = tile_n, .k = 4 * turn});
    Add({.m = tile_m, .n = tile_n, .k = 2 * turn, .alpha = 2, .beta = 1, .variant = 0});
    // Ragged edges on every side, and then a batch that fills only part of a tile.
    Add({.m = (whole_tiles * tile_m) + 3,
         .n = (whole_tiles * tile_n) + 5,
         .k = turn + (depth / 2) + 3,
         .alpha = -1,
         .beta = 2,
         .variant = 1});
    Add({.m = (tile_m / 2) + 2,
         .n = (tile_n / 2) + 1,
         .batch = 3,
         .k = (3 * turn) + 1,
         .variant = 2});
    // The last word of a matrix this thin spans several values of k.
    Add({.m = 1, .n = 1, .k = turn + 1});
    Add({.m = 4, .n = 2, .k = turn, .alpha = 0, .beta = 2});
    // Less than one turn.
    Add({.m = 7, .n = 3, .batch = 2, .k = depth - 1, .alpha = 3, .beta = -1, .variant = 3});
    // The activations and types of bias that have not come up yet.
    const size_t variants = std::max(type_.Activations().size(), type_.bias_types.size());
    for (size_t variant = 4; variant < variants; ++variant)
      Add({.m = 9, .n = 5, .k = depth, .beta = 1, .variant = variant});

    if (problems_.empty())
      return Fail("its predicates allow no small problem: {}", last_objection_);
    if (type_.is_grouped) return Groups();
    std::vector<Trial> trials;
    trials.reserve(problems_.size());
    for (GemmProblem& problem : problems_) trials.push_back({.problems = {std::move(problem)}});
    return trials;
  }

 private:
  bool is_split() const { return solution_.mapping.split_k != 1; }
  bool sums_own_slices() const {
    return solution_.mapping.accumulation == Accumulation::kSameKernel;
  }

  // A group's problems have one kind of epilogue, so each case is paired with another size of
  // itself.
  std::vector<Trial> Groups() const {
    const GemmProblem& last = problems_.back();
    std::vector<Trial> trials;
    for (const GemmProblem& problem : problems_) {
      GemmProblem other = problem;
      other.m = last.m;
      other.n = last.n;
      other.batch = last.batch;
      other.k = last.k;
      other.strides = last.strides;
      trials.push_back({.problems = {other, problem}, .table_form = TableForm::kRuntimes});
    }
    // With the caller's table, the runtime cannot start a second kernel.
    if (type_.takes_user_arguments && (!is_split() || sums_own_slices()))
      trials.push_back(
          {.problems = trials[trials.size() / 2].problems, .table_form = TableForm::kUsers});
    return trials;
  }

  void SetEpilogue(size_t variant, GemmProblem& problem) const {
    const std::vector<Activation> activations = type_.Activations();
    problem.type = type_;
    // The first is none, which the plain cases have.
    problem.activation = activations[(variant + 1) % activations.size()];
    problem.activation_arguments =
        type_.compute == Type::kI32 ? std::array{2.0, 40.0} : std::array{0.5, 3.0};
    if (type_.bias_types.empty())
      problem.type.bias = 0;
    else
      problem.bias_type = type_.bias_types[variant % type_.bias_types.size()];
  }

  GemmProblem ProblemOf(const Case& wanted) const {
    GemmProblem problem = GemmProblem::For(type_);
    problem.m = AlignUp(std::max(wanted.m, limits_.least_m), limits_.m_multiple);
    problem.n = AlignUp(std::max(wanted.n, limits_.least_n), limits_.n_multiple);
    problem.batch = limits_.batch.value_or(wanted.batch);
    // Adding the least k keeps a short case ragged, where raising it to the least would not.
    const int64_t k = wanted.k < limits_.least_k ? limits_.least_k + wanted.k : wanted.k;
    problem.k = AlignUp(k, limits_.k_multiple);
    problem.alpha = wanted.alpha;
    problem.beta = type_.uses_beta ? wanted.beta : 0;
    if (wanted.variant) SetEpilogue(*wanted.variant, problem);
    const bool is_padded = wanted.variant.value_or(0) % 2 == 1;
    problem.FillStrides(is_padded ? 8 * limits_.m_multiple : 0);
    // The runtime tells a kernel that sums its own slices that C and D are dense, whatever they
    // are.
    if (is_split() && sums_own_slices()) {
      problem.strides[GemmProblem::kC] = problem.dense_strides();
      problem.strides[GemmProblem::kD] = problem.dense_strides();
    }
    return problem;
  }

  void Add(const Case& wanted) {
    GemmProblem problem = ProblemOf(wanted);
    const double products =
        static_cast<double>(problem.m * problem.n) * static_cast<double>(problem.k * problem.batch);
    std::set<std::string> assumed;
    if (products > kMostProducts)
      last_objection_ = "it would be too large";
    else if (const auto objection =
                 ObjectionToSolution(*solution_.record, problem, device_, assumed))
      last_objection_ = objection->reason;
    else
      problems_.push_back(std::move(problem));
  }

  const StoredSolution& solution_;
  ProblemType type_;
  const Device& device_;
  SizeLimits limits_;
  std::vector<GemmProblem> problems_;
  std::string last_objection_;
};

}  // namespace

Result<std::vector<Trial>> CasesFor(const StoredSolution& solution, const Device& device) {
  KW_TRY(ProblemType type, solution.ReadProblemType());
  KW_CHECK(CheckVerifiable(type, solution));
  return CaseMaker(solution, std::move(type), device).Make();
}

}  // namespace kw::gemm
