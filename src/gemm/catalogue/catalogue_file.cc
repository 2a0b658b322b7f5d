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

Result<Value> ParseCatalogue(Blob file) {
  constexpr uint64_t kMostUnpacked = uint64_t{512} << 20;
  constexpr unsigned kZlibHeaderDivisor = 31;
  const auto byte = [&](size_t i) {
    return i < file.bytes().size() ? static_cast<uint8_t>(file.bytes()[i]) : 0U;
  };
  if (byte(0) == 0x78 && ((byte(0) << 8) + byte(1)) % kZlibHeaderDivisor == 0) {
    // No option raises this limit, so the advice after the semicolon is left out.
    KW_TRY(file,
           UnpackFile(Codec::kZlib, file.bytes(), kMostUnpacked).map_error([](const Error& error) {
             return Error{std::string(Before(error.message, ";"))};
           }));
  }
  if (file.bytes().empty()) return Fail("it is empty");
  const bool starts_with_map = (byte(0) & 0xF0) == 0x80 || byte(0) == 0xDE || byte(0) == 0xDF;
  KW_TRY(Value catalogue, starts_with_map ? ParseMessagePack(file.bytes())
                                          : DecodeText(file).and_then([](const Blob& text) {
                                              return ParseYaml(text.bytes());
                                            }));
  if (!catalogue.is_object()) return Fail("it is no catalogue");
  return catalogue;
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
  for (const Value& entry : node["table"].list()) {
    // Before 2024 each entry held a library of one solution.
    const Value& index =
        !entry.is_object() ? entry
                           : (entry["index"].is_null() ? entry["value"]["index"] : entry["index"]);
    indexes.push_back(index.integer().value_or(-1));
  }
  ForEachChild(node, [&](const Value&, const Value& child) {
    std::ranges::copy(IndexesIn(child), std::back_inserter(indexes));
  });
  return indexes;
}

std::string_view TableKind(const Value& node) {
  return node[node["type"] == "Matching" ? "distance" : "type"].text();
}

}  // namespace kw::gemm
