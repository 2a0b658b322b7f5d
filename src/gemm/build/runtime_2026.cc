#include "gemm/build/runtime_2026.h"

#include "support/objects.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using List = Value::List;
using Object = Value::Object;

// In 2026, each of A and B has its own type as an input.
List InputsOf(const Value& type) {
  if (type == "Float8BFloat8") return {"Float8", "BFloat8"};
  return type == "BFloat8Float8" ? List{"BFloat8", "Float8"} : List{type, type};
}

Value ChangedPredicate(const Value& predicate, const Solution& solution) {
  List values = predicate["value"].list();
  if (predicate["type"] == "SynchronizerSizeCheck") {
    // It ends with the waves and the split, where that of 2024 ends with the threads.
    values.back() = solution.threads() / solution.wave_size;
    values.emplace_back(solution.split_k);
  } else if (predicate["type"] == "ActivationEnumWhiteList") {
    // These two have new numbers, which our kernels would take for others.
    std::erase_if(values,
                  [](const Value& name) { return name == "Geluscaling" || name == "Silu"; });
  } else {
    return predicate;
  }
  return Merged(predicate.object(), {{"value", values}});
}

Object SizeMappingOf(const Value& record, const Solution& solution) {
  Object mapping = record["sizeMapping"].object();
  for (const char* name : {"MathClocksUnrolledLoop", "nonTemporalA", "nonTemporalB", "NonTemporalD",
                           "customMainLoopScheduling", "WaveSeparateGlobalReadA",
                           "WaveSeparateGlobalReadB", "UnrollLoopSwapGlobalReadOrder"})
    mapping.push_back({name, 0});
  for (const char* name :
       {"NumLoadsCoalescedA", "NumLoadsCoalescedB", "VectorWidthA", "VectorWidthB"})
    mapping.push_back({name, 1});
  for (const char* name : {"DirectToVgprA", "DirectToVgprB", "DirectToLdsA", "DirectToLdsB"})
    mapping.push_back({name, false});
  return Merged(mapping,
                {{"synchronizerSizePerWG", record["sizeMapping"]["waveNum"]},
                 {"LocalSplitU", solution.workgroup[2]},
                 {"WaveGroup", List(solution.wave_group.begin(), solution.wave_group.end())}});
}

}  // namespace

// In 2026, the plain names of fp8 and bf8 mean the OCP formats, which gfx942 lacks.
Value TreeFor2026(const Value& tree) {
  if (IsOneOf(tree.text(), {"Float8", "BFloat8"})) return Format("{}_fnuz", tree.text());
  if (tree.is_list()) {
    List list = tree.list();
    for (Value& item : list) item = TreeFor2026(item);
    return list;
  }
  if (!tree.is_object()) return tree;
  Object object = tree.object();
  if (tree["type"] == "TypesEqual" && !tree["value"].list().empty()) {
    List types = tree["value"].list();
    const List inputs = InputsOf(types.back());
    types.back() = inputs[0];
    types.push_back(inputs[1]);
    SetMember(object, "value", types);
  }
  for (Value::Member& member : object) member.value = TreeFor2026(member.value);
  return object;
}

Value RecordFor2026(const Value& record, const Solution& solution) {
  List predicates;
  for (const Value& predicate : record["problemPredicate"]["value"].list()) {
    if (predicate["type"] != "WorkspaceCheck")
      predicates.push_back(ChangedPredicate(predicate, solution));
  }
  // With no predicate against them, such problems would be given to our kernels.
  for (const Extension& extension : kExtensions)
    predicates.push_back(Predicate(extension.name, extension.is_flag ? Value(false) : Value(0)));
  predicates.push_back(Predicate("DataTypeE", record["problemType"]["eType"]));
  const List inputs = InputsOf(record["problemType"]["computeInputType"]);
  return TreeFor2026(Merged(
      record.object(),
      {{"problemType", Merged(record["problemType"].object(), {{"computeInputTypeA", inputs[0]},
                                                               {"computeInputTypeB", inputs[1]}})},
       {"problemPredicate", Predicate("And", std::move(predicates))},
       {"taskPredicate", Predicate("WorkspaceCheck")},
       {"internalArgsSupport", Merged(record["internalArgsSupport"].object(), {{"useSFC", false}})},
       {"sizeMapping", SizeMappingOf(record, solution)}}));
}

// N marks the FNUZ formats.
std::string SumKernelNameFor2026(std::string_view name) {
  return Replaced(Replaced(name, "F8", "F8N"), "B8", "B8N");
}

}  // namespace kw::gemm
