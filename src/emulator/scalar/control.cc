// Branches, calls, barriers and the end of a wave. Waits and hints do nothing here, since every
// access takes effect at once: it is the observers that heed them.
#include <map>

#include "emulator/scalar/scalar.h"
#include "emulator/state/addresses.h"
#include "emulator/state/wave.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

// Its constant counts words from the next instruction.
void Branch(Wave& wave, const Operation& operation) {
  wave.pc += 4 * Signed(ShortConstant(operation), 16);
}

template <int kSlot, bool kIfSet>
void BranchIf(Wave& wave, const Operation& operation) {
  const bool is_set = kSlot == kScc ? wave.scc() : wave.Mask(kSlot) != 0;
  if (is_set == kIfSet) Branch(wave, operation);
}

void GetPc(Wave& wave, const Operation& operation) {
  wave.WriteScalar(operation.arguments[0], kCodeBase + wave.pc);
}

void SetPc(Wave& wave, const Operation& operation) {
  wave.pc = wave.ReadScalar(operation.arguments[0]) - kCodeBase;
}

void SwapPc(Wave& wave, const Operation& operation) {
  const uint64_t callee = wave.ReadScalar(operation.arguments[1]) - kCodeBase;
  GetPc(wave, operation);
  wave.pc = callee;
}

void Call(Wave& wave, const Operation& operation) {
  GetPc(wave, operation);
  Branch(wave, operation);
}

void End(Wave& wave, const Operation& /*operation*/) { wave.state = Wave::State::kEnded; }

void Trap(Wave& wave, const Operation& /*operation*/) {
  wave.Stop("trap", "the kernel stops itself with a trap, as it does when an assertion fails");
}

void SignalBarrier(Wave& wave, const Operation& /*operation*/) { ++wave.barriers_signalled; }

void AwaitBarrier(Wave& wave, const Operation& /*operation*/) {
  ++wave.barriers_awaited;
  wave.state = Wave::State::kAtBarrier;
}

void PassBarrier(Wave& wave, const Operation& operation) {
  SignalBarrier(wave, operation);
  AwaitBarrier(wave, operation);
}

bool BindBranch(const Processor& processor, std::string_view mnemonic, Operation& operation) {
  struct Condition {
    PlainBehavior::Function function;
    int slot;
  };
  static const std::map<std::string_view, Condition> kConditions{
      {"s_cbranch_scc0", {BranchIf<kScc, false>, kScc}},
      {"s_cbranch_scc1", {BranchIf<kScc, true>, kScc}},
      {"s_cbranch_vccz", {BranchIf<kVccLow, false>, kVccLow}},
      {"s_cbranch_vccnz", {BranchIf<kVccLow, true>, kVccLow}},
      {"s_cbranch_execz", {BranchIf<kExecLow, false>, kExecLow}},
      {"s_cbranch_execnz", {BranchIf<kExecLow, true>, kExecLow}}};
  if (mnemonic == "s_branch") return BindPlain(Branch, operation);
  const auto found = kConditions.find(mnemonic);
  if (found == kConditions.end()) return false;
  const auto [function, slot] = found->second;
  operation.ReadsImplicitly(slot, slot == kScc ? 1 : processor.wave_size / 32);
  return BindPlain(function, operation);
}

bool BindJump(const Statement& statement, Operation& operation) {
  static const std::map<std::string_view, PlainBehavior::Function> kJumps{{"s_getpc_b64", GetPc},
                                                                          {"s_setpc_b64", SetPc},
                                                                          {"s_swappc_b64", SwapPc},
                                                                          {"s_call_b64", Call}};
  const auto found = kJumps.find(statement.mnemonic);
  if (found == kJumps.end()) return false;
  operation.SetArguments(statement.arguments);
  operation.ListUses(statement.mnemonic == "s_setpc_b64" ? 0 : 1);
  return BindPlain(found->second, operation);
}

// Of gfx12's barriers, only the workgroup's own, number -1, is emulated.
bool BindBarrier(const Statement& statement, Operation& operation) {
  if (statement.mnemonic == "s_barrier") {
    operation.barrier = BarrierRole::kSignalsAndWaits;
    return BindPlain(PassBarrier, operation);
  }
  if (statement.arguments.empty() || Signed(statement.arguments[0].constant, 16) != -1)
    return false;
  if (statement.mnemonic == "s_barrier_signal") {
    operation.barrier = BarrierRole::kSignals;
    return BindPlain(SignalBarrier, operation);
  }
  if (statement.mnemonic != "s_barrier_wait") return false;
  operation.barrier = BarrierRole::kWaits;
  return BindPlain(AwaitBarrier, operation);
}

bool IsWaitOrHint(const Processor& processor, const Statement& statement, uint32_t constant) {
  constexpr uint32_t kDeallocateVgprs = 3;
  constexpr uint32_t kDebugTrap = 3;  // It does nothing unless a debugger is attached.
  if (statement.mnemonic == "s_sendmsg")
    return processor.generation() >= 11 && constant == kDeallocateVgprs;
  if (statement.mnemonic == "s_trap") return constant == kDebugTrap;
  // gfx11's waits for one counter add an SGPR to their limit, which compilers leave as `null`.
  if (!statement.arguments.empty() && statement.arguments[0].is_register()) return false;
  return statement.mnemonic.starts_with("s_wait") ||
         IsOneOf(statement.mnemonic,
                 {"s_nop", "s_sleep", "s_wakeup", "s_setprio", "s_clause", "s_delay_alu",
                  "s_version", "s_icache_inv", "s_set_inst_prefetch_distance", "s_incperflevel",
                  "s_decperflevel", "s_ttracedata", "s_ttracedata_imm"});
}

}  // namespace

bool BindScalarControl(const Processor& processor, Statement& statement, Operation& operation) {
  const std::string_view mnemonic = statement.mnemonic;
  const uint32_t constant = ShortConstant(operation);
  if (IsWaitOrHint(processor, statement, constant)) {
    statement.modifiers.clear();  // They spell out the constant.
    if (mnemonic == "s_nop") operation.idle_states = Low(constant, 4);
    operation.is_sleep = mnemonic == "s_sleep";
    return BindPlain(DoNothing, operation);
  }
  if (mnemonic == "s_endpgm") return BindPlain(End, operation);
  if (mnemonic == "s_trap") return BindPlain(Trap, operation);
  if (mnemonic.starts_with("s_barrier")) return BindBarrier(statement, operation);
  return BindBranch(processor, mnemonic, operation) || BindJump(statement, operation);
}

}  // namespace kw::emulator
