// Each line of input is one JSON-RPC message. A call such as
//
//   {"id": 1, "method": "tools/call",
//    "params": {"name": "analyze", "arguments": {"sort": "vgpr_count", "path": ["a.co"]}}}
//
// runs `kernwright analyze --json --sort=vgpr_count -- a.co`, and is answered with one page of what
// that prints (paging.h).
//
// There are two kinds of failure. A request that breaks the protocol gets a JSON-RPC error. A tool
// that fails gets an ordinary result with `isError`, so that the agent can read why.
#include "mcp/server.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <iostream>
#include <mutex>
#include <optional>
#include <thread>

#include "mcp/paging.h"
#include "mcp/schema.h"
#include "support/descriptor.h"
#include "support/json.h"
#include "support/objects.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace kw {
namespace {

using Object = Value::Object;
using Kind = ToolParameter::Kind;

// JSON-RPC's error codes. The last is MCP's own.
constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kNoSuchMethod = -32601;
constexpr int kInvalidParameters = -32602;
constexpr int kUnsupportedRevision = -32022;

// Revisions of the protocol. From this one on, each request names its revision, and there is no
// `initialize` handshake.
constexpr std::string_view kStatelessRevision = "2026-07-28";
// Newest first. 2025-03-26 would oblige us to take batches.
constexpr auto kHandshakeRevisions =
    std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2024-11-05"});

constexpr std::string_view kInstructions =
    "Tools for GPU kernels. Lists come most important first, in pages. A member that is absent is "
    "unknown, and never zero. `metrics` explains every field and finding.";

std::string NameOf(const Tool& tool) { return Join(tool.command, "_"); }

Object Described(const Tool& tool) {
  return {{"name", NameOf(tool)},
          {"description", tool.description},
          {"inputSchema", InputSchema(tool)},
          {"outputSchema", OutputSchema(tool)},
          {"annotations", Object{{"readOnlyHint", !tool.runs_code}}}};
}

Status CheckArgumentNames(const Tool& tool, const Value& arguments) {
  for (const auto& [name, value] : arguments.object()) {
    if (IsOneOf(name, {"offset", "limit"})) continue;  // These are for paging, not for the command.
    if (std::ranges::find(tool.parameters, name, &ToolParameter::name) == tool.parameters.end())
      return Fail("{} has no parameter '{}'", NameOf(tool), name);
  }
  return {};
}

// Values are joined to their flags, or follow "--", so that none can be taken for an option.
struct CommandWords {
  Status Add(const ToolParameter& parameter, const Value& value) {
    if (parameter.kind == Kind::kFlag) {
      if (value == false) return {};
      if (value != true) return Fail("'{}' must be true or false", parameter.name);
      options.push_back(parameter.flag);
      return {};
    }
    const bool is_users_command = parameter.flag == "--";
    const std::vector<std::string> items =
        value.is_list() ? TextsOf(value) : std::vector{PlainText(value)};
    for (const std::string& item : items) {
      if (item.find('\0') != std::string::npos || (item.empty() && !is_users_command))
        return Fail("'{}' is empty, or holds a NUL", parameter.name);
      if (parameter.flag.empty() || is_users_command)
        operands.push_back(item);
      else
        options.push_back(Format("{}={}", parameter.flag, item));
    }
    return {};
  }

