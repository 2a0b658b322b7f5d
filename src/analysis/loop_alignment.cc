#include "analysis/loop_alignment.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "support/text.h"

namespace kw {
namespace {

// A number for each instruction. Those that differ only in their registers have the same.
using Tokens = std::span<const int>;

enum class From : uint8_t { kFront, kBack };

// Item n is the length of the longest common subsequence of `a` and the first n tokens of `b`, or
// its last n. This is the usual table, of which only the current row is kept.
std::vector<int> CommonLengths(Tokens a, Tokens b, From from) {
  const auto nth = [from](Tokens tokens, size_t n) {
    return tokens[from == From::kFront ? n : tokens.size() - 1 - n];
  };
  std::vector<int> row(b.size() + 1);
  for (size_t i = 0; i < a.size(); ++i) {
    const int token = nth(a, i);
    int diagonal = 0;  // What row[j - 1] was for the previous token.
    for (size_t j = 1; j <= b.size(); ++j) {
      const int matched = token == nth(b, j - 1) ? diagonal + 1 : 0;
      diagonal = row[j];
      row[j] = std::max({matched, row[j], row[j - 1]});
    }
  }
  return row;
}

// Adds the places of the tokens of a longest common subsequence, in order. This is Hirschberg's
// method, which needs memory only in proportion to the input: cut `a` in half, find the cut of `b`
// at which the two front parts and the two back parts have most in common, and do each again. For
// XABC and ABYC, the halves XA and BC go with A and BYC, which gives A, B and C.
void FindMatches(Tokens a, Tokens b, std::vector<std::pair<const int*, const int*>>& matches) {
  while (!a.empty() && !b.empty() && a[0] == b[0]) {
    matches.emplace_back(a.data(), b.data());
    a = a.subspan(1);
    b = b.subspan(1);
  }
  if (a.empty() || b.empty()) return;
  if (a.size() == 1) {
    if (const auto found = std::ranges::find(b, a[0]); found != b.end())
      matches.emplace_back(a.data(), &*found);
    return;
  }
  const size_t middle = a.size() / 2;
  const std::vector<int> front = CommonLengths(a.first(middle), b, From::kFront);
  const std::vector<int> back = CommonLengths(a.subspan(middle), b, From::kBack);
  const auto common_if_cut_at = [&](size_t cut) { return front[cut] + back[b.size() - cut]; };
  size_t split = 0;
  for (size_t j = 1; j <= b.size(); ++j) {
    if (common_if_cut_at(j) > common_if_cut_at(split)) split = j;
  }
  FindMatches(a.first(middle), b.first(split), matches);
  FindMatches(a.subspan(middle), b.subspan(split), matches);
}

std::vector<std::string> MainLoopText(const Kernel& kernel) {
  std::vector<std::string> lines;
  for (const ListingLine& line : KnownItems(kernel.listing)) {
    if (!kernel.IsInMainLoop(line.loop)) continue;
    const bool is_branch = line.target && Contains(line.text, "branch");
    lines.push_back(is_branch ? Format("{} {:#x}", Before(line.text, " "), *line.target)
                              : line.text);
  }
  return lines;
}

}  // namespace

std::string WithoutRegisterNames(std::string_view instruction) {
  std::string text(TakeWord(instruction));
  if (StartsWithAny(text, {"s_branch", "s_cbranch"})) return text;
  while (!instruction.empty()) {
    if (instruction.starts_with(" /*")) {
      instruction = After(instruction, "*/");
      continue;
    }
    const bool starts_register =
        Contains("vas", instruction.substr(0, 1)) && !IsWordCharacter(text.back());
    text += instruction.front();
    instruction.remove_prefix(1);
    if (!starts_register) continue;
    if (Consume(instruction, "[")) {
      const Count first = LeadingInteger(instruction);
      const Count last = LeadingInteger(After(Before(instruction, "]"), ":"));
      text += Format("[{}]", last.value_or(0) - first.value_or(0) + 1);
      instruction = After(instruction, "]");
    }
    while (!instruction.empty() && IsDigit(instruction.front())) instruction.remove_prefix(1);
  }
  return text;
}

std::vector<AlignedLine> Align(const std::vector<std::string>& old,
                               const std::vector<std::string>& current) {
  std::unordered_map<std::string, int> numbers;
  const auto tokenize = [&](const std::vector<std::string>& lines) {
    std::vector<int> tokens;
    tokens.reserve(lines.size());
    for (const std::string& line : lines)
      tokens.push_back(
          numbers.try_emplace(WithoutRegisterNames(line), numbers.size()).first->second);
    return tokens;
  };
  const std::vector<int> a = tokenize(old);
  const std::vector<int> b = tokenize(current);
  std::vector<std::pair<const int*, const int*>> matches;
  FindMatches(a, b, matches);

  std::vector<AlignedLine> lines;
  size_t i = 0;
  size_t j = 0;
  const auto add_differing_up_to = [&](size_t old_end, size_t new_end) {
    while (i < old_end || j < new_end) {
      AlignedLine& line = lines.emplace_back();
      if (i < old_end) line.old_text = old[i++];
      if (j < new_end) line.new_text = current[j++];
    }
  };
  for (const auto& [in_old, in_new] : matches) {
    add_differing_up_to(in_old - a.data(), in_new - b.data());
    lines.push_back({.old_text = old[i], .new_text = current[j], .same = true});
    ++i;
    ++j;
  }
  add_differing_up_to(a.size(), b.size());
  return lines;
}

void AlignMainLoops(const Kernel& old, const Kernel& current, KernelPair& pair) {
  // Alignment takes time in proportion to the product of the lengths.
  constexpr size_t kMaxInstructions = 30000;
  if (!old.listing || !current.listing) {
    pair.why_no_main_loops =
        "Comparing main loops needs AMD machine code on both sides, or JSON saved with --listing.";
    return;
  }
  const std::vector<std::string> old_lines = MainLoopText(old);
  const std::vector<std::string> new_lines = MainLoopText(current);
  if (old_lines.empty() && new_lines.empty()) {
    pair.why_no_main_loops = "Neither version has a loop.";
  } else if (std::max(old_lines.size(), new_lines.size()) > kMaxInstructions) {
    pair.why_no_main_loops = Format("Main loops of more than {} instructions are not compared.",
                                    Grouped(kMaxInstructions));
  } else {
    pair.main_loops = Align(old_lines, new_lines);
  }
}

}  // namespace kw
