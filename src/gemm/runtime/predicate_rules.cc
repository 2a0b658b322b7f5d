// Each rule repeats a test that the runtime makes, and adds a reason for people. In a reason, "it"
// is the solution or the shard that has the predicate.
//
// Some features must match: a kernel for grouped GEMMs serves no others. Others need only be
// offered: a kernel that can add a bias also serves a problem with none.
//
// A damaged catalogue may hold any number, so products of its numbers are made in doubles.
#include "gemm/runtime/predicate_rules.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "gemm/catalogue/catalogue_file.h"
#include "gemm/catalogue/stored_solution.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using enum GemmProblem::Matrix;
using Reason = std::optional<std::string>;
using Test = PredicateTest;

template <typename... Args>
Reason Unless(bool holds, fmt::format_string<const Args&...> format, const Args&... arguments) {
  return holds ? Reason() : Format(format, arguments...);
}

int64_t Stated(const Test& test) { return NumberOrFlag(test.value); }
double StatedItem(const Test& test, size_t i) { return static_cast<double>(ItemOf(test.value, i)); }

Reason Holds(const Test& /*test*/) { return {}; }
Reason OtherMetric(const Test& /*test*/) { return "it is for another measure of performance"; }

// Types and features.

Reason MustMatch(const Test& test, bool is_asked, std::string_view feature) {
  const bool is_offered = Stated(test) != 0;
  return Unless(is_asked == is_offered, "it is {} for {}", is_asked ? "not" : "only", feature);
}

Reason MustOffer(const Test& test, bool is_asked, std::string_view feature) {
  return Unless(!is_asked || Stated(test) != 0, "it has no {}", feature);
}

// The value lists the types of A, B, C and D, and perhaps what A and B are multiplied as. Later
// catalogues have two for that, of which the first is A's.
Reason TypesEqual(const Test& test) {
  constexpr size_t kMatrices = 4;
  const ProblemType& asked = test.asked;
  const Value::List& stated = test.value.list();
  const bool has_two_inputs = stated.size() > kMatrices + 1;
  const bool is_mixed = asked.input == Type::kFp8Bf8 || asked.input == Type::kBf8Fp8;
  const Type input = has_two_inputs && is_mixed ? asked.a : asked.input;
  const std::array wanted{asked.a, asked.b, asked.d, asked.d, input};

  constexpr std::string_view kReason = "it is for other types";
  if (stated.size() < kMatrices) return Reason(kReason);
  for (size_t i = 0; i < std::min(wanted.size(), stated.size()); ++i) {
    if (TypeNamed(stated[i].text()) != wanted[i]) return Reason(kReason);
  }
  return {};
}

Reason Xf32(const Test& test) {
  const bool is_asked = test.asked.uses_xf32;
  const bool is_offered = test.value.text() == InfoOf(Type::kXf32).catalogue_name;
  return Unless(is_asked == is_offered, "it is {} for xf32", is_asked ? "not" : "only");
}

Reason Amax(const Test& test) {
  if (Reason reason = MustMatch(test, test.asked.outputs_amax, "amax")) return reason;
  return Unless(!test.asked.outputs_amax || test.problem.split_k <= 1, "amax allows no split-K");
}

Reason ScalesOfInputs(const Test& test) {
  if (!test.asked.scales_ab()) return {};
  return Unless(test.value.text() == test.asked.scale_ab, "it has no such scales for A and B");
}

Reason AlphaVector(const Test& test) {
  if (test.asked.alpha_vector == 0) return {};
  return Unless((test.asked.alpha_vector & Stated(test)) != 0, "it has no alpha vector");
}

Reason ActivationAtLaunch(const Test& test) {
  if (!test.asked.has_activation()) return {};
  const auto offered = EnumNamed<ActivationSet>(test.value.text());
  return Unless(offered == ActivationSet::kAll || offered == ActivationSet::kHipblaslt,
                "it has no activation");
}

Reason ActivationType(const Test& test) {
  if (!test.asked.has_activation()) return {};
  return Unless(TypeNamed(test.value.text()) == test.asked.compute,
                "its activation is in another type");
}

