// A config says which modules are quantized, in the words of the tool that made the checkpoint:
//
//   "config_groups": {"g": {"targets": ["Linear"], "weights": {"num_bits": 8, "type": "float"}}},
//   "ignore": ["lm_head", "model.layers.0.block_sparse_moe", "re:.*self_attn.*"]
//
// Every tool's form is read into the same two things: a list of groups, each with a storage and the
// modules that it is for, and a list of excluded modules. A weight that is not excluded takes the
// first group that has it.
//
// The lists spell modules as that checkpoint does, and our weights have one fixed spelling, such as
// layers.0.mlp.experts.0.up_proj. So names and globs are respelled as they are read: the second
// entry above becomes layers.0.mlp, which has that weight below it.
#include "roofline/models/quantization.h"

#include <algorithm>
#include <array>
#include <map>

#include "support/arithmetic.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

void ReplaceFirst(std::string& text, std::string_view from, std::string_view to) {
  const size_t at = text.find(from);
  if (at != std::string::npos) text.replace(at, from.size(), to);
}

// Of a part of a module's path.
struct Spelling {
  std::string_view theirs;
  std::string_view ours;
};

constexpr auto kSpellings = std::to_array<Spelling>({
    {.theirs = "block_sparse_moe", .ours = "mlp"},
    {.theirs = "feed_forward", .ours = "mlp"},
    {.theirs = "shared_mlp", .ours = "mlp.shared_experts"},
    {.theirs = "shared_expert", .ours = "shared_experts"},
    {.theirs = "w1", .ours = "gate_proj"},
    {.theirs = "w2", .ours = "down_proj"},
    {.theirs = "w3", .ours = "up_proj"},
    {.theirs = "mamba", .ours = "mixer"},
    {.theirs = "in_proj_qkv", .ours = "in_proj_qkvz"},
});

// Replaces whole parts of a dotted path.
std::string Respelled(std::string_view path, std::string_view from, std::string_view to) {
  std::string dotted = Format(".{}.", path);
  ReplaceFirst(dotted, Format(".{}.", from), Format(".{}.", to));
  return dotted.substr(1, dotted.size() - 2);
}

// Checkpoints differ in what they call the same module, and in what comes before "layers".
std::string Canonical(std::string_view name) {
  std::string path(name);
  for (const std::string_view prefix : {"language_model.", "model.", "backbone."})
    ReplaceFirst(path, prefix, "");
  for (const auto& [theirs, ours] : kSpellings) {
    path = Respelled(path, theirs, ours);
    // A glob may go on without a dot.
    path = Respelled(path, Format("{}*", theirs), Format("{}*", ours));
  }
  ReplaceFirst(path, "mlp.router", "mlp.gate");
  // Nemotron-H calls every kind of block a mixer.
  const std::string_view below = After(path, "mixer.");
  if (StartsWithAny(below, {"q_proj", "k_proj", "v_proj", "o_proj"}))
    ReplaceFirst(path, "mixer.", "self_attn.");
  else if (StartsWithAny(below, {"experts", "shared_experts", "up_proj", "down_proj", "fc"}))
    ReplaceFirst(path, "mixer.", "mlp.");
  return path;
}

// A regular expression cannot be respelled, so the path is, with the words that `expressions` use.
std::vector<std::string> AsSpelledIn(std::string_view expressions, std::string path) {
  for (const auto& [theirs, ours] : kSpellings) {
    if (Contains(expressions, theirs)) path = Respelled(path, ours, theirs);
  }
  if (Contains(expressions, "mixer"))
    path = Respelled(Respelled(path, "mlp", "mixer"), "self_attn", "mixer");
  if (Contains(expressions, "backbone")) return {"backbone." + path};
  if (!Contains(expressions, "language_model")) return {"model." + path};
  return {"model.language_model." + path, "language_model.model." + path};
}

// Of a scheme of compressed-tensors or Quark.
Result<Storage> StorageOfScheme(const Value& weights) {
  // Of several stages, the last is what is stored.
  if (!weights.list().empty()) return StorageOfScheme(weights.list().back());
  std::optional<Storage> storage = ParseStorage(weights["dtype"].text());
  if (const std::optional<int64_t> bits = weights["num_bits"].integer())
    storage = ParseStorage(Format("{}{}", weights["type"] == "float" ? "fp" : "int", *bits));
  if (!storage)
    return Fail("its quantization of weights ({}) is not understood",
                PlainText(weights).substr(0, 120));
  const double group_size = weights["group_size"].number().value_or(0);
  if (group_size > 0) {
    // Each group has one scale. MXFP4 and NVFP4 keep it in 8 bits. Others are taken to use 16.
    const double scale_bytes = storage->type == Dtype::kFp4 ? 1 : 2;
    storage->bytes = Scaled(storage->type, scale_bytes, group_size).bytes;
  }
  return *storage;
}

