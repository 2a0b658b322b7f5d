// `eval`, `sweep`, `profile` and `runs`.
#pragma once

#include "cli/commands.h"
#include "eval/sweep/sweep.h"

namespace kw {

// What every command that runs the user's code takes.
struct RunningArguments {
  std::vector<std::string> words;
  TargetChoice target;
  std::optional<std::string> resume;
  int64_t parallel = 0;
  OutputArguments output;
};

// The default of --top, for a sweep.
inline constexpr int64_t kTrialsOnPage = 10;

// An HTML page and a sweep's --top are views of the whole result, so they cannot go with --table,
// --filter, --sort or --fields.
Status CheckSelectionSuits(const OutputArguments& output, Count top);

struct EvalArguments : RunningArguments {
  std::vector<std::string> impls;
  std::string reference;
  EvalSettings settings;
  std::vector<std::string> stages;
  std::vector<std::string> constants;
  std::optional<bool> benchmarks;
  std::optional<bool> defends;
  bool writes_template = false;
  bool writes_lines = false;
};
Result<Outcome> RunEval(const EvalArguments& arguments);

struct SweepArguments : RunningArguments {
  std::string config;
  std::vector<std::string> command;
  std::vector<std::string> parameters;
  std::vector<std::string> metrics;
  std::vector<std::string> minimised;
  std::vector<std::string> maximised;
  std::vector<std::string> conditions;
  std::vector<std::string> sent;
  std::optional<std::string> impl;
  std::optional<std::string> reference;
  std::optional<std::string> compile;
  std::optional<std::string> filter;
  Count random;
  Count seed;
  Count repeats;
  Count top;
  EvalSettings settings;
};
Result<Outcome> RunSweep(const SweepArguments& arguments);

struct ProfileArguments : RunningArguments {
  std::string tool = "torch";
  std::vector<std::string> command;
  std::vector<std::string> tool_options;
  std::vector<std::string> sent;
  Count timeout_seconds;
};
Result<Outcome> RunProfile(const ProfileArguments& arguments);

struct RunsArguments {
  std::vector<std::string> ids;
  Count top;
  OutputArguments output;
};
Result<Outcome> RunRunsList(const RunsArguments& arguments);
Result<Outcome> RunRunsShow(const RunsArguments& arguments);
Result<Outcome> RunRunsRemove(const RunsArguments& arguments);
Result<Outcome> RunDiffOfRuns(const DiffArguments& arguments);

}  // namespace kw
