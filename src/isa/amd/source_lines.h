#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/isolation.h"
#include "support/result.h"

namespace kw {

// The DWARF line table of a code object.
class SourceLines {
 public:
  enum class Inlining : uint8_t { kIgnored, kRead };

  // `assembly_path` replaces kAssemblyFileName.
  static Result<SourceLines> Read(std::string_view elf, std::string_view assembly_path,
                                  Inlining inlining = Inlining::kIgnored);

  // "path:line", or empty if there is none. `address` is as symbols give it.
  std::string At(uint64_t section, uint64_t address) const;

  // As At, but for code that was inlined from another file it is the call that led there: the
  // innermost line that is in the file of the function itself. It needs Inlining::kRead.
  std::string OwnLineAt(uint64_t section, uint64_t address) const;

 private:
  // Code that stands for a call at `line` of `file`.
  struct InlinedCall {
    uint64_t section = 0;
    uint64_t start = 0;
    uint64_t end = 0;
    int64_t line = 0;
    size_t file = 0;
    std::optional<size_t> outer;  // The call that this one lies in.
  };

  struct Row {
    uint64_t section = 0;
    uint64_t address = 0;
    int64_t line = 0;  // 0 where code has no line, and at the end of a sequence.
    size_t file = 0;
    bool covers_one_instruction = false;  // In assembly, words written with .long get no row.
  };

  const Row* RowAt(uint64_t section, uint64_t address) const;
  void NestCalls();

  std::vector<Row> rows_;
  std::vector<InlinedCall> calls_;  // By their start, and an outer one before those in it.
  std::vector<std::string> files_;
};

extern const IsolatedTask kSourceLinesTask;

}  // namespace kw
