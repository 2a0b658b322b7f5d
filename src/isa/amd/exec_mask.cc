// To know where lanes come back, this follows what each SGPR holds of earlier masks: a copy of one,
// or its "rest", the lanes that must be added to the active ones to give it back. These are the
// patterns that compilers write, with the depth after each instruction:
//
//   if     s_and_saveexec_b64 s[0:1], vcc     1   s[0:1] is a copy of the mask at depth 0
//          s_xor_b64 s[0:1], exec, s[0:1]     1   s[0:1] is the rest of it: the lanes now off
//   else   s_or_saveexec_b64 s[0:1], s[0:1]   0   s[0:1] is the lanes of the `if`: the rest again
//          s_xor_b64 exec, exec, s[0:1]       1
//   end    s_or_b64 exec, exec, s[0:1]        0
//
//   loop   ...                                1   counted at the header
//          s_andn2_b64 exec, exec, s[2:3]     1   s[2:3] is the rest: the lanes that are done
//          s_cbranch_execnz loop
//          s_or_b64 exec, exec, s[2:3]        0
#include "isa/amd/exec_mask.h"

#include <algorithm>
#include <array>
#include <optional>

namespace kw {
namespace {

using flow::LaneMask;

// Also the depth of a mask that cannot be traced.
constexpr int kMaxDepth = 100;
constexpr int kLanesPerSgpr = 32;
constexpr int kAllLanes = -1;

// What an SGPR holds, relative to the mask at some depth.
struct SavedMask {
  enum class Kind : uint8_t {
    kUnknown,
    kCopy,    // That mask.
    kRest,    // All its lanes that are now switched off, and perhaps some that are on.
    kSubset,  // Some of its lanes.
  };
  Kind kind = Kind::kUnknown;
  int8_t depth = 0;

  bool IsKnown() const { return kind != Kind::kUnknown; }

  // Whether adding it to the active lanes gives that mask back.
  bool Restores() const { return kind == Kind::kCopy || kind == Kind::kRest; }

  bool operator==(const SavedMask&) const = default;
};
using enum SavedMask::Kind;

// The depth of the mask, and what the SGPRs hold, at one place in the code.
class Tracker {
 public:
  void Narrow() { depth_ = static_cast<int8_t>(std::min(depth_ + 1, kMaxDepth)); }

  // Where paths meet, keeps only what holds on both.
  void JoinWith(const Tracker& other) {
    depth_ = std::max(depth_, other.depth_);
    for (size_t i = 0; i < saved_.size(); ++i) {
      if (saved_[i] != other.saved_[i]) saved_[i] = {};
    }
  }

  // `ends_loop_pass` says that its block switches off the lanes that are done with a loop.
  LaneMask Step(const Instruction& instruction, int wave_size, bool ends_loop_pass) {
    LaneMask mask{.depth = depth_};
    const Opcode& opcode = *instruction.opcode;
    const Sources sources = SourcesOf(instruction);
    SavedMask result;
    if (opcode.narrows_exec) {  // v_cmpx_*, which switches off the lanes that fail its test.
      Narrow();
    } else if (opcode.saves_exec) {
      result = SaveAndSetExec(opcode.scalar_op, sources.saved, mask);
    } else if (!instruction.WritesExec()) {
      result = ResultOf(opcode.scalar_op, sources);
    } else if (instruction.operands()[0].count * kLanesPerSgpr < wave_size) {
      LoseTrack(mask);  // It sets only half of the mask.
    } else {
      SetExec(instruction, sources, ends_loop_pass, mask);
    }
    for (const Operand& operand : instruction.operands()) {
      if (operand.is_written && operand.is_scalar()) Store(operand, result);
    }
    return mask;
  }

 private:
  struct Sources {
    bool has_exec = false;
    SavedMask saved;  // Of the other sources, the first that restores, or else the last known.
  };

  // A pair of SGPRs holds a mask only if both halves do.
  SavedMask Load(const Operand& operand) const {
    const auto held = std::span(saved_).subspan(operand.first - kFirstSgpr, operand.count);
    return std::ranges::count(held, held[0]) == operand.count ? held[0] : SavedMask{};
  }

