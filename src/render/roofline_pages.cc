#include "render/roofline_pages.h"

#include <algorithm>

#include "model/kernel_names.h"
#include "roofline/numbers.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;

Value Whole(Figure number) { return number ? IntegerIfWhole(*number) : Value(); }

std::string SizeText(Figure bytes) { return BytesText(Whole(bytes).integer()); }

// "12,345" or "1.23".
std::string RateText(Figure rate) {
  constexpr double kLargestGrouped = 1e18;
  if (!rate) return "-";
  if (*rate >= 100 && *rate < kLargestGrouped) return Grouped(std::llround(*rate));
  return Format("{:.3g}", *rate);
}

std::string TextOrDash(std::string_view text) { return Shown(TextOrNull(text)); }

// Each of `rows` has a cell for each column.
Table TableOfCells(std::vector<Column> columns, std::vector<Value::List> rows) {
  Table table{.columns = std::move(columns), .rows = rows.size()};
  table.cell = [rows = std::move(rows)](size_t row, size_t column) { return rows[row][column]; };
  return table;
}

void DrawNotes(const std::vector<std::string>& notes, Page& page) {
  if (!notes.empty()) page.Section("Notes");
  for (const std::string& note : notes) page.Paragraph(note);
}

// The settings under a title, as in "tp 8 · conc 64".
class Subtitle {
 public:
  void Add(std::string text) { parts_.push_back(std::move(text)); }
  void Add(std::string_view label, const Value& value) {
    Add(Format("{} {}", label, Shown(value)));
  }

  // A degree of 1 goes without saying.
  void AddUnlessOne(std::string_view label, const Value& value) {
    if (!value.is_null() && value != 1) Add(label, value);
  }

  std::string Text() const { return Join(parts_, " · "); }

 private:
  std::vector<std::string> parts_;
};

void DrawLanguageModelSizes(const ModelSummary& summary, Page& page) {
  const LanguageModelSizes& sizes = *summary.sizes;
  if (summary.kv_bytes_per_token) {
    std::string text = Format("{} bytes a token in {}", Shown(Whole(summary.kv_bytes_per_token)),
                              NameOf(summary.types->kv_dtype));
    if (sizes.kv_bytes_per_token_past_windows != summary.kv_bytes_per_token)
      text += Format("; {} once the windows are full",
                     Shown(Whole(sizes.kv_bytes_per_token_past_windows)));
    page.Fact("KV cache", text);
  }
  if (KnownAbove(sizes.state_bytes_per_sequence, 0))
    page.Fact("State", SizeText(sizes.state_bytes_per_sequence) + " for each sequence");
  if (sizes.vision_params)
    page.Fact("Not counted", Format("a vision tower of about {}", CountText(sizes.vision_params)));
  if (sizes.mtp_params)
    page.Fact("Not counted",
              Format("multi-token prediction, of about {}", CountText(sizes.mtp_params)));
}

void DrawBlocks(const std::vector<BlockSummary>& blocks, Page& page) {
  if (blocks.empty()) return;
  std::vector<Value::List> rows;
  rows.reserve(blocks.size());
  for (const BlockSummary& block : blocks) {
    const Value kv_bytes = block.kv_bytes_per_token == 0 ? "" : Whole(block.kv_bytes_per_token);
    rows.push_back({block.count, block.kind, CountText(block.params), SizeText(block.weight_bytes),
                    NameOf(block.precision), kv_bytes});
  }
  page.Section("Blocks");
  page.Add(TableOfCells({{.name = "count", .kind = kNumber},
                         {.name = "block"},
                         {.name = "params", .kind = kNumber},
                         {.name = "weights", .kind = kNumber},
                         {.name = "type"},
                         {.name = "KV bytes a token", .kind = kNumber}},
                        std::move(rows)));
}

void DrawAchieved(const CeilingSnapshot& snapshot, Page& page) {
  if (!snapshot.within_pct) return;
  std::string text = Format("{} of the ceiling", ShareText(snapshot.within_pct));
  const bool is_above = *snapshot.within_pct > 100;
  if (is_above)
    text +=
        ": above it, so the run differs from these settings, or uses speculation or a prefix cache";
  else if (snapshot.IsSaturated() == true)
    text += ": saturated";
  page.Fact("Achieved", text, is_above ? Tone::kWarning : Tone::kPlain);
}

