#pragma once

#include <compare>
#include <cstdint>
#include <memory>

#include "emulator/decode/operation.h"
#include "emulator/matrix/layout.h"
#include "emulator/matrix/packed_matrix.h"

namespace kw::emulator {

// All that a matrix instruction does, apart from which registers it names.
struct MatrixVariant {
  auto operator<=>(const MatrixVariant&) const = default;

  MatrixLayout layout() const { return {*form, unit, wave_size}; }
  ElementEncoding EncodingOf(MatrixArgument input) const { return input == kMatrixA ? a : b; }

  const AmdMatrixForm* form = nullptr;
  MatrixUnit unit = MatrixUnit::kNone;
  int wave_size = kMostLanes;
  ElementEncoding a = ElementEncoding::kF32;
  ElementEncoding b = ElementEncoding::kF32;
  ElementEncoding result = ElementEncoding::kF32;

  // As BroadcastBlock and PermutedLane take them.
  int cbsz = 0;
  int abid = 0;
  int blgp = 0;

  SignChange a_signs;
  SignChange b_signs;
  SignChange c_signs;

  int index_set = 0;  // A sparse form's index register may have room for several instructions.
  bool uses_high_halves = false;  // Of C and D, on gfx11.
  bool clamps = false;            // An integer result saturates.

  bool is_scaled = false;
  int a_scale_byte = 0;
  int b_scale_byte = 0;
};

// Equal variants share one, so that its tables stay in the host's cache. Thread-safe.
std::shared_ptr<const Behavior> BehaviorOf(const MatrixVariant& variant);

}  // namespace kw::emulator
