// A made-up instruction set, for this folder's tests. It is also the smallest front end there is.
//
//   top: @p0 r4:2 = load r2 u1 set3 wait0
//
// | Word                | Meaning                                                                 |
// |---------------------|-------------------------------------------------------------------------|
// | top:                | A label                                                                 |
// | @p0                 | Runs only where p0 is true                                              |
// | r4  u1  p0  cc      | General, uniform and predicate registers, and a flag that is in no file |
// | r4:2  r4.lo  r4.mix | A pair; a half, also .hi; a merged write                                |
// | =                   | Follows the destinations                                                |
// | set3  queue3        | Starts an operation on counter 3: in any order, or in order             |
// | wait0  wait0<=2     | Waits until counter 0 has no operations, or at most 2                   |
// | #8  >top            | A constant; a target, which may also be a byte offset                   |
//
// jump, branch, switch, call, exit, mma and junk mean what they say, and pc, const, mov, add and
// deref work on addresses. Other words are ignored. Each instruction has two bytes.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "flow/calls.h"
#include "flow/control_flow.h"
#include "flow/register_set.h"
#include "support/text.h"

namespace kw::flow::toy {

inline constexpr int kInstructionBytes = 2;
inline constexpr int kFirstUniform = 128;
inline constexpr int kFirstPredicate = 192;
inline constexpr int kFlag = 200;

inline constexpr RegisterLayout kLayout{
    {.first = 0, .count = 100, .is_per_lane = true},
    {.first = kFirstUniform, .count = 8},
    {.first = kFirstPredicate, .count = 4, .is_per_lane = true},
};

using Lines = std::vector<std::string_view>;

// The number in a word such as "set3", if the word starts with `prefix`.
inline std::optional<int> NumberAfter(std::string_view prefix, std::string_view word) {
  if (!Consume(word, prefix)) return std::nullopt;
  return LeadingInteger(word);
}

inline std::optional<int> RegisterNamed(std::string_view word) {
  Consume(word, "@");
  if (word == "cc") return kFlag;
  if (const auto number = NumberAfter("u", word)) return kFirstUniform + *number;
  if (const auto number = NumberAfter("p", word)) return kFirstPredicate + *number;
  return NumberAfter("r", word);
}

class Assembler {
 public:
  explicit Assembler(const Lines& lines) {
    for (int i = 0; i < std::ssize(lines); ++i) {
      const std::string_view first_word = Before(lines[i], " ");
      if (first_word.ends_with(':')) labels_[Before(first_word, ":")] = i * kInstructionBytes;
    }
    for (const std::string_view line : lines) AddLine(line);
  }

  const Routine& routine() const { return routine_; }
  const std::vector<AddressStep>& steps() const { return steps_; }

 private:
  void AddLine(std::string_view line) {
    words_ = Split(line, ' ');
    const auto equals = std::ranges::find(words_, "=");
    std::vector<Operand> destinations;
    std::vector<Operand> sources;
    for (auto word = words_.begin(); word != words_.end(); ++word) {
      if (!RegisterNamed(*word)) continue;
      const bool is_written = equals != words_.end() && word < equals && !word->starts_with('@');
      (is_written ? destinations : sources).push_back(OperandOf(*word, is_written));
    }
    Instruction instruction{.size_bytes = kInstructionBytes,
                            .control = ControlOfLine(),
                            .is_predicated = Contains(line, "@"),
                            .is_matrix = Has("mma"),
                            .is_undecoded = Has("junk")};
    if ((Has("call") || Has("switch")) && !sources.empty())
      instruction.callee_register = sources.back().first;

    routine_.Add(instruction);
    for (const Operand& operand : destinations) routine_.AddOperand(operand);
    for (const Operand& operand : sources) routine_.AddOperand(operand);
    AddTargets();
    AddCounterEvents();
    if (!destinations.empty()) AddAddressStep(destinations.front(), sources);
  }

  bool Has(std::string_view word) const { return std::ranges::count(words_, word) > 0; }

  static Operand OperandOf(std::string_view word, bool is_written) {
    Operand operand{.first = static_cast<uint16_t>(*RegisterNamed(word)),
                    .count = static_cast<uint8_t>(LeadingInteger(After(word, ":")).value_or(1)),
                    .is_read = !is_written,
                    .is_written = is_written,
                    .is_merged = word.ends_with(".mix")};
    if (word.ends_with(".lo")) operand.halves = kLowHalf;
    if (word.ends_with(".hi")) operand.halves = kHighHalf;
    return operand;
  }

  Control ControlOfLine() const {
    if (Has("jump")) return Control::kJump;
    if (Has("branch")) return Control::kConditionalJump;
    if (Has("switch")) return Control::kIndirectJump;
    if (Has("call")) return Control::kCall;
    return Has("exit") ? Control::kEnd : Control::kNone;
  }

  void AddTargets() {
    for (std::string_view word : words_) {
      if (!Consume(word, ">")) continue;
      const std::optional<int64_t> offset = ParseInteger(word);
      routine_.AddTarget(offset ? *offset : labels_.at(word));
    }
  }

  void AddCounterEvents() {
    for (const std::string_view word : words_) {
      if (const auto counter = NumberAfter("wait", word))
        routine_.AddWait(*counter, LeadingInteger(After(word, "<=")).value_or(0));
    }
    for (const std::string_view word : words_) {
      if (const auto counter = NumberAfter("set", word))
        routine_.AddOperation(*counter, Completion::kAnyOrder);
      if (const auto counter = NumberAfter("queue", word))
        routine_.AddOperation(*counter, Completion::kInOrder);
    }
  }

  std::optional<AddressStep::Kind> StepKindOfLine() const {
    if (Has("pc")) return AddressStep::Kind::kNextInstruction;
    if (Has("const")) return AddressStep::Kind::kConstant;
    if (Has("mov")) return AddressStep::Kind::kCopy;
    if (Has("add")) return AddressStep::Kind::kSum;
    if (Has("deref")) return AddressStep::Kind::kLoad;
    return std::nullopt;
  }

  void AddAddressStep(const Operand& destination, const std::vector<Operand>& sources) {
    const std::optional<AddressStep::Kind> kind = StepKindOfLine();
    if (!kind) return;
    AddressStep step{
        .instruction = routine_.size() - 1, .kind = *kind, .destination = {destination.first}};
    for (const Operand& source : sources) {
      if (source.first < kFirstPredicate) step.sources.push_back({source.first});
    }
    step.constant = NumberAfter("#", words_.back());
    steps_.push_back(step);
  }

  std::map<std::string_view, int64_t> labels_;
  std::vector<std::string_view> words_;  // Of the line at hand.
  Routine routine_;
  std::vector<AddressStep> steps_;
};

inline ControlFlow FlowOf(const Lines& lines) {
  return BuildControlFlow(Assembler(lines).routine());
}

}  // namespace kw::flow::toy
