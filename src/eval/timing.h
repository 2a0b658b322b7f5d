// From the judge's samples to times and a speed-up. timing_fields.cc describes each field.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "eval/statistics.h"
#include "model/field.h"

namespace kw {

// What was observed of one timed call. Each of the first four intervals contains the one before:
//
//   turn_ms     the side is woken, gets its inputs, is called, and hands back its output
//   outer_ms        from the judge's "go" to the side's "done", by the judge's clock
//   ms                  the call, until the whole device is idle, by the side's own clock
//   stream_ms               the call, until the current stream is idle
struct CallSample {
  double stream_ms = 0;
  double ms = 0;
  double outer_ms = 0;
  double turn_ms = 0;
  double outer_queued_ms = 0;  // Spent waiting for a core, within outer_ms.
  double other_queued_ms = 0;  // Likewise in the rest of the turn, summed over all threads.
  double new_threads = 0;      // That the call left running.
  double background_ms = 0;    // That the side's other threads worked since its last call.
};

// How the samples of one case were taken.
struct SamplingConditions {
  Count warm_up_pairs;
  Count discarded_pairs;
  std::optional<bool> settled;
  std::vector<Figure> clocks_mhz;
  Figure timer_ms;

  static RecordFields<SamplingConditions> Fields();
};

// The timed calls of one case. The two sides' calls at one index are a pair, on the same inputs.
struct CaseSamples {
  Value arguments;                    // The user's own, of generate_input.
  std::vector<CallSample> candidate;  // Empty if the reference ran alone.
  std::vector<CallSample> reference;
  SamplingConditions conditions;
};

struct RuntimeStats {
  Figure median_ms;
  Figure median_low_ms;
  Figure median_high_ms;
  Figure min_ms;
  Figure p25_ms;
  Figure p75_ms;
  Figure max_ms;
  int64_t samples = 0;

  static RecordFields<RuntimeStats> Fields();
};

// Of one case, or the geometric means over several.
struct PairedTiming {
  Figure speedup;
  Figure speedup_low;
  Figure speedup_high;
  std::optional<SpeedVerdict> speed_verdict;
  Figure runtime_ms;
  Figure runtime_low_ms;
  Figure runtime_high_ms;
  Figure reference_runtime_ms;
  Figure reference_runtime_low_ms;
  Figure reference_runtime_high_ms;
  std::optional<RuntimeStats> runtime_stats;
  std::optional<RuntimeStats> reference_runtime_stats;

  static RecordFields<PairedTiming> Fields();
};

struct TimedCase {
  Value arguments;
  PairedTiming timing;
  SamplingConditions conditions;

  static RecordFields<TimedCase> Fields();
};

struct EvalBenchmark {
  Figure speedup;
  std::vector<TimedCase> cases;

  static RecordFields<EvalBenchmark> Fields();
};

// Measured figures are rounded as they are made, so that whatever follows from a result is the same
// whether it is fresh or read from a kept run. Unknown if `number` is not finite.
Figure ToFiveDigits(double number);

// No time is taken to be shorter, since their logarithms and ratios are needed.
inline constexpr double kShortestMs = 1e-6;

// One figure of each call.
std::vector<double> Series(const std::vector<CallSample>& calls, double CallSample::* figure);

// Every figure is unknown if there are no cases.
PairedTiming TimingOf(std::span<const CaseSamples> cases);
std::optional<EvalBenchmark> BenchmarkOf(std::span<const CaseSamples> cases);

}  // namespace kw
