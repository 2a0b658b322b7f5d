#include "targets/settings.h"

namespace kw {

using enum Presence;

RecordFields<TargetSettings> TargetSettings::Fields() {
  static constexpr auto kFields = std::to_array<Field<TargetSettings>>({
      Bind<&TargetSettings::name>(
          {.name = "name", .description = "What --target calls it.", .may_be_empty = true}),
      Bind<&TargetSettings::type>(
          {.name = "type",
           .description =
               "local, ssh, baremetal, vm, slurm, runpod, digitalocean, modal or workspace.",
           .may_be_empty = true}),
      Bind<&TargetSettings::gpu_type>(
          {.name = "gpu_type",
           .description = "The GPU's name. On Modal it chooses the GPU.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::vendor>(
          {.name = "vendor",
           .description = "amd or nvidia, where the other settings do not tell.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::python>(
          {.name = "python",
           .description =
               "The Python that runs jobs there. On Modal, the local one that has Modal's SDK.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::setup>(
          {.name = "setup",
           .description = "Shell commands that run on the target before the Python that runs jobs.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::workdir>({.name = "workdir",
                                      .description = "The folder that commands run in.",
                                      .presence = kWhenKnown}),
      Bind<&TargetSettings::ssh_target>(
          {.name = "ssh_target",
           .description = "user@host:port, or an alias from ssh's own configuration.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::ssh_key>({.name = "ssh_key",
                                      .description = "The private key to log in with.",
                                      .presence = kWhenKnown}),
      Bind<&TargetSettings::ssh_config>({.name = "ssh_config",
                                         .description = "A configuration file for ssh.",
                                         .presence = kWhenKnown}),
      Bind<&TargetSettings::docker_image>(
          {.name = "docker_image",
           .description = "The image of the container that jobs run in.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::torch_package>(
          {.name = "torch_package",
           .description = "The PyTorch to install in a container or on a rented machine.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::torch_index_url>(
          {.name = "torch_index_url",
           .description = "The package index that has torch_package.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::partition>(
          {.name = "partition", .description = "Slurm's partition.", .presence = kWhenKnown}),
      Bind<&TargetSettings::account>(
          {.name = "account", .description = "Slurm's account.", .presence = kWhenKnown}),
      Bind<&TargetSettings::gres>(
          {.name = "gres",
           .description = "What to ask Slurm for, as in gpu:1. Empty text asks for nothing.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::time_limit>({.name = "time_limit",
                                         .description = "Slurm's time limit for each job.",
                                         .presence = kWhenKnown}),
      Bind<&TargetSettings::spool_dir>(
          {.name = "spool_dir",
           .description = "Where finished jobs wait to be collected. Slurm's nodes must share it.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::api_url>({.name = "api_url",
                                      .description = "The address of the cloud's API.",
                                      .presence = kWhenKnown}),
      Bind<&TargetSettings::gpu_type_id>({.name = "gpu_type_id",
                                          .description = "RunPod's name for the GPU.",
                                          .presence = kWhenKnown}),
      Bind<&TargetSettings::image>({.name = "image",
                                    .description = "The image of a rented machine.",
                                    .presence = kWhenKnown}),
      Bind<&TargetSettings::template_id>({.name = "template_id",
                                          .description = "A RunPod template, in place of an image.",
                                          .presence = kWhenKnown}),
      Bind<&TargetSettings::region>(
          {.name = "region", .description = "DigitalOcean's region.", .presence = kWhenKnown}),
      Bind<&TargetSettings::size_slug>(
          {.name = "size_slug",
           .description = "DigitalOcean's name for the kind of machine.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::modal_app_name>(
          {.name = "modal_app_name",
           .description = "The Modal app that holds the sandboxes.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::modal_token_id>(
          {.name = "modal_token_id",
           .description = "The id of Modal's token. It is shown hidden.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::modal_token_secret>(
          {.name = "modal_token_secret",
           .description = "The secret of Modal's token. It is shown hidden.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::modal_workspace>(
          {.name = "modal_workspace",
           .description = "Kept from wafer-cli's files. It has no effect.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::gpu_arch>(
          {.name = "gpu_arch",
           .description = "Kept from wafer-cli's files. It has no effect.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::workspace_id>(
          {.name = "workspace_id",
           .description = "Kept from wafer-cli's files. It has no effect.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::format_version>({.name = "format_version",
                                             .description = "The version of the file's format.",
                                             .presence = kWhenKnown}),
      Bind<&TargetSettings::timeout_seconds>({.name = "timeout_seconds",
                                              .unit = "s",
                                              .description = "How long a Modal sandbox may live.",
                                              .presence = kWhenKnown}),
      Bind<&TargetSettings::cpu_count>({.name = "cpu_count",
                                        .description = "The cores of a Modal sandbox.",
                                        .presence = kWhenKnown}),
      Bind<&TargetSettings::memory_gb>({.name = "memory_gb",
                                        .unit = "GB",
                                        .description = "The memory of a Modal sandbox.",
                                        .presence = kWhenKnown}),
      Bind<&TargetSettings::gpu_count>({.name = "gpu_count",
                                        .description = "The GPUs of a RunPod machine.",
                                        .presence = kWhenKnown}),
      Bind<&TargetSettings::container_disk_gb>({.name = "container_disk_gb",
                                                .unit = "GB",
                                                .description = "The disk of a RunPod machine.",
                                                .presence = kWhenKnown}),
      Bind<&TargetSettings::provision_timeout>(
          {.name = "provision_timeout",
           .unit = "s",
           .description = "How long a rented machine may take to answer.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::eval_timeout>(
          {.name = "eval_timeout",
           .unit = "s",
           .description = "How long an evaluation may take, unless --timeout says otherwise.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::ncu_available>(
          {.name = "ncu_available",
           .description = "Kept from wafer-cli's files. It has no effect.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::keep_alive>(
          {.name = "keep_alive",
           .description =
               "Whether a rented machine stays after the command, and goes on costing money.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::gpu_ids>(
          {.name = "gpu_ids",
           .description = "The GPUs that jobs may use, by number or by UUID.",
           .type = FieldType::kList,
           .presence = kWhenKnown}),
      Bind<&TargetSettings::pip_packages>(
          {.name = "pip_packages",
           .description = "What to install in a container or on a rented machine.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::ssh_options>(
          {.name = "ssh_options",
           .description = "Options for ssh, each as it would follow -o.",
           .presence = kWhenKnown}),
      Bind<&TargetSettings::docker_options>({.name = "docker_options",
                                             .description = "More words for docker run.",
                                             .presence = kWhenKnown}),
      Bind<&TargetSettings::sbatch_options>({.name = "sbatch_options",
                                             .description = "More words for sbatch.",
                                             .presence = kWhenKnown}),
      Bind<&TargetSettings::environment>({.name = "environment",
                                          .description = "Environment variables for jobs.",
                                          .presence = kWhenKnown}),
      Bind<&TargetSettings::compute_capability>(
          {.name = "compute_capability",
           .description = "The GPU's compute capability, or a name such as gfx942.",
           .type = FieldType::kAny,
           .presence = kWhenKnown}),
      Bind<&TargetSettings::driver_version>(
          {.name = "driver_version",
           .description = "Kept from wafer-cli's files. It has no effect.",
           .type = FieldType::kAny,
           .presence = kWhenKnown}),
  });
  return {.name = "TargetSettings", .fields = kFields};
}

}  // namespace kw
