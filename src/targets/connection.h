// A running copy of the Python runner, wherever it is, and lines of JSON to and from it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/descriptor.h"
#include "support/result.h"
#include "support/value.h"

namespace kw {

// A local process whose standard input and output lead to a Python that runs RunnerProgram().
struct RunnerCommand {
  std::vector<std::string> arguments;

  // If the command ends with these words on standard error, it has started nothing, and the
  // reason follows them. Empty for a command that has no such words.
  std::string_view refusal_mark;
};

// For `python -c`. It reads RunnerSources() from standard input, and then requests.
std::string RunnerProgram();
const std::string& RunnerSources();

// As PlainText and JsonText, but 2.0 stays a float, where they would make it the integer 2.
std::string PythonText(const Value& value);
std::string RequestLine(const Value& request);

class Connection {
 public:
  using OnEvent = std::function<void(const Value& event)>;

  using Time = std::chrono::steady_clock::time_point;

  // Fails if the runner has not answered by `deadline`.
  // The error is of the kind kSystem only where it is certain that nothing was started.
  static Result<std::unique_ptr<Connection>> Start(const RunnerCommand& command,
                                                   Time deadline = Time::max());

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Hangs up, and waits for the runner to clear up.
  ~Connection();

  // Passes on each event up to and with "done". A failure means that the connection is lost, or
  // that the user has interrupted.
  Status Ask(const Value& request, const OnEvent& on_event);

 private:
  Connection() = default;
  Status Send(std::string_view bytes);
  Status WaitFor(short events);
  Result<Value> NextEvent();
  void End();
  tl::unexpected<Error> Lost();

  Time deadline_ = Time::max();
  int process_ = 0;
  Descriptor socket_;
  std::string_view refusal_mark_;
  Descriptor errors_;
  std::string received_;
  size_t consumed_ = 0;
};

}  // namespace kw