  std::vector<std::string> options;
  std::vector<std::string> operands;
};

Result<std::vector<std::string>> CommandLine(const Tool& tool, const Value& arguments) {
  KW_CHECK(CheckArgumentNames(tool, arguments));
  KW_TRY(const std::string program, OwnPath());
  CommandWords given;
  for (const ToolParameter& parameter : tool.parameters) {
    const Value& value = arguments[parameter.name];
    if (!value.is_null())
      KW_CHECK(given.Add(parameter, value));
    else if (parameter.is_required)
      return Fail("{} needs '{}'", NameOf(tool), parameter.name);
  }

  std::vector<std::string> words{program};
  words.insert(words.end(), tool.command.begin(), tool.command.end());
  words.emplace_back("--json");
  words.insert(words.end(), tool.fixed_options.begin(), tool.fixed_options.end());
  words.insert(words.end(), given.options.begin(), given.options.end());
  if (!given.operands.empty()) words.emplace_back("--");
  words.insert(words.end(), given.operands.begin(), given.operands.end());
  return words;
}

// Empty unless it is 0, 1, 2 and so on. To JSON Schema, 5.0 is an integer too.
std::optional<size_t> WholeNumber(const Value& value) {
  constexpr double kLargest = 1e9;  // Longer than any list, and safe to convert.
  const std::optional<double> given = value.number();
  if (!given || *given < 0) return std::nullopt;
  const double number = std::min(*given, kLargest);
  if (number != std::floor(number)) return std::nullopt;
  return static_cast<size_t>(number);
}

Result<Window> WindowOf(const Value& arguments) {
  std::optional<size_t> offset = 0;
  std::optional<size_t> limit = kUsualLimit;
  if (!arguments["offset"].is_null()) offset = WholeNumber(arguments["offset"]);
  if (!arguments["limit"].is_null()) limit = WholeNumber(arguments["limit"]);
  if (!offset || !limit || *limit == 0)
    return Fail("offset must be a whole number, and limit a positive one");
  return Window{.offset = *offset, .limit = *limit, .is_sorted = !arguments["sort"].is_null()};
}

// The end of a command's standard error, which is where it says why it failed.
std::string_view LastMessages(std::string_view errors) {
  constexpr size_t kMessageBytes = 2000;
  errors = Trim(errors);
  if (errors.size() > kMessageBytes) errors.remove_prefix(errors.size() - kMessageBytes);
  return errors;
}

// A command that could use none of its inputs still prints a document, with only `problems` in it.
// If more files were read than had problems, empty lists are a true answer.
bool HasOnlyProblems(const Value& document) {
  const int64_t problems = std::ssize(document["problems"].list());
  const int64_t files_read = document["summary"]["files_read"].integer().value_or(0);
  if (problems == 0 || files_read > problems) return false;
  return std::ranges::all_of(std::array{"kernels", "launches", "timelines", "results"},
                             [&](const char* list) { return document[list].list().empty(); });
}

// The exit status is not consulted, because a failed gate or a wrong kernel is an answer. It is an
// error only to have no document, or nothing in it. `on_start` gets the child's process id.
Result<Value> Call(const Tool& tool, const Value& arguments,
                   const std::function<void(int)>& on_start) {
  KW_TRY(const Window window, WindowOf(arguments));
  KW_TRY(const std::vector<std::string> words, CommandLine(tool, arguments));
  KW_TRY(const Finished finished, RunProgram(words, "", on_start));

  const std::string_view messages = LastMessages(finished.errors);
  const Result<Value> document = ParseJson(finished.output);
  if (!document && messages.empty())
    return Fail("it ended with signal {} and no result", finished.signal);
  if (!document || HasOnlyProblems(*document)) return Fail("{}", messages);

  Object page = PageOf(WithoutOtherTables(*document), window);
  if (!messages.empty()) page.push_back({"messages", messages});
  return page;
}

Object Failure(int code, std::string_view message, const Value& data = {}) {
  Object error{{"code", code}, {"message", message}};
  if (!data.is_null()) error.push_back({"data", data});
  return {{"error", std::move(error)}};
}

const Value& MetaOf(const Value& request, std::string_view key) {
  return request["params"]["_meta"][Format("io.modelcontextprotocol/{}", key)];
}

bool IsStateless(const Value& request) {
  return MetaOf(request, "protocolVersion").text() == kStatelessRevision;
}

bool IsHandshakeRevision(const Value& revision) {
  return std::ranges::find(kHandshakeRevisions, revision.text()) != kHandshakeRevisions.end();
}

Value::List Revisions() {
  Value::List revisions{kStatelessRevision};
  revisions.insert(revisions.end(), kHandshakeRevisions.begin(), kHandshakeRevisions.end());
  return revisions;
}

Object ServerDescription() {
  return {{"capabilities", Object{{"tools", Object()}}}, {"instructions", kInstructions}};
}

// The tools depend on how the server was started, so a client may not keep their list.
Object CachingFor(const Value& request) {
  if (!IsStateless(request)) return {};
  return {{"ttlMs", 0}, {"cacheScope", "private"}};
}

// What a stateless client gets in place of a handshake.
Object Discovery(const Value& request) {
  const Object discovery = Merged({{"supportedVersions", Revisions()}}, ServerDescription());
  return Merged(discovery, CachingFor(request));
}

// Empty if the request can be served.
Object RefusalOf(const Value& request) {
  if (!request["method"].is_text()) return Failure(kInvalidRequest, "a request needs a method");
  const Value& revision = MetaOf(request, "protocolVersion");
  if (!revision.is_null() && !IsStateless(request) && !IsHandshakeRevision(revision))
    return Failure(kUnsupportedRevision, "that revision of the protocol is not supported",
                   Object{{"supported", Revisions()}, {"requested", revision}});
  if (IsStateless(request) && !MetaOf(request, "clientCapabilities").is_object())
    return Failure(kInvalidParameters, "_meta lacks the client's capabilities");
  return {};
}

// Tools are called in order on a thread of their own, so that other requests and a cancellation are
// seen while a long call runs.
class Server {
 public:
  Server(const std::vector<Tool>& tools, std::string_view version)
      : tools_(tools), identity_{{"name", "kernwright"}, {"version", version}} {}

  Status Run() {
    std::thread worker([this] { Work(); });
    for (std::string line; std::getline(std::cin, line);) {
      if (!Trim(line).empty()) Receive(ParseJson(line));
    }
    {
      const std::lock_guard lock(mutex_);
      has_ended_ = true;
    }
    changed_.notify_one();
    worker.join();
    return status_;
  }

