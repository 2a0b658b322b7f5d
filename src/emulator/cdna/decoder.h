#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "emulator/cdna/fault.h"
#include "emulator/cdna/operation.h"
#include "isa/amd/disassembler.h"

namespace kw::cdna {

// Turns one target's code into operations, and keeps them by their encoding, since kernels share
// most of those.
class Decoder {
 public:
  explicit Decoder(const AmdTarget& target) : target_(target) {}

  // The operation lives as long as this does. A failure is the fault that running it would be.
  tl::expected<const Operation*, Fault> Decode(std::string_view image, uint64_t address);

  size_t size() const { return one_word_.size() + two_words_.size(); }

 private:
  const AmdTarget& target_;
  std::unique_ptr<Disassembler> disassembler_;
  std::unordered_map<uint64_t, Operation> one_word_, two_words_;
};

}  // namespace kw::cdna
