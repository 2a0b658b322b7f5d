#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "support/compression.h"
#include "support/result.h"

namespace kw {

// Unpacks gzip, zlib or zstd a piece at a time.
class Decoder {
 public:
  static std::unique_ptr<Decoder> For(Codec codec);
  virtual ~Decoder() = default;

  // Takes from the front of `packed`, which is all that is left of the input, and sets `written`
  // even if it fails. A call after the end of a stream starts another.
  Status Step(std::string_view& packed, std::span<char> room, size_t& written);

  bool ended() const { return ended_; }

  // After a failure: whether the input only ran out. Otherwise what was written may be wrong.
  bool is_cut() const { return is_cut_; }

 protected:
  tl::unexpected<Error> FailAsCut(std::string_view codec_name);

  // Whether the stream has ended.
  virtual Result<bool> Decode(std::string_view& packed, std::span<char> room, size_t& written) = 0;

 private:
  uint64_t taken_ = 0;
  bool ended_ = false;
  bool is_cut_ = false;
};

// Checks what follows the last stream of a gzip or zstd file. Zeros are padding, and anything else
// may be a further stream whose header is damaged.
Status CheckAfterStreams(std::string_view rest, size_t offset);

}  // namespace kw
