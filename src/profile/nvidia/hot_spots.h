#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "isa/sass/nvdisasm.h"
#include "model/launch.h"
#include "profile/nvidia/cubin_lines.h"
#include "support/blob.h"

namespace kw {

// Where the warp sampler found a launch's warps.
struct Samples {
  struct Entry {
    uint64_t address;
    std::string_view reason;
    double count;
  };
  std::optional<uint64_t> entry;  // The kernel's address.
  std::vector<Entry> counts;
};

// A cubin and its source files, as a report embeds them. Each part is worked out once, when it is
// first needed. Not thread-safe.
class EmbeddedModule {
 public:
  EmbeddedModule(Blob cubin, std::map<std::string_view, std::string_view> files)
      : cubin_(std::move(cubin)), files_(std::move(files)) {}

  const Result<SassListing>& Listing();
  const Result<CubinLines>& Lines();

  // Empty unless the report embeds that file.
  std::string_view LineText(const CubinLines::Place& place) const;

 private:
  Blob cubin_;
  std::map<std::string_view, std::string_view> files_;
  std::optional<Result<SassListing>> listing_;
  std::optional<Result<CubinLines>> lines_;
};

// Sets `hot_instructions` and `locate_hot_spots`. `samples` points into `report`; `code` may be
// null.
void AddHotSpots(Samples samples, const Blob& report, const std::shared_ptr<EmbeddedModule>& code,
                 Launch& launch);

}  // namespace kw
