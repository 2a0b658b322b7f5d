#include "emulate/arguments.h"

#include <algorithm>
#include <array>

#include "emulate/argument_values.h"
#include "support/arithmetic.h"
#include "support/encoding.h"

namespace kw::emulate {
namespace {

// Since code object version 5, the hidden arguments are one block after the explicit ones.
constexpr uint64_t kHiddenBlockBytes = 256;
constexpr auto kHiddenBlock = std::to_array<std::pair<std::string_view, uint64_t>>({
    {"block_count_x", 0},
    {"block_count_y", 4},
    {"block_count_z", 8},
    {"group_size_x", 12},
    {"group_size_y", 14},
    {"group_size_z", 16},
    {"grid_dims", 64},
    {"printf_buffer", 72},
    {"hostcall_buffer", 80},
    {"multigrid_sync_arg", 88},
    {"heap_v1", 96},
    {"default_queue", 104},
    {"completion_action", 112},
    {"dynamic_lds_size", 120},
    {"private_base", 192},
    {"shared_base", 196},
    {"queue_ptr", 200},
});

void Put(const KernelParameter& parameter, std::string_view value, std::string& bytes) {
  bytes.resize(std::max<size_t>(bytes.size(), parameter.offset + value.size()));
  bytes.replace(parameter.offset, value.size(), value);
}

Status SupplyScratch(const KernelParameter& parameter, const AmdTarget& target, int64_t workgroups,
                     LaunchBuffers& buffers, std::string& bytes) {
  if (parameter.scratch_bytes_per_workgroup == 0) return {};
  const std::string recipe =
      Format("zeros:u8:{}x{}", workgroups, parameter.scratch_bytes_per_workgroup);
  Result<HostArray> array = HostArray::Generate(recipe, /*seed=*/0, target);
  if (!array) return FailIn(array.error(), "Triton's {}", parameter.name);
  const uint64_t address =
      buffers.AddScratch(Format("Triton's {}", parameter.name), std::move(*array));
  Put(parameter, {reinterpret_cast<const char*>(&address), sizeof address}, bytes);
  return {};
}

// The optional arguments are all given or all left out, unless they come last.
Result<std::vector<bool>> ChooseGiven(const Signature& signature, size_t count) {
  const std::vector<KernelParameter>& parameters = signature.parameters;
  std::vector<bool> is_given;
  is_given.reserve(parameters.size());
  bool leaves_out_needed = count > parameters.size();
  for (const KernelParameter& parameter : parameters) {
    is_given.push_back(count == signature.needed_count() ? !parameter.is_optional
                                                         : is_given.size() < count);
    leaves_out_needed |= !is_given.back() && !parameter.is_optional;
  }
  if (!leaves_out_needed) return is_given;
  return FailUsage("the kernel takes {}, and {} given with --arg",
                   Counted(signature.needed_count(), "argument"), Counted(count, "is", "are"));
}

Status LayOutByList(const Signature& signature, const GivenArguments& given,
                    const AmdTarget& target, int64_t workgroups, ArgumentEncoder& encoder,
                    LaunchBuffers& buffers, std::string& bytes) {
  KW_TRY(const std::vector<bool> is_given, ChooseGiven(signature, given.values.size()));
  size_t number = 0;
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    const KernelParameter& parameter = signature.parameters[i];
    if (!is_given[i]) {
      KW_CHECK(SupplyScratch(parameter, target, workgroups, buffers, bytes));
      continue;
    }
    KW_TRY(const std::string value, encoder.Encode(given.values[number], parameter, number));
    Put(parameter, value, bytes);
    ++number;
  }
  return {};
}

Status LayOutAsStruct(const Signature& signature, const GivenArguments& given,
                      ArgumentEncoder& encoder, ArgumentSegment& segment) {
  KW_TRY(EncodedValue record, encoder.EncodeAsStruct(given.values));
  segment.bytes = std::move(record.bytes);
  if (record.has_placed_fields || signature.stated_bytes == 0) return {};
  const auto padded = [](uint64_t bytes) -> uint64_t { return AlignUp(bytes, sizeof(uint64_t)); };
  const uint64_t end = padded(segment.bytes.size());
  if (end + kHiddenBlockBytes == signature.stated_bytes) {
    for (const auto& [kind, offset] : kHiddenBlock)
      segment.implied_hidden_arguments.emplace(kind, end + offset);
    return {};
  }
  if (end == padded(signature.stated_bytes)) return {};
  return FailUsage(
      "the arguments have {}, and the kernel takes {}; if that is wrong, place one by hand, as in "
      "--arg @0=x.npy",
      Counted(std::ssize(segment.bytes), "byte"), signature.stated_bytes);
}

}  // namespace

Result<ArgumentSegment> LayOutArguments(const Signature& signature, const GivenArguments& given,
                                        const AmdTarget& target, LaunchExtent extent,
                                        LaunchBuffers& buffers) {
  for (const std::string& place : given.placed_files) {
    if (const Status mapped = buffers.MapAt(place); !mapped)
      return FailIn(mapped.error(), "--map {}", Printable(place));
  }
  ArgumentEncoder encoder(target, given.seed, extent.lds_bytes, buffers);
  ArgumentSegment segment;
  const bool follows_list = signature.has_list && std::ranges::none_of(given.values, IsPlaced);
  const Status laid_out = follows_list ? LayOutByList(signature, given, target, extent.workgroups,
                                                      encoder, buffers, segment.bytes)
                                       : LayOutAsStruct(signature, given, encoder, segment);
  if (!laid_out) {
    const Error& error = laid_out.error();
    if (error.is_usage()) return FailUsage("{}\n{}", Printable(error.message), signature.Text());
    return FailAs(error.kind, "{}", Printable(error.message));
  }
  // More would not all fit, so far apart, in the 48 bits of address that a buffer resource has.
  constexpr int64_t kMostBuffers = 1500;
  if (std::ssize(buffers.of_arguments()) > kMostBuffers)
    return FailUsage("a launch can have at most {} buffers", Grouped(kMostBuffers));
  segment.added_lds_bytes = encoder.lds_bytes() - extent.lds_bytes;
  segment.notes = encoder.Notes();
  return segment;
}

}  // namespace kw::emulate
