#include "render/kernel_card.h"

#include <algorithm>

#include "model/kernel_occupancy.h"
#include "render/listing.h"
#include "render/table.h"
#include "render/verdicts.h"
#include "support/arithmetic.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using Kind = Column::Kind;
using Object = Value::Object;

constexpr int kLabelWidth = 14;
constexpr size_t kMaxLoops = 8;
constexpr size_t kMaxCalls = 8;
constexpr size_t kMaxWaits = 6;

std::string Spaced(std::string_view name) {
  std::string text = Printable(name);
  std::ranges::replace(text, '_', ' ');
  return text;
}

std::string LimiterText(std::string_view limiter) {
  if (limiter == "vgprs") return "VGPRs";
  if (limiter == "sgprs") return "SGPRs";
  if (limiter == "lds") return "LDS";
  if (IsOneOf(limiter, {"warps", "blocks"}))
    return Format("the number of {} that an SM holds", limiter);
  return Spaced(limiter);
}

// "8 × 16 B, 2 × 4 B"
std::string WidthsText(const std::optional<InstructionCounts>& by_width) {
  std::vector<std::string> parts;
  for (const auto& [bytes, count] : KnownItems(by_width))
    parts.insert(parts.begin(), Format("{} × {} B", Shown(count), Printable(bytes)));
  return Join(parts, ", ");
}

std::string NamedCounts(const std::optional<InstructionCounts>& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : KnownItems(counts))
    parts.push_back(Format("{} × {}", Shown(count), Printable(name)));
  return Join(parts, ", ");
}

// Of any record with `offset` and `source`.
template <typename Place>
std::string PlaceText(const Place& place) {
  if (place.source.empty()) return Format("{:#x}", place.offset);
  return Format("{:#x} ({})", place.offset, Printable(FileNameOf(place.source)));
}

// The first `most` of `items` once they are ranked by `rank`, back in the order of the code.
template <typename Item, typename Order, typename Rank>
void KeepFirstBy(const Order& order, const Rank& rank, size_t most,
                 std::vector<const Item*>& items) {
  std::ranges::stable_sort(items, order, rank);
  items.resize(std::min(items.size(), most));
  std::ranges::sort(items);
}

Value::Object LoopRow(const KernelLoop& loop) {
  std::string name = Grouped(loop.id);
  if (loop.parent) name += " in " + Grouped(*loop.parent);
  if (loop.is_main) name += " main";
  return {{"loop", name},
          {"at", PlaceText(loop)},
          {"instrs", loop.instructions},
          {"matrix", loop.mix[InstructionClass::kMatrix]},
          {"FLOPs", loop.matrix_flops},
          {"global B", loop.global_load_bytes + loop.global_store_bytes},
          {"LDS B", loop.lds_bytes},
          {"stalls", loop.full_stalls},
          {"cycles ≥", loop.min_cycles},
          {"bound by", TextOrNull(NameOf(loop.binding_unit))}};
}

std::string UnitCyclesText(const KernelLoop& loop) {
  std::vector<std::string> units;
  for (const auto& [unit, cycles] : ToObject(loop.unit_cycles))
    units.push_back(Format("{} {}", Spaced(unit), Shown(cycles)));
  std::string text = "Main loop's cycles by unit: " + Join(units, ", ");
  if (loop.has_branches)
    text += ". It branches: cycles follow the cheapest path, and the counts cover all paths.";
  return text;
}

// How well the work before a wait hides the latency of what it waits for.
int64_t Cover(const KernelWait* wait) {
  // Global memory takes ten times as long as LDS, so the same work hides less of it.
  constexpr int kOnChipAdvantage = 10;
  const WaitedOperation& nearest = wait->operations.front();
  const bool is_on_chip = StartsWithAny(nearest.mnemonic, {"ds_", "s_"});
  return (nearest.instructions_between + 1) * (is_on_chip ? kOnChipAdvantage : 1);
}

class Card {
 public:
  Card(const Kernel& kernel, const Terminal& terminal) : kernel_(kernel), terminal_(terminal) {}

  std::string Whole() {
    Title();
    if (kernel_.called_by.empty()) {
      Occupancy();
      Resources();
    } else {
      Line("Called by", ShortName(kernel_.called_by));
    }
    NvidiaSpills();
    Registers();
    Instructions();
    Calls();
    Loops();
    MainLoopWaits();
    Triton();
    Verdicts();
    return std::move(text_);
  }

