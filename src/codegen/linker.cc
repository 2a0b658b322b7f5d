// Our kernels refer to nothing outside themselves, so linking is only layout: a read-only segment
// with the metadata, symbols and descriptors, one with the code, and one with the dynamic table.
#include "codegen/linker.h"

#include <elf.h>

#include <cstring>

#include "object/elf_file.h"
#include "support/arithmetic.h"
#include "support/compression.h"
#include "support/hash.h"
#include "support/msgpack.h"

namespace kw::codegen {
namespace {

constexpr int64_t kPageBytes = 4096;
constexpr int64_t kEntryAlignment = 256;
constexpr int64_t kDescriptorBytes = 64;
constexpr size_t kSegmentCount = 6;

enum SectionNumber : uint8_t {
  kNote = 1,
  kDynsym,
  kHash,
  kDynstr,
  kRodata,
  kText,
  kDynamic,
  kSymtab,
  kShstrtab,
  kStrtab
};

template <typename T>
void Append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void Pad(std::string& bytes, int64_t alignment) {
  bytes.resize(AlignUp(std::ssize(bytes), alignment));
}

std::string Note(std::string_view owner, uint32_t type, std::string_view contents) {
  std::string note;
  Append(note, Elf64_Nhdr{static_cast<uint32_t>(owner.size() + 1),
                          static_cast<uint32_t>(contents.size()), type});
  note.append(owner).push_back('\0');
  Pad(note, 4);
  Pad(note.append(contents), 4);
  return note;
}

// The System V ABI's.
uint32_t SymbolHash(std::string_view name) {
  uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<uint8_t>(letter);
    hash = (hash ^ ((hash >> 24) & 0xF0)) & 0x0FFFFFFF;
  }
  return hash;
}

class Linker {
 public:
  Linker(std::span<const KernelImage* const> kernels, const AmdTarget& target,
         const LinkOptions& options)
      : kernels_(kernels), target_(target), options_(options) {}

  std::string Link() {
    GatherKernels();
    const size_t symbol_bytes = symbols_.size() * sizeof(Elf64_Sym);
    Add(".note", SHT_NOTE, SHF_ALLOC, 4, Notes());
    Add(".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, std::string(symbol_bytes, '\0'), kDynstr,
        sizeof(Elf64_Sym));
    Add(".hash", SHT_HASH, SHF_ALLOC, 4, HashTable(), kDynsym, 4);
    Add(".dynstr", SHT_STRTAB, SHF_ALLOC, 1, names_);
    Add(".rodata", SHT_PROGBITS, SHF_ALLOC, kDescriptorBytes, descriptors_);
    Pad(file_, kPageBytes);
    Add(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, kEntryAlignment, code_);
    Pad(file_, kPageBytes);
    Add(".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, DynamicTable(), kDynstr,
        sizeof(Elf64_Dyn));
    Resolve();
    Add(".symtab", SHT_SYMTAB, 0, 8, file_.substr(sections_[kDynsym].sh_offset, symbol_bytes),
        kStrtab, sizeof(Elf64_Sym));
    Add(".shstrtab", SHT_STRTAB, 0, 1, section_names_ + ".shstrtab" + '\0' + ".strtab" + '\0');
    Add(".strtab", SHT_STRTAB, 0, 1, names_);
    WriteHeaders();
    return std::move(file_);
  }

