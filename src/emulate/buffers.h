// The buffers of one launch, each with its place in the emulator's memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "emulate/host_array.h"
#include "emulator/state/memory.h"

namespace kw::emulate {

// The argument, or the field of one, that brings a buffer.
struct BufferOwner {
  size_t argument = 0;  // Counted among those that were given.
  std::string title;    // "argument 2 (x)"
  std::string stem;     // "arg2", or "arg2_1" for a field.
};

struct LaunchBuffer {
  BufferOwner owner;
  std::string given;  // As it was typed.
  HostArray array;
  uint64_t address = 0;
};

class LaunchBuffers {
 public:
  explicit LaunchBuffers(bool may_map_files) : may_map_files_(may_map_files) {}

  // These return the address that a kernel gets.
  uint64_t Add(const BufferOwner& owner, std::string_view given, HostArray array);
  uint64_t AddScratch(std::string name, HostArray array);

  // From PATH or PATH+OFFSET. A file is one buffer, however often it is named.
  Result<uint64_t> AddMapped(const BufferOwner& owner, std::string_view place);

  // From "arg0" or "arg0+64": a pointer into the buffer of an earlier argument.
  static bool IsAlias(std::string_view text);
  Result<uint64_t> Alias(std::string_view text) const;

  // From PATH@ADDRESS: a file that is no argument, for a kernel that finds pointers in its data.
  Status MapAt(std::string_view place);

  const std::vector<LaunchBuffer>& of_arguments() const { return of_arguments_; }
  emulator::Memory& memory() { return memory_; }

 private:
  Result<HostArray> Map(const std::string& path) const;

  bool may_map_files_;
  emulator::Memory memory_;
  std::vector<LaunchBuffer> of_arguments_;
  std::vector<LaunchBuffer> others_;
};

}  // namespace kw::emulate
