// One launch of one kernel, with its arguments as the runtime lays them out.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "gemm/types.h"
#include "model/field.h"

namespace kw::gemm {

struct Argument {
  static constexpr int64_t kPointerBytes = 8;

  bool is_pointer() const { return size == kPointerBytes && !real; }

  // As people read it. Null for a pointer, and where `bits` is unknown.
  Value number() const;

  std::string name;
  int64_t offset = 0;
  int64_t size = 0;
  // Empty for a pointer that is not null, and where the device's CUs would decide.
  std::optional<uint64_t> bits;
  Figure real;             // What a floating-point argument was rounded from.
  bool is_packed = false;  // Its bits hold several settings.
  std::string points_to;   // A buffer, such as a, workspace or scale_a.

  static RecordFields<Argument> Fields();
};

struct Call {
  // Each of these adds an argument directly after the last, with no padding.
  void AddU32(std::string name, Count number);
  void AddPackedU32(std::string name, Count settings);
  void AddScalar(std::string name, double number, Type type);
  void AddPointerTo(std::string name, std::string_view buffer, bool is_given = true);
  // The argument has its buffer's name. If that is not given, the pointer is null.
  void AddPointer(const char* buffer, bool is_given = true) {
    AddPointerTo(buffer, buffer, is_given);
  }

  int64_t argument_bytes() const;

  // With `address_of` each buffer. Empty if an argument is unknown.
  std::optional<std::string> Bytes(
      const std::function<uint64_t(std::string_view)>& address_of) const;

  std::string kernel_name;
  bool is_support = false;
  std::array<int64_t, 3> grid{1, 1, 1};  // In workgroups.
  int64_t workgroup_size = 0;
  std::vector<Argument> arguments;

  static RecordFields<Call> Fields();
};

// The caller of a grouped GEMM may fill in the table of its problems, in place of the runtime. Each
// is then a DeviceUserArguments, which has a place for every argument that a kernel could take.
inline constexpr int64_t kUserArgumentBytes = 196;
std::optional<int64_t> UserArgumentOffset(std::string_view name);

}  // namespace kw::gemm
