#include "targets/target.h"

#include <algorithm>
#include <array>

#include "hardware/gpus.h"
#include "support/folders.h"
#include "support/objects.h"
#include "support/text.h"
#include "support/toml.h"

namespace kw {
namespace {

constexpr int kFormatVersion = 1;

// Null for a key that no target has.
const Field<TargetSettings>* SettingCalled(std::string_view key) {
  const auto settings = TargetSettings::Fields().fields;
  const auto found = std::ranges::find(settings, key, &FieldInfo::name);
  return found == settings.end() ? nullptr : &*found;
}

std::string_view NearestKey(std::string_view key) {
  return NearestName(key, InfoOf<TargetSettings>().field_names);
}

// What a setting of that type must be. Empty if `value` is that.
std::string_view Expectation(FieldType type, const Value& value) {
  using enum FieldType;
  if (type == kText && !value.is_text()) return "text in quotes";
  if (type == kInteger && !KnownAbove(value.integer(), 0)) return "a positive whole number";
  if (type == kFlag && !value.flag().has_value()) return "true or false";
  if (type == kList && !value.is_list()) return "a list in brackets";
  if (type == kObject && !value.is_object()) return "a table";
  return "";
}

Result<TargetType> TypeCalled(const std::string& name) {
  if (name.empty()) return Fail("it needs a type, as in type = \"ssh\"");
  if (const std::optional<TargetType> type = EnumNamed<TargetType>(name)) return *type;
  const auto& known = kEnumNames<TargetType>;
  return Fail("its type, '{}', is not one of {}", name,
              JoinWithAnd(std::vector<std::string>(known.begin(), known.end())));
}

// Faults that involve more than one setting's type.
Status CheckWhole(const Target& target) {
  using enum TargetType;
  const TargetSettings& settings = target.settings;
  const bool needs_ssh = target.type == kSsh || target.type == kBareMetal || target.type == kVm;
  if (needs_ssh && settings.ssh_target.empty())
    return Fail("it needs an ssh_target, such as \"user@host:22\"");
  if (!settings.vendor.empty() && !EnumNamed<Vendor>(Lowercase(settings.vendor)))
    return Fail("its vendor, '{}', is neither amd nor nvidia", settings.vendor);
  for (const std::string& id : target.gpu_ids()) {
    if (id.empty() || ContainsAny(id, {",", " "}))
      return Fail("each of its gpu_ids must name one GPU, as in [0, 1], and '{}' does not", id);
  }
  if (!settings.torch_index_url.empty() && settings.torch_package.empty())
    return Fail("its torch_index_url needs a torch_package");
  return {};
}

void AddWarnings(Target& target) {
  const TargetSettings& settings = target.settings;
  const bool lists_packages = !settings.pip_packages.empty() || !settings.torch_package.empty();
  if (lists_packages && !target.is_rented() && settings.docker_image.empty())
    target.warnings.emplace_back(
        "packages are installed only in containers and on rented machines, so its Python must have "
        "them already");
  if (target.type == TargetType::kWorkspace)
    target.warnings.emplace_back("it needs wafer's hosted service, which Kernwright cannot use");
}

bool NamesSecret(std::string_view name) {
  const std::string lower = Lowercase(name);
  return ContainsAny(lower, {"token", "secret", "passw", "credential"}) ||
         (lower.ends_with("key") && lower != "ssh_key");
}

// Hides values under a secret's name, addresses with a login, and assignments of secrets.
Value WithoutSecrets(const Value& value) {
  if (value.is_list()) {
    Value::List items;
    for (const Value& item : value.list()) items.push_back(WithoutSecrets(item));
    return items;
  }
  if (value.is_object()) {
    Value::Object shown;
    for (const auto& [key, member] : value.object())
      shown.push_back({key, NamesSecret(key) ? "(hidden)" : WithoutSecrets(member)});
    return shown;
  }
  for (std::string_view rest = value.text(); !Trim(rest).empty();) {
    const std::string_view word = TakeWord(rest);
    if (Contains(After(word, "://"), "@") ||
        (Contains(word, "=") && NamesSecret(word.substr(0, word.rfind('=')))))
      return "(hidden)";
  }
  return value;
}

// Commas part a list's items, but for those inside "--nodelist=a,b", "Ciphers=a,b" and "a>1,<2".
Value::List ItemsOf(std::string_view key, std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view piece : Split(text, ',')) {
    if (piece.empty()) continue;
    const std::string_view last = items.empty() ? std::string_view() : items.back();
    bool goes_on = last.starts_with("--") && Contains(last, "=") && !piece.starts_with('-');
    if (key == "ssh_options") goes_on = !ContainsAny(piece, {"=", " "});
    if (key == "pip_packages")
      goes_on = StartsWithAny(piece, {"<", ">", "=", "!", "~="}) ||
                (Contains(last, "[") && !Contains(last, "]"));
    if (goes_on && !items.empty())
      items.back() += Format(",{}", piece);
    else
      items.emplace_back(piece);
  }
  Value::List list;
  for (const std::string& item : items) list.push_back(key == "gpu_ids" ? TypedValue(item) : item);
  return list;
}

}  // namespace

