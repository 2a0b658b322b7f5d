#include "render/eval_view.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "model/kernel_names.h"
#include "render/record_table.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;
using Object = Value::Object;

std::string SpeedupOf(const PairedTiming& timing) {
  return SpeedupText(timing.speedup, timing.speedup_low, timing.speedup_high);
}

std::string ErrorText(const EvalError& error) {
  if (error.file.empty()) return error.message;
  std::string place = error.file;
  if (error.line) place += Format(":{}", *error.line);
  if (error.column) place += Format(":{}", *error.column);
  return Format("{}: {}", place, error.message);
}

std::string FailureText(EvalErrorType type) {
  switch (type) {
    case EvalErrorType::kMismatch:
    case EvalErrorType::kStructure:
    case EvalErrorType::kInputMutation:
      return "wrong";
    case EvalErrorType::kCompile:
      return "does not compile";
    case EvalErrorType::kException:
    case EvalErrorType::kCrash:
    case EvalErrorType::kTimeout:
    case EvalErrorType::kOutOfMemory:
    case EvalErrorType::kOutputFlood:
      return Format("failed ({})", NameOf(type));
    default:
      return Format("rejected ({})", NameOf(type));
  }
}

std::string VerdictText(const Evaluation& result) {
  if (result.status == JobStatus::kSuccess) {
    if (result.correct == true) return "correct";
    return result.has_candidate() ? "compiles" : "ran";
  }
  if (!result.error) return "no verdict";
  if (result.status == JobStatus::kFailure) return FailureText(result.error->type);
  return result.error->blame == Blame::kReference ? "no verdict: the reference failed"
                                                  : "no verdict";
}

Tone ToneOf(JobStatus status) {
  if (status == JobStatus::kSuccess) return Tone::kGood;
  return status == JobStatus::kFailure ? Tone::kBad : Tone::kWarning;
}

std::string DeviceText(const Evaluation& result) {
  if (!result.device || !result.device->torch_device) return Format("on {}", result.target);
  const TorchDevice& device = *result.device->torch_device;
  const std::string where = Format("on {} · PyTorch {}", result.target, device.torch);
  if (device.type == DeviceType::kCpu)
    return Format("the CPU ({}, {}) {}", device.name, Counted(device.threads.value_or(0), "thread"),
                  where);
  return Format("{} ({}) {} · TF32 {}", device.name, device.architecture, where,
                device.tf32 ? "on" : "off");
}

void DrawError(const Evaluation& result, Page& page) {
  const EvalError& error = *result.error;
  const std::string text = ErrorText(error);
  for (const std::string_view line : Split(text, '\n')) page.Fact("", line);
  if (result.diff_analysis && !result.diff_analysis->cluster.empty())
    page.Fact("", result.diff_analysis->cluster);
  if (!error.hint.empty()) page.Fact("", error.hint);
  if (!error.case_arguments.is_null()) page.Fact("Case", PlainText(error.case_arguments));
  if (error.trial && error.trial != InputTrial::kStated)
    page.Fact("Inputs", Format("--input-seed {} draws the same sequence again",
                               PlainText(result.input_seed)));
}

void DrawTiming(const PairedTiming& timing, const EvalBenchmark& benchmark, Page& page) {
  if (timing.speedup) page.Fact("Speed", SpeedupOf(timing), Tone::kStrong);
  std::string times = MillisecondsText(timing.reference_runtime_ms);
  if (timing.runtime_ms)
    times = Format("{} against the reference's {}", MillisecondsText(timing.runtime_ms), times);
  const std::optional<RuntimeStats>& one_case = timing.reference_runtime_stats;
  const std::string how =
      one_case ? Format("medians of {} calls with a cold cache", Grouped(one_case->samples))
               : Format("geometric means over {} cases", benchmark.cases.size());
  page.Fact("Time", Format("{}; {}", times, how));
}

void DrawCases(const std::vector<TimedCase>& cases, Page& page) {
  if (cases.size() < 2) return;
  Value::List rows;
  rows.reserve(cases.size());
  for (const TimedCase& timed : cases)
    rows.emplace_back(Object{{"case", PlainText(timed.arguments)},
                             {"time", MillisecondsText(timed.timing.runtime_ms)},
                             {"reference", MillisecondsText(timed.timing.reference_runtime_ms)},
                             {"speed", SpeedupOf(timed.timing)}});
  page.Section("Cases");
  page.Add(
      Table::Of({{"case"}, {"time", "", kNumber}, {"reference", "", kNumber}, {"speed"}}, rows));
}

