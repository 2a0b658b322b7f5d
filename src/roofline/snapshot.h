// The result for one configuration, under the names of Hyperloom's snapshot. `roofline llm` and
// `roofline diffusion` both print one. Its figures are already rounded, and snapshot_fields.cc
// describes each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/field.h"
#include "roofline/precision.h"

namespace kw {

// A `bound` in this file is text and no Roof, because a store's rows may hold any word.
struct OperationCeiling {
  std::string name;
  Figure flops;
  Figure bytes_moved;
  Figure arithmetic_intensity;
  Figure time_s;
  std::string bound;
  Figure time_share;

  static RecordFields<OperationCeiling> Fields();
};

struct CeilingBreakdown {
  Figure rate;
  Figure prefill_rate;
  Figure memory_rate;
  Figure compute_rate;
  std::string bound;
  Figure bandwidth_gb_s;
  Figure tflops;
  std::vector<OperationCeiling> operations;

  static RecordFields<CeilingBreakdown> Fields();
};

enum class DtypeSource : uint8_t {
  kQuantizationFlag,
  kPrecisionOption,
  kCheckpoint,
  kDtypeFlag,
  kConfig,
};
template <>
inline constexpr auto kEnumNames<DtypeSource> =
    Names("--quantization", "--precision", "checkpoint", "--dtype", "config");

enum class CeilingFormula : uint8_t { kByOperation, kWholeModel };
template <>
inline constexpr auto kEnumNames<CeilingFormula> = Names("perfmodel", "legacy");

enum class CeilingSource : uint8_t { kComputed, kStore };
template <>
inline constexpr auto kEnumNames<CeilingSource> = Names("computed", "store");

enum class ThroughputUnit : uint8_t { kTokens, kImages };
template <>
inline constexpr auto kEnumNames<ThroughputUnit> = Names("tok/s", "img/s");

struct ServingProvenance {
  double activation_bytes = 0;
  std::string quantization;
  DtypeSource dtype_source = DtypeSource::kConfig;
  int64_t running_batch = 0;

  static RecordFields<ServingProvenance> Fields();
};

struct CeilingProvenance {
  double WeightDtypeBytes() const { return BytesOf(weight_dtype); }

  CeilingFormula formula = CeilingFormula::kByOperation;
  Dtype weight_dtype = Dtype::kBf16;
  std::optional<ServingProvenance> serving;  // Empty for diffusion, as the two lengths are.
  int64_t tp = 1;
  Count input_tokens;
  Count output_tokens;
  std::string key_precision;
  std::string framework;

  CeilingSource ceiling_source = CeilingSource::kComputed;
  std::string peak_convention;
  Figure peak_tflops;
  std::string peak_source;

  static RecordFields<CeilingProvenance> Fields();
};

struct TopKernel {
  std::string name;
  double share_pct = 0;
  Figure attainment_pct;
  std::string bound;

  static RecordFields<TopKernel> Fields();
};

// What --trace adds.
struct TracedRun {
  std::string file_path;
  Figure compute_pct;
  Figure idle_pct;
  Figure communication_pct;
  std::string top_category;
  std::optional<TopKernel> top_kernel;

  static RecordFields<TracedRun> Fields();
};

struct CeilingSnapshot {
  Figure GapPct() const;
  std::optional<bool> IsSaturated() const;

  std::string id;
  std::string timestamp;
  std::string framework;
  TracedRun trace;
  Figure rate;
  Figure memory_rate;
  Figure compute_rate;
  std::string bound;
  ThroughputUnit unit = ThroughputUnit::kTokens;
  Figure achieved_rate;
  Figure achieved_ms;
  Figure ideal_ms;
  Figure within_pct;
  CeilingProvenance provenance;
  std::optional<CeilingBreakdown> breakdown;

  static RecordFields<CeilingSnapshot> Fields();
};

}  // namespace kw
