// Nsight Systems, rocprofv3 (rocpd) and legacy rocprof all write SQLite, and only the tables tell
// them apart. Tables and columns come and go between versions, so most are optional.
#include "input/rocprof/files.h"
#include "input/rocprof/passes.h"
#include "model/kernel_names.h"
#include "support/database.h"
#include "support/files.h"
#include "support/json.h"
#include "timeline/readers.h"

namespace kw {
namespace {

using Row = Database::Row;
using Names = std::initializer_list<std::string_view>;

std::array<Count, 3> Sizes(const Row& row, int first) {
  return {row.Integer(first), row.Integer(first + 1).value_or(1),
          row.Integer(first + 2).value_or(1)};
}

// The sum of two columns, of which the second may be missing.
Count Amount(const Row& row, int first, int second) {
  const Count amount = row.Integer(first);
  const int64_t more = row.Integer(second).value_or(0);
  return amount >= 0 && amount <= UINT32_MAX && more >= 0 && more <= UINT32_MAX
             ? Count(*amount + more)
             : std::nullopt;
}

class TraceDatabase {
 public:
  explicit TraceDatabase(const Database& database) : database_(database) {}

  void ReadNsightSystems() {
    trace.summary.source_type = "nsys";
    trace.summary.vendor = Vendor::kNvidia;
    Select("StringIds", {{"id"}, {"value"}},
           [&](const Row& row) { strings_[row.Integer(0).value_or(-1)] = row.Text(1); });
    ReadCudaDevices();
    ReadCudaKernels();
    for (const std::string_view table :
         {"CUPTI_ACTIVITY_KIND_MEMCPY", "CUPTI_ACTIVITY_KIND_MEMSET"}) {
      Select(
          table, {{"start"}, {"end"}, {"deviceId"}, {"streamId"}, {"globalPid"}, {"correlationId"}},
          [&](const Row& row) {
            Site site = CudaSite(row);
            site.name = trace.texts.Add(table.ends_with("MEMCPY") ? "memory copy" : "memory fill");
            site.work = Work::kCopy;
            trace.AddGpuEvent(site, row.Integer(0), row.Integer(1), {}, row.Integer(5));
          });
    }
    Select("CUPTI_ACTIVITY_KIND_RUNTIME", {{"start"}, {"end"}, {"globalTid"}, {"correlationId"}},
           [&](const Row& row) {
             trace.AddCall(CudaThread(row.Integer(2)), row.Integer(0), row.Integer(1),
                           row.Integer(3));
           });
    Select("NVTX_EVENTS", {{"start"}, {"end"}, {"globalTid"}, {"text"}, {"textId"}},
           [&](const Row& row) { AddNvtxRange(row); });
    ReadCudaGraphs();
  }

  // The views are rocpd's stable interface; the tables under them change with its schema.
  void ReadRocpd() {
    trace.summary.source_type = "rocpd";
    trace.summary.vendor = Vendor::kAmd;
    Select("rocpd_info_agent", {{"absolute_index"}, {"product_name"}, {"name"}},
           [&](const Row& row) {
             if (row.Text(2).starts_with("gfx"))
               trace.devices[row.Integer(0).value_or(0)] = {std::string(row.Text(1)),
                                                            std::string(row.Text(2))};
           });
    ReadAmdKernels("kernels");
    Select("memory_copies",
           {{"start"},
            {"end"},
            {"name"},
            {"pid"},
            {"stack_id"},
            {"dst_agent_type"},
            {"dst_agent_abs_index", "dst_agent_absolute_index"},
            {"src_agent_abs_index", "src_agent_absolute_index"}},
           [&](const Row& row) {
             trace.AddGpuEvent({.name = trace.texts.Add(row.Text(2)),
                                .work = Work::kCopy,
                                .device = row.Integer(row.Text(5) == "GPU" ? 6 : 7).value_or(0),
                                .process = row.Integer(3)},
                               row.Integer(0), row.Integer(1), {}, row.Integer(4));
           });
    Select(
        "regions",
        {{"start"}, {"end"}, {"name"}, {"pid"}, {"tid"}, {"stack_id"}, {"category"}, {"extdata"}},
        [&](const Row& row) {
          const HostThread thread{row.Integer(3).value_or(0), row.Integer(4).value_or(0)};
          if (!Contains(row.Text(6), "MARKER"))
            return trace.AddCall(thread, row.Integer(0), row.Integer(1), row.Integer(5));
          // A marker is named for the function that made it, and has its text apart.
          const Value more = ParseJson(row.Text(7)).value_or(Value());
          trace.AddRange(thread, row.Integer(0), row.Integer(1),
                         more["message"].is_text() ? more["message"].text() : row.Text(2));
        });
  }

