#include "isa/sass/encoding.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>
#include <map>

namespace kw {
namespace {

enum SassOpcode : uint16_t {
  kStoreLocal = 0x387,
  kStoreShared = 0x388,
  kAllocateTensorMemory = 0x5e3,  // UTCATOMSWS.FIND_AND_SET
  kMoveUniformConstant = 0x882,
  kNop = 0x918,
  kRelativeCall = 0x944,
  kLoadLocal = 0x983,
  kLoadShared = 0x984,
  kStoreLocalWithUniform = 0x987,
  kStoreSharedWithUniform = 0x988,
};

constexpr int kStackPointer = 1;

class SassInstruction {
 public:
  SassInstruction(std::string_view section, uint32_t offset) : offset_(offset) {
    std::memcpy(words_.data(), &section[offset], sizeof(words_));
  }

  uint32_t offset() const { return offset_; }
  int opcode() const { return Field(0, 12); }
  int destination() const { return Field(16, 8); }
  int first_source() const { return Field(24, 8); }
  int second_source() const { return Field(32, 8); }
  int32_t constant() const { return static_cast<int32_t>(words_[0] >> 32); }
  int address_offset() const { return Field(40, 24); }

  // The top three bits of the opcode say what kind of operand the second source is.
  bool takes_constant() const {
    constexpr int kConstantForm = 4;
    return Field(9, 3) == kConstantForm;
  }
  bool stores_local() const {
    return opcode() == kStoreLocal || opcode() == kStoreLocalWithUniform;
  }
  bool stores_shared() const {
    return opcode() == kStoreShared || opcode() == kStoreSharedWithUniform;
  }

  int access_bytes() const {
    constexpr std::array kBytesByType{1, 1, 2, 2, 4, 8, 16, 16};  // U8, S8, U16, S16, and so on.
    return kBytesByType[Field(73, 3)];
  }

  // The distance is signed, counts 4-byte words from the call's end, and lies in bits 34 to 81.
  // From sm_90 it has 8 more bits at the bottom, which lie where other instructions have a
  // destination.
  int64_t CallTarget(int sm) const {
    const auto from_bit_34 = static_cast<int64_t>((words_[0] >> 34) | (words_[1] << 30));
    const int64_t sign_extended = (from_bit_34 << 16) >> 16;
    const int64_t words = sm >= 90 ? (sign_extended * 256) + destination() : sign_extended;
    return offset_ + kSassInstructionBytes + (4 * words);
  }

 private:
  // The field lies within one of the two words.
  int Field(int first_bit, int bits) const {
    const uint64_t word = words_[first_bit / 64];
    return static_cast<int>((word >> (first_bit % 64)) & ((1U << bits) - 1));
  }

