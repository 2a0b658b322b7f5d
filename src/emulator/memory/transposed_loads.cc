// A transposed load reads as a plain one does, and then deals the elements out among a group of
// lanes. What the group has read, lane after lane, is taken as the rows of a matrix with one column
// for each of its lanes, and each lane gets its column. For ds_read_b64_tr_b16, in groups of 16:
//
//   lanes 0 to 3 read    a0 a1 ... a15          lane 0 gets   a0 b0 c0 d0
//   lanes 4 to 7 read    b0 b1 ... b15          lane 1 gets   a1 b1 c1 d1
//   lanes 8 to 11 read   c0 c1 ... c15          ...
//   lanes 12 to 15 read  d0 d1 ... d15          lane 15 gets  a15 b15 c15 d15
//
// gfx950's reads of 4, 6 and 8 bits have groups of 16 too. gfx12's global_load_tr has groups of 8,
// and only 32 lanes read. In a wave of 64, the second half of each column goes to the lane 32
// higher.
#include <cstring>

#include "emulator/memory/payload.h"
#include "emulator/memory/transfers.h"
#include "support/format.h"

namespace kw::emulator {
namespace {

constexpr int kLdsGroupLanes = 16;
constexpr int kGlobalGroupLanes = 8;
constexpr int kGlobalReadingLanes = 32;

// For elements of whole bytes.
template <int kBytes, int kRows, int kColumns>
void Transpose(const char* __restrict from, int lanes, char* __restrict to) {
  constexpr int kGroupBytes = kBytes * kRows * kColumns;
  for (int start = 0; start < lanes / kColumns * kGroupBytes; start += kGroupBytes) {
    for (int column = 0; column < kColumns; ++column) {
      for (int row = 0; row < kRows; ++row) {
        std::memcpy(to + start + (((column * kRows) + row) * kBytes),
                    from + start + (((row * kColumns) + column) * kBytes), kBytes);
      }
    }
  }
}

// For elements of 4 or 6 bits, of which each lane reads 16. Each is given a byte meanwhile. Four of
// them take a whole number of bytes.
template <int kBits>
void TransposeBits(const Payload& from, int lanes, Payload& to) {
  constexpr int kQuadBytes = kBits / 2;
  const int quads = lanes * kLdsGroupLanes / 4;
  Payload rows;
  for (int quad = 0; quad < quads; ++quad) {
    uint32_t packed = 0;
    std::memcpy(&packed, from.bytes() + (quad * kQuadBytes), kQuadBytes);
    uint32_t spread = 0;
    for (int i = 0; i < 4; ++i) spread |= U32(Low(packed >> (i * kBits), kBits)) << (i * 8);
    rows.words[quad] = spread;
  }
  Payload columns;
  Transpose<1, kLdsGroupLanes, kLdsGroupLanes>(rows.bytes(), lanes, columns.bytes());
  for (int quad = 0; quad < quads; ++quad) {
    uint32_t packed = 0;
    for (int i = 0; i < 4; ++i)
      packed |= U32(Low(columns.words[quad] >> (i * 8), 8)) << (i * kBits);
    std::memcpy(to.bytes() + (quad * kQuadBytes), &packed, kQuadBytes);
  }
}

void TransposeFromLds(const Payload& read, int lanes, int bits, Payload& dealt) {
  if (bits == 16) return Transpose<2, 4, kLdsGroupLanes>(read.bytes(), lanes, dealt.bytes());
  if (bits == 8) return Transpose<1, 8, kLdsGroupLanes>(read.bytes(), lanes, dealt.bytes());
  if (bits == 6) return TransposeBits<6>(read, lanes, dealt);
  TransposeBits<4>(read, lanes, dealt);
}

void TransposeFromGlobal(const Payload& read, int lanes, const AccessForm& form, Payload& dealt) {
  Payload columns;
  const auto transpose = form.transposed_bits == 16 ? Transpose<2, 8, kGlobalGroupLanes>
                                                    : Transpose<1, 8, kGlobalGroupLanes>;
  transpose(read.bytes(), kGlobalReadingLanes, columns.bytes());
  const int words = form.words() * kGlobalReadingLanes / lanes;
  for (int lane = 0; lane < lanes; ++lane) {
    const int column = lane % kGlobalReadingLanes;
    const int first = (column * form.words()) + (lane / kGlobalReadingLanes * words);
    std::copy_n(&columns.words[first], words, &dealt.words[lane * words]);
  }
}

}  // namespace

void RunTransposedLoad(Wave& wave, const Operation& operation, const AccessForm& form) {
  if (wave.exec() == 0) return;
  // AMD's guides leave the result undefined.
  if (wave.exec() != wave.all_lanes()) {
    return wave.Stop("unknown_instruction",
                     Format("{} with some lanes off is not emulated", operation.mnemonic));
  }
  const LaneRanges& ranges = wave.access.parts().front();
  Payload read;
  Payload dealt;
  Gather(wave, wave.access.parts(), wave.all_lanes(), read);
  if (ranges.space == Space::kLds)
    TransposeFromLds(read, wave.lane_count, form.transposed_bits, dealt);
  else
    TransposeFromGlobal(read, wave.lane_count, form, dealt);
  const Argument& result = form.Operand(operation, OperandRole::kResult);
  Unpack(dealt, result.slot, result.count, wave);
}

}  // namespace kw::emulator
