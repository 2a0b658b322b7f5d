#include "emulator/emulator.h"

#include <llvm/Support/AMDHSAKernelDescriptor.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "emulator/wave.h"
#include "object/descriptor.h"
#include "support/arithmetic.h"
#include "support/bytes.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

namespace hsa = llvm::amdhsa;

constexpr int64_t kMostLdsBytes = 65536;
constexpr int64_t kMostScratchBytes = 1 << 20;

void Put(std::string& bytes, uint64_t offset, uint64_t value, size_t size) {
  if (offset < bytes.size() && size <= bytes.size() - offset)
    std::memcpy(&bytes[offset], &value, size);
}

}  // namespace

Result<const Operation*> Emulator::Decode(const Program& program, uint64_t address) {
  if (address >= program.image.size() || address % 4 != 0) return Fail("it jumps out of the code");
  const std::string_view bytes = std::string_view(program.image).substr(address, 8);
  uint64_t encoding = 0;
  std::memcpy(&encoding, bytes.data(), bytes.size());
  Decoder& decoder = decoders_[program.target];
  if (const auto found = decoder.long_operations.find(encoding);
      found != decoder.long_operations.end())
    return &found->second;
  if (const auto found = decoder.short_operations.find(encoding & UINT32_MAX);
      found != decoder.short_operations.end())
    return &found->second;
  if (!decoder.disassembler) {
    KW_TRY(decoder.disassembler, Disassembler::Create(*program.target, kLanes));
  }
  const std::optional<Instruction> instruction = decoder.disassembler->Decode(bytes);
  if (!instruction) return Fail("{:#010x} is no instruction", encoding & UINT32_MAX);
  const std::string text(Trim(decoder.disassembler->Print(*instruction, 0)));
  Result<Operation> operation = Prepare(*instruction, text, program.target->name);
  if (!operation) return Fail("{}\n{}", operation.error().message, text);
  const bool is_long = operation->size_bytes == 8;
  return &(is_long ? decoder.long_operations : decoder.short_operations)
              .emplace(is_long ? encoding : encoding & UINT32_MAX, std::move(*operation))
              .first->second;
}

class Emulator::Launch {
 public:
  Launch(Emulator& emulator, const Program& program, const Dispatch& dispatch, Memory& memory)
      : emulator_(emulator), program_(program), dispatch_(dispatch), memory_(memory) {}

  Status Prepare() {
    const auto found = program_.kernels.find(dispatch_.kernel_name);
    if (found == program_.kernels.end())
      return Fail("the code object has no kernel {}", dispatch_.kernel_name);
    const Program::Entry& entry = found->second;
    KW_TRY(raw_, ReadAt<hsa::kernel_descriptor_t>(program_.image, entry.descriptor,
                                                  "its kernel descriptor"));
    KW_TRY(descriptor_,
           KernelDescriptor::Parse(program_.image, entry.descriptor, program_.target->family));
    if (descriptor_.lds_bytes > kMostLdsBytes || descriptor_.scratch_bytes > kMostScratchBytes)
      return Fail("it asks for more LDS or scratch than there is");
    if (dispatch_.workgroup_size < 1 ||
        dispatch_.workgroup_size > int64_t{kLanes} * SharedMemory::kMostWaves)
      return Fail("a workgroup cannot have {} threads", dispatch_.workgroup_size);
    start_ = entry.descriptor + descriptor_.entry_offset;
    SetUserRegisters(entry);
    for (int64_t i = 0; i < DivideCeil(dispatch_.workgroup_size, kLanes); ++i)
      waves_.emplace_back(memory_, shared_, program_.image);
    return {};
  }

