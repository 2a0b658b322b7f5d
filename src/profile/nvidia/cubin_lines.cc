// DWARF 2 to 4, section 6.2.
#include "profile/nvidia/cubin_lines.h"

#include <vector>

#include "object/elf_file.h"
#include "support/bytes.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kWhat = "the line table";

struct Target {
  std::string_view section;
  uint64_t offset = 0;
};
using Relocations = std::map<uint64_t, Target>;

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
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      KW_TRY(const auto byte, reader_.Read<uint8_t>(kWhat));
      number |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      return is_signed && (byte & 0x40) != 0 && shift < 57 ? number | (~uint64_t{0} << (shift + 7))
                                                           : number;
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
      KW_CHECK(Leb128().and_then([&](uint64_t) { return Leb128(); }));  // Its time and size.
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

  void AddRow(bool ends_run) {
    auto& rows = lines_.rows_[std::string(state_.target.section)];
    if (ends_run)
      rows.try_emplace(state_.target.offset);
    else
      rows[state_.target.offset] = {first_file_ + state_.file - 1,
                                    static_cast<int64_t>(state_.line)};
  }

  Status StepExtended() {
    KW_TRY(const uint64_t length, Leb128());
    const uint64_t operand_offset = reader_.offset() + 1;
    KW_TRY(const std::string_view body, reader_.Take(length, kWhat));
    if (body.starts_with(kEndSequence)) {
      AddRow(true);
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
    uint64_t& address = state_.target.offset;
    if (opcode >= first_special_) {
      address += address_unit_ * ((opcode - first_special_) / line_range_);
      state_.line += line_base_ + ((opcode - first_special_) % line_range_);
      AddRow(false);
    } else if (opcode == kFixedAdvancePc) {
      KW_TRY(const auto advance, reader_.Read<uint16_t>(kWhat));
      address += advance;
    } else {
      uint64_t operand = 0;
      for (int i = 0; i < operand_counts_[opcode - 1]; ++i) {
        KW_TRY(operand, Leb128(opcode == kAdvanceLine));
      }
      if (opcode == kCopy) AddRow(false);
      if (opcode == kAdvancePc) address += address_unit_ * operand;
      if (opcode == kAdvanceLine) state_.line += operand;
      if (opcode == kSetFile) state_.file = operand;
      if (opcode == kConstAddPc) address += address_unit_ * ((255 - first_special_) / line_range_);
    }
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
