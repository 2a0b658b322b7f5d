#include "support/protobuf.h"

#include <llvm/Support/LEB128.h>

#include "support/bytes.h"

namespace kw {
namespace {

// The low three bits of a field's key. The other values are groups, which are obsolete, or unused.
enum class WireType : uint8_t { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };
constexpr int kWireTypeBits = 3;
constexpr uint64_t kWireTypeMask = (1 << kWireTypeBits) - 1;
constexpr uint64_t kLargestTag = (1 << 29) - 1;

Result<uint64_t> TakeVarint(std::string_view& message) {
  if (message.empty()) return Fail("a field is cut short");
  const auto* const begin = reinterpret_cast<const uint8_t*>(message.data());
  unsigned size = 0;
  const char* error = nullptr;
  const uint64_t value = llvm::decodeULEB128(begin, &size, begin + message.size(), &error);
  if (error != nullptr) return Fail("{}", error);
  message.remove_prefix(size);
  return value;
}

template <typename Real>
Result<Real> TakeReal(std::string_view& message) {
  KW_TRY(const Real value, ReadAt<Real>(message, 0, "a field"));
  message.remove_prefix(sizeof(Real));
  return value;
}

}  // namespace

Result<ProtoField> TakeProtoField(std::string_view& message) {
  KW_TRY(const uint64_t key, TakeVarint(message));
  const uint64_t tag = key >> kWireTypeBits;
  if (tag == 0 || tag > kLargestTag) return Fail("a field has the number {}", tag);

  ProtoField field{.tag = static_cast<uint32_t>(tag)};
  switch (static_cast<WireType>(key & kWireTypeMask)) {
    case WireType::kVarint: {
      KW_TRY(field.integer, TakeVarint(message));
      return field;
    }
    case WireType::kFixed64: {
      KW_TRY(field.real, TakeReal<double>(message));
      return field;
    }
    case WireType::kFixed32: {
      KW_TRY(field.real, TakeReal<float>(message));
      return field;
    }
    case WireType::kLengthDelimited: {
      KW_TRY(const uint64_t size, TakeVarint(message));
      KW_TRY(field.bytes, Slice(message, 0, size, "a field"));
      message.remove_prefix(size);
      return field;
    }
  }
  return Fail("field {} has the wire type {}", tag, key & kWireTypeMask);
}

}  // namespace kw
