#include "gemm/build/recipes.h"

#include "gemm/build/custom_kernel.h"
#include "gemm/build/runtime_2026.h"
#include "gemm/generate/kernels.h"
#include "gemm/generate/main_loop.h"
#include "gemm/logic/records.h"
#include "support/hash.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using codegen::KernelImage;

// The places of a solution's two kernels among the calls of a launch with split-K.
constexpr size_t kGemmCall = 0;
constexpr size_t kSumCall = 1;

// A kernel must take the arguments that the runtime will send, so they come from planning a launch.
// Their layout does not depend on the size.
Result<ArgumentLayout> LayoutOf(const LogicFile& file, const Solution& solution, size_t call) {
  const Value record = SolutionRecord(file, solution, /*index=*/0);
  const StoredSolution stored = StoredSolution::Of(record);
  const std::array group{
      GemmProblem{.type = file.problem_type, .m = 1, .n = 1, .k = 1, .split_k = 2}};
  KW_TRY(LaunchPlan member, PlanMember(stored, group, 0, {}));
  std::vector<Argument>& own = member.calls[call].arguments;
  if (!file.problem_type.is_grouped) return ArgumentLayout{std::move(own)};
  KW_TRY(LaunchPlan headers, PlanGroupHeaders(stored, group, {}, TableForm::kRuntimes, 0));
  return ArgumentLayout{std::move(headers.calls[call].arguments), std::move(own)};
}

std::vector<codegen::Parameter> ParametersOf(const ArgumentLayout& layout, bool has_batch_offsets) {
  std::vector<codegen::Parameter> parameters;
  parameters.reserve(layout.launch.size());
  for (const Argument& argument : layout.launch)
    parameters.push_back({argument.name, argument.offset, argument.size});
  if (!has_batch_offsets) return parameters;
  // They are for batches of pointers, which the kernel refuses, so they are only declared.
  for (const char matrix : {'d', 'c', 'a', 'b'}) {
    const int64_t offset = parameters.back().offset + parameters.back().size;
    parameters.push_back({Format("batch_offset_{}", matrix), offset, sizeof(uint64_t)});
  }
  return parameters;
}

Result<Recipe> GemmRecipe(const Architecture& architecture, const LogicFile& file,
                          const Solution& solution, const std::string& type_hash,
                          bool is_for_2026) {
  KW_TRY(Design design, Design::Of(architecture, file.problem_type, solution));
  const std::string name = KernelNameOf(file.problem_type, solution);
  design.may_get_pointers = is_for_2026;
  if (is_for_2026 && !solution.argument_support().is_universal)
    return Fail("the old arguments, for this runtime");
  const auto make = [&file, &solution, design](Encoder& encoder,
                                               std::string* assembly) -> Result<KernelImage> {
    KW_TRY(const ArgumentLayout layout, LayoutOf(file, solution, kGemmCall));
    return Compile(
        GemmKernel(design, layout),
        {KernelNameOf(file.problem_type, solution), ParametersOf(layout, design.may_get_pointers),
         design.threads(), LdsBytesOf(design)},
        design.architecture->target(), encoder, assembly);
  };
  // The name leaves out parts of the problem type, and how waves and blocks are arranged.
  std::string description = Format("{} {} {} {} {} {}", architecture.name, name, type_hash,
                                   design.waves[0], design.blocks[0], is_for_2026);
  return Recipe{.name = name,
                .description = std::move(description),
                .architecture = &architecture,
                .make = make};
}

// A catalogue tells the runtime which version of the arguments to send, so a newer one can step
// back.
void LimitArgumentVersion(Solution& solution) {
  constexpr int64_t kLastVersion = ArgumentSupport::kLastVersionOf2024;
  if (solution.argument_support().version <= kLastVersion) return;
  solution.internal_arguments =
      Merged(solution.internal_arguments.object(), {{"KernArgsVersion", kLastVersion}});
}

}  // namespace

Result<std::unique_ptr<PreparedLogic>> PrepareLogic(const std::string& path,
                                                    std::string_view architecture,
                                                    const BuildRequest& request) {
  auto prepared = std::make_unique<PreparedLogic>();
  KW_TRY(prepared->file, ReadLogic(path));
  const LogicFile& file = prepared->file;
  const Architecture* known = Architecture::Named(architecture);
  const std::string type_hash = Hash128(JsonText(file.problem_type.Record()));
  const bool has_known_table =
      IsOneOf(file.library_type, {"Equality", "GridBased", "FreeSize", "Euclidean", "Manhattan",
                                  "Ratio", "JSD", "Random"}) ||
      (request.is_for_2026 && IsOneOf(file.library_type, {"Range", "Prediction"}));
  for (Solution& solution : prepared->file.solutions) {
    Result<Recipe>& recipe = prepared->recipes.emplace_back();
    if (known == nullptr) {
      recipe = Fail("an architecture with no generator");
    } else if (!has_known_table) {
      recipe = Fail("a {} table, for this runtime", file.library_type);
    } else if (request.is_for_2026 && file.problem_type.is_grouped) {
      recipe = Fail("a grouped GEMM, for this runtime");
    } else if (solution.custom_kernel.empty()) {
      // Our kernels' offsets have 32 bits, so they need the predicates that these two bring.
      solution.buffer_load = 1;
      solution.buffer_store = 1;
      LimitArgumentVersion(solution);
      recipe = GemmRecipe(*known, file, solution, type_hash, request.is_for_2026);
    } else {
      KW_TRY(recipe, CustomRecipe(*known, file.problem_type, request.custom_kernels, solution));
    }
  }
  return prepared;
}

std::vector<Recipe> SumRecipes(const Architecture& architecture, const ProblemType& type,
                               bool is_for_2026) {
  // What is not in the kernel's name must not shape it.
  LogicFile file{.problem_type = type, .solutions = {Solution{.tile_m = 1, .tile_n = 1}}};
  file.problem_type.uses_beta = true;
  std::vector<Type> bias_types{Type::kF32};  // Which the runtime names if there is no bias.
  if (type.bias != 0)
    bias_types.insert(bias_types.end(), type.bias_types.begin(), type.bias_types.end());
  std::vector<Recipe> recipes;
  for (const Type bias_type : bias_types) {
    for (const int slices : {2, 4, 8, 16}) {
      for (const int width : {1, 2, 4}) {
        std::string name = SumKernelName(type, bias_type, slices, width);
        if (is_for_2026) name = SumKernelNameFor2026(name);
        const auto make = [=, &architecture](Encoder& encoder,
                                             std::string* assembly) -> Result<KernelImage> {
          KW_TRY(const ArgumentLayout layout, LayoutOf(file, file.solutions.front(), kSumCall));
          return Compile(SumKernel(file.problem_type, bias_type, width, layout),
                         {name, ParametersOf(layout, /*has_batch_offsets=*/false), kSumThreads},
                         architecture.target(), encoder, assembly);
        };
        recipes.push_back({.name = name,
                           .description = Format("{} {}", architecture.name, name),
                           .architecture = &architecture,
                           .make = make});
      }
    }
  }
  return recipes;
}

std::string SumKernelsKey(const ProblemType& type) {
  std::string key = SumKernelName(type, Type::kF32, 0, 0);
  for (const Type bias_type : type.bias_types) key += Format(" {}", Letters(bias_type));
  return key;
}

}  // namespace kw::gemm