  std::optional<Fault> RunWorkgroup(const std::array<int64_t, 3>& position) {
    shared_.Reset(descriptor_.lds_bytes, waves_.size());
    for (size_t i = 0; i < waves_.size(); ++i) Start(waves_[i], i, position);
    std::vector<int64_t> budgets(waves_.size(), dispatch_.most_instructions);
    // A wave that has ended no longer counts at barriers.
    for (bool is_running = true; is_running;) {
      is_running = false;
      for (Wave& wave : waves_) {
        RunToBarrier(wave, budgets[wave.index]);
        if (wave.state == Wave::State::kFaulted) return wave.fault;
      }
      for (Wave& wave : waves_) {
        const bool has_ended = wave.state == Wave::State::kEnded;
        shared_.Settle(wave.index, has_ended ? wave.lds_queue.issued : wave.lds_queue.done,
                       has_ended ? wave.vector_queue.issued : wave.vector_queue.done);
        if (!has_ended) wave.state = Wave::State::kRunning;
        is_running = is_running || !has_ended;
      }
    }
    return std::nullopt;
  }

 private:
  std::string ArgumentSegment(const Program::Entry& entry) const {
    // The runtime hands out the segment in whole cache lines, and kernels read ahead within them.
    constexpr int64_t kLineBytes = 64;
    std::string bytes = dispatch_.arguments;
    bytes.resize(AlignUp(
        static_cast<int64_t>(std::max<uint64_t>(bytes.size(), entry.argument_bytes)), kLineBytes));
    for (const auto& [kind, offset] : entry.hidden_arguments) {
      const int axis = std::clamp(kind.back() - 'x', 0, 2);
      if (kind.starts_with("block_count_")) Put(bytes, offset, dispatch_.grid[axis], 4);
      if (kind.starts_with("group_size_"))
        Put(bytes, offset, axis == 0 ? dispatch_.workgroup_size : 1, 2);
      if (kind == "grid_dims") Put(bytes, offset, 3, 2);
    }
    return bytes;
  }

  std::string DispatchPacket() const {
    std::string packet(64, '\0');
    for (size_t axis = 0; axis < 3; ++axis) {
      const int64_t threads = axis == 0 ? dispatch_.workgroup_size : 1;
      Put(packet, 4 + (2 * axis), threads, 2);
      Put(packet, 12 + (4 * axis), threads * dispatch_.grid[axis], 4);
    }
    return packet;
  }

  // In the order of LLVM's AMDGPUUsage, "Initial Kernel Execution State".
  void SetUserRegisters(const Program::Entry& entry) {
    constexpr uint64_t kPreloadPrologueBytes = 256;
    const std::string arguments = ArgumentSegment(entry);
    const auto add = [&](int enabled, std::initializer_list<uint64_t> pairs) {
      for (const uint64_t pair :
           (raw_.kernel_code_properties & enabled) != 0 ? pairs : std::initializer_list<uint64_t>())
        user_registers_.insert(user_registers_.end(),
                               {static_cast<uint32_t>(pair), static_cast<uint32_t>(pair >> 32)});
    };
    add(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER,
        {kPrivateAperture << 32, UINT32_MAX});
    add(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR,
        {memory_.Add("the dispatch packet", DispatchPacket(), false)});
    add(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR, {0});
    add(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR,
        {memory_.Add("the arguments", arguments, false)});
    add(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_ID, {0});
    add(hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_FLAT_SCRATCH_INIT, {0});
    if ((raw_.kernel_code_properties &
         hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE) != 0)
      user_registers_.push_back(raw_.private_segment_fixed_size);
    const uint64_t preloaded = raw_.kernarg_preload & hsa::KERNARG_PRELOAD_SPEC_LENGTH;
    for (uint64_t i = 0; i < preloaded; ++i)
      user_registers_.push_back(
          ReadAt<uint32_t>(
              arguments, 4 * (i + (raw_.kernarg_preload >> hsa::KERNARG_PRELOAD_SPEC_OFFSET_SHIFT)),
              "")
              .value_or(0));
    if (preloaded > 0) start_ += kPreloadPrologueBytes;
    user_registers_.resize(
        (raw_.compute_pgm_rsrc2 & hsa::COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT) >>
        hsa::COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT_SHIFT);
  }

