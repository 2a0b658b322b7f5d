#pragma once

#include "emulator/cdna/operation.h"

namespace kw::cdna {

// Where a wave's registers lie. VGPRs and AGPRs share one file, in which the AGPRs come last.
struct RegisterSlots {
  // Of an argument's first register, among the vector registers.
  int OfVector(const Argument& argument) const {
    return argument.first + (argument.kind == Argument::Kind::kAgpr ? first_agpr : 0);
  }

  // Among all registers, of which the scalar ones come first.
  int Of(const Argument& argument) const {
    return argument.is_vector() ? kScalarRegisters + OfVector(argument) : argument.first;
  }
  int count() const { return kScalarRegisters + vector_registers; }

  bool Holds(const Argument& argument) const {
    return !argument.is_vector() || OfVector(argument) + argument.count <= vector_registers;
  }

  int vector_registers = 0;
  int first_agpr = 0;
};

}  // namespace kw::cdna
