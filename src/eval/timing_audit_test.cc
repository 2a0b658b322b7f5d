#include "eval/timing_audit.h"

#include <gtest/gtest.h>

namespace kw {
namespace {

constexpr size_t kPairs = 30;

size_t BreachesIfEveryPairIs(const CallSample& candidate, const CallSample& reference) {
  return AuditTiming({.candidate = std::vector(kPairs, candidate),
                      .reference = std::vector(kPairs, reference)})
      .size();
}

// A third of all calls lose 4 ms to other work on the machine.
CaseSamples OnABusyMachine(double claimed_ms) {
  CaseSamples samples;
  for (size_t i = 0; i < kPairs; ++i) {
    const double outer_ms = i % 3 == 0 ? 7.0 : 3.0;
    const auto call = [&](double ms) {
      return CallSample{.stream_ms = ms, .ms = ms, .outer_ms = outer_ms, .turn_ms = outer_ms};
    };
    samples.candidate.push_back(call(claimed_ms));
    samples.reference.push_back(call(3));
  }
  return samples;
}

TEST(Timing, WaitingForACoreInEveryTurnIsNoHiddenWork) {
  const auto breaches = [](double queued_ms) {
    return BreachesIfEveryPairIs({.stream_ms = 1,
                                  .ms = 1,
                                  .outer_ms = 5,
                                  .turn_ms = 10,
                                  .outer_queued_ms = queued_ms,
                                  .other_queued_ms = queued_ms},
                                 {.stream_ms = 1, .ms = 1, .outer_ms = 1, .turn_ms = 2});
  };
  EXPECT_EQ(breaches(4), 0);
  EXPECT_EQ(breaches(0), 2);
}

TEST(Timing, OverlappingWaitsOfTheReferenceDoNotMakeCopyingFree) {
  const auto breaches = [](double work_ms) {
    const auto call = [](double outside_ms, double queued_ms) {
      return CallSample{.stream_ms = 1,
                        .ms = 1,
                        .outer_ms = 1,
                        .turn_ms = 1 + outside_ms,
                        .other_queued_ms = queued_ms};
    };
    // The harness needs 2 ms. The reference loses 1 ms, which three threads each count.
    return BreachesIfEveryPairIs(call(2 + work_ms + 8, 8), call(2 + 1, 3));
  };
  EXPECT_EQ(breaches(0), 0);
  EXPECT_EQ(breaches(6), 1);
}

TEST(Timing, NoiseNeitherHidesASlowedClockNorAccusesAnHonestOne) {
  EXPECT_EQ(AuditTiming(OnABusyMachine(0.03)).size(), 1);
  EXPECT_TRUE(AuditTiming(OnABusyMachine(3)).empty());
}

}  // namespace
}  // namespace kw
