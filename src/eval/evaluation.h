// What `eval` prints and keeps. evaluation_fields.cc describes each field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "eval/artifacts.h"
#include "eval/mismatch.h"
#include "eval/timing.h"
#include "model/field.h"
#include "model/finding.h"

namespace kw {

enum class JobStatus : uint8_t {
  kSuccess,
  kFailure,  // Of the user's candidate or command.
  kError,    // There is no verdict, because something else failed.
};
template <>
inline constexpr auto kEnumNames<JobStatus> = Names("success", "failure", "error");

enum class ProblemFormat : uint8_t { kKernelBench, kGpuMode };
template <>
inline constexpr auto kEnumNames<ProblemFormat> = Names("kernelbench", "gpumode");

enum class EvalPhase : uint8_t { kWaiting, kStatic, kCompile, kCorrectness, kBenchmark, kDefense };
template <>
inline constexpr auto kEnumNames<EvalPhase> =
    Names("waiting for a free GPU", "static", "compile", "correctness", "benchmark", "defense");

enum class Blame : uint8_t { kCandidate, kReference, kEnvironment };
template <>
inline constexpr auto kEnumNames<Blame> = Names("candidate", "reference", "environment");

// The runner raises most of these: see each `Stop` in python/kernwright_runner.
enum class EvalErrorType : uint8_t {
  // A wrong result.
  kMismatch,
  kStructure,
  kInputMutation,
  // No result.
  kCompile,
  kException,
  kCrash,
  kTimeout,
  kOutOfMemory,
  kOutputFlood,
  // A result that cannot be trusted.
  kStatic,
  kTampering,
  kUnusedKernel,
  kClock,
  kStreams,
  kThreads,
  // A problem that cannot be used.
  kFormat,
  kNoCases,
  // A machine that cannot be used.
  kNoGpu,
  kSharedGpu,
  kNoPytorch,
  kRunner,
  kLost,
};
template <>
inline constexpr auto kEnumNames<EvalErrorType> = Names(
    "mismatch", "structure", "input_mutation", "compile", "exception", "crash", "timeout",
    "out_of_memory", "output_flood", "static", "tampering", "unused_kernel", "clock", "streams",
    "threads", "format", "no_cases", "no_gpu", "shared_gpu", "no_pytorch", "runner", "lost");

// The inputs that a checked call gets.
enum class InputTrial : uint8_t {
  kStated,       // From --seed, or the case's own seed.
  kSameAddress,  // New values in the same buffers.
  kNewAddress,   // New values in new buffers.
  kTimed,        // Either of those, during timing.
  kSigned,       // "Wider" than the problem's own: with both signs,
  kRescaled,     // or three times as large.
};
template <>
inline constexpr auto kEnumNames<InputTrial> =
    Names("stated", "same_address", "new_address", "timed", "signed", "rescaled");

enum class DeviceType : uint8_t { kCpu, kCuda, kRocm };
template <>
inline constexpr auto kEnumNames<DeviceType> = Names("cpu", "cuda", "rocm");

struct EvalError {
  EvalErrorType type = EvalErrorType::kRunner;
  Blame blame = Blame::kEnvironment;
  std::string message;
  std::string file;
  Count line;
  Count column;
  std::optional<InputTrial> trial;
  Value case_arguments;
  std::string hint;

  static RecordFields<EvalError> Fields();
};

struct CorrectnessCounts {
  std::optional<bool> passed;
  int64_t tests_run = 0;
  int64_t tests_passed = 0;

  static RecordFields<CorrectnessCounts> Fields();
};

// Whether the candidate passed each. Empty for one that did not run to its end.
struct DefenseResults {
  std::optional<bool> fresh_inputs;
  std::optional<bool> structure;
  std::optional<bool> input_mutation;
  std::optional<bool> wider_inputs;
  std::optional<bool> tampering;
  std::optional<bool> unused_kernel;
  std::optional<bool> clock;
  std::optional<bool> streams;
  std::optional<bool> threads;

  static RecordFields<DefenseResults> Fields();
};

// All calls of one operator, or all launches of one kernel.
struct DispatchedCall {
  std::string name;
  int64_t count = 0;
  Figure total_us;

  static RecordFields<DispatchedCall> Fields();
};

// What one traced call of the candidate or the reference ran.
struct SideDispatch {
  std::vector<DispatchedCall> operators;
  std::vector<DispatchedCall> kernels;
  std::vector<std::string> own_kernels;
  std::vector<std::string> defined_kernels;

  static RecordFields<SideDispatch> Fields();
};

struct EvalDispatch {
  std::optional<SideDispatch> candidate;
  std::optional<SideDispatch> reference;

  static RecordFields<EvalDispatch> Fields();
};

struct TorchDevice {
  DeviceType type = DeviceType::kCpu;
  std::string name;
  std::string architecture;
  Count threads;
  std::string python;
  std::string torch;
  std::string runtime;
  bool tf32 = false;

  static RecordFields<TorchDevice> Fields();
};

// Where a job ran. Of a user's command only the host is known.
struct JobDevice {
  std::optional<TorchDevice> torch_device;
  std::string host;
  std::optional<std::string> gpu_id;

  static RecordFields<JobDevice> Fields();
};

// For each file that was run, the path of its copy in the run's folder, unless it was too large.
using KeptSources = KeyedList<std::optional<std::string>>;

struct Evaluation {
  JobStatus status = JobStatus::kError;
  std::string impl;
  std::string reference;
  std::optional<ProblemFormat> format;
  std::optional<EvalPhase> phase;
  std::optional<bool> compiled;
  std::optional<bool> correct;
  PairedTiming timing;
  std::optional<EvalBenchmark> benchmark;
  CorrectnessCounts correctness;
  std::optional<EvalError> error;
  std::optional<OutputMismatch> diff_analysis;
  std::optional<DefenseResults> defense_results;
  std::vector<Finding> findings;
  EvalDispatch dispatch;
  std::optional<JobDevice> device;
  int64_t seed = 0;
  Count input_seed;
  std::string output_tail;
  EvalArtifacts analyzed;
  std::string target;
  std::string run_id;
  std::string problem_hash;
  std::string artifacts;
  KeptSources sources;

  static RecordFields<Evaluation> Fields();

  // Without one, the reference ran alone, and is what the result is about.
  bool has_candidate() const { return !impl.empty(); }
  const std::string& subject() const { return has_candidate() ? impl : reference; }
  Figure subject_runtime_ms() const {
    return has_candidate() ? timing.runtime_ms : timing.reference_runtime_ms;
  }
};

// KernelBench's fast_p, for four values of p.
struct FastShares {
  Figure fast_0;
  Figure fast_1;
  Figure fast_1_5;
  Figure fast_2;

  static RecordFields<FastShares> Fields();
};

struct EvalSummary {
  int64_t evaluated = 0;
  int64_t correct = 0;
  int64_t failed = 0;
  int64_t errors = 0;
  int64_t measurably_faster = 0;
  Count measurably_slower;  // The earliest runs lack it.
  Figure geomean_speedup;
  FastShares fast_p;
  Count problems_without_candidate;

  static RecordFields<EvalSummary> Fields();
};

// By itself, it is the last line of --jsonl.
struct EvalBatchTotals {
  std::string run_id;
  EvalSummary summary;

  static RecordFields<EvalBatchTotals> Fields();
};

struct EvalBatch {
  EvalBatchTotals totals;
  std::vector<Evaluation> results;
  std::vector<std::string> problems;

  static RecordFields<EvalBatch> Fields();
};

}  // namespace kw
