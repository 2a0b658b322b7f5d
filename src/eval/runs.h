// Every eval, sweep and profile is kept as a folder:
//
//   run.json        a RunFile, rewritten whole as the run goes on
//   results.jsonl   a line for each job as it ends: {"key": ..., "final": ..., "result": ...}
//   sources/        copies of the files that were run
//   artifacts/KEY/  the files that the job with that key sent back
//
// A job's key is a hash of what it runs, so a resumed run knows which jobs it has finished.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "eval/run_records.h"
#include "support/descriptor.h"
#include "support/folders.h"
#include "support/timestamp.h"
#include "targets/payload.h"

namespace kw {

// All results of one run are of the type that goes with its kind.
using JobResult = std::variant<Evaluation, SweepJobResult, ProfilerExit>;

struct RunPlan {
  RunKind kind = RunKind::kEval;
  std::vector<std::string> command;
  std::string target;
  std::string subject;                // For people.
  std::string identity;               // Equal for a command and its repetition.
  std::optional<std::string> resume;  // An id, or empty for the latest run of this identity.
};

// The date, the time, its milliseconds and three random characters: 20260301-120000-123a7k. So ids
// sort by their runs' starts, which is how `latest` is found.
std::string NewRunId(Instant start);

class Run {
 public:
  // For writing. Only one process at a time can have a run so.
  static Result<Run> Begin(const RunPlan& plan);

  // By id, by the start or end of one, by its folder, or "latest".
  static Result<Run> Load(const std::string& name);
  static Result<Run> LoadHeader(const std::string& name);  // Without its results.

  const std::string& id() const { return file_.header.id; }
  RunKind kind() const { return file_.header.kind; }
  const std::string& folder() const { return folder_; }

  // Changes reach the disk with Save.
  const RunFile& file() const { return file_; }
  RunFile& file() { return file_; }
  Status Save() const;

  // Why it will be gone when this process ends; empty if it is kept.
  const std::string& why_not_kept() const { return why_not_kept_; }

  // The latest result for `key`, or null. It lasts as long as the run does.
  const JobResult* Find(const std::string& key) const;

  // A job that ended in an error has a result, but is run again on resumption.
  bool IsFinished(const std::string& key) const;

  // The latest for each key. If run.json lists `keys`, only for those: a candidate that was edited
  // and resumed has an older result too.
  template <typename Record>
  std::vector<Record> Results() const {
    std::vector<Record> results;
    for (const std::string& key : CurrentKeys()) {
      if (const Record* result = std::get_if<Record>(Find(key))) results.push_back(*result);
    }
    return results;
  }
  bool has_results() const { return !entries_.empty(); }

  // On the disk before it returns. Find gives the result even if that failed.
  Status Append(const std::string& key, JobResult result);

  Result<KeptSources> KeepSources(const Payload& payload) const;

  std::string ArtifactFolder(const std::string& key) const;

 private:
  struct Entry {
    JobResult result;
    bool is_final = false;
  };

  static Result<Run> Create(const RunPlan& plan);
  Status ReadResults();
  void Remember(const std::string& key, Entry entry);
  const std::vector<std::string>& CurrentKeys() const;

  std::string folder_;
  RunFile file_;
  std::map<std::string, Entry> entries_;
  std::vector<std::string> keys_;  // Of entries_, in the order in which each first came.
  size_t whole_bytes_ = 0;         // Of results.jsonl, without a line that a crash has cut.
  Descriptor lock_;
  Descriptor journal_;
  std::shared_ptr<TemporaryFolder> temporary_;
  std::string why_not_kept_;
};

// The `most` newest that can be read. `problems` gets a message for each that cannot.
Result<RunList> ListRuns(int64_t most, std::vector<std::string>& problems);

// Fails if it is still going in another process.
Status RemoveRun(const std::string& name);

// Whether `name` is a run's folder, or is no file and names a run.
bool NamesRun(const std::string& name);

}  // namespace kw
