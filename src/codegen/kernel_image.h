// One finished kernel, ready to be linked with others.
#pragma once

#include <string>
#include <vector>

#include "codegen/program.h"
#include "isa/amd/encoder.h"
#include "support/value.h"

namespace kw::codegen {

struct KernelImage {
  // From the relocatable object of a handwritten kernel.
  static Result<KernelImage> OfObject(std::string_view object, const std::string& name,
                                      const AmdTarget& target);

  std::string name;
  std::string code;
  std::string descriptor;  // With no entry point yet.
  std::string metadata;    // Its entry in `amdhsa.kernels`, as MessagePack.
  int64_t workgroups_per_cu = 0;
};

struct Parameter {
  bool is_pointer() const { return size == sizeof(uint64_t); }  // No other has that size.

  std::string name;
  int64_t offset = 0;
  int64_t size = 0;
};

// What a launch must know of a kernel, apart from its registers.
struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  int64_t threads = 0;
  int64_t lds_bytes = 0;
};

// Runs the passes and encodes the result, which must have the size that was predicted for it. If
// `assembly` is given, it gets a file from which LLVM's own tools make the same kernel.
Result<KernelImage> Compile(Program program, const Signature& signature, const AmdTarget& target,
                            Encoder& encoder, std::string* assembly);

}  // namespace kw::codegen
