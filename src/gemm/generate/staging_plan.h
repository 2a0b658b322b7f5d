// How a workgroup's threads share the work of moving one matrix's tile from memory to LDS.
//
// In memory a tile is a number of lines, each contiguous, and an element has a position in its
// line. If k is contiguous, a line is a row and the position is k. Otherwise a line is one k, the
// position is the row, and the tile must be transposed, because LDS holds rows.
//
// A thread loads a block: one vector from each of `block_lines` neighbouring lines, which gives it
// several k of each row to write together. The bits of its number choose the block:
//
//   highest   | unused | high_position_bits | line_bits | low_position_bits |   lowest
//
// The low and high position bits together number the vector within its line. Putting line bits
// between them makes a wave's lanes go across lines sooner, which can avoid bank conflicts.
//
// Threads that differ only in unused bits repeat each other's work. If the threads do not cover the
// tile, they take more blocks in further passes.
//
// In design.h's example, both tiles are 64 lines of 64 halves. Both plans have vectors of 8, three
// low position bits and five line bits, so thread 19 (binary 10 011) has positions 24 to 31:
//
//        block_lines   line_passes   thread 19's lines   its writes
//   A    2             1             k = 4 and 5         8 of 4 bytes, one to each row
//   B    1             2             rows 2 and 34       2 of 16 bytes
#pragma once

#include "gemm/generate/design.h"

namespace kw::gemm {

struct StagingPlan {
  // What all threads cover in one pass.
  int positions_per_pass() const {
    return vector_width << (low_position_bits + high_position_bits);
  }
  int lines_per_pass() const { return block_lines << line_bits; }

  // For one thread.
  int loads() const { return position_passes * line_passes * block_lines; }
  int load_registers() const { return load_bytes / codegen::kWordBytes; }
  int registers() const { return loads() * load_registers(); }

  int vector_width = 1;  // The elements in one load.
  int block_lines = 1;
  int low_position_bits = 0;
  int line_bits = 0;
  int high_position_bits = 0;
  int position_passes = 0;
  int line_passes = 0;
  int load_bytes = 0;
  int write_bytes = 0;
};

// The cheapest by a count of cache lines, bank conflicts and instructions.
StagingPlan PlanStaging(const Design& design, Side side);

// The VGPRs that hold the next tiles of A and B.
int StagingRegisters(const Design& design);

}  // namespace kw::gemm
