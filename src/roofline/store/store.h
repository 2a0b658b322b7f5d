// A folder of CSV files in Hyperloom's format; docs/roofline-csv.md describes them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "roofline/models/language_model.h"
#include "roofline/peaks.h"
#include "roofline/store/rows.h"

namespace kw {

// What a run has to tell its user besides its result.
struct Messages {
  void Log(std::string line);  // Once each.

  std::vector<std::string> log;
  std::vector<std::string> failures;  // Of strict mode.
  std::vector<std::string> problems;  // Files that could not be read.
};

struct StoreOptions {
  std::string folder;  // Empty for none.
  bool is_strict = false;
  std::string export_folder;
};

// The rows of one configuration.
struct StoredCeiling {
  std::optional<CeilingRow> arm;
  std::vector<CeilingRow> operations;
};

// A store is judged once, as it is opened. One that is refused is empty from then on, so that
// nothing of it can reach a result.
class Store {
 public:
  // `model_names` are all that the model goes by; empty where a run has no model.
  static Store Open(const StoreOptions& options, const std::string& gpu,
                    const std::vector<std::string>& model_names, Messages& messages);

  // Null unless it has an arm with a positive ceiling. `why_untrusted`, unless it is empty, skips
  // the lookup. Logs a miss, which fails strict mode.
  const StoredCeiling* FindCeiling(const CeilingKey& key, Convention convention,
                                   std::string_view why_untrusted, Messages& messages) const;

  void OverridePeaks(Peaks& peaks) const;

  // Empty if there is no usable row, or if it is just what `native`, which may be null, would
  // export.
  std::optional<LanguageModel> Geometry(const LanguageModel* native, Messages& messages) const;

  const std::vector<StoredKernelRow>& kernels() const { return kernels_; }
  bool is_open() const { return is_open_; }

 private:
  Status Load(const std::string& gpu, const std::vector<std::string>& model_names,
              Messages& messages);
  Result<const StoredCeiling*> UsableCeiling(const CeilingKey& key, Convention convention,
                                             std::string_view why_untrusted) const;

  StoreOptions options_;
  bool is_open_ = false;
  std::map<std::string, StoredCeiling> ceilings_;  // By the text of their key.
  PeaksRow peaks_;
  std::optional<GeometryRow> geometry_;
  Value::Object geometry_extra_cells_;
  std::vector<StoredKernelRow> kernels_;
};

// What a run adds to a store. Parts that are left empty are not touched.
struct StoreExport {
  Peaks peaks;
  std::vector<std::string> model_names;
  std::optional<GeometryRow> geometry;
  std::vector<CeilingRow> ceilings;
  std::optional<std::vector<StoredKernelRow>> kernels;
};

// Under a lock on the folder. It refuses a store that is another GPU's or model's, or cannot be
// read.
Status Export(const StoreOptions& options, const StoreExport& contents, Messages& messages);

}  // namespace kw
