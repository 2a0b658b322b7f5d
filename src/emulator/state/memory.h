#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kw::emulator {

// Global memory: named buffers, with nothing between them.
class Memory {
 public:
  struct Buffer {
    bool Holds(uint64_t start, uint64_t size) const {
      const uint64_t offset = start - address;
      return offset <= bytes.size() && size <= bytes.size() - offset;
    }
    char* At(uint64_t start) const { return bytes.data() + (start - address); }

    std::string name;
    uint64_t address = 0;
    std::span<char> bytes;
    bool is_writable = false;
  };

  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  // These return its address, which is so far from the others that no stray index leads from one
  // buffer into another. The first keeps the bytes, and the second uses the caller's.
  uint64_t Add(std::string name, std::string bytes, bool is_writable);
  uint64_t Lend(std::string name, std::span<char> bytes, bool is_writable);

  // At an address of the caller's choice, in place of any buffer that starts there.
  void Place(Buffer buffer);
  void Remove(uint64_t address);

  // 0 if there is none.
  uint64_t AddressOf(std::string_view name) const;
  std::string_view BytesOf(std::string_view name) const;

  // The one that `address` is in, or null. It stays valid until a buffer is added or removed.
  const Buffer* Find(uint64_t address) const;

  // Of an address that may lie outside it. Null if no buffer is anywhere near.
  const Buffer* Nearest(uint64_t address) const;

  // "byte 96 of d, which has 64".
  std::string Describe(uint64_t address) const;

 private:
  static constexpr uint64_t kSpacing = uint64_t{1} << 36;

  uint64_t FreeAddress(uint64_t bytes) const;

  std::vector<Buffer> buffers_;  // By address.
  std::deque<std::string> kept_;
};

}  // namespace kw::emulator