  std::string OccupancyOnly() {
    Occupancy();
    Resources();
    if (!kernel_.is_nvidia())
      Line("VGPRs", Format("{}, allocated as {}", Shown(kernel_.vgpr_count),
                           Shown(kernel_.vgprs_allocated)));
    return std::move(text_);
  }

 private:
  void Line(std::string_view label, std::string_view content) {
    text_ +=
        Format("{}{}{}\n", terminal_.Paint(Tone::kStrong, label),
               std::string(kLabelWidth - label.size(), ' '), terminal_.Wrap(content, kLabelWidth));
  }

  void Section(std::string_view title, std::string_view remark = {}) {
    text_ += Format(
        "\n{}{}{}\n", terminal_.Paint(Tone::kStrong, title),
        remark.empty() ? "" : std::string(std::max<int>(kLabelWidth - DisplayWidth(title), 2), ' '),
        remark);
  }

  void Title() {
    std::vector<std::string> facts{kernel_.architecture.empty() ? "unknown target"
                                                                : Printable(kernel_.architecture)};
    if (!kernel_.target_features.empty()) facts[0] += ":" + Printable(kernel_.target_features);
    if (!kernel_.runs_on.empty()) facts[0] += ", run on " + Printable(kernel_.runs_on);
    facts.push_back(
        Spaced(kernel_.source_type) +
        (kernel_.code_object_version ? Format(" v{}", *kernel_.code_object_version) : ""));
    facts.push_back(Printable(kernel_.member.empty()
                                  ? kernel_.file_path
                                  : Format("{} ({})", kernel_.file_path, kernel_.member)));
    text_ += Format("{}\n{}\n\n",
                    terminal_.Paint(Tone::kStrong, Printable(Demangle(kernel_.kernel_name))),
                    terminal_.Paint(Tone::kFaint, Join(facts, " · ")));
  }

  std::string OccupancyText() const {
    const std::string limiter = LimiterText(kernel_.occupancy_limiter);
    if (kernel_.occupancy == 0 || kernel_.blocks_per_sm == 0)
      return Format("cannot launch with {} threads, because of its {}",
                    Shown(kernel_.workgroup_size), limiter);
    const std::string limit = kernel_.occupancy_pct == 100 ? "" : ", limited by " + limiter;
    if (kernel_.blocks_per_sm)
      return Format("{}%, {} per SM, {} per scheduler{}", Shown(kernel_.occupancy_pct),
                    Counted(*kernel_.blocks_per_sm, "block"),
                    Counted(kernel_.occupancy.value_or(0), "warp"), limit);
    if (!kernel_.occupancy && kernel_.compiler_occupancy)
      return Format("- (LLVM says {})", *kernel_.compiler_occupancy);
    if (!kernel_.occupancy) return "-";
    return Format("{} of {} waves per SIMD{}{}", *kernel_.occupancy, Shown(kernel_.max_occupancy),
                  limit,
                  kernel_.compiler_occupancy && kernel_.compiler_occupancy != kernel_.occupancy
                      ? Format(" (LLVM says {})", *kernel_.compiler_occupancy)
                      : "");
  }

  void Occupancy() {
    const std::optional<KeyedList<double>> by_size = OccupancyByBlockSize(kernel_);
    Line("Occupancy", !kernel_.occupancy_pct && by_size
                          ? "depends on the launch size, which --workgroup-size sets"
                          : OccupancyText());
    if (!kernel_.occupancy_next_step.empty())
      Line("Next step", Printable(kernel_.occupancy_next_step));
    if (!by_size) return;
    std::string sizes = "threads";
    std::string percents = "percent";
    for (const auto& [size, percent] : *by_size) {
      sizes += PadLeft(size, 6);
      percents += Format("{:6.0f}", percent);
    }
    text_ += Format("{0}{1}\n{0}{2}\n", std::string(kLabelWidth, ' '), sizes, percents);
  }

  static std::string MemoryText(Count fixed, Count dynamic) {
    if (!fixed && !dynamic) return "-";
    std::string total = Grouped(fixed.value_or(0) + dynamic.value_or(0)) + " B";
    if (!dynamic) return total + " static";
    if (dynamic == 0) return total;
    return fixed > 0 ? Format("{} ({} static, {} dynamic)", total, Shown(fixed), Shown(dynamic))
                     : total + " dynamic";
  }

