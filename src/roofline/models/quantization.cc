#include "roofline/models/quantization.h"

#include <algorithm>
#include <array>
#include <map>

#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

void Replace(std::string& text, std::string_view from, std::string_view to) {
  if (const size_t at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

// Other checkpoints' names for parts of a module's path, and ours.
constexpr auto kSpellings = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"block_sparse_moe", "mlp"},
     {"feed_forward", "mlp"},
     {"shared_mlp", "mlp.shared_experts"},
     {"shared_expert", "shared_experts"},
     {"w1", "gate_proj"},
     {"w2", "down_proj"},
     {"w3", "up_proj"},
     {"mamba", "mixer"},
     {"in_proj_qkv", "in_proj_qkvz"}});

// Replaces whole parts of a dotted path.
std::string Respelled(std::string_view path, std::string_view from, std::string_view to) {
  std::string dotted = Format(".{}.", path);
  Replace(dotted, Format(".{}.", from), Format(".{}.", to));
  return dotted.substr(1, dotted.size() - 2);
}

// Checkpoints differ in what they call the same module, and in what comes before "layers".
std::string Canonical(std::string_view name) {
  std::string path(name);
  for (const std::string_view prefix : {"language_model.", "model.", "backbone."})
    Replace(path, prefix, "");
  for (const auto& [theirs, ours] : kSpellings) {
    // A glob may go on without a dot.
    path = Respelled(Respelled(path, theirs, ours), Format("{}*", theirs), Format("{}*", ours));
  }
  Replace(path, "mlp.router", "mlp.gate");
  // Nemotron-H calls every kind of block a mixer.
  if (const std::string_view below = After(path, "mixer.");
      StartsWithAny(below, {"q_proj", "k_proj", "v_proj", "o_proj"}))
    Replace(path, "mixer.", "self_attn.");
  else if (StartsWithAny(below, {"experts", "shared_experts", "up_proj", "down_proj", "fc"}))
    Replace(path, "mixer.", "mlp.");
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
  const double group = weights["group_size"].number().value_or(0);
  std::optional<Storage> storage = ParseStorage(weights["dtype"].text());
  if (const std::optional<int64_t> bits = weights["num_bits"].integer())
    storage = ParseStorage(Format("{}{}", weights["type"] == "float" ? "fp" : "int", *bits));
  if (!storage)
    return Fail("its quantization of weights ({}) is not understood",
                PlainText(weights).substr(0, 120));
  if (group > 0)
    storage->bytes = BytesOf(storage->type) + ((storage->type == Dtype::kFp4 ? 1 : 2) / group);
  return *storage;
}

Result<Storage> StorageOfMethod(const Value& declared, std::string_view method) {
  if (const std::optional<int64_t> bits = declared["bits"].integer()) {
    if (bits != 4 && bits != 8) return Fail("its quantization to {} bits is not understood", *bits);
    // Each group has a 16-bit scale and a zero point.
    const double group = declared["group_size"].number().value_or(0);
    const double bytes = static_cast<double>(*bits) / 8;
    return Storage{bits == 4 ? Dtype::kInt4 : Dtype::kInt8,
                   bytes + (group > 0 ? (2 + bytes) / group : 0)};
  }
  if (declared["load_in_4bit"] == true) return Storage{Dtype::kInt4, 0.5 + (4.0 / 64)};
  if (declared["load_in_8bit"] == true) return Unscaled(Dtype::kInt8);
  std::optional<Storage> storage = ParseStorage(method);
  if (!storage) return Fail("its quantization method, '{}', is not understood", method);
  if (const Value::List& block = declared["weight_block_size"].list();
      block.size() == 2 && block[0].number() > 0 && block[1].number() > 0)
    storage->bytes += 4 / (*block[0].number() * *block[1].number());
  return *storage;
}

}  // namespace

