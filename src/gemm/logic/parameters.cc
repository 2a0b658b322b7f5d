#include "gemm/logic/parameters.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <variant>

#include "support/objects.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

constexpr int64_t kLargest = 1 << 20;  // So that no product of a few can overflow.

// A Target says which type a parameter must have, and which member gets it. With a null member,
// the parameter is only checked.
struct Switch {  // True or false, or 1 or 0.
  int64_t Solution::* member = nullptr;
};
struct TypeCode {};  // The name or number of an element type, or a list of those.
using Target = std::variant<int64_t Solution::*, Switch, TypeCode, double Solution::*,
                            std::string Solution::*, Numbers Solution::*>;

// So that a name in the wrong case is found, and is not passed over as unknown. A name is
// looked up for each line of a file, so the hash takes only its length and its two ends. `| ' '`
// puts a letter in lower case.
struct IgnoringCase {
  size_t operator()(std::string_view name) const {
    return name.empty() ? 0
                        : (name.size() << 16) | ((name.front() | ' ') << 8) | (name.back() | ' ');
  }
  bool operator()(std::string_view left, std::string_view right) const {
    return std::ranges::equal(left, right, [](char a, char b) { return (a | ' ') == (b | ' '); });
  }
};
using Table = std::unordered_map<std::string_view, Target, IgnoringCase, IgnoringCase>;

void AddChecked(Table& table, const Target& kind, std::string_view names) {
  for (const std::string_view name : Split(names, ' ')) table.emplace(name, kind);
}

const Table& SolutionParameters() {
  static const Table kTable = [] {
    Table table{{"CustomKernelName", &Solution::custom_kernel},
                {"KernelLanguage", &Solution::language},
                {"MatrixInstruction", &Solution::matrix_instruction},
                {"MIWaveTile", &Solution::wave_tile},
                {"MIWaveGroup", &Solution::wave_group},
                {"WorkGroup", &Solution::workgroup},
                {"ThreadTile", &Solution::thread_tile},
                {"MacroTile0", &Solution::tile_m},
                {"MacroTile1", &Solution::tile_n},
                {"DepthU", &Solution::depth},
                {"WavefrontSize", &Solution::wave_size},
                {"GlobalReadVectorWidthA", &Solution::load_width_a},
                {"GlobalReadVectorWidthB", &Solution::load_width_b},
                {"StoreVectorWidth", &Solution::store_width},
                {"NumElementsPerBatchStore", &Solution::elements_per_store_batch},
                {"BufferLoad", Switch{&Solution::buffer_load}},
                {"BufferStore", Switch{&Solution::buffer_store}},
                {"ActivationFused", Switch{&Solution::fuses_activation}},
                {"GlobalSplitU", &Solution::split_k},
                {"GlobalSplitUAlgorithm", &Solution::split_k_algorithm},
                {"GlobalSplitUCoalesced", Switch{&Solution::split_k_coalesced}},
                {"GlobalSplitUWorkGroupMappingRoundRobin", Switch{&Solution::split_k_round_robin}},
                {"TileProcessingStrategy", &Solution::tile_strategy},
                {"StreamK", &Solution::stream_k},
                {"StreamKAtomic", Switch{&Solution::stream_k_atomic}},
                {"WorkGroupMapping", &Solution::mapping},
                {"WorkGroupMappingXCC", &Solution::mapping_xcc},
                {"WorkGroupMappingXCCGroup", &Solution::mapping_xcc_group},
                {"StaggerU", &Solution::stagger},
                {"StaggerUMapping", &Solution::stagger_mapping},
                {"StaggerUStride", &Solution::stagger_stride},
                {"AssertFree0ElementMultiple", &Solution::m_multiple},
                {"AssertFree1ElementMultiple", &Solution::n_multiple},
                {"AssertSummationElementMultiple", &Solution::k_multiple},
                {"AssertAIGreaterThanEqual", &Solution::least_intensity},
                {"AssertAILessThanEqual", &Solution::most_intensity}};
    AddChecked(
        table, static_cast<int64_t Solution::*>(nullptr),
        "1LDSBuffer ClusterLocalRead DebugStreamK InnerUnroll InterleaveAlpha LdsBlockSizePerPadA "
        "LdsBlockSizePerPadB LdsPadA LdsPadB LocalReadVectorWidth LocalSplitU MagicDivAlg "
        "MaxOccupancy MaxVgprNumber MinVgprNumber NonTemporal NonTemporalA NonTemporalB "
        "NonTemporalC NonTemporalD NonTemporalE NonTemporalWS NumLoadsCoalescedA "
        "NumLoadsCoalescedB SolutionIndex "
        "NumThreads OptNoLoadLoop PrefetchGlobalRead PrefetchLocalRead ScheduleGlobalRead "
        "ScheduleIterAlg ScheduleLocalWrite StoreRemapVectorWidth StoreSyncOpt StreamKXCCMapping "
        "TransposeLDS UnrollLoopSwapGlobalReadOrder UseInstOffsetForGRO UseSgprForGRO VectorStore "
        "VectorWidthA VectorWidthB WaveSeparateGlobalReadA WaveSeparateGlobalReadB");
    AddChecked(table, Switch{},
               "ActivationAlt ActivationFuncCall ConvertAfterDS DirectToVgprA DirectToVgprB "
               "ExpandPointerSwap ForceDisableShadowInit GroupLoadStore MIArchVgpr NoReject "
               "PreloadKernArgs SourceSwap StorePriorityOpt SuppressNoLoadLoop Use64bShadowLimit "
               "WorkGroupReduction");
    AddChecked(table, static_cast<double Solution::*>(nullptr),
               "GlobalReadPerMfma LocalWritePerMfma");
    return table;
  }();
  return kTable;
}

