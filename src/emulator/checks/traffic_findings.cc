// Nearly every kernel has some conflict or some line that it does not use up, so a warning needs
// two things: the access itself is bad, and it is a real part of what the launch does. A compiler
// unrolls one access of the source into many instructions, so they are judged by source line.
#include "emulator/checks/traffic_findings.h"

#include <algorithm>
#include <map>

#include "hardware/amd_caches.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

// How many times its fewest cycles an instruction must take. Another plausible rule for the lane
// groups could halve an assumed count, and that must still leave a conflict.
constexpr double kLeastSlowdown = 1.5;
constexpr double kLeastAssumedSlowdown = 4;

// Of the launch's LDS cycles: what all such conflicts must cost, and what one line's must.
constexpr double kLeastConflictShare = 0.2;
constexpr double kLeastLineConflictShare = 0.1;

// A CU issues about one instruction in a cycle, so this stands for a share of the launch's time.
constexpr double kLeastCyclesForEachInstruction = 0.1;

// The most of its cache lines that an uncoalesced access uses, and the least of the launch's cache
// lines that it wastes.
constexpr double kMostUsedShare = 0.25;
constexpr double kLeastWastedShare = 0.25;

constexpr int64_t kLargestUsualStructBytes = 128;

enum class Direction : uint8_t { kLoad, kStore, kAtomic };

Direction DirectionOf(std::string_view text) {
  const std::string_view mnemonic = Before(text, " ");
  if (Contains(mnemonic, "_load") || Contains(mnemonic, "_read")) return Direction::kLoad;
  if (Contains(mnemonic, "_store") || Contains(mnemonic, "_write")) return Direction::kStore;
  return Direction::kAtomic;
}

// The instructions that one access of the source became.
struct SourceAccess {
  const CountedInstruction* costliest = nullptr;
  int64_t instructions = 0;
  Tally tally;
};

// Of the instructions whose `cost` is above 0, the costliest access first.
std::vector<SourceAccess> BySourceLine(std::span<const CountedInstruction> instructions,
                                       const auto& cost) {
  std::map<std::pair<std::string_view, Direction>, SourceAccess> by_line;
  for (const CountedInstruction& instruction : instructions) {
    if (cost(instruction.tally) <= 0) continue;
    SourceAccess& access = by_line[{instruction.source, DirectionOf(instruction.text)}];
    if (access.costliest == nullptr || cost(instruction.tally) > cost(access.costliest->tally))
      access.costliest = &instruction;
    ++access.instructions;
    access.tally.Add(instruction.tally);
  }
  std::vector<SourceAccess> accesses;
  accesses.reserve(by_line.size());
  for (const auto& [line, access] : by_line) accesses.push_back(access);
  std::ranges::stable_sort(accesses, std::greater(),
                           [&](const SourceAccess& access) { return cost(access.tally); });
  return accesses;
}

Fault WarningAt(FindingId id, const SourceAccess& access) {
  return {.id = id,
          .severity = Severity::kWarning,
          .party = Party{.address = access.costliest->address},
          .instruction = access.costliest->text,
          .count = access.tally.executions};
}

// "it takes", or "it and 31 like it take".
std::string SubjectAnd(std::string_view verb, std::string_view ending, const SourceAccess& access) {
  if (access.instructions == 1) return Format("it {}{}", verb, ending);
  return Format("it and {} like it {}", Grouped(access.instructions - 1), verb);
}

double Ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

// 0 for an instruction whose conflicts are slight, or might not be real.
int64_t ConflictCycles(const Tally& tally) {
  const double least = tally.is_lds_rule_assumed ? kLeastAssumedSlowdown : kLeastSlowdown;
  if (Ratio(tally.lds_cycles, tally.fewest_lds_cycles) < least) return 0;
  return tally.lds_cycles - tally.fewest_lds_cycles;
}

std::string ConflictRemedy(const SourceAccess& access) {
  const Tally& tally = access.tally;
  if (tally.is_lds_misaligned)
    return "Make the array's start, its rows and any padding multiples of the access's width.";
  if (DirectionOf(access.costliest->text) == Direction::kAtomic) {
    return "Lanes that update the same bank take turns, even for the same address. Combine their "
           "values in the wave first, or give groups of lanes their own copies in other banks.";
  }
  constexpr std::string_view kSwizzle =
      "XOR each row's number into its columns, in the stores and the loads alike";
  // A padding was tried on one pitch, and promises nothing for another.
  if (tally.pitch.padding_bytes > 0 && !tally.has_several_pitches) {
    return Format(
        "Its lanes are {} bytes apart. With {} bytes of padding after every {}, this access has no "
        "conflict. Or {}.",
        Grouped(tally.pitch.bytes), tally.pitch.padding_bytes, Grouped(tally.pitch.bytes),
        kSwizzle);
  }
  return Format(
      "Index the array so that neighbouring lanes use neighbouring words, or {}. A stride that "
      "doubles at each step, as in a tree, is eased by a word of padding after every 32. An index "
      "that comes from the data may conflict in any layout.",
      kSwizzle);
}

