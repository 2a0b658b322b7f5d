#include "object/elf_file.h"

#include <algorithm>
#include <cstddef>

#include "support/arithmetic.h"
#include "support/bytes.h"

namespace kw {

std::optional<uint16_t> ElfFile::MachineOf(std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG)) return std::nullopt;
  const uint16_t machine = ReadAt<uint16_t>(bytes, offsetof(Elf64_Ehdr, e_machine), "").value_or(0);
  const bool is_gpu = machine == EM_AMDGPU || machine == EM_CUDA;
  const bool is_other_kind =
      machine != 0 && (bytes[EI_CLASS] != ELFCLASS64 || bytes[EI_DATA] != ELFDATA2LSB);
  // A GPU's file of another kind is damaged, and Parse should get to say so.
  return is_other_kind && !is_gpu ? std::nullopt : std::optional(machine);
}

Result<ElfFile> ElfFile::Parse(std::string_view bytes) {
  ElfFile file;
  file.bytes_ = bytes;
  KW_TRY(file.header_, ReadAt<Elf64_Ehdr>(bytes, 0, "the ELF header"));
  const Elf64_Ehdr& header = file.header_;
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return Fail("the ELF header at offset 0x4 does not say 64-bit little-endian");
  }
  if (header.e_shoff == 0) return file;
  if (header.e_shentsize != sizeof(Elf64_Shdr)) {
    return Fail("corrupt: the ELF header at offset {:#x} gives sections a size of {}",
                offsetof(Elf64_Ehdr, e_shentsize), header.e_shentsize);
  }
  // The first section holds whichever of these do not fit in the header.
  KW_TRY(const auto first, ReadAt<Elf64_Shdr>(bytes, header.e_shoff, "the section table"));
  const uint64_t count =
      header.e_shnum != 0 ? header.e_shnum : std::min<uint64_t>(first.sh_size, UINT32_MAX);
  const uint32_t names_index = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;
  KW_TRY(const auto table,
         Slice(bytes, header.e_shoff, count * sizeof(Elf64_Shdr), "the section table"));
  file.sections_.resize(count);
  for (uint64_t i = 0; i < count; ++i)
    std::memcpy(&file.sections_[i].header, &table[i * sizeof(Elf64_Shdr)], sizeof(Elf64_Shdr));
  if (names_index == SHN_UNDEF) return file;
  if (names_index >= count) {
    return Fail("corrupt: the ELF header at offset {:#x} names section {} of {}",
                offsetof(Elf64_Ehdr, e_shstrndx), names_index, count);
  }
  KW_TRY(const auto names, file.Contents(file.sections_[names_index]));
  for (Section& section : file.sections_) {
    KW_TRY(section.name, CStringAt(names, section.header.sh_name, "a section name"));
  }
  return file;
}

