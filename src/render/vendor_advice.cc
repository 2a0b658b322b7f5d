#include "render/vendor_advice.h"

#include <algorithm>

#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kMaxRules = 3;

std::vector<std::string> SentencesOf(std::string_view message) {
  std::vector<std::string> sentences;
  for (std::string_view word = TakeWord(message); !word.empty(); word = TakeWord(message)) {
    if (sentences.empty() || (sentences.back().ends_with('.') && IsUpper(word[0])))
      sentences.emplace_back(word);
    else
      sentences.back().append(" ").append(word);
  }
  return sentences;
}

// Some rules open with a lesson that is the same for every kernel.
bool IsBackground(std::string_view sentence) {
  return StartsWithAny(sentence,
                       {"The number of blocks in a wave", "Instructions are executed in warps",
                        "Optimal instruction throughput", "The chosen launch configuration"}) ||
         ContainsAny(sentence, {" is defined as ", " is not impacted by "});
}

bool IsAction(std::string_view sentence) {
  return StartsWithAny(sentence, {"Try ", "Consider ", "To ", "By ", "Use ", "Avoid ", "Reduce ",
                                  "Increase ", "Ensure "}) ||
         ContainsAny(sentence, {" try to ", " consider "});
}

bool IsPointer(std::string_view sentence) { return StartsWithAny(sentence, {"Check ", "Look "}); }

// What the rule saw, and then what to do about it or else where to look.
std::string Summary(std::vector<std::string> sentences) {
  if (!std::ranges::all_of(sentences, IsBackground)) std::erase_if(sentences, IsBackground);
  if (sentences.empty()) return {};
  auto advice = std::find_if(sentences.begin() + 1, sentences.end(), IsAction);
  if (advice == sentences.end())
    advice = std::find_if(sentences.begin() + 1, sentences.end(), IsPointer);
  return advice == sentences.end() ? sentences.front() : sentences.front() + " " + *advice;
}

std::string EstimateText(const ProfilerAdvice& rule) {
  if (!rule.speedup_pct) return "no estimate";
  return ShareText(rule.speedup_pct) + (rule.speedup_scope == SpeedupScope::kLocal ? " local" : "");
}

}  // namespace

bool IsRuleFailure(const ProfilerAdvice& rule) {
  if (rule.kind == AdviceKind::kError) return true;
  const bool lacked_data = Contains(rule.rule, "SamplingData") ||
                           ContainsAny(rule.message, {"could not be found", "no samples could be",
                                                      "Sampling interval is"});
  return rule.kind == AdviceKind::kWarning && lacked_data;
}

void WriteVendorAdvice(const Launch& launch, bool in_full, Page& page) {
  std::vector<ProfilerAdvice> rules;
  for (const ProfilerAdvice& rule : KnownItems(launch.recommendations)) {
    if (rule.kind != AdviceKind::kInfo && !IsRuleFailure(rule)) rules.push_back(rule);
  }
  if (rules.empty()) return;
  std::ranges::stable_sort(rules, std::greater(), [](const ProfilerAdvice& rule) {
    return std::pair(rule.speedup_scope == SpeedupScope::kGlobal, rule.speedup_pct);
  });
  const size_t shown = in_full ? rules.size() : std::min(rules.size(), kMaxRules);
  page.Section("Nsight Compute's own advice",
               in_full ? "by its estimate of the speed-up"
                       : Format("{} of {} by estimated speed-up; --kernel {} shows all in full",
                                shown, rules.size(), PlainText(launch.index)));
  for (const ProfilerAdvice& rule : std::span(rules).first(shown)) {
    const std::vector<std::string> sentences = SentencesOf(rule.message);
    page.Fact(EstimateText(rule), in_full ? Join(sentences, " ") : Summary(sentences));
  }
}

}  // namespace kw
