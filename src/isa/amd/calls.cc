// A call names a pair of SGPRs, not a function:
//
//   s_getpc_b64  s[10:11]
//   s_add_u32    s10, s10, body@rel32@lo+4
//   s_addc_u32   s11, s11, body@rel32@hi+12
//   ...
//   s_swappc_b64 s[30:31], s[10:11]
//
// The address may be made long before the call, outside a loop, and be copied or parked in a lane
// of a VGPR on the way. So this carries the addresses that each register may hold along the flow
// graph. Only the low half of an address is followed, since no code object is larger than that
// spans.
#include "isa/amd/calls.h"

#include <algorithm>
#include <map>
#include <set>

#include "isa/amd/control_flow.h"

namespace kw {
namespace {

// A loop that steps an address would otherwise add one on each pass, for ever.
constexpr size_t kMaxAddresses = 64;

struct Holder {
  static constexpr int kNoLane = -1;

  int id = 0;
  int lane = kNoLane;
  auto operator<=>(const Holder&) const = default;
};

using Addresses = std::set<CodeAddress>;

// A holder that is absent may hold anything.
using State = std::map<Holder, Addresses>;

int64_t BranchTarget(const Instruction& branch, uint32_t next_offset) {
  return next_offset + (int64_t{4} * static_cast<int16_t>(branch.words[0]));
}

// Returns whether `state` changed.
bool Merge(const State& arriving, State& state) {
  bool changed = false;
  for (auto held = state.begin(); held != state.end();) {
    const auto other = arriving.find(held->first);
    const size_t before = held->second.size();
    if (other != arriving.end()) held->second.insert(other->second.begin(), other->second.end());
    const bool is_lost = other == arriving.end() || held->second.size() > kMaxAddresses;
    changed = changed || is_lost || held->second.size() != before;
    held = is_lost ? state.erase(held) : std::next(held);
  }
  return changed;
}

// Runs the instructions of one block.
class Tracker {
 public:
  Tracker(const Code& code, const std::vector<uint32_t>& offsets, State state)
      : code_(code), offsets_(offsets), state_(std::move(state)) {}

  const State& state() const { return state_; }

  Addresses HeldIn(Holder holder) const {
    const auto found = state_.find(holder);
    return found == state_.end() ? Addresses() : found->second;
  }

  void Step(int index) {
    const Instruction& instruction = code_[index];
    if (!instruction.HasDestination()) return;
    const Operand& destination = instruction.operands()[0];
    if (destination.is_vgpr() && state_.empty()) return;
    if (instruction.opcode->mnemonic.starts_with("v_writelane")) return WriteLane(instruction);

    Addresses result = destination.is_scalar() ? AddressesFrom(index) : Addresses();
    const std::optional<int64_t> constant = ConstantFrom(instruction);
    for (const Operand& operand : instruction.operands()) {
      if (operand.is_written && operand.is_scalar()) Forget(operand);
    }
    if (!result.empty()) state_[{destination.first}] = std::move(result);
    if (constant) constants_[destination.first] = *constant;
  }

 private:
  void Forget(const Operand& operand) {
    for (int id = operand.first; id < operand.first + operand.count; ++id) {
      state_.erase({id});
      constants_.erase(id);
    }
  }

  // Only this writes the lanes of such a VGPR, apart from saving and restoring it whole.
  void WriteLane(const Instruction& instruction) {
    if (instruction.immediate_count == 0) return;
    const std::span<const Operand> operands = instruction.operands();
    const Holder lane{operands[0].first, instruction.immediates[instruction.immediate_count - 1]};
    Addresses parked = operands.size() == 2 ? HeldIn({operands[1].first}) : Addresses();
    state_.erase(lane);
    if (!parked.empty()) state_[lane] = std::move(parked);
  }

  // Tensile's kernels put a label's distance in a register, and then add that to the address.
  std::optional<int64_t> ConstantFrom(const Instruction& instruction) const {
    if (instruction.operand_count != 1) return std::nullopt;
    const ScalarOp op = instruction.opcode->scalar_op;
    if (op == ScalarOp::kMove && instruction.immediate_count == 1) return instruction.immediates[0];
    if (op == ScalarOp::kAdd && instruction.immediate_count == 2)
      return int64_t{instruction.immediates[0]} + instruction.immediates[1];
    return std::nullopt;
  }

  Addresses AddressesFrom(int index) const {
    const Instruction& instruction = code_[index];
    const Opcode& opcode = *instruction.opcode;
    // Both of these give the address of the next instruction.
    if (opcode.scalar_op == ScalarOp::kGetPc || opcode.control == Control::kCall)
      return {{.offset = offsets_[index + 1]}};
    const std::span<const Operand> sources = instruction.operands().subspan(1);
    if (sources.empty() || state_.empty()) return {};
    if (opcode.scalar_op == ScalarOp::kMove) return HeldIn({sources[0].first});
    if (opcode.scalar_op == ScalarOp::kAdd) return Sum(index);
    if (sources.size() == 2 && opcode.mnemonic.starts_with("s_cselect")) return Either(sources);
    if (sources.size() != 1 || instruction.immediate_count == 0) return {};
    if (opcode.mnemonic.starts_with("v_readlane"))
      return HeldIn({sources[0].first, instruction.immediates[0]});
    if (opcode.mnemonic.starts_with("s_load") && instruction.immediates[0] == 0)
      return LoadedFrom(sources[0]);
    return {};
  }

