#include "support/small_floats.h"

#include <gtest/gtest.h>

#include <cmath>

namespace kw {
namespace {

// From IEEE 754, and the table of FP8 formats in AMD's CDNA3 guide.
TEST(SmallFloats, TheEndsOfEachFormat) {
  EXPECT_EQ(DecodeFloat(0x7BFF, kHalf), 65504);
  EXPECT_EQ(DecodeFloat(1, kHalf), 0x1p-24F);
  EXPECT_EQ(DecodeFloat(0x7F, kFp8Fnuz), 240);
  EXPECT_EQ(DecodeFloat(1, kFp8Fnuz), 0x1p-10F);
  EXPECT_EQ(DecodeFloat(0xFF, kBf8Fnuz), -57344);
  EXPECT_TRUE(std::isnan(DecodeFloat(0x80, kBf8Fnuz)));
  EXPECT_EQ(EncodeFloat(65520, kHalf), 0x7C00);
  EXPECT_EQ(EncodeFloat(-1e-9F, kFp8Fnuz), 0);
}

// From the tables of the OCP Microscaling Formats specification.
TEST(SmallFloats, TheEndsOfTheOcpFormats) {
  EXPECT_EQ(DecodeFloat(0x7E, kFp8), 448);
  EXPECT_EQ(DecodeFloat(0x7B, kBf8), 57344);
  EXPECT_EQ(DecodeFloat(0x1F, kFp6), 7.5F);
  EXPECT_EQ(DecodeFloat(0x1F, kBf6), 28);
  EXPECT_EQ(DecodeFloat(0xF, kFp4), -6);
  EXPECT_EQ(EncodeFloat(464, kFp8), 0x7E);
  EXPECT_EQ(EncodeFloat(465, kFp8), 0x7F);
  EXPECT_EQ(EncodeFloat(-INFINITY, kFp8), 0xFF);
  EXPECT_EQ(EncodeFloat(1e9F, kBf8), 0x7C);
  EXPECT_EQ(EncodeFloat(1e9F, kFp4), 0x7);
  EXPECT_EQ(EncodeFloat(-INFINITY, kFp6), 0x3F);
  EXPECT_EQ(EncodeFloat(NAN, kBf6), 0x1F);
}

TEST(SmallFloats, EveryValueSurvivesAndTiesGoToEven) {
  for (const FloatFormat& format :
       {kHalf, kBfloat16, kFp8Fnuz, kBf8Fnuz, kFp8, kBf8, kFp6, kBf6, kFp4}) {
    const uint32_t sign = 1U << (format.bits() - 1);
    for (uint32_t bits = 0; bits + 1 < sign && std::isfinite(DecodeFloat(bits + 1, format));
         ++bits) {
      const double low = DecodeFloat(bits, format);
      ASSERT_EQ(EncodeFloat(static_cast<float>(low), format), bits);
      ASSERT_EQ(EncodeFloat(static_cast<float>((low + DecodeFloat(bits + 1, format)) / 2), format),
                bits + (bits & 1));
    }
  }
}

}  // namespace
}  // namespace kw
