// A cubin is an ELF file with sections named after each function: .text.NAME, .nv.shared.NAME and
// .nv.info.NAME. The last, and the shared .nv.info, are lists of tagged attributes. NVIDIA does not
// document them; the tags here are checked against ptxas -v and cuobjdump by the tests.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "isa/sass/encoding.h"
#include "model/kernel.h"
#include "object/elf_file.h"

namespace kw {

enum class CubinTag : uint8_t {
  kMaxThreads = 0x05,
  kSpecificArchitecture = 0x09,  // In .nv.compat.
  kRequiredThreads = 0x10,
  kFrameSize = 0x11,
  kStackSize = 0x12,
  kMaxRegisters = 0x1b,
  kRegisterCount = 0x2f,
  kToolkitVersion = 0x37,  // 126 for 12.6.
  kBarrierCount = 0x4c,
  kTensorMemoryOneBlock = 0x51,
  kTensorMemoryTwoBlocks = 0x52,
  kAnnotations = 0x55,
};

struct CubinAttribute {
  Count Word(size_t index) const;

  CubinTag tag;
  uint16_t number;        // Of an attribute that has no body.
  std::string_view body;  // 32-bit words.
};

// A kernel, or a function that was compiled apart from its callers.
struct CubinFunction {
  bool Has(CubinTag tag) const;

  std::string_view name;
  uint32_t symbol = 0;
  bool is_kernel = false;
  Elf64_Shdr header{};  // Of its section.
  SassRange code;       // The whole section.
  std::vector<CubinAttribute> attributes;

  // The offsets of spills and refills. Empty if its ptxas is too old to mark them.
  std::optional<std::set<uint32_t>> spill_marks;

  // In a whole-program build, each kernel's section ends with its own copy of all that it calls.
  struct Copy {
    std::string_view name;
    SassRange code;
  };
  std::vector<Copy> copies;

  std::vector<uint32_t> callees;  // Symbols.
  bool calls_through_pointer = false;
};

class CubinFile {
 public:
  static Result<CubinFile> Parse(std::string_view bytes);

  int sm() const { return sm_; }
  const std::string& architecture() const { return architecture_; }
  bool is_relocatable() const { return elf_.header().e_type == ET_REL; }

  // By symbol.
  const std::map<uint32_t, CubinFunction>& functions() const { return functions_; }
  const std::vector<uint32_t>& pointer_targets() const { return pointer_targets_; }
  std::string_view SymbolName(uint32_t symbol) const;

  // From the shared .nv.info.
  Count Figure(const CubinFunction& function, CubinTag tag) const;

  // Of the section whose name is `prefix` and the function's; 0 if there is none.
  int64_t SectionBytes(std::string_view prefix, const CubinFunction& function) const;

 private:
  const ElfFile::Section* Find(std::string_view prefix, std::string_view name) const;
  Result<std::vector<CubinAttribute>> Attributes(const ElfFile::Section* section) const;
  Status ReadArchitecture();
  Status ReadFunctions();
  Status ReadFunction(uint32_t symbol);
  Status ReadCallGraph();

  ElfFile elf_;
  int sm_ = 0;
  std::string architecture_;
  std::unordered_map<std::string_view, size_t> section_indexes_;
  std::vector<ElfFile::Symbol> symbols_;
  std::map<std::pair<int64_t, CubinTag>, Count> figures_;
  std::map<uint32_t, CubinFunction> functions_;
  std::vector<uint32_t> pointer_targets_;
};

}  // namespace kw
