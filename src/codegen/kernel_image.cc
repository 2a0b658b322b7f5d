#include "codegen/kernel_image.h"

#include <llvm/Support/AMDHSAKernelDescriptor.h>

#include <algorithm>

#include "codegen/listing.h"
#include "codegen/passes.h"
#include "hardware/amd_occupancy.h"
#include "object/descriptor.h"
#include "object/elf_file.h"
#include "support/arithmetic.h"
#include "support/bytes.h"
#include "support/msgpack.h"
#include "support/yaml.h"

namespace kw::codegen {
namespace {

namespace hsa = llvm::amdhsa;
using Object = Value::Object;

constexpr int kReservedSgprs = 6;  // VCC, FLAT_SCRATCH and XNACK_MASK.
constexpr int kArgumentAlignment = 8;

// A descriptor counts registers in granules of these sizes.
constexpr int kVgprGranule = 8;
constexpr int kSgprGranule = 8;
constexpr int kAgprOffsetGranule = 4;

// VGPRs and AGPRs share one file, with the AGPRs second. A kernel with 58 VGPRs and 16 AGPRs has
// its first AGPR at 60, and counts as having 76 VGPRs.
struct Resources {
  int64_t first_agpr() const { return AlignUp(registers.vgprs, kAgprOffsetGranule); }
  int64_t vgprs() const { return first_agpr() + registers.agprs; }
  int64_t sgprs() const { return registers.sgprs + kReservedSgprs; }

  RegisterCounts registers;
  int64_t argument_bytes = 0;
};

// A descriptor stores one less than the number of granules.
uint32_t GranuleField(int64_t registers, int granule) { return DivideCeil(registers, granule) - 1; }

// This must agree with the directives in AssemblyOf, and with the registers that a Program expects
// to find filled.
std::string DescriptorOf(const Signature& signature, const Resources& resources) {
  constexpr uint32_t kUserSgprs = 2;  // The address of the arguments.
  // Both bits of a mode are set, which keeps denormals in inputs and in results.
  constexpr uint32_t kFloatModes = hsa::COMPUTE_PGM_RSRC1_FLOAT_DENORM_MODE_32 |
                                   hsa::COMPUTE_PGM_RSRC1_FLOAT_DENORM_MODE_16_64 |
                                   hsa::COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_DX10_CLAMP |
                                   hsa::COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_IEEE_MODE;
  constexpr uint32_t kWorkgroupIds = hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X |
                                     hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Y |
                                     hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Z;
  const uint32_t vgpr_field = GranuleField(resources.vgprs(), kVgprGranule)
                              << hsa::COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT_SHIFT;
  const uint32_t sgpr_field = GranuleField(resources.sgprs(), kSgprGranule)
                              << hsa::COMPUTE_PGM_RSRC1_GRANULATED_WAVEFRONT_SGPR_COUNT_SHIFT;
  hsa::kernel_descriptor_t raw{};
  raw.group_segment_fixed_size = signature.lds_bytes;
  raw.kernarg_size = resources.argument_bytes;
  raw.compute_pgm_rsrc1 = vgpr_field | sgpr_field | kFloatModes;
  raw.compute_pgm_rsrc2 =
      (kUserSgprs << hsa::COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT_SHIFT) | kWorkgroupIds;
  raw.compute_pgm_rsrc3 = GranuleField(resources.first_agpr(), kAgprOffsetGranule);
  raw.kernel_code_properties = hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR;
  return {reinterpret_cast<const char*>(&raw), sizeof raw};
}

Value MetadataOf(const Signature& signature, const Resources& resources) {
  Value::List arguments;
  for (const Parameter& parameter : signature.parameters) {
    Object argument{{".name", parameter.name},
                    {".offset", parameter.offset},
                    {".size", parameter.size},
                    {".value_kind", parameter.is_pointer() ? "global_buffer" : "by_value"}};
    if (parameter.is_pointer()) argument.push_back({".address_space", "generic"});
    arguments.emplace_back(std::move(argument));
  }
  Object entry{{".name", signature.name},
               {".symbol", signature.name + ".kd"},
               {".agpr_count", resources.registers.agprs},
               {".group_segment_fixed_size", signature.lds_bytes},
               {".kernarg_segment_align", kArgumentAlignment},
               {".kernarg_segment_size", resources.argument_bytes},
               {".max_flat_workgroup_size", signature.threads},
               {".private_segment_fixed_size", 0},
               {".sgpr_count", resources.sgprs()},
               {".sgpr_spill_count", 0},
               {".vgpr_count", resources.vgprs()},
               {".vgpr_spill_count", 0},
               {".wavefront_size", kLanes}};
  entry.push_back({".args", std::move(arguments)});
  return entry;
}

std::string AssemblyOf(const Listing& listing, const Signature& signature, const AmdTarget& target,
                       const Resources& resources, const Value& metadata) {
  const std::string metadata_text = YamlText(
      Object{{"amdhsa.version", Value::List{1, 1}}, {"amdhsa.kernels", Value::List(1, metadata)}});
  return Format(R"(.amdgcn_target "amdgcn-amd-amdhsa--{0}"
.text
.protected {1}
.globl {1}
.p2align 8
.type {1},@function
{1}:
{2}.size {1}, .-{1}

.rodata
.p2align 6
.amdhsa_kernel {1}
  .amdhsa_group_segment_fixed_size {3}
  .amdhsa_kernarg_size {4}
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_y 1
  .amdhsa_system_sgpr_workgroup_id_z 1
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_sgpr {5}
  .amdhsa_next_free_vgpr {6}
  .amdhsa_accum_offset {7}
.end_amdhsa_kernel

.amdgpu_metadata
{8}.end_amdgpu_metadata
)",
                target.name, signature.name, listing.Text(), signature.lds_bytes,
                resources.argument_bytes, resources.registers.sgprs, resources.vgprs(),
                resources.first_agpr(), metadata_text);
}

// From the symbol to the end of its section.
Result<std::string_view> BytesFromSymbol(const ElfFile& elf, const std::string& name) {
  KW_TRY(const std::vector<ElfFile::Symbol> symbols, elf.Symbols());
  const auto symbol = std::ranges::find(symbols, name, &ElfFile::Symbol::name);
  if (symbol == symbols.end() || symbol->section == SHN_UNDEF ||
      symbol->section >= elf.sections().size())
    return Fail("it does not define {}", name);
  KW_TRY(const std::string_view bytes, elf.Contents(elf.sections()[symbol->section]));
  return bytes.substr(std::min<size_t>(symbol->entry.st_value, bytes.size()));
}

// The kernel's entry in `amdhsa.kernels`.
Result<Value> MetadataIn(const ElfFile& elf, const std::string& name) {
  KW_TRY(const std::vector<ElfFile::Note> notes, elf.Notes());
  for (const ElfFile::Note& note : notes) {
    if (note.type != kMetadataNote) continue;
    KW_TRY(const Value metadata, ParseMessagePack(note.contents));
    for (const Value& entry : metadata["amdhsa.kernels"].list()) {
      if (entry[".symbol"].text() == name + ".kd") return entry;
    }
  }
  return Fail("its metadata does not describe {}", name);
}

// Handwritten metadata may lack a count, or have an absurd one.
int64_t PlausibleCount(const Value& stated) {
  return std::clamp<int64_t>(stated.integer().value_or(1), 1, kMaxWorkgroupSize);
}

}  // namespace

