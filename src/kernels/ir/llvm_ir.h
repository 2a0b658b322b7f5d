#pragma once

#include "input/reader.h"
#include "support/isolation.h"

namespace kw {

// LLVM IR for AMD or NVIDIA, as text and as bitcode.
extern const Reader kLlvmIrReader;
extern const Reader kBitcodeReader;

extern const IsolatedTask kPrintBitcodeTask;

}  // namespace kw
