// The instructions that read or set a wave's state outside its SGPRs.
#include "emulator/scalar/scalar.h"
#include "emulator/state/wave.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

// Time is not modelled. The clocks advance with the wave's own instructions, so that a loop that
// waits for one of them ends, and ends alike each time.
uint64_t Clock(Wave& wave) {
  ++wave.clock_reads;
  return uint64_t{4} * wave.instructions;
}

// The operand of s_getreg and s_setreg: some bits of a hardware register.
struct HardwareField {
  explicit HardwareField(const Operation& operation)
      : id(Low(ShortConstant(operation), 6)),
        offset(Low(ShortConstant(operation) >> 6, 5)),
        width((ShortConstant(operation) >> 11) + 1) {}

  uint64_t id, offset, width;
};

constexpr uint64_t kModeId = 1;

void SetModeBits(Wave& wave, uint64_t offset, uint64_t width, uint64_t value) {
  const uint64_t mask = Low(UINT64_MAX, width) << offset;
  wave.mode.bits = U32((wave.mode.bits & ~mask) | ((value << offset) & mask));
}

void SetMode(Wave& wave, const Operation& operation) {
  const HardwareField field(operation);
  SetModeBits(wave, field.offset, field.width, wave.ReadScalar(operation.arguments[0]));
}

template <int kOffset>
void SetFourModeBits(Wave& wave, const Operation& operation) {
  SetModeBits(wave, kOffset, 4, ShortConstant(operation));
}

template <auto kRegister>
void GetField(Wave& wave, const Operation& operation) {
  const HardwareField field(operation);
  wave.WriteScalar(operation.arguments[0], Low(U32(kRegister(wave)) >> field.offset, field.width));
}

uint64_t Mode(const Wave& wave) { return wave.mode.bits; }
uint64_t ClockHigh(Wave& wave) { return Clock(wave) >> 32; }
uint64_t FirstDie(const Wave& /*wave*/) { return 0; }

// The waves go round the four SIMDs of the first CU.
template <int kSimdOffset>
uint64_t PlaceInGpu(const Wave& wave) {
  return (wave.index / 4) | ((wave.index % 4) << kSimdOffset);
}

// Null for a register that is not emulated. Their ids differ between generations.
PlainBehavior::Function ReaderOf(const Processor& processor, uint64_t id) {
  if (id == kModeId) return GetField<Mode>;
  if (processor.generation() == 9) {
    constexpr uint64_t kHwId = 4, kXccId = 20;
    if (id == kHwId) return GetField<PlaceInGpu<4>>;
    return id == kXccId ? GetField<FirstDie> : nullptr;
  }
  constexpr uint64_t kHwId1 = 23, kShaderCycles = 29, kShaderCyclesHigh = 30;
  if (id == kHwId1) return GetField<PlaceInGpu<8>>;
  if (id == kShaderCycles) return GetField<Clock>;
  return id == kShaderCyclesHigh ? GetField<ClockHigh> : nullptr;
}

bool BindHardwareRegister(const Processor& processor, Statement& statement, Operation& operation) {
  constexpr uint64_t kSchedulingModeId = 26;  // On gfx12. It changes only what the hardware awaits.
  const uint64_t id = HardwareField(operation).id;
  const bool is_read = statement.mnemonic == "s_getreg_b32";
  PlainBehavior::Function function = nullptr;
  if (is_read)
    function = ReaderOf(processor, id);
  else if (id == kModeId)
    function = SetMode;
  else if (id == kSchedulingModeId && processor.generation() >= 12)
    function = DoNothing;
  if (function == nullptr || !statement.TakeFlag("hwreg")) return false;
  operation.ListUses(is_read ? 1 : 0);
  return BindPlain(function, operation);
}

void SetIndex(Wave& wave, const Operation& operation) {
  uint32_t& m0 = wave.scalars[kM0];
  m0 = (m0 & ~kM0IndexMask) | (wave.ReadScalar(operation.arguments[0]) & kM0IndexMask);
}

void SetIndexedOperands(Wave& wave, uint32_t operands) {
  uint32_t& m0 = wave.scalars[kM0];
  m0 = (m0 & ~(0xFU << kM0FirstSourceBit)) | ((operands & 0xF) << kM0FirstSourceBit);
}

void SetIndexMode(Wave& wave, const Operation& operation) {
  SetIndexedOperands(wave, ShortConstant(operation));
}

// The operands that it moves are in the field of its second source.
void StartIndexing(Wave& wave, const Operation& operation) {
  SetIndex(wave, operation);
  SetIndexedOperands(wave, ShortConstant(operation) >> 8);
  wave.is_indexing = true;
}

void StopIndexing(Wave& wave, const Operation& /*operation*/) { wave.is_indexing = false; }

bool BindIndexing(Statement& statement, Operation& operation) {
  statement.Take("gpr_idx");
  if (statement.mnemonic.ends_with("_off")) return BindPlain(StopIndexing, operation);
  operation.ListUses(0);
  operation.WritesImplicitly(kM0).is_merged = true;
  if (statement.mnemonic.ends_with("_on")) return BindPlain(StartIndexing, operation);
  return BindPlain(statement.mnemonic.ends_with("_mode") ? SetIndexMode : SetIndex, operation);
}

void SetVectorSkip(Wave& wave, const Operation& operation) {
  const uint64_t position = wave.ReadScalar(operation.arguments[1]) & 31;
  wave.skips_vectors = HasBit(wave.ReadScalar(operation.arguments[0]), position);
}

void ReadClock(Wave& wave, const Operation& operation) {
  wave.WriteScalar(operation.arguments[0], Clock(wave));
}

bool ReadsClock(Statement& statement) {
  if (IsOneOf(statement.mnemonic, {"s_memtime", "s_memrealtime"})) return true;
  return statement.mnemonic.starts_with("s_sendmsg_rtn") &&
         statement.Take("sendmsg") == "(MSG_RTN_GET_REALTIME)";
}

}  // namespace

bool BindScalarSetting(const Processor& processor, Statement& statement, Operation& operation) {
  const std::string_view mnemonic = statement.mnemonic;
  operation.SetArguments(statement.arguments);
  if (StartsWithAny(mnemonic, {"s_getreg", "s_setreg"}))
    return BindHardwareRegister(processor, statement, operation);
  if (mnemonic.starts_with("s_set_gpr_idx")) return BindIndexing(statement, operation);
  if (mnemonic == "s_round_mode") return BindPlain(SetFourModeBits<0>, operation);
  if (mnemonic == "s_denorm_mode") return BindPlain(SetFourModeBits<4>, operation);
  if (mnemonic == "s_setvskip") {
    operation.ListUses(0);
    return BindPlain(SetVectorSkip, operation);
  }
  if (!ReadsClock(statement)) return false;
  operation.ListUses(1);
  return BindPlain(ReadClock, operation);
}

}  // namespace kw::emulator
