#include "emulate/host_array.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "emulate/element_type.h"
#include "support/descriptor.h"
#include "support/files.h"
#include "support/output.h"
#include "support/text.h"

namespace kw::emulate {
namespace {

// The emulator keeps buffers 64 GiB apart.
constexpr uint64_t kLargestArrayBytes = uint64_t{32} << 30;

// Gives `array` that many bytes of `descriptor`, or zeros that take no memory until they are used.
Status MapBytes(uint64_t size, const Descriptor& descriptor, HostArray& array) {
  if (size > kLargestArrayBytes) return FailUsage("a buffer can have at most 32 GiB");
  if (size == 0) return {};
  const int flags = descriptor ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor.number(), 0);
  if (start == MAP_FAILED)
    return FailAs(ErrorKind::kSystem, "cannot map {} bytes: {}", Grouped(size), SystemError());
  array.storage = std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); });
  array.bytes = {static_cast<char*>(start), size};
  return {};
}

// SplitMix64, since the standard's distributions differ from one library to the next.
class SplitMix {
 public:
  explicit SplitMix(uint64_t seed) : state_(seed) { state_ = Next(); }

  uint64_t Next() {
    state_ += 0x9E3779B97F4A7C15;
    uint64_t bits = (state_ ^ (state_ >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

 private:
  uint64_t state_;
};

void Fill(HostArray& array, const auto& next_bits) {
  const uint64_t item_bytes = array.layout.item_bytes;
  for (size_t at = 0; at < array.bytes.size(); at += item_bytes) {
    const uint64_t bits = next_bits();
    std::memcpy(&array.bytes[at], &bits, item_bytes);
  }
}

// From `low`, up to but without `high`.
struct RandomRange {
  std::string_view low;
  std::string_view high;
};

Status FillWithFloats(const ElementType& type, const ElementType& wide, RandomRange range,
                      SplitMix& random, HostArray& array) {
  KW_CHECK(ParseAs(type, range.low));
  KW_CHECK(ParseAs(type, range.high));
  const auto low = std::bit_cast<double>(ParseAs(wide, range.low).value_or(0));
  const auto high = std::bit_cast<double>(ParseAs(wide, range.high).value_or(0));
  const double width = high - low;
  if (!std::isfinite(width) || width <= 0) return FailUsage("its range is empty or not finite");
  // Rounding must not take a value out of the range.
  const double least = RoundUpTo(type, low);
  const double most = RoundDownTo(type, std::nextafter(high, low));
  if (std::isunordered(least, most) || least > most)
    return FailUsage("its range holds no {}", type.name);
  // A draw has as many bits as the type can tell apart around 1.
  const auto draw = [&](int bits) { return random.Next() >> (64 - bits); };
  const auto value_of = [&](uint64_t drawn, int bits) {
    return std::clamp(low + (width * std::ldexp(static_cast<double>(drawn), -bits)), least, most);
  };
  if (type.bytes == sizeof(double)) {
    constexpr int kBits = 53;
    Fill(array, [&] { return std::bit_cast<uint64_t>(value_of(draw(kBits), kBits)); });
  } else if (type.bytes == sizeof(float)) {
    constexpr int kBits = 24;
    Fill(array,
         [&] { return std::bit_cast<uint32_t>(static_cast<float>(value_of(draw(kBits), kBits))); });
  } else {
    // APFloat is slow, so each draw is converted once.
    constexpr int kBits = 16;
    std::vector<std::optional<uint16_t>> converted(1 << kBits);
    Fill(array, [&] {
      const uint64_t drawn = draw(kBits);
      if (!converted[drawn]) converted[drawn] = TruncateTo(type, value_of(drawn, kBits));
      return *converted[drawn];
    });
  }
  return {};
}

Status FillWithIntegers(const ElementType& type, RandomRange range, SplitMix& random,
                        HostArray& array) {
  const std::optional<int64_t> low = ParseInteger(range.low);
  const std::optional<int64_t> high = ParseInteger(range.high);
  if (!low || !high) return FailUsage("a range of {} needs whole numbers", type.name);
  if (*low >= *high) return FailUsage("its range is empty; the upper end is not part of it");
  KW_CHECK(ParseAs(type, std::to_string(*low)));
  KW_CHECK(ParseAs(type, std::to_string(*high - 1)));
  const uint64_t width = static_cast<uint64_t>(*high) - static_cast<uint64_t>(*low);
  Fill(array, [&] { return static_cast<uint64_t>(*low) + (random.Next() % width); });
  return {};
}

Result<RandomRange> RangeOf(const ElementType& type, std::optional<std::string_view> typed) {
  if (typed && !Contains(*typed, ".."))
    return FailUsage("a range is written as in 0..256 or -0.5..0.5");
  if (typed) return RandomRange{Before(*typed, ".."), After(*typed, "..")};
  if (type.is_float()) return RandomRange{"-1", "1"};
  return RandomRange{"0", type.kind == ElementType::Kind::kBool ? "2" : "128"};
}

// Returns how many bytes it takes.
Result<uint64_t> ParseShape(std::string_view typed, ArrayLayout& layout) {
  uint64_t bytes = layout.item_bytes;
  const std::string text = Replaced(Lowercase(typed), "×", "x");
  for (const std::string_view part : Split(text, 'x')) {
    const std::optional<int64_t> extent = ParseInteger(Trim(part));
    if (!extent || *extent < 0)
      return FailUsage("'{}' is not a shape, such as 1024 or 256x64", typed);
    layout.shape.push_back(*extent);
    if (__builtin_mul_overflow(bytes, static_cast<uint64_t>(*extent), &bytes)) bytes = UINT64_MAX;
  }
  return bytes;
}

}  // namespace

Result<HostArray> HostArray::FromNpy(const std::string& path) {
  KW_TRY(const Blob contents, ReadFile(path));
  KW_TRY(const NpyFile file, NpyFile::Parse(contents.bytes()));
  HostArray array{.layout = file.layout, .was_reordered = file.is_fortran_order};
  KW_CHECK(MapBytes(file.data.size(), Descriptor(), array));
  file.CopyTo(array.bytes);
  return array;
}

Result<HostArray> HostArray::Mapped(const std::string& path) {
  const Descriptor descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!descriptor || fstat(descriptor.number(), &status) != 0)
    return FailAs(ErrorKind::kSystem, "cannot open it to read and write: {}", SystemError());
  if (!S_ISREG(status.st_mode)) return Fail("only a regular file can be mapped");
  const auto size = static_cast<uint64_t>(status.st_size);
  HostArray array{.layout = {.dtype = "'|u1'", .shape = {size}}};
  KW_CHECK(MapBytes(size, descriptor, array));
  return array;
}

bool HostArray::IsRecipe(std::string_view text) {
  return Contains(text, ":") && IsOneOf(Lowercase(Before(text, ":")), {"zeros", "ones", "random"});
}

Result<HostArray> HostArray::Generate(std::string_view recipe, uint64_t seed,
                                      const AmdTarget& target) {
  const std::vector<std::string_view> parts = Split(recipe, ':');
  const std::string filling = Lowercase(parts.front());
  const bool has_range = filling == "random" && parts.size() == 4;
  if (parts.size() != 3 && !has_range)
    return FailUsage("expected {0}:TYPE:SHAPE, as in {0}:f32:256x64", filling);
  const ElementType* type = FindElementType(Trim(parts[1]), target);
  if (type == nullptr)
    return FailUsage("'{}' is not a type; the types are {}", parts[1], ElementTypeNames());

  HostArray array{.layout = {.dtype = Format("'{}'", type->npy_type),
                             .item_bytes = static_cast<uint64_t>(type->bytes)}};
  KW_TRY(const uint64_t size, ParseShape(parts[2], array.layout));
  KW_CHECK(MapBytes(size, Descriptor(), array));
  if (filling == "ones") {
    KW_TRY(const uint64_t one, ParseAs(*type, "1"));
    Fill(array, [one] { return one; });
  }
  if (filling != "random") return array;
  KW_TRY(const RandomRange range,
         RangeOf(*type, has_range ? std::optional(parts[3]) : std::nullopt));
  SplitMix random(seed);
  KW_CHECK(type->is_float()
               ? FillWithFloats(*type, *FindElementType("f64", target), range, random, array)
               : FillWithIntegers(*type, range, random, array));
  return array;
}

Status HostArray::SaveAsNpy(const std::string& path) const {
  constexpr size_t kPieceBytes = size_t{1} << 20;
  KW_TRY(Output output, Output::Open(path));
  output.Write(NpyHeader(layout));
  // In pieces, since the output copies what it is given.
  const std::string_view all(bytes.data(), bytes.size());
  for (size_t start = 0; start < all.size(); start += kPieceBytes)
    output.Write(all.substr(start, kPieceBytes));
  return output.Commit();
}

}  // namespace kw::emulate
