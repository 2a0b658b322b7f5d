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

using Column = CsvReader::Column;

std::optional<CsvReader> FindTable(std::string_view text) {
  return CsvReader::Find(text, Head(text).size(), "end", [](const CsvReader& table) {
    return table.Named({"starttimestamp", "beginns"}) && table.Named({"endtimestamp", "endns"}) &&
           ((table.Named({"kernelname"}) && table.Named({"agentid", "gpuid"})) ||
            (table.Named({"correlationid"}) && table.Named({"direction", "domain"})));
  });
}

class TableReader {
 public:
  TableReader(const Input& input, const ReadOptions& options, Contents& contents)
      : input_(input),
        options_(options),
        contents_(contents),
        agents_(input.file_path, contents.problems) {
    trace_.summary.source_type = "rocprof_csv";
    trace_.summary.vendor = Vendor::kAmd;
  }

  Status Read() {
    const Status status = ReadTable(input_.data, /*is_companion=*/false);
    nameless_.Report(contents_.problems);
    if (trace_.events.empty() && !rounded_.empty())
      return Fail(
          "its timestamps were rounded to '{}', as a spreadsheet does, so they give no durations",
          rounded_);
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
    const Status status = ReadTextFile(path).and_then(
        [&](const Blob& text) { return ReadTable(text, /*is_companion=*/true); });
    if (!status)
      contents_.problems.push_back(
          Format("{} beside it: {}", FileNameOf(path), status.error().message));
    trace_.summary.companion_files.push_back(path);
    if (const int64_t strays = std::exchange(strays_, 0))
      trace_.summary.notes.push_back(
          Format("{} of {} left out: over an hour from any kernel, and so from another run.",
                 Counted(strays, "record"), FileNameOf(path)));
  }

  Status ReadTable(const Blob& text, bool is_companion) {
    constexpr int64_t kHour = int64_t{3600} * 1'000'000'000;
    std::optional<CsvReader> row = FindTable(text.bytes());
    if (!row) return Fail("it has no headings of a trace");
    const DispatchColumns columns(*row);
    const Others others{row->Named({"correlationid"}),   row->Named({"queueid", "streamid"}),
                        row->Named({"threadid", "tid"}), row->Named({"domain"}),
                        row->Named({"function"}),        row->Named({"direction"}),
                        row->Named({"sourceagentid"}),   row->Named({"destinationagentid"})};
    for (size_t released = 0;;) {
      KW_TRY(const bool more, row->Next());
      if (!more) return {};
      if (row->cell_count() < row->headings().size())
        return Fail("line {}: cut: the row is incomplete", row->line());
      if (columns.name && (*row)[columns.name].empty()) {
        nameless_.Add(*row);
        continue;
      }
      const Count start = ParseWhole((*row)[columns.start]);
      if (!start && Contains(Lowercase((*row)[columns.start]), "e+"))
        rounded_ = (*row)[columns.start];
      if (!is_companion && start >= 0) {
        first_ = std::min(first_, *start);
        last_ = std::max(last_, *start);
      }
      if (is_companion && start >= 0 && (*start < first_ - kHour || *start - kHour > last_))
        ++strays_;
      else
        AddRow(*row, columns, others, start);
      ShowProgress(text, *row, released);
    }
  }

  void ShowProgress(const Blob& text, const CsvReader& row, size_t& released) const {
    if (row.line() % 4096 != 0) return;
    const size_t done = text.bytes().size() - row.bytes_left();
    text.ReleaseBefore(done, released);
    if (options_.progress)
      options_.progress(input_.file_path,
                        static_cast<double>(done) / static_cast<double>(text.bytes().size()));
  }

  struct Others {
    Column correlation, stream, thread, domain, function, direction, source, destination;
  };

  void AddRow(const CsvReader& row, const DispatchColumns& columns, const Others& others,
              Count start) {
    const Count end = ParseWhole(row[columns.end]);
    const Count correlation = ParseWhole(row[others.correlation]);
    if (others.domain) {
      // One run's files are of one process, and the kernel trace does not name it.
      const HostThread thread{.thread = ParseWhole(row[others.thread]).value_or(0)};
      if (Contains(row[others.domain], "MARKER"))
        trace_.AddRange(thread, start, end, row[others.function]);
      else
        trace_.AddCall(thread, start, end, correlation);
      return;
    }
    const bool is_copy = !columns.name;
    std::string_view agent = row[columns.agent];
    if (is_copy)
      agent = row[row[others.direction].ends_with("TO_HOST") ? others.source : others.destination];
    Site site{.name = trace_.texts.Add(is_copy ? row[others.direction]
                                               : WithoutDescriptorSuffix(row[columns.name])),
              .work = is_copy ? Work::kCopy : Work::kKernel,
              .device = AgentNumber(agent).value_or(0),
              .stream = ParseWhole(row[others.stream]).value_or(0)};
    if (!is_copy) {
      site.block_size = columns.BlockSize(row);
      site.registers = columns.Registers(row);
      site.shared_bytes = AsAmount(ParseWhole(row[columns.lds]));
    }
    if (!trace_.devices.contains(site.device))
      trace_.devices[site.device] = {agents_.Find(agent).name, agents_.Find(agent).architecture};
    trace_.AddGpuEvent(site, start, end, columns.GridSize(row), correlation);
  }

  const Input& input_;
  const ReadOptions& options_;
  Contents& contents_;
  AmdAgents agents_;
  Trace trace_;
  NamelessRows nameless_;
  int64_t first_ = INT64_MAX;
  int64_t last_ = 0;
  int64_t strays_ = 0;
  std::string rounded_;
};

bool Probe(const Input& input) { return FindTable(input.bytes()).has_value(); }

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  return TableReader(input, options, contents).Read();
}

}  // namespace

constexpr Reader kRocprofCsvReader{true, Probe, Read};

}  // namespace kw