  void Resources() {
    const bool nvidia = kernel_.is_nvidia();
    std::string launch = "-";
    if (kernel_.workgroup_size) {
      launch =
          Format("{} threads{}", Shown(kernel_.workgroup_size),
                 kernel_.workgroup_size_source == WorkgroupSizeSource::kMaximum ? " at most" : "");
      if (kernel_.wave_size && *kernel_.wave_size > 0) {
        launch += Format(", {} of {}",
                         Counted(DivideCeil(*kernel_.workgroup_size, *kernel_.wave_size),
                                 nvidia ? "warp" : "wave"),
                         *kernel_.wave_size);
      }
      if (kernel_.workgroups_per_cu > 0)
        launch += Format("; {} per {}", Shown(kernel_.workgroups_per_cu),
                         kernel_.cu_mode == false ? "WGP" : "CU");
    }
    Line(nvidia ? "Block" : "Workgroup", launch);
    if (nvidia) {
      Line("Registers",
           Shown(kernel_.registers_per_thread) +
               (kernel_.max_registers > 0 && kernel_.max_registers < kMaxRegistersPerThread
                    ? ", capped at " + Shown(kernel_.max_registers)
                    : ""));
      Line("Shared memory", MemoryText(kernel_.shared_bytes, kernel_.dynamic_shared_bytes));
      if (kernel_.tensor_memory_columns > 0)
        Line("Tensor memory", Format("{} columns, of {} in an SM",
                                     Shown(kernel_.tensor_memory_columns), kTensorMemoryColumns));
    } else {
      Line("LDS", MemoryText(kernel_.static_lds_bytes, kernel_.dynamic_lds_bytes));
    }
    if (kernel_.scratch_bytes)
      Line(nvidia ? "Stack" : "Scratch",
           Format("{} B per thread{}", Shown(kernel_.scratch_bytes),
                  kernel_.dynamic_stack == true ? ", and a dynamic stack" : ""));
  }

  void NvidiaSpills() {
    if (!kernel_.is_nvidia() || !kernel_.spills()) return;
    if (kernel_.spills() == 0) return Line("Spills", "none");
    std::string text = Format("{}{}: {} B of stores, {} B of loads",
                              kernel_.spills_complete == false ? "at least " : "",
                              Counted(kernel_.spills().value_or(0), "register"),
                              Shown(kernel_.spill_store_bytes), Shown(kernel_.spill_load_bytes));
    if (kernel_.shared_spill_bytes > 0)
      text += Format(", and {} B of stores to shared memory", Shown(kernel_.shared_spill_bytes));
    Line("Spills", text);
  }

  void Calls() {
    if (!kernel_.called_functions || kernel_.called_functions->empty()) return;
    std::vector<CalledFunction> functions = *kernel_.called_functions;
    std::ranges::stable_sort(functions, std::greater(), [](const CalledFunction& function) {
      return std::pair(function.spills, function.instruction_count);
    });
    const size_t total = functions.size();
    functions.resize(std::min(total, kMaxCalls));
    Value::List rows;
    for (const CalledFunction& function : functions)
      rows.emplace_back(Object{{"instrs", function.instruction_count},
                               {"spills", function.spills},
                               {"function", ShortName(function.name)}});
    const std::string scope = total > kMaxCalls ? Format("{} of {}, ", kMaxCalls, total) : "";
    Section("Calls",
            terminal_.Paint(Tone::kFaint, scope + "counted above; --kernel NAME shows one"));
    text_ += TextTable(Table::Of({{"instrs", "", Kind::kNumber},
                                  {"spills", "", Kind::kNumber},
                                  {"function", "", Kind::kName}},
                                 rows),
                       terminal_, 2);
  }