Result<KernelImage> Compile(Program program, const Signature& signature, const AmdTarget& target,
                            Encoder& encoder, std::string* assembly) {
  program.Close();
  const Parameter& last = signature.parameters.back();
  Resources resources{.argument_bytes = AlignUp(last.offset + last.size, kArgumentAlignment)};
  KW_TRY(resources.registers, AllocateRegisters(program));
  InsertWaits(program, *target.family);
  InsertWaitStates(program, *target.family);
  const Listing listing(program);
  KW_TRY(std::string code, listing.Encode(encoder));
  const Value metadata = MetadataOf(signature, resources);
  if (assembly != nullptr) *assembly = AssemblyOf(listing, signature, target, resources, metadata);
  const AmdUsage usage{.wave_size = kLanes,
                       .workgroup_size = signature.threads,
                       .vgprs = resources.vgprs(),
                       .sgprs = resources.sgprs(),
                       .lds_bytes = signature.lds_bytes};
  return KernelImage{
      .name = signature.name,
      .code = std::move(code),
      .descriptor = DescriptorOf(signature, resources),
      .metadata = MessagePackOf(metadata),
      .workgroups_per_cu = HardwareOccupancy(*target.limits, usage).workgroups_per_cu};
}

Result<KernelImage> KernelImage::OfObject(std::string_view object, const std::string& name,
                                          const AmdTarget& target) {
  KW_TRY(const ElfFile elf, ElfFile::Parse(object));
  KW_TRY(const std::string_view code, BytesFromSymbol(elf, name));
  const ElfFile::Section* text = elf.FindSection(".text");
  const bool starts_text = text != nullptr && text->header.sh_size == code.size();
  const bool has_relocations = elf.FindSection(".rela.text") != nullptr;
  if (!starts_text || has_relocations)
    return Fail("its kernel must be at the start of .text, and refer to nothing outside it");
  KW_TRY(const std::string_view descriptor, BytesFromSymbol(elf, name + ".kd"));
  KW_TRY(const KernelDescriptor parsed, KernelDescriptor::Parse(descriptor, 0, target.family));
  KW_TRY(const Value metadata, MetadataIn(elf, name));
  const AmdUsage usage{.wave_size = kLanes,
                       .workgroup_size = PlausibleCount(metadata[".max_flat_workgroup_size"]),
                       .vgprs = parsed.vgprs.value_or(1),
                       .sgprs = PlausibleCount(metadata[".sgpr_count"]),
                       .lds_bytes = parsed.lds_bytes};
  return KernelImage{
      .name = name,
      .code = std::string(code),
      .descriptor = std::string(descriptor.substr(0, sizeof(hsa::kernel_descriptor_t))),
      .metadata = MessagePackOf(metadata),
      .workgroups_per_cu = HardwareOccupancy(*target.limits, usage).workgroups_per_cu};
}

}  // namespace kw::codegen
