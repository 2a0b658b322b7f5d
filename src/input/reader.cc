#include "input/reader.h"

#include "support/files.h"
#include "support/text.h"

namespace kw {

Kernel& Contents::AddKernel(std::string_view name, std::optional<Vendor> vendor,
                            std::string_view source_type, std::string_view architecture) {
  Kernel& kernel = *kernels.emplace_back(std::make_unique<Kernel>());
  kernel.kernel_name = name;
  kernel.vendor = vendor;
  kernel.source_type = source_type;
  kernel.architecture = architecture;
  return kernel;
}

Member& Contents::AddMember(std::string label, Blob data) {
  members.push_back({std::move(label), [data = std::move(data)] { return data; }});
  return members.back();
}

Member& Contents::AddPackedMember(std::string label, Blob packed, Codec codec,
                                  uint64_t stated_bytes, uint64_t max_bytes) {
  members.push_back({std::move(label), [=, packed = std::move(packed)]() -> Result<Blob> {
                       KW_TRY(Unpacked unpacked,
                              Unpack(codec, packed.bytes(), stated_bytes, max_bytes));
                       return Blob(std::move(unpacked.bytes));
                     }});
  return members.back();
}

bool MayBeBuildLog(const Input& input) {
  const std::string_view extension = ExtensionOf(WithoutWrapperExtension(input.file_path));
  return input.named_by_user || IsOneOf(extension, {"", ".log", ".txt", ".out", ".err"});
}

Count ThreadCount(const std::vector<Count>& dimensions) {
  if (dimensions.empty() || dimensions.size() > 3) return std::nullopt;
  int64_t threads = 1;
  for (const Count& dimension : dimensions) {
    if (!dimension || *dimension < 1 || *dimension > 65536) return std::nullopt;
    threads *= *dimension;
  }
  return threads;
}

Count ThreadCount(std::string_view dimensions) {
  std::vector<Count> numbers;
  for (std::string_view dimension : Split(dimensions, ',')) {
    dimension = Trim(dimension);
    Consume(dimension, "i32");
    numbers.push_back(LeadingInteger(dimension));
  }
  return ThreadCount(numbers);
}

}  // namespace kw
