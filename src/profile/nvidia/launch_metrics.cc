// Metric names are those of NVIDIA's public Kernel Profiling Guide.
#include "profile/nvidia/launch_metrics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "hardware/nvidia_occupancy.h"
#include "input/assumed_gpu.h"
#include "model/kernel_names.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kMaxStallReasons = 5;

void SetDevice(const RawMetrics& metrics, const ReadOptions& options, Launch& launch) {
  if (launch.gpu.empty()) launch.gpu = metrics["device__attribute_display_name"].text();
  const Count major = metrics.Whole({"device__attribute_compute_capability_major"});
  const Count minor = metrics.Whole({"device__attribute_compute_capability_minor"});
  if (major && minor) launch.architecture = Format("sm_{}{}", *major, *minor);
  launch.sm_count = metrics.Whole({"launch__sm_count", "device__attribute_multiprocessor_count"});
  const std::optional<Gpu>& gpu = options.assumed_gpu;
  if (!gpu) return;
  if (std::string why = WhyNotAssumed(*gpu, launch.vendor, launch.architecture); !why.empty()) {
    launch.notes.push_back(std::move(why));
  } else if (launch.gpu.empty()) {
    launch.gpu = gpu->name;
    if (launch.architecture.empty()) launch.architecture = gpu->architecture;
    if (!launch.sm_count) launch.sm_count = gpu->compute_units;
  }
}

void SetShape(const RawMetrics& metrics, Launch& launch) {
  // The oldest reports state the grid in threads outside their metrics.
  if (const Count grid = metrics.Whole({"launch__grid_size"}); grid > 0) launch.grid_size = grid;
  if (const Count block = metrics.Whole({"launch__block_size"}); block > 0)
    launch.block_size = block;
  launch.registers_per_thread = metrics.Whole({"launch__registers_per_thread"});
  const Count fixed = metrics.Whole({"launch__shared_mem_per_block_static"});
  const Count dynamic = metrics.Whole({"launch__shared_mem_per_block_dynamic"});
  if (fixed && dynamic) launch.shared_bytes = *fixed + *dynamic;
  launch.waves_per_sm = Tidy(metrics.Number({"launch__waves_per_multiprocessor"}));
}

void SetOccupancyFigures(const RawMetrics& metrics, Launch& launch) {
  launch.achieved_occupancy_pct =
      Tidy(metrics.Number({"sm__warps_active.avg.pct_of_peak_sustained_active"}));
  launch.theoretical_occupancy_pct =
      Tidy(metrics.Number({"sm__maximum_warps_per_active_cycle_pct"}));
  const BlockLimits limits{.warps = metrics.Whole({"launch__occupancy_limit_warps"}),
                           .blocks = metrics.Whole({"launch__occupancy_limit_blocks"}),
                           .barriers = metrics.Whole({"launch__occupancy_limit_barriers"}),
                           .registers = metrics.Whole({"launch__occupancy_limit_registers"}),
                           .shared_memory = metrics.Whole({"launch__occupancy_limit_shared_mem"})};
  Count least;
  // On a tie the first wins: saving registers cannot help where the slots are full too.
  for (const std::string_view name :
       {"warps", "blocks", "barriers", "registers", "shared_memory"}) {
    const Count blocks = limits.Of(name);
    if (!blocks) continue;
    if (least && least <= blocks) continue;
    least = blocks;
    launch.occupancy_limiter = name;
  }
  if (least) launch.occupancy_limits = limits;
  if (!launch.waves_per_sm && launch.grid_size && launch.sm_count > 0 && least > 0)
    launch.waves_per_sm = Tidy(static_cast<double>(*launch.grid_size) /
                               static_cast<double>(*launch.sm_count) / static_cast<double>(*least));
}

std::string BusiestPipe(const RawMetrics& metrics) {
  std::string_view busiest;
  Figure most = 0;
  for (const std::string_view name :
       Split(metrics["breakdown:sm__throughput.avg.pct_of_peak_sustained_elapsed"].text(), ',')) {
    // The shared pipe is the sum of the tensor and fp64 pipes, which say more.
    if (const Figure busy = metrics.Number({name}); busy > most && !Contains(name, "pipe_shared")) {
      most = busy;
      busiest = name;
    }
  }
  if (busiest.empty()) return {};
  if (Contains(busiest, "pipe_"))
    return std::string(Before(Before(After(busiest, "pipe_"), "."), "_"));
  if (ContainsAny(busiest, {"issue_active", "inst_executed"})) return "issue";
  return ContainsAny(busiest, {"mio", "memory"}) ? "lsu" : std::string(Before(busiest, "__"));
}

