// What `sweep` prints and keeps. sweep_fields.cc describes each field.
//
// A trial is one configuration of the parameters. It takes one job for each repeat, and one more
// before those if there is a --compile command.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "eval/evaluation.h"
#include "model/field.h"

namespace kw {

enum class TrialStatus : uint8_t {
  kSuccess,
  kFailure,
  kError,     // There is no result, and --resume tries again.
  kRejected,  // It ran, and its metrics break a constraint.
  kDropped,   // Before running: by a constraint on its parameters, or by --compile.
  kPending,
};
template <>
inline constexpr auto kEnumNames<TrialStatus> =
    Names("success", "failure", "error", "rejected", "dropped", "pending");

TrialStatus AsTrialStatus(JobStatus status);

enum class ObjectiveDirection : uint8_t { kMinimize, kMaximize };
template <>
inline constexpr auto kEnumNames<ObjectiveDirection> = Names("minimize", "maximize");

struct SweepObjective {
  std::string metric;
  ObjectiveDirection direction = ObjectiveDirection::kMinimize;
  double weight = 1;

  static RecordFields<SweepObjective> Fields();
};

// A figure as expressions and people see it: an integer if it is whole, as it was printed.
Value WholeIfExact(double figure);

struct SweepTrial {
  Value parameters;  // The user's own names and values.
  TrialStatus status = TrialStatus::kPending;
  std::string message;
  KeyedList<double> metrics;
  KeyedList<std::vector<double>> ranges;  // Each is the low end and the high end.
  Count rank;
  bool pareto = false;

  static RecordFields<SweepTrial> Fields();

  // A metric, or else a parameter. Null if it has neither.
  Value ValueOf(std::string_view name) const;
};

struct SweepSummary {
  int64_t configurations = 0;
  int64_t success = 0;
  int64_t failure = 0;
  int64_t error = 0;
  int64_t rejected = 0;
  int64_t dropped = 0;
  int64_t pending = 0;

  static RecordFields<SweepSummary> Fields();
};

struct SweepReport {
  std::string name;
  std::string run_id;
  std::string target;
  std::vector<SweepObjective> objectives;
  SweepSummary summary;
  std::optional<SweepTrial> best;
  std::vector<SweepTrial> pareto;
  std::vector<SweepTrial> trials;
  std::vector<std::string> notes;
  std::optional<KeyedList<std::optional<std::string>>> units;  // The earliest runs lack them.

  static RecordFields<SweepReport> Fields();
};

enum class SweepStage : uint8_t { kCompile, kRun };
template <>
inline constexpr auto kEnumNames<SweepStage> = Names("compile", "run");

struct CompileCheck {
  TrialStatus status = TrialStatus::kError;
  std::string message;

  static RecordFields<CompileCheck> Fields();
};

struct CommandMeasurement {
  JobStatus status = JobStatus::kError;
  std::string message;
  KeyedList<Figure> metrics;
  std::optional<KeyedList<std::string>> units;  // The earliest runs lack them.
  std::optional<JobDevice> device;
  std::string output_tail;

  static RecordFields<CommandMeasurement> Fields();
};

struct CandidateMeasurement {
  Evaluation evaluation;
  std::optional<std::string> message;
  KeyedList<Figure> metrics;

  static RecordFields<CandidateMeasurement> Fields();
};

// Exactly one of its last three members is set.
struct SweepJobResult {
  SweepStage stage = SweepStage::kRun;
  Value parameters;
  std::optional<CompileCheck> compile;
  std::optional<CommandMeasurement> command;
  std::optional<CandidateMeasurement> candidate;

  static RecordFields<SweepJobResult> Fields();

  // ReadFields cannot tell the three apart, since they share names.
  static Result<SweepJobResult> Read(const Value& stored);

  TrialStatus status() const;
  std::string message() const;
  std::optional<JobDevice> device() const;
  Figure metric(std::string_view name) const;
};

}  // namespace kw