  void Store(const Operand& operand, SavedMask value) {
    std::fill_n(saved_.begin() + (operand.first - kFirstSgpr), operand.count, value);
  }

  Sources SourcesOf(const Instruction& instruction) const {
    Sources sources;
    if (instruction.opcode->scalar_op == ScalarOp::kOther) return sources;
    // The constant -1 switches on every lane, and so every lane of the mask at depth 0.
    if (instruction.immediate_count > 0 && instruction.immediates[0] == kAllLanes)
      sources.saved = {kCopy, 0};
    for (const Operand& operand : instruction.operands()) {
      if (operand.is_written || !operand.is_scalar()) continue;
      if (operand.is_exec()) {
        sources.has_exec = true;
      } else if (!sources.saved.Restores() && Load(operand).IsKnown()) {
        sources.saved = Load(operand);
      }
    }
    return sources;
  }

  // What an instruction that leaves the mask alone puts in its destination. At depth 1:
  //
  //   s_mov_b64 s[2:3], exec              a copy of the mask at depth 1
  //   s_and_b64 s[4:5], s[2:3], vcc       a subset of it
  //   s_xor_b64 s[6:7], s[4:5], s[2:3]    the rest of it, once the subset is made the mask
  //
  // An xor is taken for the rest without a check of its other source. That is not a proof: it
  // trusts the code to follow this pattern, or that of the `if` at the top of this file.
  SavedMask ResultOf(ScalarOp op, const Sources& sources) const {
    const SavedMask current{kCopy, depth_};
    if (op == ScalarOp::kMove) return sources.has_exec ? current : sources.saved;
    if (op == ScalarOp::kAnd && (sources.has_exec || sources.saved == current))
      return {kSubset, depth_};
    if (op == ScalarOp::kXor && sources.saved.IsKnown()) return {kRest, sources.saved.depth};
    return {};
  }

  // Makes the mask that of `depth`, and notes the depth that the returning lanes left at. Usually
  // that is `depth` itself. But a saved mask may be deeper than the present one, and its lanes may
  // then have left at the present depth. The shallower of the two keeps values alive longer.
  void ReturnTo(int8_t depth, LaneMask& mask) {
    mask.returning_from = std::min(depth, depth_);
    depth_ = depth;
  }

  // Any lanes may have come back, and any may have gone.
  void LoseTrack(LaneMask& mask) {
    mask.returning_from = 0;
    depth_ = kMaxDepth;
  }

  // Runs s_*_saveexec, and returns what it saves: the mask from before it.
  SavedMask SaveAndSetExec(ScalarOp op, SavedMask source, LaneMask& mask) {
    const SavedMask old_mask{kCopy, depth_};
    // At the turn from `if` to `else`, the old mask holds the lanes that the `else` leaves out.
    const SavedMask lanes_of_if{kRest, source.depth};
    if (op == ScalarOp::kAnd) {
      Narrow();
      return old_mask;
    }
    if (op == ScalarOp::kOr && source.Restores()) {
      ReturnTo(source.depth, mask);
      return source.kind == kRest ? lanes_of_if : old_mask;
    }
    // s_andn2_saveexec makes that turn in one instruction: it switches on only the `else` lanes.
    if (op == ScalarOp::kAndNot && source.Restores()) {
      ReturnTo(source.depth, mask);
      Narrow();
      return lanes_of_if;
    }
    LoseTrack(mask);
    return old_mask;
  }

