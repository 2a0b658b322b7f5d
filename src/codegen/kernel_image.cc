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

struct Resources {
  RegisterCounts registers;
  int64_t argument_bytes = 0;

  int64_t first_agpr() const { return AlignUp(registers.vgprs, 4); }
  int64_t vgprs() const { return first_agpr() + registers.agprs; }
  int64_t sgprs() const { return registers.sgprs + kReservedSgprs; }
};

std::string DescriptorOf(const Signature& signature, const Resources& resources) {
  hsa::kernel_descriptor_t raw{};
  raw.group_segment_fixed_size = signature.lds_bytes;
  raw.kernarg_size = resources.argument_bytes;
  raw.compute_pgm_rsrc1 = (DivideCeil(resources.vgprs(), 8) - 1) |
                          ((DivideCeil(resources.sgprs(), 8) - 1)
                           << hsa::COMPUTE_PGM_RSRC1_GRANULATED_WAVEFRONT_SGPR_COUNT_SHIFT) |
                          hsa::COMPUTE_PGM_RSRC1_FLOAT_DENORM_MODE_32 |
                          hsa::COMPUTE_PGM_RSRC1_FLOAT_DENORM_MODE_16_64 |
                          hsa::COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_DX10_CLAMP |
                          hsa::COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_IEEE_MODE;
  raw.compute_pgm_rsrc2 = (2 << hsa::COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT_SHIFT) |
                          hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X |
                          hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Y |
                          hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Z;
  raw.compute_pgm_rsrc3 = (resources.first_agpr() / 4) - 1;
  raw.kernel_code_properties = hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR;
  return {reinterpret_cast<const char*>(&raw), sizeof raw};
}

Value MetadataOf(const Signature& signature, const Resources& resources) {
  Value::List arguments;
  for (const Parameter& parameter : signature.parameters) {
    const bool is_pointer = parameter.size == 8;
    Object argument{{".name", parameter.name},
                    {".offset", parameter.offset},
                    {".size", parameter.size},
                    {".value_kind", is_pointer ? "global_buffer" : "by_value"}};
    if (is_pointer) argument.push_back({".address_space", "generic"});
    arguments.emplace_back(std::move(argument));
  }
  Object entry{{".name", signature.name},
               {".symbol", signature.name + ".kd"},
               {".agpr_count", resources.registers.agprs},
               {".group_segment_fixed_size", signature.lds_bytes},
               {".kernarg_segment_align", 8},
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
                resources.first_agpr(),
                YamlText(Object{{"amdhsa.version", Value::List{1, 1}},
                                {"amdhsa.kernels", Value::List(1, metadata)}}));
}

Result<std::string_view> BytesFrom(const ElfFile& elf, const std::string& name) {
  KW_TRY(const std::vector<ElfFile::Symbol> symbols, elf.Symbols());
  const auto symbol = std::ranges::find(symbols, name, &ElfFile::Symbol::name);
  if (symbol == symbols.end() || symbol->section == 0 || symbol->section >= elf.sections().size())
    return Fail("it does not define {}", name);
  KW_TRY(const std::string_view bytes, elf.Contents(elf.sections()[symbol->section]));
  return bytes.substr(std::min<size_t>(symbol->entry.st_value, bytes.size()));
}

}  // namespace

Result<KernelImage> Compile(Program program, const Signature& signature, const AmdTarget& target,
                            Encoder& encoder, std::string* assembly) {
  program.Close();
  const Parameter& last = signature.parameters.back();
  Resources resources{.argument_bytes = AlignUp(last.offset + last.size, 8)};
  KW_TRY(resources.registers, AllocateRegisters(program));
  InsertWaits(program, *target.family);
  InsertGaps(program, *target.family);
  const Listing listing(program);
  KW_TRY(std::string code, listing.Encode(encoder));
  const Value metadata = MetadataOf(signature, resources);
  if (assembly != nullptr) *assembly = AssemblyOf(listing, signature, target, resources, metadata);
  const AmdUsage usage{kLanes, signature.threads, resources.vgprs(), resources.sgprs(),
                       signature.lds_bytes};
  return KernelImage{signature.name, std::move(code), DescriptorOf(signature, resources),
                     MessagePackOf(metadata),
                     HardwareOccupancy(*target.limits, usage).workgroups_per_cu};
}

Result<KernelImage> KernelImage::OfObject(std::string_view object, const std::string& name,
                                          const AmdTarget& target) {
  KW_TRY(const ElfFile elf, ElfFile::Parse(object));
  KW_TRY(const std::string_view code, BytesFrom(elf, name));
  const ElfFile::Section* text = elf.FindSection(".text");
  if (text == nullptr || text->header.sh_size != code.size() ||
      elf.FindSection(".rela.text") != nullptr)
    return Fail("its kernel must be at the start of .text, and refer to nothing outside it");
  KW_TRY(const std::string_view descriptor, BytesFrom(elf, name + ".kd"));
  KW_TRY(const KernelDescriptor parsed, KernelDescriptor::Parse(descriptor, 0, target.family));
  KW_TRY(const std::vector<ElfFile::Note> notes, elf.Notes());
  for (const ElfFile::Note& note : notes) {
    if (note.type != kMetadataNote) continue;
    KW_TRY(const Value metadata, ParseMessagePack(note.contents));
    for (const Value& entry : metadata["amdhsa.kernels"].list()) {
      if (entry[".symbol"].text() != name + ".kd") continue;
      const auto stated = [&](const char* key) {
        return std::clamp<int64_t>(entry[key].integer().value_or(1), 1, kMaxWorkgroupSize);
      };
      const AmdUsage usage{kLanes, stated(".max_flat_workgroup_size"), parsed.vgprs.value_or(1),
                           stated(".sgpr_count"), parsed.lds_bytes};
      return KernelImage{name, std::string(code),
                         std::string(descriptor.substr(0, sizeof(hsa::kernel_descriptor_t))),
                         MessagePackOf(entry),
                         HardwareOccupancy(*target.limits, usage).workgroups_per_cu};
    }
  }
  return Fail("its metadata does not describe {}", name);
}

}  // namespace kw::codegen
