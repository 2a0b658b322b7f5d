#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "support/blob.h"
#include "support/decoder.h"
#include "support/result.h"

namespace kw {

enum class StreamFault : uint8_t {
  kNone,
  kCut,      // The rest is missing or cannot be read, and no fault showed in what came before.
  kCorrupt,  // It fails its checksum or cannot be decoded, so any byte that it gave may be wrong.
  kOverLimit,
};

// A file's bytes in order, unpacked if it is gzip or zstd, in constant memory.
class ByteStream {
 public:
  // Gets the share of the file that has been read, from 0 to 1.
  using Progress = std::function<void(double)>;

  static std::unique_ptr<ByteStream> Open(Blob file, uint64_t max_unpacked_bytes,
                                          Progress progress);

  // The number of bytes put in `buffer`; 0 at the end. What precedes a fault is delivered first.
  Result<size_t> Read(char* buffer, size_t size);

  // Passes over the rest. A checksum comes last, so only this shows that what was read is right.
  Status Drain();

  StreamFault fault() const { return fault_; }

 private:
  // Sets `written` even if it fails.
  Status Fill(std::span<char> room, size_t& written);

  Blob file_;
  std::optional<Codec> codec_;
  std::unique_ptr<Decoder> decoder_;  // None for a plain file.
  std::string_view rest_;
  size_t released_ = 0;
  uint64_t allowance_ = 0;
  Progress progress_;
  Status status_;
  StreamFault fault_ = StreamFault::kNone;
};

}  // namespace kw
