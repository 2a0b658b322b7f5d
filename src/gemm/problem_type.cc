#include "gemm/problem_type.h"

#include <algorithm>

#include "support/objects.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using Object = Value::Object;

Value CatalogueName(Type type) { return InfoOf(type).catalogue_name; }

Value CatalogueNames(const std::vector<Type>& types) {
  Value::List names;
  for (const Type type : types) names.push_back(CatalogueName(type));
  return names;
}

// Upstream's names for the dimensions: i is m, j is n, k is the batch and l is what is summed.
std::string Indices(const ProblemType& type) {
  return Format("A{}k_B{}k", type.trans_a ? "li" : "il", type.trans_b ? "jl" : "lj");
}

std::string_view ScaleLetters(const ProblemType& type) {
  if (!type.scales_ab()) return "";
  return type.scaling() == Scaling::kVector ? "_SABV" : "_SAB";
}

std::string_view SparseLetters(const ProblemType& type) {
  if (type.sparse == 0) return "";
  return type.sparse == 2 ? "_SPB" : "_SPA";
}

// The member of a solution's `problemType` that says what the predicate called `name` does.
std::string MemberForPredicate(std::string_view name) {
  if (name == "ActivationComputeType") return "computeType";
  if (name == "Activation") return "activationType";
  for (const Extension& extension : kExtensions) {
    if (name == extension.name) return extension.member;
  }
  return Lowercase(name.substr(0, 1)).append(name.substr(1));
}

}  // namespace

std::string_view BatchLetters(const ProblemType& type) {
  if (type.is_grouped) return "_GG";
  return type.is_strided ? "" : "_GB";
}

std::string_view ActivationLetters(const ProblemType& type) {
  if (!type.has_activation()) return "";
  return type.activation == ActivationSet::kAll ? "_A" : "_HA";
}

std::string_view AuxiliaryLetters(const ProblemType& type) {
  if (!type.uses_e) return "";
  return type.is_gradient ? "_Grad" : "_Aux";
}

int64_t NumberOrFlag(const Value& value) {
  if (const std::optional<int64_t> number = value.integer()) return *number;
  return value.flag() == true ? 1 : 0;
}

Scaling ProblemType::scaling() const {
  return EnumNamed<Scaling>(scale_ab).value_or(Scaling::kUnknown);
}

Value Predicate(std::string_view type, Value value, Value index) {
  Object predicate{{"type", type}};
  if (!index.is_null()) predicate.push_back({"index", std::move(index)});
  if (!value.is_null()) predicate.push_back({"value", std::move(value)});
  return predicate;
}

