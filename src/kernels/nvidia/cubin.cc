#include "kernels/nvidia/cubin.h"

#include "hardware/nvidia_occupancy.h"
#include "kernels/common_figures.h"
#include "kernels/nvidia/cubin_code.h"
#include "kernels/nvidia/cubin_file.h"
#include "kernels/nvidia/sass.h"
#include "support/hash.h"

namespace kw {
namespace {

void ApplyResources(const CubinFile& file, const CubinFunction& entry, Kernel& kernel) {
  kernel.wave_size = kWarpSize;
  // Older cubins keep these two in the section's header.
  constexpr int kRegistersShiftInInfo = 24;
  constexpr int kBarriersShiftInFlags = 20;
  constexpr uint64_t kBarriersMask = 0x1f;
  kernel.registers_per_thread = file.Figure(entry, CubinTag::kRegisterCount);
  if (!kernel.registers_per_thread && file.sm() < 90)
    kernel.registers_per_thread = entry.header.sh_info >> kRegistersShiftInInfo;
  kernel.named_barriers = (entry.header.sh_flags >> kBarriersShiftInFlags) & kBarriersMask;

  // From sm_90 the linker lays the system's reserve out at the start of the section.
  constexpr int64_t kReserve = 1024;
  const int64_t shared = file.SectionBytes(".nv.shared.", entry);
  const bool has_reserve = file.sm() >= 90 && !file.is_relocatable() && shared >= kReserve;
  kernel.shared_bytes = has_reserve ? shared - kReserve : shared;

  if (file.is_relocatable())
    kernel.notes.emplace_back(
        "This is relocatable code. Linking may add registers, stack and shared memory.");
}

void ApplyAttributes(const CubinFunction& entry, Kernel& kernel) {
  Count required;
  Count maximum;
  for (const CubinAttribute& attribute : entry.attributes) {
    const auto threads = [&] {
      return ThreadCount({attribute.Word(0), attribute.Word(1), attribute.Word(2)});
    };
    if (attribute.tag == CubinTag::kRequiredThreads) required = threads();
    if (attribute.tag == CubinTag::kMaxThreads) maximum = threads();
    if (attribute.tag == CubinTag::kMaxRegisters) kernel.max_registers = attribute.number;
    if (attribute.tag == CubinTag::kBarrierCount) kernel.named_barriers = attribute.number;
  }
  SetLaunchBounds(kernel, required, maximum);
}

bool Probe(const Input& input) { return ElfFile::MachineOf(input.bytes()) == EM_CUDA; }

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  KW_TRY(const CubinFile file, CubinFile::Parse(input.bytes()));
  std::vector<MixRequest> mixes;
  for (const auto& [symbol, function] : file.functions()) {
    if (!function.is_kernel) {
      contents.function_hashes.push_back(Hash64(function.code.bytes()));
      continue;
    }
    Kernel& kernel =
        contents.AddKernel(function.name, Vendor::kNvidia, "cubin", file.architecture());
    ApplyResources(file, function, kernel);
    ApplyAttributes(function, kernel);
    ReadCubinCode(file, function, options, kernel, mixes);
  }
  AddSassMix(input, options, mixes);
  for (const MixRequest& mix : mixes) MarkUnfollowedCalls(mix.unfollowed, *mix.kernel);
  return {};
}

}  // namespace

constexpr Reader kCubinReader{.reads_text = false, .probe = Probe, .read = Read};

}  // namespace kw
