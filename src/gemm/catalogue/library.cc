#include "gemm/catalogue/library.h"

#include <algorithm>

#include "gemm/catalogue/catalogue_file.h"
#include "gemm/catalogue/stored_solution.h"
#include "gemm/logic/records.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/mapped_file.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using Object = Value::Object;

constexpr std::string_view kSupportFilePrefix = "Kernels.so-000-";

bool IsRootName(std::string_view name) {
  const std::string_view stem = CatalogueStem(name);
  if (stem.ends_with("Mapping")) return false;
  return stem == "TensileLibrary" ||
         StartsWithAny(stem, {"TensileLibrary_lazy_", "TensileLibrary_gfx"});
}

Result<CataloguePointer> CatalogueAt(const std::string& path) {
  KW_TRY(Value document, ReadCatalogue(path));
  return Catalogue::Of(path, std::move(document));
}

// A table of a new kind is only not modelled, but a branch of one would hide all that is below it.
Status CheckBranches(const Value& node) {
  const std::string_view kind = node["type"].text();
  if ((node["rows"].is_list() && !IsOneOf(kind, {"Hardware", "Problem"})) ||
      (node["map"].is_object() && kind != "ProblemMap"))
    return Fail("it has a branch of type '{}', and not Hardware, Problem or ProblemMap", kind);
  Status status;
  ForEachChild(node, [&](const Value&, const Value& child) {
    if (status) status = CheckBranches(child);
  });
  return status;
}

// Empty if the file is no logic file.
Result<std::optional<LogicFile>> HeaderIfLogic(const std::string& path) {
  return UnlessChanged(path, [&]() -> Result<std::optional<LogicFile>> {
    // Holding the file mapped shows a change between any two of the readings below.
    const Result<Blob> held = ReadFile(path);
    if (!IsLogicFile(path)) return std::nullopt;
    Result<LogicFile> header = ReadLogicHeader(path);
    // Reading all of it lists every fault.
    if (!header) KW_CHECK(ReadLogic(path));
    return header;
  });
}

}  // namespace

void AddProblems(const std::string& path, const Error& error, std::vector<Problem>& problems) {
  for (const std::string_view line : Split(error.message, '\n'))
    problems.push_back({path, std::string(line)});
}

std::string TargetInName(std::string_view catalogue_path) {
  const std::string_view number = After(CatalogueStem(FileNameOf(catalogue_path)), "_gfx");
  return number.empty() ? "" : Format("gfx{}", number);
}

std::string SupportFileName(std::string_view architecture) {
  return Format("{}{}.hsaco", kSupportFilePrefix, architecture);
}

std::vector<std::string> SupportFilesOf(const Catalogue& root, std::string_view architecture) {
  std::vector<std::string> paths;
  for (const std::string& name : NamesIn(FolderOf(root.path))) {
    const std::string_view target = After(WithoutExtension(name), kSupportFilePrefix);
    if (Before(target, "-") == architecture && name.ends_with(".hsaco"))
      paths.push_back(JoinPath(FolderOf(root.path), name));
  }
  return paths;
}

Result<CataloguePointer> Catalogue::Of(std::string path, Value document,
                                       std::map<int64_t, LogicPlace> logic_places) {
  auto catalogue = std::make_shared<Catalogue>(Catalogue{.path = std::move(path),
                                                         .document = std::move(document),
                                                         .logic_places = std::move(logic_places)});
  if (!catalogue->document["solutions"].is_list() || !catalogue->tree()["type"].is_text())
    return Fail("it is no catalogue: it lacks `solutions` or `library`");
  KW_CHECK(CheckBranches(catalogue->tree()));
  for (const Value& solution : catalogue->document["solutions"].list()) {
    const std::optional<int64_t> index = solution["index"].integer();
    if (!index) return Fail("solutions[{}] has no index", catalogue->solutions.size());
    if (!catalogue->solutions.emplace(*index, &solution).second)
      return Fail("two solutions have the index {}", *index);
  }
  return catalogue;
}

