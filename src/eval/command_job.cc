#include "eval/command_job.h"

#include "support/files.h"
#include "support/folders.h"
#include "support/text.h"

namespace kw {
namespace {

std::string WhyItFailed(const CommandExit& exit, std::string_view errors) {
  constexpr size_t kLongestQuote = 300;
  std::string message =
      exit.status ? Format("it exited with status {}", *exit.status) : "it ran out of time";
  const std::string_view last_line = errors.substr(errors.rfind('\n') + 1);
  if (!errors.empty()) message += Format(": {}", last_line.substr(0, kLongestQuote));
  return message;
}

}  // namespace

Result<Payload> FilesOfCommand(const std::vector<std::string>& command, const std::string& folder,
                               const std::vector<std::string>& extra) {
  Payload payload;
  KW_CHECK(payload.AddMentioned("", folder, Join(command, " ")));
  for (const std::string& path : extra) {
    const std::vector<std::string> files = IsFolder(path) ? FilesToSend(path) : std::vector{path};
    for (const std::string& file : files) {
      std::string_view name = file;
      Consume(name, "./");
      if (!IsContainedPath(name))
        return FailUsage("--send takes paths below the current folder, not {}", path);
      if (!payload.files().contains(std::string(name)))
        KW_CHECK(payload.Add(std::string(name), file));
    }
  }
  return payload;
}

Job CommandJob(const std::vector<std::string>& command, const std::string& folder,
               const Payload& files, const Target& target, std::optional<int64_t> timeout_seconds) {
  Value::Object request{{"kind", "exec"},
                        {"needs_gpu", true},
                        {"arguments", command},
                        {"timeout_s", timeout_seconds}};
  if (!target.sees_our_files()) return {.request = std::move(request), .files = files};
  request.push_back({"workdir", AbsolutePath(folder.empty() ? "." : folder)});
  return {.request = std::move(request)};
}

CommandEnd CommandEnd::Of(const JobEvents& events) {
  const std::string errors = events.output.StandardError();
  CommandEnd end{.output = errors + '\n' + events.output.StandardOutput()};
  if (events.exit) end.seconds = events.exit->seconds;
  if (events.stop || !events.exit) {
    end.status = JobStatus::kError;
    end.message = events.stop ? events.stop->error.message : "it gave no result";
  } else if (events.exit->status == 0) {
    end.status = JobStatus::kSuccess;
  } else {
    end.status = JobStatus::kFailure;
    end.message = WhyItFailed(*events.exit, Trim(errors));
  }
  return end;
}

}  // namespace kw