Result<ProblemType> ProblemType::OfRecord(const Value& record) {
  ProblemType type;
  const auto read = [&](const char* name, Type& target, const char* otherwise = "") -> Status {
    const Value& stated = record[record[name].is_null() ? otherwise : name];
    const std::optional<Type> known = TypeNamed(stated.text());
    if (!known) return Fail("its {} is {}, which is no known type", name, JsonText(stated));
    target = *known;
    return {};
  };
  KW_CHECK(read("aType", type.a));
  KW_CHECK(read("bType", type.b));
  KW_CHECK(read("dType", type.d));
  KW_CHECK(read("eType", type.e, "dType"));
  KW_CHECK(read("computeInputType", type.input,
                record["computeInputTypeA"].is_null() ? "aType" : "computeInputTypeA"));
  KW_CHECK(read("computeType", type.compute));
  KW_CHECK(read("activationComputeDataType", type.activation_type, "computeType"));
  type.trans_a = Contains(record["operationIdentifier"].text(), "_Ali");
  type.trans_b = Contains(record["operationIdentifier"].text(), "_Bjl");
  type.uses_xf32 = record["f32XdlMathOp"] == "XFloat32";
  type.is_high_precision = NumberOrFlag(record["highPrecisionAccumulate"]) != 0;
  type.uses_beta = record["useBeta"] != false;
  type.bias = NumberOrFlag(record["useBias"]);
  for (const Value& source : record["biasSrcWhiteList"].list()) {
    const auto last = static_cast<int64_t>(BiasSource::kD);
    type.bias_source = static_cast<BiasSource>(std::clamp<int64_t>(NumberOrFlag(source), 0, last));
  }
  for (const Value& name : record["biasDataTypeWhiteList"].list()) {
    if (const auto known = TypeNamed(name.text())) type.bias_types.push_back(*known);
  }
  type.alpha_vector = NumberOrFlag(record["useScaleAlphaVec"]);
  type.scale_ab = record["useScaleAB"] == true ? "Scalar" : record["useScaleAB"].text();
  type.scales_cd = NumberOrFlag(record["useScaleCD"]) != 0;
  if (const Value& name = record["activationType"]; name.is_text())
    type.activation = EnumNamed<ActivationSet>(name.text()).value_or(ActivationSet::kFixed);
  type.activation_no_guard = NumberOrFlag(record["activationNoGuard"]) != 0;
  type.uses_e = NumberOrFlag(record["useE"]) != 0;
  type.is_gradient = NumberOrFlag(record["useGradient"]) != 0;
  type.outputs_amax = NumberOrFlag(record["outputAmaxD"]) != 0;
  type.is_strided = record["stridedBatched"] != false;
  type.is_grouped = NumberOrFlag(record["groupedGemm"]) != 0;
  type.sparse = NumberOrFlag(record["sparse"]);
  type.takes_user_arguments = NumberOrFlag(record["supportDeviceUserArguments"]) != 0;
  for (size_t i = 0; i < kExtensions.size(); ++i)
    type.extensions[i] = NumberOrFlag(record[kExtensions[i].member]);
  return type;
}

Value ProblemType::Record() const {
  Object record{{"operationIdentifier", Operation()},
                {"transA", trans_a},
                {"transB", trans_b},
                {"computeInputType", CatalogueName(input)},
                {"aType", CatalogueName(a)},
                {"bType", CatalogueName(b)},
                {"cType", CatalogueName(d)},
                {"dType", CatalogueName(d)},
                {"eType", CatalogueName(e)},
                {"computeType", CatalogueName(compute)},
                {"useBeta", uses_beta},
                {"useBias", bias},
                {"biasSrcWhiteList", Value::List(1, static_cast<int64_t>(bias_source))},
                {"useE", uses_e},
                {"useScaleAB", scale_ab},
                {"useScaleCD", scales_cd},
                {"useScaleAlphaVec", alpha_vector},
                {"biasDataTypeWhiteList", CatalogueNames(bias_types)},
                {"highPrecisionAccumulate", is_high_precision},
                {"useInitialStridesAB", false},
                {"useInitialStridesCD", false},
                {"stridedBatched", is_strided},
                {"groupedGemm", is_grouped},
                {"useGradient", is_gradient},
                {"activationType", NameOf(activation)},
                {"activationArgLength", has_activation() ? 2 : 0},
                {"activationComputeDataType", CatalogueName(activation_type)},
                {"activationNoGuard", activation_no_guard},
                {"sparse", sparse},
                {"f32XdlMathOp", CatalogueName(uses_xf32 ? Type::kXf32 : Type::kF32)},
                {"supportDeviceUserArguments", takes_user_arguments},
                {"outputAmaxD", outputs_amax}};
  for (size_t i = 0; i < kExtensions.size(); ++i) {
    if (extensions[i] != 0) record.push_back({kExtensions[i].member, extensions[i]});
  }
  return record;
}

