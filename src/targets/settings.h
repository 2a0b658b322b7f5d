// The keys of a target's file. settings_fields.cc describes each, and its table is also what the
// file is checked against.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/field.h"

namespace kw {

// Each is empty where the file does not set it. A Value is as the user wrote it, in numbers or
// text.
struct TargetSettings {
  std::string name;
  std::string type;
  std::string gpu_type;
  std::string vendor;
  std::string python;
  std::string setup;
  std::string workdir;
  std::string ssh_target;
  std::string ssh_key;
  std::string ssh_config;
  std::string docker_image;
  std::string torch_package;
  std::string torch_index_url;
  std::string partition;
  std::string account;
  std::optional<std::string> gres;
  std::string time_limit;
  std::string spool_dir;
  std::string api_url;
  std::string gpu_type_id;
  std::string image;
  std::string template_id;
  std::string region;
  std::string size_slug;
  std::string modal_app_name;
  std::string modal_token_id;
  std::string modal_token_secret;
  std::string modal_workspace;
  std::string gpu_arch;
  std::string workspace_id;
  Count format_version;
  Count timeout_seconds;
  Count cpu_count;
  Count memory_gb;
  Count gpu_count;
  Count container_disk_gb;
  Count provision_timeout;
  Count eval_timeout;
  std::optional<bool> ncu_available;
  std::optional<bool> keep_alive;
  Value gpu_ids;
  std::vector<std::string> pip_packages;
  std::vector<std::string> ssh_options;
  std::vector<std::string> docker_options;
  std::vector<std::string> sbatch_options;
  Value environment;
  Value compute_capability;
  Value driver_version;

  static RecordFields<TargetSettings> Fields();
};

// A setting's text, or its default.
inline std::string TextOr(const std::string& setting, std::string_view usual) {
  return setting.empty() ? std::string(usual) : setting;
}

}  // namespace kw
