#include "emulator/cdna/initial_state.h"

#include <llvm/Support/AMDHSAKernelDescriptor.h>

#include <algorithm>
#include <cstring>

#include "support/arithmetic.h"
#include "support/bytes.h"

namespace kw::cdna {
namespace {

namespace hsa = llvm::amdhsa;

constexpr int kAxes = 3;
constexpr int64_t kMostScratchBytes = 1 << 20;

// A field that does not fit is left out.
template <typename Field>
void Put(std::string& bytes, uint64_t offset, int64_t value) {
  const auto field = static_cast<Field>(value);
  if (offset < bytes.size() && sizeof field <= bytes.size() - offset)
    std::memcpy(&bytes[offset], &field, sizeof field);
}

// Workgroups have one dimension.
int64_t ThreadsAlong(int axis, const Dispatch& dispatch) {
  return axis == 0 ? dispatch.workgroup_size : 1;
}

// The caller's arguments, and the hidden ones that the runtime adds.
std::string ArgumentSegment(const Program::Entry& entry, const Dispatch& dispatch) {
  // The runtime hands out the segment in whole cache lines, and kernels read ahead within them.
  constexpr int64_t kLineBytes = 64;
  std::string bytes = dispatch.arguments;
  const auto needed = static_cast<int64_t>(std::max<uint64_t>(bytes.size(), entry.argument_bytes));
  bytes.resize(AlignUp(needed, kLineBytes));
  for (const auto& [kind, offset] : entry.hidden_arguments) {
    const int axis = std::clamp(kind.back() - 'x', 0, kAxes - 1);
    if (kind.starts_with("block_count_")) Put<uint32_t>(bytes, offset, dispatch.grid[axis]);
    if (kind.starts_with("group_size_")) Put<uint16_t>(bytes, offset, ThreadsAlong(axis, dispatch));
    if (kind == "grid_dims") Put<uint16_t>(bytes, offset, kAxes);
  }
  return bytes;
}

// An hsa_kernel_dispatch_packet_t, with only its sizes filled in.
std::string DispatchPacket(const Dispatch& dispatch) {
  constexpr size_t kPacketBytes = 64;
  constexpr size_t kWorkgroupSizeOffset = 4;
  constexpr size_t kGridSizeOffset = 12;
  std::string packet(kPacketBytes, '\0');
  for (int axis = 0; axis < kAxes; ++axis) {
    const int64_t threads = ThreadsAlong(axis, dispatch);
    Put<uint16_t>(packet, kWorkgroupSizeOffset + (sizeof(uint16_t) * axis), threads);
    Put<uint32_t>(packet, kGridSizeOffset + (sizeof(uint32_t) * axis),
                  threads * dispatch.grid[axis]);
  }
  return packet;
}

uint64_t PreloadedWords(const hsa::kernel_descriptor_t& raw) {
  return raw.kernarg_preload & hsa::KERNARG_PRELOAD_SPEC_LENGTH;
}

// Each value that the descriptor enables takes the next SGPRs from s0, in this order.
std::vector<uint32_t> UserSgprs(const hsa::kernel_descriptor_t& raw, const Program::Entry& entry,
                                const Dispatch& dispatch, Memory& memory) {
  const std::string arguments = ArgumentSegment(entry, dispatch);
  const uint64_t packet_address =
      memory.Add("the dispatch packet", DispatchPacket(dispatch), /*is_writable=*/false);
  const uint64_t arguments_address = memory.Add("the arguments", arguments, /*is_writable=*/false);

  std::vector<uint32_t> sgprs;
  const auto is_enabled = [&](int property) {
    return (raw.kernel_code_properties & property) != 0;
  };
  const auto add_pair = [&](uint64_t pair) {
    sgprs.push_back(static_cast<uint32_t>(pair));
    sgprs.push_back(static_cast<uint32_t>(pair >> 32));
  };
  if (is_enabled(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER)) {
    add_pair(kPrivateAperture << 32);  // A buffer resource: its base, and then its size.
    add_pair(UINT32_MAX);
  }
  if (is_enabled(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR)) add_pair(packet_address);
  if (is_enabled(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR)) add_pair(0);
  if (is_enabled(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR))
    add_pair(arguments_address);
  if (is_enabled(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_ID)) add_pair(0);
  if (is_enabled(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_FLAT_SCRATCH_INIT)) add_pair(0);
  if (is_enabled(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE))
    sgprs.push_back(raw.private_segment_fixed_size);

  const uint64_t first_preloaded = raw.kernarg_preload >> hsa::KERNARG_PRELOAD_SPEC_OFFSET_SHIFT;
  for (uint64_t word = first_preloaded; word < first_preloaded + PreloadedWords(raw); ++word)
    sgprs.push_back(ReadAt<uint32_t>(arguments, sizeof(uint32_t) * word, "").value_or(0));
  sgprs.resize((raw.compute_pgm_rsrc2 & hsa::COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT) >>
               hsa::COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT_SHIFT);
  return sgprs;
}

}  // namespace

Result<InitialState> InitialState::Create(const Program& program, const Dispatch& dispatch,
                                          Memory& memory) {
  // Code that loads the preloaded arguments itself, for firmware that does not.
  constexpr uint64_t kPreloadPrologueBytes = 256;

  const auto found = program.kernels.find(dispatch.kernel_name);
  if (found == program.kernels.end())
    return Fail("the code object has no kernel {}", dispatch.kernel_name);
  const Program::Entry& entry = found->second;
  KW_TRY(const auto raw, ReadAt<hsa::kernel_descriptor_t>(program.image, entry.descriptor,
                                                          "its kernel descriptor"));
  InitialState state;
  KW_TRY(state.descriptor_,
         KernelDescriptor::Parse(program.image, entry.descriptor, program.target->family));
  if (state.lds_bytes() > program.target->limits->lds_bytes_per_workgroup ||
      state.descriptor_.scratch_bytes > kMostScratchBytes)
    return Fail("it asks for more LDS or scratch than there is");
  if (dispatch.workgroup_size < 1 ||
      dispatch.workgroup_size > int64_t{kLanes} * SharedMemory::kMostWaves)
    return Fail("a workgroup cannot have {} threads", dispatch.workgroup_size);

  state.workgroup_size_ = dispatch.workgroup_size;
  state.entry_address_ = entry.descriptor + state.descriptor_.entry_offset;
  if (PreloadedWords(raw) > 0) state.entry_address_ += kPreloadPrologueBytes;
  state.user_sgprs_ = UserSgprs(raw, entry, dispatch, memory);
  for (int axis = 0; axis < kAxes; ++axis) {
    const uint32_t enabling_bit = hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X << axis;
    if ((raw.compute_pgm_rsrc2 & enabling_bit) != 0) state.workgroup_id_axes_.push_back(axis);
  }
  return state;
}

void InitialState::Start(Wave& wave, uint32_t wave_index, const GridPosition& workgroup) const {
  const RegisterSlots slots{.vector_registers = static_cast<int>(descriptor_.vgprs.value_or(0)),
                            .first_agpr = static_cast<int>(descriptor_.first_agpr.value_or(0))};
  wave.Reset(wave_index, slots, descriptor_.scratch_bytes);
  wave.pc = entry_address_;

  std::ranges::copy(user_sgprs_, wave.scalars.begin());
  size_t next_sgpr = user_sgprs_.size();
  for (const int axis : workgroup_id_axes_) wave.scalars[next_sgpr++] = workgroup[axis];
  if (descriptor_.scratch_offset_sgpr) wave.scalars[*descriptor_.scratch_offset_sgpr] = 0;

  const int64_t first_thread = int64_t{wave_index} * kLanes;
  const int64_t active_lanes = std::min<int64_t>(workgroup_size_ - first_thread, kLanes);
  wave.SetPair(kExecLow, UINT64_MAX >> (kLanes - active_lanes));
  for (int lane = 0; lane < kLanes; ++lane) wave.vectors[0][lane] = first_thread + lane;
}

}  // namespace kw::cdna
