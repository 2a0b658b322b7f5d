// Hand-written kernels jump into the middle of loops, so loops are found as strongly connected
// components, not by dominators. Each component is a loop, and its first block by rank is the
// header. Taking the header away and searching again finds the loops nested inside:
//
//   A -> B -> C -> D -> E        with the further edges C -> C and D -> B
//
// B, C and D reach each other, so they are a loop with the header B. Without B, D leads nowhere,
// but C still reaches itself. So C is a loop of depth 2.
#include "flow/loops.h"

#include <algorithm>
#include <numeric>

namespace kw::flow {
namespace {

// Each level costs one more pass over its blocks, so this keeps a tangle of jumps linear.
constexpr int kMaxDepth = 32;

class LoopFinder {
 public:
  explicit LoopFinder(ControlFlow& flow) : flow_(flow), is_unclaimed_(flow.blocks.size()) {}

  // Adds the loops among the blocks of `region`, which are sorted by rank, and those inside them.
  void Search(std::span<const int> region, std::optional<int> parent, int depth) {
    for (std::vector<int>& blocks : CyclesIn(region)) {
      std::ranges::sort(blocks, {}, [&](int id) { return flow_.blocks[id].rank; });
      const int loop = static_cast<int>(flow_.loops.size());
      for (const int id : blocks) flow_.blocks[id].loop = loop;
      flow_.loops.push_back(
          {.header = blocks.front(), .blocks = blocks, .parent = parent, .depth = depth});
      if (depth < kMaxDepth) Search(std::span(blocks).subspan(1), loop, depth + 1);
    }
  }

 private:
  // Kosaraju's method: taking blocks in reverse postorder, whatever reaches a block and is not yet
  // claimed is its component. The search that ranked the blocks left each header after the rest of
  // its loop, so the same ranks serve for nested loops.
  std::vector<std::vector<int>> CyclesIn(std::span<const int> region) {
    for (const int id : region) is_unclaimed_[id] = true;
    std::vector<std::vector<int>> cycles;
    for (const int id : region) {
      if (!is_unclaimed_[id]) continue;
      std::vector<int> component = ClaimBlocksThatReach(id);
      const bool jumps_to_itself = std::ranges::count(flow_.blocks[id].successors, id) > 0;
      if (component.size() > 1 || jumps_to_itself) cycles.push_back(std::move(component));
    }
    return cycles;
  }

  std::vector<int> ClaimBlocksThatReach(int header) {
    std::vector<int> component{header};
    is_unclaimed_[header] = false;
    for (size_t i = 0; i < component.size(); ++i) {
      for (const int predecessor : flow_.blocks[component[i]].predecessors) {
        if (!is_unclaimed_[predecessor]) continue;
        // Unreachable blocks rank last, so they are still unclaimed, and may jump into a loop.
        if (flow_.blocks[predecessor].root != flow_.blocks[header].root) continue;
        is_unclaimed_[predecessor] = false;
        component.push_back(predecessor);
      }
    }
    return component;
  }

  ControlFlow& flow_;
  std::vector<bool> is_unclaimed_;
};

// People number loops as they meet them in a listing, not as the search does.
void NumberByOffset(ControlFlow& flow) {
  std::vector<int> old_numbers(flow.loops.size());
  std::iota(old_numbers.begin(), old_numbers.end(), 0);
  std::ranges::sort(old_numbers, {}, [&](int loop) { return flow.loops[loop].header; });
  std::vector<int> new_numbers(old_numbers.size());
  for (size_t i = 0; i < old_numbers.size(); ++i) new_numbers[old_numbers[i]] = static_cast<int>(i);
  const auto renumber = [&](std::optional<int>& loop) {
    if (loop) loop = new_numbers[*loop];
  };
  for (Block& block : flow.blocks) renumber(block.loop);
  for (Loop& loop : flow.loops) renumber(loop.parent);
  std::ranges::sort(flow.loops, {}, &Loop::header);
}

}  // namespace

void FindLoops(ControlFlow& flow) {
  LoopFinder(flow).Search(flow.order, std::nullopt, 1);
  NumberByOffset(flow);
}

}  // namespace kw::flow
