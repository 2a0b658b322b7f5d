#include "render/eval_view.h"

#include <algorithm>

#include "model/kernel_names.h"
#include "render/data.h"
#include "render/page.h"
#include "render/record_table.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;
using Object = Value::Object;

std::string SpeedupOf(const Value& result) {
  return SpeedupText(result["speedup"], result["speedup_low"], result["speedup_high"]);
}

std::string ErrorText(const Value& error) {
  std::string place(error["file"].text());
  for (const char* part : {"line", "column"}) {
    if (!place.empty() && !error[part].is_null()) place += ':' + PlainText(error[part]);
  }
  return Format("{}{}{}", place, place.empty() ? "" : ": ", error["message"].text());
}

std::string VerdictText(const Value& result) {
  const Value& error = result["error"];
  const std::string_view type = error["type"].text();
  if (result["status"] == "error")
    return error["blame"] == "reference" ? "no verdict: the reference failed" : "no verdict";
  if (result["status"] == "success")
    return result["correct"] == true ? "correct" : (result["impl"].is_null() ? "ran" : "compiles");
  if (IsOneOf(type, {"mismatch", "structure", "input_mutation"})) return "wrong";
  if (type == "compile") return "does not compile";
  return IsOneOf(type, {"exception", "crash", "timeout", "out_of_memory", "output_flood"})
             ? Format("failed ({})", type)
             : Format("rejected ({})", type);
}

Tone ToneOf(const Value& result) {
  return result["status"] == "success"
             ? Tone::kGood
             : (result["status"] == "failure" ? Tone::kBad : Tone::kWarning);
}

std::string DeviceText(const Value& result) {
  const Value& device = result["device"];
  if (device.is_null()) return Format("on {}", result["target"].text());
  const bool is_cpu = device["type"] == "cpu";
  return Format("{} ({}) on {} · PyTorch {}{}", is_cpu ? "the CPU" : device["name"].text(),
                is_cpu ? Format("{}, {}", device["name"].text(),
                                Counted(device["threads"].integer().value_or(0), "thread"))
                       : PlainText(device["architecture"]),
                result["target"].text(), device["torch"].text(),
                is_cpu ? "" : (device["tf32"] == true ? " · TF32 on" : " · TF32 off"));
}

void Failure(const Value& result, Page& page) {
  const Value& error = result["error"];
  const std::string text = ErrorText(error);
  for (const std::string_view line : Split(text, '\n')) page.Fact("", line);
  if (const Value& cluster = result["diff_analysis"]["cluster"]; cluster.is_text())
    page.Fact("", cluster.text());
  if (error["hint"].is_text()) page.Fact("", error["hint"].text());
  if (!error["case"].is_null()) page.Fact("Case", PlainText(error["case"]));
  if (error["trial"].is_text() && error["trial"] != "stated")
    page.Fact("Inputs", Format("--input-seed {} draws the same sequence again",
                               PlainText(result["input_seed"])));
}

void Timing(const Value& result, Page& page) {
  const Value::List& cases = result["benchmark"]["cases"].list();
  if (cases.empty()) return;
  if (!result["speedup"].is_null()) page.Fact("Speed", SpeedupOf(result), Tone::kStrong);
  const std::string how = cases.size() > 1
                              ? Format("geometric means over {} cases", cases.size())
                              : Format("medians of {} calls with a cold cache",
                                       Shown(result["reference_runtime_stats"]["samples"]));
  page.Fact("Time", result["runtime_ms"].is_null()
                        ? Format("{}; {}", MillisecondsText(result["reference_runtime_ms"]), how)
                        : Format("{} against the reference's {}; {}",
                                 MillisecondsText(result["runtime_ms"]),
                                 MillisecondsText(result["reference_runtime_ms"]), how));
}

void Cases(const Value& result, Page& page) {
  Value::List rows;
  for (const Value& timed : result["benchmark"]["cases"].list())
    rows.emplace_back(Object{{"case", PlainText(timed["case"])},
                             {"time", MillisecondsText(timed["runtime_ms"])},
                             {"reference", MillisecondsText(timed["reference_runtime_ms"])},
                             {"speed", SpeedupOf(timed)}});
  if (rows.size() < 2) return;
  page.Section("Cases");
  page.Add(
      Table::Of({{"case"}, {"time", "", kNumber}, {"reference", "", kNumber}, {"speed"}}, rows));
}

std::string NamesIn(const Value& dispatch) {
  constexpr size_t kMost = 6;
  std::vector<std::string> names = TextsOf(dispatch["own_kernels"]);
  for (std::string& name : names) name = BriefName(name) + " (its own)";
  for (const Value& entry : dispatch["operators"].list()) {
    if (entry["name"].text().starts_with("aten::")) names.emplace_back(entry["name"].text());
  }
  if (names.size() > kMost) {
    names[kMost - 1] = Format("{} more", names.size() - kMost + 1);
    names.resize(kMost);
  }
  return names.empty() ? "no operator or kernel that could be seen" : JoinWithAnd(names);
}

void Dispatched(const Value& dispatch, Page& page) {
  for (const auto& [member, title] :
       {std::pair{"operators", "Operators"}, {"kernels", "Kernels"}}) {
    Value::List rows;
    for (const Value& entry : dispatch[member].list())
      rows.emplace_back(Object{
          {"time", TimeText(entry["total_us"].number())},
          {"count", entry["count"]},
          {"name", entry["name"].text().starts_with("aten::") ? entry["name"]
                                                              : BriefName(entry["name"].text())}});
    if (rows.empty()) continue;
    page.Section(title, std::string_view(member) == "kernels"
                            ? "in one profiled call"
                            : "in one profiled call, by time on the CPU");
    page.Add(Table::Of({{"time", "", kNumber}, {"count", "", kNumber}, {"name", "", kName}}, rows));
  }
}

