#include "gemm/build/custom_kernel.h"

#include "gemm/generate/design.h"
#include "gemm/logic/parameters.h"
#include "isa/amd/assembler.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/objects.h"
#include "support/text.h"
#include "support/yaml.h"

namespace kw::gemm {
namespace {

constexpr std::string_view kMetadata = ".amdgpu_metadata";

Status ApplyConfiguration(std::string_view text, Solution& solution) {
  const size_t start = text.find(kMetadata);
  if (start == std::string_view::npos) return Fail("it has no {} block", kMetadata);
  // Blank lines in place of the code keep the line numbers of errors right.
  std::string block(LineNumberAt(text, start) - 1, '\n');
  block += Before(text.substr(start + kMetadata.size()), ".end_amdgpu_metadata");
  KW_TRY(const Value metadata, ParseYaml(block));
  for (const auto& [name, stated] : metadata["custom.config"].object()) {
    // The file may state only some of these, and the logic's others stay.
    const bool is_merged = name == "InternalSupportParams";
    const Value value =
        is_merged ? Merged(solution.internal_arguments.object(), stated.object()) : stated;
    KW_CHECK(SetParameter(name, value, solution));
  }
  return Derive(solution);
}

Result<codegen::KernelImage> AssembleKernel(std::string text, const std::string& name,
                                            const std::string& folder, const AmdTarget& target) {
  text.replace(text.find(kMetadata), kMetadata.size(), kUncheckedMetadataDirective);
  KW_TRY(const Assembled assembled, Assemble({.target = &target, .include_folder = folder}, text));
  if (!assembled.errors.empty())
    return Fail("line {}: {}", assembled.errors.front().line, assembled.errors.front().message);
  return codegen::KernelImage::OfObject(assembled.object, name, target);
}

}  // namespace

Result<Result<Recipe>> CustomRecipe(const Architecture& architecture, const ProblemType& type,
                                    const std::string& folder, Solution& solution) {
  const auto unsupported = [](std::string_view reason) {
    return Result<Result<Recipe>>(tl::in_place, Fail("{}", reason));
  };
  const std::string name = solution.custom_kernel;
  const std::string path = JoinPath(folder, name + ".s");
  if (const Status known = CheckProblemType(architecture, type); !known)
    return unsupported(known.error().message);
  if (folder.empty() || Contains(name, "/") || !IsRegularFile(path))
    return unsupported("a handwritten kernel that is not in --custom-kernels");
  const auto in_file = [path](const Error& error) {
    return Error{Format("{}: {}", path, error.message)};
  };
  KW_TRY(const Blob text, ReadTextFile(path).map_error(in_file));
  KW_CHECK(ApplyConfiguration(text.bytes(), solution).map_error(in_file));
  if (solution.accumulation() == Accumulation::kAtomics) return unsupported("split-K by atomics");
  const auto make = [=, &architecture](Encoder&, std::string* assembly) {
    if (assembly != nullptr) *assembly = text.bytes();
    return AssembleKernel(std::string(text.bytes()), name, folder, architecture.target())
        .map_error(in_file);
  };
  return Result<Recipe>(
      Recipe{.name = name,
             .description = Format("{} {} {}", architecture.name, name, Hash128(text.bytes())),
             .architecture = &architecture,
             .make = make,
             .is_handwritten = true});
}

// A kernel may include any of its neighbours.
Result<std::string> HashOfCustomKernels(const std::string& folder) {
  if (folder.empty()) return {};
  if (!IsFolder(folder)) return Fail("{}: there is no such folder", folder);
  std::string hashes;
  for (const std::string& path : ListFolder(folder, /*recursive=*/true).files) {
    const Result<Blob> file = ReadFile(path);
    hashes.append(path, folder.size()).append(file ? Hash128(file->bytes()) : "");
  }
  return Hash128(hashes);
}

}  // namespace kw::gemm
