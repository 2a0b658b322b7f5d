#include "eval/sweep/plan.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "support/files.h"
#include "support/objects.h"
#include "support/pipes.h"
#include "support/text.h"
#include "targets/shell.h"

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
    if (!seen.insert(JsonText(value)).second)
      return FailUsage("the parameter {} has {} twice", name, PlainText(value));
  }
  SetMember(plan.space, name, std::move(values));
  return {};
}

Status ReadObjectives(const Value& list, SweepPlan& plan) {
  for (const Value& objective : list.list()) {
    const std::string direction = Lowercase(objective["direction"].text());
    const double weight =
        objective["weight"].is_null() ? 1 : objective["weight"].number().value_or(0);
    if (!objective["metric"].is_text() ||
        !IsOneOf(direction, {"min", "max", "minimize", "maximize", "minimise", "maximise"}) ||
        weight <= 0)
      return Fail(
          "objective {} needs a metric, a direction of minimize or maximize, and a positive weight "
          "if any",
          plan.objectives.size() + 1);
    plan.objectives.push_back(
        {PlainText(objective["metric"]), direction.starts_with("max"), weight});
  }
  return {};
}

Status ReadConstraints(const Value& list, SweepPlan& plan) {
  for (const Value& constraint : list.list()) {
    const auto is_bound = [&](const char* key) {
      return constraint[key].is_null() || constraint[key].number();
    };
    if (constraint.is_text())
      plan.conditions.emplace_back(constraint.text());
    else if (constraint["metric"].is_text() && is_bound("min") && is_bound("max") &&
             (constraint["min"].number() || constraint["max"].number() ||
              !constraint["equals"].is_null()))
      plan.bounds.push_back(constraint);
    else
      return Fail("the constraint {} needs a metric, and a min, a max or an equals",
                  JsonText(constraint));
  }
  return {};
}

Status ReadKey(const std::string& key, const Value& value, SweepPlan& plan,
               std::vector<std::string>& warnings) {
  const auto need = [&](bool is_met, std::string_view what) {
    return is_met ? Status() : Fail("{} must be {}", key, what);
  };
  const auto whole = [&](auto& target, int64_t least = 1) {
    target = value.integer().value_or(0);
    return need(value.integer() >= least && value.integer() <= INT32_MAX,
                "a positive whole number");
  };
  const auto text = [&](std::string& target, bool is_path = false) {
    target = is_path && !value.text().starts_with('/') ? JoinPath(plan.folder, value.text())
                                                       : PlainText(value);
    return need(value.is_text(), "text");
  };
  if (key == "name") return text(plan.name);
  if (key == "impl" || key == "reference")
    return text(key == "impl" ? plan.impl : plan.reference, /*is_path=*/true);
  if (key == "compile" || key == "filter")
    return text(key == "compile" ? plan.compile : plan.filter);
  if (key == "max_trials" || key == "timeout")
    return whole(key == "timeout" ? plan.timeout_seconds : plan.max_trials);
  if (key == "trials_per_config" || key == "parallel")
    return whole(key == "parallel" ? plan.parallel : plan.repeats);
  if (key == "seed") return whole(plan.seed, 0);
  if (key == "objectives" || key == "constraints") {
    KW_CHECK(need(value.is_list(), "a list"));
    return (key == "objectives" ? ReadObjectives : ReadConstraints)(value, plan);
  }
  if (key == "strategy") {
    plan.is_random = value == "random";
    return need(plan.is_random || value == "grid", "grid or random");
  }
  if (key == "command") {
    plan.is_shell = value.is_text();
    plan.command = plan.is_shell ? std::vector{PlainText(value)} : TextsOf(value);
    return need(!plan.command.empty(), "text, or a list of words");
  }
  if (key == "search_space") {
    for (const auto& [name, values] : value.object())
      KW_CHECK(SetParameter(name, values.list(), plan));
    return need(value.is_object(), "an object with a list for each parameter");
  }
  if (key == "metrics") {
    for (const std::string& name : TextsOf(value)) plan.metrics.emplace_back(name, name);
    for (const auto& [name, label] : value.object())
      plan.metrics.emplace_back(name, label.is_text() ? PlainText(label) : name);
    return need(value.is_list() || value.is_object(),
                "a list of names, or an object with each one's label");
  }
  if (key != "description")
    warnings.push_back(Format("'{}' is not a known key, and has no effect", key));
  return {};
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
    if (const Status read = ReadKey(Lowercase(key), value, plan, warnings); !read)
      return Fail("{}: {}", path, read.error().message);
  }
  return plan;
}