Result<Target> Target::Parse(std::string_view toml, std::string_view file_stem) {
  KW_TRY(const TomlDocument document, ParseToml(toml));
  Target target;
  Value::Object written;
  for (const auto& [spelled, value] : document.root.object()) {
    const int64_t line = document.LineOf(spelled);
    const std::string key = Lowercase(spelled);
    const Field<TargetSettings>* setting = SettingCalled(key);
    if (setting == nullptr) {
      target.warnings.push_back(
          Format("line {}: '{}' is kept, and has no effect; the nearest known key is '{}'", line,
                 spelled, NearestKey(key)));
      written.push_back({spelled, value});
      continue;
    }
    const std::string_view expected = Expectation(setting->type, value);
    if (!expected.empty()) return Fail("line {}: '{}' must be {}", line, spelled, expected);
    if (key == "format_version" && value != kFormatVersion)
      return Fail("line {}: it is from a newer release; this one reads format_version = {}", line,
                  kFormatVersion);
    // An option in a list may be written as a number.
    setting->Set(target.settings, value.is_list() ? Value(TextsOf(value)) : value);
    written.push_back({key, value});
  }
  target.as_written = std::move(written);
  target.name = TextOr(target.settings.name, file_stem);
  if (!IsPlainName(target.name))
    return Fail("'{}' cannot be a target's name; use letters, digits, '-', '_' and '.'",
                target.name);
  KW_TRY(target.type, TypeCalled(Lowercase(target.settings.type)));
  KW_CHECK(CheckWhole(target));
  AddWarnings(target);
  return target;
}

std::vector<std::string> Target::gpu_ids() const { return TextsOf(settings.gpu_ids); }

// A compute capability of 9.0 or 11.0 could be either vendor's, so it alone decides nothing.
std::optional<Vendor> Target::GpuVendor() const {
  if (!settings.vendor.empty()) return EnumNamed<Vendor>(Lowercase(settings.vendor));
  const std::string capability = PlainText(settings.compute_capability);
  const std::string names =
      Lowercase(Format("{} {} {}", settings.gpu_type, settings.gpu_type_id, settings.size_slug));
  if (capability.starts_with("gfx") || names.starts_with("mi") ||
      ContainsAny(names, {"amd", "radeon", "-mi3"}))
    return Vendor::kAmd;
  if (type == TargetType::kModal || ContainsAny(names, {"nvidia", "rtx"})) return Vendor::kNvidia;
  for (const Gpu& gpu : LoadGpus().value_or(std::vector<Gpu>())) {
    if (Lowercase(gpu.name + '-').starts_with(Lowercase(settings.gpu_type + '-')))
      return gpu.architecture.starts_with("gfx") ? Vendor::kAmd : Vendor::kNvidia;
  }
  return std::nullopt;
}

std::string Target::RocmArchitecture() const {
  static constexpr auto kByCapability =
      std::to_array<std::pair<std::string_view, const char*>>({{"9.4", "gfx942"},
                                                               {"9.5", "gfx950"},
                                                               {"9.0a", "gfx90a"},
                                                               {"9.08", "gfx908"},
                                                               {"9.06", "gfx906"},
                                                               {"10.30", "gfx1030"},
                                                               {"10.3", "gfx1030"},
                                                               {"11.0", "gfx1100"},
                                                               {"11", "gfx1100"}});
  std::string capability = PlainText(settings.compute_capability);
  if (capability.starts_with("gfx")) return capability;
  if ((capability.empty() && settings.gpu_type.empty()) || GpuVendor() != Vendor::kAmd) return "";
  if (const Result<Gpu> gpu = ResolveGpu(settings.gpu_type)) return gpu->architecture;
  const auto known = std::ranges::find_if(
      kByCapability, [&](const auto& entry) { return entry.first == capability; });
  return known == kByCapability.end() ? "" : known->second;
}

Value::Object Target::Shown() const {
  return Merged({{"name", name}, {"type", NameOf(type)}}, WithoutSecrets(as_written).object());
}

Result<std::string> TargetToml(std::string_view name, std::string_view type,
                               const std::vector<std::string>& assignments) {
  // JSON's texts, numbers and lists are also TOML's.
  std::string toml = Format("name = {}\ntype = {}\n", JsonText(name), JsonText(type));
  for (const std::string& assignment : assignments) {
    const std::string_view key = Before(assignment, "=");
    const std::string_view text = After(assignment, "=");
    const bool is_variable = key.starts_with("environment.");
    const Field<TargetSettings>* setting = SettingCalled(key);
    if (!Contains(assignment, "=")) return FailUsage("expected key=value, not '{}'", assignment);
    if (!is_variable && setting == nullptr)
      return FailUsage("'{}' is not a key; did you mean '{}'?", key, NearestKey(key));
    if (Contains(key, "modal_token"))
      return FailUsage(
          "a token must not be in an argument; set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET");
    const FieldType value_type = is_variable ? FieldType::kText : setting->type;
    Value value = text;
    if (value_type == FieldType::kInteger || value_type == FieldType::kFlag)
      value = TypedValue(text);
    if (value_type == FieldType::kList) value = ItemsOf(key, text);
    const std::string_view expected = Expectation(value_type, value);
    if (!expected.empty()) return FailUsage("'{}' must be {}, not '{}'", key, expected, text);
    toml += Format("{} = {}\n", key, JsonText(value));
  }
  return toml;
}

}  // namespace kw
