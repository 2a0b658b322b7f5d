// A line table is a program for a small machine whose registers are an address, a file and a line
// (DWARF 2 to 4, section 6.2). Some opcodes change the registers, and some also add them to the
// table as a row, which holds until the next:
//
//   set_address .text.scale+0    advance_line +11    copy    row: offset 0, line 12
//   advance_pc 48                advance_line +1     copy    row: offset 48, line 13
//   advance_pc 32                end_sequence                no line from offset 80 on
//
// In a cubin each function has its own section and starts at 0, so an address alone names no place.
// The relocation on set_address's operand gives the section.
#include "profile/nvidia/cubin_lines.h"

#include <vector>

#include "object/elf_file.h"
#include "support/bytes.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kWhat = "the line table";

// An address in a cubin.
struct Target {
  std::string_view section;
  uint64_t offset = 0;
};
using Relocations = std::map<uint64_t, Target>;  // By offset in .debug_line.

Result<Relocations> ReadRelocations(const ElfFile& elf) {
  Relocations relocations;
  KW_TRY(const auto symbols, elf.Symbols());
  for (const bool has_addend : {false, true}) {
    const ElfFile::Section* section =
        elf.FindSection(has_addend ? ".rela.debug_line" : ".rel.debug_line");
    if (section == nullptr) continue;
    KW_TRY(const auto bytes, elf.Contents(*section));
    for (ByteReader reader(bytes); !reader.AtEnd();) {
      KW_TRY(const auto entry, reader.Read<Elf64_Rel>("a relocation"));
      KW_TRY(const uint64_t addend,
             has_addend ? reader.Read<uint64_t>("a relocation") : Result<uint64_t>(0));
      const size_t index = ELF64_R_SYM(entry.r_info);
      if (index >= symbols.size() || symbols[index].section >= elf.sections().size()) continue;
      relocations[entry.r_offset] = {elf.sections()[symbols[index].section].name,
                                     symbols[index].entry.st_value + addend};
    }
  }
  return relocations;
}

}  // namespace

class LineProgram {
 public:
  LineProgram(std::string_view bytes, const Relocations& relocations, CubinLines& lines)
      : bytes_(bytes), reader_(bytes), relocations_(relocations), lines_(lines) {}

  Status Run() {
    while (!reader_.AtEnd()) {
      KW_TRY(const auto length, reader_.Read<uint32_t>(kWhat));
      const uint64_t end = reader_.offset() + length;
      KW_CHECK(ReadHeader());
      while (reader_.offset() < end) KW_CHECK(Step());
    }
    return {};
  }

 private:
  enum Opcode : uint8_t {
    kExtended,
    kCopy,
    kAdvancePc,
    kAdvanceLine,
    kSetFile,
    kConstAddPc = 8,
    kFixedAdvancePc
  };
  enum Extended : uint8_t { kEndSequence = 1, kSetAddress };

