#include "gemm/catalogue/catalogue_file.h"

#include "support/compression.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/mapped_file.h"
#include "support/msgpack.h"
#include "support/output.h"
#include "support/text.h"
#include "support/yaml.h"

namespace kw::gemm {
namespace {

// The first byte says deflate, and the second makes the pair a multiple of 31.
bool HasZlibHeader(std::string_view bytes) {
  if (bytes.empty() || bytes[0] != 0x78) return false;
  const unsigned second = bytes.size() > 1 ? static_cast<uint8_t>(bytes[1]) : 0;
  return (0x7800 + second) % 31 == 0;
}

// MessagePack's fixmap, map 16 and map 32.
bool IsMapMarker(uint8_t byte) { return (byte & 0xF0) == 0x80 || byte == 0xDE || byte == 0xDF; }

Result<Value> ParseDocument(const Blob& file) {
  if (file.bytes().empty()) return Fail("it is empty");
  if (IsMapMarker(file.bytes().front())) return ParseMessagePack(file.bytes());
  KW_TRY(const Blob text, DecodeText(file));
  return ParseYaml(text.bytes());
}

Result<Value> ParseCatalogue(Blob file) {
  constexpr uint64_t kMostUnpacked = uint64_t{512} << 20;
  if (HasZlibHeader(file.bytes())) {
    Result<Blob> unpacked = UnpackFile(Codec::kZlib, file.bytes(), kMostUnpacked);
    // No option raises this limit, so the advice after the semicolon is left out.
    if (!unpacked) return Fail("{}", Before(unpacked.error().message, ";"));
    file = std::move(*unpacked);
  }
  KW_TRY(Value catalogue, ParseDocument(file));
  if (!catalogue.is_object()) return Fail("it is no catalogue");
  return catalogue;
}

std::optional<int64_t> IndexOfEntry(const Value& entry) {
  if (!entry.is_object()) return entry.integer();
  const Value& index = entry["index"];
  // Before 2024 each entry held a library of one solution.
  return index.is_null() ? entry["value"]["index"].integer() : index.integer();
}

}  // namespace

std::string_view CatalogueStem(std::string_view file_name) {
  for (const std::string_view ending : {".dat", ".dat.zlib", ".yaml"}) {
    if (file_name.ends_with(ending)) return file_name.substr(0, file_name.size() - ending.size());
  }
  return {};
}

Result<Value> ReadCatalogue(const std::string& path) {
  return UnlessChanged(path, [&] { return ReadFile(path).and_then(ParseCatalogue); });
}

Status WriteCatalogue(const std::string& path, const Value& catalogue) {
  if (path.ends_with(".yaml")) return WriteFile(path, YamlText(catalogue));
  const std::string packed = MessagePackOf(catalogue);
  return WriteFile(path, path.ends_with(".zlib") ? Pack(Codec::kZlib, packed) : packed);
}

void ForEachChild(const Value& node,
                  const std::function<void(const Value& way, const Value& child)>& visit) {
  for (const Value& row : node["rows"].list()) visit(row["predicate"], row["library"]);
  for (const auto& [key, child] : node["map"].object()) visit(key, child);
}

std::vector<int64_t> IndexesIn(const Value& node) {
  std::vector<int64_t> indexes;
  if (const auto own = node["index"].integer()) indexes.push_back(*own);
  for (const Value& entry : node["table"].list())
    indexes.push_back(IndexOfEntry(entry).value_or(-1));
  ForEachChild(node, [&](const Value&, const Value& child) {
    std::ranges::copy(IndexesIn(child), std::back_inserter(indexes));
  });
  return indexes;
}

std::string_view TableKind(const Value& node) {
  return node[IsTableOfSizes(node) ? "distance" : "type"].text();
}

const Value& ValueIn(const Value& predicate, std::string_view type) {
  static const Value kNothing;
  const Value& value = predicate["value"];
  if (predicate["type"].text() == type) return value;
  if (value.is_object()) return ValueIn(value, type);
  for (const Value& part : value.list()) {
    if (const Value& found = ValueIn(part, type); !found.is_null()) return found;
  }
  return kNothing;
}

int64_t ItemOf(const Value& list, size_t i) {
  return i < list.list().size() ? list.list()[i].integer().value_or(0) : 0;
}

}  // namespace kw::gemm