 private:
  void Receive(const Result<Value>& message) {
    const std::lock_guard lock(mutex_);
    if (!message) return Send({}, Failure(kParseError, message.error().message));
    const Value& request = *message;
    const Value& id = request["id"];
    if (request["method"] == "notifications/cancelled")
      return Cancel(request["params"]["requestId"]);
    // Other notifications, and replies to requests that we never make, need no answer.
    const bool is_notification = request.is_object() && id.is_null();
    const bool is_reply = !request["result"].is_null() || !request["error"].is_null();
    if (is_notification || is_reply) return;
    if (const Object refusal = RefusalOf(request); !refusal.empty()) return Send(id, refusal);
    if (request["method"] != "tools/call") return Send(id, Answer(request));
    waiting_.push_back(request);
    changed_.notify_one();
  }

  Object Success(const Value& request, Object result) const {
    if (IsStateless(request))
      result.insert(result.end(),
                    {{"resultType", "complete"},
                     {"_meta", Object{{"io.modelcontextprotocol/serverInfo", identity_}}}});
    return {{"result", std::move(result)}};
  }

  // Of every method but tools/call.
  Object Answer(const Value& request) const {
    const std::string_view method = request["method"].text();
    if (method == "ping") return Success(request, {});
    if (method == "initialize") return Success(request, Handshake(request));
    if (method == "server/discover" && IsStateless(request))
      return Success(request, Discovery(request));
    if (method == "tools/list") return Success(request, ToolList(request));
    return Failure(kNoSuchMethod, Format("there is no method '{}'", method));
  }

  // A client that wants a revision that we lack is offered our newest.
  Object Handshake(const Value& request) const {
    const Value& wanted = request["params"]["protocolVersion"];
    const Value revision =
        IsHandshakeRevision(wanted) ? wanted : Value(kHandshakeRevisions.front());
    return Merged({{"protocolVersion", revision}, {"serverInfo", identity_}}, ServerDescription());
  }

  Object ToolList(const Value& request) const {
    Value::List listed;
    for (const Tool& tool : tools_) listed.emplace_back(Described(tool));
    return Merged({{"tools", std::move(listed)}}, CachingFor(request));
  }

  // Runs on the worker's thread, without the lock.
  Object AnswerCall(const Value& request) {
    const Value& parameters = request["params"];
    const auto tool = std::ranges::find(tools_, parameters["name"].text(), NameOf);
    if (tool == tools_.end())
      return Failure(kInvalidParameters,
                     Format("there is no tool '{}'", parameters["name"].text()));
    const Result<Value> result = Call(*tool, parameters["arguments"], [this](int child) {
      const std::lock_guard lock(mutex_);
      child_ = child;
      if (is_cancelled_) kill(child_, SIGTERM);  // That came before there was a child.
    });
    const Object text{{"type", "text"},
                      {"text", result ? JsonText(*result) : result.error().message}};
    Object answer{{"content", Value::List{text}}, {"isError", !result}};
    if (result) answer.push_back({"structuredContent", *result});
    return Success(request, std::move(answer));
  }

  // On SIGTERM a command cleans up as for Ctrl-C, and gives back any cloud machine that it rented.
  // SIGINT itself may be ignored. A cancelled request gets no reply.
  void Cancel(const Value& id) {
    if (id.is_null()) return;
    std::erase_if(waiting_, [&](const Value& request) { return request["id"] == id; });
    if (id != running_id_) return;
    is_cancelled_ = true;
    if (child_ != 0) kill(child_, SIGTERM);
  }

  // The caller holds the lock, so that lines are not mixed. After a write fails, none is tried.
  void Send(const Value& id, const Object& reply) {
    if (!status_) return;
    const Object message = Merged({{"jsonrpc", "2.0"}, {"id", id}}, reply);
    status_ = WriteAll(STDOUT_FILENO, JsonText(message) + '\n');
  }

  // Calls that are waiting when the input ends are still answered.
  void Work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return has_ended_ || !waiting_.empty(); });
      if (waiting_.empty()) return;
      const Value request = std::move(waiting_.front());
      waiting_.pop_front();
      running_id_ = request["id"];
      is_cancelled_ = false;
      lock.unlock();
      const Object reply = AnswerCall(request);
      lock.lock();
      child_ = 0;
      if (!is_cancelled_) Send(running_id_, reply);
    }
  }

  const std::vector<Tool>& tools_;
  Object identity_;

  std::mutex mutex_;  // Guards standard output and all below.
  std::condition_variable changed_;
  std::deque<Value> waiting_;  // Calls that have not started.
  Value running_id_;
  int child_ = 0;              // The running call's process, or 0.
  bool is_cancelled_ = false;  // The running call is.
  bool has_ended_ = false;     // Standard input has.
  Status status_;              // Of writing.
};

}  // namespace

Status ServeMcp(const std::vector<Tool>& tools, std::string_view version) {
  return Server(tools, version).Run();
}

}  // namespace kw
