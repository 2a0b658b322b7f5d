// The arguments that a kernel takes. The metadata gives their places and sizes. Their types come
// from Triton's IR, from a C++ kernel's mangled name, or from OpenCL's metadata.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "emulate/element_type.h"
#include "emulator/loader.h"
#include "model/kernel.h"

namespace kw::emulate {

struct KernelParameter {
  enum class Kind : uint8_t {
    kPointer,
    kValue,
    kLdsPointer,  // OpenCL's __local: the launch allocates the LDS that it points to.
  };

  // "argument 2 (n)", if it is given as that number.
  std::string Title(size_t number) const;

  std::string name;  // May be empty.
  uint64_t offset = 0;
  uint64_t bytes = 0;
  Kind kind = Kind::kValue;
  std::string type_name;  // As its source spells it. May be empty.

  // Of the value, or of what the pointer points to. Null where it is unknown, or no number.
  const ElementType* type = nullptr;

  // The user need not give it: it is padding, or scratch that Triton's launcher would supply.
  bool is_optional = false;
  uint64_t scratch_bytes_per_workgroup = 0;
};

struct Signature {
  static Result<Signature> Of(const Kernel& kernel, const emulator::LoadedObject& object);

  size_t needed_count() const;

  // For a usage error: a line for each argument that the user has to give.
  std::string Text() const;

  std::string kernel_name;
  bool has_list = false;  // Otherwise, the kernel says at most how many bytes it takes.
  std::vector<KernelParameter> parameters;  // The explicit ones.
  uint64_t stated_bytes = 0;                // With the hidden ones. 0 may be unknown.
};

}  // namespace kw::emulate
