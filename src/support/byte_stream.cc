#include "support/byte_stream.h"

#include <array>

namespace kw {

std::unique_ptr<ByteStream> ByteStream::Open(Blob file, uint64_t max_unpacked_bytes,
                                             Progress progress) {
  auto stream = std::make_unique<ByteStream>();
  stream->codec_ = WrapperCodec(file.bytes());
  if (stream->codec_) stream->decoder_ = Decoder::For(*stream->codec_);
  stream->rest_ = file.bytes();
  stream->allowance_ = max_unpacked_bytes;
  stream->file_ = std::move(file);
  stream->progress_ = std::move(progress);
  return stream;
}

Status ByteStream::Fill(std::span<char> room, size_t& written) {
  if (!decoder_) {
    written = rest_.copy(room.data(), room.size());
    rest_.remove_prefix(written);
    return {};
  }
  while (written == 0) {
    if (decoder_->ended() && WrapperCodec(rest_) != codec_) {
      Status padded = CheckAfterStreams(rest_, file_.bytes().size() - rest_.size());
      if (!padded) fault_ = StreamFault::kCut;
      return padded;
    }
    if (Status stepped = decoder_->Step(rest_, room, written); !stepped) {
      fault_ = decoder_->is_cut() ? StreamFault::kCut : StreamFault::kCorrupt;
      return stepped;
    }
  }
  if (written > allowance_) {
    written = 0;
    fault_ = StreamFault::kOverLimit;
    return FailAs(ErrorKind::kOverLimit,
                  "it unpacks to more than the limit; raise it with --max-unpacked-mb");
  }
  allowance_ -= written;
  return {};
}

Status ByteStream::Drain() {
  if (!decoder_) return {};
  std::array<char, size_t{1} << 16> chunk;
  for (;;) {
    KW_TRY(const size_t count, Read(chunk.data(), chunk.size()));
    if (count == 0) return {};
  }
}

Result<size_t> ByteStream::Read(char* buffer, size_t size) {
  KW_CHECK(status_);
  size_t written = 0;
  status_ = Fill({buffer, size}, written);
  const size_t taken = file_.bytes().size() - rest_.size();
  file_.ReleaseBefore(taken, released_);
  if (progress_ && taken > 0)
    progress_(static_cast<double>(taken) / static_cast<double>(file_.bytes().size()));
  if (written == 0) KW_CHECK(status_);
  return written;
}

}  // namespace kw
