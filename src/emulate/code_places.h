// What lies at an address of a loaded code object: its instruction and its source line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "emulate/code_search.h"
#include "emulator/decode/decoder.h"
#include "isa/amd/source_lines.h"

namespace kw::emulate {

// Where the instructions of `function` end, before the padding that follows them.
uint64_t EndOfInstructions(const emulator::LoadedObject& object,
                           const emulator::LoadedObject::Function& function);

class CodePlaces {
 public:
  struct SourcePlace {
    std::string source;        // "path:line", or empty.
    std::string inlined_from;  // Empty unless it differs from `source`.
    bool is_approximate = false;
  };
  struct Decoded {
    std::string text;
    uint32_t size_bytes = 0;
  };

  // Both outlive this.
  CodePlaces(const ChosenKernel& chosen, emulator::Decoder& decoder)
      : chosen_(chosen), decoder_(decoder) {}

  // The first call reads the debug information, which takes a process of its own.
  SourcePlace SourceAt(uint64_t address);

  // The same, but code that has no line, as when the compiler has merged two, gets a neighbour's.
  SourcePlace SourceNear(uint64_t address);
  Decoded InstructionAt(uint64_t address);

  // A note, if the debug information was needed and is damaged.
  std::optional<std::string> WhyLinesAreMissing() const;

  const ChosenKernel& chosen() const { return chosen_; }

 private:
  const ChosenKernel& chosen_;
  emulator::Decoder& decoder_;
  std::optional<Result<SourceLines>> lines_;
};

}  // namespace kw::emulate
