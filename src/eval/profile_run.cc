#include "eval/profile_run.h"

#include "eval/command_job.h"
#include "eval/profilers.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {

Result<ProfileOutcome> RunProfiler(ProfileRequest request, const Watcher& watcher) {
  KW_TRY(const std::vector<std::string> command,
         ProfiledCommand(request.tool, request.tool_options, request.command));
  KW_TRY(const std::unique_ptr<Session> session, Session::Open(request.target, watcher.notify));
  const Target& target = session->target();
  KW_TRY(const Payload files,
         target.sees_our_files() ? Payload() : FilesOfCommand(request.command, "", request.sent));
  request.run.target = target.name;
  request.run.subject = Join(request.command, " ");
  KW_TRY(Run run, Run::Begin(request.run));

  Job job = CommandJob(command, "", files, target, request.timeout_seconds);
  job.key = "report";
  const auto conclude = [](size_t /*job*/, const JobEvents& events) {
    const CommandEnd end = CommandEnd::Of(events);
    return ProfilerExit{.status = end.status, .message = end.message, .seconds = end.seconds};
  };
  const KeptJobs kept = RunAndKeep(*session, run, {job}, /*parallel=*/1, conclude, watcher);
  const auto* exit = kept.ResultOf<ProfilerExit>(0);
  const bool has_succeeded = exit != nullptr && exit->status == JobStatus::kSuccess;
  const std::string why_not = exit != nullptr ? Printable(exit->message) : "";

  ProfileOutcome outcome{.report_folder = run.ArtifactFolder(job.key), .status = kept.status};
  if (!Exists(outcome.report_folder)) {
    RemoveAll(run.folder());
    KW_CHECK(kept.status);
    return Fail("{} left no report on {}{}", request.tool, target.name,
                why_not.empty() ? "" : ": " + why_not);
  }
  run.file().header.complete = has_succeeded;
  KW_CHECK(run.Save());
  if (outcome.status && !has_succeeded)
    outcome.status = Fail("the report may be incomplete, because {}", why_not);
  return outcome;
}

}  // namespace kw
