#include "eval/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

namespace kw {
namespace {

// The ranks are those of the sign test's tables.
TEST(Statistics, TheMediansIntervalHasTheTabulatedRanks) {
  for (const auto& [count, low] :
       {std::pair{6, 1}, {10, 2}, {20, 6}, {30, 10}, {100, 40}, {2000, 956}}) {
    std::vector<double> ranks(count);
    std::iota(ranks.begin(), ranks.end(), 1);
    const Estimate median = MedianEstimate(ranks);
    EXPECT_EQ(median.value, (count + 1) / 2.0);
    EXPECT_EQ(median.low, low);
    EXPECT_EQ(median.high, count + 1 - low);
  }
}

TEST(Statistics, IndependentErrorsAddInQuadrature) {
  const Estimate wide = Widened({1, std::exp(-0.03), 1}, std::expm1(0.04));
  EXPECT_NEAR(wide.low, std::exp(-0.05), 1e-12);
  EXPECT_NEAR(wide.high, std::exp(0.04), 1e-12);
}

TEST(Statistics, TheIntervalCoversTheTruthUnderDriftAndOutliers) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the cases must repeat.
  std::exponential_distribution<double> delay(10);
  int covered = 0;
  for (int run = 0; run < 1000; ++run) {
    std::vector<double> slow;
    std::vector<double> fast;
    for (int i = 0; i < 40; ++i) {
      const auto noisy = [&] {
        return (1 + (i / 20.0)) * (1 + delay(random)) * (random() % 20 == 0 ? 9 : 1);
      };
      slow.push_back(1.5 * noisy());
      fast.push_back(noisy());
    }
    const Estimate ratio = PairedRatio(slow, fast);
    covered += ratio.low <= 1.5 && 1.5 <= ratio.high ? 1 : 0;
    EXPECT_EQ(JudgeSpeed(ratio), SpeedVerdict::kFaster);
  }
  EXPECT_NEAR(covered, 962, 20);
}

TEST(Statistics, IndependentErrorsAddAsSquares) {
  const Estimate mean = GeometricMean({{1, std::exp(-0.3), 1}, {4, 4 * std::exp(-0.4), 4}});
  EXPECT_DOUBLE_EQ(mean.value, 2);
  EXPECT_DOUBLE_EQ(mean.low, 2 * std::exp(-0.25));
  EXPECT_DOUBLE_EQ(Ratio({6, 3, 6}, {2, 2, 2}).low, 1.5);
}

}  // namespace
}  // namespace kw
