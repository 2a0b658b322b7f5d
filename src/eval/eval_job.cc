#include "eval/eval_job.h"

#include <algorithm>

#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/json.h"
#include "support/objects.h"
#include "support/pipes.h"
#include "support/text.h"
#include "support/yaml.h"
#include "targets/connection.h"

namespace kw {
namespace {

using Object = Value::Object;

constexpr double kUsualTimingSeconds = 0.6;
constexpr int64_t kUsualTimeoutSeconds = 600;

struct Cases {
  Value::List checked;
  Value::List timed;
};

Result<Value> ReadCaseFile(const std::string& path) {
  Result<Value> parsed = ReadTextFile(path).and_then([&](const Blob& text) {
    // JSON is known by its content, since a pipe has no extension.
    Result<Value> json = ParseJson(text.bytes());
    return json || Lowercase(path).ends_with(".json") ? std::move(json) : ParseYaml(text.bytes());
  });
  return parsed ? std::move(parsed) : Fail("{}: {}", path, parsed.error().message);
}

// A list, as wafer-cli has it, or a task.yml.
Result<Cases> CasesOf(const Value& file, const std::string& path) {
  if (file["multi_gpu"] == true)
    return Fail("{}: it is a task for several GPUs, and eval runs on one", path);
  Cases cases{file.is_list() ? file.list() : file["tests"].list(), file["benchmarks"].list()};
  if (cases.timed.empty()) cases.timed = cases.checked;
  if (cases.checked.empty()) cases.checked = cases.timed;
  if (cases.checked.empty())
    return Fail("{}: it holds no list of cases, nor tests or benchmarks", path);
  for (const Value::List* list : {&cases.checked, &cases.timed}) {
    if (const auto odd = std::ranges::find(*list, false, &Value::is_object); odd != list->end())
      return Fail("{}: case {} is not an object of generate_input's arguments", path,
                  odd - list->begin() + 1);
  }
  return cases;
}

// A task's files may come from other folders, and are imported as if they lay beside it.
Status AddTaskFiles(const Value& task, const std::string& path, Payload& payload) {
  for (const Value& file : task["files"].list()) {
    const std::string name = Format("reference/{}", file["name"].text());
    const std::string_view source = file["source"].text();
    if (source.starts_with('@') || payload.files().contains(name) ||
        file["name"] == task["config"]["main"])
      continue;
    if (!IsContainedPath(name))
      return Fail("{}: '{}' cannot be a file's name", path, file["name"].text());
    KW_CHECK(payload.Add(name, JoinPath(NamesDescriptor(path) ? "." : FolderOf(path), source)));
  }
  return {};
}

Result<Cases> AddCases(const std::string& reference, bool is_gpu_mode, const EvalSettings& settings,
                       Payload& payload) {
  if (!is_gpu_mode && !settings.test_cases.empty())
    return FailUsage("--test-cases is for GPU MODE problems, and {} has no generate_input",
                     reference);
  if (is_gpu_mode && !settings.inputs.empty())
    return FailUsage("--inputs is for KernelBench problems, and {} takes --test-cases", reference);
  const std::string beside = JoinPath(FolderOf(reference), "task.yml");
  const bool has_task = is_gpu_mode && !NamesDescriptor(reference) && Exists(beside);
  Result<Cases> cases = Cases();
  for (const std::string& path : {has_task ? beside : "", settings.test_cases}) {
    if (path.empty()) continue;
    KW_TRY(const Value file, ReadCaseFile(path));
    KW_CHECK(AddTaskFiles(file, path, payload));
    cases = CasesOf(file, path);
  }
  return cases;
}

// A case's name and the order of its arguments change nothing that is run.
std::string ProblemHash(const Payload& files, const Value::List& timed) {
  std::string text = files.Hash();
  for (const Value& timed_case : timed) {
    Object arguments = timed_case.object();
    std::erase_if(arguments, [](const Value::Member& member) { return member.key == "name"; });
    std::ranges::sort(arguments, {}, &Value::Member::key);
    text += JsonText(arguments);
  }
  return Hash64(text);
}

}  // namespace

Result<EvalJob> EvalJob::Make(Pairing pairing, const EvalSettings& settings,
                              std::shared_ptr<Payload::Cache> cache) {
  EvalJob made{std::move(pairing)};
  Payload& payload = made.job.files = Payload(std::move(cache));
  const auto add = [&](const std::string& prefix, const std::string& path) -> Result<Value> {
    if (path.empty()) return Value();
    if (!NamesDescriptor(path)) return payload.AddWithMentioned(prefix, path);
    std::string name = prefix + "piped.py";
    KW_CHECK(payload.Add(name, path));
    return name;
  };
  KW_TRY(const Value reference, add("reference/", made.pairing.reference));
  KW_TRY(const Value inputs, add("inputs/", settings.inputs));
  const bool is_gpu_mode =
      Contains(payload.files().at(PlainText(reference)).contents.bytes(), "generate_input");
  KW_TRY(const Cases cases, AddCases(made.pairing.reference, is_gpu_mode, settings, payload));
  made.problem_hash = ProblemHash(payload, cases.timed);
  KW_TRY(const Value candidate, add("candidate/", made.pairing.impl));
  Object& request = made.job.request;
  request = {{"kind", "eval"},
             {"needs_gpu", true},
             {"reference", reference},
             {"candidate", candidate},
             {"inputs", inputs},
             {"constants", made.pairing.constants},
             {"cases", cases.checked},
             {"timed_cases", cases.timed},
             {"backend", settings.backend},
             {"device", settings.device},
             {"seed", settings.seed},
             {"input_seed", settings.input_seed},
             {"atol", settings.atol},
             {"rtol", settings.rtol},
             {"timing_s", settings.timing_seconds.value_or(kUsualTimingSeconds)},
             {"timeout_s", settings.timeout_seconds.value_or(kUsualTimeoutSeconds)},
             {"memory_limit_mb", settings.memory_limit_mb},
             {"check", settings.checks},
             {"benchmark", settings.benchmarks},
             {"defend", settings.defends},
             {"widen", settings.defends && settings.widens},
             {"profile", settings.profiles},
             {"allow_tf32", settings.allows_tf32}};
  made.job.key = Hash64(
      RequestLine(Value::List{request, payload.Hash(), made.pairing.impl, made.pairing.reference}));
  return made;
}

}  // namespace kw
