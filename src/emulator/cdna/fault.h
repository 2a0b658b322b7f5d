#pragma once

#include <cstdint>
#include <string>

#include "model/findings/registry.h"

namespace kw::cdna {

struct Fault {
  FindingId id;
  std::string message;
  uint64_t address = 0;  // In the code object, as llvm-objdump shows it.
  std::string instruction;
};

}  // namespace kw::cdna
