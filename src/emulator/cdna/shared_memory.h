// A workgroup's LDS, and the search for races in it.
//
// Each byte remembers its last write, and its last read by each wave, by the number of the
// instruction that did it. Another wave's access is safely in the past, or "settled", only if that
// wave had waited for it and both then passed a barrier. So the result does not depend on the order
// in which the waves happen to run here, but for the exception at Write:
//
//   wave 0: ds_write (number 1); s_barrier                          wave 1: s_barrier; ds_read
//     a race: wave 0 came to the barrier with nothing done
//   wave 0: ds_write (number 1); s_waitcnt lgkmcnt(0); s_barrier    wave 1: s_barrier; ds_read
//     safe: wave 0's accesses are settled up to number 1
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kw::cdna {

class SharedMemory {
 public:
  static constexpr int kMostWaves = 16;

  // The ways to LDS. A wave numbers its instructions on each path from 1. A wait may finish those
  // of one path and not those of another, so progress is kept for each path.
  enum class Path : uint8_t {
    kLds,     // ds_*
    kDirect,  // A buffer load into LDS.
    kFlat,
  };

  struct Access {
    uint32_t wave = 0;
    Path path = Path::kLds;
    uint32_t number = 0;
  };

  // A number on each path.
  struct Progress {
    uint32_t lds = 0;
    uint32_t direct = 0;
    uint32_t flat = 0;
  };

  void Reset(size_t bytes, size_t waves);
  size_t size() const { return bytes_.size(); }

  // At a barrier: the instructions of `wave` up to these numbers are done.
  void Settle(uint32_t wave, Progress done);

  // These give the wave that the access races with, if any. The range must be within size().
  //
  // `direct_done` is the number of the last load on Path::kDirect that the reading wave has waited
  // for. A wave races with itself if it reads what a later one brings.
  std::optional<uint32_t> Read(Access access, uint32_t address, uint32_t size, uint32_t direct_done,
                               void* data);

  // Writing the value that a byte already has is neither checked nor remembered, so that waves may
  // all store one value. That can hide a race. Say a byte holds 5, and with no barrier between them
  // one wave writes 5 and another 7. The race is found only if the write of 7 runs first here.
  std::optional<uint32_t> Write(Access access, uint32_t address, uint32_t size, const void* data);

 private:
  // An Access in one word, since there is one for each byte. From the top: number, path and wave.
  // The last two are its "origin". Stamp() has number 0, which is no access and is always settled.
  // The number has 26 bits and is not checked for overflow, since by default a wave is stopped far
  // sooner (`most_instructions` in emulator.h).
  class Stamp {
   public:
    static constexpr int kWaveBits = 4;
    static constexpr int kPathBits = 2;
    static constexpr int kOriginBits = kWaveBits + kPathBits;

    Stamp() = default;
    explicit Stamp(Access access)
        : bits_((access.number << kOriginBits) | OriginOf(access.wave, access.path)) {}

    static uint32_t OriginOf(uint32_t wave, Path path) {
      return (static_cast<uint32_t>(path) << kWaveBits) | wave;
    }
    uint32_t origin() const { return bits_ & ((1U << kOriginBits) - 1); }
    uint32_t wave() const { return bits_ & ((1U << kWaveBits) - 1); }
    Path path() const { return static_cast<Path>(origin() >> kWaveBits); }
    uint32_t number() const { return bits_ >> kOriginBits; }
    bool operator==(const Stamp&) const = default;

   private:
    uint32_t bits_ = 0;
  };

  bool IsSettled(Stamp stamp) const { return stamp.number() <= settled_[stamp.origin()]; }
  std::optional<uint32_t> UnsettledReader(const std::vector<uint32_t>& reads, Path path,
                                          uint32_t byte, uint32_t except_wave) const;

  std::string bytes_;
  size_t waves_ = 0;
  std::vector<Stamp> writers_;  // For each byte.
  // For each wave and byte, the number of the last read. Flat reads are rare, and their table is
  // empty until the first.
  std::vector<uint32_t> lds_reads_, flat_reads_;
  std::array<uint32_t, size_t{1} << Stamp::kOriginBits> settled_{};  // By origin.
};

}  // namespace kw::cdna