// Of a method that has one storage for everything, such as GPTQ, AWQ, bitsandbytes or fp8.
Result<Storage> StorageOfMethod(const Value& declared, std::string_view method) {
  if (const std::optional<int64_t> bits = declared["bits"].integer()) {
    if (bits != 4 && bits != 8) return Fail("its quantization to {} bits is not understood", *bits);
    const Dtype type = bits == 4 ? Dtype::kInt4 : Dtype::kInt8;
    const double group_size = declared["group_size"].number().value_or(0);
    // Each group has a 16-bit scale, and a zero point as wide as a weight.
    return group_size > 0 ? Scaled(type, 2 + BytesOf(type), group_size) : Unscaled(type);
  }
  // bitsandbytes, which by default has one fp32 scale for each 64 weights.
  if (declared["load_in_4bit"] == true)
    return Scaled(Dtype::kInt4, /*scale_bytes=*/4, /*group_size=*/64);
  if (declared["load_in_8bit"] == true) return Unscaled(Dtype::kInt8);
  std::optional<Storage> storage = ParseStorage(method);
  if (!storage) return Fail("its quantization method, '{}', is not understood", method);
  // Each block of rows × columns has one scale in fp32.
  const Value::List& block = declared["weight_block_size"].list();
  if (block.size() == 2 && KnownAbove(block[0].number(), 0) && KnownAbove(block[1].number(), 0))
    storage->bytes += BytesOf(Dtype::kFp32) / (*block[0].number() * *block[1].number());
  return *storage;
}

// Empty if the cache is not quantized.
std::string CacheTypeOf(const Value& declared) {
  const Value& scheme = declared["kv_cache_scheme"];
  if (scheme["num_bits"] == 8) return "fp8";
  if (scheme["num_bits"] == 4) return "nvfp4";
  return Lowercase(scheme.is_text() ? scheme.text() : declared["kv_cache_quant_algo"].text());
}

}  // namespace

Status Quantization::Modules::Add(const Value& list) {
  for (const Value& entry : list.list()) {
    std::string_view text = entry.text();
    if (Consume(text, "re:")) {
      expressions += Format("{} ", text);
      Result<Regex> pattern = Regex::Compile(text);
      if (!pattern) return Fail("in its quantization: {}", pattern.error().message);
      patterns.push_back(std::move(*pattern));
    } else if (Contains(text, "*")) {
      KW_TRY(patterns.emplace_back(), Regex::FromGlob(Canonical(text)));
    } else {
      names.insert(Canonical(text));
    }
  }
  return {};
}

bool Quantization::Modules::Has(const std::string& path) const {
  const auto matches = [&](std::string_view text) {
    return std::ranges::any_of(patterns,
                               [&](const Regex& pattern) { return pattern.FoundIn(text); });
  };
  if (!patterns.empty() && matches("model." + path)) return true;
  if (!expressions.empty() && std::ranges::any_of(AsSpelledIn(expressions, path), matches))
    return true;
  // A name may be any run of whole parts of the path, such as "gate" or "layers.3.self_attn". A
  // pattern may match any run that starts the path, which is a module that has this one below it.
  // The runs of "a.b.c" are a, a.b, a.b.c, b, b.c and c, so "gate" does not name "mlp.gate_proj".
  const auto end_of_part = [&](size_t from) { return std::min(path.find('.', from), path.size()); };
  for (size_t begin = 0; begin < path.size(); begin = end_of_part(begin) + 1) {
    size_t end = begin;
    while (end < path.size()) {
      end = end_of_part(end + 1);
      const std::string run = path.substr(begin, end - begin);
      if (names.contains(run) || (begin == 0 && matches(run))) return true;
    }
  }
  return false;
}

