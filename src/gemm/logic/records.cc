// The names and the order of members are upstream's. catalogue_file.h shows the shape of the trees,
// and predicate_rules.cc what the value of each predicate means.
#include "gemm/logic/records.h"

#include <algorithm>

#include "support/objects.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using Object = Value::Object;
using List = Value::List;
using enum Accumulation;

constexpr int64_t kLeastDepthOfSplit = 32;
constexpr int64_t kLargestUnrolledSum = 16;

Value ListOf(const Numbers& numbers) { return List(numbers.begin(), numbers.end()); }

Value HardwarePredicate(const LogicFile& file) {
  if (file.architecture == "fallback") return Predicate("TruePred");
  const Value processor = Predicate("Processor", file.architecture);
  return Predicate(
      "AMDGPU", file.compute_units == 0
                    ? processor
                    : Predicate("And", List{processor, Predicate("CUCount", file.compute_units)}));
}

int64_t BiasWorkspaceBytes(const ProblemType& type) {
  return type.bias != 0 && type.is_gradient ? BytesOf(type.compute) : 0;
}

void AddSplitPredicates(const ProblemType& type, const Solution& solution, List& all) {
  const Accumulation accumulation = solution.accumulation();
  all.push_back(Predicate("WorkspaceCheck",
                          List{BytesOf(type.compute), BiasWorkspaceBytes(type),
                               accumulation == kAtomics ? 1 : solution.split_k},
                          0));
  if (accumulation == kSameKernel && solution.wave_tile.size() == 2) {
    const int64_t batches = solution.elements_per_store_batch == 0
                                ? 1
                                : solution.elements_per_thread / solution.elements_per_store_batch;
    all.push_back(
        Predicate("SynchronizerSizeCheck",
                  List{solution.tile_m, solution.tile_n,
                       solution.wave_tile[0] * solution.wave_tile[1], batches, solution.threads()},
                  0));
  }
  const bool has_unordered_slices = solution.split_k > 1 && accumulation != kSecondKernel;
  const bool has_atomic_stream_k = solution.stream_k > 0 && solution.stream_k_atomic != 0;
  if (has_unordered_slices || has_atomic_stream_k)
    all.push_back(Predicate("DeterministicMode", false));
  if (solution.stream_k == 0 && (accumulation != kAtomics || type.compute != type.d))
    all.push_back(Predicate("GlobalSplitUCheckMinK", List{kLeastDepthOfSplit, solution.split_k}));
}

Value ProblemPredicate(const ProblemType& type, const Solution& solution) {
  List all = type.OperationPredicates();
  std::ranges::move(type.TypePredicates(), std::back_inserter(all));
  if (solution.m_multiple > 1)
    all.push_back(Predicate("Free0SizeMultiple", solution.m_multiple, 0));
  if (solution.n_multiple > 1)
    all.push_back(Predicate("Free1SizeMultiple", solution.n_multiple, 0));
  if (solution.k_multiple > 1 || type.sparse != 0)
    all.push_back(Predicate("BoundSizeMultiple", type.sparse != 0 ? 8 : solution.k_multiple, -1));
  if (solution.least_intensity > 0)
    all.push_back(Predicate("AIGreaterThanEqual", solution.least_intensity));
  if (solution.most_intensity > 0)
    all.push_back(Predicate("AILessThanEqual", solution.most_intensity));
  AddSplitPredicates(type, solution, all);
  // A load that runs along m or n cannot be wider than that side.
  const int64_t width_m = type.trans_a ? 1 : solution.load_width_a;
  const int64_t width_n = type.trans_b ? solution.load_width_b : 1;
  all.insert(all.end(), {Predicate("LeadingFree0SizesGreaterOrEqual", width_m),
                         Predicate("LeadingFree1SizesGreaterOrEqual", width_n),
                         Predicate("KernelLanguageCompatible", solution.language)});
  if (solution.buffer_load != 0) {
    all.push_back(Predicate("BufferLoadOffsetLimitCheck",
                            Object{{"ShiftPtrElemB", solution.n_multiple < width_n ? width_n : 0},
                                   {"ShiftPtrElemA", solution.m_multiple < width_m ? width_m : 0},
                                   {"DUorMT1", type.trans_b ? solution.depth : solution.tile_n},
                                   {"DUorMT0", type.trans_a ? solution.tile_m : solution.depth}}));
    all.push_back(Predicate("BufferLoadOffsetLimitCheck_Beta", solution.tile_n));
  }
  if (solution.buffer_store != 0)
    all.push_back(Predicate("BufferStoreOffsetLimitCheck", solution.tile_n));
  all.push_back(Predicate("WorkgroupMappingXCCCheck",
                          List{solution.mapping_xcc, solution.mapping_xcc_group}));
  return Predicate("And", std::move(all));
}

