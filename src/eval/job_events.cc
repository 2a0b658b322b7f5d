#include "eval/job_events.h"

#include "support/base64.h"

namespace kw {
namespace {

// Parts of an event come from the candidate's own process, and may hold anything. So this keeps the
// fields that can be read, where ReadFields would give up at the first that cannot.
template <HasFields Record>
std::optional<Record> ReadLeniently(const Value& object) {
  if (!object.is_object()) return std::nullopt;
  Record record;
  for (const Field<Record>& field : Record::Fields().fields) {
    const bool is_read = field.Set(record, object[field.name]);
    if (!is_read) field.Set(record, Value());
  }
  return record;
}

JobStop ReadStop(const Value& event) {
  JobStop stop{.error = *ReadLeniently<EvalError>(event),
               .output_tail = std::string(event["output_tail"].text())};
  // Only a forged reply can give the candidate an error of a type that we do not know.
  const bool has_known_type = EnumNamed<EvalErrorType>(event["type"].text()).has_value();
  if (!has_known_type && stop.error.blame == Blame::kCandidate)
    stop.error.type = EvalErrorType::kTampering;

  // The judge wrote this itself.
  const Value& analysis = event["diff_analysis"];
  OutputMismatch mismatch;
  if (analysis.is_object() && ReadFields(analysis, mismatch)) stop.mismatch = std::move(mismatch);
  return stop;
}

CallSample ReadCall(const Value& call) {
  const auto figure = [&](std::string_view name) { return call[name].number().value_or(0); };
  return {.stream_ms = figure("stream_ms"),
          .ms = figure("ms"),
          .outer_ms = figure("outer_ms"),
          .turn_ms = figure("turn_ms"),
          .outer_queued_ms = figure("outer_queued_ms"),
          .other_queued_ms = figure("other_queued_ms"),
          .new_threads = figure("new_threads"),
          .background_ms = figure("background_ms")};
}

void AddTimedCase(const Value& event, std::vector<CaseSamples>& cases) {
  const Value::List& pairs = event["pairs"].list();
  if (pairs.empty()) return;
  CaseSamples& samples = cases.emplace_back();
  samples.arguments = event["case"];
  samples.conditions = *ReadLeniently<SamplingConditions>(event);
  const bool has_candidate = !pairs.front()["candidate"].is_null();
  for (const Value& pair : pairs) {
    samples.reference.push_back(ReadCall(pair["reference"]));
    if (has_candidate) samples.candidate.push_back(ReadCall(pair["candidate"]));
  }
}

std::vector<SourceWarning> ReadSourceWarnings(const Value& findings) {
  std::vector<SourceWarning> warnings;
  for (const Value& found : findings.list()) {
    if (found["severity"] == "error") continue;  // It comes again, as the job's stop.
    warnings.push_back({.id = PlainText(found["id"]),
                        .message = PlainText(found["message"]),
                        .file = PlainText(found["file"]),
                        .line = found["line"].integer()});
  }
  return warnings;
}

}  // namespace

std::optional<JobEventKind> KindOfEvent(const Value& event) {
  return EnumNamed<JobEventKind>(event["event"].text());
}

std::string OutputOfEvent(const Value& event) {
  if (KindOfEvent(event) == JobEventKind::kPrinted) return std::string(event["text"].text());
  return DecodeBase64(event["data"].text()).value_or("");
}

void CommandOutput::Add(bool is_stdout, std::string_view base64) {
  constexpr size_t kAlwaysKeptPieces = 64;
  constexpr size_t kMostPieces = 2000;
  constexpr size_t kMostBytes = 1 << 20;
  ++pieces_seen_;
  const bool is_full = kept_bytes_ > kMostBytes || pieces_.size() > kMostPieces;
  if (is_full && pieces_seen_ > kAlwaysKeptPieces) {
    kept_bytes_ -= pieces_.front().base64.size();
    pieces_.pop_front();
  }
  pieces_.push_back({.is_stdout = is_stdout, .base64 = std::string(base64)});
  kept_bytes_ += base64.size();
}

std::string CommandOutput::Joined(bool of_stdout) const {
  std::string text;
  for (const Piece& piece : pieces_) {
    if (piece.is_stdout == of_stdout) text += DecodeBase64(piece.base64).value_or("");
  }
  return text;
}

void JobEvents::Add(JobEventKind kind, const Value& event) {
  using enum JobEventKind;
  switch (kind) {
    case kPhase:
      phase = EnumNamed<EvalPhase>(event["phase"].text());
      break;
    case kGpu:
      host = event["host"].text();
      gpu_id = PlainText(event["gpu_id"]);
      break;
    case kStopped:
      if (!stop) stop = ReadStop(event);
      break;
    case kLost:
      stop = JobStop{.error = {.type = EvalErrorType::kLost,
                               .blame = Blame::kEnvironment,
                               .message = PlainText(event["message"])}};
      break;
    case kStream:
      output.Add(event["name"] == "stdout", event["data"].text());
      break;
    case kExit:
      exit = CommandExit{.status = event["status"].integer(), .seconds = event["seconds"].number()};
      break;
    case kFolder:
      folder = event["path"].text();
      break;
    case kDevice:
      device = ReadLeniently<TorchDevice>(event["device"]);
      input_seed = event["input_seed"].integer();
      break;
    case kFormat:
      format = EnumNamed<ProblemFormat>(event["format"].text());
      break;
    case kStatic:
      source_warnings = ReadSourceWarnings(event["findings"]);
      calls_are_visible = event["calls_are_visible"] != false;
      break;
    case kCompiled:
      has_compiled = true;
      break;
    case kPassed:
      ++trials_passed;
      if (event["is_wider"] == true) has_passed_wider_trial = true;
      break;
    case kWeak:
      weak_outputs.push_back(
          {.weakness = EnumNamed<Weakness>(event["weakness"].text()).value_or(Weakness::kConstant),
           .path = PlainText(event["path"])});
      break;
    case kSamples:
      AddTimedCase(event, timed_cases);
      break;
    case kDispatch: {
      auto& side = event["side"] == "candidate" ? dispatch.candidate : dispatch.reference;
      side = ReadLeniently<SideDispatch>(event["dispatch"]);
      break;
    }
    case kJudged:
      is_judged = true;
      break;
    case kStarted:
    case kArtifact:
    case kPrinted:
    case kDone:
      break;  // RunAndKeep acts on these as they come.
  }
}

}  // namespace kw
