// What one --arg stands for: the bytes that it puts among the kernel's arguments.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "emulate/buffers.h"
#include "emulate/signature.h"

namespace kw::emulate {

struct EncodedValue {
  std::string bytes;
  uint64_t alignment = 1;
  bool has_placed_fields = false;  // Then it need not fill its argument.
};

// Whether it has the form @OFFSET=VALUE.
inline bool IsPlaced(std::string_view text) { return text.starts_with('@'); }

class ArgumentEncoder {
 public:
  // `lds_bytes` is what the workgroup has so far. The other two outlive this.
  ArgumentEncoder(const AmdTarget& target, uint64_t seed, int64_t lds_bytes, LaunchBuffers& buffers)
      : target_(target), seed_(seed), lds_bytes_(lds_bytes), buffers_(buffers) {}

  // The result has the parameter's size. An error names the argument.
  Result<std::string> Encode(std::string_view text, const KernelParameter& parameter,
                             size_t number);

  // All of a kernel's arguments, as the fields of a C struct. An error names the argument.
  Result<EncodedValue> EncodeAsStruct(const std::vector<std::string>& texts);

  int64_t lds_bytes() const { return lds_bytes_; }  // With what lds:BYTES has taken.
  std::vector<std::string> Notes() const;

 private:
  // `parameter` is null for a field, of which nothing is known.
  struct ValueSlot {
    BufferOwner owner;
    const KernelParameter* parameter = nullptr;
  };

  Result<EncodedValue> EncodeValue(std::string_view text, const ValueSlot& slot);
  Result<EncodedValue> EncodeNumber(std::string_view text, const ValueSlot& slot);
  Result<EncodedValue> EncodeFile(const std::string& path, const ValueSlot& slot);
  Result<EncodedValue> EncodeBuffer(std::string_view given, HostArray array, const ValueSlot& slot);
  Result<EncodedValue> EncodeFields(std::string_view list, const BufferOwner& owner);
  Result<EncodedValue> AllocateLds(std::string_view bytes);
  Status AppendField(std::string_view text, const BufferOwner& owner, EncodedValue& record);

  const AmdTarget& target_;
  uint64_t seed_;
  int64_t lds_bytes_;
  LaunchBuffers& buffers_;
  std::vector<std::string> notes_;
  std::vector<std::string> untyped_integers_;  // The numbers of those that could be floats.
};

}  // namespace kw::emulate
