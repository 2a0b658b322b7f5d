// A built library, or logic files seen as the library that they would build. Shards load when asked
// for.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gemm/logic/logic_file.h"
#include "model/report.h"

namespace kw::gemm {

struct Catalogue {
  struct LogicPlace {
    std::string file_path;
    int64_t line = 0;
  };

  static Result<std::shared_ptr<const Catalogue>> Of(
      std::string path, Value document, std::map<int64_t, LogicPlace> logic_places = {});

  const Value& tree() const { return document["library"]; }

  // The file that the runtime would open, whether it exists or not. Empty for logic.
  std::string CodeObjectFor(std::string_view architecture) const;

  std::string path;
  Value document;
  std::map<int64_t, const Value*> solutions;   // By index.
  std::map<int64_t, LogicPlace> logic_places;  // Likewise. Empty for a built library.
};
using CataloguePointer = std::shared_ptr<const Catalogue>;

// One problem type on one kind of GPU.
struct Offer {
  const Catalogue* root = nullptr;
  std::string architecture;  // Empty for any, as is 0 below.
  int64_t compute_units = 0;
  ProblemType type;
  const Value* node = nullptr;  // A placeholder, or the tables themselves.
};

class Library {
 public:
  // A file or a folder. Files that cannot be read are `problems`, unless nothing can be.
  static Result<Library> Open(const std::string& path);

  // The shard that `node` names, or `root` itself if it is no placeholder. Errors name the file.
  Result<CataloguePointer> Load(const Catalogue& root, const Value& node) const;

  // As Load, but kept for next time. Not thread-safe.
  Result<CataloguePointer> Shard(const Catalogue& root, const Value& node);

  // The one root that the runtime would load on `architecture`, or null. Fails if there are
  // several.
  Result<CataloguePointer> RootFor(std::string_view architecture) const;

  // The file that the runtime would open for a shard, whether it exists or not.
  static std::string ShardPath(const Catalogue& root, std::string_view name);

  bool is_logic() const { return !logic_.empty(); }
  const std::vector<LogicFile>& logic() const { return logic_; }  // Only their headers.
  const std::vector<CataloguePointer>& roots() const { return roots_; }
  const std::vector<Offer>& offers() const { return offers_; }
  const std::vector<Problem>& problems() const { return problems_; }

 private:
  void AddRootFile(const std::string& path);
  void AddRoot(const std::string& path, const Result<CataloguePointer>& read);
  void AddLogic(const std::string& path, const std::vector<std::string>& files, bool is_folder);
  void AddOffers(const Catalogue& root, const Value& node, Offer offer, std::string_view operation);
  Result<CataloguePointer> LoadLogic(std::string_view name) const;

  std::vector<LogicFile> logic_;
  std::vector<CataloguePointer> roots_;
  std::vector<Offer> offers_;
  std::vector<Problem> problems_;
  std::map<std::string, CataloguePointer> shards_;
};

// Adds a problem for each line of `error`.
void AddProblems(const std::string& path, const Error& error, std::vector<Problem>& problems);

// The support kernels' code objects beside a root, for one architecture.
std::vector<std::string> SupportFilesOf(const Catalogue& root, std::string_view architecture);

// The name that the builder gives such a code object.
std::string SupportFileName(std::string_view architecture);

// "gfx90a-xnack+" for ".../TensileLibrary_lazy_gfx90a-xnack+.dat". Empty if the name has none.
std::string TargetInName(std::string_view catalogue_path);

}  // namespace kw::gemm
