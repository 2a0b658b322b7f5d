// Machine code as the analyses in this folder see it, whoever made the GPU.
//
// A front end in isa/ appends each instruction of a kernel or function to a Routine, and then says
// what that instruction does. For a made-up `@p0 load r4, [r2]`, whose result arrives later and is
// tracked by counter 3:
//
//   routine.Add({.size_bytes = 16, .is_predicated = true});
//   routine.AddOperand({.first = 4, .count = 1, .is_written = true});
//   routine.AddOperand({.first = 2, .count = 1, .is_read = true});
//   routine.AddOperand({.first = kFirstPredicate, .count = 1, .is_read = true});
//   routine.AddOperation(3, Completion::kAnyOrder);
//
// The front end numbers registers and counters as it likes. Mnemonics, encodings and modifiers stay
// with it: results refer to instructions by their index, which it can look up.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace kw::flow {

// Where execution goes after an instruction.
enum class Control : uint8_t {
  kNone,             // To the next instruction.
  kJump,             // To its target.
  kConditionalJump,  // To either.
  kIndirectJump,     // To an address that the code computes. Its targets may be unknown.
  kCall,             // To another routine, and then to the next instruction.
  kEnd,              // Nowhere in this routine: it exits or returns.
};

// The 16-bit halves of a register, as bits.
inline constexpr uint8_t kLowHalf = 1;
inline constexpr uint8_t kHighHalf = 2;
inline constexpr uint8_t kBothHalves = kLowHalf | kHighHalf;

// Consecutive registers that an instruction uses. The registers of all files are numbered in one
// range: see register_set.h.
struct Operand {
  uint16_t first = 0;
  uint8_t count = 0;
  bool is_read : 1 = false;
  bool is_written : 1 = false;
  bool is_merged : 1 = false;  // Written in some lanes or bits, so an earlier value lives on.
  uint8_t halves : 2 = kBothHalves;
};

struct Instruction {
  uint8_t size_bytes = 0;
  Control control = Control::kNone;

  // It may be skipped. So its writes end no value's life, and its jump or exit may not happen. It
  // still waits, and still takes its place in a counter.
  bool is_predicated : 1 = false;

  bool is_matrix : 1 = false;
  bool is_undecoded : 1 = false;
  bool indexes_registers : 1 = false;  // It uses registers that are chosen as it runs.

  // Holds the address of the routine that it calls, or that it may jump to as a tail call.
  std::optional<uint16_t> callee_register;

  bool IsJump() const {
    return control == Control::kJump || control == Control::kConditionalJump ||
           control == Control::kIndirectJump;
  }
  bool FallsThrough() const {
    return is_predicated || control == Control::kNone || control == Control::kConditionalJump ||
           control == Control::kCall;
  }
};

// A place that a jump or call can go to.
struct Target {
  int instruction = 0;  // The jump or call.
  int64_t offset = 0;   // In bytes from the routine's start. It may lie outside the routine.
};

// When an operation finishes, compared with the others that its counter counts.
enum class Completion : uint8_t { kInOrder, kAnyOrder };

// An instruction starts an operation that a counter counts, or waits for that counter to fall.
struct CounterEvent {
  int instruction = 0;
  uint8_t counter = 0;
  bool is_wait = false;
  uint8_t limit = 0;                             // Of a wait.
  Completion completion = Completion::kInOrder;  // Of an operation.
};

// The instructions of one kernel or function, in layout order. The first is its entry.
//
// A large library has tens of millions of instructions. So what varies in length is kept in a few
// long lists, and adding an instruction allocates nothing of its own.
class Routine {
 public:
  void Reserve(int instructions) {
    constexpr size_t kUsualOperands = 4;
    instructions_.reserve(instructions);
    operand_bounds_.reserve(instructions + 1);
    operands_.reserve(kUsualOperands * instructions);
  }

  void Add(const Instruction& instruction) {
    instructions_.push_back(instruction);
    operand_bounds_.push_back(static_cast<uint32_t>(operands_.size()));
  }

  // The next four describe the instruction that was added last.

  // Destinations come before sources.
  void AddOperand(const Operand& operand) {
    operands_.push_back(operand);
    ++operand_bounds_.back();
  }

  // A jump through a table has several.
  void AddTarget(int64_t offset) { targets_.push_back({size() - 1, offset}); }

  // Before it issues, it waits until at most `limit` of the counter's operations are outstanding.
  // So its waits are added before its operations.
  void AddWait(uint8_t counter, uint8_t limit) {
    counter_events_.push_back(
        {.instruction = size() - 1, .counter = counter, .is_wait = true, .limit = limit});
  }

  // It starts an operation, such as a load, which is outstanding on `counter` until it finishes.
  void AddOperation(uint8_t counter, Completion completion) {
    counter_events_.push_back(
        {.instruction = size() - 1, .counter = counter, .completion = completion});
  }

  int size() const { return static_cast<int>(instructions_.size()); }
  const Instruction& operator[](int index) const { return instructions_[index]; }

  std::span<const Operand> OperandsOf(int index) const {
    return {operands_.data() + operand_bounds_[index],
            operands_.data() + operand_bounds_[index + 1]};
  }
  std::span<const Target> TargetsOf(int index) const;

  // Of all instructions, in layout order.
  std::span<const CounterEvent> counter_events() const { return counter_events_; }

 private:
  std::vector<Instruction> instructions_;
  std::vector<Operand> operands_;
  std::vector<uint32_t> operand_bounds_{0};  // Where each instruction's start, and then their end.
  std::vector<Target> targets_;
  std::vector<CounterEvent> counter_events_;
};

}  // namespace kw::flow