Status SweepPlan::AddParameter(std::string_view text) {
  Value::List values;
  for (const std::string_view item : Split(After(text, "="), ',')) {
    std::vector<std::string_view> parts = Split(item, ':');
    const bool is_factor = parts.size() == 3 && Consume(parts[2], "*");
    const auto first = ParseInteger(parts[0]);
    const auto last = parts.size() > 1 ? ParseInteger(parts[1]) : std::nullopt;
    const auto step = parts.size() > 2 ? ParseInteger(parts[2]) : 1;
    if (!first || !last || !step || parts.size() > 3) {
      if (parts.size() > 1 && std::ranges::all_of(parts, [](std::string_view part) {
            return TypedValue(part).number().has_value();
          }))
        return FailUsage("--param: '{}' is not a range of whole numbers; list the values", item);
      if (!item.empty()) values.push_back(TypedValue(item));
      continue;
    }
    if (*step < (is_factor ? 2 : 1) || (is_factor && *first < 1) ||
        std::max({std::abs(*first), std::abs(*last), *step}) > INT32_MAX)
      return FailUsage("--param: '{}' is not a range such as 16:256:16 or 16:256:*2", item);
    for (int64_t value = *first; value <= *last;
         value = is_factor ? value * *step : value + *step) {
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
    if (__builtin_mul_overflow(points, values.list().size(), &points))
      return FailUsage("the search space is too large to number");
  }
  const uint64_t count = std::min<uint64_t>(points, max_trials.value_or(INT64_MAX));
  if (count > kMaxConfigurations)
    return FailUsage("that is {} configurations, and the limit is {}; sample them with --random N",
                     count, kMaxConfigurations);
  std::mt19937_64 random(seed);
  std::set<uint64_t> chosen;
  std::vector<Value::Object> configurations;
  while (configurations.size() < count) {
    uint64_t number = is_random ? random() % points : configurations.size();
    if (!chosen.insert(number).second) continue;
    Value::Object& configuration = configurations.emplace_back(space.size());
    for (size_t i = space.size(); i-- > 0;) {
      const Value::List& values = space[i].value.list();
      configuration[i] = {space[i].key, values[number % values.size()]};
      number /= values.size();
    }
  }
  return configurations;
}

std::string Substitute(std::string_view text, const Value& values, bool for_shell) {
  std::string result;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    // ${NAME} is the shell's own. As $64 it would read the sixth argument, and a 4.
    const bool opens = text[i] == '{' && (i == 0 || text[i - 1] != '$');
    const std::string_view name = opens ? Before(text.substr(i + 1), "}") : "";
    if (const Value& value = values[name]; !value.is_null() && i + name.size() + 1 < text.size()) {
      const std::string word = for_shell ? ShellWord(PythonText(value)) : PythonText(value);
      // Inside the user's own quotes, those are closed around it.
      result += quote != 0 && word.starts_with('\'') ? Format("{0}{1}{0}", quote, word) : word;
      i += name.size() + 1;
      continue;
    }
    result += text[i];
    if (for_shell && text[i] == '\\' && quote != '\'' && i + 1 < text.size())
      result += text[++i];
    else if (for_shell && (quote == 0 ? text[i] == '"' || text[i] == '\'' : text[i] == quote))
      quote = quote == 0 ? text[i] : 0;
  }
  return result;
}

}  // namespace kw