  void Start(Wave& wave, uint32_t index, const std::array<int64_t, 3>& position) {
    wave.Reset(index, {static_cast<int>(descriptor_.vgprs.value_or(0)),
                       static_cast<int>(descriptor_.first_agpr.value_or(0)),
                       static_cast<size_t>(descriptor_.scratch_bytes)});
    wave.pc = start_;
    uint32_t* next = std::ranges::copy(user_registers_, wave.scalars.data()).out;
    for (int axis = 0; axis < 3; ++axis) {
      if ((raw_.compute_pgm_rsrc2 & (hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X << axis)) !=
          0)
        *next++ = position[axis];
    }
    if (descriptor_.scratch_offset_sgpr) wave.scalars[*descriptor_.scratch_offset_sgpr] = 0;
    const int64_t lanes =
        std::min<int64_t>(dispatch_.workgroup_size - (int64_t{index} * kLanes), kLanes);
    wave.SetPair(kExecLow, UINT64_MAX >> (kLanes - lanes));
    for (uint32_t lane = 0; lane < kLanes; ++lane) wave.vectors[0][lane] = (index * kLanes) + lane;
  }

  void RunToBarrier(Wave& wave, int64_t& budget) {
    constexpr uint64_t kMostRemembered = 1 << 20;
    while (wave.state == Wave::State::kRunning) {
      const uint64_t slot = (wave.pc - start_) / 4;
      const Operation* operation = slot < by_address_.size() ? by_address_[slot] : nullptr;
      if (operation == nullptr) {
        const Result<const Operation*> decoded = emulator_.Decode(program_, wave.pc);
        if (!decoded)
          return Stop(wave, "unknown_instruction", Before(decoded.error().message, "\n"),
                      After(decoded.error().message, "\n"));
        operation = *decoded;
        if (slot < kMostRemembered) {
          by_address_.resize(std::max<size_t>(by_address_.size(), slot + 1));
          by_address_[slot] = operation;
        }
      }
      if (--budget < 0)
        return Stop(wave, "endless_loop",
                    Format("a wave has not ended after {} instructions",
                           Grouped(dispatch_.most_instructions)),
                    operation->text);
      wave.Step(*operation);
    }
  }

  static void Stop(Wave& wave, std::string_view id, std::string_view message,
                   std::string_view instruction) {
    wave.Raise(id, std::string(message));
    wave.fault.address = wave.pc;
    wave.fault.instruction = instruction;
  }

  Emulator& emulator_;
  const Program& program_;
  const Dispatch& dispatch_;
  Memory& memory_;
  hsa::kernel_descriptor_t raw_{};
  KernelDescriptor descriptor_;
  uint64_t start_ = 0;
  std::vector<uint32_t> user_registers_;
  SharedMemory shared_;
  std::deque<Wave> waves_;
  std::vector<const Operation*> by_address_;
};

std::optional<Fault> Emulator::Run(const Program& program, const Dispatch& dispatch,
                                   Memory& memory) {
  constexpr size_t kMostKept = 100'000;
  if (Decoder& decoder = decoders_[program.target];
      decoder.long_operations.size() + decoder.short_operations.size() > kMostKept)
    decoder = {};
  Launch launch(*this, program, dispatch, memory);
  if (const Status prepared = launch.Prepare(); !prepared)
    return Fault{"cannot_launch", prepared.error().message};
  for (int64_t z = 0; z < dispatch.grid[2]; ++z) {
    for (int64_t y = 0; y < dispatch.grid[1]; ++y) {
      for (int64_t x = 0; x < dispatch.grid[0]; ++x) {
        if (std::optional<Fault> fault = launch.RunWorkgroup({x, y, z})) return fault;
      }
    }
  }
  return std::nullopt;
}

}  // namespace kw::emulator
