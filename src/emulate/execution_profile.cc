#include "emulate/execution_profile.h"

#include <algorithm>
#include <map>
#include <set>

#include "support/files.h"
#include "support/text.h"

namespace kw::emulate {
namespace {

using emulator::Fault;
using emulator::InstructionTally;
using emulator::LoadedObject;

// Of an instruction or a line.
void Mark(const std::string& id, Severity severity, auto& row) {
  if (std::ranges::find(row.finding_ids, id) == row.finding_ids.end())
    row.finding_ids.push_back(id);
  row.severity = std::min(row.severity.value_or(severity), severity);
}

// Where all that ran did so about equally often, as in code with no loop, nothing is hot.
void MarkHot(auto& rows) {
  int64_t busiest = 0;
  int64_t quietest = INT64_MAX;
  for (const auto& row : rows) {
    busiest = std::max(busiest, row.counts.executions);
    if (row.counts.executions > 0) quietest = std::min(quietest, row.counts.executions);
  }
  for (auto& row : rows)
    row.is_hot = 2 * row.counts.executions >= busiest && row.counts.executions / 2 >= quietest;
}

// The addresses that are known to start an instruction, because a wave was there.
std::set<uint64_t> ReachedAddresses(std::span<const InstructionTally> tallies,
                                    std::span<const Fault> faults) {
  std::set<uint64_t> reached;
  for (const InstructionTally& counted : tallies) reached.insert(counted.address);
  for (const Fault& fault : faults) {
    if (fault.party) reached.insert(fault.party->address);
  }
  return reached;
}

using InstructionRows = std::map<uint64_t, EmulatedInstruction>;

// Returns its size.
uint32_t AddRow(uint64_t address, CodePlaces& places, InstructionRows& rows) {
  CodePlaces::Decoded decoded = places.InstructionAt(address);
  CodePlaces::SourcePlace place = places.SourceAt(address);
  const LoadedObject::Function* function = places.chosen().object.FunctionAt(address);
  rows[address] = {.address = address,
                   .instruction = std::move(decoded.text),
                   .source = std::move(place.source),
                   .inlined_from = std::move(place.inlined_from),
                   .function = function != nullptr ? function->name : ""};
  return decoded.size_bytes;
}

// Data among the code can put the sweep out of step, and the next reached address puts it right.
void AddFunction(const LoadedObject::Function& function, const std::set<uint64_t>& reached,
                 CodePlaces& places, InstructionRows& rows) {
  const uint64_t end = EndOfInstructions(places.chosen().object, function);
  for (uint64_t address = function.start; address < end;) {
    const auto next_reached = reached.upper_bound(address);
    address += AddRow(address, places, rows);
    if (next_reached != reached.end()) address = std::min(address, *next_reached);
  }
}

// Gives the text of source lines. A code object can name any path, so only files that look like
// source are opened, lest a page that is passed on hold a line of something private.
class SourceTexts {
 public:
  explicit SourceTexts(const std::string& input_path) : input_path_(input_path) {}

  std::string LineOf(const std::string& path, int64_t line) {
    constexpr size_t kLongestText = 240;
    if (path != path_) Open(path);
    if (line < 1 || line > std::ssize(lines_)) return {};
    return std::string(Trim(lines_[line - 1]).substr(0, kLongestText));
  }

 private:
  void Open(const std::string& path) {
    constexpr std::string_view kExtensions =
        ".amdgcn .asm .c .cc .cl .cpp .cu .cuh .cxx .h .hh .hip .hpp .inc .inl .ll .mlir .py .s";
    const std::string extension = Lowercase(ExtensionOf(path));
    const bool is_source =
        path == input_path_ || (!extension.empty() && IsAmong(extension, kExtensions));
    path_ = path;
    text_ = is_source && IsRegularFile(path)
                ? ReadTextFile(path, ReadOptions().max_unpacked_bytes).value_or(Blob())
                : Blob();
    lines_ = Split(text_.bytes(), '\n');
  }

  const std::string& input_path_;
  std::string path_;
  Blob text_;
  std::vector<std::string_view> lines_;
};

}  // namespace

ExecutionCounts CountsOf(const emulator::Tally& tally) {
  ExecutionCounts counts{.executions = tally.executions};
  if (tally.lds_cycles > 0) {
    counts.lds_cycles = tally.lds_cycles;
    counts.fewest_lds_cycles = tally.fewest_lds_cycles;
    counts.worst_conflict_ways = tally.worst_conflict_ways;
  }
  if (tally.cache_lines > 0) {
    counts.cache_lines = tally.cache_lines;
    counts.fewest_cache_lines = tally.fewest_cache_lines;
  }
  return counts;
}

std::vector<EmulatedInstruction> ListInstructions(std::span<const InstructionTally> tallies,
                                                  std::span<const Fault> faults,
                                                  CodePlaces& places) {
  const ChosenKernel& chosen = places.chosen();
  const std::set<uint64_t> reached = ReachedAddresses(tallies, faults);
  InstructionRows rows;
  for (const LoadedObject::Function& function : chosen.object.functions) {
    const bool has_run = reached.lower_bound(function.start) != reached.lower_bound(function.end);
    if (has_run || function.name == chosen.kernel.kernel_name)
      AddFunction(function, reached, places, rows);
  }
  for (const uint64_t address : reached) {
    if (!rows.contains(address)) AddRow(address, places, rows);
  }
  for (const auto& [address, tally] : tallies) {
    EmulatedInstruction& row = rows[address];
    row.counts = CountsOf(tally);
    if (row.counts.lds_cycles) row.lds_groups_assumed = tally.is_lds_rule_assumed;
    if (tally.executions > 0)
      row.active_lanes =
          static_cast<double>(tally.active_lanes) / static_cast<double>(tally.executions);
  }
  for (const Fault& fault : faults) {
    if (fault.party) Mark(fault.id.text(), fault.severity, rows[fault.party->address]);
  }
  std::vector<EmulatedInstruction> instructions;
  instructions.reserve(rows.size());
  for (auto& [address, row] : rows) instructions.push_back(std::move(row));
  MarkHot(instructions);
  return instructions;
}

std::vector<EmulatedLine> SumByLine(const std::vector<EmulatedInstruction>& instructions,
                                    const std::string& input_path) {
  if (std::ranges::all_of(instructions, &std::string::empty, &EmulatedInstruction::source))
    return {};
  std::map<std::pair<std::string, int64_t>, EmulatedLine> by_place;
  int64_t executions = 0;
  for (const EmulatedInstruction& instruction : instructions) {
    const std::string& source = instruction.source;
    const size_t colon = source.rfind(':');
    EmulatedLine& line =
        by_place[{source.substr(0, colon), ParseInteger(source.substr(colon + 1)).value_or(0)}];
    line.source = source;
    ++line.instructions;
    line.counts.Add(instruction.counts);
    executions += instruction.counts.executions;
    for (const std::string& id : instruction.finding_ids) Mark(id, *instruction.severity, line);
  }
  SourceTexts texts(input_path);
  std::vector<EmulatedLine> lines;
  lines.reserve(by_place.size());
  for (auto& [place, line] : by_place) {
    line.text = texts.LineOf(place.first, place.second);
    line.executions_pct = Percent(line.counts.executions, executions);
    lines.push_back(std::move(line));
  }
  // The row of those that have no line goes last.
  if (lines.front().source.empty()) std::ranges::rotate(lines, lines.begin() + 1);
  MarkHot(lines);
  return lines;
}

}  // namespace kw::emulate
