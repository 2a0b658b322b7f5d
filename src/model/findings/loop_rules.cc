// Findings about the instructions in a kernel's loops. Thresholds are set so that hand-tuned
// kernels, which break textbook advice on purpose, mostly pass in silence; docs/findings.md has the
// rates.
#include <algorithm>

#include "model/findings/loop_sites.h"
#include "model/findings/rules.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Severity;
using Object = Value::Object;

constexpr int64_t kManyNarrowLoads = 16;
constexpr int64_t kManyAccumulatorMoves = 4;

// Narrow loads count where they are this much of a loop's global loads, and accumulator moves where
// they are this much of its instructions.
constexpr int64_t kNarrowLoadsPct = 75;
constexpr int64_t kAccumulatorMovesPct = 5;

// Without a loop, fewer loads than this are not worth merging.
constexpr int64_t kManyMergeableLoads = 4;

// With more waves than this on a SIMD, the others run while one waits.
constexpr int64_t kFewWaves = 4;

}  // namespace

MaybeFinding StallAfterLoad(const Kernel& kernel) {
  // A much shorter loop beside the main one is mostly its remainder.
  const KernelLoop* main = kernel.main_loop();
  const auto is_no_remainder = [&](const SitesInLoop& found) {
    return main == nullptr || kernel.IsInMainLoop(found.loop.id) ||
           found.loop.instructions * 2 >= main->instructions;
  };
  const auto worst = WorstLoop(kernel, &LoopSites::stalls_after_load, is_no_remainder);
  if (!worst) return std::nullopt;
  const bool others_hide_it = KnownAbove(kernel.occupancy, kFewWaves);
  return Finding{
      .severity = others_hide_it || !worst->loop.is_main ? kNote : kWarning,
      .message = Format(
          "{} straight after a global load in {}. The wave sits out the whole memory latency.",
          Counted(worst->sites.count, "full stall"), worst->Place()),
      .evidence = worst->Evidence({{"occupancy", kernel.occupancy}}),
      .suggestion =
          "Load the next pass's data before using this pass's, or unroll so that several loads are "
          "in flight. In Triton, raise num_stages."};
}

MaybeFinding NarrowLoads(const Kernel& kernel) {
  constexpr std::string_view kSuggestion =
      "Load 16 bytes for each thread with a vector type, and let the compiler see that the pointer "
      "is aligned and the elements contiguous "
      "(in Triton: tl.multiple_of, tl.max_contiguous, and strides divisible by 16).";
  Finding finding{.severity = kNote, .suggestion = std::string(kSuggestion)};
  const auto dominate = [](const SitesInLoop& found) {
    const int64_t loads = found.loop.mix[InstructionClass::kGlobalLoad];
    return found.sites.count >= kManyNarrowLoads &&
           100 * found.sites.count >= kNarrowLoadsPct * loads;
  };
  if (const auto adjacent = WorstLoop(kernel, &LoopSites::adjacent_loads)) {
    finding.message =
        Format("{} global loads of neighbouring addresses could be fewer and wider, in {}.",
               adjacent->sites.count, adjacent->Place());
    finding.evidence = adjacent->Evidence();
  } else if (const auto narrow = WorstLoop(kernel, &LoopSites::narrow_loads, dominate)) {
    const int64_t loads = narrow->loop.mix[InstructionClass::kGlobalLoad];
    finding.message = Format("{} of {} global loads move at most 4 bytes for each lane, in {}.",
                             narrow->sites.count, loads, narrow->Place());
    finding.evidence = narrow->Evidence({{"global_loads", loads}});
  } else if (KnownItems(kernel.loops).empty() && kernel.mergeable_loads >= kManyMergeableLoads) {
    finding.message = Format("{} global loads of neighbouring addresses could be fewer and wider.",
                             kernel.mergeable_loads.value_or(0));
    finding.evidence = Object{{"count", kernel.mergeable_loads}};
  } else {
    return std::nullopt;
  }
  return finding;
}

MaybeFinding AccumulatorMoves(const Kernel& kernel) {
  const KernelLoop* loop = kernel.main_loop();
  if (loop == nullptr || !loop->sites.accumulator_moves) return std::nullopt;
  // An outer loop, as in a persistent kernel, has to clear and read its accumulators.
  const auto is_nested_in_it = [&](const KernelLoop& other) { return other.parent == loop->id; };
  if (std::ranges::any_of(*kernel.loops, is_nested_in_it)) return std::nullopt;
  const SitesInLoop found{*loop, *loop->sites.accumulator_moves};
  const int64_t moves = found.sites.count;
  if (moves < kManyAccumulatorMoves || 100 * moves < kAccumulatorMovesPct * loop->instructions)
    return std::nullopt;
  return Finding{
      .severity = kWarning,
      .message = Format("{} of {} instructions move accumulator registers, in {}.", Grouped(moves),
                        Grouped(loop->instructions), found.Place()),
      .evidence = found.Evidence({{"matrix_instructions", loop->mix[InstructionClass::kMatrix]}}),
      .suggestion =
          "Keep values that the VALU touches in VGPRs, and the accumulators in AGPRs "
          "for the whole loop. If the moves are spills, use smaller tiles."};
}

}  // namespace kw
