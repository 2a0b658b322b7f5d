#include "gemm/runtime/predicates.h"

#include <algorithm>
#include <unordered_map>

#include "support/arithmetic.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using Why = std::optional<std::string>;

constexpr double kBufferBytes = 4294967296.0;
constexpr double kLargestSplitWorkspace = 128 << 20;

struct Case {
  const GemmProblem& problem;
  const ProblemType& type;
  const Device& device;
  const Value& value;
  int64_t index;
  std::set<std::string>& assumed;

  int64_t whole() const { return value.integer().value_or(value == true ? 1 : 0); }
  double item(size_t i) const { return static_cast<double>(ItemOf(value, i)); }
  int64_t size() const {
    return std::array{problem.m, problem.n, problem.batch, problem.k}[index & 3];
  }
  int64_t split_k(size_t i) const {
    return problem.split_k > 0 ? problem.split_k
                               : std::clamp<int64_t>(ItemOf(value, i), 0, 1 << 20);
  }
};
using C = const Case&;

template <typename... Args>
Why Unless(bool holds, fmt::format_string<const Args&...> format, const Args&... arguments) {
  return holds ? Why() : Format(format, arguments...);
}

Why Multiple(std::string_view name, int64_t size, int64_t unit) {
  return Unless(unit > 0 && size % unit == 0, "{} = {} is not a multiple of {}", name, size, unit);
}
Why AtLeast(std::string_view name, int64_t size, int64_t least) {
  return Unless(size >= least, "{} = {} is below its load width of {}", name, size, least);
}
Why Same(C c, bool asked, std::string_view what) {
  return Unless(asked == (c.whole() != 0), "it is {} for {}", asked ? "not" : "only", what);
}
Why Offers(C c, bool asked, std::string_view what) {
  return Unless(!asked || c.whole() != 0, "it has no {}", what);
}

Why Addressable(C c, GemmProblem::Matrix matrix, Type type, const Value& columns,
                const Value& shift = {}) {
  const double span =
      (static_cast<double>(c.problem.strides[matrix].leading) * columns.number().value_or(0)) +
      shift.number().value_or(0);
  return Unless(span * BytesOf(type) < kBufferBytes, "a tile of {} would span more than 4 GiB",
                "ABCD"[matrix]);
}

Why TypesEqual(C c) {
  const ProblemType& type = c.type;
  const std::array wanted{type.a, type.b, type.d, type.d, type.input};
  bool holds = c.value.list().size() >= 4;
  for (size_t i = 0; holds && i < std::min(wanted.size(), c.value.list().size()); ++i) {
    // Newer catalogues give the input types of A and B apart.
    const bool is_split = i == 4 && c.value.list().size() > 5 &&
                          (type.input == Type::kFp8Bf8 || type.input == Type::kBf8Fp8);
    holds = TypeNamed(c.value.list()[i].text()) == (is_split ? type.a : wanted[i]);
  }
  return Unless(holds, "it is for other types");
}

Why Workspace(C c) {
  const GemmProblem& problem = c.problem;
  const double slices = c.split_k(2) > 1 ? static_cast<double>(c.split_k(2)) : 0;
  const auto elements = static_cast<double>(problem.m * problem.n * problem.batch);
  const double sums = elements * c.item(0) * slices;
  double bytes = sums;
  if (c.type.is_gradient && c.type.bias != 0 && c.type.bias_source == 3 && sums == 0)
    bytes += elements * BytesOf(c.type.compute);
  if (c.type.is_gradient && c.type.bias != 0 && c.type.bias_source < 2)
    bytes +=
        static_cast<double>(c.type.bias_source == 0 ? problem.m : problem.n) * c.item(1) * slices;
  bytes = std::max(bytes, problem.group_elements * c.item(0) * slices);
  const auto within = [](double needed, double most) {
    return Unless(needed <= most, "it needs {:.0f} bytes of workspace, and may have {:.0f}", needed,
                  most);
  };
  const Why why = within(bytes, static_cast<double>(problem.workspace_bytes));
  return why ? why : within(sums, kLargestSplitWorkspace);
}

Why Synchronizer(C c) {
  constexpr int64_t kSynchronizers = 16;
  if (c.problem.group_size > kSynchronizers)
    return Format("it has synchronisers for {} problems of a group", kSynchronizers);
  const double tiles = std::ceil(static_cast<double>(c.problem.m) / c.item(0)) *
                       std::ceil(static_cast<double>(c.problem.n) / c.item(1));
  return Unless(tiles * c.item(2) * std::floor(c.item(4) / 64) * c.item(3) <= kSynchronizerWords,
                "its {:.0f} tiles need more counters than the synchroniser has", tiles);
}

