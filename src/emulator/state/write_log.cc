#include "emulator/state/write_log.h"

#include <algorithm>

namespace kw::emulator {
namespace {

// Overlaps are judged by blocks of this many bytes. A false one costs only speed.
constexpr uint64_t kBlockBytes = 64;

}  // namespace

void WriteLog::Store(const Memory::Buffer& buffer, uint64_t address, const void* data,
                     uint32_t size) {
  char* place = buffer.At(address);
  if (is_direct_) return Put(place, data, size);
  Append(buffer, data, size);
  if (entries_.size() > indexed_entries_) {
    Entry& last = entries_.back();
    const bool continues_last =
        last.address + last.size == address && last.place + last.size == place;
    if (continues_last && !last.is_atomic) {
      last.size += size;
      return;
    }
  }
  entries_.push_back({.place = place, .address = address, .size = size});
}

uint64_t WriteLog::Update(const Memory::Buffer& buffer, uint64_t address,
                          const AtomicUpdate& update, uint32_t size) {
  char* place = buffer.At(address);
  if (is_direct_) return Apply(place, update, size);
  Append(buffer, &update, sizeof update);
  entries_.push_back({.place = place, .address = address, .size = size, .is_atomic = true});
  return 0;
}

void WriteLog::Append(const Memory::Buffer& buffer, const void* data, size_t size) {
  if (!HasWritten(&buffer)) written_buffers_.push_back(&buffer);
  const auto* bytes = static_cast<const char*>(data);
  data_.insert(data_.end(), bytes, bytes + size);
}

bool WriteLog::HasWritten(const Memory::Buffer* buffer) const {
  return std::ranges::find(written_buffers_, buffer) != written_buffers_.end();
}

bool WriteLog::Overlaps(const LaneRanges& ranges) {
  if (entries_.empty()) return false;
  if (ranges.buffer != nullptr && !HasWritten(ranges.buffer)) return false;
  for (; indexed_entries_ < entries_.size(); ++indexed_entries_) {
    const Entry& entry = entries_[indexed_entries_];
    const uint64_t last_block = (entry.address + entry.size - 1) / kBlockBytes;
    for (uint64_t block = entry.address / kBlockBytes; block <= last_block; ++block)
      written_blocks_.insert(block);
  }
  bool overlaps = false;
  uint64_t checked_block = UINT64_MAX;  // Neighbouring lanes mostly share one.
  ForEachLane(ranges.reaching(), [&](int lane) {
    const uint64_t start = ranges.addresses[lane];
    for (const uint64_t block : {start / kBlockBytes, (start + ranges.bytes - 1) / kBlockBytes}) {
      if (block != checked_block && written_blocks_.contains(block)) overlaps = true;
      checked_block = block;
    }
  });
  return overlaps;
}

void WriteLog::Put(char* place, const void* data, uint32_t size) {
  if (std::memcmp(place, data, size) == 0) return;
  std::memcpy(place, data, size);
  ++changes_;
}

uint64_t WriteLog::Apply(char* place, const AtomicUpdate& update, uint32_t size) {
  uint64_t old = 0;
  std::memcpy(&old, place, size);
  const uint64_t updated = update.function(old, update.data, update.compare);
  Put(place, &updated, size);
  return old;
}

void WriteLog::Commit() {
  const char* data = data_.data();
  for (const Entry& entry : entries_) {
    if (entry.is_atomic) {
      AtomicUpdate update;
      std::memcpy(&update, data, sizeof update);
      Apply(entry.place, update, entry.size);
      data += sizeof update;
    } else {
      Put(entry.place, data, entry.size);
      data += entry.size;
    }
  }
  entries_.clear();
  data_.clear();
  written_buffers_.clear();
  if (indexed_entries_ > 0) written_blocks_.clear();
  indexed_entries_ = 0;
}

}  // namespace kw::emulator
