#include "targets/cloud/rental.h"

#include <ctime>

#include "support/files.h"
#include "support/folders.h"
#include "support/interrupt.h"
#include "support/objects.h"
#include "support/output.h"
#include "support/subprocess.h"
#include "support/text.h"
#include "targets/shell.h"
#include "targets/target_store.h"

namespace kw {
namespace {

using Object = Value::Object;

constexpr int kFormatVersion = 1;
constexpr std::string_view kPrefix = "kernwright-";
constexpr std::string_view kModalBridge =
#include "_modal_bridge.py.inc"
    ;

Result<std::string> RentalsFolder() {
  return UserPath("XDG_STATE_HOME", ".local/state", "rentals");
}

// In our own environment, because an argument would show them to other users.
void ExportModalTokens(const Target& target) {
  const TargetSettings& settings = target.settings;
  if (!settings.modal_token_id.empty())
    setenv("MODAL_TOKEN_ID", settings.modal_token_id.c_str(), 1);
  if (!settings.modal_token_secret.empty())
    setenv("MODAL_TOKEN_SECRET", settings.modal_token_secret.c_str(), 1);
}

// What is stored in rental.json.
struct StoredRental {
  int format_version = 0;
  std::string id;
  int64_t recorded_at = 0;
  bool kept = false;
  std::string token_mark;
  TargetSettings target;