void SetThroughputs(const RawMetrics& metrics, Launch& launch) {
  const auto of_peak = [&](std::string_view metric) {
    return Tidy(metrics.Number({Format("{}.avg.pct_of_peak_sustained_elapsed", metric),
                                Format("{}.avg.pct_of_peak_sustained_active", metric)}));
  };
  launch.compute_throughput_pct = of_peak("sm__throughput");
  launch.memory_throughput_pct = of_peak("gpu__compute_memory_throughput");
  launch.dram_throughput_pct = of_peak("gpu__dram_throughput");
  if (!launch.dram_throughput_pct) launch.dram_throughput_pct = of_peak("dram__throughput");
  launch.l1_throughput_pct = of_peak("l1tex__throughput");
  launch.l2_throughput_pct = of_peak("lts__throughput");
  launch.matrix_throughput_pct = of_peak("sm__pipe_tensor_cycles_active");
  launch.busiest_pipe = BusiestPipe(metrics);
  launch.l1_hit_rate_pct = Tidy(metrics.Number({"l1tex__t_sector_hit_rate.pct"}));
  launch.l2_hit_rate_pct = Tidy(metrics.Number({"lts__t_sector_hit_rate.pct"}));
  launch.dram_read_bytes = metrics.Whole({"dram__bytes_read.sum", "dram__bytes_op_read.sum"});
  launch.dram_write_bytes = metrics.Whole({"dram__bytes_write.sum", "dram__bytes_op_write.sum"});
}

std::optional<StallShares> StallReasons(const RawMetrics& metrics) {
  // These are shares already, so a few of them can stand alone.
  auto amounts = metrics.Between("smsp__warp_issue_stalled_", "_per_warp_active.pct");
  double whole = amounts.empty() ? 0 : 100;
  for (const auto& [prefix, suffix] :
       {std::pair{"smsp__average_warps_issue_stalled_", "_per_issue_active.ratio"},
        {"smsp__average_warp_latency_issue_stalled_", ".ratio"},
        {"smsp__pcsamp_warps_issue_stalled_", ""}}) {
    if (whole > 0) break;
    amounts = metrics.Between(prefix, suffix);
    std::erase_if(amounts,
                  [](const auto& amount) { return amount.first.ends_with("_not_issued"); });
    // Shares of only some reasons would be too large.
    constexpr size_t kFewestOfAFullSet = 12;
    if (amounts.size() < kFewestOfAFullSet) continue;
    for (const auto& amount : amounts) whole += amount.second;
  }
  std::erase_if(amounts, [](const auto& amount) { return amount.first == "selected"; });
  // The sampler's name for it has an "s".
  for (auto& [name, amount] : amounts) {
    if (name == "no_instructions") name.remove_suffix(1);
  }
  return LeadingShares(amounts, whole, kMaxStallReasons);
}

// Empty where there was work that no counter records.
std::optional<KeyedList<double>> FlopsByType(const RawMetrics& metrics, const Launch& launch) {
  std::map<std::string, double> flops;
  const auto executed = [&](std::string_view opcode) -> Figure {
    const std::string name = Format("sass_thread_inst_executed_op_{}_pred_on.sum", opcode);
    if (const Figure count = metrics.Number({"smsp__" + name, "sm__" + name})) return count;
    const Figure rate = metrics.Number({Format("smsp__{}.per_cycle_elapsed", name)});
    const Figure cycles = metrics.Number({"smsp__cycles_elapsed.avg", "gpc__cycles_elapsed.max"});
    return rate && cycles ? Figure(*rate * *cycles) : std::nullopt;
  };
  for (const auto& [letter, type] : {std::pair{'f', "fp32"}, {'d', "fp64"}}) {
    const Figure fused = executed(Format("{}fma", letter));
    const Figure added = executed(Format("{}add", letter));
    const Figure multiplied = executed(Format("{}mul", letter));
    if (fused && added && multiplied)
      flops[type] = (2 * *fused) + *added + *multiplied;
    else if (fused || added || multiplied)
      return std::nullopt;
  }
  bool counts_tensor_work = false;
  // "fp16_dst_fp32" is a part of "fp16", and follows it.
  std::string whole;
  for (const auto& [path, count] : metrics.Between("sm__ops_path_tensor_src_", ".sum")) {
    if (Contains(path, "sparsity") || (!whole.empty() && path.starts_with(whole))) continue;
    whole = Format("{}_", path);
    flops[std::string(Before(path, "_"))] += count;
    counts_tensor_work = true;
  }
  if (flops.empty() || (launch.matrix_throughput_pct > 0 && !counts_tensor_work))
    return std::nullopt;
  KeyedList<double> by_type;
  for (const auto& [type, count] : flops) {
    if (count > 0) by_type.emplace_back(type, std::round(count));
  }
  return by_type;
}

