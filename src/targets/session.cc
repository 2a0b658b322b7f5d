#include "targets/session.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "support/interrupt.h"
#include "support/objects.h"
#include "targets/shell.h"
#include "targets/slurm.h"
#include "targets/target_store.h"

namespace kw {
namespace {

using Object = Value::Object;

constexpr int kAttempts = 3;

// A machine that has answered once gets some time to answer again.
Result<std::unique_ptr<Connection>> Reconnect(Machine& machine) {
  constexpr double kPatienceSeconds = 6;
  for (Backoff backoff;; backoff.Wait()) {
    KW_CHECK(CheckInterrupt());
    Result<std::unique_ptr<Connection>> connection = machine.Connect();
    if (connection || backoff.waited_seconds() > kPatienceSeconds) return connection;
  }
}

}  // namespace

Result<std::unique_ptr<Session>> Session::Of(Target target, const TargetChoice& choice,
                                             const Notify& notify) {
  if (!choice.python.empty()) target.settings.python = choice.python;
  if (!choice.gpu_ids.empty()) target.settings.gpu_ids = choice.gpu_ids;
  KW_TRY(std::unique_ptr<Machine> machine, Machine::For(target, notify));
  return std::unique_ptr<Session>(new Session(std::move(target), std::move(machine), notify));
}

Result<std::unique_ptr<Session>> Session::Open(const TargetChoice& choice, const Notify& notify) {
  CatchInterrupts();
  if (choice.pool.empty()) {
    KW_TRY(const std::string name, choice.target.empty() ? DefaultTargetName() : choice.target);
    KW_TRY(Target target, LoadTarget(name));
    return Of(std::move(target), choice, notify);
  }
  KW_TRY(std::vector<Target> targets, LoadPool(choice.pool));
  for (Backoff backoff(2); !targets.empty(); backoff.Wait()) {
    for (auto target = targets.begin(); target != targets.end();) {
      Result<std::unique_ptr<Session>> session = Of(*target, choice, notify);
      const Result<bool> is_reserved =
          session.and_then([](const auto& opened) { return opened->Reserve(); });
      KW_CHECK(CheckInterrupt());
      if (!is_reserved) {
        notify(Format("{} is left out of the pool: {}", target->name, is_reserved.error().message));
        target = targets.erase(target);
        continue;
      }
      if (*is_reserved) return session;
      ++target;
    }
    if (backoff.waited_seconds() == 0 && !targets.empty())
      notify("every target of the pool is busy; waiting");
  }
  return Fail("no target of the pool {} can be reached", choice.pool);
}

Result<bool> Session::Reserve() {
  // A cloud or a queue finds the GPU itself.
  if (target_.is_rented() || target_.type == TargetType::kSlurm) return true;
  bool is_free = false;
  KW_CHECK(
      Ask({{"kind", "reserve"}}, [&](const Value& event) { is_free |= event["is_free"] == true; }));
  return is_free;
}

Session::~Session() {
  if (const Status closed = Close(); !closed) notify_(closed.error().message);
}

Status Session::Close() {
  connection_.reset();
  const std::unique_ptr<Machine> machine = std::move(machine_);
  return machine ? machine->Release() : Status();
}

Object Session::WithTargetSettings(const Object& request) const {
  Object environment;
  if (const std::string architecture = target_.RocmArchitecture(); !architecture.empty())
    environment.push_back({"PYTORCH_ROCM_ARCH", architecture});
  for (const auto& [name, value] : target_.settings.environment.object())
    SetMember(environment, name, PlainText(value));
  return Merged({{"gpu_ids", target_.gpu_ids()},
                 {"environment", std::move(environment)},
                 {"workdir", WorkingFolder(target_)},
                 {"spool_dir", TextOrNull(target_.settings.spool_dir)}},
                request);
}

Status Session::Ask(const Object& request, const Connection::OnEvent& on_event) {
  if (!connection_) {
    KW_TRY(connection_, machine_->Connect());
  }
  Status stopped;
  const Status asked = connection_->Ask(WithTargetSettings(request), [&](const Value& event) {
    if (event["event"] == "stopped") stopped = Fail("{}", event["message"].text());
    on_event(event);
  });
  if (!asked) connection_.reset();
  return asked ? stopped : asked;
}

// Each thread has a runner of its own, and takes the next job when it is free.
Status Session::RunDirectly(const std::vector<Job>& jobs, int64_t parallel,
                            const JobListener& listener) {
  if (!connection_) {
    KW_TRY(connection_, machine_->Connect());
  }
  std::mutex listening;
  std::mutex connecting;
  std::atomic<size_t> next = 0;
  Status failure;
  const auto run = [&](size_t job, std::unique_ptr<Connection>& connection) -> Status {
    const auto tell = [&](const Value& event) {
      const std::scoped_lock lock(listening);
      listener(job, event);
    };
    // A job with no key is a user's command, which may not be safe to run twice.
    for (int attempt = jobs[job].key.empty() ? kAttempts : 1;; ++attempt) {
      if (!connection) {
        const std::scoped_lock lock(connecting);
        KW_CHECK(failure);
        KW_TRY(connection, Reconnect(*machine_));
      }
      const Status asked = connection->Ask(jobs[job].RequestWithFiles(), tell);
      if (asked) return {};
      connection.reset();
      KW_CHECK(CheckInterrupt());
      if (attempt < kAttempts) continue;
      tell(Object{{"event", "lost"}, {"message", asked.error().message}});
      return {};
    }
  };
  const auto work = [&](std::unique_ptr<Connection>& connection) {
    for (size_t job = next++; job < jobs.size(); job = next++) {
      if (const Status ran = run(job, connection); !ran) {
        const std::scoped_lock lock(connecting);
        failure = ran;
        next = jobs.size();
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (int64_t i = 1; i < std::min(parallel, std::ssize(jobs)); ++i) {
      helpers.emplace_back([&] {
        std::unique_ptr<Connection> connection;
        work(connection);
      });
    }
    work(connection_);
    // A GPU that a pool has reserved is one that the helpers may be waiting for.
    if (!helpers.empty()) connection_.reset();
  }
  return failure;
}

Status Session::Run(std::vector<Job> jobs, const JobOptions& options, const JobListener& listener) {
  if (jobs.empty()) return {};
  const bool is_slurm = target_.type == TargetType::kSlurm;
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    if (is_slurm && job.key.empty()) job.key = Format("job{}", i);
    job.request = WithTargetSettings(job.request);
    if (!job.key.empty())
      job.request = Merged(std::move(job.request), {{"key", job.key}, {"spool", options.spool}});
  }
  const auto ask = [this](const Object& request, const Connection::OnEvent& on_event) {
    return Ask(request, on_event);
  };
  // Every GPU that the target lists can take a job.
  const int64_t parallel = options.parallel > 0 ? options.parallel : std::ssize(target_.gpu_ids());
  Status ran = is_slurm ? RunOnSlurm(target_, jobs, options, ask, listener, notify_)
                        : RunDirectly(jobs, parallel, listener);
  if (ran && !jobs.front().key.empty() && target_.type != TargetType::kModal)
    std::ignore = Ask({{"kind", "forget"}, {"spool", options.spool}}, [](const Value&) {});
  if (!ran && is_slurm && InterruptSignal() != 0) {
    const SuspendedInterrupts cleaning_up;
    std::ignore = CancelOnSlurm(options.spool, ask);
  }
  return ran || InterruptSignal() != 0 ? ran : Fail("{}: {}", target_.name, ran.error().message);
}

}  // namespace kw
