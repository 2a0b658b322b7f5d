#include "emulate/code_places.h"

#include "object/elf_file.h"
#include "support/bytes.h"

namespace kw::emulate {
namespace {

Result<SourceLines> ReadLines(const ChosenKernel& chosen) {
  KW_TRY(const ElfFile elf, ElfFile::Parse(chosen.elf.bytes()));
  if (elf.FindSection(".debug_line") == nullptr) return SourceLines();
  return SourceLines::Read(chosen.elf.bytes(), chosen.kernel.file_path,
                           SourceLines::Inlining::kRead);
}

}  // namespace

// A function's last instruction is a jump or s_endpgm, so no such word can be a part of it.
uint64_t EndOfInstructions(const emulator::LoadedObject& object,
                           const emulator::LoadedObject::Function& function) {
  constexpr uint32_t kNop = 0xBF800000;
  constexpr uint32_t kCodeEnd = 0xBF9F0000;
  const bool has_code_end = object.program.target->family->generation >= 10;
  uint64_t end = function.end;
  for (; end >= function.start + sizeof(uint32_t); end -= sizeof(uint32_t)) {
    const uint32_t word =
        ReadAt<uint32_t>(object.program.image, end - sizeof(uint32_t), "").value_or(0);
    const bool is_padding = word == 0 || word == kNop || (has_code_end && word == kCodeEnd);
    if (!is_padding) break;
  }
  return end;
}

CodePlaces::SourcePlace CodePlaces::SourceAt(uint64_t address) {
  if (!lines_) lines_ = ReadLines(chosen_);
  const emulator::LoadedObject::CodeSection* section = chosen_.object.SectionAt(address);
  if (!*lines_ || section == nullptr) return {};
  const uint64_t in_file = address - section->start + section->address_in_file;
  SourcePlace place{.source = (*lines_)->OwnLineAt(section->index, in_file),
                    .inlined_from = (*lines_)->At(section->index, in_file)};
  if (place.inlined_from == place.source) place.inlined_from.clear();
  return place;
}

CodePlaces::SourcePlace CodePlaces::SourceNear(uint64_t address) {
  constexpr uint64_t kFarthestBytes = 256;
  SourcePlace place = SourceAt(address);
  const emulator::LoadedObject::Function* function = chosen_.object.FunctionAt(address);
  if (!place.source.empty() || function == nullptr) return place;
  for (uint64_t distance = sizeof(uint32_t); distance <= kFarthestBytes;
       distance += sizeof(uint32_t)) {
    for (const uint64_t neighbour : {address - distance, address + distance}) {
      if (neighbour < function->start || neighbour >= function->end) continue;
      place.source = SourceAt(neighbour).source;
      place.is_approximate = !place.source.empty();
      if (place.is_approximate) return place;
    }
  }
  return place;
}

CodePlaces::Decoded CodePlaces::InstructionAt(uint64_t address) {
  const std::string_view image = chosen_.object.program.image;
  const auto operation = decoder_.Decode(image.substr(std::min<uint64_t>(address, image.size())));
  if (operation)
    return {.text = std::string((*operation)->text), .size_bytes = (*operation)->size_bytes};
  Decoded lacked{.text = operation.error().instruction, .size_bytes = operation.error().size_bytes};
  if (lacked.text.empty())
    lacked.text = Format(".long {:#010x}", ReadAt<uint32_t>(image, address, "").value_or(0));
  return lacked;
}

std::optional<std::string> CodePlaces::WhyLinesAreMissing() const {
  if (!lines_ || *lines_) return std::nullopt;
  return Format("Source lines are missing: {}.", lines_->error().message);
}

}  // namespace kw::emulate