 private:
  void GatherKernels() {
    constexpr uint32_t kNop = 0xBF800000;
    constexpr int64_t kPrefetchedBytes = 1024;  // The GPU may fetch this far past the last kernel.
    const auto fill_to = [&](int64_t size) {
      while (std::ssize(code_) < size) Append(code_, kNop);
    };
    const auto add_symbol = [&](const std::string& name, int type, SectionNumber section,
                                uint64_t offset, uint64_t size) {
      symbols_.push_back({static_cast<uint32_t>(names_.size()),
                          static_cast<uint8_t>(ELF64_ST_INFO(STB_GLOBAL, type)), STV_PROTECTED,
                          section, offset, size});
      names_.append(name).push_back('\0');
    };
    for (const KernelImage* kernel : kernels_) {
      add_symbol(kernel->name, STT_FUNC, kText, code_.size(), kernel->code.size());
      add_symbol(kernel->name + ".kd", STT_OBJECT, kRodata, descriptors_.size(), kDescriptorBytes);
      descriptors_ += kernel->descriptor;
      Pad(code_.append(kernel->code), 4);
      fill_to(AlignUp(std::ssize(code_), kEntryAlignment));
    }
    fill_to(std::ssize(code_) + kPrefetchedBytes);
  }

  std::string Notes() const {
    std::string entries;
    for (const KernelImage* kernel : kernels_) entries += kernel->metadata;
    const std::string metadata =
        MessagePackWithList({{"amdhsa.target", Format("amdgcn-amd-amdhsa--{}", target_.name)},
                             {"amdhsa.version", Value::List{1, options_.code_object_version - 3}}},
                            "amdhsa.kernels", kernels_.size(), entries);
    std::string notes = Note("AMDGPU", kMetadataNote, metadata);
    if (options_.build_id == "none") return notes;
    const std::string contents = Hash128(metadata) + Hash128(descriptors_) + Hash128(code_);
    return notes + Note("GNU", NT_GNU_BUILD_ID,
                        options_.build_id == "md5" ? Md5(contents) : Sha1(contents));
  }

  std::string HashTable() const {
    const auto count = static_cast<uint32_t>(symbols_.size());
    std::vector<uint32_t> words(2 + (size_t{2} * count));
    words[0] = words[1] = count;
    for (uint32_t i = 1; i < count; ++i)
      words[2 + count + i] =
          std::exchange(words[2 + (SymbolHash(&names_[symbols_[i].st_name]) % count)], i);
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
  }

  std::string DynamicTable() const {
    std::string table;
    for (const auto& [tag, value] :
         {std::pair<int64_t, uint64_t>{DT_SYMTAB, sections_[kDynsym].sh_addr},
          {DT_SYMENT, sizeof(Elf64_Sym)},
          {DT_STRTAB, sections_[kDynstr].sh_addr},
          {DT_STRSZ, names_.size()},
          {DT_HASH, sections_[kHash].sh_addr},
          {DT_NULL, 0}})
      Append(table, Elf64_Dyn{tag, {value}});
    return table;
  }

  // Addresses equal offsets in the file.
  void Add(std::string_view name, uint32_t type, uint64_t flags, int64_t alignment,
           std::string_view contents, uint32_t link = 0, uint64_t entry_bytes = 0) {
    Pad(file_, alignment);
    const uint32_t first_global = type == SHT_DYNSYM || type == SHT_SYMTAB ? 1 : 0;
    sections_.push_back({static_cast<uint32_t>(section_names_.size()), type, flags,
                         flags != 0 ? file_.size() : 0, file_.size(), contents.size(), link,
                         first_global, static_cast<uint64_t>(alignment), entry_bytes});
    section_names_.append(name).push_back('\0');
    file_ += contents;
  }

  void Resolve() {
    constexpr size_t kEntryField = 16;
    for (Elf64_Sym& symbol : symbols_) symbol.st_value += sections_[symbol.st_shndx].sh_addr;
    for (size_t i = 1; i < symbols_.size(); i += 2) {
      const uint64_t distance = symbols_[i].st_value - symbols_[i + 1].st_value;
      std::memcpy(&file_[symbols_[i + 1].st_value + kEntryField], &distance, sizeof distance);
    }
    std::memcpy(&file_[sections_[kDynsym].sh_offset], symbols_.data(), sections_[kDynsym].sh_size);
  }