  uint32_t offset_;
  std::array<uint64_t, 2> words_{};
};

template <typename Visit>
void ForEachInstruction(const SassRange& code, const Visit& visit) {
  for (uint64_t at = code.begin; at + kSassInstructionBytes <= code.end;
       at += kSassInstructionBytes)
    visit(SassInstruction(code.section, at));
}

// Arguments arrive in R4 to R15. R2, and some from R16 on, must survive a call.
bool MayBePreserved(int register_number) { return register_number == 2 || register_number >= 16; }

}  // namespace

SassSpills& SassSpills::operator+=(const SassSpills& other) {
  local_store_bytes += other.local_store_bytes;
  local_load_bytes += other.local_load_bytes;
  shared_store_bytes += other.shared_store_bytes;
  instructions += other.instructions;
  return *this;
}

int64_t CountInstructions(const SassRange& code) {
  uint32_t count = (code.end - code.begin) / kSassInstructionBytes;
  const auto last = [&] {
    return SassInstruction(code.section, code.begin + ((count - 1) * kSassInstructionBytes));
  };
  while (count > 0 && last().opcode() == kNop) --count;
  return count;
}

SassSpills CountMarkedSpills(const SassRange& code, const std::set<uint32_t>& marks) {
  SassSpills spills;
  for (auto mark = marks.lower_bound(code.begin); mark != marks.end(); ++mark) {
    if (uint64_t{*mark} + kSassInstructionBytes > code.end) break;
    const SassInstruction instruction(code.section, *mark);
    ++spills.instructions;
    if (instruction.stores_local()) spills.local_store_bytes += instruction.access_bytes();
    if (instruction.stores_shared()) spills.shared_store_bytes += instruction.access_bytes();
    if (instruction.opcode() == kLoadLocal) spills.local_load_bytes += instruction.access_bytes();
  }
  return spills;
}

// A save stores a register that the function has not written yet in its own frame, and loads it
// back:
//   IADD3 R1, R1, -0x18;  STL [R1+0x10], R21;  ...  LDL R21, [R1+0x10]
SassSpills CountSavedRegisters(const SassRange& function, const std::set<uint32_t>& marks) {
  SassSpills spills;
  if (OwnFrameBytes(function) == 0) return spills;
  std::bitset<256> is_written;
  std::map<int, int> saved_at;  // From an offset in the frame to the register.
  ForEachInstruction(function, [&](const SassInstruction& instruction) {
    const bool is_in_frame =
        instruction.first_source() == kStackPointer && !marks.contains(instruction.offset());
    if (instruction.opcode() == kStoreLocal) {
      const int stored = instruction.second_source();
      if (is_in_frame && MayBePreserved(stored) && !is_written[stored])
        saved_at[instruction.address_offset()] = stored;
      return;
    }
    is_written.set(instruction.destination());
    if (instruction.opcode() != kLoadLocal || !is_in_frame) return;
    const auto save = saved_at.find(instruction.address_offset());
    if (save == saved_at.end() || save->second != instruction.destination()) return;
    saved_at.erase(save);
    spills += {.local_store_bytes = instruction.access_bytes(),
               .local_load_bytes = instruction.access_bytes(),
               .instructions = 2};
  });
  return spills;
}

// The prologue adds a negative constant to the stack pointer: IADD3 R1, R1, -0x18.
int64_t OwnFrameBytes(const SassRange& code) {
  int64_t bytes = 0;
  ForEachInstruction(code, [&](const SassInstruction& instruction) {
    if (instruction.destination() == kStackPointer && instruction.first_source() == kStackPointer &&
        instruction.takes_constant())
      bytes = std::max(bytes, -int64_t{instruction.constant()});
  });
  return bytes;
}

bool StoresToLocalMemory(const SassRange& code) {
  bool found = false;
  ForEachInstruction(code, [&](const SassInstruction& instruction) {
    if (instruction.stores_local()) found = true;
  });
  return found;
}

bool UsesSharedMemory(const SassRange& code) {
  bool found = false;
  ForEachInstruction(code, [&](const SassInstruction& instruction) {
    if (instruction.stores_shared() || instruction.opcode() == kLoadShared) found = true;
  });
  return found;
}

std::vector<int64_t> RelativeCallTargets(const SassRange& code, int sm) {
  std::vector<int64_t> targets;
  ForEachInstruction(code, [&](const SassInstruction& instruction) {
    if (instruction.opcode() == kRelativeCall) targets.push_back(instruction.CallTarget(sm));
  });
  return targets;
}

// An allocation asks for units of 32 columns in a uniform register, and tries again until it gets
// them:
//   UMOV UR4, 0x10;  ...  UTCATOMSWS.FIND_AND_SET.ALIGN UP0, UR4, UR4
std::vector<std::optional<int64_t>> TensorMemoryAllocations(const SassRange& code) {
  constexpr int64_t kColumnsInUnit = 32;
  constexpr uint32_t kNearbyBytes = 24 * kSassInstructionBytes;
  std::vector<std::optional<int64_t>> allocations;
  std::map<int, SassInstruction> latest_moves;  // By uniform register.
  ForEachInstruction(code, [&](const SassInstruction& instruction) {
    if (instruction.opcode() == kMoveUniformConstant)
      latest_moves.insert_or_assign(instruction.destination(), instruction);
    if (instruction.opcode() != kAllocateTensorMemory) return;
    const auto move = latest_moves.extract(instruction.second_source());
    std::optional<int64_t>& columns = allocations.emplace_back();
    if (!move) return;
    const SassInstruction& setter = move.mapped();
    const bool is_nearby = instruction.offset() - setter.offset() <= kNearbyBytes;
    if (is_nearby && setter.constant() > 0) columns = kColumnsInUnit * setter.constant();
  });
  return allocations;
}

}  // namespace kw
