// A linked object says where its sections go, and leaves the loader a few pointers to fill in. A
// relocatable one has every section at 0, so they are laid out here as a linker would:
//
//   code | constants and descriptors | offset table | variables | common symbols
//   read-only                                       | writable
//
// The code comes first, so that its addresses are those that llvm-objdump shows. "Relocation
// Records" in LLVM's AMDGPUUsage gives the formulas.
#include "emulator/loader.h"

#include <llvm/Support/AMDHSAKernelDescriptor.h>

#include <algorithm>
#include <set>

#include "emulator/state/addresses.h"
#include "object/elf_file.h"
#include "support/arithmetic.h"
#include "support/bytes.h"
#include "support/msgpack.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

constexpr uint64_t kLargestImage = uint64_t{1} << 30;
constexpr uint64_t kLargestAlignment = 1 << 16;
constexpr uint64_t kMostArgumentBytes = 1 << 16;
constexpr uint64_t kUndefinedAddress = kRuntimeServicesBase + (uint64_t{1} << 31);
constexpr uint16_t kLdsSectionIndex = 0xFF00;  // SHN_AMDGPU_LDS
constexpr std::string_view kDescriptorSuffix = ".kd";

enum class AmdRelocation : uint8_t {
  kNone = 0,
  kAbs32Low = 1,
  kAbs32High = 2,
  kAbs64 = 3,
  kRel32 = 4,
  kRel64 = 5,
  kAbs32 = 6,
  kGotPcRel = 7,
  kGotPcRel32Low = 8,
  kGotPcRel32High = 9,
  kRel32Low = 10,
  kRel32High = 11,
  kRelative64 = 13,
  kRel16 = 14,
};

bool UsesOffsetTable(const ElfFile::Relocation& relocation) {
  return relocation.type >= static_cast<uint32_t>(AmdRelocation::kGotPcRel) &&
         relocation.type <= static_cast<uint32_t>(AmdRelocation::kGotPcRel32High);
}

bool HasFlag(const ElfFile::Section& section, uint64_t flag) {
  return (section.header.sh_flags & flag) != 0;
}

class Loader {
 public:
  Loader(const ElfFile& elf, const AmdTarget& target)
      : elf_(elf),
        is_linked_(elf.header().e_type != ET_REL),
        section_starts_(elf.sections().size()),
        object_{.program = {.target = &target}} {}

  Result<LoadedObject> Load() {
    KW_TRY(symbols_, elf_.Symbols());
    KW_TRY(relocations_, elf_.LoadedRelocations());
    // A linked object may keep the records that its linker has already applied.
    std::erase_if(relocations_, [&](const auto& one) { return (one.section == 0) != is_linked_; });
    KW_CHECK(is_linked_ ? PlaceAsLinked() : LayOut());
    if (!object_.code_sections.empty()) {
      object_.program.code_start = object_.code_sections.front().start;
      object_.program.code_end = object_.code_sections.back().end;
    }
    KW_CHECK(Relocate());
    ListKernels();
    ListFunctions();
    ListVariables();
    KW_CHECK(ReadMetadata());
    constexpr uint32_t kSramEccMask = 0xC00, kSramEccOff = 0x800;  // EF_AMDGPU_FEATURE_SRAMECC_V4
    object_.program.is_ecc_off = (elf_.header().e_flags & kSramEccMask) == kSramEccOff;
    return std::move(object_);
  }

 private:
  std::string& image() { return object_.program.image; }

  Status Reserve(uint64_t start, uint64_t size, std::string_view what) {
    if (start > kLargestImage || size > kLargestImage - start)
      return Fail("its {} lies beyond the first GiB, which is all that is loaded", what);
    image().resize(std::max<size_t>(image().size(), start + size));
    return {};
  }

  uint64_t NextFree(uint64_t alignment) {
    return AlignUp(std::ssize(image()), std::clamp<uint64_t>(alignment, 1, kLargestAlignment));
  }

  Status Place(uint32_t index, uint64_t start) {
    const ElfFile::Section& section = elf_.sections()[index];
    KW_TRY(const std::string_view bytes, elf_.Contents(section));
    KW_CHECK(Reserve(start, section.header.sh_size, Format("section {}", section.name)));
    image().replace(start, bytes.size(), bytes);
    section_starts_[index] = start;
    if (HasFlag(section, SHF_EXECINSTR)) {
      object_.code_sections.push_back({.index = index,
                                       .start = start,
                                       .end = start + bytes.size(),
                                       .address_in_file = is_linked_ ? start : 0});
    }
    return {};
  }

