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

constexpr std::string_view kWantsInlining = "inlining";

uint64_t SectionOrAny(uint64_t index) {
  return index == llvm::object::SectionedAddress::UndefSection ? kAnySection : index;
}

// Prints one unit: "F path" where the file changes, "section address line" for each row, and
// "I section start end line" for each stretch of inlined code, an outer call before those in it.
class UnitPrinter {
 public:
  UnitPrinter(llvm::DWARFUnit& unit, const llvm::DWARFDebugLine::LineTable& table, std::string& out)
      : unit_(unit), table_(table), out_(out) {}

  void PrintRows() {
    for (const llvm::DWARFDebugLine::Row& row : table_.Rows) {
      SetFile(row.File);
      out_ += Format("{} {} {}\n", SectionOrAny(row.Address.SectionIndex), row.Address.Address,
                     row.EndSequence ? 0U : row.Line);
    }
  }

  void PrintInlinedCalls() {
    for (const llvm::DWARFDebugInfoEntry& entry : unit_.dies()) {
      const llvm::DWARFDie die(&unit_, &entry);
      if (die.getTag() != llvm::dwarf::DW_TAG_inlined_subroutine) continue;
      auto ranges = die.getAddressRanges();
      if (!ranges) {
        llvm::consumeError(ranges.takeError());
        continue;
      }
      SetFile(llvm::dwarf::toUnsigned(die.find(llvm::dwarf::DW_AT_call_file), 0));
      const uint64_t line = llvm::dwarf::toUnsigned(die.find(llvm::dwarf::DW_AT_call_line), 0);
      for (const llvm::DWARFAddressRange& range : *ranges)
        out_ += Format("I {} {} {} {}\n", SectionOrAny(range.SectionIndex), range.LowPC,
                       range.HighPC, line);
    }
  }

 private:
  void SetFile(uint64_t file) {
    if (std::exchange(file_, file) == file) return;
    const char* folder = unit_.getCompilationDir();
    std::string path;
    table_.getFileNameByIndex(file, folder != nullptr ? folder : "",
                              llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath, path);
    out_ += Format("F {}\n", Before(path, "\n"));
  }

  llvm::DWARFUnit& unit_;
  const llvm::DWARFDebugLine::LineTable& table_;
  std::string& out_;
  std::optional<uint64_t> file_;
};

Result<std::string> ListRows(std::span<const std::string> arguments, std::string_view elf) {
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
    UnitPrinter printer(*unit, *table, rows);
    printer.PrintRows();
    if (!arguments.empty() && arguments.front() == kWantsInlining) printer.PrintInlinedCalls();
  }
  if (rows.empty() && !first_error.empty()) return Fail("{}", first_error);
  return rows;
}

}  // namespace

constexpr IsolatedTask kSourceLinesTask{"the debug information reader", ListRows};

Result<SourceLines> SourceLines::Read(std::string_view elf, std::string_view assembly_path,
                                      Inlining inlining) {
  const std::string wanted(inlining == Inlining::kRead ? kWantsInlining : "");
  KW_TRY(const std::string listed, RunIsolated(kSourceLinesTask, {wanted}, elf));
  SourceLines lines;
  bool is_assembly = false;
  for (std::string_view rest = listed; !rest.empty();) {
    std::string_view line = TakeLine(rest);
    if (Consume(line, "F ")) {
      is_assembly = line.ends_with(kAssemblyFileName);
      lines.files_.emplace_back(is_assembly ? assembly_path : line);
      continue;
    }
    const auto take_number = [&] { return ParseInteger(TakeWord(line)).value_or(0); };
    if (Consume(line, "I ")) {
      InlinedCall& call = lines.calls_.emplace_back();
      call.section = take_number();
      call.start = take_number();
      call.end = take_number();
      call.line = take_number();
      call.file = lines.files_.size() - 1;
      continue;
    }
    Row row{.file = lines.files_.size() - 1, .covers_one_instruction = is_assembly};
    row.section = take_number();
    row.address = take_number();
    row.line = take_number();
    lines.rows_.push_back(row);
  }
  // Of rows at one address the last with a line wins, so one sequence's end yields to the next.
  std::ranges::stable_sort(lines.rows_, {}, [](const Row& row) {
    return std::tuple(row.section, row.address, row.line != 0);
  });
  lines.NestCalls();
  return lines;
}

void SourceLines::NestCalls() {
  std::ranges::stable_sort(calls_, {}, [](const InlinedCall& call) {
    return std::tuple(call.section, call.start, UINT64_MAX - call.end);
  });
  for (size_t i = 1; i < calls_.size(); ++i) {
    std::optional<size_t> outer = i - 1;
    while (outer &&
           (calls_[*outer].section != calls_[i].section || calls_[*outer].end <= calls_[i].start))
      outer = calls_[*outer].outer;
    calls_[i].outer = outer;
  }
}

// Null where the code has no line.
const SourceLines::Row* SourceLines::RowAt(uint64_t section, uint64_t address) const {
  if (!rows_.empty() && rows_.back().section == kAnySection) section = kAnySection;
  const auto next =
      std::ranges::upper_bound(rows_, std::pair(section, address), {},
                               [](const Row& row) { return std::pair(row.section, row.address); });
  if (next == rows_.begin()) return nullptr;
  const Row& row = *(next - 1);
  if (row.section != section || row.line == 0) return nullptr;
  if (row.covers_one_instruction && row.address != address) return nullptr;
  return &row;
}

std::string SourceLines::At(uint64_t section, uint64_t address) const {
  const Row* row = RowAt(section, address);
  return row == nullptr ? "" : Format("{}:{}", files_[row->file], row->line);
}

std::string SourceLines::OwnLineAt(uint64_t section, uint64_t address) const {
  if (!calls_.empty() && calls_.back().section == kAnySection) section = kAnySection;
  struct Frame {
    size_t file;
    int64_t line;
  };
  std::vector<Frame> frames;  // From the innermost.
  if (const Row* row = RowAt(section, address)) frames.push_back({row->file, row->line});
  const auto next = std::ranges::upper_bound(
      calls_, std::pair(section, address), {},
      [](const InlinedCall& call) { return std::pair(call.section, call.start); });
  std::optional<size_t> index;
  if (next != calls_.begin()) index = next - calls_.begin() - 1;
  for (; index; index = calls_[*index].outer) {
    const InlinedCall& call = calls_[*index];
    if (call.section == section && address < call.end && call.line != 0)
      frames.push_back({call.file, call.line});
  }
  for (const Frame& frame : frames) {
    if (files_[frame.file] == files_[frames.back().file])
      return Format("{}:{}", files_[frame.file], frame.line);
  }
  return {};
}

}  // namespace kw
