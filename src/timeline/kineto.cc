// PyTorch's profiler writes the Chrome trace format: a list of events with a category, a name, and
// a start and duration in microseconds. Annotations and synchronisation also lie on GPU tracks, so
// only the category says what is a kernel.
//
//   {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "ts": 10, "dur": 9, "args": {"External id":
//   4}}
//   {"ph": "X", "cat": "cuda_runtime", "ts": 12, "dur": 5, "args": {"correlation": 7}}
//   {"ph": "X", "cat": "kernel", "ts": 20, "dur": 80, "args": {"correlation": 7, "External id": 4}}
//
// The correlation ties a kernel to the call that launched it, and the external id to its operator.
#include <algorithm>

#include "input/rocprof/files.h"
#include "model/kernel_names.h"
#include "support/number_format.h"
#include "timeline/readers.h"

namespace kw {
namespace {

// Each member as written.
struct RawEvent {
  std::string_view phase, category, name, process, thread, start, duration;
  std::string_view device, stream, correlation, external_id, grid, block, registers, shared, shapes,
      types, values;
};

void ParseArguments(JsonCursor& json, RawEvent& event) {
  json.ForMembers([&](std::string_view key) {
    const std::string_view value = json.Raw();
    if (key == "External id" || key == "external id")
      event.external_id = value;
    else if (key == "correlation")
      event.correlation = value;
    else if (key == "device")
      event.device = value;
    else if (key == "stream")
      event.stream = value;
    else if (key == "grid")
      event.grid = value;
    else if (key == "block")
      event.block = value;
    else if (key == "registers per thread")
      event.registers = value;
    else if (key == "shared memory")
      event.shared = value;
    else if (key == "Input Dims" || key == "Input dims")
      event.shapes = value;
    else if (key == "Input type")
      event.types = value;
    else if (key == "Concrete Inputs")
      event.values = value;
  });
}

void ParseEvent(JsonCursor& json, RawEvent& event) {
  event = {};
  json.ForMembers([&](std::string_view key) {
    if (key == "args") return ParseArguments(json, event);
    const std::string_view value = json.Raw();
    if (key == "ph")
      event.phase = value;
    else if (key == "cat")
      event.category = value;
    else if (key == "name")
      event.name = value;
    else if (key == "pid")
      event.process = value;
    else if (key == "tid")
      event.thread = value;
    else if (key == "ts")
      event.start = value;
    else if (key == "dur")
      event.duration = value;
  });
}

Count Whole(std::string_view text) { return ParseScaled(text, 0); }

Count Amount(std::string_view text) { return AsAmount(Whole(text)); }

// Of "[18, 1, 1]".
Count VolumeOfList(std::string_view list) {
  std::array<Count, 3> sizes{std::nullopt, 1, 1};
  size_t count = 0;
  JsonCursor json(list);
  json.ForItems([&] {
    sizes[std::min(count, sizes.size() - 1)] = Whole(json.Raw());
    ++count;
  });
  return Volume(sizes);
}

enum class EventKind : uint8_t { kKernel, kCopy, kRuntimeCall, kOperator, kUnused };

// The capitalised categories are those of older versions.
EventKind KindOf(const RawEvent& event) {
  constexpr std::string_view kCompleteEvent = "X";  // One with both a start and a duration.
  if (event.phase != kCompleteEvent) return EventKind::kUnused;
  if (IsOneOf(event.category, {"kernel", "Kernel"})) return EventKind::kKernel;
  if (IsOneOf(event.category, {"gpu_memcpy", "gpu_memset", "Memcpy", "Memset"}))
    return EventKind::kCopy;
  if (IsOneOf(event.category, {"cuda_runtime", "cuda_driver", "Runtime", "hip_runtime"}))
    return EventKind::kRuntimeCall;
  if (IsOneOf(event.category, {"cpu_op", "Operator"})) return EventKind::kOperator;
  return EventKind::kUnused;
}

// In nanoseconds.
struct Times {
  Count start;
  Count end;
};

Times TimesOf(const RawEvent& event) {
  constexpr int kDigitsToNanoseconds = 3;
  const Count start = ParseScaled(event.start, kDigitsToNanoseconds);
  const Count duration = ParseScaled(event.duration, kDigitsToNanoseconds);
  if (!start || !duration) return {};
  int64_t end = 0;
  const bool overflows = __builtin_add_overflow(*start, *duration, &end);
  if (overflows) return {};
  return {.start = start, .end = end};
}

// "[[16, 559], []]" on one line, however the file is laid out.
std::string TidyShapes(std::string_view raw) {
  std::string shapes;
  for (const char c : raw) {
    if (!IsSpace(c)) shapes += c;
    if (c == ',') shapes += ' ';
  }
  return shapes.find_first_not_of("[], ") == std::string::npos ? "" : shapes;
}

// Scalar arguments vary without end, so they are kept only where they decide the work.
std::string ArgumentsOf(const RawEvent& event) {
  std::string shapes = TidyShapes(event.shapes);
  if (shapes.empty()) return shapes;
  const bool values_matter = ContainsAny(event.name, {"attention", "convolution"});
  return Format("{0}{1}{2}{1}{3}", shapes, kArgumentSeparator, event.types,
                values_matter ? event.values : "");
}

class KinetoParser {
 public:
  explicit KinetoParser(JsonStream& stream) : stream_(stream) {
    trace.summary.source_type = "kineto";
  }

