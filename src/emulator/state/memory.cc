#include "emulator/state/memory.h"

#include <algorithm>

#include "emulator/state/addresses.h"
#include "support/format.h"

namespace kw::emulator {
namespace {

uint64_t Distance(const Memory::Buffer& buffer, uint64_t address) {
  if (address < buffer.address) return buffer.address - address;
  const uint64_t offset = address - buffer.address;
  return offset < buffer.bytes.size() ? 0 : offset - buffer.bytes.size() + 1;
}

}  // namespace

uint64_t Memory::Add(std::string name, std::string bytes, bool is_writable) {
  return Lend(std::move(name), kept_.emplace_back(std::move(bytes)), is_writable);
}

// The lowest multiple of the spacing that leaves half of it free on each side.
uint64_t Memory::FreeAddress(uint64_t bytes) const {
  constexpr uint64_t kMargin = kSpacing / 2;
  uint64_t address = kSpacing;
  const auto avoid = [&](uint64_t start, uint64_t end) {
    if (start < address + bytes + kMargin && end + kMargin > address)
      address = (end + kMargin + kSpacing - 1) / kSpacing * kSpacing;
  };
  for (const Buffer& buffer : buffers_) {
    avoid(kCodeBase, kEndOfOwnRegions);
    avoid(buffer.address, buffer.address + buffer.bytes.size());
  }
  avoid(kCodeBase, kEndOfOwnRegions);
  return address;
}

uint64_t Memory::Lend(std::string name, std::span<char> bytes, bool is_writable) {
  const uint64_t address = FreeAddress(bytes.size());
  Place({.name = std::move(name), .address = address, .bytes = bytes, .is_writable = is_writable});
  return address;
}

void Memory::Place(Buffer buffer) {
  Remove(buffer.address);
  const auto after = std::ranges::upper_bound(buffers_, buffer.address, {}, &Buffer::address);
  buffers_.insert(after, std::move(buffer));
}

void Memory::Remove(uint64_t address) {
  std::erase_if(buffers_, [&](const Buffer& buffer) { return buffer.address == address; });
}

uint64_t Memory::AddressOf(std::string_view name) const {
  const auto found = std::ranges::find(buffers_, name, &Buffer::name);
  return found == buffers_.end() ? 0 : found->address;
}

std::string_view Memory::BytesOf(std::string_view name) const {
  const auto found = std::ranges::find(buffers_, name, &Buffer::name);
  if (found == buffers_.end()) return {};
  return {found->bytes.data(), found->bytes.size()};
}

const Memory::Buffer* Memory::Find(uint64_t address) const {
  const auto after = std::ranges::upper_bound(buffers_, address, {}, &Buffer::address);
  if (after == buffers_.begin()) return nullptr;
  const Buffer& buffer = *(after - 1);
  return buffer.Holds(address, 1) ? &buffer : nullptr;
}

const Memory::Buffer* Memory::Nearest(uint64_t address) const {
  const auto nearest = std::ranges::min_element(
      buffers_, {}, [&](const Buffer& buffer) { return Distance(buffer, address); });
  if (nearest == buffers_.end() || Distance(*nearest, address) > kSpacing / 2) return nullptr;
  return &*nearest;
}

std::string Memory::Describe(uint64_t address) const {
  const Buffer* buffer = Nearest(address);
  if (buffer == nullptr) return Format("address {:#x}, which is in no buffer", address);
  return Format("byte {} of {}, which has {}{}", static_cast<int64_t>(address - buffer->address),
                buffer->name, buffer->bytes.size(), buffer->is_writable ? "" : " and is read-only");
}

}  // namespace kw::emulator
