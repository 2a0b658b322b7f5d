#include "targets/cloud/rented_machine.h"

#include <chrono>

#include "support/files.h"
#include "support/folders.h"
#include "support/interrupt.h"
#include "support/subprocess.h"
#include "support/text.h"
#include "targets/cloud/rental.h"
#include "targets/shell.h"

namespace kw {
namespace {

class CloudMachine final : public Machine {
 public:
  CloudMachine(Target target, std::unique_ptr<Provider> provider, Notify notify)
      : target_(std::move(target)), provider_(std::move(provider)), notify_(std::move(notify)) {}

  Result<std::unique_ptr<Connection>> Connect() override {
    if (command_) return Connection::Start(*command_);
    if (!rental_ && !AdoptKept()) KW_CHECK(Create());
    return AwaitLogin();
  }

  Status Release() override {
    if (!rental_) return {};
    // One that never answered is of no use to keep.
    if (target_.settings.keep_alive == true && (command_ || rental_->is_kept())) {
      notify_(Format("{} is kept alive, and costs money until `kernwright target cleanup {}`",
                     rental_->name(), target_.name));
      return rental_->Update(rental_->id(), /*is_kept=*/true);
    }
    KW_CHECK(rental_->End());
    notify_(Format("{} is deleted", rental_->name()));
    return {};
  }

 private:
  bool AdoptKept() {
    std::vector<std::string> ignored;
    for (Rental& rental : Rental::TakeIdle(ignored)) {
      if (!rental.is_kept() || rental.target().name != target_.name ||
          rental.target().type != target_.type ||
          rental.target().settings.api_url != target_.settings.api_url)
        continue;
      const Result<std::optional<Instance>> instance = rental.Find(*provider_, 0);
      if (instance && !*instance) rental.Forget();
      if (!instance || !*instance || (*instance)->state != Instance::State::kRunning) continue;
      rental_ = std::move(rental);
      return true;
    }
    return false;
  }

  Status Create() {
    constexpr int64_t kSearchSeconds = 30;
    const std::string key_path =
        ExpandHome(TextOr(target_.settings.ssh_key, "~/.ssh/id_ed25519")) + ".pub";
    const Result<Blob> key = ReadTextFile(key_path);
    if (!key) return Fail("{}: {}; set the target's ssh_key", key_path, key.error().message);
    KW_TRY(Rental rental, Rental::Record(target_, provider_->api().TokenMark()));
    const Result<Value> order =
        provider_->Order(target_, rental.name(), std::string(Trim(key->bytes())));
    const Status may_go_on = order.and_then([](const Value&) { return CheckInterrupt(); });
    if (!may_go_on) rental.Forget();
    KW_CHECK(may_go_on);
    notify_(Format("renting {} from {}", rental.name(), NameOf(target_.type)));
    const ApiReply reply = provider_->api().Call("POST", provider_->Collection(), *order);
    if (reply.is_refusal()) {
      rental.Forget();
      return Fail("{}", reply.complaint);
    }
    rental_ = std::move(rental);
    if (const std::string id = provider_->InstanceOf(reply.body).id;
        reply.succeeded() && !id.empty())
      return rental_->Update(id, /*is_kept=*/false);
    // It may have been made all the same, so it is looked for and never asked for again.
    const SuspendedInterrupts must_know;
    KW_TRY(const std::optional<Instance> found,
           rental_->Find(*provider_,
                         static_cast<double>(std::min(kSearchSeconds, ProvisionSeconds(target_)))));
    return found ? rental_->Update(found->id, /*is_kept=*/false) : Fail("{}", reply.complaint);
  }

  Result<std::unique_ptr<Connection>> AwaitLogin() {
    // A new machine's key cannot be known beforehand. It is taken once, and checked from then on.
    const std::vector<std::string> options{
        "StrictHostKeyChecking=accept-new", "BatchMode=yes",
        Format("UserKnownHostsFile=\"{}\"", rental_->KnownHostsPath())};
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::seconds(ProvisionSeconds(target_));
    std::string obstacle = "it has not started";
    for (Backoff backoff; std::chrono::steady_clock::now() < deadline; backoff.Wait()) {
      KW_CHECK(CheckInterrupt());
      KW_TRY(const std::optional<Instance> instance, rental_->Find(*provider_, 0));
      if (!instance || instance->state == Instance::State::kFailed)
        return Fail("{} stopped before it could be used", rental_->name());
      if (instance->state != Instance::State::kRunning || instance->address.empty()) continue;
      KW_TRY(RunnerCommand command,
             SshCommand(target_, instance->address, options, RunnerScript(target_)));
      Result<std::unique_ptr<Connection>> connection = Connection::Start(command, deadline);
      if (connection) {
        command_ = std::move(command);
        return connection;
      }
      obstacle = connection.error().message;
    }
    return Fail("{} was not ready within its provision_timeout: {}", rental_->name(), obstacle);
  }

  Target target_;
  std::unique_ptr<Provider> provider_;
  Notify notify_;
  std::optional<Rental> rental_;
  std::optional<RunnerCommand> command_;  // Once it has answered.
};

// Each connection is a sandbox, which also ends by itself after its timeout.
class ModalMachine final : public Machine {
 public:
  explicit ModalMachine(Target target) : target_(std::move(target)) {}

  Result<std::unique_ptr<Connection>> Connect() override {
    KW_TRY(Rental rental, Rental::Record(target_));
    Result<std::unique_ptr<Connection>> connection =
        Connection::Start(ModalCommand(target_, rental.name(), "run"));
    if (!connection && connection.error().kind == ErrorKind::kSystem) {
      rental.Forget();
      return connection;
    }
    rentals_.push_back(std::move(rental));
    return connection;
  }

  Status Release() override {
    Status released;
    for (Rental& rental : rentals_) {
      if (Status ended = rental.End(); !ended) released = std::move(ended);
    }
    return released;
  }

 private:
  Target target_;
  std::vector<Rental> rentals_;
};

}  // namespace

Result<std::unique_ptr<Machine>> RentedMachine(const Target& target, Notify notify) {
  if (target.type == TargetType::kModal) return std::make_unique<ModalMachine>(target);
  KW_TRY(std::unique_ptr<Provider> provider, OpenProvider(target));
  return std::make_unique<CloudMachine>(target, std::move(provider), std::move(notify));
}

}  // namespace kw