Why ChipletMapping(C c) {
  const int64_t chiplets = ItemOf(c.value, 0);
  const std::optional<int64_t> group =
      ItemOf(c.value, 1) == -1 ? c.device.compute_units : ItemOf(c.value, 1);
  if (!group && chiplets > 1) c.assumed.insert("WorkgroupMappingXCCCheck");
  return Unless(
      chiplets > 0 && (chiplets & (chiplets - 1)) == 0 && group.value_or(0) % chiplets == 0,
      "it cannot share {} CUs among {} chiplets", group.value_or(0), chiplets);
}

bool Lists(C c, const auto& is_wanted) { return std::ranges::any_of(c.value.list(), is_wanted); }
Why Holds(C /*unused*/) { return {}; }
Why OtherMetric(C /*unused*/) { return "it is for another measure of performance"; }
Why Stride(C c, GemmProblem::Matrix matrix) {
  const Strides& strides = c.problem.strides[matrix];
  return Unless((c.index == 0 ? 1 : (c.index == 1 ? strides.leading : strides.batch)) == c.whole(),
                "it needs a stride of {} in {}", c.whole(), "ABCD"[matrix]);
}
Why ScalarIs(C c, std::string_view name, double value) {
  return Unless(c.value == "Any" || (value == 1 && PlainText(c.value) == "1") ||
                    (value == -1 && PlainText(c.value) == "-1"),
                "it needs {} = {}", name, PlainText(c.value));
}

template <size_t kWhich>
Why SameExtension(C c) {
  return Unless(c.whole() == c.type.extensions[kWhich], "it is for {} = {}",
                kExtensions[kWhich].name, PlainText(c.value));
}

using RuleTable = std::unordered_map<std::string_view, Why (*)(C)>;

// The 2024 runtime refuses a catalogue that has one of these.
const RuleTable& LaterRules() {
  static_assert(kExtensions.size() == 5);
  static const RuleTable kRules{{"GridBasedMatching", Holds},
                                {"RangeMatching", Holds},
                                {"PredictionMatching", Holds},
                                {kExtensions[0].name, SameExtension<0>},
                                {kExtensions[1].name, SameExtension<1>},
                                {kExtensions[2].name, SameExtension<2>},
                                {kExtensions[3].name, SameExtension<3>},
                                {kExtensions[4].name, SameExtension<4>},
                                {"DataTypeE", [](C c) {
                                   return Unless(
                                       !c.type.uses_e || TypeNamed(c.value.text()) == c.type.e,
                                       "its auxiliary output has another type");
                                 }}};
  return kRules;
}

