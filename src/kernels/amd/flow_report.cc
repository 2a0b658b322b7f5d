#include "kernels/amd/flow_report.h"

#include <algorithm>

#include "isa/amd/adjacent_loads.h"
#include "isa/amd/liveness.h"
#include "isa/amd/loop_estimate.h"
#include "isa/amd/waits.h"
#include "support/objects.h"

namespace kw {
namespace {

using Object = Value::Object;

// A stall counts as straight after a load if at most this many instructions, and no matrix one, lie
// between.
constexpr int kLittleWork = 16;

Value LoopNumber(std::optional<int> loop) { return loop ? Value(*loop + 1) : Value(); }

// Instructions of one kind inside a loop.
struct Sites {
  void Add(int instruction) {
    if (count++ == 0 || instruction < first) first = instruction;
  }
  int64_t count = 0;
  int first = 0;
};

// What findings look for, in a loop's own blocks and not those of nested loops.
struct Hazards {
  Sites scratch_accesses;
  Sites fixed_scratch_accesses;    // As a spill is.
  Sites indexed_scratch_accesses;  // With an address in a VGPR, as in a private array.
  Sites accumulator_moves;
  Sites adjacent_loads;
  Sites narrow_loads;
  Sites stalls_after_load;
  bool polls = false;
};

class Reporter {
 public:
  Reporter(const Code& code, const KernelDescriptor& descriptor, const SourceLookup& source_at)
      : code_(code),
        descriptor_(descriptor),
        source_at_(source_at),
        flow_(BuildControlFlow(code)),
        waits_(MatchWaits(code, flow_)) {
    RegisterSet preloaded;
    preloaded.Add(0, descriptor.preloaded_vgprs);
    preloaded.Add(kFirstSgpr, descriptor.preloaded_sgprs);
    liveness_ = AnalyzeLiveness(code, flow_, preloaded);
  }

  Status Report(Depth depth, Kernel& kernel) const {
    kernel.basic_blocks = flow_.blocks.size();
    kernel.flow_complete = flow_.gaps.empty();
    for (const FlowGap& gap : flow_.gaps) {
      kernel.notes.push_back(
          Format("The flow is incomplete: {} at {:#x} hides part of it from the loop, liveness and "
                 "wait analyses.",
                 gap.cause, flow_.offsets[gap.instruction]));
    }
    ReportRegisters(kernel);
    NoteRegistersOutOfRange(kernel);
    ReportLoops(kernel);
    if (depth >= Depth::kDetail) kernel.wait_sites = WaitSites();
    if (depth >= Depth::kListing) {
      KW_TRY(kernel.listing, Listing());
    }
    return {};
  }

 private:
  Object Where(int instruction) const {
    const uint32_t offset = flow_.offsets[instruction];
    return {{"offset", offset}, {"source", TextOrNull(source_at_(offset))}};
  }

  std::optional<int> LoopOf(int instruction) const {
    return flow_.blocks[flow_.BlockOf(instruction)].loop;
  }

  void ReportRegisters(Kernel& kernel) const {
    const RegisterCounts referenced = liveness_.referenced.Count();
    kernel.vgprs_referenced = referenced.vgprs;
    kernel.agprs_referenced = referenced.agprs;
    kernel.sgprs_referenced = referenced.sgprs;
    Object peaks;
    const auto peak_of = [&](const char* name, uint16_t RegisterCounts::* file) -> int64_t {
      const auto peak = std::ranges::max_element(liveness_.live, {}, file);
      if (peak == liveness_.live.end() || (*peak).*file == 0) return 0;
      const int instruction = static_cast<int>(peak - liveness_.live.begin());
      peaks.push_back(
          {name, Merged(Where(instruction), {{"loop", LoopNumber(LoopOf(instruction))}})});
      return (*peak).*file;
    };
    kernel.vgprs_live = peak_of("vgprs", &RegisterCounts::vgprs);
    kernel.agprs_live = peak_of("agprs", &RegisterCounts::agprs);
    kernel.sgprs_live = peak_of("sgprs", &RegisterCounts::sgprs);
    kernel.live_peaks = std::move(peaks);
  }

