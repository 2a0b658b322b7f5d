#include "emulator/cdna/shared_memory.h"

#include <algorithm>
#include <cstring>

namespace kw::cdna {

void SharedMemory::Reset(size_t bytes, size_t waves) {
  bytes_.assign(bytes, '\xFF');  // NaN in most formats, so that reading unwritten bytes shows.
  waves_ = waves;
  writers_.assign(bytes, Stamp());
  lds_reads_.assign(bytes * waves, 0);
  flat_reads_.clear();
  settled_ = {};
}

void SharedMemory::Settle(uint32_t wave, Progress done) {
  settled_[Stamp::OriginOf(wave, Path::kLds)] = done.lds;
  settled_[Stamp::OriginOf(wave, Path::kDirect)] = done.direct;
  settled_[Stamp::OriginOf(wave, Path::kFlat)] = done.flat;
}

std::optional<uint32_t> SharedMemory::Read(Access access, uint32_t address, uint32_t size,
                                           uint32_t direct_done, void* data) {
  std::memcpy(data, &bytes_[address], size);
  if (access.path == Path::kFlat) flat_reads_.resize(lds_reads_.size());
  std::vector<uint32_t>& reads = access.path == Path::kFlat ? flat_reads_ : lds_reads_;
  std::fill_n(&reads[(access.wave * bytes_.size()) + address], size, access.number);

  Stamp checked;  // Neighbouring bytes mostly have one writer.
  for (uint32_t byte = address; byte < address + size; ++byte) {
    const Stamp writer = writers_[byte];
    if (writer == checked) continue;
    const bool is_in_flight = writer.path() == Path::kDirect && writer.number() > direct_done;
    const bool is_own_and_visible = writer.wave() == access.wave && !is_in_flight;
    if (!is_own_and_visible && !IsSettled(writer)) return writer.wave();
    checked = writer;
  }
  return std::nullopt;
}

inline std::optional<uint32_t> SharedMemory::UnsettledReader(const std::vector<uint32_t>& reads,
                                                             Path path, uint32_t byte,
                                                             uint32_t except_wave) const {
  for (uint32_t wave = 0; wave < waves_; ++wave) {
    const uint32_t last_read = reads[(wave * bytes_.size()) + byte];
    if (wave != except_wave && last_read > settled_[Stamp::OriginOf(wave, path)]) return wave;
  }
  return std::nullopt;
}

std::optional<uint32_t> SharedMemory::Write(Access access, uint32_t address, uint32_t size,
                                            const void* data) {
  const auto* fresh = static_cast<const char*>(data);
  const Stamp stamp(access);
  const bool has_flat_reads = !flat_reads_.empty();
  for (uint32_t byte = address; byte < address + size; ++byte) {
    const Stamp writer = writers_[byte];
    // The fill from Reset is not a value that the kernel can count on.
    const bool was_written = writer != Stamp();
    if (bytes_[byte] == fresh[byte - address] && was_written) continue;
    if (writer.wave() != access.wave && !IsSettled(writer)) return writer.wave();
    if (const auto reader = UnsettledReader(lds_reads_, Path::kLds, byte, access.wave))
      return reader;
    if (has_flat_reads) {
      if (const auto reader = UnsettledReader(flat_reads_, Path::kFlat, byte, access.wave))
        return reader;
    }
    bytes_[byte] = fresh[byte - address];
    writers_[byte] = stamp;
  }
  return std::nullopt;
}

}  // namespace kw::cdna
