// A .npy file is a magic string, a version, the length of a header, the header, and the items. The
// header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (256, 64), }
//
// For records, 'descr' is a list of (name, type) or (name, type, shape), with padding as fields of
// no name. So the size of a record is the sum of its fields'.
#include "emulate/npy.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "support/bytes.h"
#include "support/encoding.h"
#include "support/text.h"

namespace kw::emulate {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int kDeepestLiteral = 16;

// A Python literal. The items of a dictionary are its keys and values in turn.
struct PythonLiteral {
  std::string_view text;  // All of it, as it is written.
  bool is_string = false;
  bool is_container = false;
  std::vector<PythonLiteral> items;

  std::string_view unquoted() const { return is_string ? text.substr(1, text.size() - 2) : ""; }
};

tl::unexpected<Error> DamagedHeader(std::string_view rest) {
  constexpr size_t kShownBytes = 24;
  return Fail("its header is damaged at '{}'", Printable(rest.substr(0, kShownBytes)));
}

Result<PythonLiteral> TakeLiteral(std::string_view& rest, int depth);

Status TakeItems(std::string_view& rest, char closer, int depth, PythonLiteral& container) {
  rest.remove_prefix(1);
  for (rest = Trim(rest); !rest.starts_with(closer); rest = Trim(rest)) {
    KW_TRY(container.items.emplace_back(), TakeLiteral(rest, depth + 1));
    rest = Trim(rest);
    const bool is_separated = Consume(rest, ",") || Consume(rest, ":");
    if (!is_separated && !rest.starts_with(closer)) return DamagedHeader(rest);
  }
  rest.remove_prefix(1);
  return {};
}

Result<PythonLiteral> TakeLiteral(std::string_view& rest, int depth) {
  constexpr std::string_view kOpeners = "([{";
  constexpr std::string_view kClosers = ")]}";
  if (rest.empty() || depth > kDeepestLiteral) return DamagedHeader(rest);
  const char* const start = rest.data();
  PythonLiteral literal;
  if (const size_t bracket = kOpeners.find(rest.front()); bracket != std::string_view::npos) {
    literal.is_container = true;
    KW_CHECK(TakeItems(rest, kClosers[bracket], depth, literal));
  } else if (rest.front() == '\'' || rest.front() == '"') {
    size_t end = 1;
    while (end < rest.size() && rest[end] != rest.front()) end += rest[end] == '\\' ? 2 : 1;
    if (end >= rest.size()) return DamagedHeader(rest);
    literal.is_string = true;
    rest.remove_prefix(end + 1);
  } else {
    const size_t length = std::ranges::find_if_not(rest, IsWordCharacter) - rest.begin();
    if (length == 0) return DamagedHeader(rest);
    rest.remove_prefix(length);
  }
  literal.text = std::string_view(start, rest.data() - start);
  return literal;
}

Result<const PythonLiteral*> EntryOf(const PythonLiteral& dictionary, std::string_view key) {
  for (size_t i = 0; i + 1 < dictionary.items.size(); i += 2) {
    if (dictionary.items[i].unquoted() == key) return &dictionary.items[i + 1];
  }
  return Fail("its header has no '{}'", key);
}

Result<std::vector<uint64_t>> ShapeOf(const PythonLiteral& tuple) {
  if (!tuple.is_container) return DamagedHeader(tuple.text);
  std::vector<uint64_t> shape;
  shape.reserve(tuple.items.size());
  for (const PythonLiteral& item : tuple.items) {
    // Python 2 wrote 256L.
    const std::optional<int64_t> extent = ParseInteger(Before(item.text, "L"));
    if (!extent || *extent < 0) return DamagedHeader(item.text);
    shape.push_back(*extent);
  }
  return shape;
}

Result<uint64_t> BytesOfItems(uint64_t item_bytes, const std::vector<uint64_t>& shape) {
  uint64_t bytes = item_bytes;
  for (const uint64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > INT64_MAX)
      return Fail("its header gives a size that no file can have");
  }
  return bytes;
}

