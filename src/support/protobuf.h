// Reads the fields of a Protocol Buffers message without its schema. The wire format is described
// at https://protobuf.dev/programming-guides/encoding/. A report has hundreds of thousands of
// fields, so all of this is inline.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace kw {

// One field. Its wire type decides which of the three values is set.
struct ProtoField {
  uint32_t tag = 0;
  uint64_t integer = 0;
  std::optional<double> real;  // Fields of a fixed width are taken for a float or a double.
  std::string_view bytes;      // Text or a nested message, within the bytes that were read.
};

namespace protobuf {

// The low three bits of a field's key. The other values are groups, which are obsolete, or unused.
enum class WireType : uint8_t { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };
inline constexpr int kWireTypeBits = 3;
inline constexpr uint64_t kWireTypeMask = (1 << kWireTypeBits) - 1;
inline constexpr uint64_t kLargestTag = (1 << 29) - 1;

// Seven bits to a byte, lowest first. The top bit says that another byte follows, so 300 is AC 02.
inline std::optional<uint64_t> TakeVarint(std::string_view& message) {
  constexpr int kBitsInByte = 7;
  constexpr uint8_t kMoreFollows = 0x80;
  constexpr int kLastShift = 63;  // The tenth byte has room for one bit.
  uint64_t value = 0;
  for (int shift = 0; !message.empty(); shift += kBitsInByte) {
    const auto byte = static_cast<uint8_t>(message.front());
    message.remove_prefix(1);
    if (shift == kLastShift && byte > 1) return std::nullopt;
    value |= static_cast<uint64_t>(byte & ~kMoreFollows) << shift;
    if ((byte & kMoreFollows) == 0) return value;
  }
  return std::nullopt;
}

template <typename Real>
std::optional<double> TakeReal(std::string_view& message) {
  if (message.size() < sizeof(Real)) return std::nullopt;
  Real value = 0;
  std::memcpy(&value, message.data(), sizeof(Real));
  message.remove_prefix(sizeof(Real));
  return value;
}

}  // namespace protobuf

// Removes the first field from `message`. Empty if that field is cut short or malformed.
inline std::optional<ProtoField> TakeProtoField(std::string_view& message) {
  using protobuf::WireType;
  const std::optional<uint64_t> key = protobuf::TakeVarint(message);
  if (!key) return std::nullopt;
  const uint64_t tag = *key >> protobuf::kWireTypeBits;
  if (tag == 0 || tag > protobuf::kLargestTag) return std::nullopt;

  ProtoField field{.tag = static_cast<uint32_t>(tag)};
  const auto type = static_cast<WireType>(*key & protobuf::kWireTypeMask);
  if (type == WireType::kFixed64 || type == WireType::kFixed32) {
    field.real = type == WireType::kFixed64 ? protobuf::TakeReal<double>(message)
                                            : protobuf::TakeReal<float>(message);
    if (!field.real) return std::nullopt;
    return field;
  }
  // Both of the other types start with a number: the value itself, or a length.
  const std::optional<uint64_t> number = protobuf::TakeVarint(message);
  if (!number) return std::nullopt;
  if (type == WireType::kVarint) {
    field.integer = *number;
    return field;
  }
  if (type != WireType::kLengthDelimited || *number > message.size()) return std::nullopt;
  field.bytes = message.substr(0, *number);
  message.remove_prefix(*number);
  return field;
}

}  // namespace kw
