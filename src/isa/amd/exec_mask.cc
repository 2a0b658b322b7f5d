#include "isa/amd/exec_mask.h"

#include <algorithm>
#include <array>
#include <utility>

namespace kw {
namespace {

constexpr int kMaxDepth = 100;

// What an SGPR holds, relative to the mask at some depth.
struct Saved {
  enum class Kind : uint8_t {
    kUnknown,
    kCopy,    // That mask.
    kRest,    // Its lanes that are now switched off, at least.
    kSubset,  // Some of its lanes.
  };
  Kind kind = Kind::kUnknown;
  int8_t depth = 0;

  bool Restores() const { return kind == Kind::kCopy || kind == Kind::kRest; }
  bool operator==(const Saved&) const = default;
};
using enum Saved::Kind;

class Tracker {
 public:
  int8_t depth() const { return depth_; }
  void Narrow() { depth_ = static_cast<int8_t>(std::min(depth_ + 1, kMaxDepth)); }

  void JoinWith(const Tracker& other) {
    depth_ = std::max(depth_, other.depth_);
    for (size_t i = 0; i < saved_.size(); ++i) {
      if (saved_[i] != other.saved_[i]) saved_[i] = {};
    }
  }

  // `leaves_loop` says that the instruction switches off the lanes that are done with a loop.
  MaskState Step(const Instruction& instruction, int wave_size, bool leaves_loop) {
    MaskState state{.depth = depth_};
    const Opcode& opcode = *instruction.opcode;
    const Sources sources = SourcesOf(instruction);
    Saved result;
    if (opcode.narrows_exec) {
      Narrow();
    } else if (opcode.saves_exec) {
      result = SaveAndSet(opcode.scalar_op, sources.other, state);
    } else if (!instruction.WritesExec()) {
      result = Derive(opcode.scalar_op, sources);
    } else if (instruction.operands()[0].count * 32 < wave_size) {
      SetUnknown(state);
    } else {
      Set(instruction, sources, leaves_loop, state);
    }
    for (const Operand& operand : instruction.operands()) {
      if (operand.is_written && operand.is_scalar()) Store(operand, result);
    }
    return state;
  }

 private:
  struct Sources {
    bool has_exec = false;
    Saved other;  // The best known among the rest.
  };

  Saved Load(const Operand& operand) const {
    const auto held = std::span(saved_).subspan(operand.first - kFirstSgpr, operand.count);
    return std::ranges::count(held, held[0]) == operand.count ? held[0] : Saved{};
  }

  void Store(const Operand& operand, Saved value) {
    std::fill_n(saved_.begin() + (operand.first - kFirstSgpr), operand.count, value);
  }

  Sources SourcesOf(const Instruction& instruction) const {
    Sources sources;
    if (instruction.opcode->scalar_op == ScalarOp::kOther) return sources;
    if (instruction.immediate_count > 0 && instruction.immediates[0] == -1)
      sources.other = {kCopy, 0};
    for (const Operand& operand : instruction.operands()) {
      if (operand.is_written || !operand.is_scalar()) continue;
      if (operand.is_exec()) {
        sources.has_exec = true;
      } else if (!sources.other.Restores() && Load(operand).kind != kUnknown) {
        sources.other = Load(operand);
      }
    }
    return sources;
  }

  Saved Derive(ScalarOp op, const Sources& sources) const {
    const Saved current{kCopy, depth_};
    if (op == ScalarOp::kMove) return sources.has_exec ? current : sources.other;
    if (op == ScalarOp::kAnd && (sources.has_exec || sources.other == current))
      return {kSubset, depth_};
    if (op == ScalarOp::kXor && sources.other.kind != kUnknown) return {kRest, sources.other.depth};
    return {};
  }

  void ReturnTo(int8_t depth, MaskState& state) {
    state.returning_from = std::min(depth, depth_);
    depth_ = depth;
  }