  void Registers() {
    if (kernel_.is_nvidia() ||
        (!kernel_.vgprs_allocated && !kernel_.vgpr_count && !kernel_.vgprs_referenced))
      return;
    const LivePeaks peaks = kernel_.live_peaks != nullptr ? *kernel_.live_peaks : LivePeaks();
    const auto row = [&](const char* name, const std::optional<LivePeak>& peak, Value stated,
                         Value allocated, Count referenced, Count live, Value spills) {
      return Object{{"Registers", Format("  {}", name)},
                    {"stated", std::move(stated)},
                    {"allocated", std::move(allocated)},
                    {"referenced", referenced},
                    {"live", live},
                    {"spilled", std::move(spills)},
                    {"live peak at", peak ? PlaceText(*peak) : ""}};
    };
    const bool has_agprs = kernel_.agpr_count > 0 || kernel_.agprs_referenced > 0;
    Value::List rows;
    if (has_agprs) {
      // Metadata and descriptor give one figure for both kinds.
      rows.emplace_back(Object{{"Registers", "  V+AGPR"},
                               {"stated", kernel_.vgpr_count},
                               {"allocated", kernel_.vgprs_allocated},
                               {"referenced", ""},
                               {"live", ""},
                               {"spilled", kernel_.vgpr_spills},
                               {"live peak at", ""}});
      rows.emplace_back(
          row("VGPR", peaks.vgprs, "", "", kernel_.vgprs_referenced, kernel_.vgprs_live, ""));
      rows.emplace_back(row("AGPR", peaks.agprs, kernel_.agpr_count, "", kernel_.agprs_referenced,
                            kernel_.agprs_live, ""));
    } else {
      rows.emplace_back(row("VGPR", peaks.vgprs, kernel_.vgpr_count, kernel_.vgprs_allocated,
                            kernel_.vgprs_referenced, kernel_.vgprs_live, kernel_.vgpr_spills));
    }
    rows.emplace_back(row("SGPR", peaks.sgprs, kernel_.sgpr_count, kernel_.sgprs_allocated,
                          kernel_.sgprs_referenced, kernel_.sgprs_live, kernel_.sgpr_spills));
    std::vector<Column> columns{{"Registers", PadRight("Registers", kLabelWidth - 2)}};
    for (const char* name : {"stated", "allocated", "referenced", "live", "spilled"})
      columns.push_back({name, "", Kind::kNumber});
    columns.push_back({"live peak at", "", Kind::kName, 1});
    text_ += '\n' + TextTable(Table::Of(columns, rows), terminal_);
  }

  std::string ClassDetail(InstructionClass kind) const {
    using enum InstructionClass;
    if (kind == kMatrix) return NamedCounts(kernel_.matrix_ops);
    if (kind == kGlobalLoad) return WidthsText(kernel_.global_loads_by_width);
    if (kind == kGlobalStore) return WidthsText(kernel_.global_stores_by_width);
    if (kind == kWait && kernel_.full_stalls) return Counted(*kernel_.full_stalls, "full stall");
    std::vector<std::string> parts;
    if (kind == kValu && kernel_.fma_count > 0) parts.push_back(Shown(kernel_.fma_count) + " FMA");
    if (kind == kValu && kernel_.packed_count > 0)
      parts.push_back(Shown(kernel_.packed_count) + " packed");
    if (kind == kValu && kernel_.accumulator_moves > 0)
      parts.push_back(Counted(kernel_.accumulator_moves.value_or(0), "accumulator move"));
    return Join(parts, ", ");
  }

  void Instructions() {
    if (!kernel_.instruction_count) {
      if (!KnownItems(kernel_.matrix_ops).empty()) Line("Matrix", NamedCounts(kernel_.matrix_ops));
      return;
    }
    std::string_view hedge = kernel_.unfollowed_calls > 0 ? "at least " : "";
    if (kernel_.undecoded_words > 0) hedge = "about ";
    Section("Instructions",
            Format("{}{}{}", hedge, Shown(kernel_.instruction_count),
                   kernel_.code_bytes ? Format(" in {} B", Shown(kernel_.code_bytes)) : " of PTX"));
    if (!kernel_.instruction_mix) return;
    for (size_t i = 0; i < kInstructionClassNames.size(); ++i) {
      const auto kind = static_cast<InstructionClass>(i);
      const int64_t count = (*kernel_.instruction_mix)[kind];
      if (count == 0) continue;
      const std::string figures =
          Format("  {:<14}{:>7} {:5.1f}%  ", Spaced(kInstructionClassNames[i]), Grouped(count),
                 Percent(count, *kernel_.instruction_count));
      text_ += figures + terminal_.Wrap(ClassDetail(kind), DisplayWidth(figures));
      text_.erase(text_.find_last_not_of(' ') + 1).push_back('\n');
    }
  }

