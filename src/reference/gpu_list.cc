#include "reference/gpu_list.h"

#include "hardware/amd_targets.h"
#include "hardware/nvidia_occupancy.h"

namespace kw {
namespace {

ArchitectureEntry EntryOf(const AmdTarget& target) {
  constexpr int kLanesOfRegisterFile = 64;
  ArchitectureEntry entry{.name = std::string(target.name),
                          .vendor = Vendor::kAmd,
                          .family = std::string(target.family->name),
                          .wave_size = target.family->native_wave_size()};
  const AmdLimits* limits = target.limits;
  if (limits == nullptr) return entry;
  entry.waves_per_simd = limits->wave_slots;
  entry.registers_per_lane = int64_t{limits->vgpr_file} * kLanesOfRegisterFile / entry.wave_size;
  entry.lds_bytes_per_cu = limits->lds_bytes_per_cu;
  entry.lds_bytes_per_workgroup = limits->lds_bytes_per_workgroup;
  entry.lds_granule_bytes = limits->lds_granule_bytes;
  entry.source = limits->source;
  return entry;
}

// One of an SM's schedulers stands where AMD has a SIMD.
ArchitectureEntry EntryOf(const NvidiaTarget& target) {
  constexpr int kSchedulers = 4;
  return {.name = target.name(),
          .vendor = Vendor::kNvidia,
          .family = std::string(target.family),
          .wave_size = kWarpSize,
          .waves_per_simd = target.warps_per_sm / kSchedulers,
          .registers_per_lane = kRegistersPerSm / kSchedulers / kWarpSize,
          .lds_bytes_per_cu = target.shared_kib_per_sm * 1024,
          .lds_bytes_per_workgroup = target.shared_bytes_per_block(),
          .lds_granule_bytes = target.shared_granule_bytes(),
          .source = "CUDA 13 cuda_occupancy.h; NVIDIA/cccl arch_traits.h"};
}

}  // namespace

Vendor GpuEntry::vendor() const { return SmNumber(architecture) ? Vendor::kNvidia : Vendor::kAmd; }

Result<GpuList> ListGpus() {
  KW_TRY(const std::vector<Gpu> known, LoadGpus());
  GpuList list;
  std::vector<GpuEntry>& gpus = list.gpus.emplace();
  for (const Gpu& gpu : known) gpus.push_back({gpu});
  std::vector<ArchitectureEntry>& architectures = list.architectures.emplace();
  for (const AmdTarget& target : AmdTargets()) architectures.push_back(EntryOf(target));
  for (const NvidiaTarget& target : NvidiaTargets()) architectures.push_back(EntryOf(target));
  return list;
}

}  // namespace kw
