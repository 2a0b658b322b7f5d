// Decides whether a solution can be generated. Only its first fault is reported, and `gemm build`
// counts solutions by those words, so the checks go from the general to the particular: the problem
// type, the solution's parameters, whether they agree with each other, and whether there is room.
#include "gemm/generate/design.h"

#include <bit>

#include "gemm/generate/staging_plan.h"

namespace kw::gemm {
namespace {

using enum Type;

constexpr int64_t kLargestDepth = 1024;
constexpr int64_t kMostThreads = 1024;
constexpr int64_t kLongestTileSide = 1024;

bool IsAmong(Type type, std::initializer_list<Type> types) {
  return std::ranges::find(types, type) != types.end();
}

bool IsPowerOfTwoUpTo(int64_t number, int64_t limit) {
  return std::has_single_bit(static_cast<uint64_t>(number)) && number <= limit;
}

// A mixed input type names A's and then B's.
Type LdsTypeOf(const ProblemType& type, Side side) {
  if (type.input == kFp8Bf8) return side == kSideM ? kFp8 : kBf8;
  if (type.input == kBf8Fp8) return side == kSideM ? kBf8 : kFp8;
  return type.input;
}

Status CheckFeatures(const ProblemType& type) {
  if (type.is_gradient) return Fail("a gradient");
  if (type.outputs_amax) return Fail("an amax output");
  if (type.sparse != 0) return Fail("a sparse matrix");
  if (type.rounds_at_random) return Fail("stochastic rounding");
  if (!type.is_strided) return Fail("a batch of pointers");
  if (type.bias > kAlongM || type.alpha_vector > kAlongM) return Fail("a vector along n");
  if (type.scaling() == Scaling::kUnknown) return Fail("an unknown kind of UseScaleAB");
  for (size_t i = 0; i < kExtensions.size(); ++i) {
    if (type.extensions[i] != 0) return Fail("{}", kExtensions[i].name);
  }
  return {};
}

// Whether Widen and Narrow can take it to and from `compute`.
bool CanLoadAndStore(const Architecture& architecture, Type element, Type compute) {
  if (compute == kI32) return IsAmong(element, {kI8, kI32});
  if (IsAmong(element, {kFp8, kBf8})) return architecture.has_fp8;
  return IsAmong(element, {kF32, kF16, kBf16, kI8, kI32});
}

// Whether a Packer can.
bool CanConvert(Type from, Type to) {
  if (from == to) return true;
  if (IsAmong(from, {kFp8, kBf8})) return to == kF16;
  return from == kF16 && IsAmong(to, {kFp8, kBf8, kBf16});
}

// Integer accumulators may have an epilogue in floats. But the kernels that sum slices have the
// compute type in their names only with an activation, so without one two kernels would share a
// name.
bool HasUsableComputeType(const ProblemType& type) {
  if (!type.has_activation()) return type.compute == AccumulatorTypeOf(type);
  if (type.activation_type != type.compute) return false;
  return type.compute == AccumulatorTypeOf(type) || type.compute == kF32;
}

Status CheckElementTypes(const Architecture& architecture, const ProblemType& type) {
  const auto is_usable = [&](Type element) {
    return CanLoadAndStore(architecture, element, type.compute);
  };
  const bool can_move_all =
      std::ranges::all_of(std::array{type.a, type.b, type.d, type.e}, is_usable);
  const bool can_convert_inputs =
      CanConvert(type.a, LdsTypeOf(type, kSideM)) && CanConvert(type.b, LdsTypeOf(type, kSideN));
  const std::string_view compute_name = InfoOf(type.compute).name;
  if (!HasUsableComputeType(type) || !can_move_all || !can_convert_inputs)
    return Fail("the types {} with sums in {}", type.TypeNames(), compute_name);
  if (type.bias != 0 && !std::ranges::all_of(type.bias_types, is_usable))
    return Fail("a bias that does not suit sums in {}", compute_name);
  return {};
}

Status CheckParameters(const ProblemType& type, const Solution& solution,
                       const ArgumentSupport& arguments) {
  if (solution.matrix_instruction.empty() || solution.language != "Assembly")
    return Fail("no matrix instruction");
  if (solution.wave_tile.size() != 2 || solution.wave_group.size() != 2)
    return Fail("no MIWaveTile or MIWaveGroup");
  if (solution.wave_size != codegen::kLanes) return Fail("waves of 32");
  if (solution.stream_k != 0) return Fail("Stream-K");
  if (solution.split_k < 1) return Fail("split-K that is chosen at launch");
  if (solution.accumulation() == Accumulation::kAtomics) return Fail("split-K by atomics");
  if (type.has_activation() && solution.fuses_activation == 0)
    return Fail("an activation in a kernel of its own");
  if (type.is_grouped && !arguments.is_universal)
    return Fail("the old arguments of a grouped GEMM");
  if (arguments.version < 0) return Fail("a negative KernArgsVersion");
  // Addresses are made of fields of bits, so these must be powers of two.
  if (!IsPowerOfTwoUpTo(solution.depth, kLargestDepth))
    return Fail("a DepthU that is no power of two up to {}", kLargestDepth);
  if (!IsPowerOfTwoUpTo(solution.threads(), kMostThreads))
    return Fail("a workgroup that is no power of two up to {}", kMostThreads);
  return {};
}

// `shape` is m, n, k and blocks.
Result<MatrixInstruction> FindInstruction(const Architecture& architecture, const ProblemType& type,
                                          const Numbers& shape) {
  const Type input = type.uses_xf32 && type.input == kF32 ? kXf32 : type.input;
  for (const MatrixInstruction& instruction : architecture.matrix_instructions) {
    if (instruction.input != input) continue;
    if (shape == Numbers{instruction.size, instruction.size, instruction.depth, instruction.blocks})
      return instruction;
  }
  return Fail("the matrix instruction {}x{}x{}x{} for {}", shape[0], shape[1], shape[2], shape[3],
              InfoOf(input).name);
}

// A solution does not say how its instruction's blocks are arranged, but its tile implies that. One
// wave with one 16x16x4 instruction of 4 blocks has 2 by 2 for a tile of 32 by 32, and 1 by 4 for
// one of 16 by 64.
Status ArrangeTile(const Solution& solution, Design& design) {
  const int64_t waves = solution.wave_group[kSideM] * solution.wave_group[kSideN] * design.k_parts;
  if (waves * codegen::kLanes != solution.threads())
    return Fail("a workgroup that does not match MIWaveGroup");
  const std::array tile{solution.tile_m, solution.tile_n};
  for (const Side side : kBothSides) {
    design.wave_tile[side] = static_cast<int>(solution.wave_tile[side]);
    design.waves[side] = static_cast<int>(solution.wave_group[side]);
    const int rows_with_one_block =
        design.instruction.size * design.wave_tile[side] * design.waves[side];
    design.blocks[side] = static_cast<int>(tile[side] / rows_with_one_block);
  }
  const bool divides_evenly =
      design.tile(kSideM) == tile[kSideM] && design.tile(kSideN) == tile[kSideN];
  const int64_t blocks = int64_t{design.blocks[kSideM]} * design.blocks[kSideN];
  if (!divides_evenly || blocks != design.instruction.blocks)
    return Fail("a tile that does not match its matrix instruction");
  // CheckRoom has the exact test, but its products must not overflow.
  if (std::ranges::max(tile) > kLongestTileSide) return Fail("a tile that is larger than LDS");
  if (design.depth < design.instruction.depth * design.k_parts)
    return Fail("a DepthU below that of its matrix instruction");
  return {};
}

// An estimate of the VGPRs, so that a solution is left out here and does not fail the whole build
// when its registers are allocated. The loop and the epilogue use the same ones in turn.
Status CheckRoom(const Design& design) {
  constexpr int kSpareVgprs = 24;  // For addresses, and for what is being converted.
  constexpr int kEpilogueVgprsPerColumn =
      11;  // Two quads, and about three for offsets and factors.
  if (design.lds_tile_bytes() > design.architecture->target().limits->lds_bytes_per_workgroup)
    return Fail("a tile that is larger than LDS");
  const int loop_vgprs = design.step_registers() + StagingRegisters(design);
  const int epilogue_vgprs = kEpilogueVgprsPerColumn * design.columns_per_lane();
  const int vgprs = design.accumulator_vgprs() + std::max(loop_vgprs, epilogue_vgprs) + kSpareVgprs;
  if (vgprs > codegen::kVgprCount) return Fail("a tile that needs too many registers");
  return {};
}

}  // namespace

Type Design::lds_type(Side side) const { return LdsTypeOf(type, side); }

Status CheckProblemType(const Architecture& architecture, const ProblemType& type) {
  KW_CHECK(CheckFeatures(type));
  return CheckElementTypes(architecture, type);
}

Result<Design> Design::Of(const Architecture& architecture, const ProblemType& type,
                          const Solution& solution) {
  const ArgumentSupport arguments = solution.argument_support();
  KW_CHECK(CheckProblemType(architecture, type));
  KW_CHECK(CheckParameters(type, solution, arguments));
  Design design{.architecture = &architecture,
                .type = type,
                .k_parts = static_cast<int>(solution.workgroup[2]),
                .depth = static_cast<int>(solution.depth),
                .sums_slices = solution.accumulation() == Accumulation::kSameKernel,
                .arguments = arguments};
  KW_TRY(design.instruction, FindInstruction(architecture, type, solution.matrix_instruction));
  KW_CHECK(ArrangeTile(solution, design));
  KW_CHECK(CheckRoom(design));
  return design;
}

}  // namespace kw::gemm
