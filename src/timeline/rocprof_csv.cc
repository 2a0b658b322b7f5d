// rocprofv3 writes a CSV file for each kind of record, so a kernel trace is read together with the
// API calls, copies and markers beside it. Legacy rocprof's results.csv has the same shape.
#include <algorithm>

#include "input/rocprof/files.h"
#include "model/kernel_names.h"
#include "support/files.h"
#include "support/number_format.h"
#include "timeline/readers.h"

namespace kw {
namespace {

bool HasTraceHeadings(const CsvReader& table) {
  const bool has_times =
      table.Named({"starttimestamp", "beginns"}) && table.Named({"endtimestamp", "endns"});
  const bool has_kernels = table.Named({"kernelname"}) && table.Named({"agentid", "gpuid"});
  const bool has_copies_or_calls =
      table.Named({"correlationid"}) && table.Named({"direction", "domain"});
  return has_times && (has_kernels || has_copies_or_calls);
}

std::optional<CsvReader> FindTable(std::string_view text) {
  return CsvReader::Find(text, Head(text).size(), "end", HasTraceHeadings);
}

// A table of calls or markers has `domain`, one of kernels has `name`, and one of copies neither.
struct TraceColumns : DispatchColumns {
  explicit TraceColumns(const CsvReader& table)
      : DispatchColumns(table),
        correlation(table.Named({"correlationid"})),
        stream(table.Named({"queueid", "streamid"})),
        thread(table.Named({"threadid", "tid"})),
        domain(table.Named({"domain"})),
        function(table.Named({"function"})),
        direction(table.Named({"direction"})),
        source(table.Named({"sourceagentid"})),
        destination(table.Named({"destinationagentid"})) {}

  Column correlation, stream, thread, domain, function, direction, source, destination;
};

class TableReader {
 public:
  TableReader(const Input& input, const ReadOptions& options, Contents& contents)
      : input_(input),
        options_(options),
        contents_(contents),
        agents_(input.file_path, contents.problems),
        screen_(trace_.skipped, /*consequence=*/"") {
    trace_.summary.source_type = "rocprof_csv";
    trace_.summary.vendor = Vendor::kAmd;
  }

  Status Read() {
    const Status status = ReadTable(input_.data, /*is_companion=*/false);
    screen_.ReportNamelessRows(contents_.problems);
    if (trace_.events.empty() && !rounded_timestamp_.empty()) {
      contents_.skipped.Add(trace_.skipped);
      return Fail(
          "its timestamps were rounded to '{}', as a spreadsheet does, so they give no durations",
          rounded_timestamp_);
    }
    if (input_.file_path.ends_with("kernel_trace.csv") && !trace_.events.empty()) {
      for (const std::string_view table :
           {"hip_api_trace", "memory_copy_trace", "marker_api_trace"})
        ReadCompanion(RocprofSibling(input_.file_path, table));
    }
    return AddTimeline(trace_, status, input_, options_, contents_);
  }

 private:
  void ReadCompanion(const std::string& path) {
    if (!IsRegularFile(path)) return;
    const int64_t earlier_strays = trace_.skipped[SkipKind::kRecordOfAnotherRun];
    const Status status = ReadTextFile(path).and_then(
        [&](const Blob& text) { return ReadTable(text, /*is_companion=*/true); });
    if (!status)
      contents_.problems.push_back(
          Format("{} beside it: {}", FileNameOf(path), status.error().message));
    trace_.summary.companion_files.push_back(path);
    const int64_t strays = trace_.skipped[SkipKind::kRecordOfAnotherRun] - earlier_strays;
    if (strays > 0)
      trace_.summary.notes.push_back(
          Format("{} of {} left out: over an hour from any kernel, and so from another run.",
                 Counted(strays, "record"), FileNameOf(path)));
  }

  Status ReadTable(const Blob& text, bool is_companion) {
    std::optional<CsvReader> table = FindTable(text.bytes());
    if (!table) return Fail("it has no headings of a trace");
    Status status = ReadRows(text, *table, is_companion);
    screen_.Close(*table);
    return status;
  }