Object SizeMappingRecord(const ProblemType& type, const Solution& solution) {
  // Logic gives the stagger's stride in bytes, and kernels take it as 2^shift turns of their loop.
  int64_t stagger_shift = 0;
  while ((solution.depth * BytesOf(type.input)) << stagger_shift < solution.stagger_stride)
    ++stagger_shift;
  return Object{{"waveNum", solution.threads() / solution.wave_size},
                {"workGroup", ListOf(solution.workgroup)},
                {"macroTile", List{solution.tile_m, solution.tile_n, 1}},
                {"threadTile", ListOf(solution.thread_tile)},
                {"matrixInstruction", ListOf(solution.matrix_instruction)},
                {"grvwA", solution.load_width_a},
                {"grvwB", solution.load_width_b},
                {"gwvwC", solution.store_width},
                {"gwvwD", solution.store_width},
                {"depthU", solution.depth},
                {"staggerU", solution.stagger},
                {"staggerUMapping", solution.stagger_mapping},
                {"globalSplitUPGR", kLargestUnrolledSum},
                {"globalSplitU", solution.split_k},
                {"staggerStrideShift", stagger_shift},
                {"workGroupMapping", solution.mapping},
                {"packBatchDims", 0},
                {"magicDivAlg", 2},
                {"streamK", solution.stream_k},
                {"streamKAtomic", solution.stream_k_atomic},
                {"sourceKernel", solution.language == "Source"},
                {"globalAccumulation", static_cast<int64_t>(solution.accumulation())},
                {"workspaceSizePerElemC", BytesOf(type.compute)},
                {"workspaceSizePerElemBias", BiasWorkspaceBytes(type)},
                {"activationFused", solution.fuses_activation != 0},
                {"CustomKernelName", solution.custom_kernel},
                {"workGroupMappingXCC", solution.mapping_xcc},
                {"workGroupMappingXCCGroup", solution.mapping_xcc_group},
                {"globalSplitUCoalesced", solution.split_k_coalesced != 0},
                {"globalSplitUWorkGroupMappingRoundRobin", solution.split_k_round_robin != 0}};
}

// A table that has solutions and no sizes.
Value ListTable(std::string_view kind, std::span<const NumberedFile> files) {
  List table;
  for (const auto& [file, indexes] : files) {
    if (file->library_type != kind) continue;
    for (const int64_t index : indexes) {
      if (index == kLeftOut) continue;
      table.push_back(kind == "FreeSize" ? Object{{"index", index}} : Value(index));
    }
  }
  return Object{{"type", kind}, {"table", std::move(table)}};
}

Value SizeTable(std::string_view kind, std::span<const NumberedFile> files) {
  std::vector<std::pair<const SizeRow*, int64_t>> sizes;  // Each with its solution's index.
  for (const auto& [file, indexes] : files) {
    if (file->library_type != kind) continue;
    for (const SizeRow& size : file->sizes) {
      if (indexes[size.solution] != kLeftOut) sizes.emplace_back(&size, indexes[size.solution]);
    }
  }
  // The other distances are between m, n and k alone.
  const bool has_batch = IsOneOf(kind, {"Equality", "GridBased", "Range"});
  std::ranges::stable_sort(sizes, {},
                           [](const auto& entry) -> const Numbers& { return entry.first->key; });
  List table;
  table.reserve(sizes.size());
  for (const auto& [size, index] : sizes) {
    const Numbers& key = size->key;
    Object entry{{"key", has_batch ? ListOf(key) : List{key[0], key[1], key[3]}}, {"index", index}};
    if (kind != "GridBased") entry.push_back({"speed", size->speed});
    table.emplace_back(std::move(entry));
  }
  List properties;
  for (const std::string_view name : {"FreeSizeA", "FreeSizeB", "BatchSize", "BoundSize"}) {
    if (has_batch || name != "BatchSize")
      properties.insert(properties.end(), kind == "Range" ? 2 : 1, Predicate(name, {}, 0));
  }
  return Object{{"type", "Matching"},
                {"properties", std::move(properties)},
                {"table", std::move(table)},
                {"distance", kind}};
}

Value Row(Value predicate, Value library) {
  return Object{{"predicate", std::move(predicate)}, {"library", std::move(library)}};
}
Value Rows(std::string_view type, List rows) {
  return Object{{"type", type}, {"rows", std::move(rows)}};
}

// What each level of a root's tree tells files apart by, in the order that they are tried. One for
// a count of CUs comes before one for any count, and fallback logic and the usual metric come last.
auto HardwareKey(const LogicFile& file) {
  return std::tuple(file.architecture == "fallback", -file.compute_units, file.architecture);
}
std::string OperationKey(const LogicFile& file) { return file.problem_type.Operation(); }
auto MetricKey(const LogicFile& file) { return std::pair(file.metric.empty(), file.metric); }

using RootEntries = std::span<RootEntry>;

// Cuts sorted entries into those that have the same key.
std::vector<RootEntries> RunsOf(RootEntries entries, const auto& key_of) {
  std::vector<RootEntries> runs;
  while (!entries.empty()) {
    const auto key = key_of(*entries.front().header);
    const auto end = std::ranges::find_if(
        entries, [&](const RootEntry& entry) { return key_of(*entry.header) != key; });
    runs.emplace_back(entries.begin(), end);
    entries = {end, entries.end()};
  }
  return runs;
}

