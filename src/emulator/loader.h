// Does what the runtime's loader does with a code object, and for a relocatable one, such as the
// assembler makes, what the linker would have done first.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/program.h"
#include "support/value.h"

namespace kw::emulator {

// A program, and what the object says of it that running it does not need. Addresses are those of
// the program's image.
struct LoadedObject {
  struct Function {
    std::string name;
    uint64_t start = 0;
    uint64_t end = 0;
    bool is_kernel = false;
  };
  struct CodeSection {
    uint32_t index = 0;
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t address_in_file = 0;  // Of its start, as symbols and line tables give it.
  };

  // Null if there is none.
  const Function* FunctionAt(uint64_t address) const;
  const Function* FunctionCalled(std::string_view name) const;
  const CodeSection* SectionAt(uint64_t address) const;

  Program program;
  std::vector<Function> functions;  // By address.
  std::vector<CodeSection> code_sections;
  std::map<std::string, Value, std::less<>> metadata;  // Each kernel's entry, if it has one.

  // Those that the code uses. They lead to the runtime's services, whose use is "not emulated".
  std::vector<std::string> undefined_symbols;
};

Result<LoadedObject> LoadObject(std::string_view elf, const AmdTarget& target);

}  // namespace kw::emulator
