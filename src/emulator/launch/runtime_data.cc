#include "emulator/launch/runtime_data.h"

#include <algorithm>
#include <cstring>

#include "emulator/state/addresses.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

constexpr int kAxes = 3;

// A field that does not fit is left out.
template <typename Field>
void Put(std::string& bytes, uint64_t offset, uint64_t value) {
  const auto field = static_cast<Field>(value);
  if (offset < bytes.size() && sizeof field <= bytes.size() - offset)
    std::memcpy(&bytes[offset], &field, sizeof field);
}

// Remainders and global offsets stay 0, since HIP launches whole workgroups from the origin.
void PutHidden(std::string_view kind, uint64_t offset, const Dispatch& dispatch,
               std::string& bytes) {
  const int axis = kind.empty() ? 0 : std::clamp(kind.back() - 'x', 0, kAxes - 1);
  const bool is_service =
      IsOneOf(kind, {"printf_buffer", "hostcall_buffer", "heap_v1", "queue_ptr", "default_queue",
                     "completion_action", "multigrid_sync_arg"});
  if (is_service) Put<uint64_t>(bytes, offset, kRuntimeServicesBase);
  if (kind.starts_with("block_count_")) Put<uint32_t>(bytes, offset, dispatch.grid[axis]);
  if (kind.starts_with("group_size_")) Put<uint16_t>(bytes, offset, dispatch.workgroup_size[axis]);
  if (kind == "grid_dims") Put<uint16_t>(bytes, offset, kAxes);
  if (kind == "dynamic_lds_size") Put<uint32_t>(bytes, offset, dispatch.dynamic_lds_bytes);
  if (kind == "shared_base") Put<uint32_t>(bytes, offset, kSharedAperture >> 32);
  if (kind == "private_base") Put<uint32_t>(bytes, offset, kPrivateAperture >> 32);
}

}  // namespace

std::string ArgumentSegment(const Program::Entry& entry, const Dispatch& dispatch) {
  // The runtime hands out the segment in whole cache lines, and kernels read ahead within them.
  constexpr int64_t kLineBytes = 64;
  std::string bytes = dispatch.arguments;
  const auto needed = static_cast<int64_t>(std::max<uint64_t>(bytes.size(), entry.argument_bytes));
  bytes.resize(AlignUp(needed, kLineBytes));
  for (const auto& [kind, offset] : entry.hidden_arguments)
    PutHidden(kind, offset, dispatch, bytes);
  return bytes;
}

std::string DispatchPacket(const Dispatch& dispatch, const WorkgroupShape& shape) {
  constexpr size_t kPacketBytes = 64;
  constexpr size_t kDimensionsOffset = 2;
  constexpr size_t kWorkgroupSizeOffset = 4;
  constexpr size_t kGridSizeOffset = 12;
  constexpr size_t kScratchBytesOffset = 24;
  constexpr size_t kLdsBytesOffset = 28;
  std::string packet(kPacketBytes, '\0');
  Put<uint16_t>(packet, kDimensionsOffset, kAxes);
  for (int axis = 0; axis < kAxes; ++axis) {
    const int64_t threads = dispatch.workgroup_size[axis];
    Put<uint16_t>(packet, kWorkgroupSizeOffset + (sizeof(uint16_t) * axis), threads);
    Put<uint32_t>(packet, kGridSizeOffset + (sizeof(uint32_t) * axis),
                  threads * dispatch.grid[axis]);
  }
  Put<uint32_t>(packet, kScratchBytesOffset, shape.scratch_bytes);
  Put<uint32_t>(packet, kLdsBytesOffset, shape.lds_bytes);
  return packet;
}

}  // namespace kw::emulator