// The files of one shard have the same predicate, and get one row between them.
Value RowsByType(RootEntries entries) {
  List rows;
  for (RootEntry& entry : entries) {
    Value predicate = Predicate("And", entry.header->problem_type.TypePredicates());
    if (rows.empty() || rows.back()["predicate"] != predicate)
      rows.push_back(Row(std::move(predicate), std::move(entry.library)));
  }
  return Rows("Problem", std::move(rows));
}

Value RowsByMetric(RootEntries entries) {
  List rows;
  for (const RootEntries run : RunsOf(entries, MetricKey)) {
    const std::string& metric = run.front().header->metric;
    rows.push_back(Row(Predicate(metric.empty() ? "TruePred" : metric), RowsByType(run)));
  }
  return Rows("Problem", std::move(rows));
}

Value MapByOperation(RootEntries entries) {
  Object map;
  for (const RootEntries run : RunsOf(entries, OperationKey))
    map.push_back({OperationKey(*run.front().header), RowsByMetric(run)});
  return Object{{"type", "ProblemMap"},
                {"property", Predicate("OperationIdentifier")},
                {"map", std::move(map)}};
}

}  // namespace

std::string KernelNameOf(const ProblemType& type, const Solution& solution) {
  if (!solution.custom_kernel.empty()) return solution.custom_kernel;
  std::string name = Format("{}_MT{}x{}x{}", type.KernelNameStem(), solution.tile_m,
                            solution.tile_n, solution.depth);
  if (const Numbers& shape = solution.matrix_instruction; !shape.empty())
    name += Format("_MI{}x{}x{}_SN_MIWT{}", shape[0], shape[1], shape[3],
                   Joined(solution.wave_tile, "_"));
  const ArgumentSupport arguments = solution.argument_support();
  if (arguments.version != ArgumentSupport::kLastVersionOf2024)
    name += Format("_KA{}", arguments.version);
  if (!arguments.is_universal) name += "_NUA";
  if (!arguments.takes_mapping) name += "_NWGM";
  if (solution.accumulation() == kSameKernel) name += "_GSUAMBSK";
  if (solution.accumulation() == kAtomics) name += "_GSUASB";
  return Format("{}_WG{}", name, Joined(solution.workgroup, "_"));
}

Value SolutionRecord(const LogicFile& file, const Solution& solution, int64_t index,
                     const Object& of_kernel) {
  const ProblemType& type = file.problem_type;
  const std::string kernel = KernelNameOf(type, solution);
  return Object{{"name", solution.custom_kernel.empty()
                             ? Format("{}_GSU{}_WGM{}", kernel, solution.split_k, solution.mapping)
                             : kernel},
                {"kernelName", kernel},
                {"problemType", type.Record()},
                {"hardwarePredicate", HardwarePredicate(file)},
                {"problemPredicate", ProblemPredicate(type, solution)},
                {"sizeMapping", Merged(SizeMappingRecord(type, solution), of_kernel)},
                {"internalArgsSupport", solution.argument_support().Record()},
                {"debugKernel", false},
                {"libraryLogicIndex", &solution - file.solutions.data()},
                {"index", index},
                {"ideals", Object()},
                {"linearModel", Object()}};
}

Value ShardTree(std::span<const NumberedFile> files) {
  std::vector<std::string_view> kinds{"Equality", "Range", "Prediction", "FreeSize", "GridBased"};
  for (const NumberedFile& numbered : files) {
    if (std::ranges::find(kinds, numbered.file->library_type) == kinds.end())
      kinds.emplace_back(numbered.file->library_type);
  }
  List rows;
  for (const std::string_view kind : kinds) {
    const bool is_list = IsOneOf(kind, {"FreeSize", "Prediction"});
    Value table = is_list ? ListTable(kind, files) : SizeTable(kind, files);
    if (table["table"].list().empty()) continue;
    const bool has_own_predicate = is_list || IsOneOf(kind, {"Equality", "Range"});
    const std::string predicate = has_own_predicate ? Format("{}Matching", kind) : "TruePred";
    rows.push_back(Row(Predicate(predicate), std::move(table)));
  }
  return Rows("Problem", std::move(rows));
}

Value RootTree(std::vector<RootEntry> entries) {
  // A shorter name has fewer features, so a plain GEMM meets its own kernels first.
  std::ranges::stable_sort(entries, {}, [](const RootEntry& entry) {
    const LogicFile& file = *entry.header;
    const std::string shard = file.ShardName();
    return std::tuple(HardwareKey(file), OperationKey(file), MetricKey(file), shard.size(), shard);
  });
  List rows;
  for (const RootEntries run : RunsOf(entries, HardwareKey))
    rows.push_back(Row(HardwarePredicate(*run.front().header), MapByOperation(run)));
  return Rows("Hardware", std::move(rows));
}

}  // namespace kw::gemm