std::string Catalogue::CodeObjectFor(std::string_view architecture) const {
  std::string stem(CatalogueStem(path));
  if (stem.empty()) return {};
  // One catalogue for all architectures has a code object for each.
  if (FileNameOf(stem) == "TensileLibrary") stem += Format("_{}", architecture);
  for (const char* ending : {".co", "-xnack-.co", "-xnack+.co"}) {
    if (Exists(stem + ending)) return stem + ending;
  }
  return stem + ".co";
}

Result<Library> Library::Open(const std::string& path) {
  if (path != "-" && !Exists(path)) return Fail("{}: there is no such file or folder", path);
  Library library;
  const bool is_folder = IsFolder(path);
  const FolderListing listing =
      is_folder ? ListFolder(path, /*recursive=*/true) : FolderListing{.files = {path}};
  const std::vector<std::string>& files = listing.files;
  for (const std::string& file : files) {
    // The runtime prefers the compressed one.
    if (is_folder && IsRootName(FileNameOf(file)) && !Exists(file + ".zlib"))
      library.AddRootFile(file);
  }
  const bool is_built = !library.roots_.empty() || !library.problems_.empty();
  if (!is_built) library.AddLogic(path, files, is_folder);
  for (const auto& [unreadable, reason] : listing.unreadable)
    library.problems_.push_back({unreadable, reason});
  if (library.roots_.empty() && library.problems_.empty())
    return Fail(
        "{}: it holds no logic file, and no TensileLibrary_lazy_ARCH or TensileLibrary_ARCH "
        "catalogue",
        path);
  return library;
}

// Logic is given a root like that of a built library, whose shards LoadLogic makes on demand. A
// file that was named by itself and is no logic may be a catalogue under any name.
void Library::AddLogic(const std::string& path, const std::vector<std::string>& files,
                       bool is_folder) {
  for (const std::string& file : files) {
    Result<std::optional<LogicFile>> header = HeaderIfLogic(file);
    if (!header)
      AddProblems(file, header.error(), problems_);
    else if (header->has_value())
      logic_.push_back(std::move(**header));
    else if (!is_folder)
      AddRootFile(file);
  }
  if (logic_.empty()) return;
  std::vector<RootEntry> entries;
  entries.reserve(logic_.size());
  for (LogicFile& header : logic_) {
    header.metric.clear();  // Only some headers have it, and they must all name shards alike.
    entries.push_back({&header, Predicate("Placeholder", header.ShardName())});
  }
  AddRoot(path, Catalogue::Of(path, Object{{"solutions", Value::List()},
                                           {"library", RootTree(std::move(entries))}}));
}

void Library::AddRootFile(const std::string& path) { AddRoot(path, CatalogueAt(path)); }

void Library::AddRoot(const std::string& path, const Result<CataloguePointer>& read) {
  if (!read) return AddProblems(path, read.error(), problems_);
  const Catalogue& root = *roots_.emplace_back(*read);
  if (root.tree()["type"] == "Hardware" || root.solutions.empty())
    return AddOffers(root, root.tree(), {.root = &root}, /*operation=*/"");
  // A shard, named by itself. Its first solution says what the rows above it would have.
  const Value& first = *root.solutions.begin()->second;
  const Result<ProblemType> type = ProblemType::OfRecord(first["problemType"]);
  if (!type) return AddProblems(path, type.error(), problems_);
  offers_.push_back(
      {.root = &root,
       .architecture = ArchitectureOf(first),
       .compute_units = ValueIn(first["hardwarePredicate"], "CUCount").integer().value_or(0),
       .type = *type,
       .node = &root.tree()});
}