Reason ListedActivation(const Test& test) {
  if (!test.asked.has_activation()) return {};
  for (const Value& name : test.value.list()) {
    if (ActivationNamed(name.text()) == test.problem.activation) return {};
  }
  return Format("it has no {}", Lowercase(NameOf(test.problem.activation)));
}

Reason ListedBiasType(const Test& test) {
  if (test.asked.bias == 0) return {};
  for (const Value& name : test.value.list()) {
    if (TypeNamed(name.text()) == test.problem.bias_type) return {};
  }
  return Format("it takes no {} bias", InfoOf(test.problem.bias_type).name);
}

Reason ListedBiasSource(const Test& test) {
  if (test.asked.bias == 0) return {};
  for (const Value& source : test.value.list()) {
    if (source == static_cast<int64_t>(test.asked.bias_source)) return {};
  }
  return "its bias belongs to another matrix";
}

Reason AuxiliaryType(const Test& test) {
  if (!test.asked.uses_e) return {};
  return Unless(TypeNamed(test.value.text()) == test.asked.e,
                "its auxiliary output has another type");
}

template <size_t kWhich>
Reason SameExtension(const Test& test) {
  if (Stated(test) == test.asked.extensions[kWhich]) return {};
  return Format("it is for {} = {}", kExtensions[kWhich].name, PlainText(test.value));
}

// Sizes, strides and scalars.

int64_t IndexedSize(const Test& test) {
  const std::array sizes{test.problem.m, test.problem.n, test.problem.batch, test.problem.k};
  return sizes[static_cast<size_t>(test.index) % sizes.size()];
}

Reason Multiple(const Test& test, std::string_view name, int64_t size) {
  const int64_t unit = Stated(test);
  return Unless(unit > 0 && size % unit == 0, "{} = {} is not a multiple of {}", name, size, unit);
}

Reason FillsOneLoad(const Test& test, std::string_view name, int64_t size) {
  const int64_t width = Stated(test);
  return Unless(size >= width, "{} = {} is below its load width of {}", name, size, width);
}

Reason CompareSize(const Test& test, auto compare, std::string_view relation) {
  const int64_t size = IndexedSize(test);
  return Unless(compare(size, Stated(test)), "{} is not {}{}", size, relation, Stated(test));
}

Reason SizeInRange(const Test& test) {
  const int64_t size = IndexedSize(test);
  const int64_t least = test.value["min"].integer().value_or(INT64_MIN);
  const int64_t end = test.value["max"].integer().value_or(INT64_MAX);
  return Unless(size >= least && size < end, "{} is out of its range", size);
}

Reason AnySizeAbove(const Test& test) {
  const int64_t largest = std::max({test.problem.m, test.problem.n, test.problem.k});
  return Unless(largest > Stated(test), "no size is above {}", Stated(test));
}

// The index is 0 for the stride between rows, 1 between columns, and 2 between batches.
template <GemmProblem::Matrix kMatrix>
Reason StrideEqual(const Test& test) {
  const Strides& strides = test.problem.strides[kMatrix];
  int64_t stride = strides.batch;
  if (test.index == 0) stride = 1;
  if (test.index == 1) stride = strides.leading;
  return Unless(stride == Stated(test), "it needs a stride of {} in {}", Stated(test),
                "ABCD"[kMatrix]);
}

Reason SameLeadingStrides(const Test& test) {
  return Unless(test.problem.strides[kC].leading == test.problem.strides[kD].leading,
                "it needs ldc = ldd");
}

Reason ScalarIs(const Test& test, std::string_view name, double scalar) {
  const std::string needed = PlainText(test.value);
  const bool holds =
      needed == "Any" || (needed == "1" && scalar == 1) || (needed == "-1" && scalar == -1);
  return Unless(holds, "it needs {} = {}", name, needed);
}

Reason LeastIntensity(const Test& test) {
  const Figure least = test.value.number();
  if (!least || test.problem.ArithmeticIntensity() >= *least) return {};
  return Format("it needs at least {} FLOPs a byte", PlainText(test.value));
}

