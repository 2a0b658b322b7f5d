// The VALU instructions that are no function of one lane's sources: those that name a lane, permute
// lanes or swap registers, and those that do nothing.
#include <algorithm>

#include "emulator/vector/lane_moves.h"
#include "emulator/vector/plan.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

using Runner = void (*)(Wave&, const Operation&);

class StatelessBehavior final : public Behavior {
 public:
  explicit StatelessBehavior(Runner run) : run_(run) {}

  void Run(Wave& wave, const Operation& operation) const override { run_(wave, operation); }

 private:
  Runner run_;
};

Lanes& VectorAt(Wave& wave, const Operation& operation, int position) {
  return wave.Vector(operation.arguments[position].slot);
}

int NamedLane(const Wave& wave, const Operation& operation) {
  return static_cast<int>(wave.ReadScalar(operation.arguments[2]) & (wave.lane_count - 1));
}

void DoNothing(Wave& /*wave*/, const Operation& /*operation*/) {}

// With no lane enabled, it reads lane 0.
void ReadFirstLane(Wave& wave, const Operation& operation) {
  const int lane = std::countr_zero(wave.exec()) % kMostLanes;
  wave.WriteScalar(operation.arguments[0], VectorAt(wave, operation, 1)[lane]);
}

void ReadLane(Wave& wave, const Operation& operation) {
  const int lane = NamedLane(wave, operation);
  wave.WriteScalar(operation.arguments[0], VectorAt(wave, operation, 1)[lane]);
}

void WriteLane(Wave& wave, const Operation& operation) {
  const int lane = NamedLane(wave, operation);
  VectorAt(wave, operation, 0)[lane] = U32(wave.ReadScalar(operation.arguments[1]));
}

// Of two registers, or of two halves, which may be those of one register.
KW_INLINE void Swap(Wave& wave, const Operation& operation) {
  const auto shift_of = [&](int position) {
    return operation.arguments[position].half == Argument::Half::kHigh ? 16 : 0;
  };
  const bool is_whole = operation.arguments[0].half == Argument::Half::kWhole;
  const uint32_t mask = is_whole ? UINT32_MAX : UINT16_MAX;
  std::array<Lanes, 2> swapped;
  for (int to = 0; to < 2; ++to) {
    const Lanes& from = VectorAt(wave, operation, 1 - to);
    const int from_shift = shift_of(1 - to);
    const int to_shift = shift_of(to);
    for (int lane = 0; lane < WholeLanes(wave.lane_count); ++lane)
      swapped[to][lane] = (from[lane] >> from_shift) << to_shift;
  }
  for (int to = 0; to < 2; ++to) {
    CopyLanes(swapped[to], wave.exec(), wave.lane_count, VectorAt(wave, operation, to),
              ~(mask << shift_of(to)));
  }
}

// Writes those of `lanes` that the permutation lets proceed. `from` may be `to`.
KW_INLINE void PermuteInto(const LanePermutation& permutation, const Lanes& from, LaneMask lanes,
                           const Wave& wave, Lanes& to) {
  const LaneMask fetching = permutation.Fetching(wave.exec(), wave.lane_count);
  Lanes permuted;
  permutation.Apply(from, fetching, wave.lane_count, permuted);
  CopyLanes(permuted, lanes & wave.exec() & permutation.Proceeding(fetching), wave.lane_count, to);
}

// Each lane reads the one whose number differs from its own in the bit `distance`.
LanePermutation ExchangeAt(int distance) {
  LanePermutation permutation;
  for (int lane = 0; lane < kMostLanes; ++lane) permutation.sources[lane] = lane ^ distance;
  return permutation;
}

class PermutingBehavior final : public Behavior {
 public:
  using Function = void (*)(const LanePermutation&, Wave&, const Operation&);

  PermutingBehavior(Function function, const LanePermutation& permutation)
      : function_(function), permutation_(permutation) {}

  void Run(Wave& wave, const Operation& operation) const override {
    function_(permutation_, wave, operation);
  }

 private:
  Function function_;
  LanePermutation permutation_;
};

// `rows` gives the row that each lane reads. Its place in that row is 4 bits of two scalars, or of
// its own lane of a VGPR.
KW_INLINE void PermuteRows(const LanePermutation& rows, Wave& wave, const Operation& operation) {
  constexpr int kPlaceBits = 4;
  std::array<uint8_t, kMostLanes> places;
  if (operation.arguments[2].is_vector()) {
    std::copy_n(VectorAt(wave, operation, 2).begin(), kMostLanes, places.begin());
  } else {
    const uint64_t selects = U32(wave.ReadScalar(operation.arguments[2])) |
                             (wave.ReadScalar(operation.arguments[3]) << 32);
    for (int lane = 0; lane < kLanesInRow; ++lane) places[lane] = selects >> (kPlaceBits * lane);
    for (int first = kLanesInRow; first < kMostLanes; first += kLanesInRow)
      std::copy_n(places.begin(), kLanesInRow, places.begin() + first);
  }
  LanePermutation permutation = rows;
  for (int lane = 0; lane < WholeLanes(wave.lane_count); ++lane)
    permutation.sources[lane] = (rows.sources[lane] & -kLanesInRow) | (places[lane] % kLanesInRow);
  PermuteInto(permutation, VectorAt(wave, operation, 1), UINT64_MAX, wave,
              VectorAt(wave, operation, 0));
}

KW_INLINE void ExchangeHalves(const LanePermutation& halves, Wave& wave,
                              const Operation& operation) {
  PermuteInto(halves, VectorAt(wave, operation, 1), UINT64_MAX, wave, VectorAt(wave, operation, 0));
}

