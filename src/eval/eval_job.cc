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

// Each case is an object of generate_input's arguments, which are the user's own.
struct Cases {
  Value::List checked;
  Value::List timed;
};

Result<Value> ReadCaseFile(const std::string& path) {
  Result<Value> parsed = ReadTextFile(path).and_then([&](const Blob& text) {
    // JSON is known by its content, since a pipe has no extension.
    Result<Value> json = ParseJson(text.bytes());
    if (json || Lowercase(path).ends_with(".json")) return json;
    return ParseYaml(text.bytes());
  });
  if (!parsed) return Fail("{}: {}", path, parsed.error().message);
  return parsed;
}

Status CheckEachIsObject(const Value::List& cases, const std::string& path) {
  for (size_t i = 0; i < cases.size(); ++i) {
    if (!cases[i].is_object())
      return Fail("{}: case {} is not an object of generate_input's arguments", path, i + 1);
  }
  return {};
}

// A list, as wafer-cli has it, or a task.yml.
Result<Cases> CasesOf(const Value& file, const std::string& path) {
  if (file["multi_gpu"] == true)
    return Fail("{}: it is a task for several GPUs, and eval runs on one", path);
  Cases cases{.checked = file.is_list() ? file.list() : file["tests"].list(),
              .timed = file["benchmarks"].list()};
  if (cases.timed.empty()) cases.timed = cases.checked;
  if (cases.checked.empty()) cases.checked = cases.timed;
  if (cases.checked.empty())
    return Fail("{}: it holds no list of cases, nor tests or benchmarks", path);
  KW_CHECK(CheckEachIsObject(cases.checked, path));
  KW_CHECK(CheckEachIsObject(cases.timed, path));
  return cases;
}

// A task's files may come from other folders, and are imported as if they lay beside it.
Status AddTaskFiles(const Value& task, const std::string& path, Payload& payload) {
  for (const Value& file : task["files"].list()) {
    const std::string name = Format("reference/{}", file["name"].text());
    const std::string_view source = file["source"].text();
    // The candidate takes the place of "@SUBMISSION@", and the runner that of the task's main file.
    const bool is_replaced = source.starts_with('@') || file["name"] == task["config"]["main"];
    if (is_replaced || payload.files().contains(name)) continue;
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
  std::vector<std::string> paths;
  const std::string beside = JoinPath(FolderOf(reference), "task.yml");
  if (is_gpu_mode && !NamesDescriptor(reference) && Exists(beside)) paths.push_back(beside);
  if (!settings.test_cases.empty()) paths.push_back(settings.test_cases);

  // Each file's helpers are sent, but only the last one's cases count, or need to be valid.
  Result<Cases> cases = Cases();
  for (const std::string& path : paths) {
    KW_TRY(const Value file, ReadCaseFile(path));
    KW_CHECK(AddTaskFiles(file, path, payload));
    cases = CasesOf(file, path);
  }
  return cases;
}

// Adds a Python file and those that it mentions. Gives its name in the payload, which is empty if
// `path` is.
Result<std::string> AddSource(const std::string& prefix, const std::string& path,
                              Payload& payload) {
  if (path.empty()) return "";
  if (!NamesDescriptor(path)) return payload.AddWithMentioned(prefix, path);
  std::string name = prefix + "piped.py";
  KW_CHECK(payload.Add(name, path));
  return name;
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
  EvalJob made{.pairing = std::move(pairing)};
  made.job.files = Payload(std::move(cache));
  Payload& payload = made.job.files;
  KW_TRY(const std::string reference, AddSource("reference/", made.pairing.reference, payload));
  KW_TRY(const std::string inputs, AddSource("inputs/", settings.inputs, payload));
  const bool is_gpu_mode =
      Contains(payload.files().at(reference).contents.bytes(), "generate_input");
  KW_TRY(const Cases cases, AddCases(made.pairing.reference, is_gpu_mode, settings, payload));
  made.problem_hash = ProblemHash(payload, cases.timed);  // Before the candidate's files are added.
  KW_TRY(const std::string candidate, AddSource("candidate/", made.pairing.impl, payload));

  // The key is a hash of this, so any change to it makes kept runs repeat their jobs on --resume.
  Object& request = made.job.request;
  request = {{"kind", "eval"},
             {"needs_gpu", true},
             {"reference", reference},
             {"candidate", TextOrNull(candidate)},
             {"inputs", TextOrNull(inputs)},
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

std::string EvalJob::WithUsersPaths(std::string_view text, const std::string& folder) const {
  std::string replaced(text);
  for (const auto& [name, file] : job.files.files())
    replaced = Replaced(replaced, JoinPath(folder, name), file.path);
  return replaced;
}

}  // namespace kw
