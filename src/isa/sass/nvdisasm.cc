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

// The function whose code a section holds, from what follows ".section". Empty for other sections.
std::optional<std::string> FunctionOfSection(std::string_view declaration) {
  if (!Consume(declaration, ".text.")) return std::nullopt;
  return std::string(declaration.substr(0, declaration.rfind(",\"")));
}

// Of nvdisasm's lines, these two kinds matter:
//
//   .section  .text.saxpy,"ax",@progbits
//   /*0010*/  @P0 LDG.E R4, [R2.64] ;
SassListing ParseListing(std::string_view listing) {
  SassListing functions;
  std::vector<std::string>* instructions = nullptr;
  while (!listing.empty()) {
    std::string_view line = Trim(TakeLine(listing));
    if (Consume(line, ".section\t") || Consume(line, ".section ")) {
      const std::optional<std::string> function = FunctionOfSection(Trim(line));
      instructions = function ? &functions[*function] : nullptr;
    } else if (instructions != nullptr && line.starts_with("/*")) {
      const std::string_view text = Trim(Before(After(line, "*/"), ";"));
      const bool is_data = text.starts_with('.');
      if (!text.empty() && !is_data) instructions->emplace_back(text);
    }
  }
  return functions;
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
