// A safetensors file starts with the length of a JSON header, which gives each tensor's type and
// place.
#include "roofline/models/safetensors.h"

#include <algorithm>
#include <set>

#include "support/arithmetic.h"
#include "support/bytes.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/json.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

bool IsOutsideLanguageModel(std::string_view name, int64_t layers) {
  // Multi-token prediction may be stored as further layers.
  if (KnownAbove(LeadingInteger(After(name, "layers.")), layers - 1)) return true;
  // Old checkpoints also store masks and rotary tables, which are no weights.
  return ContainsAny(name, {"vision", "visual", "audio", "projector", "mtp.", "inv_freq",
                            ".attn.bias", "masked_bias"});
}

// model.layers.3.mlp.experts.17.up_proj.weight_scale belongs to layers.3.mlp.experts.0.up_proj.
std::string ModuleOf(std::string_view tensor_name) {
  std::string_view path = tensor_name.substr(0, tensor_name.rfind('.'));
  const size_t start = path.find("layers.");
  if (start != std::string_view::npos) path.remove_prefix(start);
  const std::string_view expert = After(path, ".experts.");
  if (!LeadingInteger(expert)) return std::string(path);
  return Format("{}.experts.0.{}", Before(path, ".experts."), After(expert, "."));
}

void AddTensor(std::string_view name, const Value& tensor, int64_t layers, Checkpoint& checkpoint) {
  const Value::List& offsets = tensor["data_offsets"].list();
  if (offsets.size() != 2 || IsOutsideLanguageModel(name, layers)) return;
  const double begin = offsets[0].number().value_or(0);
  const double end = offsets[1].number().value_or(0);
  const double bytes = std::max(end - begin, 0.0);
  checkpoint.bytes += bytes;
  Checkpoint::Module& entry = checkpoint.modules[ModuleOf(name)];
  if (!name.ends_with(".bias")) entry.bytes += bytes;
  const std::optional<Storage> storage = ParseStorage(tensor["dtype"].text());
  if (storage && name.ends_with(".weight")) entry.type = storage->type;
}

Status ReadHeader(const std::string& path, int64_t layers, Checkpoint& checkpoint) {
  constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
  KW_TRY(const Blob file, ReadFile(path));
  KW_TRY(const auto length, ReadAt<uint64_t>(file.bytes(), 0, "the header's length"));
  if (length > kMaxHeaderBytes) return Fail("its header claims {} bytes", length);
  KW_TRY(const std::string_view text, Slice(file.bytes(), sizeof(length), length, "the header"));
  KW_TRY(const Value header, ParseJson(text));
  for (const auto& [name, tensor] : header.object()) AddTensor(name, tensor, layers, checkpoint);
  return {};
}

// A clone without Git LFS has a pointer in place of each file.
bool IsAbsent(const std::string& path) {
  if (!IsRegularFile(path)) return true;
  const Result<Blob> file = ReadFile(path);
  return file && file->bytes().starts_with("version https://git-lfs");
}

// A folder may hold the same weights in several layouts and types. These are the ones that
// transformers and diffusers load: a single file, or else those that an index names.
Result<std::set<std::string>> WeightFiles(const std::string& folder) {
  for (const char* stem : {"model", "diffusion_pytorch_model"}) {
    const std::string single = JoinPath(folder, Format("{}.safetensors", stem));
    if (IsRegularFile(single)) return std::set{single};
    const std::string index_path = single + ".index.json";
    if (IsAbsent(index_path)) continue;
    KW_TRY(const Value index, ReadJsonFile(index_path));
    std::set<std::string> files;
    for (const auto& [tensor, file] : index["weight_map"].object()) {
      if (!IsContainedPath(file.text()))
        return Fail("{}: the file of {} is not in the folder", index_path, tensor);
      files.insert(JoinPath(folder, file.text()));
    }
    return files;
  }
  return {};
}

}  // namespace

Result<std::optional<Checkpoint>> Checkpoint::Read(const std::string& folder, int64_t layers) {
  if (folder.empty()) return std::nullopt;
  KW_TRY(const std::set<std::string> files, WeightFiles(folder));
  if (files.empty() || std::ranges::any_of(files, IsAbsent)) return std::nullopt;
  Checkpoint checkpoint;
  for (const std::string& file : files) {
    const Status read = ReadHeader(file, layers, checkpoint);
    if (!read) return FailIn(read.error(), "{}", file);
  }
  return checkpoint;
}

}  // namespace kw
