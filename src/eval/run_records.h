// A run's run.json, and what `runs` prints. run_fields.cc describes each field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "eval/evaluation.h"
#include "eval/sweep/sweep_report.h"
#include "model/field.h"

namespace kw {

enum class RunKind : uint8_t { kEval, kSweep, kProfile };
template <>
inline constexpr auto kEnumNames<RunKind> = Names("eval", "sweep", "profile");

struct GitState {
  std::string commit;
  std::string branch;
  bool dirty = false;

  static RecordFields<GitState> Fields();
};

// What every kind of run has.
struct RunHeader {
  int64_t format_version = 0;
  std::string id;
  RunKind kind = RunKind::kEval;
  std::string created;
  std::string subject;
  std::string target;
  std::vector<std::string> command;
  std::string folder;
  std::optional<GitState> git;
  std::string identity;
  bool complete = false;

  static RecordFields<RunHeader> Fields();
};

// What run.json gains when a run of evaluations or a sweep has ended, even if early.
struct RunEnd {
  std::optional<JobDevice> device;

  static RecordFields<RunEnd> Fields();
};

struct EvalRunState {
  std::optional<std::vector<std::string>> keys;  // The earliest runs lack them.
  std::optional<EvalSummary> summary;
  std::optional<RunEnd> end;

  static RecordFields<EvalRunState> Fields();
};

struct SweepRunState {
  std::optional<KeptSources> sources;
  std::optional<RunEnd> end;
  std::optional<SweepSummary> summary;
  std::optional<SweepReport> report;

  static RecordFields<SweepRunState> Fields();
};

// The whole of run.json. Only the state of the header's kind is used.
struct RunFile {
  RunHeader header;
  std::optional<EvalRunState> eval;
  SweepRunState sweep;
};

// How the profiler's command ended.
struct ProfilerExit {
  JobStatus status = JobStatus::kError;
  std::string message;
  Figure seconds;

  static RecordFields<ProfilerExit> Fields();
};

// The three results of `runs show`.
struct KeptEvalRun {
  RunHeader header;
  std::optional<EvalRunState> state;
  std::string run_folder;
  std::vector<Evaluation> results;

  static RecordFields<KeptEvalRun> Fields();
};

struct KeptSweepRun {
  RunHeader header;
  SweepRunState state;
  std::string run_folder;
  std::vector<SweepJobResult> results;

  static RecordFields<KeptSweepRun> Fields();
};

struct KeptProfileRun {
  RunHeader header;
  std::string run_folder;
  std::vector<ProfilerExit> results;

  static RecordFields<KeptProfileRun> Fields();
};

// One of the two is set.
struct RunSummary {
  std::optional<EvalSummary> eval;
  std::optional<SweepSummary> sweep;

  static RecordFields<RunSummary> Fields();
};

struct ListedRun {
  std::string id;
  RunKind kind = RunKind::kEval;
  std::string created;
  std::string target;
  std::string subject;
  bool complete = false;
  std::optional<RunSummary> summary;

  static RecordFields<ListedRun> Fields();
};

struct RunList {
  std::vector<ListedRun> runs;

  static RecordFields<RunList> Fields();
};

}  // namespace kw