bool IsPyTorchOperator(const DispatchedCall& call) { return call.name.starts_with("aten::"); }

std::string WhatRan(const SideDispatch& dispatch) {
  constexpr size_t kMost = 6;
  std::vector<std::string> names;
  names.reserve(dispatch.own_kernels.size() + dispatch.operators.size());
  for (const std::string& name : dispatch.own_kernels)
    names.push_back(BriefName(name) + " (its own)");
  for (const DispatchedCall& call : dispatch.operators) {
    if (IsPyTorchOperator(call)) names.push_back(call.name);
  }
  if (names.size() > kMost) {
    names[kMost - 1] = Format("{} more", names.size() - kMost + 1);
    names.resize(kMost);
  }
  return names.empty() ? "no operator or kernel that could be seen" : JoinWithAnd(names);
}

void DrawCalls(std::string_view title, std::string_view remark,
               const std::vector<DispatchedCall>& calls, Page& page) {
  if (calls.empty()) return;
  Value::List rows;
  rows.reserve(calls.size());
  for (const DispatchedCall& call : calls)
    rows.emplace_back(Object{{"time", TimeText(call.total_us)},
                             {"count", call.count},
                             {"name", IsPyTorchOperator(call) ? call.name : BriefName(call.name)}});
  page.Section(title, remark);
  page.Add(Table::Of({{"time", "", kNumber}, {"count", "", kNumber}, {"name", "", kName}}, rows));
}

void DrawCompiled(const std::vector<KeptKernel>& kernels, Page& page) {
  if (kernels.empty()) return;
  Value::List rows(kernels.size());
  std::ranges::transform(kernels, rows.begin(), &KeptKernel::printed);
  page.Section("Compiled");
  page.Add(KnownColumns({{"architecture", "arch"},
                         {"vgpr_count", "VGPR", kNumber},
                         {"registers_per_thread", "registers", kNumber},
                         {"spills", "", kNumber},
                         {"lds_bytes", "LDS", kNumber},
                         {"shared_bytes", "shared", kNumber},
                         {"dynamic_shared_bytes", "dynamic", kNumber},
                         {"occupancy", "waves", kNumber},
                         {"occupancy_pct", "occupancy %", kNumber},
                         {"kernel_name", "kernel", kName}},
                        std::move(rows)));
  for (const KeptKernel& kernel : kernels) {
    for (const Finding& finding : kernel.findings) page.Add(finding, kernel.kernel_name);
  }
}

void DrawEvaluation(const Evaluation& result, Page& page) {
  const bool is_alone = !result.has_candidate();
  const std::optional<SideDispatch>& dispatch =
      is_alone ? result.dispatch.reference : result.dispatch.candidate;
  const std::vector<KeptTimeline>& timelines = result.analyzed.timelines;

  page.Title(is_alone ? result.reference : Format("{} against {}", result.impl, result.reference),
             DeviceText(result));
  page.Space();
  if (!is_alone || result.status != JobStatus::kSuccess)
    page.Fact("Verdict", VerdictText(result), ToneOf(result.status));
  if (result.error) DrawError(result, page);
  if (result.benchmark) DrawTiming(result.timing, *result.benchmark, page);
  if (dispatch && !is_alone) page.Fact("Ran", WhatRan(*dispatch));
  for (const KeptTimeline& timeline : timelines) page.Fact("Trace", timeline.file_path);
  page.Fact("Run", result.run_id, Tone::kFaint);

  if (result.benchmark) DrawCases(result.benchmark->cases, page);
  if (dispatch && (is_alone || !timelines.empty())) {
    DrawCalls("Operators", "in one profiled call, by time on the CPU", dispatch->operators, page);
    DrawCalls("Kernels", "in one profiled call", dispatch->kernels, page);
  }
  DrawCompiled(result.analyzed.kernels, page);
  for (const Finding& finding : result.findings) page.Add(finding);
}

// One line: the error, or else the speed.
std::string DetailOf(const Evaluation& result) {
  constexpr size_t kLongest = 200;
  if (result.error) return std::string(Before(ErrorText(*result.error), "\n").substr(0, kLongest));
  const bool is_weak =
      std::ranges::find(result.findings, "weak_problem", &Finding::id) != result.findings.end();
  return SpeedupOf(result.timing) + (is_weak ? "; a weak problem" : "");
}