void Compiled(const Value& kernels, Page& page) {
  if (kernels.list().empty()) return;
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
                        kernels.list()));
  for (const Value& kernel : kernels.list()) {
    for (const Finding& finding : LoadFindings(kernel["findings"]))
      page.Add(finding, kernel["kernel_name"].text());
  }
}

Table ResultsTable(const Value::List& results) {
  std::vector<Column> columns;
  for (const char* name : {"impl", "reference", "status", "compiled", "correct", "speedup",
                           "speedup_low", "speedup_high", "speed_verdict", "runtime_ms",
                           "reference_runtime_ms", "error_type", "error_message"})
    columns.push_back({name});
  Value::List rows;
  for (const Value& result : results)
    rows.emplace_back(Merged(result.object(), {{"error_type", result["error"]["type"]},
                                               {"error_message", result["error"]["message"]}}));
  return Table::Of(std::move(columns), std::move(rows));
}

}  // namespace

std::string SpeedupText(const Value& value, const Value& low, const Value& high) {
  if (!value.number()) return "-";
  const auto figure = [](const Value& number) { return number.number().value_or(1); };
  // Enough digits that the interval's ends are not rounded onto 1.
  const int decimals =
      std::min(std::abs(figure(low) - 1), std::abs(figure(high) - 1)) < 0.005 ? 3 : 2;
  if (figure(low) > 1)
    return Format("{1:.{0}f}× faster ({2:.{0}f} to {3:.{0}f})", decimals, figure(value),
                  figure(low), figure(high));
  if (figure(high) < 1)
    return Format("{1:.{0}f}× slower ({2:.{0}f} to {3:.{0}f})", decimals, 1 / figure(value),
                  1 / figure(high), 1 / figure(low));
  return Format("no measurable difference ({1:.{0}f}× to {2:.{0}f}×)", decimals, figure(low),
                figure(high));
}

void WriteEvaluation(const Value& result, OutputFormat format, Output& output) {
  if (WriteData(result, [&] { return ResultsTable({result}); }, format, output)) return;
  Page page(format, output);
  const bool is_alone = result["impl"].is_null();
  page.Title(is_alone ? PlainText(result["reference"])
                      : Format("{} against {}", result["impl"].text(), result["reference"].text()),
             DeviceText(result));
  page.Space();
  if (!is_alone || result["status"] != "success")
    page.Fact("Verdict", VerdictText(result), ToneOf(result));
  if (!result["error"].is_null()) Failure(result, page);
  Timing(result, page);
  const Value& dispatch = result["dispatch"][is_alone ? "reference" : "candidate"];
  if (!is_alone && !dispatch.is_null()) page.Fact("Ran", NamesIn(dispatch));
  for (const Value& timeline : result["timelines"].list())
    page.Fact("Trace", timeline["file_path"].text());
  page.Fact("Run", result["run_id"].text(), Tone::kFaint);
  Cases(result, page);
  if (is_alone || !result["timelines"].list().empty()) Dispatched(dispatch, page);
  Compiled(result["kernels"], page);
  for (const Finding& finding : LoadFindings(result["findings"])) page.Add(finding);
}

void WriteBatch(const Value& batch, OutputFormat format, Output& output) {
  const Value::List& results = batch["results"].list();
  if (WriteData(batch, [&] { return ResultsTable(results); }, format, output) || results.empty())
    return;
  Page page(format, output);
  const Value& summary = batch["summary"];
  page.Title(Counted(std::ssize(results), "evaluation"), DeviceText(results.front()));
  Value::List rows;
  for (const Value& result : results) {
    const bool is_alone = result["impl"].is_null();
    const bool is_weak = std::ranges::any_of(result["findings"].list(), [](const Value& finding) {
      return finding["id"] == "weak_problem";
    });
    const std::string detail =
        result["error"].is_null()
            ? SpeedupOf(result) + (is_weak ? "; a weak problem" : "")
            : std::string(Before(ErrorText(result["error"]), "\n").substr(0, 200));
    rows.emplace_back(
        Object{{"file", result[is_alone ? "reference" : "impl"]},
               {"verdict", VerdictText(result)},
               {"time", MillisecondsText(result[is_alone ? "reference_runtime_ms" : "runtime_ms"])},
               {"detail", detail}});
  }
  Table table =
      Table::Of({{"file"}, {"verdict"}, {"time", "", kNumber}, {"detail", "", kProse}}, rows);
  table.tone = [&](size_t row, size_t column) {
    return column == 1 ? ToneOf(results[row]) : Tone::kPlain;
  };
  page.Space();
  page.Add(table);
  page.Space();
  page.Fact("Verdicts",
            Format("{} correct, of which {} measurably faster; {} failed; {} with no verdict",
                   Shown(summary["correct"]), Shown(summary["measurably_faster"]),
                   Shown(summary["failed"]), Shown(summary["errors"])));
  std::vector<std::string> shares;
  for (const auto& [p, share] : summary["fast_p"].object()) {
    if (share.number())
      shares.push_back(Format("fast_{} {}", p, ShareText(100 * share.number().value_or(0))));
  }
  if (!shares.empty())
    page.Fact("Shares", Join(shares, " · ") +
                            (summary["errors"] == 0 ? "" : ", or more with the missing verdicts"));
  if (summary["problems_without_candidate"].integer() > 0)
    page.Fact("", Format("{} problems had no candidate, and are not counted",
                         Shown(summary["problems_without_candidate"])));
  page.Fact("Run", batch["run_id"].text(), Tone::kFaint);
}

}  // namespace kw
