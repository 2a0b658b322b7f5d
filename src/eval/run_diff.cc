// Times from two runs differ with the machine's mood, but their speed-ups over one reference do
// not. If the old candidate took 2 ms against the reference's 4, and the new one 1.5 ms against 6,
// the speed-ups are 2 and 4. So the new one is twice as fast, where the times alone say 1.33.
#include "eval/run_diff.h"

#include <algorithm>
#include <map>

#include "eval/keyed_list.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/objects.h"

namespace kw {
namespace {

// Each of these changes how long the reference takes. They are null where PyTorch was not used.
Value::Object FactsThatSetSpeed(const std::optional<JobDevice>& device) {
  const bool is_known = device && device->torch_device;
  const TorchDevice facts = is_known ? *device->torch_device : TorchDevice();
  return {{"name", TextOrNull(facts.name)},
          {"torch", TextOrNull(facts.torch)},
          {"runtime", TextOrNull(facts.runtime)},
          {"tf32", is_known ? Value(facts.tf32) : Value()},
          {"threads", facts.threads}};
}

// An evaluation or a trial, in the terms in which the two are compared.
struct Entry {
  std::string name;
  TrialStatus status = TrialStatus::kError;
  KeyedList<Figure> figures;

  // Only of an evaluation.
  std::optional<Estimate> speedup;
  std::string problem_hash;
  Value::Object device_facts;
};

Entry EntryOf(const SweepTrial& trial) {
  return {.name = PlainText(trial.parameters),
          .status = trial.status,
          .figures = {trial.metrics.begin(), trial.metrics.end()}};
}

Entry EntryOf(const Evaluation& result) {
  const PairedTiming& timing = result.timing;
  const char* runtime_name = result.has_candidate() ? "runtime_ms" : "reference_runtime_ms";
  Entry entry{.name = result.subject(),
              .status = AsTrialStatus(result.status),
              .figures = {{runtime_name, result.subject_runtime_ms()}, {"speedup", timing.speedup}},
              .problem_hash = result.problem_hash,
              .device_facts = FactsThatSetSpeed(result.device)};
  if (KnownAbove(timing.speedup, 0) && KnownAbove(timing.speedup_low, 0) &&
      KnownAbove(timing.speedup_high, 0)) {
    entry.speedup = Estimate{
        .value = *timing.speedup, .low = *timing.speedup_low, .high = *timing.speedup_high};
  }
  return entry;
}

std::vector<Entry> EntriesOf(const Run& run) {
  std::vector<Entry> entries;
  if (const std::optional<SweepReport>& report = run.file().sweep.report) {
    for (const SweepTrial& trial : report->trials) entries.push_back(EntryOf(trial));
  }
  for (const Evaluation& result : run.Results<Evaluation>()) entries.push_back(EntryOf(result));
  return entries;
}

RunChange ChangeOfSpeed(const Estimate& ratio) {
  const SpeedVerdict verdict = JudgeSpeed(ratio);
  if (verdict == SpeedVerdict::kFaster) return RunChange::kFaster;
  if (verdict == SpeedVerdict::kSlower) return RunChange::kSlower;
  return RunChange::kNoMeasurableDifference;
}

ComparedResult Compared(const Entry& older, const Entry& newer) {
  ComparedResult row{.name = newer.name, .old_status = older.status, .new_status = newer.status};
  for (const auto& [name, new_value] : newer.figures) {
    const Figure* found = ItemAt(older.figures, name);
    const Figure old_value = found != nullptr ? *found : std::nullopt;
    if (old_value || new_value)
      row.changes.push_back({.field = name, .old_value = old_value, .new_value = new_value});
  }

  const bool has_same_reference =
      older.problem_hash == newer.problem_hash && older.device_facts == newer.device_facts;
  if (older.speedup && newer.speedup && has_same_reference) {
    const Estimate ratio = Ratio(*newer.speedup, *older.speedup);
    row.ratio = ToFiveDigits(ratio.value);
    row.ratio_low = ToFiveDigits(ratio.low);
    row.ratio_high = ToFiveDigits(ratio.high);
    row.verdict = ChangeOfSpeed(ratio);
  }

  const bool was_success = older.status == TrialStatus::kSuccess;
  const bool is_success = newer.status == TrialStatus::kSuccess;
  if (was_success != is_success) row.verdict = is_success ? RunChange::kFixed : RunChange::kBroken;
  return row;
}

void CompareResults(const Run& old_run, const Run& new_run, RunDiffReport& diff) {
  std::vector<Entry> older = EntriesOf(old_run);
  const std::vector<Entry> newer = EntriesOf(new_run);
  // Two single evaluations are meant to be compared, whatever their files are called.
  if (new_run.kind() == RunKind::kEval && older.size() == 1 && newer.size() == 1)
    older.front().name = newer.front().name;

  std::map<std::string, const Entry*> unpaired;
  for (const Entry& entry : older) unpaired[entry.name] = &entry;
  bool has_other_problem = false;
  for (const Entry& entry : newer) {
    const auto partner = unpaired.find(entry.name);
    if (partner == unpaired.end()) {
      diff.results.push_back(
          {.name = entry.name, .new_status = entry.status, .verdict = RunChange::kAdded});
      continue;
    }
    diff.results.push_back(Compared(*partner->second, entry));
    if (partner->second->problem_hash != entry.problem_hash) has_other_problem = true;
    unpaired.erase(partner);
  }
  for (const auto& [name, entry] : unpaired)
    diff.results.push_back(
        {.name = name, .old_status = entry->status, .verdict = RunChange::kRemoved});
  if (has_other_problem)
    diff.notes.emplace_back(
        "Speed is not compared where the reference or its inputs have changed.");
}

void NoteOtherUnits(const SweepRunState& older, const SweepRunState& newer,
                    std::vector<std::string>& notes) {
  if (!older.report || !older.report->units || !newer.report || !newer.report->units) return;
  for (const auto& [metric, new_unit] : *newer.report->units) {
    const std::optional<std::string>* old_unit = ItemAt(*older.report->units, metric);
    if (old_unit == nullptr || !*old_unit || !new_unit || *old_unit == new_unit) continue;
    notes.push_back(Format("The old figures of {} are in {}, and the new ones in {}.", metric,
                           **old_unit, *new_unit));
  }
}

std::optional<JobDevice> DeviceOf(const RunFile& file) {
  const std::optional<RunEnd>& end = file.eval ? file.eval->end : file.sweep.end;
  return end ? end->device : std::nullopt;
}

void NoteOtherDevice(const RunFile& older, const RunFile& newer, std::vector<std::string>& notes) {
  const Value::Object before = FactsThatSetSpeed(DeviceOf(older));
  const Value::Object after = FactsThatSetSpeed(DeviceOf(newer));
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i] == after[i]) continue;
    notes.push_back(Format("The device's {} went from '{}' to '{}'.", before[i].key,
                           PlainText(before[i].value), PlainText(after[i].value)));
  }
}

}  // namespace

Result<RunDiffReport> DiffRuns(const Run& old_run, const Run& new_run) {
  if (old_run.kind() != new_run.kind())
    return FailUsage("one run is of {} and the other of {}", NameOf(old_run.kind()),
                     NameOf(new_run.kind()));
  RunDiffReport diff{.old_run = old_run.id(), .new_run = new_run.id()};
  CompareResults(old_run, new_run, diff);
  NoteOtherUnits(old_run.file().sweep, new_run.file().sweep, diff.notes);
  NoteOtherDevice(old_run.file(), new_run.file(), diff.notes);
  const std::string old_artifacts = old_run.ArtifactFolder("");
  const std::string new_artifacts = new_run.ArtifactFolder("");
  if (!NamesIn(old_artifacts).empty() && !NamesIn(new_artifacts).empty())
    diff.artifacts = std::vector{old_artifacts, new_artifacts};
  return diff;
}

}  // namespace kw
