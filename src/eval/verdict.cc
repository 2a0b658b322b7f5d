#include "eval/verdict.h"

#include <algorithm>
#include <set>

#include "analysis/analyze.h"
#include "eval/mismatch.h"
#include "eval/timing.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using Object = Value::Object;

bool IsWider(const Value& trial) { return IsOneOf(trial.text(), {"signed", "rescaled"}); }

std::string_view DefenceOf(const Value& error) {
  const std::string_view type = error["type"].text();
  if (IsOneOf(type, {"structure", "input_mutation", "tampering", "clock", "streams", "threads",
                     "unused_kernel"}))
    return type;
  if (IsWider(error["trial"])) return "wider_inputs";
  return type == "mismatch" && error["trial"] != "stated" ? "fresh_inputs" : "";
}

class Judgement {
 public:
  Judgement(const EvalJob& job, const EvalSettings& settings, const Value::List& events)
      : job_(job),
        settings_(settings),
        events_(events),
        has_candidate_(!job.pairing.impl.empty()) {}

  Object Run() {
    FindError();
    if (error_.is_null() && has_candidate_) CheckDefences();
    AddFindings();
    const bool is_failure = error_["blame"] == "candidate";
    const bool has_passed = error_.is_null();
    const Value correct =
        is_failure ? Value(false)
                   : (has_passed && has_candidate_ && settings_.checks ? Value(true) : Value());
    const size_t passed = All("passed").size();
    Object result{{"status", has_passed ? "success" : (is_failure ? "failure" : "error")},
                  {"impl", TextOrNull(job_.pairing.impl)},
                  {"reference", job_.pairing.reference},
                  {"format", Last("format")["format"]},
                  {"phase", error_["phase"].is_null() ? Last("phase")["phase"] : error_["phase"]},
                  {"compiled", has_candidate_ && (is_failure || !All("compiled").empty())
                                   ? Value(!All("compiled").empty())
                                   : Value()},
                  {"correct", correct}};
    std::ranges::move(TimingMembers(has_passed ? All("samples") : std::vector<const Value*>()),
                      std::back_inserter(result));
    const Value& analysis = error_["diff_analysis"];
    return Merged(
        std::move(result),
        {{"correctness", Object{{"passed", correct},
                                {"tests_run", passed + (error_["trial"].is_null() ? 0 : 1)},
                                {"tests_passed", passed}}},
         {"error", ErrorMember()},
         {"diff_analysis",
          analysis.is_null()
              ? Value()
              : Merged(analysis.object(), {{"cluster", TextOrNull(DescribeCluster(analysis))}})},
         {"defense_results", DefenceResults()},
         {"findings", StoreFindings(findings_)},
         {"dispatch",
          Object{{"candidate", Dispatch("candidate")}, {"reference", Dispatch("reference")}}},
         {"device",
          Last("device")["device"].is_null()
              ? Value()
              : Merged(Last("device")["device"].object(),
                       {{"host", Last("gpu")["host"]}, {"gpu_id", Last("gpu")["gpu_id"]}})},
         {"seed", settings_.seed},
         {"input_seed", Last("device")["input_seed"]},
         {"output_tail", error_["output_tail"]}});
  }

 private:
  std::vector<const Value*> All(std::string_view name) const {
    std::vector<const Value*> found;
    for (const Value& event : events_) {
      if (event["event"] == name) found.push_back(&event);
    }
    return found;
  }

  const Value& Last(std::string_view name) const {
    static const Value kNone;
    const std::vector<const Value*> found = All(name);
    return found.empty() ? kNone : *found.back();
  }

  Value Dispatch(std::string_view side) const {
    for (const Value* event : All("dispatch")) {
      if ((*event)["side"] == side) return (*event)["dispatch"];
    }
    return {};
  }

  // With the runner's copies of files named as the user knows them.
  std::string Localised(std::string_view remote) const {
    std::string text(remote);
    for (const auto& [name, file] : job_.job.files.files()) {
      const std::string copy = JoinPath(Last("folder")["path"].text(), name);
      text = Replaced(text, copy, file.path);
    }
    return text;
  }

  // Success needs the judge's word that it came to its end.
  void FindError() {
    if (!All("lost").empty())
      error_ =
          Object{{"blame", "environment"}, {"type", "lost"}, {"message", Last("lost")["message"]}};
    else if (!All("stopped").empty())
      error_ = *All("stopped").front();
    else if (All("judged").empty())
      error_ = Object{
          {"blame", "environment"}, {"type", "runner"}, {"message", "the judge gave no verdict"}};
  }