  void NoteRegistersOutOfRange(Kernel& kernel) const {
    if (!descriptor_.vgprs || kernel.undecoded_words > 0) return;
    const auto end_of = [&](int first, int end) {
      while (end > first && !liveness_.referenced.Has(end - 1)) --end;
      return end - first;
    };
    const int vgprs = end_of(0, kFirstAgpr);
    const int agprs = end_of(kFirstAgpr, kFirstSgpr);
    const int64_t first_agpr = descriptor_.first_agpr.value_or(0);
    if (vgprs > *descriptor_.vgprs || (agprs > 0 && first_agpr + agprs > *descriptor_.vgprs)) {
      kernel.notes.push_back(Format(
          "It names {}, which lies beyond the {} vector registers that its descriptor allocates.",
          vgprs > *descriptor_.vgprs ? Format("v{}", vgprs - 1) : Format("a{}", agprs - 1),
          *descriptor_.vgprs));
    } else if (descriptor_.first_agpr && vgprs > first_agpr) {
      kernel.notes.push_back(
          Format("It names v{}, although its descriptor starts the AGPRs at {}. The two kinds are "
                 "counted apart all the same.",
                 vgprs - 1, first_agpr));
    }
  }

  void AddHazards(const Block& block, Hazards& hazards) const {
    for (int i = block.begin; i < block.end; ++i) {
      const Opcode& opcode = *code_[i].opcode;
      const InstructionClass kind = code_.ClassOf(code_[i]);
      if (kind == InstructionClass::kScratch) {
        hazards.scratch_accesses.Add(i);
        const bool is_indexed =
            std::ranges::count(code_[i].operands(), false, &Operand::is_scalar) > 1;
        (is_indexed ? hazards.indexed_scratch_accesses : hazards.fixed_scratch_accesses).Add(i);
      }
      if (opcode.is_accumulator_move) hazards.accumulator_moves.Add(i);
      if (kind == InstructionClass::kGlobalLoad && code_[i].HasDestination() &&
          opcode.bytes_per_lane > 0 && opcode.bytes_per_lane <= 4)
        hazards.narrow_loads.Add(i);
      hazards.polls = hazards.polls || opcode.is_retry;
    }
  }

  void AddStalls(std::vector<Hazards>& hazards) const {
    for (const WaitSite& wait : waits_) {
      if (wait.limit.counter != Counter::kLoad || wait.limit.limit != 0 || wait.operations.empty())
        continue;
      const AwaitedOperation& nearest = wait.operations.front();
      const std::optional<int> loop = LoopOf(wait.instruction);
      if (loop && !hazards[*loop].polls && nearest.instructions_between <= kLittleWork &&
          nearest.matrix_between == 0 &&
          code_.ClassOf(code_[nearest.instruction]) == InstructionClass::kGlobalLoad &&
          LoopOf(nearest.instruction) == loop) {
        hazards[*loop].stalls_after_load.Add(wait.instruction);
      }
    }
  }

  Value HazardsValue(const Hazards& hazards) const {
    Object object;
    const auto add = [&](const char* name, const Sites& sites) {
      if (sites.count > 0)
        object.push_back({name, Merged({{"count", sites.count}}, Where(sites.first))});
    };
    add("scratch_accesses", hazards.scratch_accesses);
    add("fixed_scratch_accesses", hazards.fixed_scratch_accesses);
    add("indexed_scratch_accesses", hazards.indexed_scratch_accesses);
    add("accumulator_moves", hazards.accumulator_moves);
    add("adjacent_loads", hazards.adjacent_loads);
    add("narrow_loads", hazards.narrow_loads);
    add("stalls_after_load", hazards.stalls_after_load);
    return object;
  }

