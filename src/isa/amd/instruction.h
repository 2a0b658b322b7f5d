#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "flow/routine.h"
#include "isa/amd/opcode.h"

namespace kw {

// Registers of all three files are numbered in one range.
inline constexpr int kFirstAgpr = 1024;
inline constexpr int kFirstSgpr = 1280;
inline constexpr int kVcc = kFirstSgpr + 106;  // The numbered SGPRs end here.
inline constexpr int kExec = kFirstSgpr + 126;
inline constexpr int kRegisterCount = kFirstSgpr + 128;

// Consecutive registers that an instruction names.
struct Operand {
  uint16_t first = 0;
  uint8_t count = 0;
  bool is_read : 1 = false;
  bool is_written : 1 = false;
  bool is_merged : 1 = false;  // Written in part, so an earlier value lives on.
  uint8_t msb_slot : 2 = 0;    // Which field of s_set_vgpr_msb extends a VGPR's number.
  bool ignores_msb : 1 = false;

  uint8_t halves : 2 = flow::kBothHalves;

  bool is_vgpr() const { return first < kFirstAgpr; }
  bool is_scalar() const { return first >= kFirstSgpr; }
  bool is_exec() const { return first >= kExec; }

  // `first`, under the operand of the latest s_set_vgpr_msb.
  int FirstUnder(uint8_t vgpr_msb) const {
    if (!is_vgpr() || ignores_msb) return first;
    return first + (((vgpr_msb >> (2 * msb_slot)) & 3) << 8);
  }
};

// Counters of outstanding memory operations. The first three have other names before gfx12.
enum class Counter : uint8_t {
  kLoad,   // vmcnt
  kStore,  // vscnt
  kLds,    // lgkmcnt
  kScalar,
  kExport,
  kSample,
  kBvh,
  kTranslation,
  kAsync,
  kTensor,
};
inline constexpr int kCounterCount = static_cast<int>(Counter::kTensor) + 1;

std::string_view CounterName(Counter counter, int generation);

// A wait lasts until at most `limit` operations are outstanding.
struct WaitLimit {
  Counter counter = Counter::kLoad;
  uint8_t limit = 0;
};

// One distinct encoding, decoded. It does not know its address, so that equal ones can be shared.
struct Instruction {
  static constexpr int kMaxWords = 5;
  static constexpr int kMaxOperands = 8;

  const Opcode* opcode = nullptr;
  std::array<uint32_t, kMaxWords> words{};
  uint8_t size_words = 1;
  uint8_t operand_count = 0;
  uint8_t immediate_count = 0;
  uint8_t wait_count = 0;
  std::array<Operand, kMaxOperands> operand_storage{};
  std::array<int32_t, 2> immediates{};  // The first constants among its operands.
  std::array<WaitLimit, 4> wait_storage{};

  // Destinations first.
  std::span<const Operand> operands() const { return {operand_storage.data(), operand_count}; }
  std::span<const WaitLimit> waits() const { return {wait_storage.data(), wait_count}; }
  uint32_t size_bytes() const { return 4U * size_words; }

  bool HasDestination() const { return operand_count > 0 && operand_storage[0].is_written; }
  bool WritesExec() const {
    return opcode->saves_exec || opcode->narrows_exec ||
           (HasDestination() && operand_storage[0].is_exec());
  }
  bool IsFullStall() const;
};

// Fills in `wait_storage` from the encoding of a wait.
void DecodeWait(int generation, Instruction& instruction);

}  // namespace kw
