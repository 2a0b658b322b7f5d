// Words the reports of uninitialized_check.cc, and keeps back those that are really races.
//
// Where a barrier is missing, a wave may read LDS before another has written it. That is lds_race's
// to report: the value is not uninitialised, only late. So a report about a byte of LDS is held
// until the barrier that follows its read, and dropped if another wave has written the byte by
// then.
#pragma once

#include <cstdint>
#include <vector>

#include "emulator/checks/twin_run.h"

namespace kw::emulator {

class UninitializedReports {
 public:
  UninitializedReports(const WorkgroupShape& shape, const TwinMemory& lds, FaultLog& faults)
      : shape_(shape), lds_(lds), faults_(faults) {}

  void StartWorkgroup();

  // `origin` has just read a byte of LDS that nothing has written.
  void NoteLdsRead(const FirstRead& origin);

  // `step` is a scalar load that ends beyond `buffer`. Returns the origin of what it got there.
  FirstRead NoteOverrun(const Step& step, const Memory::Buffer* buffer, int lane);  // Null for LDS.

  void Add(const FirstRead& origin, const Step& reached, Consequence::Kind kind);

  // Call it once every wave has had its chance to write what was read: at a barrier or at the end.
  void Settle();

  // A loop that an unwritten value has made endless reaches neither.
  bool IsOverdue(const Wave& wave) const { return wave.instructions > due_; }

 private:
  enum class Standing : uint8_t { kUnread, kInDoubt, kRaced };

  struct Report {
    FirstRead origin;
    Party reached;
    Consequence::Kind kind;
  };

  void Log(const Report& report);
  void Describe(const Report& report, Fault& fault) const;

  const WorkgroupShape& shape_;
  const TwinMemory& lds_;
  FaultLog& faults_;
  std::vector<Standing> standings_;  // For each byte of LDS. Empty until one is read unwritten.
  std::vector<FirstRead> doubtful_reads_;
  std::vector<Report> held_;
  std::vector<const Memory::Buffer*> overrun_buffers_;
  int64_t due_ = INT64_MAX;
};

}  // namespace kw::emulator
