#include "kernels/nvidia/cubin_file.h"

#include <algorithm>

#include "support/bytes.h"

namespace kw {
namespace {

constexpr uint8_t kEntrySymbolFlag = 0x10;  // In st_other.
constexpr int64_t kFirstToolkitWithMarks = 126;
constexpr int64_t kSpillAnnotation = 1;

// .nv.callgraph is a list of pairs. One whose first word is 0 starts a part, and names it.
enum CallGraphPart : int8_t {
  kCalls = -1,           // A caller and its callee.
  kAddressIsTaken = -2,  // A function and its prototype.
  kPointerCalls = -3,    // A caller and the prototype that it calls.
};

// An annotation is two words: its kind, and an instruction's offset.
std::optional<std::set<uint32_t>> SpillMarks(const std::vector<CubinAttribute>& attributes) {
  std::set<uint32_t> marks;
  bool has_marks = false;
  for (const CubinAttribute& attribute : attributes) {
    if (attribute.tag == CubinTag::kToolkitVersion && attribute.Word(0) >= kFirstToolkitWithMarks)
      has_marks = true;
    if (attribute.tag != CubinTag::kAnnotations) continue;
    has_marks = true;
    const size_t words = attribute.body.size() / sizeof(uint32_t);
    for (size_t word = 0; word + 1 < words; word += 2) {
      if (attribute.Word(word) == kSpillAnnotation) marks.insert(*attribute.Word(word + 1));
    }
  }
  return has_marks ? std::optional(std::move(marks)) : std::nullopt;
}

}  // namespace

Count CubinAttribute::Word(size_t index) const {
  if (4 * (index + 1) > body.size()) return std::nullopt;
  return ReadAt<uint32_t>(body, 4 * index, "").value_or(0);
}

bool CubinFunction::Has(CubinTag tag) const {
  return std::ranges::find(attributes, tag, &CubinAttribute::tag) != attributes.end();
}

Result<CubinFile> CubinFile::Parse(std::string_view bytes) {
  CubinFile file;
  KW_TRY(file.elf_, ElfFile::Parse(bytes));
  const std::vector<ElfFile::Section>& sections = file.elf_.sections();
  if (sections.empty())
    return Fail("the section table was stripped, so its kernels cannot be found");
  for (size_t i = 0; i < sections.size(); ++i) file.section_indexes_.emplace(sections[i].name, i);
  KW_CHECK(file.ReadArchitecture());
  KW_TRY(file.symbols_, file.elf_.Symbols());
  KW_TRY(const auto shared_attributes, file.Attributes(file.Find(".nv.info", "")));
  // Each of these is a function's symbol, and then its figure.
  for (const CubinAttribute& attribute : shared_attributes) {
    if (const Count symbol = attribute.Word(0))
      file.figures_[{*symbol, attribute.tag}] = attribute.Word(1);
  }
  KW_CHECK(file.ReadFunctions());
  KW_CHECK(file.ReadCallGraph());
  return file;
}

std::string_view CubinFile::SymbolName(uint32_t symbol) const {
  return symbol < symbols_.size() ? symbols_[symbol].name : "a function that has no symbol";
}

Count CubinFile::Figure(const CubinFunction& function, CubinTag tag) const {
  const auto found = figures_.find({function.symbol, tag});
  return found == figures_.end() ? std::nullopt : found->second;
}

int64_t CubinFile::SectionBytes(std::string_view prefix, const CubinFunction& function) const {
  const ElfFile::Section* section = Find(prefix, function.name);
  if (section == nullptr) return 0;
  return static_cast<int64_t>(std::min<uint64_t>(section->header.sh_size, UINT32_MAX));
}

const ElfFile::Section* CubinFile::Find(std::string_view prefix, std::string_view name) const {
  const auto found = section_indexes_.find(Format("{}{}", prefix, name));
  return found == section_indexes_.end() ? nullptr : &elf_.sections()[found->second];
}

Result<std::vector<CubinAttribute>> CubinFile::Attributes(const ElfFile::Section* section) const {
  constexpr uint8_t kSizedFormat =
      4;  // `number` is then the size of a body, and otherwise the value.
  struct Header {
    uint8_t format;
    CubinTag tag;
    uint16_t number;
  };
  std::vector<CubinAttribute> attributes;
  if (section == nullptr) return attributes;
  KW_TRY(const auto bytes, elf_.Contents(*section));
  const std::string what = Format("an attribute in {}", section->name);
  for (ByteReader reader(bytes); !reader.AtEnd();) {
    KW_TRY(const auto header, reader.Read<Header>(what));
    KW_TRY(const auto body, reader.Take(header.format == kSizedFormat ? header.number : 0, what));
    attributes.push_back({header.tag, header.number, body});
  }
  return attributes;
}

Status CubinFile::ReadArchitecture() {
  const uint32_t flags = elf_.header().e_flags;
  const bool is_abi_8 = elf_.header().e_ident[EI_ABIVERSION] >= 8;
  // ABI 8 moved the SM from the lowest byte of the flags to the next, and the flag for code that
  // runs on that SM alone, as sm_90a does, the other way.
  const int sm_shift = is_abi_8 ? 8 : 0;
  const uint32_t specific_flag = is_abi_8 ? 0x8 : 0x800;
  sm_ = static_cast<int>((flags >> sm_shift) & 0xff);
  KW_TRY(const auto compatibility, Attributes(Find(".nv.compat", "")));
  const bool is_specific =
      (flags & specific_flag) != 0 ||
      std::ranges::any_of(compatibility, [](const CubinAttribute& attribute) {
        return attribute.tag == CubinTag::kSpecificArchitecture && attribute.number != 0;
      });
  architecture_ = Format("sm_{}{}", sm_, is_specific && sm_ >= 90 ? "a" : "");
  return {};
}

Status CubinFile::ReadFunctions() {
  std::vector<const ElfFile::Symbol*> copies;
  std::map<uint32_t, uint32_t> owners;  // From a section to the symbol that it starts with.
  for (uint32_t index = 0; index < symbols_.size(); ++index) {
    const ElfFile::Symbol& symbol = symbols_[index];
    if (symbol.type() != STT_FUNC || symbol.section == SHN_UNDEF) continue;
    if (symbol.section >= elf_.sections().size())
      return Fail("corrupt: kernel {} is in section {}, which does not exist", symbol.name,
                  symbol.section);
    const bool starts_section = symbol.entry.st_value == 0;
    const bool is_kernel = (symbol.entry.st_other & kEntrySymbolFlag) != 0;
    if (!starts_section && !is_kernel) {
      copies.push_back(&symbol);
      continue;
    }
    KW_CHECK(ReadFunction(index));
    owners[symbol.section] = index;
  }
  std::ranges::sort(copies, {}, [](const ElfFile::Symbol* copy) { return copy->entry.st_value; });
  for (const ElfFile::Symbol* copy : copies) {
    if (!owners.contains(copy->section)) continue;
    CubinFunction& owner = functions_[owners[copy->section]];
    SassRange code = owner.code;
    code.begin = std::min<uint64_t>(copy->entry.st_value, code.end);
    code.end = code.begin + std::min<uint64_t>(copy->entry.st_size, code.end - code.begin);
    // A copy is called "$kernel$function".
    owner.copies.push_back({copy->name.substr(copy->name.rfind('$') + 1), code});
  }
  return {};
}

Status CubinFile::ReadFunction(uint32_t symbol) {
  const ElfFile::Symbol& entry = symbols_[symbol];
  const ElfFile::Section& section = elf_.sections()[entry.section];
  KW_TRY(const auto code, elf_.Contents(section));
  if (code.size() > INT32_MAX) return Fail("corrupt: {} has more than 2 GiB of code", entry.name);
  CubinFunction& function = functions_[symbol];
  function.name = entry.name;
  function.symbol = symbol;
  function.is_kernel = (entry.entry.st_other & kEntrySymbolFlag) != 0;
  function.header = section.header;
  function.code = {section.name, code, 0, static_cast<uint32_t>(code.size())};
  KW_TRY(function.attributes, Attributes(Find(".nv.info.", entry.name)));
  function.spill_marks = SpillMarks(function.attributes);
  return {};
}

Status CubinFile::ReadCallGraph() {
  struct Pair {
    uint32_t function;
    int32_t other;
  };
  const ElfFile::Section* section = Find(".nv.callgraph", "");
  if (section == nullptr) return {};
  KW_TRY(const auto bytes, elf_.Contents(*section));
  int32_t part = kCalls;
  for (ByteReader reader(bytes); !reader.AtEnd();) {
    KW_TRY(const auto pair, reader.Read<Pair>("an entry of .nv.callgraph"));
    if (pair.function == 0) part = pair.other;
    const auto function = functions_.find(pair.function);
    if (function == functions_.end()) continue;
    if (part == kCalls) function->second.callees.push_back(pair.other);
    if (part == kAddressIsTaken) pointer_targets_.push_back(pair.function);
    if (part == kPointerCalls) function->second.calls_through_pointer = true;
  }
  return {};
}

}  // namespace kw
