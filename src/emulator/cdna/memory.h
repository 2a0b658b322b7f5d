#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

namespace kw::cdna {

// Global memory: buffers so far apart that no stray address leads from one into another.
class Memory {
 public:
  struct Buffer {
    std::string name;
    std::string bytes;
    bool is_writable = false;
  };

  // Returns its address.
  uint64_t Add(std::string name, std::string bytes, bool is_writable);

  // 0 if there is none.
  uint64_t AddressOf(std::string_view name) const;
  const std::string& BytesOf(std::string_view name) const {
    return buffers_[(AddressOf(name) >> kSpacingBits) - 1].bytes;
  }

  // Null unless all of it lies in one buffer that allows the access.
  char* Find(uint64_t address, uint64_t size, bool writes) {
    const uint64_t index = (address >> kSpacingBits) - 1;
    if (index >= buffers_.size()) return nullptr;
    Buffer& buffer = buffers_[index];
    const uint64_t offset = address & ((uint64_t{1} << kSpacingBits) - 1);
    if (offset + size > buffer.bytes.size() || (writes && !buffer.is_writable)) return nullptr;
    return buffer.bytes.data() + offset;
  }

  // "byte 96 of d, which has 64".
  std::string Describe(uint64_t address) const;

 private:
  // Buffer number i starts at (i + 1) << kSpacingBits. Address 0 is in none, since its index wraps.
  static constexpr int kSpacingBits = 36;

  std::deque<Buffer> buffers_;
};

}  // namespace kw::cdna