const RuleTable& Rules() {
  using P = GemmProblem;
  static const RuleTable kRules{
      {"TruePred", Holds},
      {"EqualityMatching", Holds},
      {"FreeSizeMatching", Holds},
      {"KernelLanguageCompatible", Holds},
      {"PersistentKernelCheck", Holds},
      {"CUEfficiency", OtherMetric},
      {"Experimental", OtherMetric},
      {"FalsePred", [](C) { return Why("it is never used"); }},
      {"Processor",
       [](C c) {
         return Unless(c.value == c.device.architecture, "it is for {}", c.value.text());
       }},
      {"CUCount",
       [](C c) {
         return Unless(c.device.compute_units == c.whole(), "it is for {} CUs", c.whole());
       }},
      {"OperationIdentifierEqual",
       [](C c) { return Unless(c.value == c.type.Operation(), "it is for other transposes"); }},
      {"TypesEqual", TypesEqual},
      {"F32XdlMathOp",
       [](C c) {
         return Unless((c.value == "XFloat32") == c.type.uses_xf32, "it is {} for xf32",
                       c.type.uses_xf32 ? "not" : "only");
       }},
      {"HighPrecisionAccumulate",
       [](C c) { return Same(c, c.type.is_high_precision, "wider sums"); }},
      {"StridedBatched", [](C c) { return Same(c, c.type.is_strided, "strided batches"); }},
      {"GroupedGemm", [](C c) { return Same(c, c.type.is_grouped, "grouped GEMMs"); }},
      {"UseGradient", [](C c) { return Same(c, c.type.is_gradient, "gradients"); }},
      {"UseE", [](C c) { return Same(c, c.type.uses_e, "an auxiliary output"); }},
      {"AmaxDCheck",
       [](C c) {
         const Why why = Same(c, c.type.outputs_amax, "amax");
         return why ? why
                    : Unless(!c.type.outputs_amax || c.problem.split_k <= 1,
                             "amax allows no split-K");
       }},
      {"ActivationNoGuard",
       [](C c) { return Same(c, c.type.activation_no_guard, "unguarded activations"); }},
      {"DeterministicMode", [](C c) { return Same(c, false, "deterministic mode"); }},
      {"Sparse", [](C c) { return Unless(c.whole() == c.type.sparse, "its sparsity differs"); }},
      {"SupportDeviceUserArguments",
       [](C c) { return Offers(c, c.type.is_grouped, "arguments in device memory"); }},
      {"UseBias", [](C c) { return Offers(c, c.type.bias != 0, "bias"); }},
      {"UseScaleCD", [](C c) { return Offers(c, c.type.scales_cd, "scales for C and D"); }},
      {"UseScaleAB",
       [](C c) {
         return Unless(c.type.scale_ab.empty() || c.value == c.type.scale_ab,
                       "it has no such scales for A and B");
       }},
      {"UseScaleAlphaVec",
       [](C c) {
         return Unless(c.type.alpha_vector == 0 || (c.type.alpha_vector & c.whole()) != 0,
                       "it has no alpha vector");
       }},
      {"Activation",
       [](C c) {
         return Unless(!c.type.has_activation() || c.value == "All" || c.value == "Hipblaslt_all",
                       "it has no activation");
       }},
      {"ActivationComputeType",
       [](C c) {
         return Unless(!c.type.has_activation() || TypeNamed(c.value.text()) == c.type.compute,
                       "its activation is in another type");
       }},
      {"ActivationEnumWhiteList",
       [](C c) {
         return Unless(!c.type.has_activation() || Lists(c,
                                                         [&](const Value& name) {
                                                           return ActivationNamed(name.text()) ==
                                                                  c.problem.activation;
                                                         }),
                       "it has no {}", Lowercase(NameOf(c.problem.activation)));
       }},
      {"BiasDataTypeWhiteList",
       [](C c) {
         return Unless(c.type.bias == 0 || Lists(c,
                                                 [&](const Value& name) {
                                                   return TypeNamed(name.text()) ==
                                                          c.problem.bias_type;
                                                 }),
                       "it takes no {} bias", InfoOf(c.problem.bias_type).name);
       }},
      {"BiasSrcWhiteList",
       [](C c) {
         return Unless(
             c.type.bias == 0 ||
                 Lists(c, [&](const Value& source) { return source == c.type.bias_source; }),
             "its bias belongs to another matrix");
       }},
      {"Free0SizeMultiple", [](C c) { return Multiple("m", c.problem.m, c.whole()); }},
      {"Free1SizeMultiple", [](C c) { return Multiple("n", c.problem.n, c.whole()); }},
      {"BatchSizeMultiple", [](C c) { return Multiple("batch", c.problem.batch, c.whole()); }},
      {"BoundSizeMultiple", [](C c) { return Multiple("k", c.problem.k, c.whole()); }},
      {"SizeMultiple", [](C c) { return Multiple("a size", c.size(), c.whole()); }},
      {"LeadingFree0SizesGreaterOrEqual", [](C c) { return AtLeast("m", c.problem.m, c.whole()); }},
      {"LeadingFree1SizesGreaterOrEqual",
       [](C c) { return c.problem.n == 0 ? Why() : AtLeast("n", c.problem.n, c.whole()); }},
      {"BatchSizeEqual",
       [](C c) {
         return Unless(c.problem.batch == c.whole(), "it needs a batch of {}", c.whole());
       }},
      {"SizeEqual",
       [](C c) { return Unless(c.size() == c.whole(), "{} is not {}", c.size(), c.whole()); }},
      {"SizeGreaterThan",
       [](C c) { return Unless(c.size() > c.whole(), "{} is not above {}", c.size(), c.whole()); }},
      {"SizeLessThan",
       [](C c) { return Unless(c.size() < c.whole(), "{} is not below {}", c.size(), c.whole()); }},
      {"SizeInRange",
       [](C c) {
         return Unless(c.size() >= c.value["min"].integer() &&
                           c.size() < c.value["max"].integer().value_or(INT64_MAX),
                       "{} is out of its range", c.size());
       }},
      {"MaxProblemSizeGreaterThan",
       [](C c) {
         return Unless(std::max({c.problem.m, c.problem.n, c.problem.k}) > c.whole(),
                       "no size is above {}", c.whole());
       }},
      {"StrideAEqual", [](C c) { return Stride(c, P::kA); }},
      {"StrideBEqual", [](C c) { return Stride(c, P::kB); }},
      {"StrideCEqual", [](C c) { return Stride(c, P::kC); }},
      {"StrideDEqual", [](C c) { return Stride(c, P::kD); }},
      {"LDCEqualsLDD",
       [](C c) {
         return Unless(c.problem.strides[P::kC].leading == c.problem.strides[P::kD].leading,
                       "it needs ldc = ldd");
       }},
      {"BetaZero", [](C c) { return Unless(c.problem.beta == 0, "it needs beta = 0"); }},
      {"BetaOne", [](C c) { return Unless(c.problem.beta == 1, "it needs beta = 1"); }},
      {"AlphaValue", [](C c) { return ScalarIs(c, "alpha", c.problem.alpha); }},
      {"BetaValue", [](C c) { return ScalarIs(c, "beta", c.problem.beta); }},
      {"AIGreaterThanEqual",
       [](C c) {
         return Unless(c.problem.ArithmeticIntensity() >= c.value.number(),
                       "it needs at least {} FLOPs a byte", PlainText(c.value));
       }},
      {"AILessThanEqual",
       [](C c) {
         return Unless(c.problem.ArithmeticIntensity() <= c.value.number(),
                       "it needs at most {} FLOPs a byte", PlainText(c.value));
       }},
      {"BufferLoadOffsetLimitCheck",
       [](C c) {
         const Why why =
             Addressable(c, P::kA, c.type.a, c.value["DUorMT0"], c.value["ShiftPtrElemA"]);
         return why ? why
                    : Addressable(c, P::kB, c.type.b, c.value["DUorMT1"], c.value["ShiftPtrElemB"]);
       }},
      {"BufferLoadOffsetLimitCheck_Beta",
       [](C c) { return c.problem.beta == 0 ? Why() : Addressable(c, P::kC, c.type.d, c.value); }},
      {"BufferStoreOffsetLimitCheck", [](C c) { return Addressable(c, P::kD, c.type.d, c.value); }},
      {"GlobalSplitUCheckMinK",
       [](C c) {
         return Unless(c.split_k(1) == 1 || static_cast<double>(c.problem.k) >=
                                                c.item(0) * static_cast<double>(c.split_k(1)),
                       "k = {} is too short to split {} ways", c.problem.k, c.split_k(1));
       }},
      {"WorkspaceCheck", Workspace},
      {"SynchronizerSizeCheck", Synchronizer},
      {"WorkgroupMappingXCCCheck", ChipletMapping}};
  return kRules;
}

}  // namespace

