#include "eval/sweep/plan.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "eval/keyed_list.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/pipes.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr uint64_t kMaxConfigurations = 100'000;

bool IsIdentifier(std::string_view name) {
  return !name.empty() && !IsDigit(name.front()) && std::ranges::all_of(name, IsWordCharacter);
}

Status SetParameter(std::string_view name, Value::List values, SweepPlan& plan) {
  if (!IsIdentifier(name)) return FailUsage("'{}' cannot be a parameter's name", name);
  if (values.empty()) return FailUsage("the parameter {} needs a list of values", name);
  std::set<std::string> seen;
  for (const Value& value : values) {
    if (value.is_list() || value.is_object() || value.is_null())
      return FailUsage("the values of {} must be numbers, texts or flags", name);
    const bool is_new = seen.insert(JsonText(value)).second;
    if (!is_new) return FailUsage("the parameter {} has {} twice", name, PlainText(value));
  }
  SetItem(plan.space, name, std::move(values));
  return {};
}

// Each of these reads the value of one key of a sweep's file.

Status ReadText(std::string_view key, const Value& value, std::string& text) {
  if (!value.is_text()) return Fail("{} must be text", key);
  text = value.text();
  return {};
}

Status ReadPath(std::string_view key, const Value& value, const std::string& folder,
                std::string& path) {
  KW_CHECK(ReadText(key, value, path));
  if (!path.starts_with('/')) path = JoinPath(folder, path);
  return {};
}

template <typename Integer>
Status ReadWhole(std::string_view key, const Value& value, Integer& number, int64_t least = 1) {
  const Count given = value.integer();
  if (!given || *given < least || *given > INT32_MAX)
    return Fail("{} must be a positive whole number", key);
  number = static_cast<int32_t>(*given);
  return {};
}

std::optional<ObjectiveDirection> DirectionNamed(std::string_view word) {
  if (IsOneOf(word, {"min", "minimize", "minimise"})) return ObjectiveDirection::kMinimize;
  if (IsOneOf(word, {"max", "maximize", "maximise"})) return ObjectiveDirection::kMaximize;
  return std::nullopt;
}

Status ReadObjectives(const Value& list, SweepPlan& plan) {
  if (!list.is_list()) return Fail("objectives must be a list");
  for (const Value& objective : list.list()) {
    const auto direction = DirectionNamed(Lowercase(objective["direction"].text()));
    const Figure weight = objective["weight"].is_null() ? 1 : objective["weight"].number();
    if (!objective["metric"].is_text() || !direction || !KnownAbove(weight, 0))
      return Fail(
          "objective {} needs a metric, a direction of minimize or maximize, and a positive weight "
          "if any",
          plan.objectives.size() + 1);
    plan.objectives.push_back(
        {.metric = PlainText(objective["metric"]), .direction = *direction, .weight = *weight});
  }
  return {};
}

Result<MetricBound> ReadBound(const Value& constraint) {
  MetricBound bound{.metric = PlainText(constraint["metric"]),
                    .min = constraint["min"],
                    .max = constraint["max"],
                    .equals = constraint["equals"],
                    .text = PlainText(constraint)};
  const auto is_valid = [](const Value& limit) { return limit.is_null() || limit.number(); };
  const bool has_limit = !bound.min.is_null() || !bound.max.is_null() || !bound.equals.is_null();
  if (!constraint["metric"].is_text() || !is_valid(bound.min) || !is_valid(bound.max) || !has_limit)
    return Fail("the constraint {} needs a metric, and a min, a max or an equals",
                JsonText(constraint));
  return bound;
}

Status ReadConstraints(const Value& list, SweepPlan& plan) {
  if (!list.is_list()) return Fail("constraints must be a list");
  for (const Value& constraint : list.list()) {
    if (constraint.is_text()) {
      plan.conditions.emplace_back(constraint.text());
      continue;
    }
    KW_TRY(MetricBound bound, ReadBound(constraint));
    plan.bounds.push_back(std::move(bound));
  }
  return {};
}

Status ReadStrategy(const Value& value, SweepPlan& plan) {
  if (!IsOneOf(value.text(), {"grid", "random"})) return Fail("strategy must be grid or random");
  plan.is_random = value == "random";
  return {};
}

Status ReadCommand(const Value& value, SweepPlan& plan) {
  plan.is_shell = value.is_text();
  plan.command = plan.is_shell ? std::vector{PlainText(value)} : TextsOf(value);
  if (plan.command.empty()) return Fail("command must be text, or a list of words");
  return {};
}

Status ReadSearchSpace(const Value& value, SweepPlan& plan) {
  if (!value.is_object())
    return Fail("search_space must be an object with a list for each parameter");
  for (const auto& [name, values] : value.object())
    KW_CHECK(SetParameter(name, values.list(), plan));
  return {};
}

Status ReadMetrics(const Value& value, SweepPlan& plan) {
  if (!value.is_list() && !value.is_object())
    return Fail("metrics must be a list of names, or an object with each one's label");
  for (const std::string& name : TextsOf(value))
    plan.metrics.push_back({.name = name, .label = name});
  for (const auto& [name, label] : value.object())
    plan.metrics.push_back({.name = name, .label = label.is_text() ? PlainText(label) : name});
  return {};
}

