// A place to run, as one TOML file describes it. wafer-cli's files are read as they are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hardware/vendor.h"
#include "support/result.h"
#include "targets/settings.h"

namespace kw {

// kBareMetal and kVm are wafer-cli's names for a machine that ssh reaches.
enum class TargetType : uint8_t {
  kLocal,
  kSsh,
  kBareMetal,
  kVm,
  kSlurm,
  kRunPod,
  kDigitalOcean,
  kModal,
  kWorkspace
};
template <>
inline constexpr auto kEnumNames<TargetType> = Names(
    "local", "ssh", "baremetal", "vm", "slurm", "runpod", "digitalocean", "modal", "workspace");

struct Target {
  // Errors give the line. `file_stem` names a target whose file does not.
  static Result<Target> Parse(std::string_view toml, std::string_view file_stem);
  static Target Local() { return {.name = "local"}; }

  bool is_rented() const {
    return type == TargetType::kRunPod || type == TargetType::kDigitalOcean ||
           type == TargetType::kModal;
  }
  bool sees_our_files() const {
    return !is_rented() && settings.ssh_target.empty() && settings.docker_image.empty() &&
           settings.workdir.empty();
  }

  std::string python() const { return TextOr(settings.python, "python3"); }
  std::string workdir() const { return TextOr(settings.workdir, "~/kernwright"); }
  std::vector<std::string> gpu_ids() const;

  // What each of its Slurm jobs asks for. Empty if they ask for no GPU.
  std::string gres() const { return settings.gres.value_or("gpu:1"); }

  // Empty if its settings do not tell.
  std::optional<Vendor> GpuVendor() const;

  // For PYTORCH_ROCM_ARCH; empty unless it is an AMD target that states one.
  std::string RocmArchitecture() const;

  // Its file's keys in their own order, unknown ones too, with every secret hidden.
  Value::Object Shown() const;

  std::string name;
  TargetType type = TargetType::kLocal;
  TargetSettings settings;
  Value as_written;
  std::vector<std::string> warnings;
};

// The file for `key=value` words. Each value gets the type that its key has.
Result<std::string> TargetToml(std::string_view name, std::string_view type,
                               const std::vector<std::string>& assignments);

}  // namespace kw
