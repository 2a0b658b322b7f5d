#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/isolation.h"
#include "support/result.h"

namespace kw {

// The DWARF line table of a code object.
class SourceLines {
 public:
  // `assembly_path` replaces kAssemblyFileName.
  static Result<SourceLines> Read(std::string_view elf, std::string_view assembly_path);

  // "path:line", or empty if there is none. `address` is as symbols give it.
  std::string At(uint64_t section, uint64_t address) const;

 private:
  struct Row {
    uint64_t section = 0;
    uint64_t address = 0;
    int64_t line = 0;  // 0 where code has no line, and at the end of a sequence.
    size_t file = 0;
    bool covers_one_instruction = false;  // In assembly, words written with .long get no row.
  };

  std::vector<Row> rows_;
  std::vector<std::string> files_;
};

extern const IsolatedTask kSourceLinesTask;

}  // namespace kw
