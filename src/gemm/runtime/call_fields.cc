#include "gemm/runtime/call.h"

namespace kw::gemm {
namespace {

std::vector<int64_t> GridOf(const Call& call) { return {call.grid.begin(), call.grid.end()}; }

std::string HexadecimalBytesOf(const Call& call) {
  const auto no_address = [](std::string_view /*buffer*/) { return 0; };
  std::string text;
  for (const char byte : call.Bytes(no_address).value_or(""))
    text += Format("{:02x}", static_cast<uint8_t>(byte));
  return text;
}

}  // namespace

using enum Origin;

RecordFields<Argument> Argument::Fields() {
  static constexpr auto kFields = std::to_array<Field<Argument>>({
      Bind<&Argument::name>({.name = "name",
                             .origin = kDerived,
                             .description = "Our name for the argument.",
                             .may_be_empty = true}),
      Bind<&Argument::offset>({.name = "offset",
                               .unit = "bytes",
                               .origin = kDerived,
                               .description = "Where it starts among the kernel's arguments."}),
      Bind<&Argument::size>(
          {.name = "size_bytes", .unit = "bytes", .origin = kDerived, .description = "Its size."}),
      Computed<&Argument::number>(
          {.name = "value",
           .origin = kDerived,
           .description = "The number that is passed. Null for a pointer, and where it depends on "
                          "an unknown count of CUs.",
           .type = FieldType::kNumber}),
      Bind<&Argument::points_to>(
          {.name = "points_to",
           .origin = kDerived,
           .description = "The buffer that a pointer names, such as a or workspace. Null for a "
                          "number or a null pointer."}),
  });
  return {.name = "GemmKernelArgument", .fields = kFields, .key = "name"};
}

RecordFields<Call> Call::Fields() {
  static constexpr auto kFields = std::to_array<Field<Call>>({
      Bind<&Call::kernel_name>({.name = "kernel_name",
                                .origin = kDerived,
                                .description = "The kernel that is launched.",
                                .may_be_empty = true}),
      Bind<&Call::is_support>(
          {.name = "is_support",
           .origin = kDerived,
           .description =
               "Whether it only prepares the output, or adds up the slices of split-K."}),
      Computed<GridOf>({.name = "grid",
                        .unit = "workgroups",
                        .origin = kDerived,
                        .description = "The size of the grid in x, y and z."}),
      Bind<&Call::workgroup_size>({.name = "workgroup_size",
                                   .unit = "threads",
                                   .origin = kDerived,
                                   .description = "The size of each workgroup."}),
      Bind<&Call::arguments>(
          {.name = "arguments",
           .origin = kDerived,
           .description = "The kernel's arguments, in order. Empty where they are not modelled."}),
      Computed<HexadecimalBytesOf>(
          {.name = "argument_bytes",
           .origin = kDerived,
           .description =
               "All the arguments in hexadecimal, with pointers as zero. Null if any is unknown."}),
  });
  return {.name = "GemmKernelCall", .fields = kFields, .key = "kernel_name"};
}

}  // namespace kw::gemm