void DrawTracedRun(const TracedRun& trace, Page& page) {
  if (!trace.top_kernel) return;
  page.Fact("Trace",
            Format("compute {}, exposed communication {}, idle {}; {} takes {} of kernel time",
                   ShareText(trace.compute_pct), ShareText(trace.communication_pct),
                   ShareText(trace.idle_pct), BriefName(trace.top_kernel->name),
                   ShareText(trace.top_kernel->share_pct)));
}

// `least_ms` is the time for one `product`, such as "a token".
void DrawCeiling(const CeilingSnapshot& snapshot, Figure least_ms, std::string_view product,
                 Page& page) {
  if (!snapshot.rate) return;
  page.Fact("Ceiling",
            Format("{} {}, or {} {}; bound by {}", RateText(snapshot.rate), NameOf(snapshot.unit),
                   MillisecondsText(least_ms), product, TextOrDash(snapshot.bound)),
            Tone::kStrong);
  page.Fact("", Format("memory alone allows {}, and compute alone {}",
                       RateText(snapshot.memory_rate), RateText(snapshot.compute_rate)));
  DrawAchieved(snapshot, page);
  DrawTracedRun(snapshot.trace, page);
}

void DrawOperations(std::vector<OperationCeiling> operations, Page& page) {
  if (operations.empty()) return;
  std::ranges::stable_sort(operations, std::greater(), &OperationCeiling::time_s);
  std::vector<Value::List> rows;
  rows.reserve(operations.size());
  for (const OperationCeiling& operation : operations) {
    rows.push_back({TextOrNull(operation.name), ShareText(100 * operation.time_share.value_or(0)),
                    TimeText(1e6 * operation.time_s.value_or(0)), CountText(operation.flops),
                    SizeText(operation.bytes_moved), RateText(operation.arithmetic_intensity),
                    TextOrNull(operation.bound)});
  }
  page.Section("One step", "over all layers and GPUs");
  page.Add(TableOfCells({{.name = "operation"},
                         {.name = "share", .kind = kNumber},
                         {.name = "time", .kind = kNumber},
                         {.name = "FLOPs", .kind = kNumber, .dispensable = 1},
                         {.name = "bytes", .kind = kNumber},
                         {.name = "FLOPs/byte", .kind = kNumber, .dispensable = 2},
                         {.name = "bound by"}},
                        std::move(rows)));
}

void DrawBreakdown(const CeilingSnapshot& snapshot, Page& page) {
  if (!snapshot.rate) return;
  const CeilingBreakdown& breakdown = *snapshot.breakdown;
  std::string peaks =
      Format("{} GB/s; {} TFLOPS ({})", RateText(breakdown.bandwidth_gb_s),
             RateText(breakdown.tflops), TextOrDash(snapshot.provenance.peak_source));
  if (snapshot.provenance.ceiling_source == CeilingSource::kStore)
    peaks += "; the ceiling is the store's own row";
  page.Fact("Peaks", peaks);
  DrawOperations(breakdown.operations, page);
}