  Result<uint64_t> Leb128(bool is_signed = false) {
    constexpr int kBitsPerByte = 7;
    constexpr unsigned kContinues = 0x80;
    constexpr unsigned kSign = 0x40;  // In the last byte.
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += kBitsPerByte) {
      KW_TRY(const auto byte, reader_.Read<uint8_t>(kWhat));
      number |= uint64_t{byte & ~kContinues} << shift;
      if ((byte & kContinues) != 0) continue;
      const int bits = shift + kBitsPerByte;
      const bool is_negative = is_signed && (byte & kSign) != 0;
      if (is_negative && bits < 64) number |= ~uint64_t{0} << bits;
      return number;
    }
    return Fail("a number in the line table is too long");
  }

  Result<std::string_view> Name() {
    KW_TRY(const std::string_view name, CStringAt(bytes_, reader_.offset(), kWhat));
    KW_CHECK(reader_.Take(name.size() + 1, kWhat));
    return name;
  }

  Status ReadFiles() {
    std::vector<std::string_view> folders{""};
    for (;;) {
      KW_TRY(const std::string_view folder, Name());
      if (folder.empty()) break;
      folders.push_back(folder);
    }
    first_file_ = lines_.files_.size();
    for (;;) {
      KW_TRY(const std::string_view name, Name());
      if (name.empty()) return {};
      KW_TRY(const uint64_t folder, Leb128());
      KW_CHECK(Leb128());  // Its time.
      KW_CHECK(Leb128());  // Its size.
      lines_.files_.push_back(JoinPath(folder < folders.size() ? folders[folder] : "", name));
    }
  }

  Status ReadHeader() {
    KW_TRY(const auto version, reader_.Read<uint16_t>(kWhat));
    if (version < 2 || version > 4)
      return Fail("its line table has DWARF version {}, which is not read", version);
    KW_TRY(const auto length, reader_.Read<uint32_t>(kWhat));
    const uint64_t program = reader_.offset() + length;
    KW_TRY(address_unit_, reader_.Read<uint8_t>(kWhat));
    // default_is_stmt, and from version 4 maximum_operations_per_instruction before it.
    KW_CHECK(reader_.Take(version == 4 ? 2 : 1, kWhat));
    KW_TRY(line_base_, reader_.Read<int8_t>(kWhat));
    KW_TRY(line_range_, reader_.Read<uint8_t>(kWhat));
    KW_TRY(first_special_, reader_.Read<uint8_t>(kWhat));
    if (line_range_ == 0 || first_special_ == 0) return Fail("its line table's header is corrupt");
    KW_TRY(operand_counts_, reader_.Take(first_special_ - 1, kWhat));
    KW_CHECK(ReadFiles());
    reader_ = ByteReader(bytes_, program);
    state_ = {};
    return {};
  }

  std::map<uint64_t, CubinLines::Row>& RowsOfSection() {
    return lines_.rows_[std::string(state_.target.section)];
  }

  void AddRow() {
    // Each program numbers its own files, from 1.
    RowsOfSection()[state_.target.offset] = {.file = first_file_ + state_.file - 1,
                                             .line = static_cast<int64_t>(state_.line)};
  }

  Status StepExtended() {
    KW_TRY(const uint64_t length, Leb128());
    const uint64_t operand_offset = reader_.offset() + 1;
    KW_TRY(const std::string_view body, reader_.Take(length, kWhat));
    if (body.starts_with(kEndSequence)) {
      RowsOfSection().try_emplace(state_.target.offset);  // Another run may start here.
      state_ = {};
    } else if (body.starts_with(kSetAddress)) {
      const auto relocation = relocations_.find(operand_offset);
      state_.target = relocation == relocations_.end() ? Target() : relocation->second;
      state_.target.offset += ReadAt<uint64_t>(body, 1, kWhat).value_or(0);
    }
    return {};
  }

  Status Step() {
    KW_TRY(const auto opcode, reader_.Read<uint8_t>(kWhat));
    if (opcode == kExtended) return StepExtended();
    if (opcode < first_special_) return StepStandard(opcode);
    // A special opcode advances both the address and the line, and adds a row, in one byte.
    state_.target.offset += AddressStepOfSpecial(opcode);
    state_.line += line_base_ + ((opcode - first_special_) % line_range_);
    AddRow();
    return {};
  }

  uint64_t AddressStepOfSpecial(uint8_t opcode) const {
    return address_unit_ * ((opcode - first_special_) / line_range_);
  }

  Status StepStandard(uint8_t opcode) {
    uint64_t& address = state_.target.offset;
    if (opcode == kFixedAdvancePc) {
      KW_TRY(const auto advance, reader_.Read<uint16_t>(kWhat));
      address += advance;
      return {};
    }
    // The header gives each opcode's number of operands, so those that we ignore can be passed
    // over.
    uint64_t operand = 0;
    for (int i = 0; i < operand_counts_[opcode - 1]; ++i) {
      KW_TRY(operand, Leb128(/*is_signed=*/opcode == kAdvanceLine));
    }
    if (opcode == kCopy) AddRow();
    if (opcode == kAdvancePc) address += address_unit_ * operand;
    if (opcode == kAdvanceLine) state_.line += operand;
    if (opcode == kSetFile) state_.file = operand;
    if (opcode == kConstAddPc) address += AddressStepOfSpecial(UINT8_MAX);
    return {};
  }

  struct State {
    Target target;
    uint64_t file = 1;
    uint64_t line = 1;
  };

  std::string_view bytes_;
  ByteReader reader_;
  const Relocations& relocations_;
  CubinLines& lines_;
  State state_;
  size_t first_file_ = 0;
  uint8_t address_unit_ = 1;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 1;
  uint8_t first_special_ = 1;
  std::string_view operand_counts_;
};

Result<CubinLines> CubinLines::Read(std::string_view cubin) {
  KW_TRY(const ElfFile elf, ElfFile::Parse(cubin));
  const ElfFile::Section* section = elf.FindSection(".debug_line");
  if (section == nullptr) return Fail("the code was compiled without -lineinfo");
  KW_TRY(const auto bytes, elf.Contents(*section));
  KW_TRY(const Relocations relocations, ReadRelocations(elf));
  CubinLines lines;
  KW_CHECK(LineProgram(bytes, relocations, lines).Run());
  return lines;
}

std::optional<CubinLines::Place> CubinLines::At(std::string_view symbol, uint64_t offset) const {
  const auto section = rows_.find(Format(".text.{}", symbol));
  if (section == rows_.end()) return std::nullopt;
  const auto next = section->second.upper_bound(offset);
  if (next == section->second.begin()) return std::nullopt;
  const Row& row = std::prev(next)->second;
  if (row.line <= 0 || row.file >= files_.size()) return std::nullopt;
  return Place{files_[row.file], row.line};
}

}  // namespace kw
