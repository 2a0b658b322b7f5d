#include <algorithm>
#include <set>

#include "gemm/catalogue/catalogue_file.h"
#include "gemm/operations.h"
#include "support/task_pool.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

// With what the offer says. The caller adds what the table says.
ListedTable& AddTable(const std::string& path, const Offer& offer, Listing& listing) {
  return listing.files.emplace_back(
      ListedTable{.file_path = path,
                  .architecture = offer.architecture.empty() ? "fallback" : offer.architecture,
                  .compute_units = offer.compute_units > 0 ? Count(offer.compute_units) : Count(),
                  .transposes = offer.type.Transposes(),
                  .types = offer.type.TypeNames(),
                  .features = offer.type.Features()});
}

void ListLogic(const LogicFile& header, const Choice& choice, Listing& listing) {
  const Offer offer{.architecture = header.architecture,
                    .compute_units = header.compute_units,
                    .type = header.problem_type};
  if (!choice.Admits(offer)) return;
  const Result<LogicFile> file = ReadLogicOf(header);
  if (!file) return AddProblems(header.path, file.error(), listing.problems);
  ListedTable& table = AddTable(file->path, offer, listing);
  table.library_type = file->library_type;
  table.solution_count = std::ssize(file->solutions);
  table.size_count = std::ssize(file->sizes);
}

void ListTables(const std::string& path, const Offer& offer, const Value& node, Listing& listing) {
  if (IsBranch(node)) {
    ForEachChild(node, [&](const Value& /*way*/, const Value& child) {
      ListTables(path, offer, child, listing);
    });
    return;
  }
  const Numbers indexes = IndexesIn(node);
  ListedTable& table = AddTable(path, offer, listing);
  table.library_type = TableKind(node);
  table.solution_count = std::ssize(std::set(indexes.begin(), indexes.end()));
  table.size_count = IsTableOfSizes(node) ? std::ssize(indexes) : 0;
}

void ListOffer(const Library& library, const Offer& offer, Listing& listing) {
  const Result<CataloguePointer> shard = library.Load(*offer.root, *offer.node);
  if (!shard) {
    listing.problems.push_back({offer.root->path, shard.error().message});
    return;
  }
  const bool is_in_root = shard->get() == offer.root;
  ListTables((*shard)->path, offer, is_in_root ? *offer.node : (*shard)->tree(), listing);
}

bool IsOpenOrHas(const std::vector<std::string>& names, const std::string& name) {
  return names.empty() || std::ranges::find(names, name) != names.end();
}

}  // namespace

bool Choice::Admits(const Offer& offer) const {
  const bool is_for_any_architecture = IsOneOf(offer.architecture, {"", "fallback"});
  if (!is_for_any_architecture && !IsOpenOrHas(architectures, offer.architecture)) return false;
  if (compute_units && offer.compute_units != 0 && offer.compute_units != *compute_units)
    return false;
  if (!IsOpenOrHas(transposes, offer.type.Transposes())) return false;
  return types.empty() ||
         std::ranges::find(types, offer.type.TypeNames(), &ProblemType::TypeNames) != types.end();
}

Listing List(const Library& library, const Choice& choice, int jobs) {
  // Each task fills its own part, so timing cannot change the order.
  std::vector<Listing> parts(library.is_logic() ? library.logic().size() : library.offers().size());
  TaskPool pool(jobs);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (library.is_logic())
      pool.Add([&, i] { ListLogic(library.logic()[i], choice, parts[i]); });
    else if (choice.Admits(library.offers()[i]))
      pool.Add([&, i] { ListOffer(library, library.offers()[i], parts[i]); });
  }
  pool.Run();
  Listing listing{.problems = library.problems()};
  for (Listing& part : parts) {
    std::ranges::move(part.files, std::back_inserter(listing.files));
    std::ranges::move(part.problems, std::back_inserter(listing.problems));
  }
  return listing;
}

}  // namespace kw::gemm
