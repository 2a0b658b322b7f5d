// Writes the ELF shared object that the HIP runtime loads. Our kernels refer to nothing outside
// themselves, so there are no relocations, and linking is only layout:
//
//   segment      sections
//   read         the headers, .note (metadata), .dynsym, .hash, .dynstr, .rodata (descriptors)
//   execute      .text, on a new page
//   write        .dynamic, on a new page
//   not loaded   .symtab, .shstrtab, .strtab and the section headers
//
// Addresses equal offsets in the file. A kernel has two symbols: NAME for its code, and NAME.kd for
// its 64-byte descriptor. The runtime looks up the descriptor, which gives the distance to the
// code.
//
// Take kernels of 600 and 100 bytes, with .rodata at 0x800 and .text at 0x1000. Code starts at
// multiples of 256, so the second kernel is at 0x1300. Its descriptor, at 0x840, gets 0xAC0.
#include "codegen/linker.h"

#include <elf.h>
#include <llvm/Support/AMDHSAKernelDescriptor.h>

#include <cstring>

#include "object/elf_file.h"
#include "object/offload_bundle.h"
#include "support/arithmetic.h"
#include "support/compression.h"
#include "support/hash.h"
#include "support/msgpack.h"

namespace kw::codegen {
namespace {

constexpr int64_t kPageBytes = 4096;
constexpr int64_t kEntryAlignment = 256;
constexpr int64_t kNoteAlignment = 4;
constexpr int64_t kTableAlignment = 8;
constexpr int64_t kDescriptorBytes = sizeof(llvm::amdhsa::kernel_descriptor_t);
constexpr size_t kSegmentCount = 6;
constexpr size_t kSegmentTableBytes = kSegmentCount * sizeof(Elf64_Phdr);

// In the order in which Linker::Link adds them.
enum SectionNumber : uint8_t {
  kNoSection,
  kNote,
  kDynsym,
  kHash,
  kDynstr,
  kRodata,
  kText,
  kDynamic,
  kSymtab,
  kShstrtab,
  kStrtab,
  kSectionCount
};

struct Section {
  std::string_view name;
  uint32_t type = SHT_PROGBITS;
  uint64_t flags = 0;
  int64_t alignment = 1;
  SectionNumber link = kNoSection;  // The table that its entries refer to.
  uint64_t entry_bytes = 0;
};

template <typename T>
void Append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename T>
std::string BytesOfTable(const std::vector<T>& entries) {
  return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(T)};
}

void Pad(std::string& bytes, int64_t alignment) {
  bytes.resize(AlignUp(std::ssize(bytes), alignment));
}

// Returns its offset.
uint32_t AddString(std::string& table, std::string_view text) {
  const auto offset = static_cast<uint32_t>(table.size());
  table.append(text).push_back('\0');
  return offset;
}

std::string Note(std::string_view owner, uint32_t type, std::string_view contents) {
  std::string note;
  Append(note, Elf64_Nhdr{.n_namesz = static_cast<uint32_t>(owner.size() + 1),
                          .n_descsz = static_cast<uint32_t>(contents.size()),
                          .n_type = type});
  AddString(note, owner);
  Pad(note, kNoteAlignment);
  note += contents;
  Pad(note, kNoteAlignment);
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
    AddLoadedSections();
    ResolveSymbols();
    AddUnloadedSections();
    Pad(file_, kTableAlignment);
    const std::string headers = FileHeader(/*section_headers_offset=*/file_.size()) + Segments();
    file_.replace(0, headers.size(), headers);
    file_ += BytesOfTable(sections_);
    return std::move(file_);
  }

 private:
  void GatherKernels() {
    constexpr int64_t kPrefetchedBytes = 1024;  // The GPU may fetch this far past the last kernel.
    for (const KernelImage* kernel : kernels_) {
      AddSymbol(kernel->name, STT_FUNC, kText, code_.size(), kernel->code.size());
      AddSymbol(kernel->name + ".kd", STT_OBJECT, kRodata, descriptors_.size(), kDescriptorBytes);
      descriptors_ += kernel->descriptor;
      code_ += kernel->code;
      Pad(code_, kWordBytes);
      FillCodeTo(AlignUp(std::ssize(code_), kEntryAlignment));
    }
    FillCodeTo(std::ssize(code_) + kPrefetchedBytes);
  }

