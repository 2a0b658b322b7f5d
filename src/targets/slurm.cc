// The queue is asked only whether anything of ours is alive, by job name. What a job did is read
// from its own file, so this needs no accounting and none of Slurm's changing JSON.
#include "targets/slurm.h"

#include <algorithm>
#include <map>

#include "support/base64.h"
#include "support/interrupt.h"
#include "support/json.h"
#include "support/objects.h"
#include "support/text.h"
#include "targets/shell.h"

namespace kw {
namespace {

using Object = Value::Object;

constexpr double kFileSystemLagSeconds = 3;
constexpr double kOutageSeconds = 20;
constexpr double kQuietSeconds = 10;  // A shorter wait in the queue is not worth a message.

std::string JobName(const std::string& spool) { return "kernwright-" + spool; }

Result<std::string> Command(const std::vector<std::string>& arguments, const AskLogin& ask) {
  std::map<std::string, std::string> streams;
  bool succeeded = false;
  // A user's own defaults could hide our jobs, spare them, or make sbatch wait for them.
  const Object request{{"kind", "exec"},
                       {"arguments", arguments},
                       {"timeout_s", 120},
                       {"unset_prefixes", Value::List{"SQUEUE_", "SCANCEL_", "SBATCH_WAIT"}}};
  KW_CHECK(ask(request, [&](const Value& event) {
    if (event["event"] == "stream")
      streams[PlainText(event["name"])] += DecodeBase64(event["data"].text()).value_or("");
    if (event["event"] == "exit") succeeded = event["status"] == 0;
  }));
  if (!succeeded) return Fail("{} failed: {}", arguments[0], Trim(streams["stderr"]));
  return streams["stdout"];
}

class SlurmBatch {
 public:
  SlurmBatch(const Target& target, const std::vector<Job>& jobs, const JobOptions& options,
             const AskLogin& ask, const JobListener& listener, const Notify& notify)
      : target_(target),
        jobs_(jobs),
        options_(options),
        ask_(ask),
        listener_(listener),
        notify_(notify) {
    for (size_t i = 0; i < jobs.size(); ++i) open_[jobs[i].key] = {.job = i};
  }

  // Each round asks the queue, and then reads what the jobs have written since the last round.
  // Jobs that an earlier attempt finished are found in that way too, so only the rest is submitted.
  Status Run() {
    Backoff outage;
    bool has_answered = false;
    while (!open_.empty()) {
      const size_t open_before = open_.size();
      const Result<std::string> queue = Poll();
      KW_CHECK(CheckInterrupt());
      if (!queue) {
        // A cluster that has answered once gets some time to answer again.
        if (!has_answered || outage.waited_seconds() > kOutageSeconds)
          return tl::unexpected(queue.error());
        outage.Wait();
        continue;
      }
      has_answered = true;
      outage = Backoff();
      if (open_.size() < open_before) pause_.Reset();
      KW_CHECK(ActOn(*queue));
      if (!open_.empty()) pause_.Wait();
    }
    return {};
  }

 private:
  struct Open {
    size_t job = 0;
    size_t offset = 0;           // Of what has been read of its events.
    std::optional<size_t> task;  // Its index in the array that we submitted.
  };

  // Gives squeue's line for each of our jobs that is alive. It is asked before the jobs' files are
  // read, so that a job which ends between the two is seen to have finished.
  Result<std::string> Poll() {
    KW_TRY(std::string queue, Command({"squeue", "--all", "--noheader", "--format=%T %r",
                                       "--name=" + JobName(options_.spool)},
                                      ask_));
    KW_CHECK(Follow());
    return queue;
  }

  Status ActOn(std::string_view queue) {
    const std::string_view first_state = Trim(Before(queue, "\n"));
    if (!first_state.empty()) {
      drained_at_.reset();
      if (first_state.starts_with("PENDING") && !Contains(queue, "RUNNING"))
        TellOfWait(first_state);
      return {};
    }
    if (open_.empty()) return {};
    const auto is_submitted = [](const auto& entry) { return entry.second.task.has_value(); };
    if (std::ranges::none_of(open_, is_submitted)) return Submit();

    // The queue is empty, and jobs that we submitted have no result. A shared file system may show
    // their files a little later.
    if (!drained_at_) {
      drained_at_ = pause_.waited_seconds();
      pause_.Reset();
    } else if (pause_.waited_seconds() > *drained_at_ + kFileSystemLagSeconds) {
      GiveUpSubmitted();
    }
    return {};
  }

  void TellOfWait(std::string_view state) {
    if (pause_.waited_seconds() <= kQuietSeconds || told_state_ == state) return;
    told_state_ = state;
    notify_(Format("the jobs are in Slurm's queue: {}", state));
  }

  Status Follow() {
    Object offsets;
    for (const auto& [key, open] : open_) offsets.push_back({key, open.offset});
    return ask_({{"kind", "follow"}, {"spool", options_.spool}, {"offsets", std::move(offsets)}},
                [&](const Value& event) {
                  const auto open = open_.find(PlainText(event["key"]));
                  if (open == open_.end()) return;
                  open->second.offset += event["text"].text().size();
                  for (std::string_view rest = event["text"].text(); !rest.empty();) {
                    const Value inner = ParseJson(TakeLine(rest)).value_or(Value());
                    listener_(open->second.job, inner);
                    if (inner["event"] != "done") continue;
                    open_.erase(open);
                    return;
                  }
                });
  }