  Status PlaceAsLinked() {
    uint64_t& writable_from = object_.program.writable_from;
    for (uint32_t index = 0; index < elf_.sections().size(); ++index) {
      const ElfFile::Section& section = elf_.sections()[index];
      if (!HasFlag(section, SHF_ALLOC)) continue;
      KW_CHECK(Place(index, section.header.sh_addr));
      if (HasFlag(section, SHF_WRITE))
        writable_from = std::min(writable_from, section.header.sh_addr);
    }
    std::ranges::sort(object_.code_sections, {}, &LoadedObject::CodeSection::start);
    return {};
  }

  // Those that have, of the flags in `mask`, just `flags`.
  Status AppendSections(uint64_t mask, uint64_t flags) {
    for (uint32_t index = 0; index < elf_.sections().size(); ++index) {
      const Elf64_Shdr& header = elf_.sections()[index].header;
      if ((header.sh_flags & (mask | SHF_ALLOC)) == (flags | SHF_ALLOC))
        KW_CHECK(Place(index, NextFree(header.sh_addralign)));
    }
    return {};
  }

  Status LayOut() {
    // Scalar loads of constants read whole lines, and may pass the end of the last.
    constexpr uint64_t kLineBytes = 256;
    KW_CHECK(AppendSections(SHF_EXECINSTR, SHF_EXECINSTR));
    KW_CHECK(AppendSections(SHF_EXECINSTR | SHF_WRITE, 0));
    for (const ElfFile::Relocation& relocation : relocations_) {
      if (!UsesOffsetTable(relocation) || table_slots_.contains(relocation.symbol)) continue;
      const uint64_t slot = NextFree(sizeof(uint64_t));
      KW_CHECK(Reserve(slot, sizeof(uint64_t), "offset table"));
      table_slots_[relocation.symbol] = slot;
    }
    KW_CHECK(Reserve(NextFree(kLineBytes), 0, "constants"));
    object_.program.writable_from = image().size();
    KW_CHECK(AppendSections(SHF_EXECINSTR | SHF_WRITE, SHF_WRITE));
    for (ElfFile::Symbol& symbol : symbols_) {
      if (symbol.entry.st_shndx != SHN_COMMON) continue;
      const uint64_t start = NextFree(/*alignment=*/symbol.entry.st_value);
      KW_CHECK(Reserve(start, symbol.entry.st_size, Format("variable {}", symbol.name)));
      symbol.entry.st_value = start;
    }
    return {};
  }

  // In the image. Empty for a symbol that is in no loaded section.
  std::optional<uint64_t> PlaceOf(const ElfFile::Symbol& symbol) const {
    if (symbol.entry.st_shndx == SHN_COMMON) return symbol.entry.st_value;
    if (symbol.section == SHN_UNDEF || symbol.section >= section_starts_.size())
      return std::nullopt;
    const std::optional<uint64_t> start = section_starts_[symbol.section];
    if (!start) return std::nullopt;
    return is_linked_ ? symbol.entry.st_value : *start + symbol.entry.st_value;
  }

  // As the kernel sees it.
  Result<uint64_t> AddressOf(const ElfFile::Symbol& symbol) {
    if (const std::optional<uint64_t> place = PlaceOf(symbol)) return kCodeBase + *place;
    if (symbol.entry.st_shndx == SHN_ABS) return symbol.entry.st_value;
    if (symbol.entry.st_shndx == kLdsSectionIndex)
      return Fail("it leaves the LDS variable {} to a linker, which is not emulated", symbol.name);
    if (symbol.name.empty() || ELF64_ST_BIND(symbol.entry.st_info) == STB_WEAK) return 0;
    undefined_.emplace(symbol.name);
    return kUndefinedAddress;
  }

  template <typename Field>
  Status Put(uint64_t place, uint64_t value) {
    KW_CHECK(Slice(image(), place, sizeof(Field), "a relocation's target"));
    const auto field = static_cast<Field>(value);
    std::memcpy(&image()[place], &field, sizeof field);
    return {};
  }

