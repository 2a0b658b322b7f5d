#include "isa/amd/source_lines.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ELFObjectFile.h>

#include <algorithm>
#include <tuple>

#include "isa/amd/assembler.h"
#include "support/text.h"

namespace kw {
namespace {

// Rows of a linked object have unique addresses and name no section.
constexpr uint64_t kAnySection = 0;

// Prints "F path" where the file changes, and "section address line" for each row.
Result<std::string> ListRows(std::span<const std::string> /*arguments*/, std::string_view elf) {
  auto object = llvm::object::ELF64LEObjectFile::create(llvm::MemoryBufferRef(elf, ""));
  if (!object) return Fail("{}", llvm::toString(object.takeError()));
  std::string first_error;
  const auto on_error = [&](llvm::Error error) {
    std::string message = llvm::toString(std::move(error));
    if (first_error.empty()) first_error = std::move(message);
  };
  const auto dwarf =
      llvm::DWARFContext::create(*object, llvm::DWARFContext::ProcessDebugRelocations::Process,
                                 nullptr, "", on_error, on_error);
  std::string rows;
  for (const auto& unit : dwarf->compile_units()) {
    const llvm::DWARFDebugLine::LineTable* table = dwarf->getLineTableForUnit(unit.get());
    if (table == nullptr) continue;
    const char* folder = unit->getCompilationDir();
    std::optional<unsigned> file;
    for (const llvm::DWARFDebugLine::Row& row : table->Rows) {
      if (file != row.File) {
        file = row.File;
        std::string path;
        table->getFileNameByIndex(row.File, folder != nullptr ? folder : "",
                                  llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
                                  path);
        rows += Format("F {}\n", Before(path, "\n"));
      }
      const bool has_section =
          row.Address.SectionIndex != llvm::object::SectionedAddress::UndefSection;
      rows += Format("{} {} {}\n", has_section ? row.Address.SectionIndex : kAnySection,
                     row.Address.Address, row.EndSequence ? 0U : row.Line);
    }
  }
  if (rows.empty() && !first_error.empty()) return Fail("{}", first_error);
  return rows;
}

}  // namespace

constexpr IsolatedTask kSourceLinesTask{"the debug information reader", ListRows};

Result<SourceLines> SourceLines::Read(std::string_view elf, std::string_view assembly_path) {
  KW_TRY(const std::string listed, RunIsolated(kSourceLinesTask, {}, elf));
  SourceLines lines;
  bool is_assembly = false;
  for (std::string_view rest = listed; !rest.empty();) {
    std::string_view line = TakeLine(rest);
    if (Consume(line, "F ")) {
      is_assembly = line.ends_with(kAssemblyFileName);
      lines.files_.emplace_back(is_assembly ? assembly_path : line);
      continue;
    }
    Row row{.file = lines.files_.size() - 1, .covers_one_instruction = is_assembly};
    row.section = ParseInteger(TakeWord(line)).value_or(0);
    row.address = ParseInteger(TakeWord(line)).value_or(0);
    row.line = ParseInteger(TakeWord(line)).value_or(0);
    lines.rows_.push_back(row);
  }
  // Of rows at one address the last with a line wins, so one sequence's end yields to the next.
  std::ranges::stable_sort(lines.rows_, {}, [](const Row& row) {
    return std::tuple(row.section, row.address, row.line != 0);
  });
  return lines;
}

std::string SourceLines::At(uint64_t section, uint64_t address) const {
  if (!rows_.empty() && rows_.back().section == kAnySection) section = kAnySection;
  const auto next =
      std::ranges::upper_bound(rows_, std::pair(section, address), {},
                               [](const Row& row) { return std::pair(row.section, row.address); });
  if (next == rows_.begin()) return {};
  const Row& row = *(next - 1);
  if (row.section != section || row.line == 0) return {};
  if (row.covers_one_instruction && row.address != address) return {};
  return Format("{}:{}", files_[row.file], row.line);
}

}  // namespace kw
