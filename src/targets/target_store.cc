#include "targets/target_store.h"

#include "support/files.h"
#include "support/folders.h"
#include "support/objects.h"
#include "support/output.h"
#include "support/text.h"
#include "support/toml.h"

namespace kw {
namespace {

Result<std::string> ConfigPath(std::string_view name) {
  return UserPath("XDG_CONFIG_HOME", ".config", name);
}
Result<std::string> TargetPath(std::string_view name) {
  return ConfigPath(Format("targets/{}.toml", name));
}

Result<Target> ReadTarget(const std::string& path) {
  const std::string stem(WithoutExtension(FileNameOf(path)));
  Result<Target> target = ReadTextFile(path).and_then(
      [&](const Blob& text) { return Target::Parse(text.bytes(), stem); });
  if (!target) return Fail("{}: {}", path, target.error().message);
  target->name = stem;  // A copied file is a new target.
  return target;
}

bool HoldsOtherText(const std::string& path, std::string_view text) {
  if (!Exists(path)) return false;
  const Result<Blob> old = ReadFile(path);
  return old && old->bytes() != text;
}

struct Config {
  std::string text;
  Value root;
};

Result<Config> ReadConfig(const std::string& path) {
  if (!Exists(path)) return Config();
  Result<Config> config = ReadTextFile(path).and_then([](const Blob& text) -> Result<Config> {
    KW_TRY(TomlDocument document, ParseToml(text.bytes()));
    return Config{std::string(text.bytes()), std::move(document.root)};
  });
  return config ? std::move(config) : Fail("{}: {}", path, config.error().message);
}

Status WriteConfig(const std::string& path, const std::string& text) {
  if (const Result<TomlDocument> valid = ParseToml(text); !valid)
    return Fail("{}: it cannot be changed safely ({}); edit it by hand", path,
                valid.error().message);
  KW_CHECK(MakeFolder(FolderOf(path)));
  return WriteFile(path, text);
}

Status ImportPools(const std::string& theirs) {
  KW_TRY(const Config wafer, ReadConfig(theirs));
  KW_TRY(const std::string path, ConfigPath("config.toml"));
  KW_TRY(const Config own, ReadConfig(path));
  std::string added;
  for (const auto& [name, pool] : wafer.root["pools"].object()) {
    if (own.root["pools"][name].is_null() && pool["targets"].is_list())
      added += Format("\n[pools.{}]\ntargets = {}\n", JsonText(name), JsonText(pool["targets"]));
  }
  return added.empty() ? Status() : WriteConfig(path, own.text + added);
}

}  // namespace

Result<TargetList> ListTargets() {
  KW_TRY(const std::string folder, ConfigPath("targets"));
  TargetList list;
  const std::vector<std::string> names = NamesIn(folder);
  list.targets.reserve(names.size());
  for (const std::string& name : names) {
    if (!name.ends_with(".toml")) continue;
    if (Result<Target> target = ReadTarget(JoinPath(folder, name)))
      list.targets.push_back(std::move(*target));
    else
      list.problems.push_back(target.error().message);
  }
  return list;
}

Result<Target> LoadTarget(const std::string& name) {
  if (const Result<std::string> path = TargetPath(name); path && IsPlainName(name) && Exists(*path))
    return ReadTarget(*path);
  if (name == "local") return Target::Local();
  KW_TRY(const TargetList list, ListTargets());
  std::vector<std::string> names{"local"};
  for (const Target& target : list.targets) names.push_back(target.name);
  return FailUsage("unknown target '{}'; the targets are {}", name, JoinWithAnd(names));
}

Result<Target> SaveTarget(std::string_view toml, std::string_view file_stem, bool replace) {
  KW_TRY(Target parsed, Target::Parse(toml, file_stem));
  const std::string text =
      Format("{}{}", parsed.settings.format_version ? "" : "format_version = 1\n", toml);
  KW_TRY(const std::string path, TargetPath(parsed.name));
  if (!replace && HoldsOtherText(path, text))
    return Fail("there is another target called {}; --force replaces it", parsed.name);
  KW_CHECK(MakeFolder(FolderOf(path), /*is_private=*/true));
  KW_CHECK(WriteFile(path, text));
  return parsed;
}

Status RemoveTarget(const std::string& name) {
  KW_TRY(const std::string path, TargetPath(name));
  if (!IsPlainName(name) || !Exists(path)) {
    KW_CHECK(LoadTarget(name));
    return FailUsage("the local target is built in");
  }
  if (DefaultTargetName() == name) KW_CHECK(SetDefaultTarget("local"));
  return unlink(path.c_str()) == 0 ? Status() : Fail("cannot remove {}: {}", path, SystemError());
}

Result<std::string> DefaultTargetName() {
  const Result<std::string> path = ConfigPath("config.toml");
  KW_TRY(const Config config, path ? ReadConfig(*path) : Config());
  return config.root["default_target"].is_text() ? PlainText(config.root["default_target"])
                                                 : "local";
}

Status SetDefaultTarget(const std::string& name) {
  KW_CHECK(LoadTarget(name));
  KW_TRY(const std::string path, ConfigPath("config.toml"));
  KW_TRY(const Config config, ReadConfig(path));
  // Edited as text, so that the user's comments stay.
  std::string text = Format("default_target = {}\n", JsonText(name));
  for (std::string_view rest = config.text; !rest.empty();) {
    if (const std::string_view line = TakeLine(rest); Trim(Before(line, "=")) != "default_target")
      text += Format("{}\n", line);
  }
  return WriteConfig(path, text);
}

Result<std::vector<Target>> LoadPool(const std::string& name) {
  KW_TRY(const std::string path, ConfigPath("config.toml"));
  KW_TRY(const Config config, ReadConfig(path));
  std::vector<std::string> names = TextsOf(config.root["pools"][name]["targets"]);
  if (names.empty() && !Contains(name, ","))
    return FailUsage("{} has no [pools.{}] with targets; or list them, as in --pool a,b", path,
                     name);
  if (names.empty()) {
    for (const std::string_view part : Split(name, ',')) names.emplace_back(part);
  }
  std::vector<Target> targets;
  for (const std::string& member : names) {
    KW_TRY(targets.emplace_back(), LoadTarget(member));
  }
  return targets;
}

Result<TargetList> ImportTargets(std::string folder, bool replace) {
  if (folder.empty()) folder = ExpandHome("~/.wafer");
  if (IsFolder(JoinPath(folder, "targets"))) folder = JoinPath(folder, "targets");
  if (!IsFolder(folder)) return Fail("{}: there is no such folder", folder);
  TargetList list;
  for (const std::string& name : NamesIn(folder)) {
    if (!name.ends_with(".toml") || name == "config.toml") continue;
    const std::string path = JoinPath(folder, name);
    Result<Target> target = ReadTextFile(path).and_then([&](const Blob& text) {
      return SaveTarget(text.bytes(), WithoutExtension(name), replace);
    });
    if (target)
      list.targets.push_back(std::move(*target));
    else
      list.problems.push_back(Format("{}: {}", path, target.error().message));
  }
  const bool is_wafers = FileNameOf(CanonicalPath(folder)) == "targets";
  if (const Status pools =
          ImportPools(JoinPath(folder, is_wafers ? "../config.toml" : "config.toml"));
      !pools)
    list.problems.push_back(pools.error().message);
  if (list.targets.empty() && list.problems.empty())
    return Fail("{}: it holds no .toml file", folder);
  return list;
}

}  // namespace kw
