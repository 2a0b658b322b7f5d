// Loads want neighbouring lanes along a line, where they share cache lines. Writes want them in
// different banks, which for a transposed tile may mean across lines. There are few plans, so each
// is given a cost and the cheapest is taken.
#include "gemm/generate/staging_plan.h"

#include <algorithm>

#include "codegen/arithmetic.h"
#include "gemm/generate/swizzle.h"

namespace kw::gemm {
namespace {

using codegen::kWordBytes;
using codegen::Log2;

class PlanSearch {
 public:
  PlanSearch(const Design& design, Side side)
      : design_(design),
        swizzle_(design),
        is_k_contiguous_(design.is_k_contiguous(side)),
        is_converted_(design.is_converted(side)),
        line_length_(is_k_contiguous_ ? design.depth : design.tile(side)),
        line_count_(is_k_contiguous_ ? design.tile(side) : design.depth),
        memory_element_bytes_(BytesOf(design.memory_type(side))),
        lds_element_bytes_(design.lds_element_bytes()) {}

  // Of two that cost the same, the first is kept, so each loop starts with what is preferred.
  StagingPlan Cheapest() {
    // The swizzle keeps only the bytes of one read together, so no write may be wider.
    const int most_block_lines = is_k_contiguous_ ? 1 : design_.read_bytes() / lds_element_bytes_;
    for (int load_bytes = kWidestAccessBytes; load_bytes >= kWordBytes; load_bytes /= 2) {
      const int vector_width = load_bytes / memory_element_bytes_;
      if (line_length_ % vector_width != 0) continue;
      for (int block_lines = most_block_lines; block_lines >= 1; block_lines /= 2) {
        const int k_per_block = is_k_contiguous_ ? vector_width : block_lines;
        const int write_bytes = std::min(k_per_block * lds_element_bytes_, design_.read_bytes());
        if (write_bytes < kWordBytes) continue;
        TryThreadLayouts({.vector_width = vector_width,
                          .block_lines = block_lines,
                          .load_bytes = load_bytes,
                          .write_bytes = write_bytes});
      }
    }
    return best_;
  }

 private:
  // Tries each way to share out the bits of a thread's number, for the block that `plan` has.
  //
  // A side of the tile need not be a power of two. Log2 counts trailing zeros, so threads cover at
  // most 32 of 96 rows, and the factor of 3 is left to the passes.
  void TryThreadLayouts(StagingPlan plan) {
    const int thread_bits = Log2(design_.threads());
    const int most_position_bits = std::min(Log2(line_length_ / plan.vector_width), thread_bits);
    const int most_line_bits = Log2(line_count_ / plan.block_lines);
    for (int position_bits = most_position_bits; position_bits >= 0; --position_bits) {
      plan.line_bits = std::min(most_line_bits, thread_bits - position_bits);
      for (int low_bits = position_bits; low_bits >= 0; --low_bits) {
        plan.low_position_bits = low_bits;
        plan.high_position_bits = position_bits - low_bits;
        plan.position_passes = line_length_ / plan.positions_per_pass();
        plan.line_passes = line_count_ / plan.lines_per_pass();
        const int cost = CostOf(plan);
        if (cost >= best_cost_) continue;
        best_cost_ = cost;
        best_ = plan;
      }
    }
  }

