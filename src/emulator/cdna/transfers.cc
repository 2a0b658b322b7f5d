// Scalar, buffer, global, flat, scratch and LDS instructions, after chapters 8 to 11 of AMD's CDNA3
// guide. There are three layers:
//
//   Run*           works out each lane's address, in the way of its kind of instruction
//   TransferLane   does that lane's load, store or atomic between registers and a few bytes
//   Access*        copies those bytes to or from LDS, a buffer, scratch or the code, and checks
//   them
#include <algorithm>
#include <cstring>
#include <map>

#include "emulator/cdna/numbers.h"
#include "emulator/cdna/wave.h"
#include "support/text.h"

namespace kw::cdna {
namespace {

using Path = SharedMemory::Path;

constexpr int kWordBytes = 4;
constexpr int kMostWords = 16;  // Of s_load_dwordx16.

// The bytes that one lane reads or writes.
struct Payload {
  std::string_view verb() const { return is_write ? "writes" : "reads"; }

  void* data = nullptr;
  uint32_t size = 0;
  bool is_write = false;
};

void AccessLds(Wave& wave, uint64_t address, Payload payload, Path path) {
  if (address + payload.size > wave.shared.size()) {
    return wave.Raise("out_of_bounds", Format("it {} byte {} of LDS, which has {}", payload.verb(),
                                              address, wave.shared.size()));
  }
  const SharedMemory::Access access{
      .wave = wave.index, .path = path, .number = wave.LatestOn(path)};
  const std::optional<uint32_t> rival =
      payload.is_write ? wave.shared.Write(access, U32(address), payload.size, payload.data)
                       : wave.shared.Read(access, U32(address), payload.size,
                                          wave.DoneOn(Path::kDirect), payload.data);
  if (!rival) return;
  wave.Raise("lds_race",
             Format("wave {} {} byte {} of LDS, and no wait and barrier order that with wave {}",
                    wave.index, payload.verb(), address, *rival));
}

void Copy(char* place, Payload payload) {
  if (payload.is_write)
    std::memcpy(place, payload.data, payload.size);
  else
    std::memcpy(payload.data, place, payload.size);
}

void AccessScratch(Wave& wave, int lane, uint32_t offset, Payload payload) {
  if (uint64_t{offset} + payload.size > wave.scratch_bytes) {
    return wave.Raise("out_of_bounds", Format("it reaches byte {} of scratch, which has {}", offset,
                                              wave.scratch_bytes));
  }
  Copy(&wave.scratch[(lane * wave.scratch_bytes) + offset], payload);
}

// By a flat address, which may lead to a buffer, LDS, scratch or the code.
void AccessMemory(Wave& wave, int lane, uint64_t address, Payload payload) {
  const uint64_t aperture = address >> 32;
  char* in_buffer = wave.memory.Find(address, payload.size, payload.is_write);
  if (in_buffer == nullptr && aperture == kSharedAperture) {
    wave.flat_targets.lds = true;
    return AccessLds(wave, U32(address), payload, Path::kFlat);
  }
  wave.flat_targets.memory = true;
  if (aperture == kPrivateAperture) return AccessScratch(wave, lane, U32(address), payload);
  if (in_buffer != nullptr) return Copy(in_buffer, payload);
  const bool is_in_code =
      address >= kCodeBase && address - kCodeBase + payload.size <= wave.image.size();
  if (is_in_code && !payload.is_write) {
    std::memcpy(payload.data, &wave.image[address - kCodeBase], payload.size);
    return;
  }
  wave.Raise("out_of_bounds", Format("it {} {}", payload.verb(), wave.memory.Describe(address)));
}

// The four SGPRs that describe a buffer.
struct BufferResource {
  static constexpr int kAddressBits = 48;

  BufferResource(const Wave& wave, const Argument& registers)
      : base(Low(wave.Pair(registers.first), kAddressBits)),
        size_bytes(wave.scalars[registers.first + 2]),
        has_stride((wave.Pair(registers.first) >> kAddressBits) != 0) {}