std::string ConflictSuggestion(const SourceAccess& access) {
  std::string remedy = ConflictRemedy(access);
  if (!Contains(access.costliest->source, ".py:")) return remedy;
  return remedy + " Plain Triton chooses its layouts itself. In Gluon, use a SwizzledSharedLayout.";
}

Fault ConflictWarning(const SourceAccess& access, const Tally& launch) {
  const Tally& tally = access.tally;
  const std::string cause = tally.is_lds_misaligned
                                ? "addresses that are not aligned to its width"
                                : Format("{}-way bank conflicts", tally.worst_conflict_ways);
  Fault fault = WarningAt("bank_conflicts", access);
  fault.message = Format(
      "with {}, {} {} LDS cycles where {} would do, which wastes {:.0f}% of all LDS cycles", cause,
      SubjectAnd("take", "s", access), Grouped(tally.lds_cycles), Grouped(tally.fewest_lds_cycles),
      100 * Ratio(tally.lds_cycles - tally.fewest_lds_cycles, launch.lds_cycles));
  if (tally.is_lds_rule_assumed) fault.message += " (its lane groups are assumed)";
  fault.suggestion = ConflictSuggestion(access);
  return fault;
}

void FindConflicts(std::span<const CountedInstruction> instructions, const Tally& launch,
                   std::vector<Fault>& faults) {
  const std::vector<SourceAccess> accesses = BySourceLine(instructions, ConflictCycles);
  int64_t lost = 0;
  for (const SourceAccess& access : accesses)
    lost += access.tally.lds_cycles - access.tally.fewest_lds_cycles;
  if (Ratio(lost, launch.lds_cycles) < kLeastConflictShare) return;
  if (Ratio(lost, launch.executions) < kLeastCyclesForEachInstruction) return;
  for (const SourceAccess& access : accesses) {
    const int64_t its_loss = access.tally.lds_cycles - access.tally.fewest_lds_cycles;
    const bool is_worst = &access == &accesses.front();
    if (is_worst || Ratio(its_loss, launch.lds_cycles) >= kLeastLineConflictShare)
      faults.push_back(ConflictWarning(access, launch));
  }
}

Fault StrideWarning(const SourceAccess& access, const Tally& launch, int line_bytes) {
  const Tally& tally = access.tally;
  Fault fault = WarningAt("uncoalesced_access", access);
  fault.message = Format(
      "with lanes {} bytes apart, {} {} cache lines of {} bytes where {} would do, which wastes "
      "{:.0f}% of all lines touched",
      Grouped(access.costliest->tally.pitch.bytes), SubjectAnd("touch", "es", access),
      Grouped(tally.cache_lines), line_bytes, Grouped(tally.fewest_cache_lines),
      100 * Ratio(tally.cache_lines - tally.fewest_cache_lines, launch.cache_lines));
  fault.suggestion =
      "Let neighbouring lanes take neighbouring addresses: give the thread's index to the "
      "dimension that is contiguous in memory. If another access needs the opposite order, "
      "transpose a tile through LDS.";
  if (access.costliest->tally.pitch.bytes <= kLargestUsualStructBytes)
    fault.suggestion += " If this is one field of a struct, give the field an array of its own.";
  return fault;
}

void FindStrides(std::span<const CountedInstruction> instructions, const Tally& launch,
                 int line_bytes, std::vector<Fault>& faults) {
  // One instruction may use up the lines that another has touched, so use is judged by buffer.
  std::map<uint64_t, Tally> by_buffer;
  for (const CountedInstruction& instruction : instructions)
    by_buffer[instruction.tally.strided.buffer].Add(instruction.tally);
  const auto wasted_lines = [&](const Tally& tally) -> int64_t {
    const StridedTraffic& buffer = by_buffer[tally.strided.buffer].strided;
    if (tally.strided.bytes == 0) return 0;
    if (Ratio(buffer.bytes, buffer.new_lines * line_bytes) > kMostUsedShare) return 0;
    return tally.cache_lines - tally.fewest_cache_lines;
  };
  for (const SourceAccess& access : BySourceLine(instructions, wasted_lines)) {
    if (Ratio(wasted_lines(access.tally), launch.cache_lines) >= kLeastWastedShare)
      faults.push_back(StrideWarning(access, launch, line_bytes));
  }
}

}  // namespace

std::vector<Fault> TrafficFindings(const Processor& processor,
                                   std::span<const CountedInstruction> instructions) {
  Tally launch;
  for (const CountedInstruction& instruction : instructions) launch.Add(instruction.tally);
  std::vector<Fault> faults;
  FindConflicts(instructions, launch, faults);
  FindStrides(instructions, launch, VectorCacheLineBytes(processor.family()), faults);
  return faults;
}

}  // namespace kw::emulator