Reason MostIntensity(const Test& test) {
  const Figure most = test.value.number();
  if (most && test.problem.ArithmeticIntensity() <= *most) return {};
  return Format("it needs at most {} FLOPs a byte", PlainText(test.value));
}

// Limits of the hardware and of the runtime.

// A buffer instruction's offset has 32 bits. It must reach across the `columns` of one tile, and
// `shift` elements further.
Reason Addressable(const Test& test, GemmProblem::Matrix matrix, Type type, const Value& columns,
                   const Value& shift = {}) {
  constexpr double kBufferBytes = int64_t{1} << 32;
  const auto leading = static_cast<double>(test.problem.strides[matrix].leading);
  const double elements = (leading * columns.number().value_or(0)) + shift.number().value_or(0);
  return Unless(elements * BytesOf(type) < kBufferBytes, "a tile of {} would span more than 4 GiB",
                "ABCD"[matrix]);
}

Reason AddressableInputs(const Test& test) {
  const Value& tile = test.value;
  if (Reason reason = Addressable(test, kA, test.asked.a, tile["DUorMT0"], tile["ShiftPtrElemA"]))
    return reason;
  return Addressable(test, kB, test.asked.b, tile["DUorMT1"], tile["ShiftPtrElemB"]);
}

Reason AddressableC(const Test& test) {
  if (test.problem.beta == 0) return {};
  return Addressable(test, kC, test.asked.d, test.value);
}

// The caller's split, or else the solution's own, which is item `i` of the value.
int64_t SplitOf(const Test& test, size_t i) {
  constexpr int64_t kLargestStated = 1 << 20;
  if (test.problem.split_k > 0) return test.problem.split_k;
  return std::clamp<int64_t>(ItemOf(test.value, i), 0, kLargestStated);
}

// The value is [the least k of a slice, the split].
Reason LongEnoughToSplit(const Test& test) {
  const int64_t split = SplitOf(test, 1);
  if (split == 1) return {};
  const double least_k = StatedItem(test, 0) * static_cast<double>(split);
  return Unless(static_cast<double>(test.problem.k) >= least_k,
                "k = {} is too short to split {} ways", test.problem.k, split);
}

Reason WorkspaceWithin(double needed, double most) {
  return Unless(needed <= most, "it needs {:.0f} bytes of workspace, and may have {:.0f}", needed,
                most);
}

// The value is [the bytes of one sum, the bytes of one element of a bias's gradient, the split].
Reason Workspace(const Test& test) {
  constexpr double kMostBytesOfSlices = 128 << 20;  // Whatever the caller offers.
  const GemmProblem& problem = test.problem;
  const ProblemType& asked = test.asked;
  const double bytes_per_sum = StatedItem(test, 0);
  const double bytes_per_bias = StatedItem(test, 1);
  const int64_t split = SplitOf(test, 2);
  const double slices = split > 1 ? static_cast<double>(split) : 0;
  const auto elements = static_cast<double>(problem.elements());

  const double slice_bytes = elements * bytes_per_sum * slices;
  double bytes = slice_bytes;
  if (asked.is_gradient && asked.bias != 0) {
    const int64_t length = asked.bias_source == BiasSource::kA ? problem.m : problem.n;
    if (asked.is_bias_of_input()) bytes += static_cast<double>(length) * bytes_per_bias * slices;
    if (asked.bias_source == BiasSource::kD && slice_bytes == 0)
      bytes += elements * BytesOf(asked.compute);
  }
  // The problems of a group share one workspace.
  bytes = std::max(bytes, problem.group_elements * bytes_per_sum * slices);
  if (Reason reason = WorkspaceWithin(bytes, static_cast<double>(problem.workspace_bytes)))
    return reason;
  return WorkspaceWithin(slice_bytes, kMostBytesOfSlices);
}

