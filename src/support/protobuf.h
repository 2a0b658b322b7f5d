// Reads the fields of a Protocol Buffers message without its schema. The wire format is described
// at https://protobuf.dev/programming-guides/encoding/.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/result.h"

namespace kw {

// One field. Its wire type decides which of the three values is set.
struct ProtoField {
  uint32_t tag = 0;
  uint64_t integer = 0;
  std::optional<double> real;  // Fields of a fixed width are taken for a float or a double.
  std::string_view bytes;      // Text or a nested message, within the bytes that were read.
};

// Removes the first field from `message`. Fails if that field is cut short or malformed.
Result<ProtoField> TakeProtoField(std::string_view& message);

}  // namespace kw