std::optional<int64_t> IntegerOf(const Value& value) {
  if (const std::optional<bool> flag = value.flag()) return *flag ? 1 : 0;
  const std::optional<int64_t> number = value.integer();
  if (!number || *number < -kLargest || *number > kLargest) return std::nullopt;
  return number;
}

std::optional<int64_t> SwitchOf(const Value& value) {
  const std::optional<int64_t> number = IntegerOf(value);
  return number == 0 || number == 1 ? number : std::nullopt;
}

std::optional<Numbers> NumbersOf(const Value& value) {
  Numbers numbers;
  for (const Value& item : value.list()) numbers.push_back(item.integer().value_or(-1));
  const bool is_fit =
      std::ranges::all_of(numbers, [](int64_t number) { return number >= 1 && number <= 1024; });
  return value.is_list() && is_fit ? std::optional(numbers) : std::nullopt;
}

std::optional<Type> TypeOf(const Value& value) {
  return value.is_text() ? TypeNamed(value.text()) : TypeOfLogicCode(value.integer().value_or(-1));
}

Status CheckTypeCodes(std::string_view name, const Value& value) {
  const bool is_list = name.ends_with("List") && value.is_list();
  const std::span<const Value> codes = is_list ? std::span(value.list()) : std::span(&value, 1);
  for (const Value& code : codes) {
    if (!TypeOf(code))
      return Fail("{} must name a type, and {} does not", name, JsonText(code).substr(0, 60));
  }
  return {};
}

Status Store(std::string_view name, const Value& value, const Target& target, Solution& solution) {
  const auto store = [&](auto member, const auto& typed, std::string_view wanted) -> Status {
    if (!typed) return Fail("{} must be {}, not {}", name, wanted, JsonText(value).substr(0, 60));
    if (member != nullptr) solution.*member = *typed;
    return {};
  };
  if (const auto* member = std::get_if<int64_t Solution::*>(&target))
    return store(*member, IntegerOf(value), "a whole number of up to 2^20");
  if (const auto* flag = std::get_if<Switch>(&target))
    return store(flag->member, SwitchOf(value), "true or false");
  if (std::holds_alternative<TypeCode>(target)) return CheckTypeCodes(name, value);
  if (const auto* member = std::get_if<double Solution::*>(&target))
    return store(*member, value.number(), "a number");
  if (const auto* member = std::get_if<Numbers Solution::*>(&target))
    return store(*member, NumbersOf(value), "a list of whole numbers from 1 to 1024");
  return store(std::get<std::string Solution::*>(target),
               value.is_text() ? std::optional(value.text()) : std::nullopt, "text");
}

Status StoreKnown(const Table& table, std::string_view name, const Value& value,
                  Solution& solution) {
  if (name == "<<") return Fail("YAML's merge key is not supported; write the parameters out");
  const auto known = table.find(name);
  if (known == table.end()) return {};
  return known->first == name ? Store(name, value, known->second, solution)
                              : Fail("{} must be written {}", name, known->first);
}

