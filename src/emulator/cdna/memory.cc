#include "emulator/cdna/memory.h"

#include <algorithm>

#include "support/format.h"

namespace kw::cdna {

uint64_t Memory::Add(std::string name, std::string bytes, bool is_writable) {
  buffers_.push_back({std::move(name), std::move(bytes), is_writable});
  return buffers_.size() << kSpacingBits;
}

uint64_t Memory::AddressOf(std::string_view name) const {
  const auto found = std::ranges::find(buffers_, name, &Buffer::name);
  return found == buffers_.end()
             ? 0
             : static_cast<uint64_t>(found - buffers_.begin() + 1) << kSpacingBits;
}

std::string Memory::Describe(uint64_t address) const {
  // Rounded, so that an address just before a buffer is a negative offset in it.
  const uint64_t nearest = (address + (uint64_t{1} << (kSpacingBits - 1))) >> kSpacingBits;
  if (nearest - 1 >= buffers_.size())
    return Format("address {:#x}, which is in no buffer", address);
  const Buffer& buffer = buffers_[nearest - 1];
  return Format("byte {} of {}, which has {}{}",
                static_cast<int64_t>(address - (nearest << kSpacingBits)), buffer.name,
                buffer.bytes.size(), buffer.is_writable ? "" : " and is read-only");
}

}  // namespace kw::cdna
