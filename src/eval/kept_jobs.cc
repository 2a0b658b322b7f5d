#include "eval/kept_jobs.h"

#include <map>

#include "support/files.h"

namespace kw {
namespace {

// Takes the events of several jobs as they come, interleaved.
class Keeper {
 public:
  Keeper(Run& run, const std::vector<Job>& jobs, const Conclude& conclude, const Watcher& watcher)
      : run_(run), jobs_(jobs), conclude_(conclude), watcher_(watcher) {
    kept_.results.resize(jobs.size());
  }

  KeptJobs RunOn(Session& session, int64_t parallel) {
    if (!run_.why_not_kept().empty())
      watcher_.notify("this run is not kept: " + run_.why_not_kept());
    std::vector<Job> remaining;
    std::vector<size_t> indexes;  // Of the remaining ones, among all.
    for (size_t job = 0; job < jobs_.size(); ++job) {
      if (run_.IsFinished(jobs_[job].key)) {
        Report(job);
        continue;
      }
      remaining.push_back(jobs_[job]);
      indexes.push_back(job);
    }
    if (done_ > 0)
      watcher_.notify(Format("resuming {}: {} of {} are finished", run_.id(), done_, jobs_.size()));

    watcher_.progress(done_, jobs_.size(), "starting");
    const auto listen = [&](size_t place, const Value& event) { Take(indexes[place], event); };
    Note(session.Run(std::move(remaining), {.spool = run_.id(), .parallel = parallel}, listen));
    Note(session.Close());
    return std::move(kept_);
  }

 private:
  struct OpenJob {
    JobEvents events;
    ArtifactWriter artifacts;
  };

  void Take(size_t job, const Value& event) {
    const std::optional<JobEventKind> kind = KindOfEvent(event);
    if (!kind) return;
    const std::string folder = run_.ArtifactFolder(jobs_[job].key);
    // After a dropped connection a job starts again, and what it had sent is void.
    if (kind == JobEventKind::kStarted) {
      open_.erase(job);
      RemoveAll(folder);
    }
    if (!open_.contains(job)) open_.emplace(job, OpenJob{.artifacts = ArtifactWriter(folder)});
    OpenJob& open = open_.at(job);
    open.events.Add(*kind, event);

    switch (*kind) {
      case JobEventKind::kArtifact:
        Note(open.artifacts.Take(event));
        break;
      case JobEventKind::kPrinted:
      case JobEventKind::kStream:
        watcher_.output(OutputOfEvent(event));
        break;
      case JobEventKind::kPhase:
        watcher_.progress(done_, jobs_.size(), NameOf(open.events.phase));
        break;
      case JobEventKind::kDone:
        End(job);
        watcher_.progress(done_, jobs_.size(), "");
        break;
      case JobEventKind::kLost:
        End(job);
        break;
      default:
        break;
    }
  }

  void End(size_t job) {
    Note(run_.Append(jobs_[job].key, conclude_(job, open_.at(job).events)));
    open_.erase(job);
    Report(job);
  }

  void Report(size_t job) {
    kept_.results[job] = run_.Find(jobs_[job].key);
    ++done_;
    watcher_.result(*kept_.results[job]);
  }

  void Note(Status status) {
    if (kept_.status) kept_.status = std::move(status);
  }

  Run& run_;
  const std::vector<Job>& jobs_;
  const Conclude& conclude_;
  const Watcher& watcher_;
  std::map<size_t, OpenJob> open_;
  size_t done_ = 0;
  KeptJobs kept_;
};

}  // namespace

KeptJobs RunAndKeep(Session& session, Run& run, const std::vector<Job>& jobs, int64_t parallel,
                    const Conclude& conclude, const Watcher& watcher) {
  return Keeper(run, jobs, conclude, watcher).RunOn(session, parallel);
}

}  // namespace kw