void ReadTypes(const Value& stated, ProblemType& type) {
  const auto read = [&](const char* name, Type otherwise) {
    return TypeOf(stated[name]).value_or(otherwise);
  };
  type.input = read("DataType", Type::kF32);
  type.a = read("DataTypeA", type.input);
  type.b = read("DataTypeB", type.input);
  if (type.a == Type::kFp8Bf8 || type.b == Type::kFp8Bf8) {
    type.a = Type::kFp8;
    type.b = Type::kBf8;
  } else if (type.a == Type::kBf8Fp8 || type.b == Type::kBf8Fp8) {
    type.a = Type::kBf8;
    type.b = Type::kFp8;
  }
  type.d = read("DestDataType", type.input);
  type.e = read("DataTypeE", type.d);
  type.compute = read("ComputeDataType", type.d);
  // Older files name the narrow type even where they accumulate in a wider one.
  if (type.is_high_precision && type.compute == type.input && BytesOf(type.input) < 4)
    type.compute = type.input == Type::kI8 ? Type::kI32 : Type::kF32;
  type.activation_type = read("ActivationComputeDataType", type.compute);
  if (type.has_activation() &&
      (type.activation_type != type.d || BytesOf(type.input) < BytesOf(type.d)))
    type.activation_type = type.compute;
  type.uses_xf32 = read("F32XdlMathOp", Type::kF32) == Type::kXf32;
  for (const Value& code : stated["BiasDataTypeList"].list())
    type.bias_types.push_back(TypeOf(code).value_or(Type::kF32));
  std::ranges::sort(type.bias_types);
  if (stated["BiasDataTypeList"].is_null() && !stated["UseBias"].is_null())
    type.bias_types = type.UsualBiasTypes();
}

// The long form of MatrixInstruction also says how blocks, tiles and waves are arranged. Take
// [32, 32, 2, 1, 1, 2, 1, 1, 4]. The instruction is 32 x 32 x 2 with one block, and one block lies
// along m. Each wave takes 2 x 1 instructions, and there are 1 x 4 waves. So the tile is 64 x 128.
void ExpandLongInstruction(Solution& solution) {
  Numbers& numbers = solution.matrix_instruction;
  const int64_t instruction_m = numbers[0];
  const int64_t blocks_along_m = numbers[4];
  solution.wave_tile = {numbers[5], numbers[6]};
  solution.wave_group = {numbers[7], numbers[8]};
  numbers.resize(4);
  const int64_t threads = solution.wave_group[0] * solution.wave_group[1] * solution.wave_size;
  solution.workgroup[0] = blocks_along_m * instruction_m * solution.wave_group[0];
  solution.workgroup[1] = threads / solution.workgroup[0];
}

// For an instruction of several blocks, the stored tile is kept.
void DeriveTile(Solution& solution) {
  const Numbers& instruction = solution.matrix_instruction;
  if (instruction.empty()) {
    solution.tile_m = solution.workgroup[0] * solution.thread_tile[0];
    solution.tile_n = solution.workgroup[1] * solution.thread_tile[1];
    return;
  }
  const int64_t blocks = instruction[3];
  if (blocks != 1 || solution.wave_tile.size() != 2 || solution.wave_group.size() != 2) return;
  solution.tile_m = instruction[0] * solution.wave_tile[0] * solution.wave_group[0];
  solution.tile_n = instruction[1] * solution.wave_tile[1] * solution.wave_group[1];
}

}  // namespace

Accumulation Solution::accumulation() const {
  if (stream_k > 0 && stream_k_atomic == 0) return Accumulation::kStreamK;
  if (split_k_algorithm == "SingleBuffer") return Accumulation::kAtomics;
  if (split_k_algorithm == "MultipleBuffer") return Accumulation::kSecondKernel;
  return Accumulation::kSameKernel;
}

ArgumentSupport Solution::argument_support() const {
  const auto is_on = [&](std::string_view name) {
    const Value& stated = internal_arguments[name];
    return stated != false && stated != 0;
  };
  return {.version = internal_arguments["KernArgsVersion"].integer().value_or(
              ArgumentSupport::kLastVersionOf2024),
          .takes_split_k = is_on("SupportUserGSU"),
          .takes_mapping = is_on("SupportCustomWGM"),
          .takes_stagger = is_on("SupportCustomStaggerU"),
          .is_universal = is_on("UseUniversalArgs")};
}

Status SetParameter(std::string_view name, const Value& value, Solution& solution) {
  if (name == "InternalSupportParams") solution.internal_arguments = value;
  return StoreKnown(SolutionParameters(), name, value, solution);
}

Status CheckProblemParameter(std::string_view name, const Value& value) {
  static const Table kTable = [] {
    Table table;
    AddChecked(table, Switch{},
               "Activation ActivationNoGuard Batched Gradient GroupedGemm HighPrecisionAccumulate "
               "OutputAmaxD StochasticRounding StridedBatched SupportUserArgs TransposeA "
               "TransposeB UseBeta UseE UseScaleCD");
    AddChecked(table, static_cast<int64_t Solution::*>(nullptr), "Sparse UseBias UseScaleAlphaVec");
    AddChecked(table, static_cast<std::string Solution::*>(nullptr),
               "ActivationType BiasSrc OperationType UseScaleAB");
    AddChecked(table, TypeCode{},
               "ActivationComputeDataType BiasDataTypeList ComputeDataType DataType DataTypeA "
               "DataTypeB DataTypeE DestDataType F32XdlMathOp");
    for (const Extension& extension : kExtensions)
      table.emplace(extension.name, static_cast<int64_t Solution::*>(nullptr));
    return table;
  }();
  Solution unused;
  return name == "UseScaleAB" && value.flag() ? Status() : StoreKnown(kTable, name, value, unused);
}

