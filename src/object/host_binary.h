#pragma once

#include "input/reader.h"

namespace kw {

// Executables, shared libraries and objects for the CPU, with GPU code in their sections.
extern const Reader kHostElfReader;
extern const Reader kWindowsBinaryReader;

}  // namespace kw