// `offer` and `operation` hold what the rows above `node` have said. A row that names types ends
// the descent.
void Library::AddOffers(const Catalogue& root, const Value& node, Offer offer,
                        std::string_view operation) {
  ForEachChild(node, [&](const Value& way, const Value& child) {
    if (node["type"] == "Hardware") {
      offer.architecture = ValueIn(way, "Processor").text();
      // Fallback logic is for any GPU, but its code is for the one that the root is named for.
      if (offer.architecture.empty() && !is_logic())
        offer.architecture = Before(TargetInName(root.path), "-");
      offer.compute_units = ValueIn(way, "CUCount").integer().value_or(0);
    }
    if (ValueIn(way, "TypesEqual").is_null())
      return AddOffers(root, child, offer, way.is_text() ? way.text() : operation);
    if (Result<ProblemType> type = ProblemType::OfRow(operation, way))
      offers_.push_back({&root, offer.architecture, offer.compute_units, std::move(*type), &child});
    else
      problems_.push_back(
          {root.path, Format("a row under {}: {}", operation, type.error().message)});
  });
}

Result<CataloguePointer> Library::RootFor(std::string_view architecture) const {
  CataloguePointer found;
  for (const CataloguePointer& root : roots_) {
    if (std::ranges::none_of(offers_, [&](const Offer& offer) {
          return offer.root == root.get() && IsOneOf(offer.architecture, {"", architecture});
        }))
      continue;
    if (found)
      return FailUsage("there is more than one library for {}; name {} or {}", architecture,
                       found->path, root->path);
    found = root;
  }
  return found;
}

std::string Library::ShardPath(const Catalogue& root, std::string_view name) {
  const std::string path = JoinPath(
      FolderOf(root.path), Format("{}{}", name, root.path.ends_with(".yaml") ? ".yaml" : ".dat"));
  return Exists(path + ".zlib") ? path + ".zlib" : path;
}

Result<CataloguePointer> Library::LoadLogic(std::string_view name) const {
  std::vector<LogicFile> files;
  for (const LogicFile& header : logic_) {
    if (header.ShardName() != name) continue;
    Result<LogicFile> file = ReadLogicOf(header);
    if (!file) return Fail("{}: {}", header.path, Before(file.error().message, "\n"));
    // hipBLASLt asks for no other metric.
    if (file->metric.empty()) files.push_back(std::move(*file));
  }
  std::vector<NumberedFile> numbered;
  Value::List solutions;
  std::map<int64_t, Catalogue::LogicPlace> places;
  for (const LogicFile& file : files) {
    numbered.push_back({&file});
    for (const Solution& solution : file.solutions) {
      const int64_t index = std::ssize(solutions);
      numbered.back().indexes.push_back(index);
      places[index] = {.file_path = file.path, .line = solution.line};
      Value record = SolutionRecord(file, solution, index);
      // That is how a later builder's records are told from those of 2024.
      if (file.is_after_2024)
        record = Merged(record.object(), {{"taskPredicate", Predicate("TruePred")}});
      solutions.push_back(std::move(record));
    }
  }
  Object shard{{"solutions", std::move(solutions)}, {"library", ShardTree(numbered)}};
  return Catalogue::Of(std::string(name), std::move(shard), std::move(places));
}

Result<CataloguePointer> Library::Load(const Catalogue& root, const Value& node) const {
  if (!IsPlaceholder(node)) return *std::ranges::find(roots_, &root, &CataloguePointer::get);
  const std::string_view name = ShardNameOf(node);
  if (is_logic()) return LoadLogic(name);
  if (!IsContainedPath(name) || Contains(name, "/"))
    return Fail("{}: '{}' is no name for a shard", root.path, name);
  const std::string path = ShardPath(root, name);
  const Result<CataloguePointer> shard = CatalogueAt(path);
  return shard ? shard : Fail("{}: {}", path, shard.error().message);
}

Result<CataloguePointer> Library::Shard(const Catalogue& root, const Value& node) {
  CataloguePointer& kept = shards_[root.path + PlainText(node["value"])];
  if (!kept) {
    KW_TRY(kept, Load(root, node));
  }
  return kept;
}

}  // namespace kw::gemm
