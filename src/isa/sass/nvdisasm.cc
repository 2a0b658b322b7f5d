#include "isa/sass/nvdisasm.h"

#include "support/files.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace kw {
namespace {

std::optional<std::string> FindNvdisasm() {
  if (auto chosen = EnvironmentVariable("KERNWRIGHT_NVDISASM")) return chosen;
  if (auto on_path = FindProgram("nvdisasm")) return on_path;
  const std::string in_toolkit =
      JoinPath(EnvironmentVariable("CUDA_HOME").value_or("/usr/local/cuda"), "bin/nvdisasm");
  return IsRegularFile(in_toolkit) ? std::optional(in_toolkit) : std::nullopt;
}

SassListing ParseListing(std::string_view listing) {
  SassListing sections;
  std::vector<std::string>* current = nullptr;
  while (!listing.empty()) {
    std::string_view line = Trim(TakeLine(listing));
    if (Consume(line, ".section\t") || Consume(line, ".section ")) {
      line = Trim(line);
      current = Consume(line, ".text.") ? &sections[std::string(line.substr(0, line.rfind(",\"")))]
                                        : nullptr;
    } else if (current != nullptr && line.starts_with("/*")) {
      line = Trim(Before(After(line, "*/"), ";"));
      if (!line.empty() && !line.starts_with('.')) current->emplace_back(line);
    }
  }
  return sections;
}

}  // namespace

Result<SassListing> DisassembleCubin(std::string_view cubin) {
  static const std::optional<std::string> kProgram = FindNvdisasm();
  if (kProgram == "none") return Fail("KERNWRIGHT_NVDISASM turns nvdisasm off");
  if (!kProgram)
    return Fail(
        "nvdisasm was not found. Install it (pip install nvidia-cuda-nvdisasm), and put it on PATH "
        "or in KERNWRIGHT_NVDISASM");
  KW_TRY(const Finished finished, RunProgram({*kProgram, "--print-code", "/dev/stdin"}, cubin));
  if (!finished.succeeded())
    return Fail("nvdisasm failed: {}", Before(Trim(finished.errors), "\n"));
  return ParseListing(finished.output);
}

}  // namespace kw