Figure Excess(Figure actual, Figure ideal) {
  if (!actual || !ideal) return std::nullopt;
  return ShareOf(std::max(*actual - *ideal, 0.0), actual).value_or(0);
}

void SetAccessPatterns(const RawMetrics& metrics, Launch& launch) {
  launch.excess_global_access_pct =
      Excess(metrics.Number({"memory_l2_theoretical_sectors_global"}),
             metrics.Number({"memory_l2_theoretical_sectors_global_ideal"}));
  if (!launch.excess_global_access_pct &&
      metrics.Number({"derived__memory_l2_theoretical_sectors_global_excessive"}) == 0)
    launch.excess_global_access_pct = 0;

  const Figure wavefronts = metrics.Number({"l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"});
  launch.bank_conflict_pct = Excess(metrics.Number({"memory_l1_wavefronts_shared"}),
                                    metrics.Number({"memory_l1_wavefronts_shared_ideal"}));
  // The hardware's own counter comes last, because it also counts waits for other traffic.
  if (const Figure conflicts =
          metrics.Number({"derived__memory_l1_wavefronts_shared_excessive",
                          "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"});
      !launch.bank_conflict_pct && conflicts)
    launch.bank_conflict_pct = conflicts == 0 ? 0 : ShareOf(conflicts, wavefronts);

  if (const Figure lanes = metrics.Number({"smsp__thread_inst_executed_per_inst_executed.ratio"});
      lanes > 0)
    launch.active_threads_pct = ShareOf(lanes, kWarpSize);

  const auto sectors = [&](std::string_view space) -> Figure {
    const Figure loads =
        metrics.Number({Format("l1tex__t_sectors_pipe_lsu_mem_{}_op_ld.sum", space)});
    const Figure stores =
        metrics.Number({Format("l1tex__t_sectors_pipe_lsu_mem_{}_op_st.sum", space)});
    return loads && stores ? Figure(*loads + *stores) : std::nullopt;
  };
  if (const auto [local, global] = std::pair(sectors("local"), sectors("global")); local && global)
    launch.local_traffic_pct = ShareOf(local, *local + *global).value_or(0);
}

// The 35.2 of "... about 35.2% of the total", with either decimal mark.
Figure PercentBefore(std::string_view message, std::string_view label) {
  if (!Contains(message, label)) return std::nullopt;
  const std::string_view before = Before(message, label);
  return ParsePercent(before.substr(before.find_last_not_of("0123456789.,") + 1));
}

std::string_view StallNamedIn(std::string_view message) {
  static constexpr auto kPhrases = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"scoreboard dependency on a L1TEX", "long_scoreboard"},
       {"scoreboard dependency on a MIO", "short_scoreboard"},
       {"scoreboard dependency on an MIO", "short_scoreboard"},
       {"(LG)", "lg_throttle"},
       {"local/global instruction queue", "lg_throttle"},
       {"waiting for the MIO", "mio_throttle"},
       {"sibling warps", "barrier"},
       {"fixed latency execution", "wait"},
       {"execution pipe to be available", "math_pipe_throttle"},
       {"not being selected", "not_selected"},
       {"immediate constant cache", "imc_miss"},
       {"instruction cache miss", "no_instruction"},
       {"memory barrier", "membar"},
       {"after EXIT", "drain"}});
  const std::string_view first_sentences = Before(message, "represents about");
  for (const auto& [phrase, name] : kPhrases) {
    if (Contains(first_sentences, phrase)) return name;
  }
  return {};
}

