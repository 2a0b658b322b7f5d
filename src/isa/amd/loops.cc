// Hand-written kernels jump into the middle of loops, so loops are found as strongly connected
// components, not by dominators. Each component is a loop, and its first block by rank is the
// header. Taking the header away and searching again finds the loops nested inside.
#include <algorithm>
#include <numeric>

#include "isa/amd/control_flow.h"

namespace kw {
namespace {

// Each level costs one more pass over its blocks, so this keeps a tangle of jumps linear.
constexpr int kMaxDepth = 32;

class LoopFinder {
 public:
  explicit LoopFinder(ControlFlow& flow) : flow_(flow), unclaimed_(flow.blocks.size()) {}

  // Kosaraju's method: in reverse postorder, what reaches a block and is not yet claimed is its
  // component. A search for a header finishes last among its loop, so ranks serve nested loops too.
  void Search(const std::vector<int>& region, std::optional<int> parent, int depth) {
    for (const int id : region) unclaimed_[id] = true;
    std::vector<std::vector<int>> components;
    for (const int root : region) {
      if (!unclaimed_[root]) continue;
      std::vector<int> component = Claim(root);
      if (component.size() > 1 || flow_.blocks[root].jump_target == root)
        components.push_back(std::move(component));
    }
    for (std::vector<int>& component : components) {
      std::ranges::sort(component, {}, [&](int id) { return flow_.blocks[id].rank; });
      const int index = static_cast<int>(flow_.loops.size());
      for (const int id : component) flow_.blocks[id].loop = index;
      flow_.loops.push_back({component.front(), component, parent, depth});
      if (depth < kMaxDepth) Search({component.begin() + 1, component.end()}, index, depth + 1);
    }
  }

 private:
  std::vector<int> Claim(int root) {
    std::vector<int> component{root};
    unclaimed_[root] = false;
    for (size_t i = 0; i < component.size(); ++i) {
      for (const int predecessor : flow_.blocks[component[i]].predecessors) {
        // Blocks that the entry cannot reach rank last, and may jump into reachable ones.
        if (!unclaimed_[predecessor] || flow_.blocks[predecessor].tree != flow_.blocks[root].tree)
          continue;
        unclaimed_[predecessor] = false;
        component.push_back(predecessor);
      }
    }
    return component;
  }

  ControlFlow& flow_;
  std::vector<bool> unclaimed_;
};

void NumberByOffset(ControlFlow& flow) {
  std::vector<int> order(flow.loops.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int loop) { return flow.loops[loop].header; });
  std::vector<int> numbers(order.size());
  for (size_t i = 0; i < order.size(); ++i) numbers[order[i]] = static_cast<int>(i);
  const auto renumber = [&](std::optional<int>& loop) {
    if (loop) loop = numbers[*loop];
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

}  // namespace kw
