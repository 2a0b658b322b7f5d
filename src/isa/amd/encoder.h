// Encodes instructions that we generated, in this process. Text from users goes to Assemble.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "hardware/amd_targets.h"
#include "support/result.h"

namespace kw {

struct Encoding {
  std::array<char, 8> bytes{};
  uint8_t size = 0;
};

// Generated kernels repeat each other's lines, so each is given to LLVM only once. Not thread-safe.
class Encoder {
 public:
  explicit Encoder(const AmdTarget& target);
  ~Encoder();

  // Each line is one instruction with no labels. The error quotes the first that LLVM refuses.
  Result<std::vector<Encoding>> Encode(std::span<const std::string_view> lines);

 private:
  struct State;

  const AmdTarget& target_;
  std::unique_ptr<State> state_;
};

}  // namespace kw