Status Quantization::Modules::Add(const Value& list) {
  for (const Value& entry : list.list()) {
    std::string_view text = entry.text();
    if (Consume(text, "re:")) {
      expressions += Format("{} ", text);
      KW_TRY(patterns.emplace_back(), Regex::Compile(text).map_error([](const Error& error) {
        return Error{"in its quantization: " + error.message};
      }));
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
  // Any run of whole parts names it: "gate", "layers.3.self_attn".
  for (size_t begin = 0; begin < path.size();
       begin = std::min(path.find('.', begin), path.size()) + 1) {
    for (size_t end = begin; end < path.size();) {
      end = std::min(path.find('.', end + 1), path.size());
      const std::string part = path.substr(begin, end - begin);
      if (names.contains(part) || (begin == 0 && matches(part))) return true;
    }
  }
  return false;
}

Status Quantization::AddGroup(const Value& weights, const Value& inputs, const Value& targets) {
  Group group;
  KW_TRY(group.storage, StorageOfScheme(weights));
  if (const Result<Storage> input = StorageOfScheme(inputs);
      group.storage.type == Dtype::kInt4 && input && BytesOf(input->type) == 1)
    group.storage.inputs = input->type;
  if (!targets.list().empty() &&
      std::ranges::find(targets.list(), Value("Linear")) == targets.list().end())
    KW_CHECK(group.targets.emplace().Add(targets));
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
  auto place = groups_.begin();
  for (const auto& [key, changes] : declared["dynamic"].object()) {
    const Value pattern =
        Value::List{Format("re:^(?:{})", key.substr(StartsWithAny(key, {"-:", "+:"}) ? 2 : 0))};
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

Result<Quantization> Quantization::Parse(const Value& declared) {
  Quantization result;
  if (declared.object().empty()) return result;
  result.method =
      Lowercase(declared[declared["quant_algo"].is_text() ? "quant_algo" : "quant_method"].text());
  const Value& cache = declared["kv_cache_scheme"];
  result.kv_dtype = Lowercase((cache.is_text() ? cache : declared["kv_cache_quant_algo"]).text());
  if (cache["num_bits"] == 8) result.kv_dtype = "fp8";
  if (cache["num_bits"] == 4) result.kv_dtype = "nvfp4";
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers", "exclude",
                          "exclude_modules", "llm_int8_skip_modules"})
    KW_CHECK(result.excluded_.Add(declared[key]));
  for (const auto& [name, group] : declared["config_groups"].object()) {
    if (!group["weights"].is_null())
      KW_CHECK(result.AddGroup(group["weights"], group["input_activations"], group["targets"]));
  }
  if (result.groups_.empty()) KW_CHECK(result.AddLayers(declared["quantized_layers"]));
  if (const Value& quark = declared["global_quant_config"]; !quark["weight"].is_null())
    KW_CHECK(result.AddGroup(quark["weight"], quark["input_tensors"], {}));
  for (const auto& [modules, scheme] : declared["layer_quant_config"].object())
    KW_CHECK(result.AddGroup(scheme["weight"], scheme["input_tensors"], Value::List{modules}));
  // In SGLang only the routed experts of this method have four bits.
  if (result.groups_.empty() && result.method == "w4afp8") {
    KW_TRY(const Storage experts, StorageOfMethod({}, result.method));
    result.groups_ = {{experts, Modules{.names = {"experts"}}}, {Unscaled(Dtype::kFp8)}};
  }
  const bool is_only_for_cache =
      !result.kv_dtype.empty() && IsOneOf(result.method, {"", "compressed-tensors"});
  if (result.groups_.empty() && !is_only_for_cache) {
    KW_TRY(result.groups_.emplace_back().storage, StorageOfMethod(declared, result.method));
  }
  KW_CHECK(result.AddExceptions(declared));
  return result;
}

std::optional<Storage> Quantization::For(int64_t layer, const Weight& weight) const {
  if (groups_.empty() || !weight.is_quantizable) return std::nullopt;
  const std::string path = Format("layers.{}.{}", layer, weight.module);
  if (excluded_.Has(path)) return std::nullopt;
  const auto group = std::ranges::find_if(groups_, [&](const Group& candidate) {
    return !candidate.targets || candidate.targets->Has(path);
  });
  return group == groups_.end() ? std::nullopt : std::optional(group->storage);
}

}  // namespace kw
