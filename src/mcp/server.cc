#include "mcp/server.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <iostream>
#include <mutex>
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

constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kNoSuchMethod = -32601;
constexpr int kInvalidParameters = -32602;
constexpr int kUnsupportedRevision = -32022;

// From this revision each request names its own, and there is no handshake.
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

// Values are joined to their flags, or follow "--", so that none can be taken for an option.
Result<std::vector<std::string>> CommandLine(const Tool& tool, const Value& arguments) {
  for (const auto& [name, value] : arguments.object()) {
    if (!IsOneOf(name, {"offset", "limit"}) &&
        std::ranges::find(tool.parameters, name, &ToolParameter::name) == tool.parameters.end())
      return Fail("{} has no parameter '{}'", NameOf(tool), name);
  }
  KW_TRY(const std::string program, OwnPath());
  std::vector<std::string> words{program};
  words.insert(words.end(), tool.command.begin(), tool.command.end());
  words.emplace_back("--json");
  std::vector<std::string> last;
  for (const ToolParameter& parameter : tool.parameters) {
    const Value& value = arguments[parameter.name];
    if (value.is_null() && parameter.is_required)
      return Fail("{} needs '{}'", NameOf(tool), parameter.name);
    if (value.is_null() || (parameter.kind == Kind::kFlag && value == false)) continue;
    if (parameter.kind == Kind::kFlag) {
      if (value != true) return Fail("'{}' must be true or false", parameter.name);
      words.push_back(parameter.flag);
      continue;
    }
    for (const std::string& item :
         value.is_list() ? TextsOf(value) : std::vector{PlainText(value)}) {
      if (item.find('\0') != std::string::npos || (item.empty() && parameter.flag != "--"))
        return Fail("'{}' is empty, or holds a NUL", parameter.name);
      if (parameter.flag.empty() || parameter.flag == "--")
        last.push_back(item);
      else
        words.push_back(Format("{}={}", parameter.flag, item));
    }
  }
  if (!last.empty()) words.emplace_back("--");
  words.insert(words.end(), last.begin(), last.end());
  return words;
}