struct PlainType {
  uint64_t bytes = 0;
  uint64_t swapped_bytes = 0;
};

// Of "<f4". ml_dtypes saves its types as "<V2" or "<f1".
Result<PlainType> ParsePlainType(std::string_view dtype) {
  std::string_view rest = dtype;
  const bool is_big_endian = rest.starts_with('>');
  if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
  if (rest.starts_with('O'))
    return Fail(
        "it holds Python objects; save an array of numbers, as in np.asarray(x, np.float32)");
  const bool is_plain = rest.find_first_of("biufcVS") == 0;
  const std::optional<int64_t> bytes = is_plain ? ParseInteger(rest.substr(1)) : std::nullopt;
  if (!KnownAbove(bytes, 0)) return Fail("its dtype, {}, is not one of numbers", Printable(dtype));
  PlainType type{.bytes = static_cast<uint64_t>(*bytes)};
  if (is_big_endian && rest.find_first_of("iuf") == 0) type.swapped_bytes = type.bytes;
  if (is_big_endian && rest.starts_with('c') && type.bytes % 2 == 0)
    type.swapped_bytes = type.bytes / 2;
  return type;
}

Result<uint64_t> BytesOfField(const PythonLiteral& dtype) {
  if (dtype.is_string) {
    KW_TRY(const PlainType plain, ParsePlainType(dtype.unquoted()));
    if (plain.swapped_bytes > 1)
      return Fail("its records have big-endian fields, which no GPU reads");
    return plain.bytes;
  }
  uint64_t total = 0;
  for (const PythonLiteral& field : dtype.items) {
    if (field.items.size() < 2) return DamagedHeader(field.text);
    KW_TRY(uint64_t bytes, BytesOfField(field.items[1]));
    if (field.items.size() > 2) {
      KW_TRY(const std::vector<uint64_t> shape, ShapeOf(field.items[2]));
      KW_TRY(bytes, BytesOfItems(bytes, shape));
    }
    if (__builtin_add_overflow(total, bytes, &total)) return DamagedHeader(field.text);
  }
  if (total == 0) return DamagedHeader(dtype.text);
  return total;
}

Status SetType(const PythonLiteral& dtype, NpyFile& file) {
  file.layout.dtype = dtype.text;
  if (!dtype.is_string) {
    KW_TRY(file.layout.item_bytes, BytesOfField(dtype));
    return {};
  }
  KW_TRY(const PlainType plain, ParsePlainType(dtype.unquoted()));
  file.layout.item_bytes = plain.bytes;
  file.swapped_bytes = plain.swapped_bytes;
  std::ranges::replace(file.layout.dtype, '>', '<');
  return {};
}

// Before version 3 a header is Latin-1. We write it back as UTF-8.
std::string FromLatin1(std::string_view text) {
  std::string converted;
  for (const unsigned char byte : text) {
    if (byte >= 0x80) converted += static_cast<char>(0xC0 | (byte >> 6));
    converted += static_cast<char>(byte >= 0x80 ? 0x80 | (byte & 0x3F) : byte);
  }
  return converted;
}

Status CheckMagic(std::string_view bytes) {
  if (bytes.starts_with(kMagic)) return {};
  if (bytes.empty()) return Fail("it is empty");
  if (bytes.starts_with("PK"))
    return Fail(
        "it is a zip archive, as np.savez and torch.save write; save one array with np.save");
  return Fail("it is not a .npy file, as np.save writes");
}

}  // namespace

