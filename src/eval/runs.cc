#include "eval/runs.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>

#include "eval/keyed_list.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/json.h"
#include "support/objects.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int kFormatVersion = 1;

Result<std::string> RunsFolder() { return UserPath("XDG_DATA_HOME", ".local/share", "runs"); }

// Newest first, since an id starts with its time.
std::vector<std::string> RunFolders() {
  const Result<std::string> runs = RunsFolder();
  if (!runs) return {};
  std::vector<std::string> folders;
  for (const std::string& name : NamesIn(*runs)) {
    std::string folder = JoinPath(*runs, name);
    if (Exists(JoinPath(folder, "run.json"))) folders.push_back(std::move(folder));
  }
  std::ranges::reverse(folders);
  return folders;
}

Result<std::string> FolderOfRun(const std::string& name) {
  constexpr size_t kShortestName = 3;
  if (Exists(JoinPath(name, "run.json"))) return name;
  std::vector<std::string> folders = RunFolders();
  if (name == "latest" && !folders.empty()) return folders.front();
  std::erase_if(folders, [&](std::string_view folder) {
    const bool matches = FileNameOf(folder).starts_with(name) || folder.ends_with(name);
    return name.size() < kShortestName || !matches;
  });
  if (folders.size() == 1) return folders.front();
  return FailUsage("{} run is called '{}'; see `kernwright runs list`",
                   folders.empty() ? "no" : "more than one", name);
}

// The states of the kinds share names, so the header must say which one to read.
Status ReadHeaderAndState(const Value& stored, RunFile& file) {
  KW_CHECK(ReadFields(stored, file.header));
  if (file.header.kind == RunKind::kSweep) return ReadFields(stored, file.sweep);
  const bool has_eval_state = !stored["keys"].is_null() || !stored["summary"].is_null();
  if (file.header.kind == RunKind::kEval && has_eval_state)
    return ReadFields(stored, file.eval.emplace());
  return {};
}

Result<RunFile> ReadRunFile(const std::string& folder) {
  const std::string path = JoinPath(folder, "run.json");
  KW_TRY(const Value stored, ReadJsonFile(path));
  if (stored["format_version"] != kFormatVersion)
    return Fail("{}: its format_version is '{}', and this release reads {}", path,
                PlainText(stored["format_version"]), kFormatVersion);
  // `runs remove` must not take another program's folder for one of ours.
  if (!stored["id"].is_text() || !EnumNamed<RunKind>(stored["kind"].text()))
    return Fail("{}: it does not describe a run of Kernwright's", path);
  RunFile file;
  const Status read = ReadHeaderAndState(stored, file);
  if (!read) return Fail("{}: {}", path, read.error().message);
  return file;
}

template <HasFields Record>
Result<JobResult> ReadAs(const Value& stored) {
  Record record;
  KW_CHECK(ReadFields(stored, record));
  return record;
}

Result<JobResult> ReadJobResult(RunKind kind, const Value& stored) {
  if (!stored.is_object()) return Fail("it is not a result");
  if (kind == RunKind::kEval) return ReadAs<Evaluation>(stored);
  if (kind == RunKind::kProfile) return ReadAs<ProfilerExit>(stored);
  return SweepJobResult::Read(stored);
}

bool IsError(const Evaluation& result) { return result.status == JobStatus::kError; }
bool IsError(const SweepJobResult& result) { return result.status() == TrialStatus::kError; }
bool IsError(const ProfilerExit& result) { return result.status == JobStatus::kError; }

// Empty outside a repository, or without git.
std::optional<GitState> CurrentGitState() {
  const Result<Finished> git = RunProgram({"git", "--no-optional-locks", "status", "--porcelain=v2",
                                           "--branch", "--untracked-files=no"},
                                          "");
  if (!git || !git->succeeded()) return std::nullopt;
  // It prints lines such as "# branch.head main", and then a line for each changed file.
  const auto stated = [&](std::string_view name) {
    return std::string(Before(After(git->output, Format("# branch.{} ", name)), "\n"));
  };
  const std::vector<std::string_view> lines = Split(Trim(git->output), '\n');
  return GitState{
      .commit = stated("oid"), .branch = stated("head"), .dirty = !lines.back().starts_with('#')};
}

std::string IdentityOf(const RunPlan& plan) {
  return Hash64(Format("{}{}", NameOf(plan.kind), plan.identity));
}