  void SetUnknown(MaskState& state) {
    state.returning_from = 0;
    depth_ = kMaxDepth;
  }

  Saved SaveAndSet(ScalarOp op, Saved source, MaskState& state) {
    const Saved before{kCopy, depth_};
    if (op == ScalarOp::kAnd) {
      Narrow();
    } else if (source.Restores() && (op == ScalarOp::kOr || op == ScalarOp::kAndNot)) {
      ReturnTo(source.depth, state);
      if (op == ScalarOp::kAndNot) Narrow();
      // At the turn from `if` to `else`, the old mask holds the lanes that the `else` leaves out.
      if (source.kind == kRest || op == ScalarOp::kAndNot) return {kRest, source.depth};
    } else {
      SetUnknown(state);
    }
    return before;
  }

  void Set(const Instruction& instruction, const Sources& sources, bool leaves_loop,
           MaskState& state) {
    const ScalarOp op = instruction.opcode->scalar_op;
    const Saved source = sources.other;
    if ((op == ScalarOp::kMove && source.kind == kCopy) ||
        (op == ScalarOp::kOr && sources.has_exec && source.Restores())) {
      ReturnTo(source.depth, state);
    } else if ((op == ScalarOp::kMove || op == ScalarOp::kXor) && source.kind != kUnknown) {
      ReturnTo(source.depth, state);
      Narrow();
    } else if ((op == ScalarOp::kAnd || op == ScalarOp::kAndNot) && sources.has_exec) {
      // The loop's header already counted this narrowing.
      if (!leaves_loop) Narrow();
      const Operand& lanes = instruction.operands().back();
      if (op == ScalarOp::kAndNot && !lanes.is_exec())
        Store(lanes, {kRest, static_cast<int8_t>(std::max(depth_ - 1, 0))});
    } else {
      SetUnknown(state);
    }
  }

  int8_t depth_ = 0;
  std::array<Saved, kRegisterCount - kFirstSgpr> saved_{};
};

// Whether the block ends a pass through its loop by testing for active lanes.
bool EndsDivergentLoop(const Code& code, const ControlFlow& flow, const Block& block) {
  if (!block.loop || !code[block.end - 1].opcode->mnemonic.starts_with("s_cbranch_exec"))
    return false;
  const int loop = *block.loop;
  return std::ranges::any_of(block.successors,
                             [&](int successor) { return !flow.InLoop(successor, loop); });
}

}  // namespace

std::vector<MaskState> TraceExecMask(const Code& code, const ControlFlow& flow) {
  std::vector<MaskState> states(code.size());
  bool mask_changes = false;
  for (int i = 0; i < code.size() && !mask_changes; ++i) mask_changes = code[i].WritesExec();
  if (!mask_changes) return states;

  // Lanes leave a divergent loop one by one, so its whole body runs under a partial mask. With that
  // applied at the header, one pass that ignores back edges is enough.
  std::vector<bool> divergent_header(flow.blocks.size());
  for (const Block& block : flow.blocks) {
    if (block.loop && EndsDivergentLoop(code, flow, block))
      divergent_header[flow.loops[*block.loop].header] = true;
  }
  std::vector<Tracker> at_exit(flow.blocks.size());
  for (const int id : flow.order) {
    const Block& block = flow.blocks[id];
    Tracker& tracker = at_exit[id];
    bool first = true;
    for (const int predecessor : block.predecessors) {
      if (flow.blocks[predecessor].rank >= block.rank) continue;
      if (std::exchange(first, false)) tracker = at_exit[predecessor];
      tracker.JoinWith(at_exit[predecessor]);
    }
    if (divergent_header[id]) tracker.Narrow();
    const bool leaves_loop = EndsDivergentLoop(code, flow, block);
    for (int i = block.begin; i < block.end; ++i)
      states[i] = tracker.Step(code[i], code.wave_size(), leaves_loop);
  }
  return states;
}

}  // namespace kw