  Value LoopValue(int index, bool is_main, const LoopEstimate& estimate,
                  const Hazards& hazards) const {
    const Loop& loop = flow_.loops[index];
    const Block& last = flow_.blocks[std::ranges::max(loop.blocks)];
    // The header often starts with code that has no line. The closing jump has the loop
    // statement's.
    std::string source = source_at_(flow_.offsets[last.end - 1]);
    if (source.empty()) source = source_at_(flow_.offsets[flow_.blocks[loop.header].begin]);
    Object cycles;
    for (size_t unit = 0; unit < kUnitNames.size(); ++unit)
      cycles.push_back({std::string(kUnitNames[unit]), estimate.cycles[unit]});
    const std::optional<size_t> binding = estimate.BindingUnit();
    return Object{{"id", index + 1},
                  {"main", is_main},
                  {"parent", LoopNumber(loop.parent)},
                  {"depth", loop.depth},
                  {"offset", flow_.offsets[flow_.blocks[loop.header].begin]},
                  {"end_offset", flow_.offsets[last.end]},
                  {"source", TextOrNull(std::move(source))},
                  {"basic_blocks", loop.blocks.size()},
                  {"has_branches", estimate.has_branches},
                  {"instructions", estimate.counts.mix.Total()},
                  {"mix", estimate.counts.mix.ToValue()},
                  {"full_stalls", estimate.counts.full_stalls},
                  {"global_load_bytes", estimate.global_load_bytes},
                  {"global_store_bytes", estimate.global_store_bytes},
                  {"lds_bytes", estimate.lds_bytes},
                  {"scratch_bytes", estimate.scratch_bytes},
                  {"matrix_flops", estimate.matrix_flops},
                  {"unit_cycles", std::move(cycles)},
                  {"min_cycles", binding ? Value(estimate.cycles[*binding]) : Value()},
                  {"binding_unit", binding ? Value(kUnitNames[*binding]) : Value()},
                  {"sites", HazardsValue(hazards)}};
  }

  void ReportLoops(Kernel& kernel) const {
    std::vector<Hazards> hazards(flow_.loops.size());
    int64_t mergeable_loads = 0;
    for (const Block& block : flow_.blocks) {
      const std::vector<int> adjacent = FindAdjacentLoads(code_, block);
      mergeable_loads += std::ssize(adjacent);
      if (!block.loop) continue;
      AddHazards(block, hazards[*block.loop]);
      for (const int load : adjacent) hazards[*block.loop].adjacent_loads.Add(load);
    }
    AddStalls(hazards);
    kernel.mergeable_loads = mergeable_loads;

    const std::vector<LoopEstimate> estimates = EstimateLoops(code_, flow_);
    const std::optional<int> main_loop = MainLoop(code_, flow_);
    Value::List loops;
    loops.reserve(estimates.size());
    for (int i = 0; i < std::ssize(estimates); ++i)
      loops.push_back(LoopValue(i, main_loop == i, estimates[i], hazards[i]));
    kernel.loops = std::move(loops);
  }

  Value WaitSites() const {
    Value::List sites;
    for (const WaitSite& wait : waits_) {
      Value::List operations;
      for (const AwaitedOperation& operation : wait.operations) {
        operations.emplace_back(Object{{"offset", flow_.offsets[operation.instruction]},
                                       {"mnemonic", code_[operation.instruction].opcode->mnemonic},
                                       {"instructions_between", operation.instructions_between},
                                       {"matrix_between", operation.matrix_between}});
      }
      sites.emplace_back(
          Merged(Where(wait.instruction),
                 {{"loop", LoopNumber(LoopOf(wait.instruction))},
                  {"counter", CounterName(wait.limit.counter, code_.family().generation)},
                  {"limit", wait.limit.limit},
                  {"operations", std::move(operations)}}));
    }
    return sites;
  }

  Result<Value> Listing() const {
    KW_TRY(std::vector<std::string> texts, code_.Texts());
    Value::List lines;
    lines.reserve(texts.size());
    for (size_t id = 0; id < flow_.blocks.size(); ++id) {
      const Block& block = flow_.blocks[id];
      for (int i = block.begin; i < block.end; ++i) {
        const bool jumps = i + 1 == block.end && block.jump_target;
        lines.emplace_back(
            Merged(Where(i),
                   {{"text", std::move(texts[i])},
                    {"block", id},
                    {"loop", LoopNumber(block.loop)},
                    {"target", jumps ? Value(flow_.offsets[flow_.blocks[*block.jump_target].begin])
                                     : Value()},
                    {"vgprs_live", liveness_.live[i].vgprs},
                    {"agprs_live", liveness_.live[i].agprs},
                    {"sgprs_live", liveness_.live[i].sgprs}}));
      }
    }
    return Value(std::move(lines));
  }

  const Code& code_;
  const KernelDescriptor& descriptor_;
  const SourceLookup& source_at_;
  ControlFlow flow_;
  std::vector<WaitSite> waits_;
  Liveness liveness_;
};

}  // namespace

Status ReportFlow(const Code& code, const KernelDescriptor& descriptor, Depth depth,
                  const SourceLookup& source_at, Kernel& kernel) {
  return Reporter(code, descriptor, source_at).Report(depth, kernel);
}

}  // namespace kw
