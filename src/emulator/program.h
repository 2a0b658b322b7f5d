#pragma once

#include <map>
#include <string>
#include <vector>

#include "hardware/amd_targets.h"
#include "support/result.h"

namespace kw::emulator {

// A linked code object, laid out as it would be loaded.
struct Program {
  struct Entry {
    uint64_t descriptor = 0;  // Its address in `image`.
    uint64_t argument_bytes = 0;
    std::map<std::string, uint64_t, std::less<>> hidden_arguments;  // Offsets, by kind.
  };

  // A __device__ or __constant__ variable, in `image`.
  struct Variable {
    std::string name;
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t padding_end = 0;  // From `end` to here there is known to be no other data.
  };

  // From a bare or bundled file. Of a bundle it takes the code for `architecture`.
  static Result<Program> Load(const std::string& path, std::string_view architecture);

  const AmdTarget* target = nullptr;
  bool is_ecc_off = false;  // It was built for sramecc-.
  std::string image;        // It is loaded at kCodeBase, and relocated for that.
  uint64_t code_start = 0;
  uint64_t code_end = 0;
  uint64_t writable_from = UINT64_MAX;  // Where its variables start. Each launch gets a copy.
  std::map<std::string, Entry, std::less<>> kernels;
  std::vector<Variable> variables;  // By address.
};

bool CanEmulate(std::string_view architecture);

}  // namespace kw::emulator
