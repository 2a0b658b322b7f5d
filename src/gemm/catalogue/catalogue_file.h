// A catalogue is kept as the tree that its file holds, so that what we do not interpret is written
// back as it was. It has `solutions`, and a `library` that leads from a problem to one of them:
//
//   Hardware: rows of {predicate, library}        gfx942 with 304 CUs
//     ProblemMap: a map by transposes             Contraction_l_Alik_Bljk_Cijk_Dijk
//       Problem: rows of {predicate, library}     f16, with a bias
//         Placeholder                             The name of a shard.
//
// That is a root. A shard is a catalogue in a file of its own, which is loaded when it is needed.
// Its `library` has rows that lead to tables, whose entries name solutions by their index. A root
// that is not loaded lazily has those rows in place of each placeholder.
#pragma once

#include <functional>
#include <string>

#include "support/result.h"
#include "support/value.h"

namespace kw::gemm {

// The name without ".dat", ".dat.zlib" or ".yaml"; empty if it has none of them.
std::string_view CatalogueStem(std::string_view file_name);

// MessagePack, plain or in zlib, or YAML, by content.
Result<Value> ReadCatalogue(const std::string& path);

// In the form that the name's ending says.
Status WriteCatalogue(const std::string& path, const Value& catalogue);

// Whether there are libraries below `node`.
inline bool IsBranch(const Value& node) {
  return node["rows"].is_list() || node["map"].is_object();
}

// Whether its entries have sizes for keys. Other tables only list solutions.
inline bool IsTableOfSizes(const Value& node) { return node["type"].text() == "Matching"; }

inline bool IsPlaceholder(const Value& node) { return node["type"].text() == "Placeholder"; }
inline std::string_view ShardNameOf(const Value& placeholder) {
  return placeholder["value"].text();
}

// Calls `visit` with each library directly below `node`, and the predicate or key that leads to it.
void ForEachChild(const Value& node,
                  const std::function<void(const Value& way, const Value& child)>& visit);

// Every solution index in `node` and below, once for each mention.
std::vector<int64_t> IndexesIn(const Value& node);

// "Equality", "FreeSize" and so on.
std::string_view TableKind(const Value& node);

// The value of the first predicate of `type` in or below `predicate`, or null.
const Value& ValueIn(const Value& predicate, std::string_view type);

// Item `i` of a list of whole numbers, or 0.
int64_t ItemOf(const Value& list, size_t i);

}  // namespace kw::gemm