void DrawServingFacts(const ServingSnapshot& snapshot, Page& page) {
  if (snapshot.fits == false) {
    page.Fact(
        "Does not fit",
        Format("each GPU needs {} for its weights and one sequence, and can use {}. Use more GPUs "
               "or a narrower precision.",
               SizeText(snapshot.needed_bytes_per_gpu), SizeText(snapshot.usable_bytes_per_gpu)),
        Tone::kBad);
    return;
  }
  page.Fact("Memory", Format("each GPU holds {} of weights and {} for each sequence, of {} usable",
                             SizeText(snapshot.weight_bytes_per_gpu),
                             SizeText(snapshot.kv_bytes_per_sequence_per_gpu),
                             SizeText(snapshot.usable_bytes_per_gpu)));
  if (snapshot.running_batch != snapshot.concurrency)
    page.Fact("Batch",
              Format("capped at {} of {} requests; the others queue",
                     Grouped(snapshot.running_batch), Grouped(snapshot.concurrency)),
              Tone::kWarning);

  const std::optional<CeilingBreakdown>& breakdown = snapshot.ceiling.breakdown;
  std::string prefill = Format("at most {} tok/s, or {} to the first token",
                               RateText(breakdown ? breakdown->prefill_rate : std::nullopt),
                               MillisecondsText(snapshot.min_ttft_ms));
  if (snapshot.prefill_bound) prefill += Format("; bound by {}", NameOf(snapshot.prefill_bound));
  page.Fact("Prefill", prefill);

  const Figure estimate_ms = RoundedFigure(snapshot.predicted_tpot_ms);
  if (!estimate_ms) return;
  page.Fact("Estimate", Format("a real server takes about {} a token ({} to {}). This is a fit "
                               "to published runs, and no bound.",
                               MillisecondsText(estimate_ms),
                               MillisecondsText(RoundedFigure(snapshot.predicted_tpot_low_ms)),
                               MillisecondsText(RoundedFigure(snapshot.predicted_tpot_high_ms))));
}

struct SweepColumn {
  Column column;
  Value (*cell)(const ServingConfiguration&) = nullptr;
  bool is_worth_saying_at_one = false;
};

template <auto Member>
Value PlainCell(const ServingConfiguration& configuration) {
  return configuration.*Member;
}

template <auto Member>
Value NameCell(const ServingConfiguration& configuration) {
  return TextOrNull(NameOf(configuration.*Member));
}

template <auto MemberOrMethod>
Value RateCell(const ServingConfiguration& configuration) {
  return RateText(RoundedFigure(std::invoke(MemberOrMethod, configuration)));
}

Value BatchCell(const ServingConfiguration& configuration) {
  return configuration.fits == false ? Value("no fit") : Value(configuration.running_batch);
}

Value FrontierCell(const ServingConfiguration& configuration) {
  return configuration.is_on_frontier ? "*" : "";
}

std::vector<SweepColumn> SettingColumns() {
  return {
      {.column = {.name = "gpu"}, .cell = PlainCell<&ServingPoint::gpu>},
      {.column = {.name = "weights"}, .cell = NameCell<&ServingPoint::precision>},
      {.column = {.name = "kv"}, .cell = NameCell<&ServingPoint::kv_dtype>},
      {.column = {.name = "tp", .kind = kNumber},
       .cell = PlainCell<&ServingPoint::tp>,
       .is_worth_saying_at_one = true},
      {.column = {.name = "ep", .kind = kNumber}, .cell = PlainCell<&ServingPoint::ep>},
      {.column = {.name = "pp", .kind = kNumber}, .cell = PlainCell<&ServingPoint::pp>},
      {.column = {.name = "dcp", .kind = kNumber}, .cell = PlainCell<&ServingPoint::dcp>},
      {.column = {.name = "pcp", .kind = kNumber}, .cell = PlainCell<&ServingPoint::pcp>},
      {.column = {.name = "isl", .kind = kNumber}, .cell = PlainCell<&ServingPoint::input_tokens>},
      {.column = {.name = "osl", .kind = kNumber}, .cell = PlainCell<&ServingPoint::output_tokens>},
      {.column = {.name = "conc", .kind = kNumber},
       .cell = PlainCell<&ServingPoint::concurrency>,
       .is_worth_saying_at_one = true},
  };
}

std::vector<SweepColumn> CeilingColumns() {
  return {
      {.column = {.name = "batch", .kind = kNumber}, .cell = BatchCell},
      {.column = {.name = "ceiling tok/s", .kind = kNumber},
       .cell = RateCell<&ServingConfiguration::rate>},
      {.column = {.name = "per GPU", .kind = kNumber},
       .cell = RateCell<&ServingConfiguration::RatePerGpu>},
      {.column = {.name = "per user", .kind = kNumber, .dispensable = 1},
       .cell = RateCell<&ServingConfiguration::RatePerUser>},
      {.column = {.name = "bound by", .kind = kNumber, .dispensable = 1},
       .cell = NameCell<&ServingConfiguration::bound>},
      {.column = {.name = "est. ms/token", .kind = kNumber},
       .cell = RateCell<&ServingPoint::predicted_tpot_ms>},
      {.column = {.name = "frontier", .kind = kNumber}, .cell = FrontierCell},
  };
}