Result<NpyFile> NpyFile::Parse(std::string_view bytes) {
  constexpr int kLatestVersion = 3;
  KW_CHECK(CheckMagic(bytes));
  ByteReader reader(bytes, kMagic.size());
  KW_TRY(const std::string_view version, reader.Take(2, "its version"));
  const int major = static_cast<unsigned char>(version[0]);
  if (major < 1 || major > kLatestVersion)
    return Fail("its format's version, {}, is unknown", major);
  KW_TRY(const std::string_view length, reader.Take(major == 1 ? 2 : 4, "its header's length"));
  uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, length.data(), length.size());
  KW_TRY(std::string_view text, reader.Take(header_bytes, "its header"));
  text = Trim(text);
  KW_TRY(const PythonLiteral header, TakeLiteral(text, 0));

  NpyFile file;
  KW_TRY(const PythonLiteral* dtype, EntryOf(header, "descr"));
  KW_CHECK(SetType(*dtype, file));
  if (major < kLatestVersion) file.layout.dtype = FromLatin1(file.layout.dtype);
  KW_TRY(const PythonLiteral* shape, EntryOf(header, "shape"));
  KW_TRY(file.layout.shape, ShapeOf(*shape));
  KW_TRY(const PythonLiteral* order, EntryOf(header, "fortran_order"));
  if (!IsOneOf(order->text, {"True", "False"})) return DamagedHeader(order->text);
  const auto long_axes = std::ranges::count_if(file.layout.shape, [](uint64_t n) { return n > 1; });
  file.is_fortran_order = order->text == "True" && long_axes > 1;

  KW_TRY(const uint64_t needed, BytesOfItems(file.layout.item_bytes, file.layout.shape));
  file.data = bytes.substr(reader.offset());
  if (file.data.size() < needed) {
    return Fail("cut: its header promises {} bytes of data, and {} follow", Grouped(needed),
                Grouped(std::ssize(file.data)));
  }
  // Like np.load, this takes the first of several arrays that were saved to one file.
  file.data = file.data.substr(0, needed);
  return file;
}

void NpyFile::CopyTo(std::span<char> out) const {
  if (!is_fortran_order) std::ranges::copy(data, out.begin());
  if (is_fortran_order) {
    // The file is read in order, so with its first axis running fastest.
    std::vector<uint64_t> shape = layout.shape;
    std::erase(shape, 1);
    std::vector<uint64_t> strides(shape.size(), layout.item_bytes);
    for (size_t axis = shape.size() - 1; axis > 0; --axis)
      strides[axis - 1] = strides[axis] * shape[axis];
    std::vector<uint64_t> position(shape.size());
    uint64_t to = 0;
    for (size_t from = 0; from < data.size(); from += layout.item_bytes) {
      std::memcpy(&out[to], &data[from], layout.item_bytes);
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        to += strides[axis];
        if (++position[axis] < shape[axis]) break;
        to -= strides[axis] * shape[axis];
        position[axis] = 0;
      }
    }
  }
  if (swapped_bytes < 2) return;
  for (size_t start = 0; start < out.size(); start += swapped_bytes)
    std::ranges::reverse(out.subspan(start, swapped_bytes));
}

std::string NpyHeader(const ArrayLayout& layout) {
  constexpr int64_t kAlignment = 64;
  std::string shape;
  for (const uint64_t extent : layout.shape) shape += Format("{}, ", extent);
  std::string text =
      Format("{{'descr': {}, 'fortran_order': False, 'shape': ({}), }}", layout.dtype, Trim(shape));
  const bool is_ascii = std::ranges::all_of(text, [](char c) { return c > 0; });
  const bool suits_version_1 = is_ascii && text.size() + kAlignment < UINT16_MAX;
  const size_t length_bytes = suits_version_1 ? 2 : 4;

  std::string header(kMagic);
  header += {suits_version_1 ? '\1' : '\3', '\0'};
  const auto unpadded = static_cast<int64_t>(header.size() + length_bytes + text.size() + 1);
  text.append(AlignUp(unpadded, kAlignment) - unpadded, ' ').push_back('\n');
  const auto length = static_cast<uint32_t>(text.size());
  header.append(reinterpret_cast<const char*>(&length), length_bytes);
  return header + text;
}

}  // namespace kw::emulate
