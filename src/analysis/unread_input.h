// Input that no reader takes: whether that is a problem, and what to say about it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "input/reader.h"

namespace kw {

// Whether a file in a folder is, by its name, one that we should be able to read.
bool IsMeantForUs(std::string_view path, std::string_view bytes);

std::string WhyUnknown(std::string_view bytes);

// Fails if a gzip or zstd file that no reader knows is corrupt, which may be why none does.
Status CheckUnknownPacked(const Input& input, uint64_t max_unpacked_bytes);

// For a folder in which all of `files`, and `other_entries` that are no files, were skipped.
std::string WhyNothingWasRead(const std::string& folder, const std::vector<std::string>& files,
                              int64_t other_entries, bool recursive);

}  // namespace kw