  // Roughly in cycles for one wave. The weights are not measured. They make conflicts a last
  // resort. A shuffle is an instruction that packs elements of several lines into a word.
  //
  // In design.h's example, A's plan has 2 loads of 16 segments each, 8 registers, 8 shuffles, 8
  // writes of a word and no conflicts. It costs 2 * (8 + 16) + 32 + 8 + (32 + 16) = 136.
  int CostOf(const StagingPlan& plan) const {
    constexpr int kSegmentBytes = 64;  // Lanes that load from one such segment count once.
    constexpr int kPerLoad = 8;
    constexpr int kPerRegister = 4;
    constexpr int kPerWrite = 4;
    constexpr int kPerWrittenWord = 2;
    constexpr int kPerConflictedWord = 32;

    const int contiguous_bytes = std::min(plan.load_bytes << plan.low_position_bits, kSegmentBytes);
    const int segments_per_load = codegen::kLanes * plan.load_bytes / contiguous_bytes;
    const int load_cost = plan.loads() * (kPerLoad + segments_per_load);

    const int written_words = plan.loads() * plan.vector_width * lds_element_bytes_ / kWordBytes;
    const int writes = written_words * kWordBytes / plan.write_bytes;
    const int write_cost = (kPerWrite * writes) + (kPerWrittenWord * written_words);
    const int conflict_cost = kPerConflictedWord * written_words * (ConflictWays(plan) - 1);

    // A conversion puts each element in its place anyway.
    const bool needs_shuffles = plan.block_lines > 1 && !is_converted_;
    const int shuffle_cost = needs_shuffles ? written_words : 0;
    return load_cost + (kPerRegister * plan.registers()) + shuffle_cost + write_cost +
           conflict_cost;
  }

  // How many times as long a write takes as it would with no bank conflicts.
  //
  // LDS serves as many neighbouring lanes together as fill its 128 bytes, and `bank` is an offset
  // in those. The swizzle is linear over XOR (swizzle.h), so a lane's bank is the XOR of what each
  // set bit of its number would give alone. A bit that gives 0, or what some earlier bits give
  // together, leads to no new bank and doubles the time.
  //
  // If three bits give 16, 32 and 48, lanes 3 and 4 both have 48, and there are two ways. Gaussian
  // elimination finds that without trying each lane: 48 ^ 16 ^ 32 leaves 0.
  int ConflictWays(const StagingPlan& plan) const {
    constexpr int kMostLaneBits = Log2(Swizzle::kAllBanksBytes / kWordBytes);
    const int used_bits = plan.low_position_bits + plan.line_bits + plan.high_position_bits;
    const int lane_bits = std::min(Log2(Swizzle::kAllBanksBytes / plan.write_bytes), used_bits);
    std::array<int, kMostLaneBits> basis{};
    int ways = 1;
    for (int bit = 0; bit < lane_bits; ++bit) {
      int bank = swizzle_.Apply(LdsDistanceOfBit(plan, bit)) % Swizzle::kAllBanksBytes;
      // The XOR is less exactly when it clears the earlier one's highest bit, its pivot.
      for (const int earlier : basis) bank = std::min(bank, bank ^ earlier);
      basis[bit] = bank;
      if (bank == 0) ways *= 2;
    }
    return ways;
  }

  // From thread 0's block to that of the thread with only `bit` set, in bytes before the swizzle.
  int LdsDistanceOfBit(const StagingPlan& plan, int bit) const {
    const int position_bytes = is_k_contiguous_ ? lds_element_bytes_ : design_.lds_row_bytes();
    const int line_bytes = is_k_contiguous_ ? design_.lds_row_bytes() : lds_element_bytes_;
    if (bit < plan.low_position_bits) return (plan.vector_width << bit) * position_bytes;
    const int line_bit = bit - plan.low_position_bits;
    if (line_bit < plan.line_bits) return (plan.block_lines << line_bit) * line_bytes;
    const int position_bit = bit - plan.line_bits;  // The high bits count on from the low ones.
    return (plan.vector_width << position_bit) * position_bytes;
  }

  const Design& design_;
  const Swizzle swizzle_;
  const bool is_k_contiguous_;
  const bool is_converted_;
  const int line_length_;
  const int line_count_;
  const int memory_element_bytes_;
  const int lds_element_bytes_;
  StagingPlan best_;
  int best_cost_ = INT32_MAX;
};

}  // namespace

StagingPlan PlanStaging(const Design& design, Side side) {
  return PlanSearch(design, side).Cheapest();
}

int StagingRegisters(const Design& design) {
  return PlanStaging(design, kSideM).registers() + PlanStaging(design, kSideN).registers();
}

}  // namespace kw::gemm