// The details page prints some figures only inside its rules' sentences.
void TakeFiguresFromRules(const std::vector<Recommendation>& recommendations, Launch& launch) {
  std::vector<std::pair<std::string_view, double>> stalls;
  for (const Recommendation& rule : recommendations) {
    const Figure share = PercentBefore(rule.message, "% of the total");
    if (!share) continue;
    if (!launch.excess_global_access_pct && Contains(rule.message, "excessive sectors"))
      launch.excess_global_access_pct = share;
    if (!launch.bank_conflict_pct && Contains(rule.message, "excessive wavefronts"))
      launch.bank_conflict_pct = share;
    if (const std::string_view name = StallNamedIn(rule.message);
        !name.empty() && Contains(rule.message, "stalled"))
      stalls.emplace_back(name, *share);
  }
  if (!launch.stall_reasons && !stalls.empty())
    launch.stall_reasons = LeadingShares(stalls, 100, kMaxStallReasons);
}

// Links are stored as "@section:Id:Title@" and "@url:Title:https://...@".
std::string WithoutMarkup(std::string_view message) {
  std::string text;
  while (Contains(message, "@")) {
    text += Before(message, "@");
    message = After(message, "@");
    const std::string_view link = Before(message, "@");
    if (!StartsWithAny(link, {"section:", "url:", "metric:", "source:", "breakdown:"})) {
      text += '@';
      continue;
    }
    const std::string_view fields = After(link, ":");
    if (link.starts_with("url:"))
      text += Format("{} ({})", Before(fields, ":"), After(fields, ":"));
    else
      text += fields.substr(fields.rfind(':') + 1);
    message = After(message, "@");
  }
  return text.append(message);
}

void SetRecommendations(const std::vector<Recommendation>& recommendations, Launch& launch) {
  std::vector<ProfilerAdvice>& list = launch.recommendations.emplace();
  list.reserve(recommendations.size());
  for (const Recommendation& rule : recommendations) {
    if (!rule.speedup_is_local)
      launch.estimated_speedup_pct = std::max(launch.estimated_speedup_pct, Tidy(rule.speedup_pct));
    std::optional<SpeedupScope> scope;
    if (rule.speedup_pct)
      scope = rule.speedup_is_local ? SpeedupScope::kLocal : SpeedupScope::kGlobal;
    list.push_back({.rule = rule.rule,
                    .section = rule.section,
                    .kind = EnumNamed<AdviceKind>(rule.kind),
                    .message = WithoutMarkup(rule.message),
                    .speedup_pct = Tidy(rule.speedup_pct),
                    .speedup_scope = scope});
  }
}

}  // namespace

Figure ParsePercent(std::string_view text) {
  std::string digits(Trim(Before(text, "%")));
  std::ranges::replace(digits, ',', '.');
  return NumberFormat().Parse(digits);
}

void AddNcuLaunch(NcuResult result, const ReadOptions& options, Contents& contents) {
  Launch& launch = result.launch;
  const RawMetrics& metrics = result.metrics;
  launch.vendor = Vendor::kNvidia;
  launch.wave_size = kWarpSize;
  if (launch.function_name.empty()) launch.function_name = FunctionName(launch.kernel_name);
  if (const Figure nanoseconds =
          metrics.Number({"gpu__time_duration.sum", "gpu__time_duration.avg"}))
    launch.duration_us = Tidy(*nanoseconds / 1000);
  SetDevice(metrics, options, launch);
  SetShape(metrics, launch);
  SetOccupancyFigures(metrics, launch);
  SetThroughputs(metrics, launch);
  SetAccessPatterns(metrics, launch);
  launch.stall_reasons = StallReasons(metrics);
  launch.flops_by_type = FlopsByType(metrics, launch);
  TakeFiguresFromRules(result.recommendations, launch);
  SetRecommendations(result.recommendations, launch);
  launch.metrics = metrics.Choose(options.metrics);
  contents.launches.push_back(std::make_unique<Launch>(std::move(launch)));
}

}  // namespace kw