  size_t LargestArray() const {
    constexpr int64_t kUsualSize = 1001;
    const std::string config = Command({"scontrol", "show", "config"}, ask_).value_or("");
    return std::max<int64_t>(
        LeadingInteger(After(After(config, "MaxArraySize"), "=")).value_or(kUsualSize), 1);
  }

  Status Submit() {
    std::vector<Open*> chosen;
    chosen.reserve(open_.size());
    for (auto& [key, open] : open_) chosen.push_back(&open);
    std::ranges::sort(chosen, {}, &Open::job);
    if (chosen.size() > 1) chosen.resize(std::min(chosen.size(), LargestArray()));
    const auto file = [](std::string_view name, std::string_view contents) {
      return Object{{"name", name}, {"data", EncodeBase64(contents)}};
    };
    // The runner's input must be a file: a pipe's end would tell it that its listener has gone.
    Value::List files{file("runner", RunnerSources()),
                      file("job.sh", Format("#!/bin/sh\nin=\"$1/$SLURM_ARRAY_TASK_ID\"\ncat "
                                            "\"$1/runner\" \"$in.request\" >\"$in.in\" || exit\n"
                                            "exec <\"$in.in\" >/dev/null\n{}\n",
                                            RunnerScript(target_)))};
    std::vector<std::string> keys;
    for (Open* open : chosen) {
      *open = {.job = open->job, .task = keys.size()};
      files.emplace_back(file(Format("{}.request", keys.size()),
                              RequestLine(jobs_[open->job].RequestWithFiles())));
      keys.push_back(jobs_[open->job].key);
    }
    KW_CHECK(ask_(
        {{"kind", "stage"}, {"spool", options_.spool}, {"files", std::move(files)}, {"keys", keys}},
        [&](const Value& event) {
          if (event["folder"].is_text()) folder_ = event["folder"].text();
        }));
    std::vector<std::string> sbatch{
        "sbatch", "--parsable", "--no-requeue", "--output=" + folder_ + "/%a.log",
        Format("--array=0-{}{}", keys.size() - 1,
               options_.parallel > 0 ? Format("%{}", options_.parallel) : "")};
    const TargetSettings& settings = target_.settings;
    const auto add_if_set = [&](std::string_view flag, const std::string& value) {
      if (!value.empty()) sbatch.push_back(Format("--{}={}", flag, value));
    };
    add_if_set("gres", target_.gres());
    add_if_set("partition", settings.partition);
    add_if_set("account", settings.account);
    add_if_set("time", settings.time_limit);
    std::ranges::copy(settings.sbatch_options, std::back_inserter(sbatch));
    sbatch.insert(sbatch.end(),
                  {"--job-name=" + JobName(options_.spool), folder_ + "/job.sh", folder_});
    KW_TRY(const std::string answer, Command(sbatch, ask_));
    array_id_ = Trim(Before(answer, ";"));
    notify_(Format("Slurm job {}: {}", array_id_, Counted(std::ssize(keys), "task")));
    return {};
  }

  std::string WhyLost(size_t task) const {
    const std::string id = Format("{}_{}", array_id_, task);
    const std::string state =
        Command({"sacct", "-X", "--parsable2", "--noheader", "--format=State", "--jobs=" + id},
                ask_)
            .value_or("");
    const std::string log =
        Command({"tail", "-n", "2", Format("{}/{}.log", folder_, task)}, ask_).value_or("");
    return Format("Slurm job {} ended with no result{}{}", id,
                  Trim(state).empty() ? "" : Format(" ({})", Trim(state)),
                  Trim(log).empty() ? "" : Format(": {}", Trim(log)));
  }

  void GiveUpSubmitted() {
    std::erase_if(open_, [&](const auto& entry) {
      const Open& open = entry.second;
      if (open.task)
        listener_(open.job, Object{{"event", "lost"}, {"message", WhyLost(*open.task)}});
      return open.task.has_value();
    });
  }

  const Target& target_;
  const std::vector<Job>& jobs_;
  const JobOptions& options_;
  const AskLogin& ask_;
  const JobListener& listener_;
  const Notify& notify_;
  std::map<std::string, Open> open_;  // By key.
  Backoff pause_;                     // Between rounds.
  std::optional<double> drained_at_;  // When, by pause_, the queue was first seen empty.
  std::string folder_;
  std::string array_id_;
  std::string told_state_;
};

}  // namespace

Status RunOnSlurm(const Target& target, const std::vector<Job>& jobs, const JobOptions& options,
                  const AskLogin& ask, const JobListener& listener, const Notify& notify) {
  return SlurmBatch(target, jobs, options, ask, listener, notify).Run();
}

Status CancelOnSlurm(const std::string& spool, const AskLogin& ask) {
  KW_CHECK(Command({"scancel", "--name=" + JobName(spool)}, ask));
  return {};
}

}  // namespace kw