// A row's predicates say nearly what a record does, so they are turned into one.
Result<ProblemType> ProblemType::OfRow(std::string_view operation, const Value& predicate) {
  Object record{{"operationIdentifier", operation}};
  for (const Value& part : predicate["value"].list()) {
    const std::string_view name = part["type"].text();
    if (name.empty()) continue;
    // They are those of A, B, C and D, and perhaps what A and B are multiplied as.
    const Value::List& types = part["value"].list();
    if (name == "TypesEqual" && types.size() >= 4)
      record.insert(record.end(), {{"aType", types[0]},
                                   {"bType", types[1]},
                                   {"dType", types[3]},
                                   {"computeInputType", types.size() > 4 ? types[4] : types[0]}});
    record.push_back({MemberForPredicate(name), part["value"]});
  }
  return OfRecord(record);
}

Value::List ProblemType::TypePredicates() const {
  Value::List predicates{
      Predicate("TypesEqual", CatalogueNames({a, b, d, d, input})),
      Predicate("HighPrecisionAccumulate", is_high_precision),
      Predicate("Activation", NameOf(activation)),
      Predicate("ActivationComputeType", CatalogueName(activation_type)),
      Predicate("ActivationNoGuard", activation_no_guard),
      Predicate("UseGradient", is_gradient),
      Predicate("UseBias", bias),
      Predicate("UseE", uses_e),
      Predicate("StridedBatched", is_strided),
      Predicate("GroupedGemm", is_grouped),
      Predicate("UseScaleAB", scale_ab),
      Predicate("UseScaleCD", scales_cd),
      Predicate("UseScaleAlphaVec", alpha_vector),
      Predicate("Sparse", sparse),
      Predicate("F32XdlMathOp", CatalogueName(uses_xf32 ? Type::kXf32 : Type::kF32)),
      Predicate("SupportDeviceUserArguments", takes_user_arguments)};
  for (size_t i = 0; i < kExtensions.size(); ++i) {
    if (extensions[i] != 0) predicates.push_back(Predicate(kExtensions[i].name, extensions[i]));
  }
  return predicates;
}

Value::List ProblemType::OperationPredicates() const {
  Value::List predicates{
      Predicate("OperationIdentifierEqual", Operation()),
      Predicate("BiasDataTypeWhiteList", CatalogueNames(bias_types)),
      Predicate("BiasSrcWhiteList", Value::List(1, static_cast<int64_t>(bias_source))),
      Predicate("AmaxDCheck", outputs_amax)};
  if (!uses_beta) predicates.push_back(Predicate("BetaZero"));
  Value::List names;
  for (const Activation one : Activations()) names.emplace_back(NameOf(one));
  if (has_activation()) predicates.push_back(Predicate("ActivationEnumWhiteList", names));
  return predicates;
}

std::vector<Activation> ProblemType::Activations() const {
  using enum Activation;
  const bool is_whole = activation_type == Type::kI32;
  if (!has_activation()) return {kNone};
  if (is_gradient) return {kNone, kDgelu};
  if (activation != ActivationSet::kAll)
    return is_whole ? std::vector{kNone, kRelu} : std::vector{kNone, kGelu, kRelu};
  if (is_whole) return {kNone, kAbs, kClippedRelu, kLeakyRelu, kRelu};
  return {kNone, kAbs,     kClippedRelu, kGelu,        kLeakyRelu,
          kRelu, kSigmoid, kTanh,        kGeluScaling, kSilu};
}

std::vector<Type> ProblemType::UsualBiasTypes() const {
  std::vector<Type> types{input, compute, d};
  std::erase_if(types, [](Type type) {
    return type == Type::kI8 || type == Type::kFp8Bf8 || type == Type::kBf8Fp8;
  });
  std::ranges::sort(types);
  types.erase(std::ranges::unique(types).begin(), types.end());
  return types;
}

std::string ProblemType::Operation() const {
  return Format("Contraction_l_{}_Cijk_Dijk", Indices(*this));
}

