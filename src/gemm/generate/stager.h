// Carries out a StagingPlan for one matrix: loads a tile to registers, and later writes it to LDS,
// for one tile after another along k.
//
// A "line" is a run of the tile that is contiguous in memory, and a "position" is an element's
// place in its line. A "block" is what a thread loads and writes together: one vector from each of
// one or more neighbouring lines. In a "pass" every thread takes one block. staging_plan.h has an
// example.
//
// The hard part is the edges of the matrix, which must cost nothing in the steady state. So no load
// is ever masked. Instead the buffer (codegen/buffer.h) starts at the tile's first element and ends
// with its last that is in the matrix. An element of the tile that is not in the matrix is then one
// of:
//
// - In a line past the last. It is outside the buffer, and loads as 0.
// - Past the end of a line along m or n. It may load as anything, but reaches only results that are
//   not stored.
// - Past the end of a line along k. It may load as anything, and would be added to real results, so
//   ClearPastK makes it 0.
//
// One more thing goes wrong. A word that crosses the buffer's end loads as 0, although it may hold
// real elements. While more lines follow, the buffer is simply made a little longer
// (`overhang_bytes`). At the end of the matrix it cannot be, and MendCorner fetches those elements
// again.
#pragma once

#include "gemm/generate/lds_address.h"
#include "gemm/generate/packer.h"
#include "gemm/generate/staging_plan.h"
#include "gemm/generate/work.h"

namespace kw::gemm {

// Emits a few instructions that belong together. The main loop puts matrix instructions between
// tasks.
using Task = std::function<void()>;

// Three tiles are under way at once: the one in LDS, the next in registers, and the one that the
// buffer points at, which is loaded as those registers become free.
//
// Each `k_left` is how much of k is left, from the start of the tile in question.
class Stager {
 public:
  // Points the buffer at the first tile, with the size of a full one.
  Stager(Program& program, const Design& design, Side side, Arguments& arguments, const Work& work);

  // How far a full tile's buffer reaches past its last element: 0 to 3. Empty if it never does.
  Operand overhang_bytes() const { return overhang_bytes_; }

  // What the elements are multiplied by on their way, if Design::is_prescaled.
  Operand scale() const { return scale_; }

  // These are for the tile that the buffer is at.
  void LoadTile();
  void AdvanceToNextTile();
  void EndBufferExactly(Operand k_left);  // With no overhang. It is empty if no k is left.

  // For the tile in registers.
  void ClearPastK(Operand k_left);

  // Writes the tile in registers to LDS, and loads the buffer's into each block as it becomes free.
  void AddExchangeTasks(std::vector<Task>& tasks);

  // For the tile in LDS, which is the one before the buffer's.
  void MendCorner(Operand k_left);

 private:
  // A place in the tile, a distance or a size, in memory's terms and in LDS's. Number is int if it
  // is known now, and Operand if only on the GPU.
  template <typename Number>
  struct InMemory {
    Number line;
    Number position;
  };
  template <typename Number>
  struct InLds {
    Number row;
    Number k;
  };

  struct Load {
    Operand data;
    InMemory<int> distance;  // From the thread's first element.
  };
  using Block = std::span<const Load>;

  template <typename Number>
  InMemory<Number> ToMemory(InLds<Number> place) const {
    if (is_k_contiguous_) return {.line = place.row, .position = place.k};
    return {.line = place.k, .position = place.row};
  }
  template <typename Number>
  InLds<Number> ToLds(InMemory<Number> place) const {
    if (is_k_contiguous_) return {.row = place.line, .k = place.position};
    return {.row = place.position, .k = place.line};
  }

  void OpenBuffer(Arguments& arguments, const Work& work);
  void SetFullBufferSize();
  void LocateThread();
  void PlanLoads();

  // How many lines and positions of a tile are in the matrix.
  InMemory<Operand> ExtentOfTile(Operand k_left);
  Operand BufferSizeFor(Operand lines, Operand last_line_bytes);
  Operand BufferOffsetOf(InMemory<Operand> place);
  LdsAddress LdsAddressOf(InMemory<Operand> place);

  void Issue(const Load& load);
  Packer::Element ElementOf(Block block, InLds<int> place) const;
  Operand DataToWrite(Block block, InLds<int> first);
  void Write(Block block, InLds<int> first);

  Program& program_;
  const Design& design_;
  const Side side_;
  const bool is_k_contiguous_;
  const int memory_element_bytes_;
  const StagingPlan plan_;
  const Operand scale_;
  Packer packer_;

  // These are scalar.
  const Operand rows_;  // Those of the tile that are in the matrix.
  Operand buffer_;
  Operand line_stride_bytes_;
  Operand tile_stride_bytes_;  // From one tile to the next along k.
  Operand overhang_bytes_;
  std::map<int, Operand> kept_line_offsets_;  // Multiples of `line_stride_bytes_`.

  // These are of the thread's first element.
  Operand position_;
  Operand buffer_offset_;
  std::optional<LdsAddress> lds_address_;

  // One block after another. Each pass across lines has all the passes along them.
  std::vector<Load> loads_;
};

}  // namespace kw::gemm
