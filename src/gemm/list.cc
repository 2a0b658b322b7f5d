#include <algorithm>
#include <set>

#include "gemm/catalogue/catalogue_file.h"
#include "gemm/operations.h"
#include "support/objects.h"
#include "support/task_pool.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using Object = Value::Object;

struct Part {
  Value::List records;
  std::vector<Problem> problems;
};

Value Record(const std::string& path, const Offer& offer, std::string_view kind, size_t solutions,
             size_t sizes) {
  return Object{{"file_path", path},
                {"architecture", offer.architecture.empty() ? "fallback" : offer.architecture},
                {"compute_units", offer.compute_units > 0 ? Value(offer.compute_units) : Value()},
                {"transposes", offer.type.Transposes()},
                {"types", offer.type.TypeNames()},
                {"features", offer.type.Features()},
                {"library_type", kind},
                {"solution_count", solutions},
                {"size_count", sizes}};
}

void ListLogic(const LogicFile& header, const Choice& choice, Part& part) {
  const Offer offer{nullptr, header.architecture, header.compute_units, header.problem_type};
  if (!choice.Admits(offer)) return;
  if (const Result<LogicFile> file = ReadLogicOf(header))
    part.records.push_back(
        Record(file->path, offer, file->library_type, file->solutions.size(), file->sizes.size()));
  else
    AddProblems(header.path, file.error(), part.problems);
}

void ListTables(const std::string& path, const Offer& offer, const Value& node, Part& part) {
  if (node["rows"].is_list() || node["map"].is_object())
    return ForEachChild(
        node, [&](const Value&, const Value& child) { ListTables(path, offer, child, part); });
  const Numbers indexes = IndexesIn(node);
  part.records.push_back(Record(path, offer, TableKind(node),
                                std::set(indexes.begin(), indexes.end()).size(),
                                node["type"] == "Matching" ? indexes.size() : 0));
}

void ListOffer(const Library& library, const Offer& offer, Part& part) {
  if (const Result<CataloguePointer> shard = library.Load(*offer.root, *offer.node))
    ListTables((*shard)->path, offer, shard->get() == offer.root ? *offer.node : (*shard)->tree(),
               part);
  else
    part.problems.push_back({offer.root->path, shard.error().message});
}

}  // namespace

bool Choice::Admits(const Offer& offer) const {
  const auto is_in = [](const std::vector<std::string>& names, const std::string& name) {
    return names.empty() || std::ranges::find(names, name) != names.end();
  };
  return (IsOneOf(offer.architecture, {"", "fallback"}) ||
          is_in(architectures, offer.architecture)) &&
         (!compute_units || offer.compute_units == 0 || offer.compute_units == compute_units) &&
         is_in(transposes, offer.type.Transposes()) &&
         (types.empty() ||
          std::ranges::find(types, offer.type.TypeNames(), &ProblemType::TypeNames) != types.end());
}

Value ProblemRecords(const std::vector<Problem>& problems) {
  Value::List records;
  for (const Problem& problem : problems)
    records.emplace_back(Object{{"file_path", problem.file_path}, {"message", problem.message}});
  return records;
}

Object List(const Library& library, const Choice& choice, int jobs) {
  std::vector<Part> parts(library.is_logic() ? library.logic().size() : library.offers().size());
  TaskPool pool(jobs);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (library.is_logic())
      pool.Add([&, i] { ListLogic(library.logic()[i], choice, parts[i]); });
    else if (choice.Admits(library.offers()[i]))
      pool.Add([&, i] { ListOffer(library, library.offers()[i], parts[i]); });
  }
  pool.Run();
  Part all{.problems = library.problems()};
  for (Part& part : parts) {
    std::ranges::move(part.records, std::back_inserter(all.records));
    std::ranges::move(part.problems, std::back_inserter(all.problems));
  }
  return {{"files", std::move(all.records)}, {"problems", ProblemRecords(all.problems)}};
}

}  // namespace kw::gemm