std::string ProblemType::TypeNames() const {
  std::string names = Format("{},{},{}", InfoOf(a).name, InfoOf(b).name, InfoOf(d).name);
  if (uses_xf32) return Format("{},{}", names, InfoOf(Type::kXf32).name);
  // A mixed input, such as fp8bf8, goes without saying if nothing changes size.
  const bool has_one_size = BytesOf(input) == BytesOf(a) && BytesOf(a) == BytesOf(b);
  const bool is_input_implied = a == b ? input == a : has_one_size;
  if (is_input_implied) return names;
  return Format("{},{}", names, InfoOf(input).name);
}

std::vector<std::string> ProblemType::Features() const {
  std::vector<std::string> features;
  for (const auto& [has, name] : {std::pair{bias != 0, "bias"},
                                  {has_activation(), "activation"},
                                  {scaling() == Scaling::kScalar, "scale-ab"},
                                  {scaling() == Scaling::kVector, "scale-ab-vector"},
                                  {scales_cd, "scale-cd"},
                                  {alpha_vector != 0, "alpha-vector"},
                                  {uses_e, "aux"},
                                  {is_gradient, "gradient"},
                                  {outputs_amax, "amax"},
                                  {is_grouped, "grouped"},
                                  {!is_strided, "pointer-batch"},
                                  {sparse != 0, "sparse"}}) {
    if (has) features.emplace_back(name);
  }
  for (size_t i = 0; i < kExtensions.size(); ++i) {
    if (extensions[i] != 0) features.emplace_back(kExtensions[i].feature);
  }
  return features;
}

// As in "Cijk_Alik_Bljk_HHS_BH_Bias_HAS_SAV_UserArgs".
std::string ProblemType::KernelNameStem() const {
  std::string name = Format("Cijk_{}_", Indices(*this));
  if (a != input || b != input) name += Format("{}{}_", Letters(a), Letters(b));
  name += Format("{}{}{}_", Letters(input), Letters(d), Letters(compute));
  if (uses_xf32) name += "MX_";
  if (uses_beta) name += "B";
  if (is_high_precision) name += "H";
  if (bias != 0) name += "_Bias";
  if (bias != 0 && bias_types != UsualBiasTypes()) {
    for (const Type type : bias_types) name += Letters(type);
  }
  if (uses_e) name.append(AuxiliaryLetters(*this)).append(Letters(e));
  if (outputs_amax) name += "_AmaxD";
  name += SparseLetters(*this);
  name += BatchLetters(*this);
  if (has_activation()) name.append(ActivationLetters(*this)).append(Letters(activation_type));
  name += ScaleLetters(*this);
  if (scales_cd) name += "_SCD";
  if (alpha_vector != 0) name += "_SAV";
  if (takes_user_arguments) name += "_UserArgs";
  return name;
}

// As in "TensileLibrary_HH_HH_UA_Type_HH_HPA_Contraction_l_Ailk_Bljk_Cijk_Dijk_gfx942".
std::string ProblemType::ShardName(std::string_view architecture, int64_t compute_units,
                                   std::string_view metric) const {
  std::string name =
      Format("TensileLibrary_{}{}_{}{}", Letters(a), Letters(b), Letters(d), Letters(input));
  name += ActivationLetters(*this);
  if (bias != 0) name += "_Bias";
  name += AuxiliaryLetters(*this);
  name += BatchLetters(*this);
  name += ScaleLetters(*this);
  if (scales_cd) name += "_SCD";
  if (alpha_vector != 0) name += "_SAV";
  name += SparseLetters(*this);
  if (uses_xf32 && input == Type::kF32) name += "_MX";
  if (takes_user_arguments) name += "_UA";
  for (size_t i = 0; i < kExtensions.size(); ++i) {
    if (extensions[i] != 0) name += Format("_{}{}", kExtensions[i].name, extensions[i]);
  }
  name += Format("_Type_{}{}", Letters(a), Letters(d));
  if (is_high_precision) name += "_HPA";
  if (!metric.empty()) name += Format("_{}", metric);
  name += Format("_{}", Operation());
  if (compute_units > 0) name += Format("_CU{}", compute_units);
  return Format("{}_{}", name, architecture);
}

}  // namespace kw::gemm