  Status ReadRows(const Blob& text, CsvReader& row, bool is_companion) {
    const TraceColumns columns(row);
    size_t released = 0;
    for (;;) {
      KW_TRY(const bool more, screen_.Next(row, columns.name));
      if (!more) return {};
      const Count start = ParseWhole(row[columns.start]);
      if (!start && Contains(Lowercase(row[columns.start]), "e+"))
        rounded_timestamp_ = row[columns.start];
      const bool has_start = start && *start >= 0;
      if (has_start && !is_companion) {
        first_start_ = std::min(first_start_, *start);
        last_start_ = std::max(last_start_, *start);
      }
      if (has_start && is_companion && IsFarFromKernels(*start))
        trace_.skipped.Add(SkipKind::kRecordOfAnotherRun);
      else if (columns.domain)
        AddHostRow(row, columns, start);
      else
        AddGpuRow(row, columns, start);
      ShowProgress(text, row, released);
    }
  }

  // A run that traces fewer kinds of record leaves an earlier run's other files in place.
  bool IsFarFromKernels(int64_t start) const {
    constexpr int64_t kHour = int64_t{3600} * 1'000'000'000;
    return start < first_start_ - kHour || start - kHour > last_start_;
  }

  void ShowProgress(const Blob& text, const CsvReader& row, size_t& released) const {
    constexpr int64_t kLinesPerReport = 4096;
    if (row.line() % kLinesPerReport != 0) return;
    const size_t done = text.bytes().size() - row.bytes_left();
    text.ReleaseBefore(done, released);
    if (options_.progress)
      options_.progress(input_.file_path,
                        static_cast<double>(done) / static_cast<double>(text.bytes().size()));
  }

  void AddHostRow(const CsvReader& row, const TraceColumns& columns, Count start) {
    const Count end = ParseWhole(row[columns.end]);
    // One run's files are of one process, and the kernel trace does not name it.
    const HostThread thread{.thread = ParseWhole(row[columns.thread]).value_or(0)};
    if (Contains(row[columns.domain], "MARKER"))
      trace_.AddRange(thread, start, end, row[columns.function]);
    else
      trace_.AddCall(thread, start, end, ParseWhole(row[columns.correlation]));
  }

  void AddGpuRow(const CsvReader& row, const TraceColumns& columns, Count start) {
    Site site{.stream = ParseWhole(row[columns.stream]).value_or(0)};
    std::string_view agent;
    if (columns.name) {
      agent = row[columns.agent];
      site.name = trace_.texts.Add(WithoutDescriptorSuffix(row[columns.name]));
      site.block_size = columns.BlockSize(row);
      site.registers = columns.Registers(row);
      site.shared_bytes = AsAmount(ParseWhole(row[columns.lds]));
    } else {
      const std::string_view direction = row[columns.direction];
      agent = row[direction.ends_with("TO_HOST") ? columns.source : columns.destination];
      site.name = trace_.texts.Add(direction);
      site.work = Work::kCopy;
    }
    site.device = AgentNumber(agent).value_or(0);
    if (!trace_.devices.contains(site.device)) {
      const AmdAgent& gpu = agents_.Find(agent);
      trace_.devices[site.device] = {.name = gpu.name, .architecture = gpu.architecture};
    }
    trace_.AddGpuEvent(site, start, ParseWhole(row[columns.end]), columns.GridSize(row),
                       ParseWhole(row[columns.correlation]));
  }

  const Input& input_;
  const ReadOptions& options_;
  Contents& contents_;
  AmdAgents agents_;
  Trace trace_;
  RowScreen screen_;
  int64_t first_start_ = INT64_MAX;  // Among the rows of the file itself.
  int64_t last_start_ = 0;
  std::string rounded_timestamp_;  // An example, such as "1.7E+15".
};

bool Probe(const Input& input) { return FindTable(input.bytes()).has_value(); }

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  return TableReader(input, options, contents).Read();
}

}  // namespace

constexpr Reader kRocprofCsvReader{.reads_text = true, .probe = Probe, .read = Read};

}  // namespace kw