  Status Apply(const ElfFile::Relocation& relocation, uint64_t symbol_address) {
    const uint64_t place = section_starts_[relocation.section].value_or(0) + relocation.offset;
    uint64_t target = symbol_address;
    if (const auto slot = table_slots_.find(relocation.symbol);
        UsesOffsetTable(relocation) && slot != table_slots_.end()) {
      KW_CHECK(Put<uint64_t>(slot->second, symbol_address));
      target = kCodeBase + slot->second;
    }
    const uint64_t absolute = target + relocation.addend;
    const uint64_t relative = absolute - (kCodeBase + place);
    using enum AmdRelocation;
    switch (static_cast<AmdRelocation>(std::min<uint32_t>(relocation.type, UINT8_MAX))) {
      case kNone:
        return {};
      case kAbs32:
      case kAbs32Low:
        return Put<uint32_t>(place, absolute);
      case kAbs32High:
        return Put<uint32_t>(place, absolute >> 32);
      case kAbs64:
        return Put<uint64_t>(place, absolute);
      case kRel32:
      case kRel32Low:
      case kGotPcRel:
      case kGotPcRel32Low:
        return Put<uint32_t>(place, relative);
      case kRel32High:
      case kGotPcRel32High:
        return Put<uint32_t>(place, relative >> 32);
      case kRel64:
        return Put<uint64_t>(place, relative);
      case kRelative64:
        return Put<uint64_t>(place, kCodeBase + relocation.addend);
      case kRel16:
        return PutBranch(place, relative);
    }
    return Fail("it has a relocation of the unknown type {}", relocation.type);
  }

  // A branch counts words, from the instruction after it.
  Status PutBranch(uint64_t place, uint64_t relative) {
    constexpr int64_t kWordBytes = 4;
    const int64_t words = (static_cast<int64_t>(relative) / kWordBytes) - 1;
    if (!std::in_range<int16_t>(words))
      return Fail("the branch at {:#x} leads to a label that is undefined or too far", place);
    return Put<uint16_t>(place, words);
  }

  Status Relocate() {
    if (relocations_.empty()) return {};
    KW_TRY(const std::vector<ElfFile::Symbol> symbols,
           is_linked_ ? elf_.DynamicSymbols() : symbols_);
    for (const ElfFile::Relocation& relocation : relocations_) {
      if (relocation.symbol >= symbols.size())
        return Fail("corrupt: a relocation names symbol {} of {}", relocation.symbol,
                    symbols.size());
      KW_TRY(const uint64_t address, AddressOf(symbols[relocation.symbol]));
      KW_CHECK(Apply(relocation, address));
    }
    object_.undefined_symbols.assign(undefined_.begin(), undefined_.end());
    return {};
  }

  void ListKernels() {
    for (const ElfFile::Symbol& symbol : symbols_) {
      const std::optional<uint64_t> place = PlaceOf(symbol);
      if (!place || !symbol.name.ends_with(kDescriptorSuffix) || symbol.type() == STT_FUNC)
        continue;
      const auto descriptor = ReadAt<llvm::amdhsa::kernel_descriptor_t>(image(), *place, "");
      if (!descriptor) continue;
      const std::string name(symbol.name.substr(0, symbol.name.size() - kDescriptorSuffix.size()));
      object_.program.kernels[name] = {
          .descriptor = *place,
          .argument_bytes = std::min<uint64_t>(descriptor->kernarg_size, kMostArgumentBytes)};
      const uint64_t entry = *place + descriptor->kernel_code_entry_byte_offset;
      functions_[entry] = {.name = name, .start = entry, .end = UINT64_MAX, .is_kernel = true};
    }
  }

  // Hand-written code gives its kernels no size, and has its labels as symbols of no size.
  void ListFunctions() {
    for (const ElfFile::Symbol& symbol : symbols_) {
      const std::optional<uint64_t> start = PlaceOf(symbol);
      if (!start || symbol.type() != STT_FUNC || symbol.entry.st_size == 0) continue;
      const LoadedObject::Function named{.name = std::string(symbol.name), .start = *start};
      LoadedObject::Function& function = functions_.try_emplace(*start, named).first->second;
      function.end = *start + std::min(symbol.entry.st_size, kLargestImage);
    }
    for (auto one = functions_.begin(); one != functions_.end(); ++one) {
      LoadedObject::Function& function = one->second;
      const LoadedObject::CodeSection* section = object_.SectionAt(function.start);
      if (section == nullptr) continue;
      function.end = std::min(function.end, section->end);
      if (const auto next = std::next(one); next != functions_.end())
        function.end = std::min(function.end, next->first);
      object_.functions.push_back(std::move(function));
    }
  }