// The first register's odd groups of 16 or 32 lanes change places with the second's even ones.
template <LaneMask kEvenGroups>
KW_INLINE void SwapGroups(const LanePermutation& groups, Wave& wave, const Operation& operation) {
  Lanes& first = VectorAt(wave, operation, 0);
  Lanes& second = VectorAt(wave, operation, 1);
  const Lanes old_first = first;
  PermuteInto(groups, second, ~kEvenGroups, wave, first);
  PermuteInto(groups, old_first, kEvenGroups, wave, second);
}

// `kinds` has a letter for each argument: v for a VGPR, and s for anything else.
bool TakeArguments(const Statement& statement, std::string_view kinds, Operation& operation) {
  const auto suits = [](const Argument& argument, char kind) {
    return argument.is_vector() == (kind == 'v') && !argument.is_negated && !argument.is_absolute;
  };
  if (!std::ranges::equal(statement.arguments, kinds, suits)) return false;
  operation.SetArguments(statement.arguments);
  return true;
}

bool BindStateless(Runner run, const Statement& statement, std::string_view kinds,
                   Operation& operation) {
  if (!TakeArguments(statement, kinds, operation)) return false;
  operation.behavior = std::make_shared<StatelessBehavior>(run);
  operation.ListUses(/*outputs=*/1);
  return true;
}

// Both of its registers are read and written.
void ListSwapUses(Operation& operation) {
  operation.use_count = 0;
  operation.Writes(0).is_read = true;
  operation.Writes(1).is_read = true;
}

bool BindWriteLane(const Statement& statement, Operation& operation) {
  if (!BindStateless(WriteLane, statement, "vss", operation)) return false;
  operation.use_storage[0].is_merged = true;
  operation.ignores_exec = true;
  return true;
}

bool BindSwap(const Statement& statement, Operation& operation) {
  if (!BindStateless(ForThisHost<Swap>(), statement, "vv", operation)) return false;
  ListSwapUses(operation);
  return true;
}

// Here op_sel holds fi and bound_ctrl.
bool BindPermuteRows(Statement& statement, Operation& operation) {
  const bool is_variable = Contains(statement.mnemonic, "_var_");
  if (!TakeArguments(statement, is_variable ? "vvv" : "vvss", operation)) return false;
  LanePermutation rows = ExchangeAt(Contains(statement.mnemonic, "x16") ? kLanesInRow : 0);
  const uint32_t op_sel = statement.TakeBits("op_sel").value_or(0);
  rows.fetches_inactive = HasBit(op_sel, 0);
  rows.zeroes_invalid = HasBit(op_sel, 1);
  operation.behavior = std::make_shared<PermutingBehavior>(ForThisHost<PermuteRows>(), rows);
  operation.ListUses(/*outputs=*/1);
  operation.use_storage[0].is_merged = op_sel == 0;
  return true;
}

// In a wave of 32 it does nothing.
bool BindExchangeHalves(const Processor& processor, Statement& statement, Operation& operation) {
  if (processor.wave_size < kMostLanes) {
    operation.behavior = std::make_shared<StatelessBehavior>(DoNothing);
    return true;
  }
  if (!TakeArguments(statement, "vv", operation)) return false;
  LanePermutation halves = ExchangeAt(kMostLanes / 2);
  halves.fetches_inactive = true;
  operation.behavior = std::make_shared<PermutingBehavior>(ForThisHost<ExchangeHalves>(), halves);
  operation.ListUses(/*outputs=*/1);
  return true;
}

template <LaneMask kEvenGroups>
bool BindSwapGroups(Statement& statement, Operation& operation) {
  if (!TakeArguments(statement, "vv", operation)) return false;
  LanePermutation groups = ExchangeAt(std::countr_one(kEvenGroups));
  groups.fetches_inactive = statement.TakeFlag("fi");
  groups.zeroes_invalid = statement.TakeFlag("bound_ctrl");
  operation.behavior =
      std::make_shared<PermutingBehavior>(ForThisHost<SwapGroups<kEvenGroups>>(), groups);
  ListSwapUses(operation);
  operation.use_storage[0].is_merged = true;
  operation.use_storage[1].is_merged = true;
  return true;
}

}  // namespace

bool BindCrossLane(const Processor& processor, Statement& statement, Operation& operation) {
  constexpr LaneMask kEvenRows = 0x0000'FFFF'0000'FFFF;
  constexpr LaneMask kFirstHalf = 0x0000'0000'FFFF'FFFF;
  const std::string_view mnemonic = statement.mnemonic;
  if (IsOneOf(mnemonic, {"v_nop", "v_pipeflush"}))
    return BindStateless(DoNothing, statement, "", operation);
  if (mnemonic == "v_readfirstlane_b32")
    return BindStateless(ReadFirstLane, statement, "sv", operation);
  if (mnemonic == "v_readlane_b32") return BindStateless(ReadLane, statement, "svs", operation);
  if (mnemonic == "v_writelane_b32") return BindWriteLane(statement, operation);
  if (IsOneOf(mnemonic, {"v_swap_b32", "v_swap_b16"})) return BindSwap(statement, operation);
  if (IsOneOf(mnemonic, {"v_permlane16_b32", "v_permlanex16_b32", "v_permlane16_var_b32",
                         "v_permlanex16_var_b32"}))
    return BindPermuteRows(statement, operation);
  if (mnemonic == "v_permlane64_b32") return BindExchangeHalves(processor, statement, operation);
  if (mnemonic == "v_permlane16_swap_b32") return BindSwapGroups<kEvenRows>(statement, operation);
  if (mnemonic == "v_permlane32_swap_b32") return BindSwapGroups<kFirstHalf>(statement, operation);
  return false;
}

}  // namespace kw::emulator
