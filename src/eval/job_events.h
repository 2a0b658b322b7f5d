// The runner answers a job with a stream of events, each a line of JSON, which are read here into
// structs. python/kernwright_runner sends them with `events.send`.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "eval/evaluation.h"

namespace kw {

enum class JobEventKind : uint8_t {
  // Of any job.
  kStarted,
  kPhase,
  kGpu,
  kArtifact,
  kStopped,
  kLost,
  kDone,
  // Of a command.
  kStream,
  kExit,
  // Of an evaluation.
  kFolder,
  kDevice,
  kFormat,
  kStatic,
  kCompiled,
  kPrinted,
  kPassed,
  kWeak,
  kSamples,
  kDispatch,
  kJudged,
};
template <>
inline constexpr auto kEnumNames<JobEventKind> =
    Names("started", "phase", "gpu", "artifact", "stopped", "lost", "done", "stream", "exit",
          "folder", "device", "format", "static", "compiled", "printed", "passed", "weak",
          "samples", "dispatch", "judged");

// Empty for an event that is no concern of a job's.
std::optional<JobEventKind> KindOfEvent(const Value& event);

// What the user's own code wrote, from a kStream or kPrinted event.
std::string OutputOfEvent(const Value& event);

// Why the runner ended a job early. Paths are those of the runner's own copies.
struct JobStop {
  EvalError error;
  std::optional<OutputMismatch> mismatch;
  std::string output_tail;
};

// The end of what a command printed.
class CommandOutput {
 public:
  void Add(bool is_stdout, std::string_view base64);
  std::string StandardOutput() const { return Joined(/*of_stdout=*/true); }
  std::string StandardError() const { return Joined(/*of_stdout=*/false); }

 private:
  struct Piece {
    bool is_stdout = false;
    std::string base64;
  };

  std::string Joined(bool of_stdout) const;

  std::deque<Piece> pieces_;
  size_t pieces_seen_ = 0;
  size_t kept_bytes_ = 0;
};

struct CommandExit {
  Count status;  // Empty if it ran out of time.
  Figure seconds;
};

// What the runner's static_checks.py saw in the candidate's source.
struct SourceWarning {
  std::string id;
  std::string message;
  std::string file;
  Count line;
};

// What would pass in place of the right answer.
enum class Weakness : uint8_t { kZeros, kIdentity, kConstant };
template <>
inline constexpr auto kEnumNames<Weakness> = Names("zeros", "identity", "constant");

struct WeakOutput {
  Weakness weakness = Weakness::kConstant;
  std::string path;  // As in "output[1]".
};

// All that one job's events have said so far.
struct JobEvents {
  void Add(JobEventKind kind, const Value& event);
  bool ran_on_cpu() const { return device && device->type == DeviceType::kCpu; }

  std::optional<EvalPhase> phase;
  std::string host;
  std::optional<std::string> gpu_id;
  std::optional<JobStop> stop;  // The first, unless the connection was lost.

  // Of a command.
  CommandOutput output;
  std::optional<CommandExit> exit;

  // Of an evaluation.
  std::string folder;  // Holds the runner's copies of the files.
  std::optional<TorchDevice> device;
  Count input_seed;
  std::optional<ProblemFormat> format;
  std::vector<SourceWarning> source_warnings;
  bool calls_are_visible = true;  // A trace on the CPU cannot see a call through ctypes.
  bool has_compiled = false;
  int64_t trials_passed = 0;
  bool has_passed_wider_trial = false;
  std::vector<WeakOutput> weak_outputs;
  std::vector<CaseSamples> timed_cases;
  EvalDispatch dispatch;
  bool is_judged = false;  // The judge came to its end.
};

}  // namespace kw