  static RecordFields<StoredRental> Fields() {
    static constexpr auto kFields = std::to_array<Field<StoredRental>>({
        Bind<&StoredRental::format_version>({.name = "format_version"}),
        Bind<&StoredRental::id>({.name = "id", .may_be_empty = true}),
        Bind<&StoredRental::recorded_at>({.name = "recorded_at"}),
        Bind<&StoredRental::kept>({.name = "kept"}),
        Bind<&StoredRental::token_mark>({.name = "token_mark", .may_be_empty = true}),
        Bind<&StoredRental::target>({.name = "target"}),
    });
    return {.name = "StoredRental", .fields = kFields};
  }
};

Result<StoredRental> ReadRental(const std::string& path) {
  KW_TRY(const Value json, ReadJsonFile(path));
  if (json["format_version"] != kFormatVersion) return Fail("{}: it is from a newer release", path);
  StoredRental stored;
  if (const Status read = ReadFields(json, stored); !read)
    return Fail("{}: {}", path, read.error().message);
  if (!EnumNamed<TargetType>(stored.target.type))
    return Fail("{}: its target's type is unknown", path);
  return stored;
}

}  // namespace

Result<std::unique_ptr<Provider>> OpenProvider(const Target& target) {
  return target.type == TargetType::kRunPod ? OpenRunPod(target) : OpenDigitalOcean(target);
}

int64_t ProvisionSeconds(const Target& target) {
  return target.settings.provision_timeout.value_or(target.type == TargetType::kRunPod ? 900 : 600);
}

RunnerCommand ModalCommand(const Target& target, const std::string& sandbox,
                           const std::string& action) {
  ExportModalTokens(target);
  // The target's Python is the one with Modal's SDK. The sandbox uses its image's.
  Target inside = target;
  inside.settings.python = "python3";
  const Object settings{{"app", TextOr(target.settings.modal_app_name, "kernwright")},
                        {"name", sandbox},
                        {"image", TextOrNull(target.settings.image)},
                        {"gpu", TextOrNull(target.settings.gpu_type)},
                        {"cpu_count", target.settings.cpu_count.value_or(4)},
                        {"memory_gb", target.settings.memory_gb.value_or(16)},
                        {"timeout_seconds", target.settings.timeout_seconds.value_or(600)},
                        {"command", Value::List{"sh", "-c", RunnerScript(inside)}}};
  return {.arguments = {ExpandHome(target.python()), "-c", std::string(kModalBridge), action,
                        JsonText(settings)},
          .refusal_mark = "no sandbox was made: "};
}

Result<Rental> Rental::Record(const Target& target, std::string token_mark) {
  Rental rental;
  rental.token_mark_ = std::move(token_mark);
  rental.name_ = Format("{}{}", kPrefix, RandomName(12));
  KW_TRY(const std::string rentals, RentalsFolder());
  rental.folder_ = JoinPath(rentals, rental.name_);
  KW_CHECK(MakeFolder(rental.folder_, /*is_private=*/true));
  rental.lock_ = TryLock(rental.folder_);
  rental.recorded_at_ = std::time(nullptr);
  rental.target_ = target;
  KW_CHECK(rental.Save());
  return rental;
}

std::vector<Rental> Rental::TakeIdle(std::vector<std::string>& problems) {
  std::vector<Rental> rentals;
  const Result<std::string> folder = RentalsFolder();
  for (const std::string& name : folder ? NamesIn(*folder) : std::vector<std::string>()) {
    Rental rental;
    rental.name_ = name;
    rental.folder_ = JoinPath(*folder, name);
    const std::string path = JoinPath(rental.folder_, "rental.json");
    if (!name.starts_with(kPrefix) || !Exists(path)) continue;
    rental.lock_ = TryLock(rental.folder_);
    if (!rental.lock_) continue;
    const Result<StoredRental> stored = ReadRental(path);
    if (!stored) {
      problems.push_back(stored.error().message);
      continue;
    }
    rental.id_ = stored->id;
    rental.recorded_at_ = stored->recorded_at;
    rental.token_mark_ = stored->token_mark;
    rental.is_kept_ = stored->kept;
    rental.target_ = {.name = stored->target.name,
                      .type = *EnumNamed<TargetType>(stored->target.type),
                      .settings = stored->target};
    // The record holds no token, and the target's file may.
    if (const Result<Target> current = LoadTarget(rental.target_.name)) ExportModalTokens(*current);
    rentals.push_back(std::move(rental));
  }
  return rentals;
}

std::string Rental::KnownHostsPath() const { return JoinPath(folder_, "known_hosts"); }

// With what it takes to delete the machine, even after its target is removed.
Status Rental::Save() const {
  StoredRental stored{.format_version = kFormatVersion,
                      .id = id_,
                      .recorded_at = recorded_at_,
                      .kept = is_kept_,
                      .token_mark = token_mark_};
  stored.target.name = target_.name;
  stored.target.type = NameOf(target_.type);
  stored.target.api_url = target_.settings.api_url;
  stored.target.size_slug = target_.settings.size_slug;
  stored.target.modal_app_name = target_.settings.modal_app_name;
  stored.target.python = target_.settings.python;
  stored.target.provision_timeout = target_.settings.provision_timeout;
  return WriteFile(JoinPath(folder_, "rental.json"), JsonText(ToObject(stored)) + '\n');
}

Status Rental::Update(std::string id, bool is_kept) {
  id_ = std::move(id);
  is_kept_ = is_kept;
  return Save();
}

void Rental::Forget() { RemoveAll(folder_); }

Result<std::optional<Instance>> Rental::Find(const Provider& provider, double seconds) {
  KW_TRY(std::optional<Instance> instance, Look(provider, seconds));
  if (!instance && !is_seen_ && token_mark_ != provider.api().TokenMark())
    return Fail(
        "it was rented with another token, and this one does not see it; if it is gone, remove {}",
        folder_);
  return instance;
}

Result<std::optional<Instance>> Rental::Look(const Provider& provider, double seconds) {
  // A machine that was just made can be unknown to the next few requests.
  const int64_t visible_by = recorded_at_ + std::min<int64_t>(60, ProvisionSeconds(target_));
  for (Backoff backoff; !id_.empty(); backoff.Wait()) {
    KW_CHECK(CheckInterrupt());
    const ApiReply reply = provider.api().Call("GET", provider.Collection() + '/' + id_);
    if (reply.status == 404 && !is_seen_ && std::time(nullptr) < visible_by &&
        token_mark_ == provider.api().TokenMark())
      continue;
    if (reply.status == 404) return std::nullopt;
    if (!reply.succeeded()) return Fail("{}", reply.complaint);
    is_seen_ = true;
    Instance instance = provider.InstanceOf(reply.body);
    if (instance.state == Instance::State::kGone) return std::nullopt;
    if (instance.name != name_)
      return Fail("the machine {} is called '{}' now, so it is left alone", id_, instance.name);
    return instance;
  }
  for (Backoff backoff;; backoff.Wait()) {
    KW_TRY(std::vector<Instance> instances, provider.List());
    for (Instance& instance : instances) {
      if (instance.name == name_ && instance.state != Instance::State::kGone)
        return std::move(instance);
    }
    if (backoff.waited_seconds() >= seconds) return std::nullopt;
  }
}

Status Rental::DeleteInstance() {
  constexpr double kConfirmSeconds = 120;
  const int64_t patience = ProvisionSeconds(target_);
  KW_TRY(const std::unique_ptr<Provider> provider, OpenProvider(target_));
  std::string complaint;
  bool is_accepted = false;
  for (Backoff backoff;; backoff.Wait()) {
    KW_TRY(const std::optional<Instance> instance, Find(*provider, 0));
    // A request whose answer was lost may yet make a machine.
    if (!instance && id_.empty() && std::time(nullptr) < recorded_at_ + patience)
      return Fail("it was asked for with no answer, and has not appeared so far");
    if (!instance) return {};
    if (backoff.waited_seconds() > std::min(kConfirmSeconds, static_cast<double>(patience)))
      return Fail("it is still there{}", complaint);
    std::ignore = Update(instance->id, /*is_kept=*/false);
    if (is_accepted) continue;
    const ApiReply reply = provider->api().Call("DELETE", provider->Collection() + '/' + id_);
    is_accepted = reply.succeeded();
    complaint = is_accepted ? "" : "; " + reply.complaint;
  }
}

Status Rental::End() {
  const SuspendedInterrupts cleaning_up;
  Status ended;
  if (target_.type == TargetType::kModal) {
    ended = RunProgram(ModalCommand(target_, name_, "delete").arguments, "")
                .and_then([](const Finished& finished) {
                  const std::string_view errors = Trim(finished.errors);
                  return finished.succeeded() ? Status()
                                              : Fail("{}", errors.substr(errors.rfind('\n') + 1));
                });
  } else {
    ended = DeleteInstance();
  }
  if (!ended)
    return Fail("{} on {} may still cost money: {}. Run `kernwright target cleanup`", name_,
                NameOf(target_.type), ended.error().message);
  Forget();
  return {};
}

}  // namespace kw