const ElfFile::Section* ElfFile::FindSection(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

Result<std::string_view> ElfFile::Contents(const Section& section) const {
  if (section.header.sh_type == SHT_NOBITS) return std::string_view();
  // The section's name is formatted only for an error.
  auto contents = Slice(bytes_, section.header.sh_offset, section.header.sh_size, "");
  if (contents) return contents;
  return Slice(bytes_, section.header.sh_offset, section.header.sh_size,
               Format("section {} {}", &section - sections_.data(), section.name));
}

Result<std::vector<ElfFile::Symbol>> ElfFile::Symbols() const {
  KW_TRY(std::vector<Symbol> symbols, SymbolsOfType(SHT_SYMTAB));
  if (symbols.empty()) return DynamicSymbols();
  return symbols;
}

Result<std::vector<ElfFile::Symbol>> ElfFile::DynamicSymbols() const {
  return SymbolsOfType(SHT_DYNSYM);
}

Result<std::vector<ElfFile::Symbol>> ElfFile::SymbolsOfType(uint32_t table_type) const {
  const auto of_type = [&](uint32_t type) {
    return std::ranges::find(sections_, type,
                             [](const Section& section) { return section.header.sh_type; });
  };
  const auto table = of_type(table_type);
  std::vector<Symbol> symbols;
  if (table == sections_.end()) return symbols;
  if (table->header.sh_link >= sections_.size()) {
    return Fail("corrupt: {} takes its names from section {}, which does not exist", table->name,
                table->header.sh_link);
  }
  KW_TRY(const auto entries, Contents(*table));
  KW_TRY(const auto names, Contents(sections_[table->header.sh_link]));
  symbols.resize(entries.size() / sizeof(Elf64_Sym));
  for (size_t i = 0; i < symbols.size(); ++i) {
    Symbol& symbol = symbols[i];
    std::memcpy(&symbol.entry, &entries[i * sizeof(Elf64_Sym)], sizeof(Elf64_Sym));
    KW_TRY(symbol.name, CStringAt(names, symbol.entry.st_name, "a symbol name"));
    symbol.section = symbol.entry.st_shndx >= SHN_LORESERVE ? SHN_UNDEF : symbol.entry.st_shndx;
  }
  if (const auto extended = of_type(SHT_SYMTAB_SHNDX); extended != sections_.end()) {
    KW_TRY(const auto indexes, Contents(*extended));
    for (size_t i = 0; i < symbols.size(); ++i) {
      if (symbols[i].entry.st_shndx != SHN_XINDEX) continue;
      KW_TRY(symbols[i].section, ReadAt<uint32_t>(indexes, 4 * i, "an extended section index"));
    }
  }
  return symbols;
}

Result<std::vector<ElfFile::Relocation>> ElfFile::CodeRelocations() const {
  return RelocationsOfSectionsWith(SHF_EXECINSTR);
}

Result<std::vector<ElfFile::Relocation>> ElfFile::LoadedRelocations() const {
  return RelocationsOfSectionsWith(SHF_ALLOC);
}

Result<std::vector<ElfFile::Relocation>> ElfFile::RelocationsOfSectionsWith(uint64_t flag) const {
  std::vector<Relocation> relocations;
  for (const Section& section : sections_) {
    const uint32_t changed = section.header.sh_info;
    if (section.header.sh_type != SHT_RELA) continue;
    const bool has_flag =
        changed < sections_.size() && (sections_[changed].header.sh_flags & flag) != 0;
    if (changed != 0 && !has_flag) continue;
    KW_TRY(const auto entries, Contents(section));
    for (ByteReader reader(entries); !reader.AtEnd();) {
      KW_TRY(const auto entry, reader.Read<Elf64_Rela>("a relocation"));
      relocations.push_back({.section = changed,
                             .offset = entry.r_offset,
                             .type = static_cast<uint32_t>(ELF64_R_TYPE(entry.r_info)),
                             .symbol = static_cast<uint32_t>(ELF64_R_SYM(entry.r_info)),
                             .addend = entry.r_addend});
    }
  }
  return relocations;
}

Result<std::vector<ElfFile::Note>> ElfFile::Notes() const {
  std::vector<Note> notes;
  for (const Section& section : sections_) {
    if (section.header.sh_type != SHT_NOTE) continue;
    KW_TRY(const auto contents, Contents(section));
    // Reading from the whole file makes the offsets in errors those of the file.
    const std::string_view up_to_end = bytes_.substr(0, section.header.sh_offset + contents.size());
    for (uint64_t position = 0; position < contents.size();) {
      const uint64_t start = section.header.sh_offset + position;
      KW_TRY(const auto note, ReadAt<Elf64_Nhdr>(up_to_end, start, "a note header"));
      const uint64_t body_start = sizeof(note) + AlignUp(note.n_namesz, 4);
      KW_TRY(const auto owner,
             Slice(up_to_end, start + sizeof(note), note.n_namesz, "a note's owner"));
      KW_TRY(const auto body, Slice(up_to_end, start + body_start, note.n_descsz, "a note"));
      notes.push_back({owner.substr(0, owner.find('\0')), note.n_type, body});
      position += body_start + AlignUp(note.n_descsz, 4);
    }
  }
  return notes;
}

}  // namespace kw
