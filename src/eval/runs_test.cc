#include "eval/runs.h"

#include <gmock/gmock.h>

namespace kw {
namespace {

using namespace std::chrono_literals;

// `date -u -d 2026-12-31T23:59:59 +%s`
constexpr Instant kLastSecondOfYear{1798761599s};

TEST(RunId, SpellsTheInstantOfTheStart) {
  EXPECT_THAT(NewRunId(kLastSecondOfYear + 999999us),
              testing::MatchesRegex("20261231-235959-999[a-z2-9]{3}"));
  EXPECT_THAT(NewRunId(kLastSecondOfYear + 1005ms),
              testing::MatchesRegex("20270101-000000-005[a-z2-9]{3}"));
}

TEST(RunId, SortsByTimeAcrossTheTurnOfASecond) {
  for (auto elapsed = 0ms; elapsed < 2s; ++elapsed) {
    const Instant start = kLastSecondOfYear + elapsed;
    ASSERT_LT(NewRunId(start), NewRunId(start + 1ms));
  }
}

}  // namespace
}  // namespace kw
