// The scalar unit and control flow, after chapters 4 and 5 of AMD's CDNA3 guide.
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <map>

#include "emulator/cdna/numbers.h"
#include "emulator/cdna/wave.h"
#include "support/text.h"

namespace kw::cdna {
namespace {

// Passes on a signed 32-bit sum that was worked out in 64 bits, and sets SCC if it overflowed.
uint64_t WithOverflow(Inputs& in, int64_t wide) {
  in.flag = wide != I32(wide);
  return wide;
}

// For s_min and s_max, where SCC says whether the first source was chosen.
uint64_t SelectAndSetScc(Inputs& in, bool takes_first) {
  in.flag = takes_first;
  return takes_first ? in.a : in.b;
}

uint64_t FirstOne(uint64_t bits) { return bits == 0 ? -1 : std::countr_zero(bits); }

void Compute(Wave& wave, const Operation& operation) {
  const ScalarForm form = operation.scalar_form;
  const Argument& output = operation.arguments[0];
  Inputs inputs{.a = wave.Read(operation.arguments[1]),
                .b = wave.Read(operation.arguments[2]),
                .old = wave.Read(output),
                .flag = wave.scc};
  if (form == ScalarForm::kShortConstant) inputs.a = Signed(inputs.a, 16);
  if (form == ScalarForm::kSavesExec) inputs.b = wave.exec();
  const uint64_t result = Low(operation.function(inputs), uint64_t{32} * output.count);
  if (form == ScalarForm::kSavesExec) {
    wave.scc = result != 0;
    wave.Write(output, 0, inputs.b);
    wave.SetPair(kExecLow, result);
    return;
  }
  wave.scc = form == ScalarForm::kTestsResult ? result != 0 : inputs.flag;
  wave.Write(output, 0, result);
}

void Compare(Wave& wave, const Operation& operation) {
  Inputs inputs{.a = wave.Read(operation.arguments[0]), .b = wave.Read(operation.arguments[1])};
  if (operation.scalar_form == ScalarForm::kShortConstant) inputs.b = Signed(inputs.b, 16);
  wave.scc = (operation.function(inputs) & operation.true_outcomes) != 0;
}

template <bool kWanted>
void CompareBit(Wave& wave, const Operation& operation) {
  const uint64_t position = wave.Read(operation.arguments[1]) & 31;
  wave.scc = HasBit(wave.Read(operation.arguments[0]), position) == kWanted;
}

bool Always(const Wave& /*wave*/) { return true; }
bool IsSccSet(const Wave& wave) { return wave.scc; }
bool IsVccSet(const Wave& wave) { return wave.Pair(kVccLow) != 0; }
bool IsExecSet(const Wave& wave) { return wave.exec() != 0; }

// Its constant counts words from the next instruction.
template <bool (*kTest)(const Wave&), bool kWanted>
void BranchIf(Wave& wave, const Operation& operation) {
  if (kTest(wave) == kWanted) wave.pc += 4 * Signed(operation.arguments[0].constant, 16);
}

void GetPc(Wave& wave, const Operation& operation) {
  wave.Write(operation.arguments[0], 0, kCodeBase + wave.pc);
}

void SetPc(Wave& wave, const Operation& operation) {
  wave.pc = wave.Read(operation.arguments[0]) - kCodeBase;
}

void SwapPc(Wave& wave, const Operation& operation) {
  const uint64_t callee = wave.Read(operation.arguments[1]) - kCodeBase;
  GetPc(wave, operation);
  wave.pc = callee;
}

void End(Wave& wave, const Operation& /*operation*/) { wave.state = Wave::State::kEnded; }
void Barrier(Wave& wave, const Operation& /*operation*/) { wave.state = Wave::State::kAtBarrier; }

// `s_nop N` is N wait states beyond the one that any instruction is. It has four bits for N.
void Nop(Wave& wave, const Operation& operation) {
  wave.hazards.Idle(I64(Low(operation.arguments[0].constant, 4)));
}

void WaitForCounters(Wave& wave, const Operation& operation) {
  for (const WaitLimit& wait : operation.decoded.waits()) wave.waits.Wait(wait.counter, wait.limit);
}

void StartIndexing(Wave& wave, const Operation& operation) {
  constexpr uint32_t kOperandsMask = 0xF << kM0FirstSourceBit;
  uint32_t& m0 = wave.scalars[kM0];
  const uint32_t index = wave.Read(operation.arguments[0]) & kM0IndexMask;
  m0 &= ~(kM0IndexMask | kOperandsMask);
  m0 |= index | (operation.modifiers.gpr_idx << kM0FirstSourceBit);
  wave.is_indexing = true;
}

void StopIndexing(Wave& wave, const Operation& /*operation*/) { wave.is_indexing = false; }

// For hints and cache maintenance, since neither time nor caches are modelled.
void DoNothing(Wave& /*wave*/, const Operation& /*operation*/) {}

const std::map<std::string_view, Operation::Runner>& Controls() {
  static const std::map<std::string_view, Operation::Runner> kControls{
      {"s_endpgm", End},
      {"s_barrier", Barrier},
      {"s_nop", Nop},
      {"s_waitcnt", WaitForCounters},
      {"s_set_gpr_idx_on", StartIndexing},
      {"s_set_gpr_idx_off", StopIndexing},
      {"s_setprio", DoNothing},
      {"s_sleep", DoNothing},
      {"s_dcache_wb", DoNothing},
      {"s_dcache_inv", DoNothing},
      {"s_icache_inv", DoNothing},
      {"buffer_wbl2", DoNothing},
      {"buffer_inv", DoNothing},
      {"buffer_invl2", DoNothing},
      {"buffer_wbinvl1", DoNothing},
      {"buffer_wbinvl1_vol", DoNothing},
      {"s_branch", BranchIf<Always, true>},
      {"s_cbranch_scc0", BranchIf<IsSccSet, false>},
      {"s_cbranch_scc1", BranchIf<IsSccSet, true>},
      {"s_cbranch_vccz", BranchIf<IsVccSet, false>},
      {"s_cbranch_vccnz", BranchIf<IsVccSet, true>},
      {"s_cbranch_execz", BranchIf<IsExecSet, false>},
      {"s_cbranch_execnz", BranchIf<IsExecSet, true>},
      {"s_getpc_b64", GetPc},
      {"s_setpc_b64", SetPc},
      {"s_swappc_b64", SwapPc},
      {"s_bitcmp0_b32", CompareBit<false>},
      {"s_bitcmp1_b32", CompareBit<true>}};
  return kControls;
}

struct Rule {
  Function function;
  ScalarForm form = ScalarForm::kPlain;
};

// Bitwise ones have no suffix here, and serve _b32, _b64 and _saveexec_b64.
const std::map<std::string_view, Rule>& Rules() {
  using enum ScalarForm;
  static const std::map<std::string_view, Rule> kRules{
      {"s_mov", {KW_COMPUTES(in.a)}},
      {"s_cmov", {KW_COMPUTES(in.flag ? in.a : in.old)}},
      {"s_cselect", {KW_COMPUTES(in.flag ? in.a : in.b)}},
      {"s_not", {KW_COMPUTES(~in.a), kTestsResult}},
      {"s_and", {KW_COMPUTES(in.a & in.b), kTestsResult}},
      {"s_or", {KW_COMPUTES(in.a | in.b), kTestsResult}},
      {"s_xor", {KW_COMPUTES(in.a ^ in.b), kTestsResult}},
      {"s_andn2", {KW_COMPUTES(in.a & ~in.b), kTestsResult}},
      {"s_orn2", {KW_COMPUTES(in.a | ~in.b), kTestsResult}},
      {"s_nand", {KW_COMPUTES(~(in.a & in.b)), kTestsResult}},
      {"s_nor", {KW_COMPUTES(~(in.a | in.b)), kTestsResult}},
      {"s_xnor", {KW_COMPUTES(~(in.a ^ in.b)), kTestsResult}},
      {"s_movk_i32", {KW_COMPUTES(in.a), kShortConstant}},
      {"s_addk_i32", {KW_COMPUTES(WithOverflow(in, I32(in.old) + I32(in.a))), kShortConstant}},
      {"s_mulk_i32", {KW_COMPUTES(in.old * in.a), kShortConstant}},
      {"s_add_u32", {KW_COMPUTES(WithCarry(in, Low(in.a, 32) + U32(in.b)))}},
      {"s_addc_u32", {KW_COMPUTES(WithCarry(in, Low(in.a, 32) + U32(in.b) + uint64_t{in.flag}))}},
      {"s_sub_u32", {KW_COMPUTES(WithCarry(in, Low(in.a, 32) - U32(in.b)))}},
      {"s_subb_u32", {KW_COMPUTES(WithCarry(in, Low(in.a, 32) - U32(in.b) - uint64_t{in.flag}))}},
      {"s_add_i32", {KW_COMPUTES(WithOverflow(in, I32(in.a) + I32(in.b)))}},
      {"s_sub_i32", {KW_COMPUTES(WithOverflow(in, I32(in.a) - I32(in.b)))}},
      {"s_lshl1_add_u32", {KW_COMPUTES(WithCarry(in, (Low(in.a, 32) << 1) + U32(in.b)))}},
      {"s_lshl2_add_u32", {KW_COMPUTES(WithCarry(in, (Low(in.a, 32) << 2) + U32(in.b)))}},
      {"s_lshl3_add_u32", {KW_COMPUTES(WithCarry(in, (Low(in.a, 32) << 3) + U32(in.b)))}},
      {"s_lshl4_add_u32", {KW_COMPUTES(WithCarry(in, (Low(in.a, 32) << 4) + U32(in.b)))}},
      {"s_mul_i32", {KW_COMPUTES(in.a * in.b)}},
      {"s_mul_hi_u32", {KW_COMPUTES((Low(in.a, 32) * U32(in.b)) >> 32)}},
      {"s_mul_hi_i32", {KW_COMPUTES((I32(in.a) * I32(in.b)) >> 32)}},
      {"s_min_u32", {KW_COMPUTES(SelectAndSetScc(in, U32(in.a) < U32(in.b)))}},
      {"s_min_i32", {KW_COMPUTES(SelectAndSetScc(in, I32(in.a) < I32(in.b)))}},
      {"s_max_u32", {KW_COMPUTES(SelectAndSetScc(in, U32(in.a) >= U32(in.b)))}},
      {"s_max_i32", {KW_COMPUTES(SelectAndSetScc(in, I32(in.a) >= I32(in.b)))}},
      {"s_abs_i32", {KW_COMPUTES(std::abs(I32(in.a))), kTestsResult}},
      {"s_lshl_b32", {KW_COMPUTES(in.a << (in.b & 31)), kTestsResult}},
      {"s_lshl_b64", {KW_COMPUTES(in.a << (in.b & 63)), kTestsResult}},
      {"s_lshr_b32", {KW_COMPUTES(U32(in.a) >> (in.b & 31)), kTestsResult}},
      {"s_lshr_b64", {KW_COMPUTES(in.a >> (in.b & 63)), kTestsResult}},
      {"s_ashr_i32", {KW_COMPUTES(I32(in.a) >> (in.b & 31)), kTestsResult}},
      {"s_ashr_i64", {KW_COMPUTES(I64(in.a) >> (in.b & 63)), kTestsResult}},
      {"s_bfm_b32", {KW_COMPUTES(Low(UINT64_MAX, in.a & 31) << (in.b & 31))}},
      {"s_bfe_u32", {KW_COMPUTES(Low(U32(in.a) >> (in.b & 31), (in.b >> 16) & 127)), kTestsResult}},
      {"s_bfe_i32",
       {KW_COMPUTES(Signed(I32(in.a) >> (in.b & 31), std::min<uint64_t>((in.b >> 16) & 127, 32))),
        kTestsResult}},
      {"s_bitset0_b32", {KW_COMPUTES(in.old & ~(1U << (in.a & 31)))}},
      {"s_bitset1_b32", {KW_COMPUTES(in.old | (1U << (in.a & 31)))}},
      {"s_brev_b32", {KW_COMPUTES(llvm::reverseBits(U32(in.a)))}},
      {"s_ff1_i32_b32", {KW_COMPUTES(FirstOne(U32(in.a)))}},
      {"s_ff1_i32_b64", {KW_COMPUTES(FirstOne(in.a))}},
      {"s_flbit_i32_b32", {KW_COMPUTES(U32(in.a) == 0 ? -1 : std::countl_zero(U32(in.a)))}},
      {"s_bcnt1_i32_b64", {KW_COMPUTES(std::popcount(in.a)), kTestsResult}},
      {"s_sext_i32_i8", {KW_COMPUTES(Signed(in.a, 8))}},
      {"s_sext_i32_i16", {KW_COMPUTES(Signed(in.a, 16))}},
      {"s_pack_ll_b32_b16", {KW_COMPUTES(Low(in.a, 16) | (in.b << 16))}}};
  return kRules;
}

// Null if it is not emulated.
const Rule* FindRule(std::string_view mnemonic) {
  auto rule = Rules().find(mnemonic);
  if (rule == Rules().end() && (mnemonic.ends_with("_b32") || mnemonic.ends_with("_b64"))) {
    const bool saves_exec = mnemonic.ends_with("_saveexec_b64");
    rule = Rules().find(Before(mnemonic, saves_exec ? "_saveexec" : "_b"));
  }
  return rule == Rules().end() ? nullptr : &rule->second;
}

}  // namespace

bool BindScalar(std::string_view mnemonic, Operation& operation) {
  if (const auto control = Controls().find(mnemonic); control != Controls().end()) {
    operation.run = control->second;
    operation.outputs = IsOneOf(mnemonic, {"s_getpc_b64", "s_swappc_b64"}) ? 1 : 0;
    return true;
  }
  if (!mnemonic.starts_with("s_")) return false;
  operation.source_bits = mnemonic.ends_with("64") ? 64 : 32;
  if (mnemonic.starts_with("s_cmp")) {
    operation.outputs = 0;
    operation.run = Compare;
    if (mnemonic.starts_with("s_cmpk") && mnemonic.ends_with("i32"))
      operation.scalar_form = ScalarForm::kShortConstant;
    return BindComparison(After(After(mnemonic, "s_"), "_"), operation);
  }
  const Rule* rule = FindRule(mnemonic);
  if (rule == nullptr) return false;
  operation.run = Compute;
  operation.function = rule->function;
  operation.scalar_form = mnemonic.ends_with("_saveexec_b64") ? ScalarForm::kSavesExec : rule->form;
  return true;
}

}  // namespace kw::cdna
