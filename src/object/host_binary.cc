#include "object/host_binary.h"

#include <algorithm>

#include "object/elf_file.h"
#include "object/kpack.h"
#include "object/offload_bundle.h"
#include "support/bytes.h"
#include "support/text.h"

namespace kw {
namespace {

struct GpuSection {
  std::string_view name;
  std::string_view contents;
};

// Windows cuts section names to eight characters.
bool IsKpackReference(std::string_view name) {
  return IsOneOf(name, {".rocm_kpack_ref", ".kpackrf"});
}
bool IsHipCode(std::string_view name) { return name.starts_with(".hip_fat"); }
bool IsLinkedCudaCode(std::string_view name) { return IsOneOf(name, {".nv_fatbin", ".nv_fatb"}); }
bool IsRelocatableCudaCode(std::string_view name) {
  return IsOneOf(name, {"__nv_relfatbin", "__nv_rel"});
}
// With -fgpu-rdc, each entry of a bundle is a section, named by the magic and the entry's ID.
bool IsBundleEntry(std::string_view name) {
  return name.starts_with(kBundleMagic) && IsGpuBundleEntry(name);
}
bool IsGpuSection(std::string_view name) {
  return IsKpackReference(name) || IsHipCode(name) || IsLinkedCudaCode(name) ||
         IsRelocatableCudaCode(name) || IsBundleEntry(name) || name == ".llvm.offloading";
}

Status ReadSections(const Input& input, const std::vector<GpuSection>& sections,
                    const ReadOptions& options, Contents& contents) {
  const bool uses_kpack = std::ranges::any_of(sections, IsKpackReference, &GpuSection::name);
  const bool is_linked = std::ranges::any_of(sections, IsLinkedCudaCode, &GpuSection::name);
  for (const auto& [name, bytes] : sections) {
    if (IsKpackReference(name)) {
      KW_CHECK(FollowKpackReference(input.file_path, bytes, options, contents));
      continue;
    }
    if (IsHipCode(name) && uses_kpack) continue;
    // A linked binary's relocatable code is the input that its .nv_fatbin was made from.
    if (IsRelocatableCudaCode(name) && is_linked) continue;
    const size_t start = bytes.find_first_not_of('\0');
    if (start != std::string_view::npos) {
      std::string_view label = name;
      Consume(label, kBundleMagic);
      contents.AddMember(std::string(label), input.data.Part(bytes.substr(start)));
    } else if (IsHipCode(name)) {
      return Fail(
          "its GPU code is elsewhere: the section {} was emptied, as kpack and debug-only files "
          "do, and nothing says where",
          name);
    }
  }
  return {};
}

bool ProbeElf(const Input& input) { return ElfFile::MachineOf(input.bytes()).has_value(); }

Status ReadElf(const Input& input, const ReadOptions& options, Contents& contents) {
  const Result<ElfFile> elf = ElfFile::Parse(input.bytes());
  if (!elf) {
    // The section table comes last, so a cut library still has the bundles before the cut.
    const size_t start = input.bytes().find(kBundleMagic);
    if (start != std::string_view::npos)
      contents.AddMember(Format("code from {:#x}", start),
                         input.data.Part(input.bytes().substr(start)));
    return tl::unexpected(elf.error());
  }
  constexpr std::string_view kFatbinStart = "\x50\xed\x55\xba\x01";  // Its magic and version.
  if (elf->sections().empty() &&
      ContainsAny(input.bytes(), {kBundleMagic, "__hipRegisterFatBinary", kFatbinStart}))
    return Fail(
        "it holds GPU code, but its section table was stripped; analyze the unstripped file");
  std::vector<GpuSection> sections;
  for (const ElfFile::Section& section : elf->sections()) {
    if (!IsGpuSection(section.name)) continue;
    KW_TRY(const auto bytes, elf->Contents(section));
    sections.push_back({section.name, bytes});
  }
  return ReadSections(input, sections, options, contents);
}

constexpr uint64_t kPeOffsetField = 0x3c;
constexpr uint32_t kPeSignature = 0x4550;  // "PE\0\0"

bool ProbeWindows(const Input& input) {
  if (!input.bytes().starts_with("MZ")) return false;
  const uint32_t offset = ReadAt<uint32_t>(input.bytes(), kPeOffsetField, "").value_or(0);
  return ReadAt<uint32_t>(input.bytes(), offset, "").value_or(0) == kPeSignature;
}

// The sum of the file's 16-bit words, with carries added back in, plus its length. The checksum's
// own field counts as zero.
uint32_t PeChecksum(std::string_view bytes, uint64_t field_offset) {
  uint64_t sum = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const bool is_in_field = i >= field_offset && i < field_offset + sizeof(uint32_t);
    if (!is_in_field) sum += uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * (i % 2));
  }
  while (sum > UINT16_MAX) sum = (sum & UINT16_MAX) + (sum >> 16);
  return static_cast<uint32_t>(sum + bytes.size());
}

// Linkers leave the checksum zero unless they are asked for one.
Status VerifyPeChecksum(std::string_view bytes, uint64_t field_offset) {
  KW_TRY(const auto stated, ReadAt<uint32_t>(bytes, field_offset, "the PE checksum"));
  if (stated == 0 || stated == PeChecksum(bytes, field_offset)) return {};
  return Fail(
      "it does not match the PE checksum at offset {:#x}, so it was damaged or edited after "
      "linking",
      field_offset);
}

Status ReadWindows(const Input& input, const ReadOptions& options, Contents& contents) {
  struct FileHeader {
    uint32_t signature;
    uint16_t machine, section_count;
    uint32_t time, symbols_offset, symbol_count;
    uint16_t optional_header_size, characteristics;
  };
  struct SectionHeader {
    uint32_t memory_size, address, file_size, file_offset, relocations, lines, counts,
        characteristics;
  };
  KW_TRY(const auto offset,
         ReadAt<uint32_t>(input.bytes(), kPeOffsetField, "the PE header's offset"));
  ByteReader reader(input.bytes(), offset);
  KW_TRY(const auto header, reader.Read<FileHeader>("the PE header"));
  constexpr uint64_t kChecksumInOptionalHeader = 64;
  const uint64_t checksum_offset = reader.offset() + kChecksumInOptionalHeader;
  KW_CHECK(reader.Take(header.optional_header_size, "the optional header"));
  std::vector<GpuSection> sections;
  for (int i = 0; i < header.section_count; ++i) {
    KW_TRY(std::string_view name, reader.Take(8, "a section name"));
    KW_TRY(const auto section, reader.Read<SectionHeader>("a section header"));
    name = name.substr(0, name.find('\0'));
    if (!IsGpuSection(name)) continue;
    KW_TRY(const auto bytes, Slice(input.bytes(), section.file_offset, section.file_size,
                                   Format("section {}", name)));
    sections.push_back({name, bytes});
  }
  // Windows loads such a library, and tools that edit one may leave the sum stale. So read on.
  if (!sections.empty() && header.optional_header_size > kChecksumInOptionalHeader) {
    if (const Status verified = VerifyPeChecksum(input.bytes(), checksum_offset); !verified)
      contents.problems.push_back(verified.error().message);
  }
  return ReadSections(input, sections, options, contents);
}

}  // namespace

constexpr Reader kHostElfReader{.reads_text = false, .probe = ProbeElf, .read = ReadElf};
constexpr Reader kWindowsBinaryReader{
    .reads_text = false, .probe = ProbeWindows, .read = ReadWindows};

}  // namespace kw
