#include "roofline/kernels.h"

#include <algorithm>
#include <map>

#include "model/kernel_names.h"
#include "roofline/numbers.h"
#include "roofline/store/sheet.h"
#include "support/text.h"

namespace kw {
namespace {

// All launches of one kernel, before their figures are rounded for the result. Its times are sums,
// and its FLOPs and bytes are those of one launch.
struct KernelTotal : Attainment {
  double SavingUs() const { return modelled_us.value_or(0) - ideal_us.value_or(0); }

  Figure Intensity() const {
    if (!flops || !KnownAbove(bytes_moved, 0)) return std::nullopt;
    return RoundedFigure(*flops / *bytes_moved);
  }

  std::string name;
  std::string category;
  double count = 0;
  double total_us = 0;  // 0 if unknown.
  std::optional<WorkSource> source;
  Figure achieved_tflops;
};

KernelTotal TotalOf(const TimedKernel& kernel) {
  const Attainment& attainment = kernel;
  KernelTotal total{attainment};
  total.name = kernel.kernel_name;
  total.category = kernel.category;
  total.count = AsDouble(kernel.count.value_or(1));
  total.total_us = kernel.total_us.value_or(0);
  total.achieved_tflops = kernel.achieved_tflops;
  if (total.ideal_us) total.source = WorkSource::kShapes;
  return total;
}

// The typical launch gives the FLOPs, the bytes and the bound.
KernelTotal TotalOf(const LaunchGroup& group) {
  const Attainment& typical = *group.typical;
  KernelTotal total{typical};
  total.name = group.typical->kernel_name;
  total.count = AsDouble(group.count);
  total.total_us = group.total_us.value_or(0);
  if (!typical.ideal_us) return total;

  double ideal_us = 0;
  double modelled_us = 0;
  for (const Launch* launch : group.launches) {
    const double repeats = AsDouble(launch->invocations.value_or(1));
    ideal_us += repeats * launch->ideal_us.value_or(0);
    modelled_us += repeats * launch->modelled_us.value_or(0);
  }
  total.source = WorkSource::kCounters;
  total.ideal_us = ideal_us;
  total.modelled_us = modelled_us;
  total.attainment_pct = Rounded(100 * ideal_us / modelled_us, 2);
  return total;
}

std::vector<KernelTotal> KernelsOf(const Report& report) {
  std::vector<KernelTotal> kernels;
  for (const auto& timeline : report.timelines) {
    for (const auto& kernel : timeline->kernels) kernels.push_back(TotalOf(*kernel));
  }
  for (const LaunchGroup& group : GroupLaunches(report.launches)) kernels.push_back(TotalOf(group));
  return kernels;
}

// A name that was copied from a web page may have no-break spaces.
std::string ExactNameOf(std::string_view kernel_name) {
  return Lowercase(Replaced(kernel_name, "\u00a0", " "));
}

// The name that a store's rows are joined by where no row has the exact one.
std::string FamilyOf(std::string_view kernel_name) {
  constexpr size_t kLongestFamilyName = 80;
  struct KernelFamily {
    std::string_view mark;  // A part of the name. The first that is found decides.
    std::string_view family;
  };
  static constexpr auto kFamilies = std::to_array<KernelFamily>({
      {.mark = "cijk_", .family = "hipblaslt_gemm"},
      {.mark = "a16w16", .family = "aiter_asm_gemm"},
      {.mark = "attn_fwd", .family = "attention"},
      {.mark = "flash_attn", .family = "attention"},
      {.mark = "moe_ck2stages", .family = "moe_gemm"},
      {.mark = "moe_ck_tile", .family = "moe_gemm"},
      {.mark = "vectorized_layer_norm", .family = "rms_norm"},
      {.mark = "rms_norm", .family = "rms_norm"},
      {.mark = "topk", .family = "topk"},
      {.mark = "rope", .family = "rope"},
      {.mark = "rotary", .family = "rope"},
      {.mark = "nccl", .family = "allreduce"},
      {.mark = "allreduce", .family = "allreduce"},
      {.mark = "copy", .family = "memcpy"},
      {.mark = "memcpy", .family = "memcpy"},
      {.mark = "softmax", .family = "softmax"},
      {.mark = "skinny", .family = "skinny_gemm"},
  });
  const std::string lower = Lowercase(kernel_name);
  for (const KernelFamily& known : kFamilies) {
    if (Contains(lower, known.mark)) return std::string(known.family);
  }
  return lower.substr(0, kLongestFamilyName);
}

// Times that the row states win over those from its amounts, and its own peaks over the GPU's.
IdealTime IdealTimeOf(const StoredKernelRow& row, const Peaks& peaks) {
  const Dtype type = ParseStorage(row.precision).value_or(Storage()).type;
  const double peak_flops =
      KnownAbove(row.peak_tflops, 0) ? 1e12 * *row.peak_tflops : KernelMatrixFlops(peaks, type);
  const double bytes = row.bytes_moved.value_or(0);
  IdealTime ideal;
  ideal.compute_us = row.compute_us.value_or(MicrosecondsFor(row.flops.value_or(0), peak_flops));
  if (row.read_us || row.write_us)
    ideal.memory_us = row.read_us.value_or(0) + row.write_us.value_or(0);
  else if (KnownAbove(row.hbm_bw_gbps, 0))
    ideal.memory_us = bytes / (1e3 * *row.hbm_bw_gbps);
  else
    ideal.memory_us = MicrosecondsFor(bytes, peaks.bandwidth);
  return ideal;
}

// False, and `kernel` is left alone, if either has no time.
bool ApplyStoredRow(const StoredKernelRow& row, const Peaks& peaks, KernelTotal& kernel) {
  const IdealTime ideal = IdealTimeOf(row, peaks);
  const double ideal_us = row.ideal_us.value_or(ideal.us());
  if (ideal_us <= 0 || kernel.total_us <= 0) return false;
  Roof bound = ideal.Bound();
  if (!row.bound_type.empty())
    bound = Lowercase(row.bound_type).starts_with("compute") ? Roof::kCompute : Roof::kMemory;
  SetTimes(ideal_us * kernel.count, kernel.total_us, bound, kernel);
  kernel.flops = row.flops;
  kernel.bytes_moved = row.bytes_moved;
  kernel.compute_dtype = row.precision;
  kernel.achieved_tflops.reset();
  kernel.source = WorkSource::kStore;
  return true;
}

// A row of the exact name wins over the trace's shapes, and those over a row of the same family.
void ApplyStore(const Store& store, const Peaks& peaks, std::vector<KernelTotal>& kernels,
                Messages& messages) {
  using Rows = std::vector<const StoredKernelRow*>;
  std::map<std::string, Rows> by_name;
  std::map<std::string, Rows> by_family;
  for (const StoredKernelRow& row : store.kernels()) {
    by_name[ExactNameOf(row.name)].push_back(&row);
    by_family[FamilyOf(row.name)].push_back(&row);
  }
  for (KernelTotal& kernel : kernels) {
    const auto named = by_name.find(ExactNameOf(kernel.name));
    const bool is_exact = named != by_name.end();
    if (!is_exact && kernel.ideal_us) continue;
    const Rows& matches = is_exact ? named->second : by_family[FamilyOf(kernel.name)];
    if (matches.empty()) continue;
    const bool is_used = ApplyStoredRow(*matches.back(), peaks, kernel);
    if (is_used && matches.size() > 1)
      messages.Log(Format("{}: {} rows match {}; the last is used", kKernelSheet.file_name,
                          matches.size(), BriefName(kernel.name)));
  }
}

std::vector<StoredKernelRow> StoreRows(const std::vector<KernelTotal>& kernels,
                                       const Peaks& peaks) {
  // A row stands for every call, so it is written only where the model covers most of them.
  constexpr double kLeastModelledShare = 0.5;
  std::vector<StoredKernelRow> rows;
  for (const KernelTotal& kernel : kernels) {
    if (!kernel.ideal_us || *kernel.modelled_us < kLeastModelledShare * kernel.total_us) continue;
    // The mean call is taken to reach the same share of its roofline as the modelled ones.
    const double mean_call_share = kernel.total_us / kernel.count / *kernel.modelled_us;
    rows.push_back({.name = kernel.name,
                    .kernel_category = kernel.category,
                    .precision = kernel.compute_dtype,
                    .flops = RoundedWhole(kernel.flops),
                    .bytes_moved = RoundedWhole(kernel.bytes_moved),
                    .arithmetic_intensity = kernel.Intensity(),
                    .flops_per_byte = kernel.Intensity(),
                    .bound_type = kernel.roofline_bound,
                    .ideal_us = Rounded(*kernel.ideal_us * mean_call_share, 6),
                    .hbm_bw_gbps = RoundedFigure(peaks.bandwidth / 1e9),
                    .roofline_source = std::string(NameOf(kernel.source))});
  }
  return rows;
}

Result<Gpu> GpuOf(const KernelsRequest& request, const Report& report) {
  const size_t counter_reports = report.launches.empty() ? 0 : 1;
  if (report.timelines.size() + counter_reports != 1)
    return FailUsage("`roofline kernels` takes one trace, or one counter report");
  if (request.gpu) return *request.gpu;
  const std::string& name =
      report.launches.empty() ? report.timelines.front()->gpu : report.launches.front()->gpu;
  KW_TRY(const std::vector<Gpu> gpus, LoadGpus());
  if (const Gpu* gpu = FindGpuOfDevice(gpus, name)) return *gpu;
  return FailUsage("{}; name one of `kernwright gpus` with --gpu",
                   name.empty() ? "the input does not say which GPU ran it"
                                : Format("'{}' is not a known GPU", name));
}

// The times of a trace's devices, added up. All are 0 for a counter report.
DeviceTime SumOfDevices(const Report& report) {
  DeviceTime totals;
  for (const auto& timeline : report.timelines) {
    if (!timeline->devices) continue;
    for (const DeviceTime& device : *timeline->devices) {
      totals.span_us += device.span_us;
      totals.busy_us += device.busy_us;
      totals.compute_us += device.compute_us;
      totals.exposed_communication_us += device.exposed_communication_us;
      totals.idle_us += device.idle_us;
    }
  }
  return totals;
}

Figure PercentOf(double part, double whole) {
  return whole > 0 ? Figure(Rounded(100 * part / whole, 2)) : std::nullopt;
}

void SetTotals(const std::vector<KernelTotal>& kernels, const DeviceTime& devices,
               TraceRoofline& result) {
  double total_us = 0;
  double modelled_us = 0;
  double ideal_us = 0;
  for (const KernelTotal& kernel : kernels) {
    total_us += kernel.total_us;
    modelled_us += kernel.modelled_us.value_or(0);
    ideal_us += kernel.ideal_us.value_or(0);
  }
  // Kernels that seem to take no time were not timed.
  if (total_us > 0 || kernels.empty()) result.kernel_time_us = Rounded(total_us, 3);
  if (modelled_us > 0) result.ideal_us = Rounded(ideal_us, 3);
  result.unmodelled_pct = PercentOf(std::max(total_us - modelled_us, 0.0), total_us);
  result.efficiency_pct = PercentOf(ideal_us, modelled_us);
  result.end_to_end_efficiency_pct =
      PercentOf(ideal_us * devices.busy_us, modelled_us * devices.span_us);
  result.compute_pct = PercentOf(devices.compute_us, devices.span_us);
  result.communication_pct = PercentOf(devices.exposed_communication_us, devices.span_us);
  result.idle_pct = PercentOf(devices.idle_us, devices.span_us);
}

KernelRoofline RooflineOf(const KernelTotal& kernel) {
  return {.kernel_name = kernel.name,
          .category = kernel.category,
          .count = kernel.count,
          .total_us = kernel.total_us > 0 ? Figure(kernel.total_us) : std::nullopt,
          .modelled_us = RoundedFigure(kernel.modelled_us),
          .ideal_us = RoundedFigure(kernel.ideal_us),
          .saving_us = kernel.ideal_us ? RoundedFigure(kernel.SavingUs()) : std::nullopt,
          .attainment_pct = kernel.attainment_pct,
          .roofline_bound = EnumNamed<Roof>(kernel.roofline_bound),
          .flops = RoundedWhole(kernel.flops),
          .bytes_moved = RoundedWhole(kernel.bytes_moved),
          .arithmetic_intensity = kernel.Intensity(),
          .achieved_tflops = kernel.achieved_tflops,
          .roofline_estimate_capped = kernel.roofline_estimate_capped,
          .source = kernel.source};
}

}  // namespace

Result<TraceRoofline> RunKernelRoofline(const KernelsRequest& request, Report& report,
                                        Messages& messages) {
  KW_TRY(const Gpu gpu, GpuOf(request, report));
  const Store store = Store::Open(request.store, gpu.name, /*model_names=*/{}, messages);
  // A store's peaks are a whole module's, as the GPU table's are.
  Peaks module_peaks = Peaks::Of(gpu, request.convention);
  store.OverridePeaks(module_peaks);
  const Peaks peaks = module_peaks.SharedBy(gpu.devices.value_or(1));
  KW_CHECK(peaks.Require(Dtype::kBf16));

  SetAttainment(report, [&](const std::string& /*gpu*/) { return &peaks; });
  std::vector<KernelTotal> kernels = KernelsOf(report);
  ApplyStore(store, peaks, kernels, messages);
  const bool uses_store = std::ranges::any_of(
      kernels, [](const KernelTotal& kernel) { return kernel.source == WorkSource::kStore; });
  if (request.store.is_strict && store.is_open() && !uses_store)
    messages.failures.push_back(Format("no row of {} matches a kernel", kKernelSheet.file_name));
  std::ranges::stable_sort(kernels, std::greater(), [](const KernelTotal& kernel) {
    return std::tuple(kernel.ideal_us.has_value(), kernel.SavingUs(), kernel.total_us);
  });
  if (!request.store.export_folder.empty() && messages.failures.empty()) {
    const StoreExport contents{.peaks = module_peaks, .kernels = StoreRows(kernels, peaks)};
    KW_CHECK(Export(request.store, contents, messages));
  }

  TraceRoofline result{.file_path = report.launches.empty() ? report.timelines.front()->file_path
                                                            : report.launches.front()->file_path,
                       .gpu = gpu.name,
                       .convention = request.convention,
                       .bandwidth_gb_s = RoundedFigure(peaks.bandwidth / 1e9),
                       .peak_tflops = PeakTflops::Of(peaks)};
  SetTotals(kernels, SumOfDevices(report), result);
  result.kernels.reserve(kernels.size());
  for (const KernelTotal& kernel : kernels) result.kernels.push_back(RooflineOf(kernel));
  return result;
}

TracedRun TraceRoofline::AsTracedRun() const {
  TracedRun run{.file_path = file_path,
                .compute_pct = compute_pct,
                .idle_pct = idle_pct,
                .communication_pct = communication_pct};
  if (!KnownAbove(kernel_time_us, 0)) return run;
  const KernelRoofline& top = *std::ranges::max_element(kernels, {}, &KernelRoofline::total_us);
  run.top_category = top.category;
  run.top_kernel = TopKernel{.name = top.kernel_name,
                             .share_pct = *PercentOf(top.total_us.value_or(0), *kernel_time_us),
                             .attainment_pct = top.attainment_pct,
                             .bound = std::string(NameOf(top.roofline_bound))};
  return run;
}

}  // namespace kw