// A kernel that adds up its own slices counts their arrival in the synchroniser. The value is [the
// tile's m, its n, the blocks of one wave's tile, the batches that it stores in, the threads].
Reason Synchronizer(const Test& test) {
  constexpr int64_t kSynchronizers = 16;
  constexpr int kWaveSize = 64;
  if (test.problem.group_size > kSynchronizers)
    return Format("it has synchronisers for {} problems of a group", kSynchronizers);
  const double tiles_m = std::ceil(static_cast<double>(test.problem.m) / StatedItem(test, 0));
  const double tiles_n = std::ceil(static_cast<double>(test.problem.n) / StatedItem(test, 1));
  const double tiles = tiles_m * tiles_n;
  const double blocks = StatedItem(test, 2);
  const double store_batches = StatedItem(test, 3);
  const double waves = std::floor(StatedItem(test, 4) / kWaveSize);
  return Unless(tiles * blocks * waves * store_batches <= kSynchronizerWords,
                "its {:.0f} tiles need more counters than the synchroniser has", tiles);
}

// The value is [the chiplets, the size of the group of workgroups that is dealt among them].
Reason ChipletMapping(const Test& test) {
  const int64_t chiplets = ItemOf(test.value, 0);
  Count group = ItemOf(test.value, 1);
  if (group == SizeMapping::kAllComputeUnits) group = test.device.compute_units;
  if (!group && chiplets > 1) test.assumed.insert("WorkgroupMappingXCCCheck");
  const bool is_power_of_two = chiplets > 0 && std::has_single_bit(static_cast<uint64_t>(chiplets));
  return Unless(is_power_of_two && group.value_or(0) % chiplets == 0,
                "it cannot share {} CUs among {} chiplets", group.value_or(0), chiplets);
}

using RuleTable = std::unordered_map<std::string_view, PredicateRule>;

