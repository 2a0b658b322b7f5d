#include "codegen/program.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "support/text.h"

namespace kw::codegen {
namespace {

using Kind = Operand::Kind;

// What follows from an instruction's name.
struct Traits {
  Unit unit = Unit::kControl;
  bool has_output = false;
  bool has_short_form = false;
};

Unit UnitOf(std::string_view name) {
  if (name.starts_with("v_mfma")) return Unit::kMatrix;
  if (name.starts_with("v_")) return Unit::kVector;
  if (name.starts_with("ds_")) return Unit::kLds;
  if (name.starts_with("buffer_")) return Unit::kMemory;
  if (name.starts_with("s_load")) return Unit::kScalarMemory;
  if (Contains(name, "branch")) return Unit::kBranch;
  if (name == "s_barrier") return Unit::kBarrier;
  return IsOneOf(name, {"s_endpgm", "s_trap", "s_waitcnt"}) ? Unit::kControl : Unit::kScalar;
}

bool HasOutput(std::string_view name, Unit unit) {
  if (unit == Unit::kBranch || unit == Unit::kBarrier || unit == Unit::kControl) return false;
  return !StartsWithAny(name, {"s_cmp", "ds_write", "buffer_store"});
}

// The list covers only what our generators emit. Listing::Encode fails if a size is mispredicted.
bool HasOnlyLongForm(std::string_view name) {
  return name.ends_with("_sdwa") || name.ends_with("b64") ||
         StartsWithAny(name, {"v_accvgpr", "v_add3", "v_add_lshl", "v_bfe", "v_bfi", "v_cvt_pkrtz",
                              "v_cvt_pk_fp8", "v_cvt_pk_bf8", "v_fma_", "v_lshl_", "v_mad",
                              "v_med3", "v_mul_lo", "v_perm"});
}

const Traits& TraitsOf(std::string_view name) {
  thread_local std::unordered_map<std::string, Traits> by_name;
  const auto [entry, is_new] = by_name.try_emplace(std::string(name));
  if (is_new) {
    const Unit unit = UnitOf(name);
    entry->second = {.unit = unit,
                     .has_output = HasOutput(name, unit),
                     .has_short_form = unit == Unit::kVector && !HasOnlyLongForm(name)};
  }
  return entry->second;
}

// These have codes of their own in an operand's field.
bool IsInlineConstant(int32_t bits) {
  if (bits >= -16 && bits <= 64) return true;
  const float magnitude = std::abs(std::bit_cast<float>(bits));
  return magnitude == 0.5F || magnitude == 1 || magnitude == 2 || magnitude == 4;
}

}  // namespace

bool Operand::is_literal() const { return kind == Kind::kConstant && !IsInlineConstant(value); }

int Instruction::SizeBytes() const {
  if (unit == Unit::kLabel) return 0;
  const bool is_scalar = unit == Unit::kScalar || unit == Unit::kBranch || unit == Unit::kBarrier ||
                         unit == Unit::kControl;
  if (!is_scalar && !is_short) return 2 * kWordBytes;
  const bool has_literal = std::ranges::any_of(operands, &Operand::is_literal);
  return has_literal ? 2 * kWordBytes : kWordBytes;
}

// The kernel descriptor asks for these in s[0:1], s[2:4] and v0.
Program::Program() {
  constexpr size_t kUsualInstructionCount = 2048;
  instructions_.reserve(kUsualInstructionCount);
  arguments_ = NewGroup({.kind = Kind::kSgpr, .count = 2, .fixed_slot = 0});
  workgroup_ids_ = NewGroup({.kind = Kind::kSgpr, .count = 3, .fixed_slot = 2});
  thread_id_ = NewGroup({.kind = Kind::kVgpr, .count = 1, .fixed_slot = kFirstVgprSlot});
  end_ = NewLabel();
}

Operand Program::NewGroup(Group group) {
  groups_.push_back(group);
  return {group.kind, group.count, 0, static_cast<int32_t>(groups_.size() - 1)};
}

// A vector instruction may read one scalar value, which is an SGPR, VCC or a literal, and its long
// form has no room for a literal. So `v_add3_u32 v0, 1000, s5, v1` becomes:
//
//   s_mov_b32 s9, 1000
//   v_mov_b32 v9, s5
//   v_add3_u32 v0, s9, v9, v1
void Program::LegalizeSources(Instruction& instruction) {
  bool reads_scalar = instruction.operands[3].kind == Kind::kVcc;  // As v_cndmask_b32 does.
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    Operand& source = instruction.operands[i];
    if (source.kind != Kind::kSgpr && !source.is_literal()) continue;
    if (reads_scalar) {
      source = Vector("v_mov_b32", {source});
    } else if (source.is_literal() && !instruction.is_short) {
      source = Scalar("s_mov_b32", {source});
    }
    reads_scalar = true;
  }
}

void Program::Add(Instruction instruction) {
  const Traits& traits = TraitsOf(instruction.name);
  instruction.unit = traits.unit;
  instruction.has_output = traits.has_output;
  // The short form's field for the second source can name only a VGPR.
  const Operand& second_source = instruction.operands[2];
  instruction.is_short =
      traits.has_short_form && (!second_source || second_source.kind == Kind::kVgpr);
  if (traits.unit == Unit::kVector) LegalizeSources(instruction);
  instructions_.push_back(instruction);
}

void Program::Emit(std::string_view name, Operands operands, std::string_view modifiers,
                   int offset) {
  Instruction instruction{.name = name, .modifiers = modifiers, .offset = offset};
  std::ranges::copy(operands, instruction.operands.begin());
  Add(instruction);
}

Operand Program::EmitInto(Operand result, std::string_view name, Operands sources,
                          std::string_view modifiers) {
  Instruction instruction{.name = name, .modifiers = modifiers, .operands = {result}};
  std::ranges::copy(sources, instruction.operands.begin() + 1);
  Add(instruction);
  return result;
}

Operand Program::Scalar(std::string_view name, Operands sources) {
  const bool gives_pair = name.ends_with("b64");
  return EmitInto(Sgprs(gives_pair ? 2 : 1), name, sources, {});
}

Operand Program::Vector(std::string_view name, Operands sources, std::string_view modifiers) {
  const bool gives_pair = name.ends_with("b64") || name.starts_with("v_cvt_pk_f32");
  return EmitInto(Vgprs(gives_pair ? 2 : 1), name, sources, modifiers);
}

Operand Program::Place(Operand label) {
  instructions_.push_back({.operands = {label}, .unit = Unit::kLabel});
  return label;
}

void Program::Compare(const Condition& condition) {
  Emit(condition.comparison, {condition.left, condition.right});
}

void Program::JumpIf(const Condition& condition, Operand label) {
  Compare(condition);
  Emit("s_cbranch_scc1", {label});
}

void Program::Unless(const Condition& condition, const Body& body) {
  const Operand after = NewLabel();
  JumpIf(condition, after);
  body();
  Place(after);
}

void Program::IfElse(const Condition& condition, const Body& if_true, const Body& if_false) {
  const Operand after = NewLabel();
  Unless(condition, [&] {
    if_false();
    Emit("s_branch", {after});
  });
  if_true();
  Place(after);
}

Operand Program::Select(const Condition& condition, Operand if_true, Operand if_false) {
  // An instruction has room for one literal.
  if (if_true.is_literal() && if_false.is_literal()) if_true = Scalar("s_mov_b32", {if_true});
  Compare(condition);
  return Scalar("s_cselect_b32", {if_true, if_false});
}

void Program::Close() {
  Place(end_);
  Emit("s_endpgm");
}

}  // namespace kw::codegen
