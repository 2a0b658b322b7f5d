#include "support/protobuf.h"

#include <gmock/gmock.h>

namespace kw {
namespace {

using namespace std::string_view_literals;

// The first two fields are the examples of the format's guide.
TEST(Protobuf, ReadsEachWireType) {
  std::string_view message =
      "\x08\x96\x01"
      "\x12\x07testing"
      "\x19\0\0\0\0\0\0\xf8\x3f"
      "\x25\0\0\x20\xc0"
      "\x80\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"sv;
  EXPECT_EQ(TakeProtoField(message).value().integer, 150U);
  EXPECT_EQ(TakeProtoField(message).value().bytes, "testing");
  EXPECT_EQ(TakeProtoField(message).value().real, 1.5);
  EXPECT_EQ(TakeProtoField(message).value().real, -2.5);
  const ProtoField last = TakeProtoField(message).value();
  EXPECT_EQ(last.tag, 16U);
  EXPECT_EQ(last.integer, UINT64_MAX);
  EXPECT_TRUE(message.empty());
}

TEST(Protobuf, RefusesMalformedFields) {
  for (std::string_view message : {
           ""sv,
           "\x08"sv,                                          // No value.
           "\x08\x96"sv,                                      // Half of a varint.
           "\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x7f"sv,  // More than 64 bits.
           "\x12\x08testing"sv,                               // Longer than the message.
           "\x12\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"sv,  // A length that would wrap.
           "\x19\0\0\0\0"sv,                                  // Half of a double.
           "\x00\x01"sv,                                      // Field number 0.
           "\x80\x80\x80\x80\x10\x01"sv,                      // Field number 2^29.
           "\x0b"sv,                                          // A group.
       }) {
    const std::string shown = testing::PrintToString(message);
    EXPECT_FALSE(TakeProtoField(message).has_value()) << shown;
  }
}

}  // namespace
}  // namespace kw