  void WriteHeaders() {
    constexpr uint8_t kHsaAbi = 64;
    constexpr uint32_t kAnyXnackAndSramecc = 0x500;
    Pad(file_, 8);
    std::string headers;
    Append(headers,
           Elf64_Ehdr{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
                       kHsaAbi, static_cast<uint8_t>(options_.code_object_version - 2)},
                      ET_DYN,
                      EM_AMDGPU,
                      EV_CURRENT,
                      0,
                      sizeof(Elf64_Ehdr),
                      file_.size(),
                      target_.elf_machine | kAnyXnackAndSramecc,
                      sizeof(Elf64_Ehdr),
                      sizeof(Elf64_Phdr),
                      kSegmentCount,
                      sizeof(Elf64_Shdr),
                      kStrtab + 1,
                      kShstrtab});
    const auto add = [&](uint32_t type, uint32_t flags, uint64_t start, uint64_t size,
                         uint64_t alignment) {
      Append(headers, Elf64_Phdr{type, flags, start, start, start, size, size, alignment});
    };
    const auto add_section = [&](uint32_t type, uint32_t flags, SectionNumber number) {
      const Elf64_Shdr& section = sections_[number];
      add(type, flags, section.sh_addr, section.sh_size,
          type == PT_LOAD ? kPageBytes : section.sh_addralign);
    };
    add(PT_PHDR, PF_R, sizeof(Elf64_Ehdr), kSegmentCount * sizeof(Elf64_Phdr), 8);
    add(PT_LOAD, PF_R, 0, sections_[kRodata].sh_addr + descriptors_.size(), kPageBytes);
    add_section(PT_LOAD, PF_R | PF_X, kText);
    add_section(PT_LOAD, PF_R | PF_W, kDynamic);
    add_section(PT_DYNAMIC, PF_R | PF_W, kDynamic);
    add_section(PT_NOTE, PF_R, kNote);
    file_.replace(0, headers.size(), headers);
    for (const Elf64_Shdr& section : sections_) Append(file_, section);
  }

  std::span<const KernelImage* const> kernels_;
  const AmdTarget& target_;
  const LinkOptions& options_;
  std::string file_ = std::string(sizeof(Elf64_Ehdr) + (kSegmentCount * sizeof(Elf64_Phdr)), '\0');
  std::string code_, descriptors_;
  std::string names_ = std::string(1, '\0');
  std::string section_names_ = std::string(1, '\0');
  std::vector<Elf64_Sym> symbols_{Elf64_Sym{}};
  std::vector<Elf64_Shdr> sections_{Elf64_Shdr{}};
};

}  // namespace

std::string Link(std::span<const KernelImage* const> kernels, const AmdTarget& target,
                 const LinkOptions& options) {
  return Linker(kernels, target, options).Link();
}

// Version 2 of the compressed header, which runtimes before and after LLVM 20 read.
std::string CompressedBundle(std::string_view code_object, const AmdTarget& target) {
  constexpr uint16_t kVersion = 2;
  constexpr uint16_t kZstd = 1;
  constexpr size_t kHeaderBytes = 24;
  std::string bundle = "__CLANG_OFFLOAD_BUNDLE__";
  Append(bundle, uint64_t{2});
  for (const auto& [id, size] :
       {std::pair<std::string, uint64_t>{"host-x86_64-unknown-linux-gnu-", 0},
        {Format("hipv4-amdgcn-amd-amdhsa-unknown-{}", target.name), code_object.size()}}) {
    Append(bundle, std::array<uint64_t, 3>{kPageBytes, size, id.size()});
    bundle += id;
  }
  Pad(bundle, kPageBytes);
  bundle += code_object;
  const std::string packed = Pack(Codec::kZstd, bundle);
  std::string file = "CCOB";
  Append(file, std::array{kVersion, kZstd});
  Append(file, static_cast<uint32_t>(kHeaderBytes + packed.size()));
  Append(file, static_cast<uint32_t>(bundle.size()));
  return file + Md5(bundle).substr(0, 8) + packed;
}

}  // namespace kw::codegen
