#include "eval/timing.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<SamplingConditions> SamplingConditions::Fields() {
  static constexpr auto kFields = std::to_array<Field<SamplingConditions>>({
      Bind<&SamplingConditions::warm_up_pairs>(
          {.name = "warm_up_pairs",
           .origin = kMeasured,
           .description = "Pairs of calls that were made before timing began."}),
      Bind<&SamplingConditions::discarded_pairs>(
          {.name = "discarded_pairs",
           .origin = kMeasured,
           .description = "Timed pairs that were thrown away, because the harness was disturbed "
                          "around the candidate.",
           .presence = Presence::kWhenKnown}),
      Bind<&SamplingConditions::settled>(
          {.name = "settled",
           .origin = kMeasured,
           .description = "Whether neither side was still getting faster when the warm-up ended."}),
      Bind<&SamplingConditions::clocks_mhz>(
          {.name = "clocks_mhz",
           .unit = "MHz",
           .origin = kMeasured,
           .description = "The device's clock before and after timing. An item is null if it could "
                          "not be read."}),
      Bind<&SamplingConditions::timer_ms>(
          {.name = "timer_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "What the timer shows for a call that does nothing."}),
  });
  return {.name = "SamplingConditions", .fields = kFields};
}

RecordFields<RuntimeStats> RuntimeStats::Fields() {
  static constexpr auto kFields = std::to_array<Field<RuntimeStats>>({
      Bind<&RuntimeStats::median_ms>({.name = "median_ms",
                                      .unit = "ms",
                                      .origin = kMeasured,
                                      .description = "The median time of a call."}),
      Bind<&RuntimeStats::median_low_ms>(
          {.name = "median_low_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "Lower end of the 95% interval of median_ms."}),
      Bind<&RuntimeStats::median_high_ms>(
          {.name = "median_high_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "Upper end of the 95% interval of median_ms."}),
      Bind<&RuntimeStats::min_ms>({.name = "min_ms",
                                   .unit = "ms",
                                   .origin = kMeasured,
                                   .description = "The quickest call."}),
      Bind<&RuntimeStats::p25_ms>(
          {.name = "p25_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "A quarter of the calls were quicker than this."}),
      Bind<&RuntimeStats::p75_ms>(
          {.name = "p75_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "Three quarters of the calls were quicker than this."}),
      Bind<&RuntimeStats::max_ms>({.name = "max_ms",
                                   .unit = "ms",
                                   .origin = kMeasured,
                                   .description = "The slowest call."}),
      Bind<&RuntimeStats::samples>(
          {.name = "samples", .origin = kMeasured, .description = "How many calls were timed."}),
  });
  return {.name = "RuntimeStats", .fields = kFields};
}

RecordFields<PairedTiming> PairedTiming::Fields() {
  static constexpr auto kFields = std::to_array<Field<PairedTiming>>({
      Bind<&PairedTiming::speedup>(
          {.name = "speedup",
           .origin = kMeasured,
           .description = "The reference's time over the candidate's. For one case it is the "
                          "median over pairs of calls, and for an evaluation of several the "
                          "geometric mean of the cases' figures."}),
      Bind<&PairedTiming::speedup_low>(
          {.name = "speedup_low",
           .origin = kMeasured,
           .description = "Lower end of the 95% interval of speedup."}),
      Bind<&PairedTiming::speedup_high>(
          {.name = "speedup_high",
           .origin = kMeasured,
           .description = "Upper end of the 95% interval of speedup."}),
      Bind<&PairedTiming::speed_verdict>(
          {.name = "speed_verdict",
           .origin = kMeasured,
           .description =
               "Whether the interval of speedup lies above 1, below 1, or includes it."}),
      Bind<&PairedTiming::runtime_ms>(
          {.name = "runtime_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description =
               "The candidate's time for a call with a cold cache. For one case it is the median, "
               "and for an evaluation of several the geometric mean of the cases' medians."}),
      Bind<&PairedTiming::runtime_low_ms>(
          {.name = "runtime_low_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "Lower end of the 95% interval of runtime_ms."}),
      Bind<&PairedTiming::runtime_high_ms>(
          {.name = "runtime_high_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "Upper end of the 95% interval of runtime_ms."}),
      Bind<&PairedTiming::reference_runtime_ms>(
          {.name = "reference_runtime_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description =
               "The reference's time for a call with a cold cache. For one case it is the median, "
               "and for an evaluation of several the geometric mean of the cases' medians."}),
      Bind<&PairedTiming::reference_runtime_low_ms>(
          {.name = "reference_runtime_low_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "Lower end of the 95% interval of reference_runtime_ms."}),
      Bind<&PairedTiming::reference_runtime_high_ms>(
          {.name = "reference_runtime_high_ms",
           .unit = "ms",
           .origin = kMeasured,
           .description = "Upper end of the 95% interval of reference_runtime_ms."}),
      Bind<&PairedTiming::runtime_stats>(
          {.name = "runtime_stats",
           .origin = kMeasured,
           .description = "The spread of the candidate's times in one case. An evaluation of "
                          "several has null here, and the figures in benchmark.cases."}),
      Bind<&PairedTiming::reference_runtime_stats>(
          {.name = "reference_runtime_stats",
           .origin = kMeasured,
           .description = "The spread of the reference's times in one case. An evaluation of "
                          "several has null here, and the figures in benchmark.cases."}),
  });
  return {.name = "PairedTiming", .fields = kFields};
}

RecordFields<TimedCase> TimedCase::Fields() {
  static constexpr auto kFields = std::to_array<Field<TimedCase>>({
      Bind<&TimedCase::arguments>(
          {.name = "case",
           .description = "The arguments of generate_input. Null for a KernelBench problem."}),
      Splice<&TimedCase::timing>(),
      Splice<&TimedCase::conditions>(),
  });
  return {.name = "TimedCase", .fields = kFields};
}

RecordFields<EvalBenchmark> EvalBenchmark::Fields() {
  static constexpr auto kFields = std::to_array<Field<EvalBenchmark>>({
      Bind<&EvalBenchmark::speedup>({.name = "speedup",
                                     .origin = kMeasured,
                                     .description = "The geometric mean of the cases' speed-ups."}),
      Bind<&EvalBenchmark::cases>(
          {.name = "cases", .origin = kMeasured, .description = "The times of each case."}),
  });
  return {.name = "EvalBenchmark", .fields = kFields};
}

}  // namespace kw
