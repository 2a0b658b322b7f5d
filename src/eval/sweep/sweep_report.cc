#include "eval/sweep/sweep_report.h"

#include <cmath>

#include "eval/keyed_list.h"

namespace kw {

TrialStatus AsTrialStatus(JobStatus status) {
  if (status == JobStatus::kSuccess) return TrialStatus::kSuccess;
  if (status == JobStatus::kFailure) return TrialStatus::kFailure;
  return TrialStatus::kError;
}

Value WholeIfExact(double figure) {
  constexpr double kFirstWithSixteenDigits = 1e15;  // A metric keeps fifteen.
  const bool is_whole = figure == std::trunc(figure) && std::abs(figure) < kFirstWithSixteenDigits;
  return is_whole ? Value(static_cast<int64_t>(figure)) : Value(figure);
}

Value SweepTrial::ValueOf(std::string_view name) const {
  const double* metric = ItemAt(metrics, name);
  return metric != nullptr ? WholeIfExact(*metric) : parameters[name];
}

Result<SweepJobResult> SweepJobResult::Read(const Value& stored) {
  SweepJobResult result{.parameters = stored["parameters"]};
  if (stored["stage"] == NameOf(SweepStage::kCompile)) {
    result.stage = SweepStage::kCompile;
    KW_CHECK(ReadFields(stored, result.compile.emplace()));
  } else if (stored["reference"].is_null()) {
    KW_CHECK(ReadFields(stored, result.command.emplace()));
  } else {
    KW_CHECK(ReadFields(stored, result.candidate.emplace()));
  }
  return result;
}

TrialStatus SweepJobResult::status() const {
  if (compile) return compile->status;
  return AsTrialStatus(command ? command->status : candidate->evaluation.status);
}

std::string SweepJobResult::message() const {
  if (compile) return compile->message;
  return command ? command->message : candidate->message.value_or("");
}

std::optional<JobDevice> SweepJobResult::device() const {
  if (compile) return std::nullopt;
  return command ? command->device : candidate->evaluation.device;
}

Figure SweepJobResult::metric(std::string_view name) const {
  if (compile) return std::nullopt;
  const Figure* found = ItemAt(command ? command->metrics : candidate->metrics, name);
  return found != nullptr ? *found : std::nullopt;
}

}  // namespace kw