PredicateRule Find(const RuleTable& rules, std::string_view name) {
  const auto found = rules.find(name);
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace

PredicateRule RuleOf2024(std::string_view name) {
  static const RuleTable kRules{
      {"TruePred", Holds},
      {"EqualityMatching", Holds},
      {"FreeSizeMatching", Holds},
      {"KernelLanguageCompatible", Holds},
      {"PersistentKernelCheck", Holds},
      {"CUEfficiency", OtherMetric},
      {"Experimental", OtherMetric},
      {"FalsePred", [](const Test& /*test*/) { return Reason("it is never used"); }},

      {"Processor",
       [](const Test& test) {
         return Unless(test.value == test.device.architecture, "it is for {}", test.value.text());
       }},
      {"CUCount",
       [](const Test& test) {
         return Unless(test.device.compute_units == Stated(test), "it is for {} CUs", Stated(test));
       }},

      {"OperationIdentifierEqual",
       [](const Test& test) {
         return Unless(test.value == test.asked.Operation(), "it is for other transposes");
       }},
      {"TypesEqual", TypesEqual},
      {"F32XdlMathOp", Xf32},
      {"HighPrecisionAccumulate",
       [](const Test& test) {
         return MustMatch(test, test.asked.is_high_precision, "wider sums");
       }},
      {"StridedBatched",
       [](const Test& test) { return MustMatch(test, test.asked.is_strided, "strided batches"); }},
      {"GroupedGemm",
       [](const Test& test) { return MustMatch(test, test.asked.is_grouped, "grouped GEMMs"); }},
      {"UseGradient",
       [](const Test& test) { return MustMatch(test, test.asked.is_gradient, "gradients"); }},
      {"UseE",
       [](const Test& test) { return MustMatch(test, test.asked.uses_e, "an auxiliary output"); }},
      {"AmaxDCheck", Amax},
      {"ActivationNoGuard",
       [](const Test& test) {
         return MustMatch(test, test.asked.activation_no_guard, "unguarded activations");
       }},
      {"DeterministicMode",
       [](const Test& test) { return MustMatch(test, /*is_asked=*/false, "deterministic mode"); }},
      {"Sparse",
       [](const Test& test) {
         return Unless(Stated(test) == test.asked.sparse, "its sparsity differs");
       }},
      {"SupportDeviceUserArguments",
       [](const Test& test) {
         return MustOffer(test, test.asked.is_grouped, "arguments in device memory");
       }},
      {"UseBias", [](const Test& test) { return MustOffer(test, test.asked.bias != 0, "bias"); }},
      {"UseScaleCD",
       [](const Test& test) {
         return MustOffer(test, test.asked.scales_cd, "scales for C and D");
       }},
      {"UseScaleAB", ScalesOfInputs},
      {"UseScaleAlphaVec", AlphaVector},
      {"Activation", ActivationAtLaunch},
      {"ActivationComputeType", ActivationType},
      {"ActivationEnumWhiteList", ListedActivation},
      {"BiasDataTypeWhiteList", ListedBiasType},
      {"BiasSrcWhiteList", ListedBiasSource},

      {"Free0SizeMultiple", [](const Test& test) { return Multiple(test, "m", test.problem.m); }},
      {"Free1SizeMultiple", [](const Test& test) { return Multiple(test, "n", test.problem.n); }},
      {"BatchSizeMultiple",
       [](const Test& test) { return Multiple(test, "batch", test.problem.batch); }},
      {"BoundSizeMultiple", [](const Test& test) { return Multiple(test, "k", test.problem.k); }},
      {"SizeMultiple",
       [](const Test& test) { return Multiple(test, "a size", IndexedSize(test)); }},
      {"LeadingFree0SizesGreaterOrEqual",
       [](const Test& test) { return FillsOneLoad(test, "m", test.problem.m); }},
      {"LeadingFree1SizesGreaterOrEqual",
       [](const Test& test) {
         const bool is_empty_member = test.problem.n == 0;
         return is_empty_member ? Reason() : FillsOneLoad(test, "n", test.problem.n);
       }},
      {"BatchSizeEqual",
       [](const Test& test) {
         return Unless(test.problem.batch == Stated(test), "it needs a batch of {}", Stated(test));
       }},
      {"SizeEqual", [](const Test& test) { return CompareSize(test, std::equal_to(), ""); }},
      {"SizeGreaterThan",
       [](const Test& test) { return CompareSize(test, std::greater(), "above "); }},
      {"SizeLessThan", [](const Test& test) { return CompareSize(test, std::less(), "below "); }},
      {"SizeInRange", SizeInRange},
      {"MaxProblemSizeGreaterThan", AnySizeAbove},
      {"StrideAEqual", StrideEqual<kA>},
      {"StrideBEqual", StrideEqual<kB>},
      {"StrideCEqual", StrideEqual<kC>},
      {"StrideDEqual", StrideEqual<kD>},
      {"LDCEqualsLDD", SameLeadingStrides},
      {"BetaZero",
       [](const Test& test) { return Unless(test.problem.beta == 0, "it needs beta = 0"); }},
      {"BetaOne",
       [](const Test& test) { return Unless(test.problem.beta == 1, "it needs beta = 1"); }},
      {"AlphaValue", [](const Test& test) { return ScalarIs(test, "alpha", test.problem.alpha); }},
      {"BetaValue", [](const Test& test) { return ScalarIs(test, "beta", test.problem.beta); }},
      {"AIGreaterThanEqual", LeastIntensity},
      {"AILessThanEqual", MostIntensity},

      {"BufferLoadOffsetLimitCheck", AddressableInputs},
      {"BufferLoadOffsetLimitCheck_Beta", AddressableC},
      {"BufferStoreOffsetLimitCheck",
       [](const Test& test) { return Addressable(test, kD, test.asked.d, test.value); }},
      {"GlobalSplitUCheckMinK", LongEnoughToSplit},
      {"WorkspaceCheck", Workspace},
      {"SynchronizerSizeCheck", Synchronizer},
      {"WorkgroupMappingXCCCheck", ChipletMapping}};
  return Find(kRules, name);
}

PredicateRule LaterRule(std::string_view name) {
  static_assert(kExtensions.size() == 5);
  static const RuleTable kRules{{"GridBasedMatching", Holds},
                                {"RangeMatching", Holds},
                                {"PredictionMatching", Holds},
                                {kExtensions[0].name, SameExtension<0>},
                                {kExtensions[1].name, SameExtension<1>},
                                {kExtensions[2].name, SameExtension<2>},
                                {kExtensions[3].name, SameExtension<3>},
                                {kExtensions[4].name, SameExtension<4>},
                                {"DataTypeE", AuxiliaryType}};
  return Find(kRules, name);
}

}  // namespace kw::gemm