  void FillCodeTo(int64_t size) {
    constexpr uint32_t kNop = 0xBF800000;
    while (std::ssize(code_) < size) Append(code_, kNop);
  }

  // Its value is `offset` within its section, until ResolveSymbols.
  void AddSymbol(std::string_view name, int type, SectionNumber section, uint64_t offset,
                 uint64_t size) {
    const uint32_t name_offset = AddString(symbol_names_, name);
    symbols_.push_back({.st_name = name_offset,
                        .st_info = static_cast<uint8_t>(ELF64_ST_INFO(STB_GLOBAL, type)),
                        .st_other = STV_PROTECTED,
                        .st_shndx = section,
                        .st_value = offset,
                        .st_size = size});
  }

  void AddLoadedSections() {
    AddSection({.name = ".note", .type = SHT_NOTE, .flags = SHF_ALLOC, .alignment = kNoteAlignment},
               Notes());
    AddSection({.name = ".dynsym",
                .type = SHT_DYNSYM,
                .flags = SHF_ALLOC,
                .alignment = kTableAlignment,
                .link = kDynstr,
                .entry_bytes = sizeof(Elf64_Sym)},
               BytesOfTable(symbols_));
    AddSection({.name = ".hash",
                .type = SHT_HASH,
                .flags = SHF_ALLOC,
                .alignment = sizeof(uint32_t),
                .link = kDynsym,
                .entry_bytes = sizeof(uint32_t)},
               HashTable());
    AddSection({.name = ".dynstr", .type = SHT_STRTAB, .flags = SHF_ALLOC}, symbol_names_);
    AddSection({.name = ".rodata", .flags = SHF_ALLOC, .alignment = kDescriptorBytes},
               descriptors_);
    Pad(file_, kPageBytes);
    AddSection({.name = ".text", .flags = SHF_ALLOC | SHF_EXECINSTR, .alignment = kEntryAlignment},
               code_);
    Pad(file_, kPageBytes);
    AddSection({.name = ".dynamic",
                .type = SHT_DYNAMIC,
                .flags = SHF_ALLOC | SHF_WRITE,
                .alignment = kTableAlignment,
                .link = kDynstr,
                .entry_bytes = sizeof(Elf64_Dyn)},
               DynamicTable());
  }

  void AddUnloadedSections() {
    AddSection({.name = ".symtab",
                .type = SHT_SYMTAB,
                .alignment = kTableAlignment,
                .link = kStrtab,
                .entry_bytes = sizeof(Elf64_Sym)},
               BytesOfTable(symbols_));
    // This table must already hold its own name and the next section's.
    std::string all_section_names = section_names_;
    AddString(all_section_names, ".shstrtab");
    AddString(all_section_names, ".strtab");
    AddSection({.name = ".shstrtab", .type = SHT_STRTAB}, all_section_names);
    AddSection({.name = ".strtab", .type = SHT_STRTAB}, symbol_names_);
  }

  void AddSection(const Section& section, std::string_view contents) {
    Pad(file_, section.alignment);
    const bool is_loaded = (section.flags & SHF_ALLOC) != 0;
    const bool has_symbols = section.type == SHT_DYNSYM || section.type == SHT_SYMTAB;
    const uint32_t first_global_symbol = has_symbols ? 1 : 0;
    const uint32_t name_offset = AddString(section_names_, section.name);
    sections_.push_back({.sh_name = name_offset,
                         .sh_type = section.type,
                         .sh_flags = section.flags,
                         .sh_addr = is_loaded ? file_.size() : 0,
                         .sh_offset = file_.size(),
                         .sh_size = contents.size(),
                         .sh_link = section.link,
                         .sh_info = first_global_symbol,
                         .sh_addralign = static_cast<uint64_t>(section.alignment),
                         .sh_entsize = section.entry_bytes});
    file_ += contents;
  }

