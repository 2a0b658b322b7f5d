#include "eval/sweep/trial_commands.h"

#include <algorithm>

#include "analysis/analyze.h"
#include "eval/command_job.h"
#include "eval/keyed_list.h"
#include "eval/sweep/printed_metric.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/objects.h"
#include "support/text.h"
#include "targets/shell.h"

namespace kw {
namespace {

// The name in a "{NAME}" that starts at `at`, or else nothing. ${NAME} is the shell's own: as $64
// it would read the sixth argument, and a 4.
std::string_view PlaceholderAt(std::string_view text, size_t at) {
  if (text[at] != '{' || text.substr(0, at).ends_with('$')) return {};
  const std::string_view rest = text.substr(at + 1);
  return Contains(rest, "}") ? Before(rest, "}") : std::string_view();
}

// Follows a shell's quotes and backslashes through a script.
class ShellQuoting {
 public:
  void Pass(char c) {
    if (is_escaping_)
      is_escaping_ = false;
    else if (c == '\\' && quote_ != '\'')
      is_escaping_ = true;
    else if (c == quote_)
      quote_ = kNone;
    else if (quote_ == kNone && (c == '"' || c == '\''))
      quote_ = c;
  }

  bool is_escaping() const { return is_escaping_; }

  // `text` as one word at this place. Inside the user's own quotes, those are closed around it.
  std::string Word(const std::string& text) const {
    std::string word = ShellWord(text);
    if (quote_ == kNone || !word.starts_with('\'')) return word;
    return quote_ + word + quote_;
  }

 private:
  static constexpr char kNone = 0;

  char quote_ = kNone;
  bool is_escaping_ = false;
};

// With each {NAME} of `parameters` replaced. Other braces stay. For a shell, with MODE set to a b:
//
//   run {MODE}       becomes   run 'a b'
//   run "-m{MODE}"   becomes   run "-m"'a b'""
std::string Substitute(std::string_view text, const Value& parameters, bool for_shell) {
  std::string result;
  ShellQuoting quoting;
  for (size_t at = 0; at < text.size();) {
    const std::string_view name = PlaceholderAt(text, at);
    const Value& value = parameters[name];
    if (value.is_null() || quoting.is_escaping()) {
      if (for_shell) quoting.Pass(text[at]);
      result += text[at];
      ++at;
    } else {
      result += for_shell ? quoting.Word(PythonText(value)) : PythonText(value);
      at += name.size() + 2;
    }
  }
  return result;
}

void PutInEnvironment(const Value& parameters, Job& job) {
  Value::Object variables;
  variables.reserve(parameters.object().size());
  for (const auto& [name, value] : parameters.object())
    variables.push_back({name, PythonText(value)});
  job.request.push_back({"variables", std::move(variables)});
}

// Why the kernels in `folder` are not worth running; empty if they are. Unknown drops nothing.
Result<std::string> WhyDropped(const std::string& folder, const std::optional<Condition>& filter) {
  AnalyzeRequest analysis{.paths = {folder}};
  analysis.query.deep = filter.has_value();
  KW_TRY(const Report report, Exists(folder) ? Analyze(analysis) : Report());
  if (report.kernels.empty()) return Fail("it left no kernel under {{OUT}} or in Triton's cache");
  for (const auto& kernel : report.kernels) {
    if (std::ranges::find(kernel->findings, "cannot_launch", &Finding::id) !=
        kernel->findings.end())
      return Format("{} cannot launch", kernel->kernel_name);
    if (!filter || filter->Test(Subject<Kernel>{kernel.get()}) != false) continue;
    Value::Object values;
    for (const Field<Kernel>* field : FieldsIn<Kernel>(filter->Fields()))
      values.push_back({std::string(field->name), field->Get(*kernel)});
    return Format("{} has {}", kernel->kernel_name, PlainText(values));
  }
  return "";
}

}  // namespace

Job TrialJob(const SweepPlan& plan, const Value& parameters, const Payload& files,
             const Target& target) {
  std::vector<std::string> words;
  if (plan.is_shell) words = {"sh", "-c"};
  for (const std::string& word : plan.command)
    words.push_back(Substitute(word, parameters, plan.is_shell));
  Job job = CommandJob(words, plan.folder, files, target, plan.command_timeout_seconds());
  PutInEnvironment(parameters, job);

  Value::List identity{words, parameters};
  for (const PrintedMetric& metric : plan.metrics)
    identity.emplace_back(Format("{}={}", metric.name, metric.label));
  job.key = Hash64(JsonText(identity));
  return job;
}

CommandMeasurement MeasureCommand(const SweepPlan& plan, const JobEvents& events) {
  constexpr size_t kKeptBytes = 2000;
  const CommandEnd end = CommandEnd::Of(events);
  const std::string_view output = end.output;
  const std::string_view tail = output.substr(output.size() - std::min(output.size(), kKeptBytes));
  CommandMeasurement measured{.status = end.status,
                              .message = end.message,
                              .metrics = {{"seconds", end.seconds}},
                              .units = KeyedList<std::string>(),
                              .device = JobDevice{.host = events.host},
                              .output_tail = std::string(Trim(tail))};
  for (const PrintedMetric& metric : plan.metrics) {
    const std::optional<Quantity> found = FindMetric(output, metric.label);
    if (found) {
      SetItem(measured.metrics, metric.name, found->value);
      if (!found->unit.empty()) SetItem(*measured.units, metric.name, found->unit);
    } else if (metric.name != "seconds" && measured.status == JobStatus::kSuccess) {
      measured.status = JobStatus::kFailure;
      measured.message =
          Format("it printed no plain number after '{0}', as in {0}=1.5", metric.label);
    }
  }
  return measured;
}

Job CompileJob(const SweepPlan& plan, const Value& parameters, const std::string& trial_key,
               const Target& here) {
  const std::string command = Substitute(plan.compile, parameters, /*for_shell=*/true);
  const std::string script = "export TRITON_CACHE_DIR=\"$KERNWRIGHT_OUT/triton\"; " +
                             Replaced(command, "{OUT}", "\"$KERNWRIGHT_OUT\"");
  Job job = CommandJob({"sh", "-c", script}, plan.folder, {}, here, plan.command_timeout_seconds());
  SetMember(job.request, "needs_gpu", false);
  PutInEnvironment(parameters, job);
  job.key = Hash64(script + plan.filter + trial_key);
  return job;
}

CompileCheck CheckCompiled(const JobEvents& events, const std::string& folder,
                           const std::optional<Condition>& filter) {
  const CommandEnd end = CommandEnd::Of(events);
  if (end.status != JobStatus::kSuccess) {
    const bool is_error = end.status == JobStatus::kError;
    return {.status = is_error ? TrialStatus::kError : TrialStatus::kDropped,
            .message = "it does not compile: " + end.message};
  }
  const Result<std::string> why = WhyDropped(folder, filter);
  if (!why) return {.status = TrialStatus::kError, .message = "--compile: " + why.error().message};
  return {.status = why->empty() ? TrialStatus::kSuccess : TrialStatus::kDropped, .message = *why};
}

}  // namespace kw