  void ReadLegacyRocprof() {
    trace.summary.source_type = "rocprof_db";
    trace.summary.vendor = Vendor::kAmd;
    ReadAmdKernels("KERN");
  }

  Trace trace;
  Status status;  // The first failure. The other tables are still read.

 private:
  void Select(std::string_view table, std::initializer_list<Names> columns,
              const std::function<void(const Row&)>& visit) {
    if (!database_.Has(table)) return;
    std::vector<std::string> chosen;
    for (const Names names : columns) chosen.push_back(database_.ColumnOrNull(table, names));
    const Status read =
        database_.Query(Format("SELECT {} FROM {}", Join(chosen, ", "), table), visit);
    if (!read && status) status = FailIn(read.error(), "table {}", table);
  }

  // A global id has the process in bits 24 to 47, and the thread below.
  static HostThread CudaThread(Count global_id) {
    return {global_id.value_or(0) >> 24, global_id.value_or(0) & 0xffffff};
  }

  // From a row that starts with start, end, deviceId, streamId and globalPid.
  Site CudaSite(const Row& row) const {
    const int64_t process = CudaThread(row.Integer(4)).process;
    const int64_t device = row.Integer(2).value_or(0);
    const auto physical = gpu_ids_.find({process & 0xffffff, device});
    return {.device = physical != gpu_ids_.end() ? physical->second : device,
            .stream = row.Integer(3).value_or(0),
            .process = row.Integer(4) ? Count(process) : std::nullopt};
  }

  // Under CUDA_VISIBLE_DEVICES every process may call its own GPU device 0.
  void ReadCudaDevices() {
    Select("TARGET_INFO_CUDA_DEVICE", {{"pid"}, {"cudaId"}, {"gpuId"}}, [&](const Row& row) {
      if (row.Integer(0) && row.Integer(1) && row.Integer(2))
        gpu_ids_[{*row.Integer(0), *row.Integer(1)}] = *row.Integer(2);
    });
    Select("TARGET_INFO_GPU", {{"id"}, {"name"}, {"computeMajor"}, {"computeMinor"}, {"cuDevice"}},
           [&](const Row& row) {
             const int64_t id = row.Integer(gpu_ids_.empty() && row.Integer(4) ? 4 : 0).value_or(0);
             trace.devices[id] = {
                 std::string(row.Text(1)),
                 row.Integer(2) > 0 ? Format("sm_{}{}", row.Text(2), row.Text(3)) : ""};
           });
  }

  std::string_view StringAt(const Row& row, int column) const {
    const auto found = strings_.find(row.Integer(column).value_or(-1));
    return found == strings_.end() ? std::string_view() : found->second;
  }

  void ReadCudaKernels() {
    Select("CUPTI_ACTIVITY_KIND_KERNEL",
           {{"start"},
            {"end"},
            {"deviceId"},
            {"streamId"},
            {"globalPid"},
            {"correlationId"},
            {"demangledName"},
            {"shortName"},
            {"mangledName"},
            {"gridX"},
            {"gridY"},
            {"gridZ"},
            {"blockX"},
            {"blockY"},
            {"blockZ"},
            {"registersPerThread"},
            {"staticSharedMemory"},
            {"dynamicSharedMemory"}},
           [&](const Row& row) {
             Site site = CudaSite(row);
             const std::string_view name = StringAt(row, StringAt(row, 6).empty() ? 7 : 6);
             site.name = trace.texts.Add(
                 name.empty() ? Format("(kernel {}, whose name is missing)", row.Text(6)) : name);
             site.mangled_name = trace.texts.Add(StringAt(row, 8));
             site.block_size = WorkgroupCount(Sizes(row, 12), {1, 1, 1});
             if (row.Integer(15) > 0 && row.Integer(15) <= UINT32_MAX)
               site.registers = row.Integer(15);
             site.shared_bytes = Amount(row, 16, 17);
             trace.AddGpuEvent(site, row.Integer(0), row.Integer(1),
                               WorkgroupCount(Sizes(row, 9), {1, 1, 1}), row.Integer(5));
           });
  }

  // By default Nsight Systems records a graph's launch, and not the kernels in it.
  void ReadCudaGraphs() {
    int64_t graphs = 0;
    Select("CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
           {{"start"}, {"end"}, {"deviceId"}, {"streamId"}, {"globalPid"}, {"correlationId"}},
           [&](const Row& row) {
             Site site = CudaSite(row);
             site.name = trace.texts.Add("CUDA graph");
             site.work = Work::kGraph;
             trace.AddGpuEvent(site, row.Integer(0), row.Integer(1), {}, row.Integer(5));
             ++graphs;
           });
    if (graphs > 0)
      trace.summary.notes.push_back(Format(
          "{} traced as a whole. That time counts as a device's compute, but its kernels are "
          "missing from the kernel time. Profile with --cuda-graph-trace=node.",
          Counted(graphs, "CUDA graph launch was", "CUDA graph launches were")));
  }