  std::string Notes() const {
    std::string entries;
    for (const KernelImage* kernel : kernels_) entries += kernel->metadata;
    // Code object version 4 has metadata of version 1.1, and 5 has 1.2.
    const int minor_version = options_.code_object_version - 3;
    const std::string metadata =
        MessagePackWithList({{"amdhsa.target", Format("amdgcn-amd-amdhsa--{}", target_.name)},
                             {"amdhsa.version", Value::List{1, minor_version}}},
                            "amdhsa.kernels", kernels_.size(), entries);
    std::string notes = Note("AMDGPU", kMetadataNote, metadata);
    if (options_.build_id == "none") return notes;
    // The slow hash is given only the results of a fast one.
    const std::string digests = Hash128(metadata) + Hash128(descriptors_) + Hash128(code_);
    const std::string build_id = options_.build_id == "md5" ? Md5(digests) : Sha1(digests);
    return notes + Note("GNU", NT_GNU_BUILD_ID, build_id);
  }

  // Each bucket holds the number of a symbol, and `chain` leads from that to the bucket's others.
  // Symbol 0 ends a chain. There are as many buckets as symbols.
  std::string HashTable() const {
    const auto count = static_cast<uint32_t>(symbols_.size());
    std::vector<uint32_t> buckets(count);
    std::vector<uint32_t> chain(count);
    for (uint32_t symbol = 1; symbol < count; ++symbol) {
      const char* name = &symbol_names_[symbols_[symbol].st_name];
      uint32_t& bucket = buckets[SymbolHash(name) % count];
      chain[symbol] = bucket;
      bucket = symbol;
    }
    const std::vector<uint32_t> lengths{count, count};
    return BytesOfTable(lengths) + BytesOfTable(buckets) + BytesOfTable(chain);
  }

  std::string DynamicTable() const {
    std::string table;
    const auto add = [&](int64_t tag, uint64_t value) {
      Append(table, Elf64_Dyn{.d_tag = tag, .d_un = {.d_val = value}});
    };
    add(DT_SYMTAB, sections_[kDynsym].sh_addr);
    add(DT_SYMENT, sizeof(Elf64_Sym));
    add(DT_STRTAB, sections_[kDynstr].sh_addr);
    add(DT_STRSZ, symbol_names_.size());
    add(DT_HASH, sections_[kHash].sh_addr);
    add(DT_NULL, 0);
    return table;
  }

  // Now that the sections have addresses, this mends .dynsym and the descriptors in the file.
  void ResolveSymbols() {
    for (Elf64_Sym& symbol : symbols_) symbol.st_value += sections_[symbol.st_shndx].sh_addr;
    std::memcpy(&file_[sections_[kDynsym].sh_offset], symbols_.data(), sections_[kDynsym].sh_size);
    // After the null symbol they come in pairs.
    for (size_t i = 1; i < symbols_.size(); i += 2) {
      const uint64_t code = symbols_[i].st_value;
      const uint64_t descriptor = symbols_[i + 1].st_value;
      const uint64_t distance = code - descriptor;
      std::memcpy(&file_[descriptor + llvm::amdhsa::KERNEL_CODE_ENTRY_BYTE_OFFSET_OFFSET],
                  &distance, sizeof distance);
    }
  }