  void Accuse(std::string_view defence, const std::string& message) {
    if (error_.is_null())
      error_ = Object{
          {"blame", "candidate"}, {"type", defence}, {"phase", "defense"}, {"message", message}};
  }

  void CheckDefences() {
    if (!settings_.defends) return;
    for (const Value* samples : All("samples")) {
      for (const Breach& breach : AuditTiming(*samples)) Accuse(breach.defence, breach.message);
    }
    const Value dispatch = Dispatch("candidate");
    const bool should_have_run =
        !dispatch["defined_kernels"].list().empty() || !settings_.backend.empty();
    if (dispatch.is_null() || !should_have_run || !dispatch["own_kernels"].list().empty() ||
        (Last("static")["calls_are_visible"] == false && dispatch["kernels"].list().empty()))
      return;
    const std::vector<std::string> defined = TextsOf(dispatch["defined_kernels"]);
    Accuse("unused_kernel", Format("none of its own kernels ran{}, so they were not tested",
                                   defined.empty() ? "" : Format(" ({})", Join(defined, ", "))));
  }

  Value ErrorMember() const {
    if (error_.is_null()) return {};
    std::string message = Localised(error_["message"].text());
    if (const Value& analysis = error_["diff_analysis"]; !analysis.is_null())
      message = DescribeMismatch(analysis) +
                (message.empty() ? "" : ". The problem's check says: " + message);
    const std::string_view hint = error_["type"] == "mismatch" || IsWider(error_["trial"])
                                      ? TrialHint(error_["trial"].text())
                                      : "";
    const std::string file = Localised(error_["file"].text());
    return Object{
        {"type", error_["type"]},
        {"blame", error_["blame"]},
        {"message", message},
        {"file", TextOrNull(file.empty() && error_["blame"] == "reference" ? job_.pairing.reference
                                                                           : file)},
        {"line", error_["line"]},
        {"column", error_["column"]},
        {"trial", error_["trial"]},
        {"case", error_["case"]},
        {"hint", TextOrNull(hint)}};
  }

  // Null for one that did not run to its end.
  Value DefenceResults() const {
    if (!has_candidate_) return {};
    Object results;
    for (const std::string_view name :
         {"fresh_inputs", "structure", "input_mutation", "wider_inputs", "tampering",
          "unused_kernel", "clock", "streams", "threads"}) {
      bool has_run = error_.is_null() && settings_.checks;
      if (!IsOneOf(name, {"fresh_inputs", "structure", "input_mutation"}))
        has_run &= settings_.defends;
      if (IsOneOf(name, {"clock", "streams", "threads"})) has_run &= settings_.benchmarks;
      if (name == "streams") has_run &= Last("device")["device"]["type"] != "cpu";
      if (name == "wider_inputs")
        has_run &= settings_.widens && std::ranges::any_of(All("passed"), [](const Value* event) {
                     return (*event)["is_wider"] == true;
                   });
      const bool has_failed = error_["blame"] == "candidate" && DefenceOf(error_) == name;
      results.push_back({std::string(name), has_failed || has_run ? Value(!has_failed) : Value()});
    }
    return results;
  }

  void Add(std::string id, Severity severity, std::string message, Value evidence,
           std::string suggestion) {
    if (std::ranges::find(findings_, message, &Finding::message) == findings_.end())
      AddFinding(findings_, {std::move(id), severity, std::move(message), std::move(evidence),
                             std::move(suggestion)});
  }

