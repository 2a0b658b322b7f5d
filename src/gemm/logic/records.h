// From logic files to the catalogue that upstream's builder would write for them.
#pragma once

#include <span>

#include "gemm/logic/logic_file.h"

namespace kw::gemm {

// Solutions that differ only in what is passed at launch have the same name.
std::string KernelNameOf(const ProblemType& type, const Solution& solution);

// `of_kernel` is added to its `sizeMapping`.
Value SolutionRecord(const LogicFile& file, const Solution& solution, int64_t index,
                     const Value::Object& of_kernel = {});

// A file, and the index that each of its solutions has in the library, or kLeftOut.
struct NumberedFile {
  const LogicFile* file = nullptr;
  Numbers indexes;
};

// The tables of files with one shard name, in the order that the runtime tries them.
Value ShardTree(std::span<const NumberedFile> files);

struct RootEntry {
  const LogicFile* header = nullptr;
  Value library;  // A placeholder, or a shard's tree.
};
Value RootTree(std::vector<RootEntry> entries);

}  // namespace kw::gemm