// The name or folder of the run to go on with. Empty to begin a new one.
std::string RunToResume(const RunPlan& plan) {
  if (!plan.resume) return "";
  if (!plan.resume->empty()) return *plan.resume;
  const std::string identity = IdentityOf(plan);
  for (const std::string& folder : RunFolders()) {
    const Result<RunFile> file = ReadRunFile(folder);
    if (file && file->header.identity == identity) return folder;
  }
  return "";
}

ListedRun Listed(const RunFile& file) {
  const RunHeader& header = file.header;
  ListedRun run{.id = header.id,
                .kind = header.kind,
                .created = header.created,
                .target = header.target,
                .subject = header.subject,
                .complete = header.complete};
  if (file.eval && file.eval->summary) run.summary = RunSummary{.eval = file.eval->summary};
  if (file.sweep.summary) run.summary = RunSummary{.sweep = file.sweep.summary};
  return run;
}

Result<Descriptor> LockRun(const Run& run) {
  Descriptor lock = TryLock(run.folder());
  if (!lock) return Fail("the run {} is still going in another process", run.id());
  return lock;
}

}  // namespace

// All parts come from one reading of the clock. With two, the milliseconds of one second could be
// joined to the second before it, and the run would sort among older ones.
std::string NewRunId(Instant start) {
  constexpr size_t kDateDigits = 8;
  std::string digits = Timestamp(start);
  std::erase_if(digits, [](char c) { return !IsDigit(c); });
  const auto into_second = start - std::chrono::floor<std::chrono::seconds>(start);
  const int64_t milliseconds = into_second / std::chrono::milliseconds(1);
  return Format("{}-{}-{:03}{}", digits.substr(0, kDateDigits), digits.substr(kDateDigits),
                milliseconds, RandomName(3));
}

Result<Run> Run::Create(const RunPlan& plan) {
  const Instant start = std::chrono::system_clock::now();
  Run run;
  run.file_.header = {.format_version = kFormatVersion,
                      .id = NewRunId(start),
                      .kind = plan.kind,
                      .created = Timestamp(start),
                      .subject = plan.subject,
                      .target = plan.target,
                      .command = plan.command,
                      .folder = CanonicalPath("."),
                      .git = CurrentGitState(),
                      .identity = IdentityOf(plan)};
  const Status made = RunsFolder().and_then([&](const std::string& runs) {
    run.folder_ = JoinPath(runs, run.id());
    return MakeFolder(run.folder_);
  });
  // A read-only home is no reason to refuse the work.
  if (!made) {
    KW_TRY(TemporaryFolder temporary, TemporaryFolder::Make());
    run.folder_ = temporary.path();
    run.temporary_ = std::make_shared<TemporaryFolder>(std::move(temporary));
    run.why_not_kept_ = made.error().message;
  }
  KW_CHECK(run.Save());
  return run;
}

Result<Run> Run::Begin(const RunPlan& plan) {
  const std::string earlier = RunToResume(plan);
  KW_TRY(Run run, earlier.empty() ? Create(plan) : Load(earlier));
  if (run.kind() != plan.kind) return FailUsage("the run {} is no {}", run.id(), NameOf(plan.kind));
  if (run.file_.header.target != plan.target)
    return FailUsage(
        "the run {0} was on {1}, and its times cannot be mixed with those of {2}; give --target "
        "{1} --resume {0}, or leave out --resume",
        run.id(), run.file_.header.target, plan.target);
  KW_TRY(run.lock_, LockRun(run));
  // Another process may have added results until the lock was ours.
  KW_CHECK(run.ReadResults());
  const std::string path = JoinPath(run.folder_, "results.jsonl");
  run.journal_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!run.journal_) return Fail("{}: {}", path, SystemError());
  const int cut = ftruncate(run.journal_.number(), static_cast<off_t>(run.whole_bytes_));
  if (cut != 0) return Fail("{}: {}", path, SystemError());
  return run;
}

Result<Run> Run::LoadHeader(const std::string& name) {
  Run run;
  KW_TRY(run.folder_, FolderOfRun(name));
  KW_TRY(run.file_, ReadRunFile(run.folder_));
  return run;
}

Result<Run> Run::Load(const std::string& name) {
  KW_TRY(Run run, LoadHeader(name));
  KW_CHECK(run.ReadResults());
  return run;
}

