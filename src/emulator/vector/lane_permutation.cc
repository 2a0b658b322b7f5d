// DPP gives an instruction its first source from another lane. A wave is cut into rows of 16 lanes,
// and a row into banks of 4. Under `row_shr:1 bank_mask:0x7` a row does this:
//
//   lane     0   1   2  ...  11  12  ...  15
//   reads    -   0   1  ...  10  (not written)
//
// Lane 0 has no source. With bound_ctrl it reads 0, and without it is not written either. The same
// goes for a lane whose source EXEC disables, unless the instruction has fi. All of that but EXEC
// is known when the instruction is bound, and is kept as a table of sources and two masks.
#include "emulator/vector/lane_permutation.h"

#include <algorithm>
#include <vector>

#include "emulator/vector/lane_moves.h"

namespace kw::emulator {
namespace {

constexpr int kLanesInBank = 4;
constexpr int kInRow = kLanesInRow - 1;
constexpr int kInWave = kMostLanes - 1;
constexpr int kNoSource = -1;

int ShiftInRow(int lane, int distance) {
  const int place = (lane & kInRow) + distance;
  return place >= 0 && place < kLanesInRow ? lane + distance : kNoSource;
}

int PlaceInRow(int lane, int place) { return (lane & ~kInRow) | (place & kInRow); }

// The last lane of the group before. The first group keeps its own values.
int EndOfPreviousGroup(int lane, int last_of_first_group) {
  if (lane <= last_of_first_group) return lane;
  return (lane & ~last_of_first_group) - 1;
}

struct DppControl {
  std::string_view name;
  int (*source_of)(int lane, int operand);
};

// Those that move data along the whole wave exist only on gfx9, whose waves have 64 lanes.
constexpr auto kControls = std::to_array<DppControl>({
    {"row_shl", [](int lane, int count) { return ShiftInRow(lane, count); }},
    {"row_shr", [](int lane, int count) { return ShiftInRow(lane, -count); }},
    {"row_ror", [](int lane, int count) { return PlaceInRow(lane, lane - count); }},
    {"row_share", PlaceInRow},
    {"row_newbcast", PlaceInRow},
    {"row_xmask", [](int lane, int mask) { return PlaceInRow(lane, lane ^ mask); }},
    {"row_mirror", [](int lane, int) { return lane ^ kInRow; }},
    {"row_half_mirror", [](int lane, int) { return lane ^ (kInRow / 2); }},
    {"row_bcast", EndOfPreviousGroup},
    {"wave_shl", [](int lane, int) { return lane == kInWave ? kNoSource : lane + 1; }},
    {"wave_shr", [](int lane, int) { return lane == 0 ? kNoSource : lane - 1; }},
    {"wave_rol", [](int lane, int) { return (lane + 1) & kInWave; }},
    {"wave_ror", [](int lane, int) { return (lane - 1) & kInWave; }},
});

LanePermutation Tabulate(const auto& source_of) {
  LanePermutation permutation;
  for (int lane = 0; lane < kMostLanes; ++lane) {
    const int source = source_of(lane);
    if (source == kNoSource) permutation.in_range &= ~(LaneMask{1} << lane);
    permutation.sources[lane] = source == kNoSource ? lane : source;
    const int first_row = permutation.sources[lane & ~kInRow] / kLanesInRow;
    if (permutation.sources[lane] / kLanesInRow != first_row)
      permutation.keeps_rows_together = false;
  }
  return permutation;
}

// "quad_perm:[1,0,3,2]", for groups of 4, or "dpp8:[...]", for groups of 8.
std::optional<LanePermutation> TakeGroupPermutation(Statement& statement, std::string_view name,
                                                    size_t group_size) {
  const std::optional<std::vector<int>> places = statement.TakeList(name);
  if (!places || places->size() != group_size) return std::nullopt;
  const int in_group = static_cast<int>(group_size) - 1;
  return Tabulate(
      [&](int lane) { return (lane & ~in_group) | ((*places)[lane & in_group] & in_group); });
}

std::optional<LanePermutation> TakeControl(Statement& statement) {
  for (const DppControl& control : kControls) {
    const std::optional<int64_t> operand = statement.TakeInteger(control.name);
    if (!operand && !statement.TakeFlag(control.name)) continue;
    return Tabulate(
        [&](int lane) { return control.source_of(lane, static_cast<int>(operand.value_or(0))); });
  }
  return TakeGroupPermutation(statement, "quad_perm", kLanesInBank);
}

LaneMask EnabledLanes(uint64_t row_mask, uint64_t bank_mask) {
  LaneMask lanes = 0;
  for (int lane = 0; lane < kMostLanes; ++lane) {
    if (HasBit(row_mask, lane / kLanesInRow) && HasBit(bank_mask, (lane & kInRow) / kLanesInBank))
      lanes |= LaneMask{1} << lane;
  }
  return lanes;
}

#ifdef __x86_64__
// AVX2 permutes within 8 lanes, so each 8 results are chosen from both halves of their row.
KW_WIDE void ApplyByRows(const LanePermutation& permutation, const Lanes& from, LaneMask fetching,
                         int lane_count, Lanes& to) {
  constexpr int kWidth = 8;
  constexpr int kHalfBitToSign = 28;
  const __m256i lane_bits = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(kLaneBits.data()));
  for (int first = 0; first < lane_count; first += kWidth) {
    const uint8_t* sources = &permutation.sources[first];
    const int row = sources[0] & ~kInRow;
    const __m256i places =
        _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(sources)));
    const __m256i low = _mm256_permutevar8x32_epi32(LoadEight(from, row), places);
    const __m256i high = _mm256_permutevar8x32_epi32(LoadEight(from, row + kWidth), places);
    const __m256i is_high = _mm256_srai_epi32(_mm256_slli_epi32(places, kHalfBitToSign), 31);
    const __m256i own_bits = _mm256_and_si256(_mm256_set1_epi32(I32(fetching >> first)), lane_bits);
    const __m256i is_fetching = _mm256_cmpeq_epi32(own_bits, lane_bits);
    StoreEight(_mm256_and_si256(_mm256_blendv_epi8(low, high, is_high), is_fetching), to, first);
  }
}
#endif

}  // namespace

