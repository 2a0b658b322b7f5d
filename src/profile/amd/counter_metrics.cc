// Counters mean what ROCm's "MI300 and MI200 series performance counters" says. docs/profiles.md
// lists each formula. SQ counters of wave and instruction time count in units of four cycles.
#include <algorithm>
#include <cmath>

#include "hardware/amd_occupancy.h"
#include "model/findings/limits.h"
#include "profile/amd/counters.h"
#include "support/text.h"

namespace kw {
namespace {

// Arithmetic in which anything unknown makes the result unknown.
Figure Sum(Figure a, Figure b) { return a && b ? Figure(*a + *b) : std::nullopt; }
Figure Product(Figure a, Figure b) { return a && b ? Figure(*a * *b) : std::nullopt; }
Figure Quotient(Figure a, Figure b) { return a && b > 0 ? Figure(*a / *b) : std::nullopt; }
// The first that is known, rounded.
Figure Either(Figure a, Figure b) { return Tidy(a ? a : b); }
Figure AsFigure(Count count) { return count ? Figure(static_cast<double>(*count)) : std::nullopt; }
Count AsCount(Figure figure) {
  return figure >= 0 && figure < 0x1p53 ? Count(std::llround(*figure)) : std::nullopt;
}
Figure Complement(Figure percent) {
  return percent ? Tidy(std::max(100 - *percent, 0.0)) : std::nullopt;
}

// The clock of the shader engines while they had waves. GRBM_GUI_ACTIVE also counts the profiler's
// own work around a dispatch, which can be ten times a short kernel.
Figure BusyCycles(const RawMetrics& counters, const AmdAgent& agent) {
  const Figure busy = Quotient(counters.Number({"sq_busy_cycles"}), AsFigure(agent.shader_engines));
  return busy && agent.architecture.starts_with("gfx9")
             ? busy
             : Quotient(counters.Number({"grbm_gui_active"}), AsFigure(agent.dies));
}

void SetDramBytes(const RawMetrics& counters, const AmdAgent& agent, Launch& launch) {
  const auto requests = [&](std::string_view kind) {
    return counters.Number({Format("tcc_ea_{}_sum", kind), Format("tcc_ea0_{}_sum", kind)});
  };
  // From gfx942 a read may be of 128 bytes, and each generation counts those differently.
  Figure long_reads = requests("rdreq_128b");
  if (!long_reads && StartsWithAny(agent.architecture, {"gfx940", "gfx941", "gfx942"}))
    long_reads = counters.Number({"tcc_bubble_sum"});
  if (IsOneOf(agent.architecture, {"gfx908", "gfx90a"})) long_reads = 0;
  // Every request counts as 64 bytes, and then the short and the long ones are corrected: 10 reads,
  // of which 2 are short and 3 long, are 640 - 64 + 192 bytes. A write is 32 bytes or 64.
  const Figure read = Sum(Sum(Product(requests("rdreq"), 64), Product(requests("rdreq_32b"), -32)),
                          Product(long_reads, 64));
  const Figure written = Product(Sum(requests("wrreq"), requests("wrreq_64b")), 32);
  // ROCm's own derived figures are in KiB.
  const Figure fetched = Product(counters.Number({"fetch_size", "fetchsize"}), 1024);
  const bool is_doubtful = agent.architecture == "gfx950";
  launch.dram_read_bytes = AsCount(is_doubtful ? Either(read, fetched) : Either(fetched, read));
  if (is_doubtful && fetched && !read)
    launch.notes.emplace_back(
        "Before 2026, ROCm's FETCH_SIZE missed the length of gfx950's 128-byte reads, so the bytes "
        "read may be up to twice as many.");
  launch.dram_write_bytes =
      AsCount(Either(Product(counters.Number({"write_size", "writesize"}), 1024), written));
}

void SetThroughputs(const RawMetrics& counters, const AmdAgent& agent, Launch& launch) {
  const Figure cycles = BusyCycles(counters, agent);
  const Figure cu_cycles = Product(cycles, AsFigure(agent.compute_units));
  const Figure valu = Either(counters.Number({"valubusy"}),
                             ShareOf(counters.Number({"sq_active_inst_valu"}), cu_cycles));
  launch.matrix_throughput_pct =
      Either(counters.Number({"mfmautil"}),
             ShareOf(counters.Number({"sq_valu_mfma_busy_cycles"}), Product(cu_cycles, 4)));
  // An idle matrix unit says nothing about the VALU.
  if (valu || launch.matrix_throughput_pct > kBusyPct)
    launch.compute_throughput_pct = std::max(valu, launch.matrix_throughput_pct);
  if (launch.compute_throughput_pct)
    launch.busiest_pipe = launch.matrix_throughput_pct > valu ? "matrix" : "valu";

  const Figure microseconds = Either(launch.duration_us, Quotient(cycles, agent.clock_mhz));
  const Figure bytes = Sum(AsFigure(launch.dram_read_bytes), AsFigure(launch.dram_write_bytes));
  launch.dram_throughput_pct =
      ShareOf(Quotient(bytes, microseconds), Product(agent.bandwidth_gb_s, 1000));
  launch.l1_throughput_pct = Either(counters.Number({"memunitbusy"}),
                                    ShareOf(counters.Number({"ta_ta_busy_sum"}), cu_cycles));
  if (launch.dram_throughput_pct && launch.l1_throughput_pct)
    launch.memory_throughput_pct = std::max(launch.dram_throughput_pct, launch.l1_throughput_pct);
}

// A vector instruction works on 64 lanes, and a count of matrix operations stands for 512. A sum of
// only some kinds would pass for all of the work.
void SetFlops(const RawMetrics& counters, Launch& launch) {
  const auto count = [&](std::string_view kind, std::string_view type) {
    return counters.Number({Format("sq_insts_valu_{}_{}", kind, type)});
  };
  const auto vector = [&](std::string_view type) {
    return Product(Sum(Sum(count("add", type), count("mul", type)),
                       Sum(count("trans", type), Product(count("fma", type), 2))),
                   64);
  };
  const auto matrix = [&](std::string_view type) { return Product(count("mfma_mops", type), 512); };
  KeyedList<double> flops;
  for (const auto& [type, total] :
       {std::pair<const char*, Figure>{"fp64", Sum(vector("f64"), matrix("f64"))},
        {"fp32", Sum(vector("f32"), matrix("f32"))},
        {"fp16", Sum(vector("f16"), matrix("f16"))},
        {"bf16", matrix("bf16")},
        // Only some GPUs and releases have these. One counter takes 6 and 4 bits together.
        {"fp8", matrix("f8").value_or(0)},
        {"int8", matrix("i8").value_or(0)},
        {"fp4", matrix("f6f4").value_or(0)}}) {
    if (!total) return;
    if (total > 0) flops.emplace_back(type, *total);
  }
  // The matrix unit worked in a type whose counter is missing.
  if (launch.matrix_throughput_pct > 0 &&
      std::ranges::none_of(counters.Between("sq_insts_valu_mfma_mops_", ""),
                           [](const auto& operations) { return operations.second > 0; }))
    return;
  launch.flops_by_type = std::move(flops);
}

void SetCaches(const RawMetrics& counters, Launch& launch) {
  const Figure hits = counters.Number({"tcc_hit_sum"});
  launch.l2_hit_rate_pct = Either(counters.Number({"l2cachehit"}),
                                  ShareOf(hits, Sum(hits, counters.Number({"tcc_miss_sum"}))));
  Figure misses = 0;
  for (const std::string_view kind : {"read", "write", "atomic_with_ret", "atomic_without_ret"})
    misses = Sum(misses, counters.Number({Format("tcp_tcc_{}_req_sum", kind)}));
  const Figure lookups = counters.Number({"tcp_total_cache_accesses_sum"});
  launch.l1_hit_rate_pct = Complement(ShareOf(misses, lookups));
  // One lookup can serve four lanes.
  launch.excess_global_access_pct =
      Complement(ShareOf(counters.Number({"tcp_total_accesses_sum"}), Product(lookups, 4)));
}

void SetWaveFigures(const RawMetrics& counters, Launch& launch) {
  const Figure wave_cycles = counters.Number({"sq_wave_cycles"});
  const Figure waiting = counters.Number({"sq_wait_any"});
  const Figure not_issued = counters.Number({"sq_wait_inst_any"});
  if (wave_cycles && waiting && not_issued)
    launch.stall_reasons =
        LeadingShares({{"dependency", *waiting}, {"issue", *not_issued}}, *wave_cycles, 2);
  const Figure lanes = Quotient(counters.Number({"sq_thread_cycles_valu"}),
                                counters.Number({"sq_active_inst_valu"}));
  launch.active_threads_pct =
      Either(counters.Number({"valuutilization"}), ShareOf(lanes, AsFigure(launch.wave_size)));
  const Figure conflicts = counters.Number({"sq_lds_bank_conflict"});
  const Figure per_access = counters.Number({"LdsBankConflict"});
  const Figure share = Either(ShareOf(conflicts, counters.Number({"sq_lds_idx_active"})),
                              ShareOf(per_access, Sum(per_access, 1)));
  // On CDNA the last is a share of all time, and so at most the share of LDS work.
  launch.bank_conflict_pct =
      conflicts == 0 ? 0 : Either(share, counters.Number({"ldsbankconflict"}));
}

void SetOccupancyFigures(const RawMetrics& counters, const AmdTarget* target, Count sgprs,
                         Launch& launch) {
  launch.achieved_occupancy_pct = Tidy(counters.Number({"occupancypercent"}));
  if (target == nullptr || target->limits == nullptr) return;
  const AmdLimits& limits = *target->limits;
  // Waves for each SIMD: four cycles a count, over four SIMDs.
  if (const Figure waves =
          Quotient(counters.Number({"sq_wave_cycles"}), counters.Number({"sq_busy_cu_cycles"}));
      waves && !limits.has_cu_mode)
    launch.achieved_occupancy_pct = ShareOf(waves, limits.wave_slots);
  if (!launch.block_size || !launch.registers_per_thread || !launch.shared_bytes) return;
  const AmdOccupancy occupancy =
      HardwareOccupancy(limits, {.wave_size = launch.wave_size == 32 ? 32 : 64,
                                 .workgroup_size = *launch.block_size,
                                 .vgprs = *launch.registers_per_thread,
                                 .sgprs = sgprs.value_or(0),
                                 .lds_bytes = *launch.shared_bytes});
  if (occupancy.workgroups_per_cu == 0) return;  // It ran, so the file's counts are wrong.
  launch.theoretical_occupancy_pct = occupancy.percent;
  launch.occupancy_limiter = occupancy.limiter;
  // In WGP mode two CUs share the workgroups.
  const Figure resident = Product(AsFigure(launch.sm_count),
                                  occupancy.workgroups_per_cu / (limits.has_cu_mode ? 2.0 : 1.0));
  launch.waves_per_sm = Tidy(Quotient(AsFigure(launch.grid_size), resident));
}

// Asks only for those that rocprofv3 defines for the architecture.
void SetMissingCounters(const RawMetrics& counters, Launch& launch) {
  const bool is_rdna = StartsWithAny(launch.architecture, {"gfx10", "gfx11", "gfx12"});
  const bool is_mi300 = StartsWithAny(launch.architecture, {"gfx94", "gfx95"});
  const bool has_mfma_counter =
      is_mi300 || launch.architecture.empty() || launch.architecture == "gfx90a";
  const auto ask_unless = [&](bool is_known, std::string_view names) {
    if (is_known) return;
    for (const std::string_view name : Split(names, ' ')) {
      if (!counters.Number({Lowercase(name)})) launch.missing_sections.emplace_back(name);
    }
  };
  ask_unless(is_rdna || launch.compute_throughput_pct, "VALUBusy");
  ask_unless(!has_mfma_counter || launch.matrix_throughput_pct, "MfmaUtil");
  ask_unless(launch.dram_read_bytes.has_value(), "FETCH_SIZE");
  ask_unless(launch.dram_write_bytes.has_value(), "WRITE_SIZE");
  ask_unless(launch.l1_throughput_pct.has_value(),
             is_mi300 ? "TA_TA_BUSY_sum SQ_BUSY_CYCLES" : "MemUnitBusy");
  ask_unless(launch.achieved_occupancy_pct.has_value(), "OccupancyPercent");
  ask_unless(is_rdna || launch.active_threads_pct, "VALUUtilization");
  ask_unless(launch.stall_reasons.has_value(), "SQ_WAVE_CYCLES SQ_WAIT_ANY SQ_WAIT_INST_ANY");
  ask_unless(launch.l2_hit_rate_pct.has_value(),
             is_mi300 ? "TCC_HIT_sum TCC_MISS_sum" : "L2CacheHit");
  ask_unless(is_rdna || launch.excess_global_access_pct,
             "TCP_TOTAL_ACCESSES_sum TCP_TOTAL_CACHE_ACCESSES_sum");
  ask_unless(launch.bank_conflict_pct.has_value(),
             is_rdna ? "LDSBankConflict" : "SQ_LDS_BANK_CONFLICT SQ_LDS_IDX_ACTIVE");
}

void NoteUnknownHardware(const AmdAgent& agent, Launch& launch) {
  if (!agent.note.empty()) launch.notes.push_back(agent.note);
  if (agent.architecture.empty()) {
    launch.notes.push_back(Format(
        "The file does not say which GPU ran it. Keep agent_info.csv or sysinfo.csv beside it, or "
        "give {}.",
        agent.note.empty() ? "--gpu" : "an AMD GPU to --gpu"));
  } else if (!agent.compute_units) {
    launch.notes.emplace_back(
        "The number of CUs is unknown. Keep agent_info.csv or sysinfo.csv beside it, or give --gpu "
        "a product's name.");
  } else if (!agent.bandwidth_gb_s && launch.dram_read_bytes && launch.dram_write_bytes) {
    launch.notes.emplace_back(
        "The peak bandwidth of DRAM is unknown. Give --gpu the product's name.");
  }
}

}  // namespace

void ApplyAmdCounters(const RawMetrics& counters, const AmdAgent& agent, Count sgprs,
                      Launch& launch) {
  launch.gpu = agent.name;
  launch.architecture = agent.architecture;
  launch.sm_count = agent.compute_units;
  const AmdTarget* target = FindAmdTarget(agent.architecture);
  if (!launch.wave_size && target != nullptr) launch.wave_size = target->family->native_wave_size();
  SetDramBytes(counters, agent, launch);
  SetThroughputs(counters, agent, launch);
  SetFlops(counters, launch);
  SetCaches(counters, launch);
  SetWaveFigures(counters, launch);
  SetOccupancyFigures(counters, target, sgprs, launch);
  SetMissingCounters(counters, launch);
  NoteUnknownHardware(agent, launch);
}

}  // namespace kw