Status Quantization::AddGroup(const Value& weights, const Value& inputs, const Value& targets) {
  Group group;
  KW_TRY(group.storage, StorageOfScheme(weights));
  const Result<Storage> input = StorageOfScheme(inputs);
  // 4-bit weights with 8-bit activations are multiplied in the type of the activations.
  const bool is_w4a8 = group.storage.type == Dtype::kInt4 && input && BytesOf(input->type) == 1;
  if (is_w4a8) group.storage.inputs = input->type;
  const bool is_for_all =
      targets.list().empty() ||
      std::ranges::find(targets.list(), Value("Linear")) != targets.list().end();
  if (!is_for_all) KW_CHECK(group.targets.emplace().Add(targets));
  // Groups that name their modules come before the one for all the rest.
  groups_.insert(group.targets ? groups_.begin() : groups_.end(), std::move(group));
  return {};
}

// ModelOpt's mixed precision names a method for each module, and leaves the others alone.
Status Quantization::AddLayers(const Value& layers) {
  std::map<std::string, Value::List> by_method;
  for (const auto& [module, scheme] : layers.object())
    by_method[Lowercase(scheme["quant_algo"].text())].emplace_back(module);
  for (const auto& [name, modules] : by_method) {
    Group& group = groups_.emplace_back();
    KW_TRY(group.storage, StorageOfMethod({}, name));
    KW_CHECK(group.targets.emplace().Add(modules));
  }
  return {};
}

// GPTQ's `dynamic` leaves out what matches "-:PATTERN", and changes the settings of other patterns.
Status Quantization::AddExceptions(const Value& declared) {
  auto place = groups_.begin();  // Exceptions come before all other groups, in their own order.
  for (const auto& [key, changes] : declared["dynamic"].object()) {
    const std::string expression = StartsWithAny(key, {"-:", "+:"}) ? key.substr(2) : key;
    const Value pattern = Value::List{Format("re:^(?:{})", expression)};
    if (key.starts_with("-:")) {
      KW_CHECK(excluded_.Add(pattern));
      continue;
    }
    Group group;
    KW_TRY(group.storage, StorageOfMethod(Merged(declared.object(), changes.object()), method));
    KW_CHECK(group.targets.emplace().Add(pattern));
    place = groups_.insert(place, std::move(group)) + 1;
  }
  return {};
}

Status Quantization::AddGroups(const Value& declared) {
  // Those of compressed-tensors.
  for (const auto& [name, group] : declared["config_groups"].object()) {
    if (!group["weights"].is_null())
      KW_CHECK(AddGroup(group["weights"], group["input_activations"], group["targets"]));
  }
  if (groups_.empty()) KW_CHECK(AddLayers(declared["quantized_layers"]));

  // Those of Quark.
  const Value& global = declared["global_quant_config"];
  if (!global["weight"].is_null())
    KW_CHECK(AddGroup(global["weight"], global["input_tensors"], /*targets=*/{}));
  for (const auto& [modules, scheme] : declared["layer_quant_config"].object())
    KW_CHECK(AddGroup(scheme["weight"], scheme["input_tensors"], Value::List{modules}));
  if (!groups_.empty()) return {};

  // In SGLang only the routed experts of this method have four bits.
  if (method == "w4afp8") {
    KW_TRY(const Storage experts, StorageOfMethod({}, method));
    groups_ = {{.storage = experts, .targets = Modules{.names = {"experts"}}},
               {.storage = Unscaled(Dtype::kFp8)}};
    return {};
  }
  const bool is_only_for_cache = !kv_dtype.empty() && IsOneOf(method, {"", "compressed-tensors"});
  if (is_only_for_cache) return {};
  KW_TRY(const Storage storage, StorageOfMethod(declared, method));
  groups_.push_back({.storage = storage});
  return {};
}

Result<Quantization> Quantization::Parse(const Value& declared) {
  Quantization result;
  if (declared.object().empty()) return result;
  const Value& algorithm = declared["quant_algo"];
  result.method =
      Lowercase(algorithm.is_text() ? algorithm.text() : declared["quant_method"].text());
  result.kv_dtype = CacheTypeOf(declared);
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers", "exclude",
                          "exclude_modules", "llm_int8_skip_modules"})
    KW_CHECK(result.excluded_.Add(declared[key]));
  KW_CHECK(result.AddGroups(declared));
  KW_CHECK(result.AddExceptions(declared));
  return result;
}

std::optional<Storage> Quantization::For(int64_t layer, const Weight& weight) const {
  if (groups_.empty() || !weight.is_quantizable) return std::nullopt;
  const std::string path = Format("layers.{}.{}", layer, weight.module);
  if (excluded_.Has(path)) return std::nullopt;
  for (const Group& group : groups_) {
    if (!group.targets || group.targets->Has(path)) return group.storage;
  }
  return std::nullopt;
}

}  // namespace kw
