#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace kw {

// NT_AMDGPU_METADATA and ELFOSABI_AMDGPU_HSA. The macros of <elf.h> break LLVM's header for them.
inline constexpr uint32_t kMetadataNote = 32;
inline constexpr uint8_t kHsaOsAbi = 64;

// A 64-bit little-endian ELF file. Unlike LLVM's reader it needs no alignment, which members of
// archives and bundles lack, and its errors give offsets.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    Elf64_Shdr header;
  };
  struct Symbol {
    std::string_view name;
    Elf64_Sym entry;
    uint32_t section;  // With extended indexes resolved.

    int type() const { return ELF64_ST_TYPE(entry.st_info); }
  };
  struct Note {
    std::string_view owner;
    uint32_t type;
    std::string_view contents;
  };

  struct Relocation {
    uint32_t section;  // The one that it changes; 0 for the loader's, whose offset is an address.
    uint64_t offset;
    uint32_t type;
    uint32_t symbol;
    int64_t addend;
  };

  // e_machine, if `bytes` starts like such a file. 0 if it is cut before that.
  static std::optional<uint16_t> MachineOf(std::string_view bytes);

  static Result<ElfFile> Parse(std::string_view bytes);

  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Section>& sections() const { return sections_; }
  const Section* FindSection(std::string_view name) const;
  bool IsCode(uint32_t section) const {
    return section < sections_.size() && (sections_[section].header.sh_flags & SHF_EXECINSTR) != 0;
  }

  // Empty for a section that takes no room in the file.
  Result<std::string_view> Contents(const Section& section) const;

  // From .symtab, or from .dynsym in a stripped file.
  Result<std::vector<Symbol>> Symbols() const;
  Result<std::vector<Note>> Notes() const;

  // The loader's symbols, which are those that its relocations name.
  Result<std::vector<Symbol>> DynamicSymbols() const;

  // Those of the code and of the loader, without those of data and debugging sections.
  Result<std::vector<Relocation>> CodeRelocations() const;

  // Those of the loader and of every section that is loaded.
  Result<std::vector<Relocation>> LoadedRelocations() const;

 private:
  // Those of the loader, and of the sections that have `flag`.
  Result<std::vector<Relocation>> RelocationsOfSectionsWith(uint64_t flag) const;
  Result<std::vector<Symbol>> SymbolsOfType(uint32_t table_type) const;

  std::string_view bytes_;
  Elf64_Ehdr header_{};
  std::vector<Section> sections_;
};

}  // namespace kw
