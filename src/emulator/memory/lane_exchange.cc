#include "emulator/memory/lane_exchange.h"

#include <algorithm>

#include "emulator/memory/payload.h"

namespace kw::emulator {
namespace {

constexpr uint32_t kHalfWave = 32;

// A lane that is off gives 0 to any that reads it.
Lanes ActiveValues(const Wave& wave, const Argument& source) {
  Lanes values = wave.Vector(source.slot);
  ForEachLane(wave.all_lanes() & ~wave.exec(), [&](int lane) { values[lane] = 0; });
  return values;
}

uint32_t ReverseFiveBits(uint32_t bits) {
  uint32_t reversed = 0;
  for (int i = 0; i < 5; ++i) reversed |= ((bits >> i) & 1) << (4 - i);
  return reversed;
}

// The lane that `lane` reads, both within one half of a wave. The pattern's top bits choose among
// four modes.
uint32_t SwizzledLane(uint32_t pattern, uint32_t lane) {
  constexpr uint32_t kFftMode = 0xE000;
  constexpr uint32_t kRotateMode = 0xC000;
  constexpr uint32_t kQuadMode = 0x8000;
  const uint32_t mask = Low(pattern, 5);
  const uint32_t second_field = Low(pattern >> 5, 5);
  if (pattern >= kFftMode) return (ReverseFiveBits(lane) >> std::popcount(mask)) | (lane & mask);
  if (pattern >= kRotateMode) {
    const uint32_t rotated = HasBit(pattern, 10) ? lane - second_field : lane + second_field;
    return Low((lane & mask) | (rotated & ~mask), 5);
  }
  if (pattern >= kQuadMode) return (lane & ~3U) | Low(pattern >> (2 * (lane % 4)), 2);
  return ((lane & mask) | second_field) ^ Low(pattern >> 10, 5);
}

class LaneSwizzle : public Behavior {
 public:
  explicit LaneSwizzle(uint32_t pattern) {
    for (uint32_t lane = 0; lane < kMostLanes; ++lane)
      sources_[lane] = (lane & kHalfWave) | SwizzledLane(pattern, lane % kHalfWave);
  }

  void Run(Wave& wave, const Operation& operation) const override {
    const Lanes values = ActiveValues(wave, operation.arguments[1]);
    Payload moved;
    for (int lane = 0; lane < wave.lane_count; ++lane) moved.words[lane] = values[sources_[lane]];
    Unpack(moved, operation.arguments[0].slot, 1, wave);
  }

 private:
  std::array<uint8_t, kMostLanes> sources_{};
};

// The arguments are the result, an address that counts four for each lane, and the data.
class LanePermute : public Behavior {
 public:
  enum class Direction : uint8_t { kPush, kPull, kPullFromInactiveToo };

  // Lanes reach only those in their own group of `reach`.
  LanePermute(Direction direction, uint32_t offset, uint32_t reach)
      : direction_(direction), offset_(offset), reach_(reach) {}

  void Run(Wave& wave, const Operation& operation) const override {
    const Lanes& addresses = wave.Vector(operation.arguments[1].slot);
    const auto named_by = [&](uint32_t lane) {
      const uint32_t named = (addresses[lane] + offset_) / kBytesInWord;
      return (lane & ~(reach_ - 1)) | (named & (reach_ - 1));
    };
    const Argument& data = operation.arguments[2];
    const Lanes values =
        direction_ == Direction::kPull ? ActiveValues(wave, data) : wave.Vector(data.slot);
    Payload moved;
    if (direction_ == Direction::kPush) {
      std::fill_n(moved.words.begin(), wave.lane_count, 0);
      ForEachLane(wave.exec(), [&](int lane) { moved.words[named_by(lane)] = values[lane]; });
    } else {
      for (int lane = 0; lane < wave.lane_count; ++lane) moved.words[lane] = values[named_by(lane)];
    }
    Unpack(moved, operation.arguments[0].slot, 1, wave);
  }

 private:
  Direction direction_;
  uint32_t offset_;
  uint32_t reach_;
};

std::optional<LanePermute::Direction> PermuteDirection(std::string_view mnemonic) {
  using enum LanePermute::Direction;
  if (mnemonic == "ds_permute_b32") return kPush;
  if (mnemonic == "ds_bpermute_b32") return kPull;
  if (mnemonic == "ds_bpermute_fi_b32") return kPullFromInactiveToo;
  return std::nullopt;
}

}  // namespace

bool BindLaneExchange(const Processor& processor, Statement& statement, Operation& operation) {
  const std::optional<LanePermute::Direction> direction = PermuteDirection(statement.mnemonic);
  if (!direction && statement.mnemonic != "ds_swizzle_b32") return false;
  if (statement.arguments.size() != (direction ? 3 : 2)) return false;
  if (!std::ranges::all_of(statement.arguments, &Argument::is_vector)) return false;

  // The text of a swizzle leaves some of its bits out. They are the encoding's lowest 16.
  statement.Take("offset");
  const uint32_t offset = Low(operation.decoded.words[0], 16);
  if (direction) {
    // gfx11 runs a wave of 64 as two halves.
    const uint32_t reach = processor.generation() == 11 ? kHalfWave : processor.wave_size;
    operation.behavior = std::make_shared<LanePermute>(*direction, offset, reach);
  } else {
    operation.behavior = std::make_shared<LaneSwizzle>(offset);
  }
  operation.unit = Unit::kMemory;
  operation.SetArguments(statement.arguments);
  operation.ListUses(/*outputs=*/1);
  return true;
}

}  // namespace kw::emulator
