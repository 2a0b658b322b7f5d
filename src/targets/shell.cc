#include "targets/shell.h"

#include <sys/stat.h>

#include <algorithm>

#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kLocks = "/tmp/kernwright-locks";
constexpr std::string_view kInContainer = "/kernwright";

std::string ShellWords(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += ' ' + ShellWord(word);
  return text;
}

std::string ShellPath(std::string_view path) {
  return Consume(path, "~/") ? "\"$HOME\"/" + ShellWord(path) : ShellWord(path);
}

std::string PythonScript(const Target& target, bool is_disposable) {
  const std::string python = ShellPath(target.python());
  std::vector<std::string> steps;
  const TargetSettings& settings = target.settings;
  if (!settings.setup.empty()) steps.push_back("eval " + ShellWord(settings.setup));
  const auto install = [&](const std::vector<std::string>& words) {
    if (is_disposable)
      steps.push_back(Format("{} -m pip install --quiet{}", python, ShellWords(words)));
  };
  if (!settings.torch_index_url.empty())
    install({settings.torch_package, "--index-url", settings.torch_index_url});
  else if (!settings.torch_package.empty())
    install({settings.torch_package});
  if (!settings.pip_packages.empty()) install(settings.pip_packages);
  // Standard input and output are the runner's, and nothing before it may touch them.
  return Format("{}exec {} -c {}",
                steps.empty() ? "" : Format("{{ {}; }} </dev/null >&2 && ", Join(steps, " && ")),
                python, ShellWord(RunnerProgram()));
}

std::string DockerScript(const Target& target) {
  constexpr std::string_view kAmd = "--device=/dev/kfd --device=/dev/dri --group-add video";
  constexpr std::string_view kNvidia = "--gpus all";
  std::string devices = Format("$(test -e /dev/kfd && echo {} || echo {})", kAmd, kNvidia);
  if (const std::optional<Vendor> vendor = target.GpuVendor())
    devices = vendor == Vendor::kAmd ? kAmd : kNvidia;
  // The locks are shared with the host, and finished jobs are kept there.
  return Format(
      "locks=${{KERNWRIGHT_LOCK_DIR:-{0}}} && mkdir -p -m 1777 \"$locks\" && mkdir -p {1} && "
      "exec docker run --rm -i --init --ipc=host {2} -v \"$locks\":{0} "
      "-v \"$(cd {1} && pwd)\":{3} -e XDG_CACHE_HOME={3}/.cache{4} --entrypoint sh {5} -c {6}",
      kLocks, ShellPath(target.workdir()), devices, kInContainer,
      ShellWords(target.settings.docker_options), ShellWord(target.settings.docker_image),
      ShellWord(PythonScript(target, /*is_disposable=*/true)));
}

// A socket's path is short, and whoever can reach it is logged in as the user.
Result<std::string> ControlFolder() {
  constexpr size_t kLongestBase = 30;
  std::string base = EnvironmentVariable("XDG_RUNTIME_DIR").value_or("/tmp");
  if (base.size() > kLongestBase || !IsFolder(base) || ContainsAny(base, {" ", "%"})) base = "/tmp";
  std::string folder = Format("{}/kernwright-{}", base, getuid());
  mkdir(folder.c_str(), 0700);
  struct stat found{};
  if (lstat(folder.c_str(), &found) != 0 || !S_ISDIR(found.st_mode) || found.st_uid != getuid() ||
      (found.st_mode & 077) != 0)
    return Fail("{} must be a folder that only you can use", folder);
  return folder;
}

}  // namespace

std::string ShellWord(std::string_view text) {
  if (!text.empty() && std::ranges::all_of(text, [](char c) {
        return IsWordCharacter(c) || Contains("-./:,@+", {&c, 1});
      }))
    return std::string(text);
  std::string word = "'";
  // A backslash leaves the quotes too, because fish reads it within them.
  for (const char c : text)
    word += c == '\'' || c == '\\' ? Format("'\\{}'", c) : std::string(1, c);
  return word + '\'';
}

std::string RunnerScript(const Target& target) {
  return target.settings.docker_image.empty() ? PythonScript(target, target.is_rented())
                                              : DockerScript(target);
}

std::string WorkingFolder(const Target& target) {
  if (!target.settings.docker_image.empty()) return std::string(kInContainer);
  return target.sees_our_files() ? CanonicalPath(".") : target.workdir();
}

Result<RunnerCommand> SshCommand(const Target& target, std::string_view address,
                                 const std::vector<std::string>& options,
                                 const std::string& script) {
  // ssh keeps the first value of an option, so the target's own come before ours.
  std::vector<std::string> words{"ssh", "-T"};
  const TargetSettings& settings = target.settings;
  if (!settings.ssh_config.empty())
    words.insert(words.end(), {"-F", ExpandHome(settings.ssh_config)});
  if (!settings.ssh_key.empty()) words.insert(words.end(), {"-i", ExpandHome(settings.ssh_key)});
  for (const std::vector<std::string>& list : {target.settings.ssh_options, options}) {
    for (const std::string& option : list) words.insert(words.end(), {"-o", option});
  }
  std::string host(address);
  const size_t colon = host.rfind(':');
  if (colon != std::string::npos && (host.find(':') == colon || host[colon - 1] == ']')) {
    const std::optional<int64_t> port = ParseInteger(address.substr(colon + 1));
    if (port < 1 || port > 65535) return Fail("'{}' is not of the form user@host:port", address);
    words.insert(words.end(), {"-p", std::to_string(port.value_or(0))});
    host.erase(colon);
  }
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  KW_TRY(const std::string folder, ControlFolder());
  // Targets that differ in key or options must not share a login.
  const std::string control =
      Format("ControlPath={}/{}-%C", folder, Hash64(Join(words, " ")).substr(0, 4));
  for (const std::string_view option : std::initializer_list<std::string_view>{
           "ControlMaster=auto", control, "ControlPersist=300", "ServerAliveInterval=15",
           "ConnectTimeout=20", "RemoteCommand=none"})
    words.insert(words.end(), {"-o", std::string(option)});
  words.insert(words.end(), {"--", host, "sh -c " + ShellWord(script)});
  return RunnerCommand{std::move(words)};
}

}  // namespace kw