  void Loops() {
    const size_t total = KnownItems(kernel_.loops).size();
    if (total == 0) return;
    std::vector<const KernelLoop*> loops;
    loops.reserve(total);
    for (const KernelLoop& loop : *kernel_.loops) loops.push_back(&loop);
    const auto weight = [](const KernelLoop* loop) {
      return std::pair(loop->is_main, loop->instructions);
    };
    KeepFirstBy(std::greater(), weight, kMaxLoops, loops);
    Value::List rows;
    for (const KernelLoop* loop : loops) rows.emplace_back(LoopRow(*loop));
    const std::string scope =
        total > kMaxLoops ? Format("the largest {} of {}; ", kMaxLoops, total) : "";
    Section("Loops",
            terminal_.Paint(Tone::kFaint, scope + "one wave, one pass; cycles are an estimate"));
    text_ += TextTable(Table::Of({{"loop"},
                                  {"at", "", Kind::kName},
                                  {"instrs", "", Kind::kNumber},
                                  {"matrix", "", Kind::kNumber, 1},
                                  {"FLOPs", "", Kind::kNumber, 3},
                                  {"global B", "", Kind::kNumber, 2},
                                  {"LDS B", "", Kind::kNumber, 2},
                                  {"stalls", "", Kind::kNumber, 1},
                                  {"cycles ≥", "", Kind::kNumber},
                                  {"bound by"}},
                                 rows),
                       terminal_, 2);
    if (const KernelLoop* main = kernel_.main_loop())
      text_ += Format("  {}\n", terminal_.Wrap(UnitCyclesText(*main), 2));
  }

  void MainLoopWaits() {
    std::vector<const KernelWait*> waits;
    for (const KernelWait& wait : KnownItems(kernel_.wait_sites)) {
      if (!wait.operations.empty() && kernel_.IsInMainLoop(wait.loop)) waits.push_back(&wait);
    }
    if (waits.empty()) return;
    const size_t total = waits.size();
    KeepFirstBy(std::less(), Cover, kMaxWaits, waits);
    Value::List rows;
    for (const KernelWait* wait : waits)
      rows.emplace_back(Object{
          {"at", PlaceText(*wait)}, {"wait", WaitLimitText(*wait)}, {"for", AwaitedText(*wait)}});
    Section("Waits",
            terminal_.Paint(
                Tone::kFaint,
                total > kMaxWaits
                    ? Format("the {} least covered of {} in the main loop; --listing shows all",
                             kMaxWaits, total)
                    : "in the main loop"));
    text_ +=
        TextTable(Table::Of({{"at", "", Kind::kName}, {"wait"}, {"for", "", Kind::kProse}}, rows),
                  terminal_, 2);
  }

  void Triton() {
    std::vector<std::string> parts;
    if (kernel_.num_warps) parts.push_back("num_warps " + Shown(kernel_.num_warps));
    if (kernel_.num_stages) parts.push_back("num_stages " + Shown(kernel_.num_stages));
    for (const std::string& shape : KnownItems(kernel_.tile_shapes))
      parts.push_back("dot " + Shown(shape));
    if (parts.empty()) return;
    text_ += '\n';
    Line("Triton", Join(parts, ", "));
    if (kernel_.source_type != "triton_ir") return;
    if (kernel_.lds_buffer_bytes) Line("Buffers", Shown(kernel_.lds_buffer_bytes) + " B");
    std::string_view label = "Layouts";
    for (const auto& [name, layout] : KnownItems(kernel_.layouts))
      Line(std::exchange(label, ""), Format("#{} = {}", Printable(name), Shown(layout)));
  }

  void Verdicts() {
    if (!kernel_.findings.empty()) Section("Findings");
    for (const Finding& finding : kernel_.findings) text_ += FindingText(finding, terminal_, 2);
    if (!kernel_.notes.empty()) Section("Notes");
    for (const std::string& note : kernel_.notes)
      text_ += Format("  {}\n", terminal_.Wrap(Printable(note), 2));
  }

  const Kernel& kernel_;
  const Terminal& terminal_;
  std::string text_;
};

}  // namespace

std::string KernelCard(const Kernel& kernel, const Terminal& terminal) {
  return Card(kernel, terminal).Whole();
}

std::string OccupancyCard(const Kernel& kernel, const Terminal& terminal) {
  return Card(kernel, terminal).OccupancyOnly();
}

}  // namespace kw
