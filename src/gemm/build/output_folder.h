#pragma once

#include <map>
#include <mutex>
#include <set>

#include "support/descriptor.h"
#include "support/result.h"

namespace kw::gemm {

// A build's output. The new `library/` is made beside the old one and swapped for it in one step.
// A manifest in it lists what we wrote, so that a later build drops only its own stale files.
class OutputFolder {
 public:
  explicit OutputFolder(std::string path);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  // Fails if another build is writing there.
  Status Open();

  // `name` is below `library/`. Thread-safe.
  Status Add(const std::string& architecture, const std::string& name, std::string_view bytes);

  // What is beside `library/` is written just after it.
  Status Publish(const std::map<std::string, std::string>& beside);

  const std::string& library() const { return library_; }
  int64_t bytes() const { return bytes_; }

 private:
  Result<std::set<std::string>> TakeOverManifest();
  Status CarryOver(const std::set<std::string>& stale) const;
  Status Swap() const;

  std::string path_;
  std::string library_;
  std::string fresh_;      // The new library, until the swap.
  std::string set_aside_;  // The old one, during a swap that takes two steps.
  Descriptor lock_;
  std::mutex mutex_;
  std::map<std::string, std::set<std::string>> files_;  // By architecture.
  int64_t bytes_ = 0;
};

}  // namespace kw::gemm