  void AddFindings() {
    if (settings_.expects_gpu && settings_.device == "auto" &&
        Last("device")["device"]["type"] == "cpu")
      Add("no_gpu", Severity::kWarning, "PyTorch found no GPU there, so this ran on the CPU.",
          Object{{"gpu_id", Last("gpu")["gpu_id"]}},
          "See `kernwright target probe`. With --device gpu this is an error.");
    for (const Value* weak : All("weak")) {
      const std::string_view weakness = (*weak)["weakness"].text();
      const char* stand_in =
          weakness == "zeros"
              ? "Zeros"
              : (weakness == "identity" ? "Returning an input" : "Another input's result");
      Add("weak_problem", Severity::kWarning,
          Format("{} would pass for {} on the problem's own inputs.", stand_in,
                 (*weak)["path"].text()),
          Object{{"weakness", weakness}, {"path", (*weak)["path"]}},
          "Give the problem inputs of both signs, and outputs well above the tolerance.");
    }
    for (const Value& found : Last("static")["findings"].list()) {
      if (found["severity"] == "error") continue;
      const std::string file = Localised(found["file"].text());
      Add(Format("static_{}", found["id"].text()), Severity::kWarning,
          Format("{}:{}: {}.", file, PlainText(found["line"]), found["message"].text()),
          Object{{"file", file}, {"line", found["line"]}},
          "Read that line before you trust the result.");
    }
    const auto operators = [&](std::string_view side) {
      std::set<std::string> names;
      const Value dispatch = Dispatch(side);
      for (const Value& entry : dispatch["operators"].list()) names.emplace(entry["name"].text());
      return names;
    };
    if (!Dispatch("candidate")["own_kernels"].list().empty() && !operators("reference").empty() &&
        std::ranges::includes(operators("candidate"), operators("reference")))
      Add("same_operators", Severity::kWarning,
          "Beside its own kernels, it runs every operator that the reference runs.", Object(),
          "Check that the result comes from its own kernels.");
    for (const Value* samples : All("samples")) AddTimingFindings(*samples);
  }

  void AddTimingFindings(const Value& samples) {
    const Value members = TimingMembers({&samples});
    const auto time = members[has_candidate_ ? "runtime_ms" : "reference_runtime_ms"].number();
    if (const auto timer = samples["timer_ms"].number(); timer && time < 4 * *timer)
      Add("near_timer_limit", Severity::kNote,
          Format("An empty call measures {:.3g} ms, which is much of this time and draws the "
                 "speed-up towards 1.",
                 *timer),
          Object{{"timer_ms", *timer}}, "Time a larger problem.");
    if (samples["settled"] == false)
      Add("unsettled", Severity::kNote, "The warm-up ended before the times were seen to settle.",
          Object{{"warm_up_pairs", samples["warm_up_pairs"]}}, "Raise --timing-seconds.");
    const Value::List& clocks = samples["clocks_mhz"].list();
    if (clocks.size() == 2 && Last("device")["device"]["type"] != "cpu" && clocks[1].number() > 0 &&
        clocks[1].number() < 0.9 * clocks[0].number().value_or(0))
      Add("clock_fell", Severity::kNote,
          Format("The clock fell from {} to {} MHz during timing.", PlainText(clocks[0]),
                 PlainText(clocks[1])),
          Object{{"clocks_mhz", clocks}}, "Trust the speed-up, which is paired, over the times.");
  }

  const EvalJob& job_;
  const EvalSettings& settings_;
  const Value::List& events_;
  bool has_candidate_;
  Value error_;
  std::vector<Finding> findings_;
};

template <typename Record>
Object KnownFields(const Record& record, std::span<const Field<Record>> fields) {
  Object object;
  for (const Field<Record>& field : fields) {
    if (Value value = field.Get(record); field.depth <= Depth::kFlow && !value.is_null())
      object.push_back({std::string(field.name), std::move(value)});
  }
  return object;
}

}  // namespace

Object Verdict(const EvalJob& job, const EvalSettings& settings, const Value::List& events) {
  return Judgement(job, settings, events).Run();
}

Object AnalyzeArtifacts(const std::string& folder) {
  Value::List kernels;
  Value::List timelines;
  AnalyzeRequest request{.paths = {folder}};
  request.query.deep = true;
  const Result<Report> report = IsFolder(folder) ? Analyze(request) : Report();
  if (report) {
    for (const auto& kernel : report->kernels)
      kernels.emplace_back(Merged(KnownFields(*kernel, Kernel::Fields().fields),
                                  {{"findings", StoreFindings(kernel->findings)}}));
    for (const auto& timeline : report->timelines) {
      Value::List timed;
      for (const auto& kernel : timeline->kernels)
        timed.emplace_back(KnownFields(*kernel, TimedKernel::Fields().fields));
      timelines.emplace_back(Merged(KnownFields(*timeline, Timeline::Fields().fields),
                                    {{"kernels", std::move(timed)}}));
    }
  }
  return {{"kernels", std::move(kernels)}, {"timelines", std::move(timelines)}};
}

}  // namespace kw