  std::string FileHeader(uint64_t section_headers_offset) const {
    constexpr uint8_t kHsaAbi = 64;
    constexpr uint32_t kAnyXnackAndSramecc = 0x500;
    // Code object version 2 was the first, and has ABI version 0.
    const auto abi_version = static_cast<uint8_t>(options_.code_object_version - 2);
    std::string header;
    Append(header, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                          ELFDATA2LSB, EV_CURRENT, kHsaAbi, abi_version},
                              .e_type = ET_DYN,
                              .e_machine = EM_AMDGPU,
                              .e_version = EV_CURRENT,
                              .e_entry = 0,
                              .e_phoff = sizeof(Elf64_Ehdr),
                              .e_shoff = section_headers_offset,
                              .e_flags = target_.elf_machine | kAnyXnackAndSramecc,
                              .e_ehsize = sizeof(Elf64_Ehdr),
                              .e_phentsize = sizeof(Elf64_Phdr),
                              .e_phnum = kSegmentCount,
                              .e_shentsize = sizeof(Elf64_Shdr),
                              .e_shnum = kSectionCount,
                              .e_shstrndx = kShstrtab});
    return header;
  }

  // There must be kSegmentCount.
  std::string Segments() const {
    std::string table;
    const auto add = [&](uint32_t type, uint32_t flags, uint64_t start, uint64_t size,
                         uint64_t alignment) {
      Append(table, Elf64_Phdr{.p_type = type,
                               .p_flags = flags,
                               .p_offset = start,
                               .p_vaddr = start,
                               .p_paddr = start,
                               .p_filesz = size,
                               .p_memsz = size,
                               .p_align = alignment});
    };
    const auto add_section = [&](uint32_t type, uint32_t flags, SectionNumber number) {
      const Elf64_Shdr& section = sections_[number];
      const uint64_t alignment = type == PT_LOAD ? kPageBytes : section.sh_addralign;
      add(type, flags, section.sh_addr, section.sh_size, alignment);
    };
    const uint64_t read_only_end = sections_[kRodata].sh_addr + sections_[kRodata].sh_size;
    add(PT_PHDR, PF_R, sizeof(Elf64_Ehdr), kSegmentTableBytes, kTableAlignment);
    add(PT_LOAD, PF_R, 0, read_only_end, kPageBytes);
    add_section(PT_LOAD, PF_R | PF_X, kText);
    add_section(PT_LOAD, PF_R | PF_W, kDynamic);
    add_section(PT_DYNAMIC, PF_R | PF_W, kDynamic);
    add_section(PT_NOTE, PF_R, kNote);
    return table;
  }

  std::span<const KernelImage* const> kernels_;
  const AmdTarget& target_;
  const LinkOptions& options_;
  std::string code_;
  std::string descriptors_;

  // It starts with room for the headers, which are written last.
  std::string file_ = std::string(sizeof(Elf64_Ehdr) + kSegmentTableBytes, '\0');

  // ELF wants a null entry at the start of each of these.
  std::string symbol_names_ = std::string(1, '\0');
  std::string section_names_ = std::string(1, '\0');
  std::vector<Elf64_Sym> symbols_{Elf64_Sym{}};
  std::vector<Elf64_Shdr> sections_{Elf64_Shdr{}};
};

// Both entries start on the second page, as the host's is empty.
std::string OffloadBundle(std::string_view code_object, const AmdTarget& target) {
  constexpr uint64_t kEntryCount = 2;
  constexpr uint64_t kContentsOffset = kPageBytes;
  std::string bundle(kBundleMagic);
  const auto add_entry = [&](std::string_view id, uint64_t size) {
    Append(bundle, kContentsOffset);
    Append(bundle, size);
    Append(bundle, uint64_t{id.size()});
    bundle += id;
  };
  Append(bundle, kEntryCount);
  add_entry("host-x86_64-unknown-linux-gnu-", 0);
  add_entry(Format("hipv4-amdgcn-amd-amdhsa-unknown-{}", target.name), code_object.size());
  bundle.resize(kContentsOffset);
  bundle += code_object;
  return bundle;
}

}  // namespace

std::string Link(std::span<const KernelImage* const> kernels, const AmdTarget& target,
                 const LinkOptions& options) {
  return Linker(kernels, target, options).Link();
}

std::string CompressedBundle(std::string_view code_object, const AmdTarget& target) {
  constexpr uint16_t kVersion = 2;  // Runtimes before and after LLVM 20 read this one.
  constexpr uint16_t kZstd = 1;
  constexpr size_t kHeaderBytes = 24;
  constexpr size_t kHashBytes = 8;
  const std::string bundle = OffloadBundle(code_object, target);
  const std::string packed = Pack(Codec::kZstd, bundle);
  std::string header = "CCOB";
  Append(header, kVersion);
  Append(header, kZstd);
  Append(header, static_cast<uint32_t>(kHeaderBytes + packed.size()));
  Append(header, static_cast<uint32_t>(bundle.size()));
  header += Md5(bundle).substr(0, kHashBytes);
  return header + packed;
}

}  // namespace kw::codegen
