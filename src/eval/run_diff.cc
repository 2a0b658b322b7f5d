#include "eval/run_diff.h"

#include <algorithm>
#include <array>

#include "eval/timing.h"
#include "support/objects.h"

namespace kw {
namespace {

using Object = Value::Object;

struct Entry {
  std::string name;
  Value status;
  Value device;
  Object figures;
  Value result;
};

std::vector<Entry> EntriesOf(const Run& run) {
  std::vector<Entry> entries;
  if (run.header()["kind"] == "sweep") {
    for (const Value& trial : run.header()["report"]["trials"].list())
      entries.push_back({PlainText(trial["parameters"]), trial["status"], run.header()["device"],
                         trial["metrics"].object(), trial});
    return entries;
  }
  for (const Value& result : run.Results()) {
    const bool is_alone = result["impl"].is_null();
    const char* time = is_alone ? "reference_runtime_ms" : "runtime_ms";
    entries.push_back({PlainText(result[is_alone ? "reference" : "impl"]),
                       result["status"],
                       result["device"],
                       {{time, result[time]}, {"speedup", result["speedup"]}},
                       result});
  }
  return entries;
}

std::optional<Estimate> SpeedupOf(const Value& result) {
  const auto value = result["speedup"].number();
  const auto low = result["speedup_low"].number();
  const auto high = result["speedup_high"].number();
  return value > 0 && low > 0 && high > 0 ? std::optional(Estimate{*value, *low, *high})
                                          : std::nullopt;
}

constexpr std::array kDeviceFacts{"name", "torch", "runtime", "tf32", "threads"};

bool HaveSameProblem(const Entry& a, const Entry& b) {
  return a.result["problem_hash"] == b.result["problem_hash"];
}

// Each of these changes how long the reference takes.
bool HaveSameYardstick(const Entry& a, const Entry& b) {
  return HaveSameProblem(a, b) && std::ranges::all_of(kDeviceFacts, [&](const char* fact) {
           return a.device[fact] == b.device[fact];
         });
}

// Times from two runs differ with the machine's mood. Their speed-ups over one reference do not.
Object Compared(const Entry* older, const Entry* newer) {
  Object row{{"name", (newer != nullptr ? newer : older)->name},
             {"old_status", older != nullptr ? older->status : Value()},
             {"new_status", newer != nullptr ? newer->status : Value()}};
  Value::List changes;
  std::string_view verdict = older == nullptr ? "added" : "removed";
  std::optional<Estimate> ratio;
  if (older != nullptr && newer != nullptr) {
    const Value old_figures = older->figures;
    for (const auto& [field, value] : newer->figures) {
      if (!value.is_null() || !old_figures[field].is_null())
        changes.emplace_back(Object{{"field", field}, {"old", old_figures[field]}, {"new", value}});
    }
    const auto before = SpeedupOf(older->result);
    const auto after = SpeedupOf(newer->result);
    if (before && after && HaveSameYardstick(*older, *newer)) ratio = Ratio(*after, *before);
    verdict = ratio ? SpeedVerdict(*ratio) : "not_compared";
    if ((older->status == "success") != (newer->status == "success"))
      verdict = newer->status == "success" ? "fixed" : "broken";
  }
  return Merged(std::move(row), {{"verdict", verdict},
                                 {"ratio", ratio ? Measured(ratio->value) : Value()},
                                 {"ratio_low", ratio ? Measured(ratio->low) : Value()},
                                 {"ratio_high", ratio ? Measured(ratio->high) : Value()},
                                 {"changes", std::move(changes)}});
}

}  // namespace

Result<Object> DiffRuns(const Run& old_run, const Run& new_run) {
  if (old_run.header()["kind"] != new_run.header()["kind"])
    return FailUsage("one run is of {} and the other of {}", old_run.header()["kind"].text(),
                     new_run.header()["kind"].text());
  const std::vector<Entry> older = EntriesOf(old_run);
  const std::vector<Entry> newer = EntriesOf(new_run);
  const bool are_single =
      older.size() == 1 && newer.size() == 1 && new_run.header()["kind"] == "eval";
  std::map<std::string, const Entry*> unpaired;
  for (const Entry& entry : older) unpaired[are_single ? newer.front().name : entry.name] = &entry;
  Value::List rows;
  bool has_other_problem = false;
  for (const Entry& entry : newer) {
    const auto pair = unpaired.extract(entry.name);
    has_other_problem |= pair && !HaveSameProblem(*pair.mapped(), entry);
    rows.emplace_back(Compared(pair ? pair.mapped() : nullptr, &entry));
  }
  for (const auto& [name, entry] : unpaired) rows.emplace_back(Compared(entry, nullptr));
  std::vector<std::string> notes;
  if (has_other_problem)
    notes.emplace_back("Speed is not compared where the reference or its inputs have changed.");
  for (const auto& [metric, unit] : new_run.header()["report"]["units"].object()) {
    const Value& old_unit = old_run.header()["report"]["units"][metric];
    if (old_unit.is_text() && unit.is_text() && old_unit != unit)
      notes.push_back(Format("The old figures of {} are in {}, and the new ones in {}.", metric,
                             old_unit.text(), unit.text()));
  }
  for (const char* fact : kDeviceFacts) {
    const Value& before = old_run.header()["device"][fact];
    const Value& after = new_run.header()["device"][fact];
    if (before != after)
      notes.push_back(Format("The device's {} went from '{}' to '{}'.", fact, PlainText(before),
                             PlainText(after)));
  }
  return Object{{"old_run", old_run.id()},
                {"new_run", new_run.id()},
                {"results", std::move(rows)},
                {"notes", notes}};
}

}  // namespace kw