// A failed gate or a wrong kernel is an answer. Only having no document is an error.
Result<Value> Call(const Tool& tool, const Value& arguments,
                   const std::function<void(int)>& on_start) {
  // To JSON Schema, 5.0 is an integer too.
  const auto whole = [&](const char* name, int64_t usual) -> int64_t {
    if (arguments[name].is_null()) return usual;
    const double number = std::clamp(arguments[name].number().value_or(-1), -1.0, 1e9);
    return number == std::floor(number) ? static_cast<int64_t>(number) : -1;
  };
  const int64_t offset = whole("offset", 0);
  const int64_t limit = whole("limit", kUsualLimit);
  if (offset < 0 || limit < 1)
    return Fail("offset must be a whole number, and limit a positive one");
  KW_TRY(const std::vector<std::string> words, CommandLine(tool, arguments));
  KW_TRY(const Finished finished, RunProgram(words, "", on_start));
  constexpr size_t kMessageBytes = 2000;
  std::string_view errors = Trim(finished.errors);
  errors.remove_prefix(errors.size() - std::min(errors.size(), kMessageBytes));
  const Result<Value> document = ParseJson(finished.output);
  if (!document)
    return Fail("{}", errors.empty()
                          ? Format("it ended with signal {} and no result", finished.signal)
                          : std::string(errors));
  if (!(*document)["problems"].list().empty() &&
      (*document)["summary"]["files_read"].integer() <=
          std::ssize((*document)["problems"].list()) &&
      std::ranges::all_of(std::array{"kernels", "launches", "timelines", "results"},
                          [&](const char* list) { return (*document)[list].list().empty(); }))
    return Fail("{}", errors);
  Object page = PageOf(*document, {static_cast<size_t>(offset), static_cast<size_t>(limit),
                                   !arguments["sort"].is_null()});
  if (!errors.empty()) page.push_back({"messages", errors});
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

bool HasHandshake(const Value& revision) {
  return std::ranges::find(kHandshakeRevisions, revision.text()) != kHandshakeRevisions.end();
}

Value::List Revisions() {
  Value::List revisions{kStatelessRevision};
  revisions.insert(revisions.end(), kHandshakeRevisions.begin(), kHandshakeRevisions.end());
  return revisions;
}

// Empty if the request can be served.
Object RefusalOf(const Value& request) {
  if (!request["method"].is_text()) return Failure(kInvalidRequest, "a request needs a method");
  const Value& revision = MetaOf(request, "protocolVersion");
  if (!revision.is_null() && !IsStateless(request) && !HasHandshake(revision))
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
    if (request.is_object() &&
        (id.is_null() || !request["result"].is_null() || !request["error"].is_null()))
      return;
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

  Object Answer(const Value& request) const {
    const std::string_view method = request["method"].text();
    const Object description{{"capabilities", Object{{"tools", Object()}}},
                             {"instructions", kInstructions}};
    // The tools depend on how the server was started, so a client may not keep their list.
    const Object caching =
        IsStateless(request) ? Object{{"ttlMs", 0}, {"cacheScope", "private"}} : Object();
    if (method == "ping") return Success(request, {});
    if (method == "initialize") {
      const Value& wanted = request["params"]["protocolVersion"];
      return Success(request,
                     Merged({{"protocolVersion",
                              HasHandshake(wanted) ? wanted : Value(kHandshakeRevisions.front())},
                             {"serverInfo", identity_}},
                            description));
    }
    if (method == "server/discover" && IsStateless(request))
      return Success(request,
                     Merged(Merged({{"supportedVersions", Revisions()}}, description), caching));
    if (method != "tools/list")
      return Failure(kNoSuchMethod, Format("there is no method '{}'", method));
    Value::List listed;
    for (const Tool& tool : tools_) listed.emplace_back(Described(tool));
    return Success(request, Merged({{"tools", std::move(listed)}}, caching));
  }

  Object AnswerCall(const Value& request) {
    const Value& parameters = request["params"];
    const auto tool = std::ranges::find(tools_, parameters["name"].text(), NameOf);
    if (tool == tools_.end())
      return Failure(kInvalidParameters,
                     Format("there is no tool '{}'", parameters["name"].text()));
    const Result<Value> result = Call(*tool, parameters["arguments"], [this](int child) {
      const std::lock_guard lock(mutex_);
      child_ = child;
      if (is_cancelled_) kill(child_, SIGTERM);
    });
    const Object text{{"type", "text"},
                      {"text", result ? JsonText(*result) : result.error().message}};
    Object answer{{"content", Value::List{text}}, {"isError", !result}};
    if (result) answer.push_back({"structuredContent", *result});
    return Success(request, std::move(answer));
  }

  // The command gives back what it has rented, as for Ctrl-C. SIGINT itself may be ignored.
  void Cancel(const Value& id) {
    if (id.is_null()) return;
    std::erase_if(waiting_, [&](const Value& request) { return request["id"] == id; });
    if (id != running_id_) return;
    is_cancelled_ = true;
    if (child_ != 0) kill(child_, SIGTERM);
  }

  void Send(const Value& id, const Object& reply) {
    if (status_)
      status_ =
          WriteAll(STDOUT_FILENO, JsonText(Merged({{"jsonrpc", "2.0"}, {"id", id}}, reply)) + '\n');
  }

  void Work() {
    for (std::unique_lock lock(mutex_);;) {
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
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Value> waiting_;
  Value running_id_;
  int child_ = 0;
  bool is_cancelled_ = false;
  bool has_ended_ = false;
  Status status_;
};

}  // namespace

Status ServeMcp(const std::vector<Tool>& tools, std::string_view version) {
  return Server(tools, version).Run();
}

}  // namespace kw