  uint64_t base;
  uint64_t size_bytes;
  bool has_stride;  // Or swizzling.
};

// Each word that passes the buffer's end is dropped, or read as zero.
void AccessBuffer(Wave& wave, int lane, const BufferResource& buffer, uint64_t offset,
                  Payload payload) {
  const uint64_t room = buffer.size_bytes - std::min(offset, buffer.size_bytes);
  if (room < payload.size) payload.size = U32(room) / kWordBytes * kWordBytes;
  if (payload.size > 0) AccessMemory(wave, lane, buffer.base + offset, payload);
}

// Carries out one lane's load, store or atomic. `access` takes a Payload.
void TransferLane(Wave& wave, const Operation& operation, int lane, const Argument& source,
                  const Argument& target, const auto& access) {
  const Transfer& transfer = operation.transfer;
  const int words = (transfer.bytes + kWordBytes - 1) / kWordBytes;
  const int half_shift = transfer.is_high ? 16 : 0;
  std::array<uint32_t, kMostWords> data{};
  if (transfer.is_store) {
    for (int i = 0; i < words; ++i) data[i] = wave.Word(source, i, lane) >> half_shift;
    return access(Payload{.data = data.data(), .size = transfer.bytes, .is_write = true});
  }

  access(Payload{.data = data.data(), .size = transfer.bytes});
  if (operation.is_atomic()) {
    Inputs inputs{.a = data[0],
                  .b = wave.Word(source, 0, lane),
                  .c = source.count > 1 ? wave.Word(source, 1, lane) : 0};
    uint32_t changed = U32(operation.function(inputs));
    access(Payload{.data = &changed, .size = kWordBytes, .is_write = true});
    if (!operation.modifiers.returns) return;
  }
  if (transfer.is_signed) data[0] = Signed(data[0], uint64_t{8} * transfer.bytes);
  // With ECC in its registers, which these GPUs have, the other half is cleared and not kept.
  if (transfer.is_half) data[0] = Low(data[0], 16) << half_shift;
  if (operation.modifiers.lds) {
    const uint64_t first_lane = Low(wave.scalars[kM0], 16) + operation.modifiers.offset;
    const Payload word{.data = data.data(), .size = kWordBytes, .is_write = true};
    return AccessLds(wave, first_lane + (uint64_t{kWordBytes} * lane), word, Path::kDirect);
  }
  for (int i = 0; i < words; ++i) wave.Word(target, i, lane) = data[i];
}

// A scalar access has the arguments data, base and offset. It ignores an address's lowest two bits.
constexpr uint64_t kScalarAddressMask = ~uint64_t{3};

int64_t ScalarOffset(const Wave& wave, const Operation& operation) {
  const Argument& offset = operation.arguments[2];
  const bool is_constant = offset.kind == Argument::Kind::kConstant;
  return (is_constant ? I32(offset.constant) : I64(wave.Read(offset))) + operation.modifiers.offset;
}

void RunScalar(Wave& wave, const Operation& operation) {
  const Argument& data = operation.arguments[0];
  const uint64_t address = wave.Pair(operation.arguments[1].first) + ScalarOffset(wave, operation);
  TransferLane(wave, operation, 0, data, data, [&](Payload payload) {
    AccessMemory(wave, 0, address & kScalarAddressMask, payload);
  });
}

void RunScalarBuffer(Wave& wave, const Operation& operation) {
  const Argument& data = operation.arguments[0];
  const BufferResource buffer(wave, operation.arguments[1]);
  const uint64_t offset = ScalarOffset(wave, operation) & kScalarAddressMask;
  TransferLane(wave, operation, 0, data, data,
               [&](Payload payload) { AccessBuffer(wave, 0, buffer, offset, payload); });
}

// The arguments are [data,] lane offset, resource and scalar offset. A load into LDS has no data.
void RunBuffer(Wave& wave, const Operation& operation) {
  const Modifiers& modifiers = operation.modifiers;
  const int last = operation.argument_count - 1;
  const Argument& data = operation.arguments[0];
  const Argument& lane_offset = operation.arguments[last - 2];
  const BufferResource buffer(wave, operation.arguments[last - 1]);
  const uint64_t scalar_offset = U32(wave.Read(operation.arguments[last]));
  const bool is_scratch = (buffer.base >> 32) == kPrivateAperture;
  if (!is_scratch && (modifiers.idxen || buffer.has_stride)) {
    return wave.Raise("unknown_instruction", "buffers with a stride or an index are not emulated");
  }
  wave.ForEachLane([&](int lane) {
    // This sum wraps at 32 bits. The scalar offset is added after that, and is in the range check.
    const uint64_t offset =
        U32((modifiers.offen ? wave.Read(lane_offset, lane) : 0) + modifiers.offset);
    TransferLane(wave, operation, lane, data, data, [&](Payload payload) {
      // In scratch, the scalar offset counts the bytes of all lanes.
      if (is_scratch)
        AccessMemory(wave, lane, buffer.base + (scalar_offset / kLanes) + offset, payload);
      else
        AccessBuffer(wave, lane, buffer, offset + scalar_offset, payload);
    });
  });
}

// Global, flat and scratch. The arguments are [target,] address, [source,] [scalar base].
template <bool kIsScratch>
void RunFlat(Wave& wave, const Operation& operation) {
  const bool has_source = operation.transfer.is_store || operation.is_atomic();
  const bool has_target = operation.is_atomic() ? operation.modifiers.returns : !has_source;
  const int address_position = has_target ? 1 : 0;
  const Argument& target = operation.arguments[0];
  const Argument& lane_address = operation.arguments[address_position];
  const Argument& source = operation.arguments[address_position + 1];
  const Argument& scalar_base = operation.arguments[address_position + (has_source ? 2 : 1)];
  const uint64_t base = wave.Read(scalar_base) + operation.modifiers.offset;
  wave.ForEachLane([&](int lane) {
    uint64_t address = base + wave.Read(lane_address, lane);
    if (kIsScratch) address = (kPrivateAperture << 32) | U32(address);
    TransferLane(wave, operation, lane, source, target,
                 [&](Payload payload) { AccessMemory(wave, lane, address, payload); });
  });
}

// The arguments are target and address, or address and one or two sources. ds_read2 and ds_write2
// make two accesses, whose offsets count in strides: `ds_read2_b64 v[0:3], v8 offset0:1 offset1:5`
// reads v[0:1] from v8 + 8, and v[2:3] from v8 + 40.
void RunLds(Wave& wave, const Operation& operation) {
  const Transfer& transfer = operation.transfer;
  const Argument& address = operation.arguments[transfer.is_store ? 0 : 1];
  const bool is_pair = transfer.pair_stride != 0;
  const int accesses = is_pair ? 2 : 1;
  const int stride = is_pair ? transfer.pair_stride : 1;
  const std::array offsets{operation.modifiers.offset * stride,
                           operation.modifiers.offset1 * stride};
  std::array targets{operation.arguments[0], operation.arguments[0]};
  targets[1].first += transfer.bytes / kWordBytes;
  wave.ForEachLane([&](int lane) {
    const uint32_t base = U32(wave.Read(address, lane));
    for (int i = 0; i < accesses; ++i) {
      const uint32_t place = base + offsets[i];
      TransferLane(wave, operation, lane, operation.arguments[1 + i], targets[i],
                   [&](Payload payload) { AccessLds(wave, place, payload, Path::kLds); });
    }
  });
}

// ds_bpermute_b32: each lane takes the value of the lane that its address names, or 0 if that is
// off.
void RunBackwardPermute(Wave& wave, const Operation& operation) {
  const Lanes values = wave.Vector(operation.arguments[2]);
  wave.ForEachLane([&](int lane) {
    const uint64_t address = wave.Read(operation.arguments[1], lane) + operation.modifiers.offset;
    const uint64_t from = (address / kWordBytes) % kLanes;
    wave.Write(operation.arguments[0], lane, HasBit(wave.exec(), from) ? values[from] : 0);
  });
}

// From "short_d16_hi" or "b128".
bool ReadWidth(std::string_view name, Transfer& transfer) {
  static const std::map<std::string_view, uint8_t> kBytes{
      {"byte", 1},     {"ubyte", 1},     {"sbyte", 1},   {"short", 2},    {"ushort", 2},
      {"sshort", 2},   {"dword", 4},     {"dwordx2", 8}, {"dwordx3", 12}, {"dwordx4", 16},
      {"dwordx8", 32}, {"dwordx16", 64}, {"b8", 1},      {"u8", 1},       {"i8", 1},
      {"b16", 2},      {"u16", 2},       {"i16", 2},     {"b32", 4},      {"b64", 8},
      {"b96", 12},     {"b128", 16}};
  const std::string_view type = Before(name, "_");
  const std::string_view half = After(name, "_");
  const auto found = kBytes.find(type);
  if (found == kBytes.end() || !IsOneOf(half, {"", "d16", "d16_hi"})) return false;
  transfer.bytes = found->second;
  transfer.is_signed = IsOneOf(type, {"sbyte", "sshort", "i8", "i16"});
  transfer.is_half = !half.empty();
  transfer.is_high = half == "d16_hi";
  return true;
}

// From "load" and "dwordx2", or "write2st64" and "b32".
std::optional<Transfer> TransferOf(std::string_view verb, std::string_view width) {
  if (!IsOneOf(verb,
               {"load", "store", "read", "write", "read2", "write2", "read2st64", "write2st64"}))
    return std::nullopt;
  Transfer transfer{.is_store = verb == "store" || verb.starts_with("write")};
  if (!ReadWidth(width, transfer)) return std::nullopt;
  if (Contains(verb, "2"))
    transfer.pair_stride = transfer.bytes * (verb.ends_with("st64") ? 64 : 1);
  return transfer;
}

// `a` is what memory holds, and `b` and `c` are the data. Null if it is not emulated.
Function AtomicOf(std::string_view name) {
  static const std::map<std::string_view, Function> kAtomics{
      {"add", KW_COMPUTES(in.a + in.b)},
      {"sub", KW_COMPUTES(in.a - in.b)},
      {"swap", KW_COMPUTES(in.b)},
      {"cmpswap", KW_COMPUTES(in.a == in.c ? in.b : in.a)},
      {"inc", KW_COMPUTES(in.a >= in.b ? 0 : in.a + 1)},
      {"dec", KW_COMPUTES(in.a == 0 || in.a > in.b ? in.b : in.a - 1)},
      {"umax", KW_COMPUTES(std::max(in.a, in.b))},
      {"add_f32", KW_COMPUTES(Bits(F32(in.a) + F32(in.b)))}};
  const auto found = kAtomics.find(name);
  return found == kAtomics.end() ? nullptr : found->second;
}

struct Addressing {
  std::string_view prefix;
  Operation::Runner run;
};
constexpr auto kAddressings = std::to_array<Addressing>({
    {.prefix = "s_buffer_", .run = RunScalarBuffer},
    {.prefix = "s_", .run = RunScalar},
    {.prefix = "buffer_", .run = RunBuffer},
    {.prefix = "global_", .run = RunFlat</*kIsScratch=*/false>},
    {.prefix = "flat_", .run = RunFlat</*kIsScratch=*/false>},
    {.prefix = "scratch_", .run = RunFlat</*kIsScratch=*/true>},
    {.prefix = "ds_", .run = RunLds},
});

}  // namespace

// A mnemonic is a prefix, a verb and an object: buffer_ load _dwordx2, or global_ atomic _add_f32.
bool BindMemory(std::string_view mnemonic, Operation& operation) {
  if (mnemonic == "ds_bpermute_b32") {
    operation.run = RunBackwardPermute;
    operation.unit = Unit::kMemory;
    return true;
  }
  const auto addressing = std::ranges::find_if(
      kAddressings, [&](const Addressing& one) { return mnemonic.starts_with(one.prefix); });
  if (addressing == kAddressings.end()) return false;
  const std::string_view rest = mnemonic.substr(addressing->prefix.size());
  const std::string_view verb = Before(rest, "_");
  const std::string_view object = After(rest, "_");
  const Function atomic = verb == "atomic" ? AtomicOf(object) : nullptr;
  const std::optional<Transfer> transfer = TransferOf(verb, object);
  if (!transfer && atomic == nullptr) return false;
  operation.run = addressing->run;
  operation.unit = Unit::kMemory;
  operation.function = atomic;
  operation.transfer = transfer.value_or(Transfer());
  operation.outputs = operation.transfer.is_store ? 0 : 1;
  return true;
}

}  // namespace kw::cdna