void DrawResults(const std::vector<Evaluation>& results, Page& page) {
  constexpr size_t kVerdictColumn = 1;
  Value::List rows;
  rows.reserve(results.size());
  for (const Evaluation& result : results)
    rows.emplace_back(Object{{"file", result.subject()},
                             {"verdict", VerdictText(result)},
                             {"time", MillisecondsText(result.subject_runtime_ms())},
                             {"detail", DetailOf(result)}});
  Table table =
      Table::Of({{"file"}, {"verdict"}, {"time", "", kNumber}, {"detail", "", kProse}}, rows);
  table.tone = [&](size_t row, size_t column) {
    return column == kVerdictColumn ? ToneOf(results[row].status) : Tone::kPlain;
  };
  page.Add(table);
}

void DrawSummary(const EvalSummary& summary, Page& page) {
  page.Fact("Verdicts",
            Format("{} correct, of which {} measurably faster; {} failed; {} with no verdict",
                   Grouped(summary.correct), Grouped(summary.measurably_faster),
                   Grouped(summary.failed), Grouped(summary.errors)));
  std::vector<std::string> shares;
  for (const auto& [p, share] : ToObject(summary.fast_p)) {
    if (share.number()) shares.push_back(Format("fast_{} {}", p, ShareText(100 * *share.number())));
  }
  const char* caution = summary.errors == 0 ? "" : ", or more with the missing verdicts";
  if (!shares.empty()) page.Fact("Shares", Join(shares, " · ") + caution);
  if (KnownAbove(summary.problems_without_candidate, 0))
    page.Fact("", Format("{} problems had no candidate, and are not counted",
                         Grouped(*summary.problems_without_candidate)));
}

void DrawBatch(const EvalBatch& batch, Page& page) {
  if (batch.results.empty()) return;
  page.Title(Counted(std::ssize(batch.results), "evaluation"), DeviceText(batch.results.front()));
  page.Space();
  DrawResults(batch.results, page);
  page.Space();
  DrawSummary(batch.totals.summary, page);
  page.Fact("Run", batch.totals.run_id, Tone::kFaint);
}

// An evaluation has too many fields for a spreadsheet. --fields chooses others than these.
Table CsvOf(std::span<const Evaluation> results) {
  std::vector<Column> columns{{"impl"},
                              {"reference"},
                              {"status"},
                              {"compiled"},
                              {"correct"},
                              {"speedup"},
                              {"speedup_low"},
                              {"speedup_high"},
                              {"speed_verdict"},
                              {"runtime_ms"},
                              {"reference_runtime_ms"},
                              {"error_type"},
                              {"error_message"}};
  Value::List rows;
  rows.reserve(results.size());
  for (const Evaluation& result : results) {
    Object row = ToObject(result);
    if (result.error) {
      row.push_back({"error_type", NameOf(result.error->type)});
      row.push_back({"error_message", result.error->message});
    }
    rows.emplace_back(std::move(row));
  }
  return Table::Of(std::move(columns), std::move(rows));
}

}  // namespace

std::string SpeedupText(Figure speedup, Figure low, Figure high) {
  if (!speedup) return "-";
  const Estimate estimate{.value = *speedup, .low = low.value_or(1), .high = high.value_or(1)};
  // Enough digits that the interval's ends are not rounded onto 1.
  constexpr double kRoundsOntoOne = 0.005;
  const double nearest = std::min(std::abs(estimate.low - 1), std::abs(estimate.high - 1));
  const int decimals = nearest < kRoundsOntoOne ? 3 : 2;
  const auto text = [&](double factor) { return Format("{:.{}f}", factor, decimals); };

  const SpeedVerdict verdict = JudgeSpeed(estimate);
  if (verdict == SpeedVerdict::kFaster)
    return Format("{}× faster ({} to {})", text(estimate.value), text(estimate.low),
                  text(estimate.high));
  if (verdict == SpeedVerdict::kSlower)
    return Format("{}× slower ({} to {})", text(1 / estimate.value), text(1 / estimate.high),
                  text(1 / estimate.low));
  return Format("no measurable difference ({}× to {}×)", text(estimate.low), text(estimate.high));
}

ResultViews ViewsOf(const Evaluation& result) {
  return {.draw = [&result](Page& page) { DrawEvaluation(result, page); },
          .csv = [&result] { return CsvOf({&result, 1}); }};
}

ResultViews ViewsOf(const EvalBatch& batch) {
  return {.draw = [&batch](Page& page) { DrawBatch(batch, page); },
          .csv = [&batch] { return CsvOf(batch.results); }};
}

}  // namespace kw