  // Runs an instruction whose destination is the whole mask. With s[0:1] from the mask at depth d:
  //
  //   s_or_b64    exec, exec, s[0:1]    restores that mask, if s[0:1] is its copy or rest: depth d
  //   s_xor_b64   exec, exec, s[0:1]    picks other lanes from that mask: depth d + 1
  //   s_and_b64   exec, exec, vcc       only switches lanes off: one deeper than before
  void SetExec(const Instruction& instruction, const Sources& sources, bool ends_loop_pass,
               LaneMask& mask) {
    const ScalarOp op = instruction.opcode->scalar_op;
    const SavedMask source = sources.saved;
    const bool restores_earlier_mask =
        (op == ScalarOp::kMove && source.kind == kCopy) ||
        (op == ScalarOp::kOr && sources.has_exec && source.Restores());
    const bool picks_from_earlier_mask =
        (op == ScalarOp::kMove || op == ScalarOp::kXor) && source.IsKnown();
    const bool switches_lanes_off =
        (op == ScalarOp::kAnd || op == ScalarOp::kAndNot) && sources.has_exec;
    if (restores_earlier_mask) {
      ReturnTo(source.depth, mask);
    } else if (picks_from_earlier_mask) {
      ReturnTo(source.depth, mask);
      Narrow();
    } else if (switches_lanes_off) {
      // A loop's header has already counted this narrowing.
      if (!ends_loop_pass) Narrow();
      const Operand& removed_lanes = instruction.operands().back();
      const auto outer_depth = static_cast<int8_t>(std::max(depth_ - 1, 0));
      // The source of `s_andn2_b64 exec, exec, s[2:3]` is not written, but it now holds the lanes
      // that are off. So it becomes the rest, and the s_or_b64 after the loop can be traced. Where
      // the lanes to remove are a constant, the last register is exec itself.
      if (op == ScalarOp::kAndNot && !removed_lanes.is_exec())
        Store(removed_lanes, {kRest, outer_depth});
    } else {
      LoseTrack(mask);
    }
  }

  int8_t depth_ = 0;
  std::array<SavedMask, kRegisterCount - kFirstSgpr> saved_{};
};

bool ChangesMask(const Code& code) {
  for (int i = 0; i < code.size(); ++i) {
    if (code[i].WritesExec()) return true;
  }
  return false;
}

// Whether the block ends a pass through its loop by testing for active lanes.
bool EndsDivergentLoop(const Code& code, const ControlFlow& flow, const Block& block) {
  if (!block.loop || !code[block.end - 1].opcode->mnemonic.starts_with("s_cbranch_exec"))
    return false;
  const int loop = *block.loop;
  return std::ranges::any_of(block.successors,
                             [&](int successor) { return !flow.InLoop(successor, loop); });
}

// Joins the paths into a block, except for the edges that close loops. A block's rank is its place
// in `flow.order`, in which only those edges fail to lead to a later block.
Tracker AtStartOf(const ControlFlow& flow, const Block& block, const std::vector<Tracker>& at_end) {
  std::optional<Tracker> joined;
  for (const int predecessor : block.predecessors) {
    if (flow.blocks[predecessor].rank >= block.rank) continue;
    if (joined) {
      joined->JoinWith(at_end[predecessor]);
    } else {
      joined = at_end[predecessor];
    }
  }
  return joined.value_or(Tracker());
}

}  // namespace

std::vector<LaneMask> TraceExecMask(const Code& code, const ControlFlow& flow) {
  if (!ChangesMask(code)) return {};

  // Lanes leave a divergent loop one by one, so its whole body runs under a partial mask. With that
  // applied at the header, one pass that ignores back edges is enough.
  std::vector<bool> is_divergent_header(flow.blocks.size());
  for (const Block& block : flow.blocks) {
    if (EndsDivergentLoop(code, flow, block))
      is_divergent_header[flow.loops[*block.loop].header] = true;
  }
  std::vector<LaneMask> masks(code.size());
  std::vector<Tracker> at_end(flow.blocks.size());
  for (const int id : flow.order) {
    const Block& block = flow.blocks[id];
    Tracker tracker = AtStartOf(flow, block, at_end);
    if (is_divergent_header[id]) tracker.Narrow();
    const bool ends_loop_pass = EndsDivergentLoop(code, flow, block);
    for (int i = block.begin; i < block.end; ++i)
      masks[i] = tracker.Step(code[i], code.wave_size(), ends_loop_pass);
    at_end[id] = tracker;
  }
  return masks;
}

}  // namespace kw
