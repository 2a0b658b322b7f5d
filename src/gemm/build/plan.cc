#include "gemm/build/plan.h"

#include <algorithm>

namespace kw::gemm {
namespace {

// A shard's name is dear to make, so each source's is made once, and not for each comparison.
void SortByShard(std::vector<Source>& sources) {
  std::vector<std::tuple<std::string, std::string, std::string, size_t>> order;
  order.reserve(sources.size());
  for (const Source& source : sources)
    order.emplace_back(source.architecture, source.ShardName(), source.header.path, order.size());
  std::ranges::sort(order);
  std::vector<Source> sorted;
  sorted.reserve(sources.size());
  for (const auto& [architecture, shard_name, path, position] : order)
    sorted.push_back(std::move(sources[position]));
  sources = std::move(sorted);
}

}  // namespace

std::string Source::ShardName() const {
  return header.architecture == architecture ? header.ShardName()
                                             : Format("{}_{}", header.ShardName(), architecture);
}

Numbers Source::Indexes() const {
  Numbers indexes(solution_count);
  for (const Omission& omission : omissions) indexes[omission.position] = kLeftOut;
  int64_t next = first_index;
  for (int64_t& index : indexes) {
    if (index != kLeftOut) index = next++;
  }
  return indexes;
}

std::vector<Shard> PlanShards(std::vector<Source>& sources, bool is_lazy) {
  std::erase_if(sources, [](const Source& source) { return source.kept() == 0; });
  SortByShard(sources);
  std::vector<Shard> shards;
  int64_t next_index = 0;
  for (Source& source : sources) {
    source.first_index = next_index;
    next_index += source.kept();
    const std::string name = is_lazy ? source.ShardName() : "TensileLibrary_" + source.architecture;
    if (shards.empty() || shards.back().name != name) {
      shards.push_back({.name = name, .sources = {&source, 1}});
    } else {
      std::span<Source>& own = shards.back().sources;
      own = {own.data(), own.size() + 1};
    }
  }
  return shards;
}

}  // namespace kw::gemm