  Addresses Sum(int index) const {
    const Instruction& instruction = code_[index];
    std::vector<Addresses> bases;
    std::optional<int64_t> addend;
    if (instruction.immediate_count == 1) addend = instruction.immediates[0];
    for (const Operand& source : instruction.operands().subspan(1)) {
      if (const auto constant = constants_.find(source.first); constant != constants_.end()) {
        addend = constant->second;
      } else {
        bases.push_back(HeldIn({source.first}));
      }
    }
    if (!addend || bases.size() != 1) return {};
    Addresses sums;
    for (CodeAddress address : bases.front()) {
      if (address.is_loaded) return {};
      address.offset += *addend;
      if (instruction.size_words > 1) {
        address.literal_offset = offsets_[index] + 4;
        address.literal = static_cast<int32_t>(*addend);
      }
      sums.insert(address);
    }
    return sums;
  }

  Addresses Either(std::span<const Operand> sources) const {
    Addresses first = HeldIn({sources[0].first});
    Addresses second = HeldIn({sources[1].first});
    if (first.empty() || second.empty()) return {};
    first.merge(second);
    return first.size() > kMaxAddresses ? Addresses() : first;
  }

  Addresses LoadedFrom(const Operand& pointer) const {
    Addresses loaded;
    for (CodeAddress address : HeldIn({pointer.first})) {
      if (address.is_loaded) return {};
      address.is_loaded = true;
      loaded.insert(address);
    }
    return loaded;
  }

  const Code& code_;
  const std::vector<uint32_t>& offsets_;
  State state_;
  std::map<int, int64_t> constants_;
};

// What is known at the start of each block.
std::vector<State> Propagate(const Code& code, const ControlFlow& flow, const State& at_entry) {
  std::vector<State> states(flow.blocks.size());
  std::vector<bool> is_reached(flow.blocks.size());
  states[0] = at_entry;
  is_reached[0] = true;
  for (std::set<int> pending_ranks{flow.blocks[0].rank}; !pending_ranks.empty();) {
    const int id = flow.order[pending_ranks.extract(pending_ranks.begin()).value()];
    const Block& block = flow.blocks[id];
    Tracker tracker(code, flow.offsets, states[id]);
    for (int i = block.begin; i < block.end; ++i) tracker.Step(i);
    for (const int successor : block.successors) {
      if (!is_reached[successor]) {
        is_reached[successor] = true;
        states[successor] = tracker.state();
      } else if (!Merge(tracker.state(), states[successor])) {
        continue;
      }
      pending_ranks.insert(flow.blocks[successor].rank);
    }
  }
  return states;
}

// A kernel has no caller, so it neither returns nor makes tail calls.
bool MayLeave(const Instruction& instruction, CodeRole role) {
  const Opcode& opcode = *instruction.opcode;
  if (opcode.control == Control::kCall) return true;
  return role == CodeRole::kFunction && opcode.control == Control::kIndirectJump &&
         opcode.scalar_op != ScalarOp::kAddPc && instruction.operand_count == 1 &&
         !IsReturn(instruction);
}

}  // namespace

std::vector<CallSite> FindCalls(const Code& code, CodeRole role) {
  std::vector<CallSite> sites;
  if (code.size() == 0) return sites;
  const ControlFlow flow = BuildControlFlow(code);
  // Older compilers return through a copy of this. As an address in the function, it is no callee.
  State at_entry;
  if (role == CodeRole::kFunction) at_entry[{kReturnAddress}] = {CodeAddress()};
  const std::vector<State> states = Propagate(code, flow, at_entry);
  for (size_t id = 0; id < flow.blocks.size(); ++id) {
    const Block& block = flow.blocks[id];
    Tracker tracker(code, flow.offsets, states[id]);
    for (int i = block.begin; i < block.end; ++i) {
      const Instruction& instruction = code[i];
      const bool is_long_jump = i + 1 == block.end && block.jump_target;
      if (MayLeave(instruction, role) && !is_long_jump) {
        Addresses targets;
        if (instruction.opcode->mnemonic.starts_with("s_call")) {
          targets = {{.offset = BranchTarget(instruction, flow.offsets[i + 1])}};
        } else if (instruction.operand_count > 0) {
          targets = tracker.HeldIn({instruction.operands().back().first});
        }
        sites.push_back({i, {targets.begin(), targets.end()}});
      }
      tracker.Step(i);
    }
  }
  return sites;
}

uint32_t FunctionBytes(const Code& code) {
  const std::vector<uint32_t> offsets = code.Offsets();
  int64_t furthest_target = 0;
  for (int i = 0; i < code.size(); ++i) {
    const Control control = code[i].opcode->control;
    if (control == Control::kJump || control == Control::kConditionalJump)
      furthest_target = std::max(furthest_target, BranchTarget(code[i], offsets[i + 1]));
    const bool falls_through = control == Control::kNone || control == Control::kCall ||
                               control == Control::kConditionalJump;
    if (!falls_through && furthest_target < offsets[i + 1]) return offsets[i + 1];
  }
  return offsets.back();
}

}  // namespace kw
