// A CDNA kernel while it is being written. Its author names instructions, takes as many virtual
// registers as they like and thinks of no waits or hazards; the passes in passes.h see to those.
//
//   const Operand offset = program.Vector("v_lshlrev_b32", {2, program.thread_id()});
//   program.Unless({"s_cmp_eq_u32", count, 0}, [&] { program.Emit(...); });
//
// So code that uses a Program runs at two times. A C++ `if` or `for` decides what the kernel holds,
// and an Operand stands for a value that is known only on the GPU. Every call adds its instructions
// at the end, so two of them in one list of function arguments would have no defined order.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace kw::codegen {

inline constexpr int kLanes = 64;
inline constexpr int kAllLanes = -1;  // As a mask for EXEC.

// A word is what a register holds for each lane.
inline constexpr int kWordBytes = 4;
inline constexpr int kByteBits = 8;
inline constexpr int kWordBits = kWordBytes * kByteBits;

// The registers that one wave can name.
inline constexpr int kSgprCount = 102;
inline constexpr int kVgprCount = 256;
inline constexpr int kAgprCount = 256;

// After allocation, all registers are numbered in one row of slots, which starts with the SGPRs.
inline constexpr int kVccSlot = 106;
inline constexpr int kFirstVgprSlot = 128;
inline constexpr int kFirstAgprSlot = kFirstVgprSlot + kVgprCount;
inline constexpr int kSlotCount = kFirstAgprSlot + kAgprCount;

// A constant, a label, or consecutive registers. A default one is empty, and tests false.
struct Operand {
  enum class Kind : uint8_t { kNone, kSgpr, kVgpr, kAgpr, kVcc, kExec, kConstant, kLabel };

  // NOLINTBEGIN(google-explicit-constructor): constants are written as literals.
  Operand() = default;
  template <std::integral T>
  Operand(T number) : kind(Kind::kConstant), value(static_cast<int32_t>(number)) {}
  Operand(float number) : Operand(std::bit_cast<int32_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)
  Operand(Kind of_kind, int registers, int first_register, int32_t id)
      : kind(of_kind), count(registers), first(first_register), value(id) {}

  static Operand Vcc() { return {Kind::kVcc, 2, kVccSlot, 0}; }
  static Operand Exec() { return {Kind::kExec, 0, 0, 0}; }

  // If this is v[4:7], Part(2, 2) is v[6:7], and [1] is v5.
  Operand Part(int offset, int registers) const { return {kind, registers, first + offset, value}; }
  Operand operator[](int offset) const { return Part(offset, 1); }
  explicit operator bool() const { return kind != Kind::kNone; }

  bool is_allocated_kind() const {
    return kind == Kind::kSgpr || kind == Kind::kVgpr || kind == Kind::kAgpr;
  }
  bool is_literal() const;  // A constant that takes a word of its own.

  // Only after allocation.
  bool Overlaps(const Operand& other) const {
    return first < other.first + other.count && other.first < first + count;
  }

  Kind kind = Kind::kNone;
  uint8_t count = 0;  // Of registers.
  int16_t first = 0;  // Within its group of registers, and after allocation its slot.
  int32_t value = 0;  // The constant, or the number of the label or the group.
};

enum class Unit : uint8_t {
  kLabel,  // No instruction, but a place in the code.
  kBranch,
  kBarrier,
  kControl,  // s_endpgm, s_trap and s_waitcnt.
  kScalar,
  kScalarMemory,
  kVector,
  kMatrix,
  kMemory,  // Buffer loads, stores and atomics.
  kLds
};

struct Instruction {
  static constexpr int8_t kNoWait = INT8_MAX;

  int SizeBytes() const;
  bool falls_through() const { return name != "s_branch" && name != "s_endpgm"; }
  int label() const { return operands[0].value; }  // Of a label or a branch.

  std::string_view name;
  std::string_view modifiers;
  std::array<Operand, 4> operands;
  int32_t offset = 0;  // The constant part of its address, in bytes.
  Unit unit = Unit::kControl;
  bool has_output = false;  // Its first operand.
  bool is_short = false;    // A vector instruction in its 32-bit form.

  // What the passes put before it.
  int8_t memory_wait = kNoWait;
  int8_t lds_wait = kNoWait;
  int8_t wait_states = 0;
};

struct Condition {
  std::string_view comparison;  // An s_cmp instruction.
  Operand left;
  Operand right;
};

// Names and modifiers must outlive the program. A value that passes from one iteration of a loop to
// the next must be set before the loop, or its register may be given to another.
class Program {
 public:
  using Operands = std::initializer_list<Operand>;
  using Body = std::function<void()>;

  // Virtual registers that are allocated together, side by side.
  struct Group {
    bool is_fixed() const { return fixed_slot >= 0; }

    Operand::Kind kind;
    int count;
    int fixed_slot = -1;  // For those that the hardware fills before the kernel starts.
  };

  Program();

  Operand arguments() const { return arguments_; }  // Their address.
  Operand workgroup_id(int axis) const { return workgroup_ids_[axis]; }
  Operand thread_id() const { return thread_id_; }

  Operand Sgprs(int count = 1) { return NewGroup({.kind = Operand::Kind::kSgpr, .count = count}); }
  Operand Vgprs(int count = 1) { return NewGroup({.kind = Operand::Kind::kVgpr, .count = count}); }
  Operand Agprs(int count = 1) { return NewGroup({.kind = Operand::Kind::kAgpr, .count = count}); }

  // A vector instruction gets the shortest form that its operands allow, and any that its form
  // cannot hold are first moved to a register.
  void Emit(std::string_view name, Operands operands = {}, std::string_view modifiers = {},
            int offset = 0);

  // As Emit, into a new SGPR or VGPR, or a pair if the result has 64 bits.
  Operand Scalar(std::string_view name, Operands sources);
  Operand Vector(std::string_view name, Operands sources, std::string_view modifiers = {});

  Operand NewLabel() { return {Operand::Kind::kLabel, 0, 0, label_count_++}; }
  Operand Place(Operand label);  // Returns it.

  // A condition is scalar, so a whole wave goes the same way. Each of these leaves it in SCC.
  void Compare(const Condition& condition);
  void JumpIf(const Condition& condition, Operand label);
  void EndIf(const Condition& condition) { JumpIf(condition, end_); }  // Ends the wave.
  Operand Select(const Condition& condition, Operand if_true, Operand if_false);

  // Each calls its bodies at once, and puts branches around what they emit.
  void Unless(const Condition& condition, const Body& body);
  void IfElse(const Condition& condition, const Body& if_true, const Body& if_false);

  // Ends the kernel. Nothing may be added afterwards.
  void Close();

  std::vector<Instruction>& instructions() { return instructions_; }
  const std::vector<Instruction>& instructions() const { return instructions_; }
  const std::vector<Group>& groups() const { return groups_; }
  int label_count() const { return label_count_; }

 private:
  Operand NewGroup(Group group);
  Operand EmitInto(Operand result, std::string_view name, Operands sources,
                   std::string_view modifiers);
  void Add(Instruction instruction);
  void LegalizeSources(Instruction& instruction);

  std::vector<Instruction> instructions_;
  std::vector<Group> groups_;
  int label_count_ = 0;
  Operand arguments_;
  Operand workgroup_ids_;
  Operand thread_id_;
  Operand end_;  // The label of the last s_endpgm.
};

}  // namespace kw::codegen
