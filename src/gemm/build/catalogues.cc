#include "gemm/build/catalogues.h"

#include <algorithm>

#include "gemm/build/runtime_2026.h"
#include "gemm/logic/records.h"
#include "support/compression.h"
#include "support/msgpack.h"
#include "support/objects.h"
#include "support/yaml.h"

namespace kw::gemm {
namespace {

using Object = Value::Object;

Value TreeOf(const Shard& shard, bool is_lazy) {
  std::map<std::string, std::vector<NumberedFile>> by_name;
  for (const Source& source : shard.sources)
    by_name[source.ShardName()].push_back({&source.logic->file, source.Indexes()});
  if (is_lazy) return ShardTree(by_name.begin()->second);
  std::vector<RootEntry> entries;
  for (const auto& [name, files] : by_name) {
    const Value tree = ShardTree(files);
    for (const NumberedFile& numbered : files) entries.push_back({numbered.file, tree});
  }
  return RootTree(std::move(entries));
}

}  // namespace

std::string CatalogueWriter::PathOf(const std::string& architecture,
                                    const std::string& name) const {
  return request_.is_for_2026 ? Format("{}/{}", architecture, name) : name;
}

std::string CatalogueWriter::ending() const {
  if (request_.writes_yaml) return ".yaml";
  return request_.is_for_2026 ? ".dat.zlib" : ".dat";
}

std::string CatalogueWriter::Compressed(std::string packed) const {
  return request_.is_for_2026 ? Pack(Codec::kZlib, packed) : std::move(packed);
}

// A record takes ten times the room as a tree that it does as bytes, so each is written at once.
std::string CatalogueWriter::OfShard(
    const Shard& shard,
    const std::map<std::string_view, const codegen::KernelImage*>& kernels) const {
  std::string records;
  size_t count = 0;
  for (const Source& source : shard.sources) {
    const Numbers indexes = source.Indexes();
    const LogicFile& file = source.logic->file;
    for (size_t i = 0; i < indexes.size(); ++i) {
      if (indexes[i] == kLeftOut) continue;
      Value record = SolutionRecord(
          file, file.solutions[i], indexes[i],
          {{"CUOccupancy", kernels.at(source.logic->recipes[i]->name)->workgroups_per_cu},
           {"PrefetchGlobalRead", 2}});
      if (request_.is_for_2026) record = RecordFor2026(record, file.solutions[i]);
      records += request_.writes_yaml ? Format("- {}\n", JsonText(record)) : MessagePackOf(record);
      ++count;
    }
  }
  Object rest;
  rest.push_back({"library", TreeOf(shard, request_.is_lazy)});
  if (request_.is_for_2026) rest.back().value = TreeFor2026(rest.back().value);
  if (!request_.writes_yaml)
    return Compressed(MessagePackWithList(rest, "solutions", count, records));
  return YamlText(rest).insert(std::string_view("---\n").size(), "solutions:\n" + records);
}

std::map<std::string, std::string> CatalogueWriter::Roots(std::span<const Shard> shards) const {
  const std::string& architecture = shards.front().architecture();
  std::vector<RootEntry> entries;
  Object mapping;
  for (const Shard& shard : shards) {
    for (const Source& source : shard.sources)
      entries.push_back({&source.header, Predicate("Placeholder", shard.name)});
    mapping.push_back({std::to_string(shard.sources.front().first_index), shard.name});
  }
  Value root = Object{{"solutions", Value::List()}, {"library", RootTree(std::move(entries))}};
  if (request_.is_for_2026) root = TreeFor2026(root);
  std::map<std::string, std::string> files;
  files[PathOf(architecture, Format("TensileLibrary_lazy_{}{}", architecture, ending()))] =
      request_.writes_yaml ? YamlText(root) : Compressed(MessagePackOf(root));
  if (request_.is_for_2026)
    files[PathOf(architecture, Format("TensileLiteLibrary_lazy_{}_Mapping.dat.zlib",
                                      architecture))] = Compressed(MessagePackOf(mapping));
  return files;
}

std::string CatalogueWriter::MatchTable(std::span<const Source> sources) {
  std::string text = "---\n";
  for (const Source& source : sources) {
    const std::string path = JsonText(source.header.path);
    const Numbers indexes = source.Indexes();
    for (size_t i = 0; i < indexes.size(); ++i) {
      if (indexes[i] != kLeftOut) text += Format("{}: [{}, {}]\n", indexes[i], path, i);
    }
  }
  return text + "...\n";
}

}  // namespace kw::gemm
