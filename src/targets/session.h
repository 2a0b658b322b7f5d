// The use of one target for the length of a command.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "targets/jobs.h"
#include "targets/machine.h"

namespace kw {

// As the command line gives it. With neither a target nor a pool it is the user's default.
struct TargetChoice {
  std::string target;
  std::string pool;
  std::string python;
  std::vector<std::string> gpu_ids;
};

class Session {
 public:
  // From a pool, waits for the first target with a free GPU, and holds that GPU.
  static Result<std::unique_ptr<Session>> Open(const TargetChoice& choice, const Notify& notify);

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Target& target() const { return target_; }

  // A dropped connection is made again. Fails if that cannot be done, or the user interrupts.
  Status Run(std::vector<Job> jobs, const JobOptions& options, const JobListener& listener);

  // One request, outside any queue. A "stopped" event is its failure.
  Status Ask(const Value::Object& request, const Connection::OnEvent& on_event);

  // Fails if a rented machine may be left.
  Status Close();

 private:
  Session(Target target, std::unique_ptr<Machine> machine, Notify notify)
      : target_(std::move(target)), machine_(std::move(machine)), notify_(std::move(notify)) {}

  static Result<std::unique_ptr<Session>> Of(Target target, const TargetChoice& choice,
                                             const Notify& notify);

  // Holds one of its GPUs for as long as the session lasts. False if all are busy.
  Result<bool> Reserve();

  Value::Object WithTargetSettings(const Value::Object& request) const;
  Status RunDirectly(const std::vector<Job>& jobs, int64_t parallel, const JobListener& listener);

  Target target_;
  std::unique_ptr<Machine> machine_;
  Notify notify_;
  std::unique_ptr<Connection> connection_;  // Null until it is needed.
};

}  // namespace kw
