#include "emulator/state/write_log.h"

#include <algorithm>

#include "emulator/state/constant_size.h"

namespace kw::emulator {
namespace {

// Overlaps are judged by blocks of this many bytes. A false one costs only speed.
constexpr uint64_t kBlockBytes = 64;

// Scattered stores are mostly of one lane's few bytes, for which a call of memcpy costs more than
// the copy.
KW_INLINE void CopyBytes(void* to, const void* from, uint32_t size) {
  WithConstantSize(size, [&](auto bytes) { std::memcpy(to, from, bytes); });
}

}  // namespace

void WriteLog::Store(const Memory::Buffer& buffer, uint64_t address, const void* data,
                     uint32_t size) {
  char* place = buffer.At(address);
  if (is_direct_) return Put(place, data, size);
  Extend(buffer, address, size);
  Append(data, size);
  const Entry entry{.place = place, .address = address, .size = size};
  if (!JoinLast(entry)) entries_.push_back(entry);
}

uint64_t WriteLog::Update(const Memory::Buffer& buffer, uint64_t address,
                          const AtomicUpdate& update, uint32_t size) {
  char* place = buffer.At(address);
  if (is_direct_) return Apply(place, update, size);
  Extend(buffer, address, size);
  const AtomicHeader header{.function = update.function, .compare = update.compare};
  const Entry entry{.place = place,
                    .address = address,
                    .size = size,
                    .atomic_bytes = static_cast<uint8_t>(size),
                    .has_header = header != last_header_};
  if (entry.has_header) Append(&header, sizeof header);
  last_header_ = header;
  if (entry.has_header || !JoinLast(entry)) entries_.push_back(entry);
  Append(&update.data, size);
  return 0;
}

// Lengthens the last entry, if `next` continues it and it is not indexed yet.
inline bool WriteLog::JoinLast(const Entry& next) {
  if (entries_.size() == indexed_entries_) return false;
  Entry& last = entries_.back();
  const bool is_adjacent =
      last.address + last.size == next.address && last.place + last.size == next.place;
  if (!is_adjacent || last.atomic_bytes != next.atomic_bytes) return false;
  last.size += next.size;
  return true;
}

inline void WriteLog::Extend(const Memory::Buffer& buffer, uint64_t address, uint32_t size) {
  auto extent = std::ranges::find(extents_, &buffer, &Extent::buffer);
  if (extent == extents_.end()) extent = extents_.insert(extent, {.buffer = &buffer});
  extent->start = std::min(extent->start, address);
  extent->end = std::max(extent->end, address + size);
}

inline void WriteLog::Append(const void* data, uint32_t size) {
  if (size > data_.size() - data_bytes_) data_.resize(2 * (data_bytes_ + size));
  CopyBytes(&data_[data_bytes_], data, size);
  data_bytes_ += size;
}

bool WriteLog::MeetsAnExtent(const LaneRanges& ranges) const {
  bool meets = false;
  for (const Extent& extent : extents_) {
    if (ranges.buffer != nullptr && ranges.buffer != extent.buffer) continue;
    ForEachLane(ranges.reaching(), [&](int lane) {
      const uint64_t start = ranges.addresses[lane];
      meets |= start < extent.end && start + ranges.bytes > extent.start;
    });
  }
  return meets;
}

bool WriteLog::Overlaps(const LaneRanges& ranges) {
  if (!MeetsAnExtent(ranges)) return false;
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
  WithConstantSize(size, [&](auto bytes) {
    if (std::memcmp(place, data, bytes) == 0) return;
    std::memcpy(place, data, bytes);
    ++changes_;
  });
}

uint64_t WriteLog::Apply(char* place, const AtomicUpdate& update, uint32_t size) {
  uint64_t old = 0;
  CopyBytes(&old, place, size);
  const uint64_t updated = update.function(old, update.data, update.compare);
  Put(place, &updated, size);
  return old;
}

void WriteLog::CommitAtomics(const Entry& entry, AtomicHeader header, const char* operands) {
  AtomicUpdate update{.function = header.function, .compare = header.compare};
  for (uint32_t offset = 0; offset < entry.size; offset += entry.atomic_bytes) {
    CopyBytes(&update.data, operands + offset, entry.atomic_bytes);
    Apply(entry.place + offset, update, entry.atomic_bytes);
  }
}

void WriteLog::Commit() {
  const char* data = data_.data();
  AtomicHeader header;
  for (const Entry& entry : entries_) {
    if (entry.has_header) {
      std::memcpy(&header, data, sizeof header);
      data += sizeof header;
    }
    if (entry.atomic_bytes != 0)
      CommitAtomics(entry, header, data);
    else
      Put(entry.place, data, entry.size);
    data += entry.size;
  }
  last_header_ = {};
  entries_.clear();
  data_bytes_ = 0;
  extents_.clear();
  if (indexed_entries_ > 0) written_blocks_.clear();
  indexed_entries_ = 0;
}

}  // namespace kw::emulator