LaneMask LanePermutation::Fetching(LaneMask exec, int lane_count) const {
  if (fetches_inactive || exec == Low(UINT64_MAX, lane_count)) return in_range;
  LaneMask has_active_source = 0;
  ForEachLane(
      exec, [&](int lane) { has_active_source |= LaneMask{HasBit(exec, sources[lane])} << lane; });
  return in_range & has_active_source;
}

void LanePermutation::Apply(const Lanes& from, LaneMask fetching, int lane_count, Lanes& to) const {
#ifdef __x86_64__
  if (keeps_rows_together && HasWideVectors())
    return ApplyByRows(*this, from, fetching, lane_count, to);
#endif
  for (int lane = 0; lane < lane_count; ++lane)
    to[lane] = HasBit(fetching, lane) ? from[sources[lane]] : 0;
}

std::optional<LanePermutation> TakeDpp(Statement& statement) {
  constexpr size_t kDpp8Lanes = 8;
  constexpr int64_t kAllFour = 0xF;
  std::optional<LanePermutation> dpp = TakeGroupPermutation(statement, "dpp8", kDpp8Lanes);
  const bool is_dpp8 = dpp.has_value();
  if (!is_dpp8) dpp = TakeControl(statement);
  if (!dpp) return std::nullopt;
  const int64_t row_mask = statement.TakeInteger("row_mask").value_or(kAllFour);
  const int64_t bank_mask = statement.TakeInteger("bank_mask").value_or(kAllFour);
  dpp->enabled = EnabledLanes(row_mask, bank_mask);
  dpp->zeroes_invalid = is_dpp8 || statement.TakeFlag("bound_ctrl");
  dpp->fetches_inactive = statement.TakeFlag("fi");
  return dpp;
}

}  // namespace kw::emulator