Status ReadKey(const std::string& key, const Value& value, SweepPlan& plan,
               std::vector<std::string>& warnings) {
  if (key == "name") return ReadText(key, value, plan.name);
  if (key == "impl") return ReadPath(key, value, plan.folder, plan.impl);
  if (key == "reference") return ReadPath(key, value, plan.folder, plan.reference);
  if (key == "compile") return ReadText(key, value, plan.compile);
  if (key == "filter") return ReadText(key, value, plan.filter);
  if (key == "max_trials") return ReadWhole(key, value, plan.max_trials);
  if (key == "timeout") return ReadWhole(key, value, plan.timeout_seconds);
  if (key == "trials_per_config") return ReadWhole(key, value, plan.repeats);
  if (key == "parallel") return ReadWhole(key, value, plan.parallel);
  if (key == "seed") return ReadWhole(key, value, plan.seed, /*least=*/0);
  if (key == "objectives") return ReadObjectives(value, plan);
  if (key == "constraints") return ReadConstraints(value, plan);
  if (key == "strategy") return ReadStrategy(value, plan);
  if (key == "command") return ReadCommand(value, plan);
  if (key == "search_space") return ReadSearchSpace(value, plan);
  if (key == "metrics") return ReadMetrics(value, plan);
  if (key != "description")
    warnings.push_back(Format("'{}' is not a known key, and has no effect", key));
  return {};
}

// "16:64:16" is 16, 32, 48 and 64. "16:64:*2" is 16, 32 and 64.
struct IntegerRange {
  int64_t first = 0;
  int64_t last = 0;
  int64_t step = 1;
  bool multiplies = false;

  bool is_valid() const {
    const bool advances = multiplies ? step >= 2 && first >= 1 : step >= 1;
    return advances && std::max({std::abs(first), std::abs(last), step}) <= INT32_MAX;
  }
  int64_t After(int64_t value) const { return multiplies ? value * step : value + step; }
};

// Empty if `item` is one value, which may have colons in it, as "cuda:0" does.
Result<std::optional<IntegerRange>> ParseRange(std::string_view item) {
  std::vector<std::string_view> parts = Split(item, ':');
  if (parts.size() < 2) return std::nullopt;
  const bool has_step = parts.size() == 3;
  const bool multiplies = has_step && parts[2].starts_with('*');
  if (multiplies) parts[2].remove_prefix(1);
  const Count first = ParseInteger(parts[0]);
  const Count last = ParseInteger(parts[1]);
  const Count step = has_step ? ParseInteger(parts[2]) : 1;
  if (first && last && step && parts.size() <= 3) {
    const IntegerRange range{
        .first = *first, .last = *last, .step = *step, .multiplies = multiplies};
    if (range.is_valid()) return range;
    return FailUsage("--param: '{}' is not a range such as 16:256:16 or 16:256:*2", item);
  }
  const auto is_number = [](std::string_view part) {
    return TypedValue(part).number().has_value();
  };
  if (std::ranges::all_of(parts, is_number))
    return FailUsage("--param: '{}' is not a range of whole numbers; list the values", item);
  return std::nullopt;
}

// The points of the grid are numbered with the last parameter changing fastest. With A=1,2 and
// B=x,y,z, point 4 is A=2 and B=y.
Value::Object PointOfGrid(const KeyedList<Value::List>& space, uint64_t number) {
  Value::Object point(space.size());
  for (size_t i = space.size(); i-- > 0;) {
    const auto& [parameter, values] = space[i];
    point[i] = {parameter, values[number % values.size()]};
    number /= values.size();
  }
  return point;
}

}  // namespace

Result<SweepPlan> SweepPlan::Read(const std::string& path, std::vector<std::string>& warnings) {
  KW_TRY(const Value file, ReadJsonFile(path));
  if (!file.is_object()) return Fail("{}: it is not a JSON object", path);
  SweepPlan plan;
  if (!NamesDescriptor(path)) {
    plan.name = WithoutExtension(FileNameOf(path));
    plan.folder = FolderOf(path);
  }
  for (const auto& [key, value] : file.object()) {
    if (value.is_null()) continue;
    const Status read = ReadKey(Lowercase(key), value, plan, warnings);
    if (!read) return Fail("{}: {}", path, read.error().message);
  }
  return plan;
}

Status SweepPlan::AddParameter(std::string_view text) {
  Value::List values;
  for (const std::string_view item : Split(After(text, "="), ',')) {
    KW_TRY(const std::optional<IntegerRange> range, ParseRange(item));
    if (!range) {
      if (!item.empty()) values.push_back(TypedValue(item));
      continue;
    }
    for (int64_t value = range->first; value <= range->last; value = range->After(value)) {
      if (values.size() > kMaxConfigurations)
        return FailUsage("--param: '{}' has too many values", item);
      values.emplace_back(value);
    }
  }
  return SetParameter(Before(text, "="), std::move(values), *this);
}

Result<std::vector<Value::Object>> SweepPlan::Configurations() const {
  if (space.empty())
    return FailUsage("there is nothing to vary; give --param NAME=a,b or a search_space");
  uint64_t points = 1;
  for (const auto& [parameter, values] : space) {
    const bool overflows = __builtin_mul_overflow(points, values.size(), &points);
    if (overflows) return FailUsage("the search space is too large to number");
  }
  const uint64_t count = std::min<uint64_t>(points, max_trials.value_or(INT64_MAX));
  if (count > kMaxConfigurations)
    return FailUsage("that is {} configurations, and the limit is {}; sample them with --random N",
                     count, kMaxConfigurations);
  std::mt19937_64 random(seed);
  std::set<uint64_t> chosen;
  std::vector<Value::Object> configurations;
  while (configurations.size() < count) {
    const uint64_t number = is_random ? random() % points : configurations.size();
    const bool is_new = chosen.insert(number).second;
    if (is_new) configurations.push_back(PointOfGrid(space, number));
  }
  return configurations;
}

}  // namespace kw