  // PyTorch writes "aten::mm, seq = 5, op_id = 9, sizes = [[4, 8], [8, 2]], input_op_ids = [...]".
  void AddNvtxRange(const Row& row) {
    const std::string_view text = row.Text(3).empty() ? StringAt(row, 4) : row.Text(3);
    if (text.empty()) return;
    trace.AddRange(CudaThread(row.Integer(2)), row.Integer(0), row.Integer(1),
                   Before(Before(Before(text, ", seq = "), ", op_id = "), ", sizes = "),
                   Before(After(text, ", sizes = "), ", input_op_ids"));
  }

  void ReadAmdKernels(std::string_view table) {
    Select(table,
           {{"start", "BeginNs"},
            {"end", "EndNs"},
            {"KernelName", "name"},
            {"agent_abs_index", "agent_absolute_index", "gpu-id"},
            {"queue_id", "queue-id"},
            {"pid"},
            {"stack_id"},
            {"grid_x", "grd"},
            {"grid_y"},
            {"grid_z"},
            {"workgroup_x", "wgr"},
            {"workgroup_y"},
            {"workgroup_z"},
            {"vgpr_count", "arch_vgpr_count", "arch_vgpr", "vgpr"},
            {"accum_vgpr_count", "accum_vgpr"},
            {"lds_size", "lds"}},
           [&](const Row& row) {
             std::string_view name = row.Text(2);
             // Legacy rocprof keeps the quotes of its CSV.
             if (name.size() > 1 && name.ends_with('"') && Consume(name, "\""))
               name.remove_suffix(1);

             const Site site{.name = trace.texts.Add(WithoutDescriptorSuffix(name)),
                             .device = row.Integer(3).value_or(0),
                             .stream = row.Integer(4).value_or(0),
                             .process = row.Integer(5),
                             .block_size = WorkgroupCount(Sizes(row, 10), {1, 1, 1}),
                             .registers = Amount(row, 13, 14),
                             .shared_bytes = AsAmount(row.Integer(15))};
             trace.AddGpuEvent(site, row.Integer(0), row.Integer(1),
                               WorkgroupCount(Sizes(row, 7), Sizes(row, 10)), row.Integer(6));
           });
  }

  const Database& database_;
  std::unordered_map<int64_t, std::string> strings_;
  std::map<std::pair<int64_t, int64_t>, int64_t> gpu_ids_;  // By process and its own device number.
};

}  // namespace

Status ReadTraceDatabase(const Input& input, const ReadOptions& options,
                         RocpdCounterReader read_counters, Contents& contents) {
  KW_TRY(const Database database, Database::Open(input.data));
  TraceDatabase reader(database);
  if (database.IsCut())
    reader.status = Fail("cut: the database ends at byte {}", input.bytes().size());
  if (database.Has("StringIds")) {
    reader.ReadNsightSystems();
  } else if (database.Has("rocpd_kernel_dispatch")) {
    if (!database.Has("kernels"))
      return Fail(
          "this rocpd database lacks its `kernels` view; run `rocpd convert -f csv -i FILE`, and "
          "analyze the CSV");
    reader.ReadRocpd();
    if (HoldsCounters(database)) {
      const Status counted = read_counters(database, input.file_path, options, contents);
      if (!counted) contents.problems.push_back(counted.error().message);
    }
  } else if (database.Has("KERN")) {
    reader.ReadLegacyRocprof();
  } else if (database.Has("compute_workload")) {
    return Fail(
        "this is rocprof-compute's analysis database, which holds its results and not the "
        "counters. Analyze the workload folder that it was made from, with pmc_perf.csv and "
        "sysinfo.csv");
  } else {
    if (!input.named_by_user) return {};
    KW_CHECK(reader.status);
    return Fail(
        "this SQLite database has none of the tables of Nsight Systems, rocpd or legacy rocprof's "
        "kernel trace");
  }
  if (const Result<Blob> log =
          IsRegularFile(input.file_path + "-wal") ? ReadFile(input.file_path + "-wal") : Blob();
      log && !log->bytes().empty())
    contents.problems.emplace_back(
        "its write-ahead log holds changes that are not read, because reading it would change the "
        "files. Run `sqlite3 FILE 'PRAGMA wal_checkpoint'` first");
  return AddTimeline(reader.trace, reader.status, input, options, contents);
}

}  // namespace kw