int64_t ItemOf(const Value& list, size_t i) {
  return i < list.list().size() ? list.list()[i].integer().value_or(0) : 0;
}

Why Objection(const Value& predicate, const GemmProblem& problem, const Device& device,
              std::set<std::string>& assumed) {
  const std::string_view name = predicate["type"].text();
  const Value& value = predicate["value"];
  for (const RuleTable* rules : {&Rules(), &LaterRules()}) {
    if (const auto rule = rules->find(name); rule != rules->end())
      return rule->second({problem, problem.type, device, value,
                           predicate["index"].integer().value_or(0), assumed});
  }
  if (name == "AMDGPU") return Objection(value, problem, device, assumed);
  if (name == "Not")
    return Unless(Objection(value, problem, device, assumed).has_value(), "it excludes {}",
                  value["type"].text());
  if (!IsOneOf(name, {"And", "Or"})) {
    assumed.emplace(name);
    return {};
  }
  Why why;
  for (const Value& part : value.list()) {
    why = Objection(part, problem, device, assumed);
    if (why.has_value() == (name == "And")) break;
  }
  return why;
}

Why ObjectionToSolution(const Value& solution, const GemmProblem& problem, const Device& device,
                        std::set<std::string>& assumed) {
  for (const char* name : {"hardwarePredicate", "problemPredicate", "taskPredicate"}) {
    if (Why why =
            solution[name].is_null() ? Why() : Objection(solution[name], problem, device, assumed))
      return why;
  }
  return {};
}

bool IsLaterPredicate(std::string_view name) { return LaterRules().contains(name); }

void FindUnknownPredicates(const Value& predicate, std::set<std::string>& unknown) {
  const std::string_view name = predicate["type"].text();
  if (IsOneOf(name, {"AMDGPU", "Not"})) return FindUnknownPredicates(predicate["value"], unknown);
  if (!IsOneOf(name, {"And", "Or", "CEqualsD", "CDStridesEqual", "TargetProcessor"}) &&
      !Rules().contains(name))
    unknown.emplace(name);
  if (!IsOneOf(name, {"And", "Or"})) return;
  for (const Value& part : predicate["value"].list()) FindUnknownPredicates(part, unknown);
}

}  // namespace kw::gemm