// A setting that varies gets a column. One that does not goes in `subtitle`.
std::vector<SweepColumn> ChooseColumns(const std::vector<ServingConfiguration>& configurations,
                                       Subtitle& subtitle) {
  std::vector<SweepColumn> columns;
  for (const SweepColumn& setting : SettingColumns()) {
    const Value first = setting.cell(configurations.front());
    const auto differs = [&](const ServingConfiguration& other) {
      return setting.cell(other) != first;
    };
    if (std::ranges::any_of(configurations, differs))
      columns.push_back(setting);
    else if (setting.is_worth_saying_at_one)
      subtitle.Add(setting.column.name, first);
    else
      subtitle.AddUnlessOne(setting.column.name, first);
  }
  std::ranges::move(CeilingColumns(), std::back_inserter(columns));
  return columns;
}

void DrawKernels(const std::vector<KernelRoofline>& kernels, size_t top, Page& page) {
  std::vector<std::string_view> names;
  names.reserve(kernels.size());
  for (const KernelRoofline& kernel : kernels) names.emplace_back(kernel.kernel_name);
  const std::vector<std::string> brief_names = DistinctBriefNames(names);

  std::vector<Value::List> rows(std::min(top, kernels.size()));
  for (size_t i = 0; i < rows.size(); ++i) {
    const KernelRoofline& kernel = kernels[i];
    const char* capped_mark = kernel.roofline_estimate_capped == true ? "~" : "";
    rows[i] = {TimeText(kernel.saving_us),
               TimeText(kernel.total_us),
               TimeText(kernel.modelled_us),
               Whole(kernel.count),
               capped_mark + ShareText(kernel.attainment_pct),
               TextOrNull(NameOf(kernel.roofline_bound)),
               CountText(kernel.flops),
               SizeText(kernel.bytes_moved),
               brief_names[i]};
  }
  page.Section("Kernels",
               "FLOPs and bytes are for one launch; ~ marks an estimate that was capped at 100%, "
               "as when data stays in cache");
  page.Add(TableOfCells({{.name = "could save", .kind = kNumber},
                         {.name = "total", .kind = kNumber},
                         {.name = "modelled", .kind = kNumber, .dispensable = 1},
                         {.name = "count", .kind = kNumber, .dispensable = 1},
                         {.name = "of roofline", .kind = kNumber},
                         {.name = "bound by"},
                         {.name = "FLOPs", .kind = kNumber, .dispensable = 2},
                         {.name = "bytes", .kind = kNumber, .dispensable = 2},
                         {.name = "kernel", .kind = kName}},
                        std::move(rows)));
}

}  // namespace

void DrawModelSummary(const ModelSummary& summary, Page& page) {
  page.Title(summary.model_id,
             Format("{} · {} layers", Shown(summary.model_type), Shown(Whole(summary.layers))));
  page.Space();
  std::string parameters = CountText(summary.total_params);
  if (summary.active_params != summary.total_params)
    parameters += Format(", of which {} are active", CountText(summary.active_params));
  page.Fact("Parameters", parameters);
  page.Fact("Weights", Format("{}, mostly {}, from its {}", SizeText(summary.weight_bytes),
                              NameOf(summary.precision), NameOf(summary.weight_bytes_source)));
  if (summary.sizes) DrawLanguageModelSizes(summary, page);
  DrawBlocks(summary.blocks, page);
  DrawNotes(summary.notes, page);
}

