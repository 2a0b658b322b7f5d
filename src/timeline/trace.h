// A trace's events, as every reader gives them. A gigabyte of JSON has millions, so each is a few
// numbers, with its texts and rarely changing parts in tables. Times are integer nanoseconds: a
// double loses up to 125 of them on an epoch timestamp.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "input/reader.h"

namespace kw {

// An index into one of a trace's tables, or one of the trace's own numbers cut to 32 bits.
using Id = uint32_t;
inline constexpr Id kNoId = UINT32_MAX;

inline Id IdOf(Count number) { return number ? static_cast<Id>(*number) : kNoId; }

// The empty text has the id 0.
class TextPool {
 public:
  TextPool() { Add(""); }
  Id Add(std::string_view text);
  const std::string& operator[](Id id) const { return texts_[id]; }
  size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, Id> ids_;
};

// Gives equal entries the same id.
template <typename Entry>
class EntryPool {
 public:
  Id Add(const Entry& entry) {
    const auto [position, is_new] = ids_.try_emplace(entry, entries_.size());
    if (is_new) entries_.push_back(&position->first);
    return position->second;
  }
  const Entry& operator[](Id id) const { return *entries_[id]; }
  size_t size() const { return entries_.size(); }

 private:
  std::map<Entry, Id> ids_;
  std::vector<const Entry*> entries_;
};

enum class Work : uint8_t {
  kKernel,
  kCopy,   // Or a fill.
  kGraph,  // A launch of a graph, whose kernels the trace lacks.
};

// What repeats from one launch of a kernel to the next.
struct Site {
  Id name = 0;
  Id mangled_name = 0;
  Work work = Work::kKernel;
  int64_t device = 0;
  int64_t stream = 0;
  Count process;
  Count block_size;
  Count registers;
  Count shared_bytes;
  auto operator<=>(const Site&) const = default;

  bool is_kernel() const { return work == Work::kKernel; }
};

struct GpuEvent {
  int64_t start = 0;
  int64_t end = 0;
  Id site = 0;
  Id grid_size = kNoId;
  Id correlation = kNoId;
  Id cause = kNoId;  // As read, the external id of its operator. Then, an index of `ranges`.
};

struct HostThread {
  int64_t process = 0;
  int64_t thread = 0;
  auto operator<=>(const HostThread&) const = default;
};

// A call to the runtime or the driver, which may have launched GPU work.
struct HostCall {
  int64_t start = 0;
  int64_t end = 0;
  Id thread = 0;
  Id correlation = kNoId;
};

// In a range's `shapes`, this may be followed by its types, and again by its values.
inline constexpr std::string_view kArgumentSeparator = "\x1f";

// An operator or an NVTX range.
struct HostRange {
  int64_t start = 0;
  int64_t end = 0;
  Id thread = 0;
  Id name = 0;
  Id shapes = 0;
  Id external_id = kNoId;
};

struct DeviceInfo {
  std::string name;
  std::string architecture;
  double register_correction = 1;
};

struct Trace {
  // Each leaves out, and counts, an event whose times are missing or impossible.
  void AddGpuEvent(const Site& site, Count start, Count end, Count grid_size, Count correlation,
                   Count external_id = {});
  void AddCall(const HostThread& thread, Count start, Count end, Count correlation);
  void AddRange(const HostThread& thread, Count start, Count end, std::string_view name,
                std::string_view shapes = {}, Count external_id = {});

  // Deques grow without copying, which would double the memory.
  std::deque<GpuEvent> events;
  std::deque<HostCall> calls;
  std::deque<HostRange> ranges;
  TextPool texts;
  EntryPool<Site> sites;
  EntryPool<HostThread> threads;
  std::map<int64_t, DeviceInfo> devices;
  SkipCounts skipped;

  // The reader fills in what the file states: its type, vendor, rank and notes.
  Timeline summary;
};

// Summarises the trace into `contents`. `status` is how reading it ended; the result says what a
// failure lost.
Status AddTimeline(Trace& trace, const Status& status, const Input& input,
                   const ReadOptions& options, Contents& contents);

inline double Microseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

}  // namespace kw
