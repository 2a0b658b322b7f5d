// How one VALU instruction gets from its registers to its rule's loop, and back. All that its
// modifiers ask for is worked out once, as masks and shifts. plan.cc does that, and execute.cc
// follows the plan.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "emulator/vector/lane_permutation.h"
#include "emulator/vector/rule.h"

namespace kw::emulator {

// A byte, a half or the whole of a register.
struct RegisterField {
  bool is_whole() const { return mask == UINT32_MAX; }
  uint32_t mask_in_place() const { return mask << shift; }

  // Of a value in the low bits.
  KW_INLINE uint32_t Extend(uint32_t bits) const { return ((bits & mask) ^ sign) - sign; }

  uint32_t mask = UINT32_MAX;
  uint32_t sign = 0;  // Its highest bit, if that is to be extended.
  uint8_t shift = 0;
};

// As a position among an operation's arguments: one that is implicit, or missing.
inline constexpr uint8_t kNoArgument = RegisterUse::kImplicit;

struct SourcePlan {
  // kMask is VCC where there is no argument.
  enum class Origin : uint8_t { kNothing, kVector, kScalar, kMask };

  Origin origin = Origin::kNothing;
  uint8_t position = kNoArgument;
  uint8_t words = 0;
  bool is_altered = false;  // By `field`, abs or neg.
  Denormals denormals = Denormals::kKept;
  uint8_t float_bits = 0;  // 0 unless it is f16, f32 or f64.

  RegisterField field;

  // Of its last word: abs clears the sign, and then neg flips it.
  uint32_t cleared = 0;
  uint32_t flipped = 0;
};

struct ResultPlan {
  enum class Place : uint8_t { kVector, kScalar, kMask };

  Place place = Place::kVector;
  uint8_t position = kNoArgument;  // A v_cmpx after gfx9 has none.
  uint8_t flag_position = kNoArgument;
  uint8_t words = 0;
  bool sets_exec = false;

  Denormals denormals = Denormals::kKept;
  LaneType type;
  int16_t omod_exponent = 0;  // It is multiplied by this power of 2.
  bool is_clamped = false;

  RegisterField field;
  uint32_t kept = 0;  // The destination's bits that stay as they are.
};

struct VectorPlan {
  LaneLoop loop = nullptr;
  LaneContext context;

  // If MODE has one of these bits, it rounds in a way that the rule does not.
  uint32_t unsupported_mode = 0;

  uint8_t source_count = 0;
  std::array<SourcePlan, kMostParameters> sources;  // One for each parameter of the rule.
  ResultPlan result;
  std::optional<LanePermutation> dpp;  // Of the first source, which is one or two VGPRs.
};

// Takes the modifiers that it understands, and appends the statement's arguments and their uses to
// the operation's. Empty if they do not suit the rule.
std::optional<VectorPlan> PlanVector(const Processor& processor, const Rule& rule,
                                     Statement& statement, Operation& operation);

// Part of that. The plan's arguments are the operation's last.
void ListVectorUses(const VectorPlan& plan, const Rule& rule, std::string_view mnemonic,
                    Operation& operation);

std::shared_ptr<const Behavior> BehaviorOf(const VectorPlan& plan);

// Both read their sources before either writes.
std::shared_ptr<const Behavior> BehaviorOf(const VectorPlan& first, const VectorPlan& second);

// For those that move data between lanes or registers, and have no rule. False if it is none.
bool BindCrossLane(const Processor& processor, Statement& statement, Operation& operation);

}  // namespace kw::emulator