Result<ProblemType> ProblemTypeOfLogic(const Value& stated) {
  if (stated["DataType"].is_null()) return Fail("the problem type has no DataType");
  const auto integer = [&](const char* name, int64_t otherwise = 0) {
    return IntegerOf(stated[name]).value_or(otherwise);
  };
  for (const char* name :
       {"UseInitialStridesAB", "UseInitialStridesCD", "ComplexConjugateA", "ComplexConjugateB"}) {
    if (integer(name) != 0) return Fail("{} is not supported", name);
  }
  if (integer("Batched", 1) == 0) return Fail("hipBLASLt asks only for kernels that are Batched");
  ProblemType type{.trans_a = integer("TransposeA") != 0,
                   .trans_b = integer("TransposeB", 1) != 0,
                   .is_high_precision = integer("HighPrecisionAccumulate") != 0,
                   .uses_beta = integer("UseBeta", 1) != 0,
                   .bias = integer("UseBias"),
                   .alpha_vector = integer("UseScaleAlphaVec"),
                   .scale_ab = stated["UseScaleAB"] == true
                                   ? "Scalar"
                                   : std::string(stated["UseScaleAB"].text()),
                   .scales_cd = integer("UseScaleCD") != 0,
                   .is_gradient = integer("Gradient") != 0,
                   .outputs_amax = integer("OutputAmaxD") != 0,
                   .rounds_at_random = integer("StochasticRounding") != 0,
                   .is_strided = integer("StridedBatched", 1) != 0,
                   .is_grouped = integer("GroupedGemm") != 0,
                   .sparse = integer("Sparse"),
                   .takes_user_arguments = integer("SupportUserArgs", 1) != 0};
  if (const std::string_view kind = stated["ActivationType"].text();
      !stated["Activation"].is_null() && IsOneOf(kind, {"all", "hipblaslt_all"}))
    type.activation = kind == "all" ? ActivationSet::kAll : ActivationSet::kHipblaslt;
  for (size_t i = 0; i < kExtensions.size(); ++i) type.extensions[i] = integer(kExtensions[i].name);
  type.uses_e = (integer("UseE") != 0 || type.is_gradient) && type.has_activation();
  type.activation_no_guard =
      integer("ActivationNoGuard") != 0 && type.has_activation() && type.is_gradient;
  if (type.is_gradient && IsOneOf(stated["BiasSrc"].text(), {"A", "B"}))
    type.bias_source = stated["BiasSrc"] == "A" ? BiasSource::kA : BiasSource::kB;
  ReadTypes(stated, type);
  return type;
}

Status Derive(Solution& solution) {
  if (solution.workgroup.size() != 3 || solution.thread_tile.size() != 2)
    return Fail("WorkGroup must have three numbers, and ThreadTile two");
  if (solution.matrix_instruction.size() == 9) ExpandLongInstruction(solution);
  if (!solution.matrix_instruction.empty() && solution.matrix_instruction.size() != 4)
    return Fail("MatrixInstruction must have four or nine numbers");
  DeriveTile(solution);
  for (const auto& [name, value] : {std::pair{"MacroTile0", solution.tile_m},
                                    {"MacroTile1", solution.tile_n},
                                    {"DepthU", solution.depth},
                                    {"WavefrontSize", solution.wave_size},
                                    {"WorkGroup", solution.threads()},
                                    {"AssertFree0ElementMultiple", solution.m_multiple},
                                    {"AssertFree1ElementMultiple", solution.n_multiple},
                                    {"AssertSummationElementMultiple", solution.k_multiple}}) {
    if (value < 1) return Fail("{} must be positive", name);
  }
  solution.elements_per_thread = solution.tile_m * solution.tile_n / solution.threads();
  solution.mapping_xcc = std::abs(solution.mapping_xcc);
  // Both other strategies, StreamK and DataParallel, were once mode 3.
  if (solution.tile_strategy != "None" && solution.stream_k == 0) solution.stream_k = 3;
  if (solution.stream_k != 0) {
    solution.split_k = 0;
    solution.split_k_algorithm = "MultipleBuffer";
  }
  if (solution.stagger == 0) {
    solution.stagger_mapping = 0;
    solution.stagger_stride = 0;
  }
  if (!IsOneOf(solution.split_k_algorithm,
               {"SingleBuffer", "MultipleBuffer", "MultipleBufferSingleKernel"}))
    return Fail("'{}' is no GlobalSplitUAlgorithm", solution.split_k_algorithm);
  return {};
}

}  // namespace kw::gemm
