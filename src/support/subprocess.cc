#include "support/subprocess.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <filesystem>

#include "support/descriptor.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kMaxOutputBytes = size_t{2} << 30;

Result<std::string> ReadFromStart(const Descriptor& file) {
  const off_t size = lseek(file.number(), 0, SEEK_END);
  if (size < 0 || lseek(file.number(), 0, SEEK_SET) != 0)
    return FailAs(ErrorKind::kSystem, "{}", SystemError());
  return ReadAll(file.number(), kMaxOutputBytes, std::min<size_t>(size, kMaxOutputBytes));
}

}  // namespace

std::vector<char*> ArgumentVector(const std::vector<std::string>& arguments) {
  std::vector<char*> vector;
  vector.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments)
    vector.push_back(const_cast<char*>(argument.c_str()));
  vector.push_back(nullptr);
  return vector;
}

Result<Finished> RunProgram(const std::vector<std::string>& arguments, std::string_view input,
                            const std::function<void(int)>& on_start) {
  // Files in memory, unlike pipes, cannot fill up and deadlock the two processes.
  std::array<Descriptor, 3> streams;
  for (Descriptor& stream : streams) {
    stream = Descriptor(memfd_create("kernwright", MFD_CLOEXEC));
    if (!stream)
      return FailAs(ErrorKind::kSystem, "cannot run {}: {}", arguments[0], SystemError());
  }
  KW_CHECK(WriteAll(streams[STDIN_FILENO].number(), input));
  lseek(streams[STDIN_FILENO].number(), 0, SEEK_SET);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&actions, streams[number].number(), number);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0].c_str(), &actions, nullptr,
                                 ArgumentVector(arguments).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    return FailAs(ErrorKind::kSystem, "cannot run {}: {}", arguments[0], SystemError(error));

  if (on_start) on_start(child);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR)
      return FailAs(ErrorKind::kSystem, "cannot wait for {}: {}", arguments[0], SystemError());
  }
  Finished finished;
  if (WIFSIGNALED(status)) {
    finished.signal = WTERMSIG(status);
  } else {
    finished.exit_status = WEXITSTATUS(status);
  }
  KW_TRY(finished.output, ReadFromStart(streams[STDOUT_FILENO]));
  KW_TRY(finished.errors, ReadFromStart(streams[STDERR_FILENO]));
  return finished;
}

int BecomeProgram(const std::vector<std::string>& arguments) {
  const std::vector<char*> vector = ArgumentVector(arguments);
  execvp(arguments[0].c_str(), vector.data());
  return errno;
}

std::optional<std::string> FindProgram(std::string_view name) {
  const std::string folders = EnvironmentVariable("PATH").value_or("");
  for (const std::string_view folder : Split(folders, ':')) {
    std::string path = JoinPath(folder, name);
    if (!folder.empty() && IsRegularFile(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

Result<std::string> OwnPath() {
  std::error_code error;
  std::string path = std::filesystem::read_symlink("/proc/self/exe", error).string();
  if (error)
    return FailAs(ErrorKind::kSystem, "cannot find this program's own path: {}", error.message());
  return path;
}

}  // namespace kw
