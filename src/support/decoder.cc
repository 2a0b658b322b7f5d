#include "support/decoder.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <climits>

namespace kw {
namespace {

// zlib has one code for every fault in the data, and this is its text for a wrong CRC or Adler sum.
std::string_view InPlainWords(std::string_view cause) {
  return cause == "incorrect data check" ? "its checksum does not match" : cause;
}

class ZlibDecoder final : public Decoder {
 public:
  explicit ZlibDecoder(bool is_gzip) : name_(is_gzip ? "gzip" : "zlib") {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + (is_gzip ? kGzipHeader : 0)) != Z_OK)
      throw std::bad_alloc();
  }
  ZlibDecoder(const ZlibDecoder&) = delete;
  ZlibDecoder& operator=(const ZlibDecoder&) = delete;
  ~ZlibDecoder() override { inflateEnd(&stream_); }

 protected:
  Result<bool> Decode(std::string_view& packed, std::span<char> room, size_t& written) override {
    if (ended()) inflateReset(&stream_);
    const auto offered = static_cast<uInt>(std::min<size_t>(packed.size(), INT_MAX));
    const auto space = static_cast<uInt>(std::min<size_t>(room.size(), INT_MAX));
    stream_.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream_.avail_in = offered;
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = space;
    const int code = inflate(&stream_, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream_.avail_in);
    written = space - stream_.avail_out;
    if (code == Z_OK || code == Z_STREAM_END) return code == Z_STREAM_END;
    if (code == Z_BUF_ERROR) return FailAsCut(name_);
    const std::string_view cause = stream_.msg != nullptr ? stream_.msg : zError(code);
    return Fail("the {} stream is corrupt ({})", name_, InPlainWords(cause));
  }

 private:
  std::string_view name_;
  z_stream stream_{};
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    if (!context_) throw std::bad_alloc();
    // clang's bundler and `zstd --long` use windows that pass the default limit of 128 MiB.
    constexpr int kMaxWindowLog = 30;
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kMaxWindowLog);
  }

 protected:
  Result<bool> Decode(std::string_view& packed, std::span<char> room, size_t& written) override {
    ZSTD_inBuffer input{packed.data(), packed.size(), 0};
    ZSTD_outBuffer output{room.data(), room.size(), 0};
    const size_t code = ZSTD_decompressStream(context_.get(), &output, &input);
    packed.remove_prefix(input.pos);
    written = output.pos;
    if (ZSTD_isError(code) != 0)
      return Fail("the zstd stream is corrupt ({})", ZSTD_getErrorName(code));
    if (code != 0 && written == 0 && packed.empty()) return FailAsCut("zstd");
    return code == 0;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<Decoder> Decoder::For(Codec codec) {
  if (codec == Codec::kZstd) return std::make_unique<ZstdDecoder>();
  return std::make_unique<ZlibDecoder>(codec == Codec::kGzip);
}

tl::unexpected<Error> Decoder::FailAsCut(std::string_view codec_name) {
  is_cut_ = true;
  // A wrong bit can also make a decoder run on past the end.
  return Fail("the {} stream is cut or damaged, and ends unchecked", codec_name);
}

Status CheckAfterStreams(std::string_view rest, size_t offset) {
  if (rest.find_first_not_of('\0') == std::string_view::npos) return {};
  return Fail("what follows the compressed stream, from byte {}, is damaged or is something else",
              offset);
}

Status Decoder::Step(std::string_view& packed, std::span<char> room, size_t& written) {
  const size_t offered = packed.size();
  const Result<bool> ended = Decode(packed, room, written);
  taken_ += offered - packed.size();
  if (!ended) return FailAs(ended.error().kind, "{} at byte {}", ended.error().message, taken_);
  ended_ = *ended;
  return {};
}

}  // namespace kw
