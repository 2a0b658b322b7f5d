#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "flow/routine.h"
#include "hardware/amd_counters.h"
#include "isa/amd/opcode.h"

namespace kw {

// Registers of all three files are numbered in one range, which starts with the VGPRs.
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
  uint8_t halves : 2 = flow::kBothHalves;

  // An encoding has 8 bits for a VGPR's number. On gfx1250 two more come from the operand of the
  // latest s_set_vgpr_msb, which has four such fields: one for each source, and the destination's.
  uint8_t msb_slot : 2 = 0;
  bool ignores_msb : 1 = false;

  bool is_vgpr() const { return first < kFirstAgpr; }
  bool is_scalar() const { return first >= kFirstSgpr; }
  bool is_exec() const { return first >= kExec; }

  bool Overlaps(const Operand& other) const {
    return first < other.first + other.count && other.first < first + count;
  }

  // `first`, under the operand of s_set_vgpr_msb. Under 0b00'00'10'00, field 1 is 2, so v5 in
  // slot 1 is v517.
  int FirstUnder(uint8_t vgpr_msb) const {
    if (!is_vgpr() || ignores_msb) return first;
    const int high_bits = (vgpr_msb >> (2 * msb_slot)) & 0b11;
    return first + (high_bits << 8);
  }
};

// A wait lasts until at most `limit` operations are outstanding.
struct WaitLimit {
  AmdCounter counter = AmdCounter::kLoad;
  uint8_t limit = 0;
};

// One distinct encoding, decoded. It does not know its address, so that equal ones can be shared.
// A scan reads one for every instruction of a library, so keep it small.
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
void DecodeWait(const AmdFamily& family, Instruction& instruction);

}  // namespace kw