  Status Parse() {
    KW_TRY(const char first, stream_.Peek());
    if (first == '[') return ParseEvents();
    return stream_.ForMembers([&](const std::string& name) {
      if (name == "traceEvents") return ParseEvents();
      if (name == "deviceProperties" || name == "computeProperties") return ParseDevices();
      if (name == "distributedInfo") return ParseRank();
      if (name == "schemaVersion") is_pytorch = true;
      return stream_.Skip();
    });
  }

  // HIP's extended launches give their grids in threads, and PyTorch passes those on as they are.
  // So a grid of 4096 with a block of 256 means 16 blocks. A version that converts them shows by a
  // grid that is no multiple of its block, and then all are left alone.
  void CountGridsInBlocks() {
    std::ranges::sort(launches_in_threads_);
    const bool is_converted = std::ranges::any_of(trace.events, [&](const GpuEvent& event) {
      return event.grid_size % GridUnitsPerBlock(event) != 0;
    });
    if (is_converted) return;
    for (GpuEvent& event : trace.events) event.grid_size /= GridUnitsPerBlock(event);
  }

  // On ROCm only the launch call says how much LDS it added to the kernel's own.
  void AddLaunchLds() {
    std::ranges::sort(launch_lds_, {}, &LaunchLds::correlation);
    for (GpuEvent& event : trace.events) {
      const auto launches =
          std::ranges::equal_range(launch_lds_, event.correlation, {}, &LaunchLds::correlation);
      if (launches.size() != 1 || trace.sites[event.site].shared_bytes) continue;
      Site site = trace.sites[event.site];
      site.shared_bytes = launches.front().bytes;
      event.site = trace.sites.Add(site);
    }
  }

  Trace trace;
  bool is_pytorch = false;

 private:
  struct LaunchLds {
    Id correlation;
    uint32_t bytes;
  };

  // The block's size if the event's grid may be in threads, and otherwise 1.
  Id GridUnitsPerBlock(const GpuEvent& event) const {
    constexpr int64_t kLargestBlock = 1 << 16;
    if (event.grid_size == kNoId) return 1;
    if (!std::ranges::binary_search(launches_in_threads_, event.correlation)) return 1;
    const int64_t block_size = trace.sites[event.site].block_size.value_or(1);
    return static_cast<Id>(std::clamp<int64_t>(block_size, 1, kLargestBlock));
  }

  Status ParseEvents() {
    RawEvent event;
    return stream_.ForRecords([&](JsonCursor& json) { ParseEvent(json, event); },
                              [&] { Add(event); });
  }

  Status ParseRank() {
    return stream_.Parse([&](JsonCursor& json) {
      json.ForMembers([&](std::string_view key) {
        const Count value = Amount(json.Raw());
        if (key == "rank") trace.summary.rank = value;
        if (key == "world_size") trace.summary.world_size = value;
      });
    });
  }

  Status ParseDevices() {
    std::map<std::string_view, std::string_view> members;
    const auto parse = [&](JsonCursor& json) {
      members.clear();
      json.ForMembers([&](std::string_view key) { members[key] = json.Raw(); });
    };
    int64_t position = 0;
    return stream_.ForItems([&]() -> Status {
      KW_CHECK(stream_.Parse(parse));
      DeviceInfo& device = trace.devices[Whole(members["id"]).value_or(position)];
      ++position;
      device.name = UnescapeJson(members["name"]);
      const bool is_amd = ContainsAny(device.name, {"AMD", "Radeon", "Instinct"}) ||
                          members["warpSize"] == "64" ||
                          members.contains("maxSharedMemoryPerMultiProcessor");
      const Count major =
          Amount(members.contains("major") ? members["major"] : members["computeMajor"]);
      const Count minor =
          Amount(members.contains("minor") ? members["minor"] : members["computeMinor"]);
      // Other makers' devices, such as Intel's, have no compute capability.
      if (is_amd || major) trace.summary.vendor = is_amd ? Vendor::kAmd : Vendor::kNvidia;
      // On ROCm they are the start of the target's name: 9 and 4 may be any of gfx940 to gfx942.
      if (major && minor)
        device.architecture =
            is_amd ? Format("gfx{}{}x", *major, *minor) : Format("sm_{}{}", *major, *minor);
      return {};
    });
  }

