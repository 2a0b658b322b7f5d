#include "targets/machine.h"

#include "support/folders.h"
#include "targets/cloud/rented_machine.h"
#include "targets/shell.h"

namespace kw {
namespace {

class StandingMachine final : public Machine {
 public:
  explicit StandingMachine(RunnerCommand command) : command_(std::move(command)) {}

  Result<std::unique_ptr<Connection>> Connect() override { return Connection::Start(command_); }

 private:
  RunnerCommand command_;
};

Result<RunnerCommand> CommandFor(const Target& target) {
  if (!target.settings.ssh_target.empty())
    return SshCommand(target, target.settings.ssh_target, {}, RunnerScript(target));
  if (!target.settings.setup.empty() || !target.settings.docker_image.empty())
    return RunnerCommand{{"sh", "-c", RunnerScript(target)}};
  return RunnerCommand{{ExpandHome(target.python()), "-c", RunnerProgram()}};
}

}  // namespace

Result<std::unique_ptr<Machine>> Machine::For(const Target& target, Notify notify) {
  if (target.type == TargetType::kWorkspace)
    return Fail("{} needs wafer's hosted service, which Kernwright cannot use", target.name);
  if (target.is_rented()) return RentedMachine(target, std::move(notify));
  KW_TRY(RunnerCommand command, CommandFor(target));
  return std::make_unique<StandingMachine>(std::move(command));
}

}  // namespace kw