Status Run::Save() const {
  Value::Object object = ToObject(file_.header);
  if (file_.eval) object = Merged(std::move(object), ToObject(*file_.eval));
  object = Merged(std::move(object), ToObject(file_.sweep));
  return WriteFile(JoinPath(folder_, "run.json"), JsonText(object) + '\n');
}

Status Run::ReadResults() {
  const std::string path = JoinPath(folder_, "results.jsonl");
  const Result<Blob> journal = Exists(path) ? ReadFile(path) : Blob();
  if (!journal) return Fail("{}: {}", path, journal.error().message);
  whole_bytes_ = journal->bytes().rfind('\n') + 1;
  std::string_view rest = journal->bytes().substr(0, whole_bytes_);
  for (int64_t number = 1; !rest.empty(); ++number) {
    const std::string_view text = Trim(TakeLine(rest));
    if (text.empty()) continue;
    const Value line = ParseJson(text).value_or(Value());
    Result<JobResult> result = ReadJobResult(kind(), line["result"]);
    if (!result) return Fail("{}: line {}: {}", path, number, result.error().message);
    Remember(PlainText(line["key"]),
             {.result = std::move(*result), .is_final = line["final"] == true});
  }
  return {};
}

void Run::Remember(const std::string& key, Entry entry) {
  if (!entries_.contains(key)) keys_.push_back(key);
  entries_[key] = std::move(entry);
}

const JobResult* Run::Find(const std::string& key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : &entry->second.result;
}

bool Run::IsFinished(const std::string& key) const {
  const auto entry = entries_.find(key);
  return entry != entries_.end() && entry->second.is_final;
}

const std::vector<std::string>& Run::CurrentKeys() const {
  return file_.eval && file_.eval->keys ? *file_.eval->keys : keys_;
}

Status Run::Append(const std::string& key, JobResult result) {
  const bool is_final = !std::visit([](const auto& record) { return IsError(record); }, result);
  const Value printed = std::visit([](const auto& record) { return ToObject(record); }, result);
  Remember(key, {.result = std::move(result), .is_final = is_final});

  const std::string line =
      JsonText(Value::Object{{"key", key}, {"final", is_final}, {"result", printed}}) + '\n';
  const Status written = WriteAll(journal_.number(), line);
  if (!written) {
    // Half a line would spoil the next one too.
    std::ignore = ftruncate(journal_.number(), static_cast<off_t>(whole_bytes_));
    return Fail("{}/results.jsonl: {}", folder_, written.error().message);
  }
  whole_bytes_ += line.size();
  fdatasync(journal_.number());
  return {};
}

Result<KeptSources> Run::KeepSources(const Payload& payload) const {
  constexpr size_t kLargestKept = 1 << 20;
  constexpr size_t kHashDigits = 8;
  KeptSources kept;
  for (const auto& [name, source] : payload.files()) {
    if (source.contents.bytes().size() > kLargestKept) {
      SetItem(kept, source.path, std::nullopt);
      continue;
    }
    const std::string copy =
        Format("sources/{}/{}", source.hash.substr(0, kHashDigits), FileNameOf(name));
    SetItem(kept, source.path, copy);
    const std::string path = JoinPath(folder_, copy);
    if (Exists(path)) continue;
    KW_CHECK(MakeFolder(FolderOf(path)));
    KW_CHECK(WriteFile(path, source.contents.bytes()));
  }
  return kept;
}

std::string Run::ArtifactFolder(const std::string& key) const {
  return JoinPath(folder_, "artifacts/" + key);
}

Result<RunList> ListRuns(int64_t most, std::vector<std::string>& problems) {
  KW_CHECK(RunsFolder());
  RunList list;
  for (const std::string& folder : RunFolders()) {
    if (std::ssize(list.runs) == most) break;
    const Result<RunFile> file = ReadRunFile(folder);
    if (file)
      list.runs.push_back(Listed(*file));
    else
      problems.push_back(file.error().message);
  }
  return list;
}

Status RemoveRun(const std::string& name) {
  // A run whose results are damaged can be removed too.
  KW_TRY(const Run run, Run::LoadHeader(name));
  KW_TRY(const Descriptor lock, LockRun(run));
  RemoveAll(run.folder());
  if (Exists(run.folder())) return Fail("cannot remove {}", run.folder());
  return {};
}

bool NamesRun(const std::string& name) {
  if (!Exists(name)) return FolderOfRun(name).has_value();
  return Exists(JoinPath(name, "run.json")) && Exists(JoinPath(name, "results.jsonl"));
}

}  // namespace kw
