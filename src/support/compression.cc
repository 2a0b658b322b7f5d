#include "support/compression.h"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include "support/decoder.h"

namespace kw {
namespace {

using Chunk = std::array<char, size_t{1} << 16>;

// Appends one stream to `out`, and stops early once that passes `stop_bytes`.
Status AppendStream(Decoder& decoder, std::string_view& packed, uint64_t stop_bytes,
                    std::string& out) {
  Chunk chunk;
  do {
    size_t written = 0;
    const Status status = decoder.Step(packed, chunk, written);
    out.append(chunk.data(), written);
    KW_CHECK(status);
  } while (!decoder.ended() && out.size() <= stop_bytes);
  return {};
}

// Likewise for all the streams of a file.
Status AppendFile(Codec codec, std::string_view packed, uint64_t stop_bytes, std::string& out) {
  const std::unique_ptr<Decoder> decoder = Decoder::For(codec);
  const size_t file_bytes = packed.size();
  do {
    KW_CHECK(AppendStream(*decoder, packed, stop_bytes, out));
  } while (out.size() <= stop_bytes && WrapperCodec(packed) == codec);
  if (out.size() > stop_bytes) return {};
  return CheckAfterStreams(packed, file_bytes - packed.size());
}

Status UnpackLz4Block(std::string_view& packed, uint64_t size, std::string& out) {
  // A block cannot be streamed, but the format bounds its ratio.
  constexpr uint64_t kMaxRatio = 256;
  if (size > INT_MAX || packed.size() > INT_MAX || size > packed.size() * kMaxRatio) {
    return Fail("corrupt LZ4 block: {} bytes cannot unpack to {}", packed.size(), size);
  }
  out.resize(size);
  const int count = LZ4_decompress_safe(packed.data(), out.data(), static_cast<int>(packed.size()),
                                        static_cast<int>(size));
  if (count < 0) return Fail("corrupt LZ4 block near byte {}", -count);
  out.resize(count);
  packed = {};
  return {};
}

tl::unexpected<Error> TooLarge(uint64_t max_bytes) {
  return FailAs(ErrorKind::kOverLimit,
                "unpacks to more than the limit of {} MiB; raise it with --max-unpacked-mb",
                max_bytes >> 20);
}

}  // namespace

std::optional<Codec> WrapperCodec(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b\x08")) return Codec::kGzip;
  if (bytes.starts_with("\x28\xb5\x2f\xfd")) return Codec::kZstd;
  // A skippable frame, which pzstd puts before each of the others.
  if (bytes.size() >= 4 && (bytes[0] & 0xf0) == 0x50 && bytes.substr(1, 3) == "\x2a\x4d\x18")
    return Codec::kZstd;
  return std::nullopt;
}

Result<Unpacked> Unpack(Codec codec, std::string_view packed, uint64_t stated_bytes,
                        uint64_t max_bytes) {
  if (stated_bytes > max_bytes) return TooLarge(max_bytes);
  constexpr uint64_t kPlausibleRatio = 64;
  Unpacked result;
  result.bytes.reserve(std::min(stated_bytes, packed.size() * kPlausibleRatio));
  std::string_view rest = packed;
  KW_CHECK(codec == Codec::kLz4Block
               ? UnpackLz4Block(rest, stated_bytes, result.bytes)
               : AppendStream(*Decoder::For(codec), rest, stated_bytes, result.bytes));
  result.packed_bytes = packed.size() - rest.size();
  if (result.bytes.size() != stated_bytes) {
    return Fail("corrupt: the compressed stream holds {} than the {} bytes that its header states",
                result.bytes.size() > stated_bytes ? "more" : "fewer", stated_bytes);
  }
  return result;
}

Result<Blob> UnpackFile(Codec codec, std::string_view packed, uint64_t max_bytes) {
  // Stopping a chunk short keeps the string from doubling once more, past the limit.
  const uint64_t stop_bytes = max_bytes - std::min<uint64_t>(max_bytes / 2, sizeof(Chunk));
  std::string bytes;
  KW_CHECK(AppendFile(codec, packed, stop_bytes, bytes));
  if (bytes.size() > stop_bytes) return TooLarge(max_bytes);
  return Blob(std::move(bytes));
}

std::string Pack(Codec codec, std::string_view bytes) {
  constexpr int kLevel = 3;
  uLongf size =
      codec == Codec::kZstd ? ZSTD_compressBound(bytes.size()) : compressBound(bytes.size());
  std::string packed(size, '\0');
  // Neither can fail with that much room.
  if (codec == Codec::kZstd)
    size = ZSTD_compress(packed.data(), size, bytes.data(), bytes.size(), kLevel);
  else
    compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
              reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), kLevel);
  packed.resize(size);
  return packed;
}

std::string PeekFile(Codec codec, std::string_view packed, uint64_t size) {
  std::string bytes;
  // A damaged stream still shows what it began with.
  [[maybe_unused]] const Status status = AppendFile(codec, packed, size, bytes);
  return bytes;
}

}  // namespace kw
