#include "targets/connection.h"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "support/interrupt.h"
#include "support/json.h"
#include "support/objects.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kLongestLine = size_t{256} << 20;

void AppendForPython(const Value& value, std::string& out) {
  if (!value.is_list() && !value.is_object()) {
    if (value.number())
      out += PythonText(value);
    else
      AppendJson(value, out);
    return;
  }
  const char* separator = "";
  out += value.is_list() ? '[' : '{';
  for (const Value& item : value.list()) {
    out += std::exchange(separator, ",");
    AppendForPython(item, out);
  }
  for (const auto& [key, member] : value.object()) {
    out += std::exchange(separator, ",");
    AppendJsonString(key, out);
    out += ':';
    AppendForPython(member, out);
  }
  out += value.is_list() ? ']' : '}';
}

}  // namespace

std::string PythonText(const Value& value) {
  if (!value.number() || value.integer()) return PlainText(value);
  const std::string text = JsonText(value);
  return ContainsAny(text, {".", "e", "null"}) ? text : text + ".0";
}

std::string RequestLine(const Value& request) {
  std::string line;
  AppendForPython(request, line);
  line += '\n';
  return line;
}

// The working folder leaves the path first, or a user's own json.py would be imported.
std::string RunnerProgram() {
  return "import sys;sys.path=[p for p in sys.path if p];import json;"
         "s=json.loads(sys.stdin.buffer.readline());exec(s[\"bootstrap\"]);start(s)";
}

const std::string& RunnerSources() {
  static const std::string kLine = JsonText(Value::Object{
#include "kernwright_runner.inc"
                                   }) +
                                   '\n';
  return kLine;
}

Result<std::unique_ptr<Connection>> Connection::Start(const RunnerCommand& command, Time deadline) {
  std::unique_ptr<Connection> connection(new Connection);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Fail("{}", SystemError());
  connection->socket_ = Descriptor(ends[0]);
  Descriptor theirs(ends[1]);
  // A file cannot fill up, and ssh's shared connection keeps it open long after we have ended.
  connection->errors_ = Descriptor(memfd_create("kernwright", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, theirs.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, connection->errors_.number(), STDERR_FILENO);
  const std::vector<char*> arguments = ArgumentVector(command.arguments);

  const int error = posix_spawnp(&connection->process_, arguments[0], &actions, nullptr,
                                 arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  theirs = Descriptor();
  if (error != 0) {
    connection->process_ = 0;
    return FailAs(ErrorKind::kSystem, "cannot run {}: {}", command.arguments[0],
                  SystemError(error));
  }
  connection->refusal_mark_ = command.refusal_mark;
  connection->deadline_ = deadline;
  KW_CHECK(connection->Send(RunnerSources()));
  KW_CHECK(connection->NextEvent());
  connection->deadline_ = Time::max();
  return connection;
}

Connection::~Connection() { End(); }

void Connection::End() {
  constexpr int kPatienceMs = 10'000;
  socket_ = Descriptor();
  for (int waited_ms = 0; process_ != 0 && waitpid(process_, nullptr, WNOHANG) == 0; ++waited_ms) {
    if (waited_ms == kPatienceMs / 5) kill(process_, SIGTERM);
    if (waited_ms == kPatienceMs) kill(process_, SIGKILL);
    poll(nullptr, 0, 1);
  }
  process_ = 0;
}

tl::unexpected<Error> Connection::Lost() {
  constexpr off_t kShownBytes = 600;
  End();
  lseek(errors_.number(), std::max<off_t>(lseek(errors_.number(), 0, SEEK_END) - kShownBytes, 0),
        SEEK_SET);
  const std::string errors = ReadAll(errors_.number(), 1 << 20).value_or("");
  std::vector<std::string> lines;
  for (const std::string_view line : Split(errors, '\n')) {
    if (!Trim(line).empty()) lines.emplace_back(Trim(line));
  }
  const std::string last_words = Join(lines, " ");
  if (!refusal_mark_.empty() && Contains(last_words, refusal_mark_))
    return FailAs(ErrorKind::kSystem, "{}", After(last_words, refusal_mark_));
  return Fail("the runner's connection ended{}{}", last_words.empty() ? "" : ": ", last_words);
}

Status Connection::WaitFor(short events) {
  for (pollfd wanted{socket_.number(), events, 0};;) {
    KW_CHECK(CheckInterrupt());
    if (!socket_) return Fail("the runner's connection ended");
    if (poll(&wanted, 1, 100) > 0) return {};
    if (std::chrono::steady_clock::now() > deadline_) {
      kill(process_, SIGTERM);
      return Fail("its login or setup did not finish");
    }
  }
}

Status Connection::Send(std::string_view bytes) {
  while (!bytes.empty()) {
    KW_CHECK(WaitFor(POLLOUT));
    const ssize_t sent =
        send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EINTR && errno != EAGAIN) return Lost();
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return {};
}

// Lines that are no event, such as a login's greeting, are passed over.
Result<Value> Connection::NextEvent() {
  for (size_t searched = consumed_;;) {
    if (const size_t end = received_.find('\n', searched); end != std::string::npos) {
      Result<Value> event =
          ParseJson(std::string_view(received_).substr(consumed_, end - consumed_));
      searched = consumed_ = end + 1;
      if (event && (*event)["event"].is_text()) return event;
      continue;
    }
    received_.erase(0, std::exchange(consumed_, 0));
    searched = received_.size();
    KW_CHECK(WaitFor(POLLIN));
    std::array<char, size_t{1} << 16> buffer;
    const ssize_t size = read(socket_.number(), buffer.data(), buffer.size());
    if (size == 0 || (size < 0 && errno != EINTR) || received_.size() > kLongestLine) return Lost();
    received_.append(buffer.data(), std::max<ssize_t>(size, 0));
  }
}

Status Connection::Ask(const Value& request, const OnEvent& on_event) {
  KW_CHECK(Send(RequestLine(request)));
  for (;;) {
    KW_TRY(const Value event, NextEvent());
    on_event(event);
    if (event["event"] == "done") return {};
  }
}

}  // namespace kw
