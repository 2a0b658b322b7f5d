// A CDNA kernel while it is being written. Its author names instructions, takes as many registers
// as they like and thinks of no waits or hazards; the passes in passes.h then see to those.
//
//   const Operand offset = program.Vector("v_lshlrev_b32", {2, program.thread_id()});
//   program.Unless({"s_cmp_eq_u32", count, 0}, [&] { program.Emit(...); });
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

// After allocation, all registers are numbered in one row of slots.
inline constexpr int kVccSlot = 106;
inline constexpr int kFirstVgprSlot = 128;
inline constexpr int kFirstAgprSlot = 384;
inline constexpr int kSlotCount = 640;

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

  Operand Part(int offset, int registers) const { return {kind, registers, first + offset, value}; }
  Operand operator[](int offset) const { return Part(offset, 1); }
  explicit operator bool() const { return kind != Kind::kNone; }

  bool is_allocated_kind() const { return kind >= Kind::kSgpr && kind <= Kind::kAgpr; }
  bool is_literal() const;  // A constant that takes a word of its own.
  bool Overlaps(const Operand& other) const {
    return first < other.first + other.count && other.first < first + count;
  }

  Kind kind = Kind::kNone;
  uint8_t count = 0;
  int16_t first = 0;  // Within its group of registers, and after allocation its slot.
  int32_t value = 0;  // The constant, or the number of the label or the group.
};

enum class Unit : uint8_t {
  kLabel,
  kBranch,
  kBarrier,
  kControl,
  kScalar,
  kScalarMemory,
  kVector,
  kMatrix,
  kMemory,
  kLds
};

struct Instruction {
  static constexpr int8_t kNoWait = INT8_MAX;

  int SizeBytes() const;
  bool falls_through() const { return name != "s_branch" && name != "s_endpgm"; }

  std::string_view name;
  std::string_view modifiers;
  std::array<Operand, 4> operands;
  int32_t offset = 0;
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
  Operand left, right;
};

// Names and modifiers must outlive the program. A value that passes from one turn of a loop to the
// next must be set before the loop.
class Program {
 public:
  using Operands = std::initializer_list<Operand>;
  using Body = std::function<void()>;

  struct Group {
    Operand::Kind kind;
    int count;
    int fixed_slot = -1;
  };

  Program();

  Operand arguments() const { return arguments_; }
  Operand workgroup_id(int axis) const { return workgroup_ids_[axis]; }
  Operand thread_id() const { return thread_id_; }

  Operand Sgprs(int count = 1) { return NewGroup({Operand::Kind::kSgpr, count}); }
  Operand Vgprs(int count = 1) { return NewGroup({Operand::Kind::kVgpr, count}); }
  Operand Agprs(int count = 1) { return NewGroup({Operand::Kind::kAgpr, count}); }

  // A vector instruction gets the shortest form that its operands allow, and any that its form
  // cannot hold are first moved to a register.
  void Emit(std::string_view name, Operands operands = {}, std::string_view modifiers = {},
            int offset = 0);

  // As Emit, into a new register.
  Operand Scalar(std::string_view name, Operands sources);
  Operand Vector(std::string_view name, Operands sources, std::string_view modifiers = {});

  Operand NewLabel() { return {Operand::Kind::kLabel, 0, 0, label_count_++}; }
  Operand Place(Operand label);
  void Compare(const Condition& condition);
  void JumpIf(const Condition& condition, Operand label);
  void Unless(const Condition& condition, const Body& body);
  void Either(const Condition& condition, const Body& if_true, const Body& if_false);
  void EndIf(const Condition& condition) { JumpIf(condition, end_); }
  Operand Select(const Condition& condition, Operand if_true, Operand if_false);

  // Ends the kernel. Nothing may be added afterwards.
  void Close();

  std::vector<Instruction>& instructions() { return instructions_; }
  const std::vector<Group>& groups() const { return groups_; }
  int label_count() const { return label_count_; }

 private:
  Operand NewGroup(Group group);
  Operand Produce(Operand result, std::string_view name, Operands sources,
                  std::string_view modifiers);
  void Add(Instruction instruction);
  void FitSources(Instruction& instruction);

  std::vector<Instruction> instructions_;
  std::vector<Group> groups_;
  int label_count_ = 0;
  Operand arguments_, workgroup_ids_, thread_id_, end_;
};

}  // namespace kw::codegen