  void ListVariables() {
    std::map<uint64_t, const ElfFile::Symbol*> by_start;
    for (const ElfFile::Symbol& symbol : symbols_) {
      const std::optional<uint64_t> start = PlaceOf(symbol);
      if (!start || symbol.type() != STT_OBJECT) continue;
      if (*start < image().size() && symbol.entry.st_size - 1 < image().size() - *start)
        by_start[*start] = &symbol;
    }
    std::set<uint64_t> other_starts = {kLargestImage};
    for (uint32_t index = 0; index < section_starts_.size(); ++index) {
      if (section_starts_[index]) other_starts.insert(*section_starts_[index]);
    }
    for (const auto& [symbol, slot] : table_slots_) other_starts.insert(slot);

    std::vector<Program::Variable>& variables = object_.program.variables;
    for (auto one = by_start.begin(); one != by_start.end(); ++one) {
      const auto& [start, symbol] = *one;
      const bool is_alias = !variables.empty() && start < variables.back().end;
      if (is_alias || symbol->name.ends_with(kDescriptorSuffix)) continue;
      const uint64_t end = start + symbol->entry.st_size;
      uint64_t next = *other_starts.upper_bound(start);
      if (const auto later = std::next(one); later != by_start.end())
        next = std::min(next, later->first);
      variables.push_back({.name = std::string(symbol->name),
                           .start = start,
                           .end = end,
                           .padding_end = IsPadding(*symbol, end, next) ? next : end});
    }
  }

  // Of bytes that follow a variable, and have no symbol. Strings and a switch's
  // table have none either, but are not all zero.
  bool IsPadding(const ElfFile::Symbol& variable, uint64_t start, uint64_t end) {
    if (end <= start || variable.entry.st_shndx == SHN_COMMON) return false;
    const Elf64_Shdr& header = elf_.sections()[variable.section].header;
    if (start == *section_starts_[variable.section] + header.sh_size) return true;
    const std::string_view bytes = std::string_view(image()).substr(start, end - start);
    return end - start < header.sh_addralign && bytes.find_first_not_of('\0') == bytes.npos;
  }

  void AddMetadata(const Value& kernel) {
    std::string_view name = kernel[".name"].text();
    if (const std::string_view symbol = kernel[".symbol"].text();
        symbol.ends_with(kDescriptorSuffix))
      name = symbol.substr(0, symbol.size() - kDescriptorSuffix.size());
    const auto found = object_.program.kernels.find(name);
    if (found == object_.program.kernels.end()) return;
    Program::Entry& entry = found->second;
    const uint64_t stated_bytes = kernel[".kernarg_segment_size"].integer().value_or(0);
    entry.argument_bytes = std::clamp(stated_bytes, entry.argument_bytes, kMostArgumentBytes);
    for (const Value& argument : kernel[".args"].list()) {
      std::string_view kind = argument[".value_kind"].text();
      if (Consume(kind, "hidden_"))
        entry.hidden_arguments.emplace(kind, argument[".offset"].integer().value_or(0));
    }
    object_.metadata.emplace(name, kernel);
  }

  Status ReadMetadata() {
    KW_TRY(const std::vector<ElfFile::Note> notes, elf_.Notes());
    for (const ElfFile::Note& note : notes) {
      if (note.owner != "AMDGPU" || note.type != kMetadataNote) continue;
      const Result<Value> metadata = ParseMessagePack(note.contents);
      if (!metadata) return FailIn(metadata.error(), "metadata");
      for (const Value& kernel : (*metadata)["amdhsa.kernels"].list()) AddMetadata(kernel);
    }
    return {};
  }

  const ElfFile& elf_;
  const bool is_linked_;
  std::vector<ElfFile::Symbol> symbols_;
  std::vector<ElfFile::Relocation> relocations_;
  std::vector<std::optional<uint64_t>> section_starts_;  // Empty for one that is not loaded.
  std::map<uint32_t, uint64_t> table_slots_;             // By the symbol's index.
  std::map<uint64_t, LoadedObject::Function> functions_;
  std::set<std::string> undefined_;
  LoadedObject object_;
};

// `stretches` are in the order of their starts.
template <typename Stretch>
const Stretch* StretchAt(const std::vector<Stretch>& stretches, uint64_t address) {
  const auto next = std::ranges::upper_bound(stretches, address, {}, &Stretch::start);
  if (next == stretches.begin() || address >= (next - 1)->end) return nullptr;
  return &*(next - 1);
}

}  // namespace

const LoadedObject::Function* LoadedObject::FunctionAt(uint64_t address) const {
  return StretchAt(functions, address);
}

const LoadedObject::Function* LoadedObject::FunctionCalled(std::string_view name) const {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

const LoadedObject::CodeSection* LoadedObject::SectionAt(uint64_t address) const {
  return StretchAt(code_sections, address);
}

Result<LoadedObject> LoadObject(std::string_view elf, const AmdTarget& target) {
  KW_TRY(const ElfFile parsed, ElfFile::Parse(elf));
  return Loader(parsed, target).Load();
}

}  // namespace kw::emulator
