#include "gemm/generate/staging_plan.h"

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <set>

#include "gemm/generate/swizzle.h"

namespace kw::gemm {
namespace {

// The most different words that any of the 32 banks must give to lanes that are served together.
size_t Ways(const std::vector<int>& lanes, int bytes, const std::function<int(int)>& address_of) {
  std::map<int, std::set<int>> words;
  size_t most = 0;
  for (const int lane : lanes) {
    for (int word = address_of(lane) / 4; word < (address_of(lane) + bytes) / 4; ++word) {
      words[word % 32].insert(word);
      most = std::max(most, words[word % 32].size());
    }
  }
  return most;
}

std::vector<int> Neighbours(int bytes) {
  std::vector<int> lanes(128 / bytes);
  for (int i = 0; i < std::ssize(lanes); ++i) lanes[i] = i;
  return lanes;
}

std::vector<Design> UsualDesigns() {
  std::vector<Design> designs;
  for (const MatrixInstruction& instruction : Architecture::Named("gfx942")->matrix_instructions) {
    for (const int depth : {32, 64, 128, 256}) {
      for (const int repeats : {1, 2, 3, 4, 7, 8}) {
        for (const int waves : {1, 2}) {
          const Type type = instruction.input;
          const Design design{.type = {.a = type, .b = type, .input = type},
                              .instruction = instruction,
                              .blocks = {1, 1},
                              .wave_tile = {repeats, repeats},
                              .waves = {waves, waves},
                              .depth = depth};
          if (instruction.blocks == 1 && design.lds_tile_bytes() <= 65536)
            designs.push_back(design);
        }
      }
    }
  }
  return designs;
}

// The figures that the comments in design.h, swizzle.h and staging_plan.h give.
TEST(StagingPlan, TheExampleInTheCommentsIsTrue) {
  const Design design{.type = {.a = Type::kF16, .b = Type::kF16, .input = Type::kF16},
                      .instruction = {.input = Type::kF16, .size = 16, .depth = 16},
                      .blocks = {1, 1},
                      .wave_tile = {2, 2},
                      .waves = {2, 2},
                      .depth = 64};
  EXPECT_EQ(design.lds_tile_bytes(), 16384);
  EXPECT_EQ(design.steps(), 2);

  const Swizzle swizzle(design);
  EXPECT_EQ(swizzle.Apply(128 * 1), 128 + 16);
  EXPECT_EQ(swizzle.Apply(128 * 7), 896 + 112);
  EXPECT_EQ(swizzle.Apply(128 * 9), 1152);
  EXPECT_EQ(swizzle.Apply(128 * 32), 4096 + 64);

  const StagingPlan a = PlanStaging(design, kSideM);
  const StagingPlan b = PlanStaging(design, kSideN);
  for (const StagingPlan& plan : {a, b}) {
    EXPECT_EQ(plan.vector_width, 8);
    EXPECT_EQ(plan.low_position_bits, 3);
    EXPECT_EQ(plan.line_bits, 5);
  }
  EXPECT_EQ(a.block_lines, 2);
  EXPECT_EQ(a.write_bytes, 4);
  EXPECT_EQ(b.line_passes, 2);
  EXPECT_EQ(b.write_bytes, 16);
}

TEST(StagingPlan, ReadsHaveNoBankConflicts) {
  for (const Design& design : UsualDesigns()) {
    const int size = design.instruction.size;
    // AMD's guide to LDS in Composable Kernel gives these lanes for ds_read_b128.
    const std::vector<int> lanes = design.read_bytes() == 16
                                       ? std::vector{0, 1, 2, 3, 20, 21, 22, 23}
                                       : Neighbours(design.read_bytes());
    EXPECT_EQ(Ways(lanes, design.read_bytes(),
                   [&](int lane) {
                     return Swizzle(design).Apply((lane % size * design.lds_row_bytes()) +
                                                  (lane / size * design.read_bytes()));
                   }),
              1)
        << design.instruction.name << " " << design.depth;
  }
}

TEST(StagingPlan, WritesCoverTheTileWithNoBankConflicts) {
  for (const Design& design : UsualDesigns()) {
    for (const Side side : kBothSides) {
      const StagingPlan plan = PlanStaging(design, side);
      const bool along_k = design.is_k_contiguous(side);
      EXPECT_EQ(plan.positions_per_pass() * plan.position_passes,
                along_k ? design.depth : design.tile(side));
      EXPECT_EQ(plan.lines_per_pass() * plan.line_passes,
                along_k ? design.tile(side) : design.depth);
      const auto address_of = [&](int lane) {
        const auto bits = [&](int first, int width) { return (lane >> first) % (1 << width); };
        const int position =
            plan.vector_width *
            (bits(0, plan.low_position_bits) +
             (bits(plan.low_position_bits + plan.line_bits, plan.high_position_bits)
              << plan.low_position_bits));
        const int line = plan.block_lines * bits(plan.low_position_bits, plan.line_bits);
        return Swizzle(design).Apply(((along_k ? line : position) * design.lds_row_bytes()) +
                                     ((along_k ? position : line) * BytesOf(design.type.input)));
      };
      // Turning rows this short leaves too few bits of the address to spread over all banks.
      const bool is_exception = !along_k && design.lds_row_bytes() == 32 &&
                                BytesOf(design.type.input) == 1 && design.tile(side) % 64 != 0;
      EXPECT_LE(Ways(Neighbours(plan.write_bytes), plan.write_bytes, address_of),
                is_exception ? 2 : 1)
          << design.instruction.name << " " << design.tile(side) << "x" << design.depth << " side "
          << int{side};
    }
  }
}

}  // namespace
}  // namespace kw::gemm
