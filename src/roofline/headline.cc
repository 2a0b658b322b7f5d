#include "roofline/headline.h"

#include <algorithm>

#include "roofline/numbers.h"
#include "roofline/store/sheet.h"
#include "support/hash.h"
#include "support/text.h"
#include "support/timestamp.h"

namespace kw {
namespace {

// A store may say "Memory_Bound" for "memory".
std::string BoundOf(const CeilingRow& row) {
  return std::string(Before(Lowercase(row.bound_kind), "_bound"));
}

// The lower of the rates that are known.
std::optional<Roof> LowerRoof(Figure memory_rate, Figure compute_rate) {
  if (memory_rate && !KnownBelow(compute_rate, *memory_rate)) return Roof::kMemory;
  if (compute_rate) return Roof::kCompute;
  return std::nullopt;
}

OperationCeiling OperationOf(const CeilingRow& row) {
  return {.name = row.op_name,
          .flops = row.flops,
          .bytes_moved = row.bytes_moved,
          .arithmetic_intensity = row.ai,
          .time_s = row.time_s,
          .bound = BoundOf(row),
          .time_share = row.pct_time ? Figure(Rounded(*row.pct_time / 100, 8)) : std::nullopt};
}

CeilingRow OperationRow(const CeilingKey& key, const OperationCeiling& operation) {
  CeilingRow row{key};
  row.row_type = CeilingRow::kOperation;
  row.op_name = operation.name;
  row.bound_kind = operation.bound;
  row.flops = operation.flops;
  row.bytes_moved = operation.bytes_moved;
  row.ai = operation.arithmetic_intensity;
  row.time_s = operation.time_s;
  row.pct_time = Rounded(100 * operation.time_share.value_or(0), 6);
  return row;
}

CeilingRow ArmRow(const CeilingKey& key, const Headline& headline) {
  Figure lower_rate = headline.memory_rate;
  if (lower_rate && KnownBelow(headline.compute_rate, *lower_rate))
    lower_rate = headline.compute_rate;
  CeilingRow row{key};
  row.row_type = CeilingRow::kArm;
  row.bound_kind = headline.bound;
  row.mem_tok_per_sec = RoundedFigure(headline.memory_rate);
  row.cmp_tok_per_sec = RoundedFigure(headline.compute_rate);
  row.peak_tok_per_sec = RoundedFigure(headline.rate);
  row.prefill_tok_per_sec = RoundedFigure(headline.prefill_rate);
  row.theoretical_peak_tok_per_sec = RoundedFigure(lower_rate);
  row.hbm_bw_gbps = RoundedFigure(headline.bandwidth_gb_s);
  row.peak_achievable_tflops = RoundedFigure(headline.tflops);
  row.roofline_ideal_ms = RoundedFigure(headline.ideal_ms);
  row.compute_peak_convention = headline.peak_convention;
  row.compute_peak_source = headline.peak_source;
  return row;
}

std::string SourceOf(const Peaks::Rate& rate, std::string_view gpu) {
  if (rate.is_from_store) return std::string(kPeaksSheet.file_name);
  return Format("{} for {}",
                rate.is_achievable ? "best published measurement" : "vendor's dense peak", gpu);
}

Figure WithinPct(const Headline& headline, const Achieved& achieved) {
  if (achieved.rate && headline.rate) return Rounded(100 * *achieved.rate / *headline.rate, 2);
  if (achieved.latency_ms && headline.ideal_ms)
    return Rounded(100 * *headline.ideal_ms / *achieved.latency_ms, 2);
  return std::nullopt;
}

std::optional<CeilingBreakdown> BreakdownOf(const Headline& headline) {
  if (!headline.rate) return std::nullopt;
  return CeilingBreakdown{.rate = RoundedFigure(headline.rate),
                          .prefill_rate = RoundedFigure(headline.prefill_rate),
                          .memory_rate = RoundedFigure(headline.memory_rate),
                          .compute_rate = RoundedFigure(headline.compute_rate),
                          .bound = headline.bound,
                          .bandwidth_gb_s = RoundedFigure(headline.bandwidth_gb_s),
                          .tflops = RoundedFigure(headline.tflops),
                          .operations = headline.operations};
}

}  // namespace

Headline Headline::OfStored(const StoredCeiling& stored) {
  const CeilingRow& arm = *stored.arm;
  Headline headline{.rate = arm.peak_tok_per_sec,
                    .memory_rate = arm.mem_tok_per_sec,
                    .compute_rate = arm.cmp_tok_per_sec,
                    .prefill_rate = arm.prefill_tok_per_sec,
                    .ideal_ms = arm.roofline_ideal_ms,
                    .bound = BoundOf(arm),
                    .bandwidth_gb_s = arm.hbm_bw_gbps,
                    .tflops = arm.peak_achievable_tflops,
                    .peak_source = arm.compute_peak_source,
                    .source = CeilingSource::kStore};
  if (!arm.compute_peak_convention.empty())
    headline.peak_convention = Lowercase(arm.compute_peak_convention);
  if (headline.bound.empty())
    headline.bound = NameOf(LowerRoof(headline.memory_rate, headline.compute_rate));
  headline.operations.reserve(stored.operations.size());
  for (const CeilingRow& row : stored.operations) headline.operations.push_back(OperationOf(row));
  return headline;
}

void Headline::SetPeaks(const Peaks& peaks, Dtype type, double gpus) {
  const Peaks::Rate& peak = peaks.MatrixRate(type);
  bandwidth_gb_s = gpus * peaks.bandwidth / 1e9;
  tflops = gpus * peak.flops / 1e12;
  peak_convention = peak.is_achievable ? "achievable" : "vendor";
  peak_source = SourceOf(peak, peaks.gpu);
}

std::vector<CeilingRow> Headline::StoreRows(const CeilingKey& key) const {
  std::vector<CeilingRow> rows;
  rows.reserve(1 + operations.size());
  rows.push_back(ArmRow(key, *this));
  for (const OperationCeiling& operation : operations) rows.push_back(OperationRow(key, operation));
  return rows;
}

CeilingSnapshot Headline::Snapshot(CeilingProvenance provenance, ThroughputUnit unit,
                                   const Achieved& achieved) const {
  provenance.ceiling_source = source;
  provenance.peak_convention = peak_convention;
  provenance.peak_tflops = RoundedFigure(tflops);
  provenance.peak_source = peak_source;
  const Value::List identity{ToObject(provenance), RoundedFigure(rate)};
  return {.id = Hash64(PlainText(identity)),
          .timestamp = Timestamp(),
          .framework = provenance.framework,
          .trace = achieved.trace.value_or(TracedRun()),
          .rate = RoundedFigure(rate),
          .memory_rate = RoundedFigure(memory_rate),
          .compute_rate = RoundedFigure(compute_rate),
          .bound = bound,
          .unit = unit,
          .achieved_rate = achieved.rate,
          .achieved_ms = achieved.latency_ms,
          .ideal_ms = RoundedFigure(ideal_ms),
          .within_pct = WithinPct(*this, achieved),
          .provenance = provenance,
          .breakdown = BreakdownOf(*this)};
}

}  // namespace kw