void DrawServingSnapshot(const LlmRoofline& result, Page& page) {
  const ServingSnapshot& snapshot = *result.snapshot;
  Subtitle subtitle;
  subtitle.Add(Format("{} weights", NameOf(snapshot.precision)));
  subtitle.Add("kv_dtype", NameOf(snapshot.kv_dtype));
  subtitle.Add("tp", snapshot.tp);
  subtitle.AddUnlessOne("ep", snapshot.ep);
  subtitle.AddUnlessOne("pp", snapshot.pp);
  subtitle.AddUnlessOne("dcp", snapshot.dcp);
  subtitle.AddUnlessOne("pcp", snapshot.pcp);
  subtitle.Add("conc", snapshot.concurrency);
  subtitle.AddUnlessOne("isl", snapshot.input_tokens);
  subtitle.AddUnlessOne("osl", snapshot.output_tokens);
  page.Title(Format("{} on {}", result.model_id, snapshot.gpu), subtitle.Text());
  page.Space();
  DrawCeiling(snapshot.ceiling, snapshot.min_tpot_ms, "a token", page);
  DrawServingFacts(snapshot, page);
  DrawBreakdown(snapshot.ceiling, page);
  DrawNotes(result.notes, page);
}

void DrawServingSweep(const LlmRoofline& result, Page& page) {
  constexpr size_t kMaxRows = 200;
  const bool shows_only_frontier = result.configurations.size() > kMaxRows;
  std::vector<const ServingConfiguration*> rows;
  for (const ServingConfiguration& configuration : result.configurations) {
    if (!shows_only_frontier || configuration.is_on_frontier) rows.push_back(&configuration);
  }
  Subtitle subtitle;
  const std::vector<SweepColumn> columns = ChooseColumns(result.configurations, subtitle);
  Table table{.rows = std::min(rows.size(), kMaxRows)};
  table.columns.reserve(columns.size());
  for (const SweepColumn& shown : columns) table.columns.push_back(shown.column);
  table.cell = [&](size_t row, size_t column) { return columns[column].cell(*rows[row]); };

  std::string remark = "* marks those that no other beats both for each GPU and for each user";
  if (shows_only_frontier)
    remark = Format("{} of the {} on the frontier of {}; --csv lists them all", table.rows,
                    rows.size(), Counted(std::ssize(result.configurations), "configuration"));
  page.Title(result.model_id, subtitle.Text());
  page.Section("Ceilings", remark);
  page.Add(table);
  DrawNotes(result.notes, page);
}

void DrawDiffusionRoofline(const DiffusionRoofline& result, Page& page) {
  Subtitle subtitle;
  subtitle.Add(Format("{} weights", NameOf(result.precision)));
  subtitle.Add("tp", result.gpus);
  subtitle.Add("num_steps", result.steps);
  subtitle.AddUnlessOne("height", Whole(result.height));
  subtitle.AddUnlessOne("width", Whole(result.width));
  subtitle.AddUnlessOne("text_tokens", Whole(result.text_tokens));
  subtitle.AddUnlessOne("guidance_passes", Whole(result.guidance_passes));
  page.Title(Format("{} on {}", result.model_id, result.gpu), subtitle.Text());
  page.Space();
  DrawCeiling(result.snapshot, result.snapshot.ideal_ms, "an image", page);
  if (result.fits == false)
    page.Fact("Does not fit",
              Format("each GPU would hold {} of weights", SizeText(result.weight_bytes_per_gpu)),
              Tone::kBad);
  DrawBreakdown(result.snapshot, page);
  DrawNotes(result.notes, page);
}

void DrawTraceRoofline(const TraceRoofline& result, size_t top, Page& page) {
  page.Title(result.file_path, Format("{} · {} peaks", result.gpu, NameOf(result.convention)));
  page.Space();
  if (!result.kernel_time_us)
    return page.Fact("Kernel time", "unknown, so nothing can be set against a roofline");
  page.Fact("Kernel time", Format("{}, of which {} has no model", TimeText(result.kernel_time_us),
                                  ShareText(result.unmodelled_pct)));
  if (!result.efficiency_pct)
    return page.Fact("",
                     "A trace needs record_shapes=True, and a counter report its DRAM bytes and "
                     "its compute throughput.");
  std::string efficiency =
      Format("what is modelled reaches {} of its roofline", ShareText(result.efficiency_pct));
  if (result.end_to_end_efficiency_pct)
    efficiency +=
        Format(", or {} with the GPU's idle time", ShareText(result.end_to_end_efficiency_pct));
  page.Fact("Efficiency", efficiency);
  DrawKernels(result.kernels, top, page);
}

}  // namespace kw