  // Old traces name a thread "stream 7", or give its number as text. A name with no number gets
  // a negative one of its own.
  int64_t NumberOf(std::string_view id) {
    if (const Count number = Whole(id.substr(id.rfind(' ') + 1))) return *number;
    return -1 - int64_t{trace.texts.Add(id)};
  }

  void Add(const RawEvent& event) {
    const EventKind kind = KindOf(event);
    if (kind != EventKind::kUnused) is_pytorch = true;
    switch (kind) {
      case EventKind::kKernel:
        return AddGpuWork(event, Work::kKernel);
      case EventKind::kCopy:
        return AddGpuWork(event, Work::kCopy);
      case EventKind::kRuntimeCall:
        return AddRuntimeCall(event);
      case EventKind::kOperator:
        return AddOperator(event);
      case EventKind::kUnused:
        return trace.skipped.Add(SkipKind::kUnusedTraceEvent);
    }
  }

  HostThread ThreadOf(const RawEvent& event) {
    return {.process = NumberOf(event.process), .thread = NumberOf(event.thread)};
  }

  void AddGpuWork(const RawEvent& event, Work work) {
    // A GPU's track is drawn as a process, and a stream's as its thread.
    const Site site{.name = trace.texts.Add(WithoutDescriptorSuffix(UnescapeJson(event.name))),
                    .work = work,
                    .device = NumberOf(event.device.empty() ? event.process : event.device),
                    .stream = NumberOf(event.stream.empty() ? event.thread : event.stream),
                    .block_size = VolumeOfList(event.block),
                    .registers = Amount(event.registers),
                    .shared_bytes = Amount(event.shared)};
    const Times times = TimesOf(event);
    trace.AddGpuEvent(site, times.start, times.end, VolumeOfList(event.grid),
                      Whole(event.correlation), Whole(event.external_id));
  }

  void AddRuntimeCall(const RawEvent& event) {
    if (!trace.summary.vendor)
      trace.summary.vendor = event.name.starts_with("hip") ? Vendor::kAmd : Vendor::kNvidia;
    const Count correlation = Whole(event.correlation);
    if (IsOneOf(event.name, {"hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"}))
      launches_in_threads_.push_back(IdOf(correlation));
    if (const Count lds = Amount(event.shared); KnownAbove(lds, 0) && KnownAbove(correlation, 0))
      launch_lds_.push_back(
          {.correlation = IdOf(correlation), .bytes = static_cast<uint32_t>(*lds)});
    const Times times = TimesOf(event);
    trace.AddCall(ThreadOf(event), times.start, times.end, correlation);
  }

  void AddOperator(const RawEvent& event) {
    const Times times = TimesOf(event);
    trace.AddRange(ThreadOf(event), times.start, times.end, UnescapeJson(event.name),
                   ArgumentsOf(event), Whole(event.external_id));
  }

  JsonStream& stream_;
  std::vector<Id> launches_in_threads_;  // Their correlations.
  std::vector<LaunchLds> launch_lds_;
};

bool Probe(const Input& input) {
  const std::string_view head = Trim(Head(input.bytes()));
  if (head.starts_with('[')) return Contains(head, "\"ph\"") && Contains(head, "\"ts\"");
  return head.starts_with('{') &&
         (Contains(head, "\"traceEvents\"") ||
          (Contains(head, "\"schemaVersion\"") &&
           ContainsAny(head, {"\"deviceProperties\"", "\"distributedInfo\""})));
}

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  JsonStream stream = OpenJson(input, options);
  KinetoParser parser(stream);
  Status status = stream.Finish(parser.Parse());
  if (stream.is_corrupt()) return status;
  // Compilers and browsers write this format too.
  if (!parser.is_pytorch) {
    if (!input.named_by_user && !stream.has_overlong_value()) return {};
    KW_CHECK(status);
    return Fail(
        "it is a Chrome trace, but has no GPU work or operators of PyTorch's profiler. From "
        "rocprof, analyze its CSV or database");
  }
  parser.CountGridsInBlocks();
  parser.AddLaunchLds();
  ReportLostRecords(stream, parser.trace, contents);
  return AddTimeline(parser.trace, status, input, options, contents);
}

}  // namespace

constexpr Reader kKinetoReader{.reads_text = true, .probe = Probe, .read = Read, .streams = true};

}  // namespace kw
