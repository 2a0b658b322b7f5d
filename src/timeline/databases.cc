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
using Dimensions = std::array<int, 3>;  // The columns for x, y and z.

std::array<Count, 3> Sizes(const Row& row, const Dimensions& columns) {
  return {row.Integer(columns[0]), row.Integer(columns[1]).value_or(1),
          row.Integer(columns[2]).value_or(1)};
}

bool FitsIn32Bits(int64_t amount) { return amount >= 0 && amount <= UINT32_MAX; }

// The sum of two columns, of which the second may be missing.
Count SumOf(const Row& row, int first, int second) {
  const Count amount = row.Integer(first);
  const int64_t more = row.Integer(second).value_or(0);
  if (!amount || !FitsIn32Bits(*amount) || !FitsIn32Bits(more)) return std::nullopt;
  return *amount + more;
}

// A trace that is being filled from a database's tables.
struct TraceTables {
  // Does nothing if the table is absent.
  void Read(const ColumnChoice& table, const std::function<void(const Row&)>& visit) {
    if (!table.exists()) return;
    Status read = table.ForEachRow(visit);
    if (status) status = std::move(read);
  }

  const Database& database;
  Trace trace;
  Status status;  // The first failure. The other tables are still read.
};

class NsightSystemsReader {
 public:
  explicit NsightSystemsReader(TraceTables& tables) : tables_(tables), trace_(tables.trace) {}

  void Read() {
    trace_.summary.source_type = "nsys";
    trace_.summary.vendor = Vendor::kNvidia;
    ReadStrings();
    ReadDeviceNumbers();
    ReadGpus();
    ReadKernels();
    ReadOtherWork("CUPTI_ACTIVITY_KIND_MEMCPY", "memory copy", Work::kCopy);
    ReadOtherWork("CUPTI_ACTIVITY_KIND_MEMSET", "memory fill", Work::kCopy);
    ReadRuntimeCalls();
    ReadNvtxRanges();
    ReadGraphs();
  }

 private:
  // A global id has the process in bits 24 to 47, and the thread below.
  static constexpr int kIdBits = 24;
  static constexpr int64_t kIdMask = (int64_t{1} << kIdBits) - 1;

  // Those that every table of GPU work has.
  struct WorkColumns {
    explicit WorkColumns(ColumnChoice& table)
        : start(table.Column({"start"})),
          end(table.Column({"end"})),
          device(table.Column({"deviceId"})),
          stream(table.Column({"streamId"})),
          global_id(table.Column({"globalPid"})),
          correlation(table.Column({"correlationId"})) {}

    int start, end, device, stream, global_id, correlation;
  };

  static HostThread ThreadOf(Count global_id) {
    const int64_t id = global_id.value_or(0);
    return {.process = id >> kIdBits, .thread = id & kIdMask};
  }

  Site SiteOf(const Row& row, const WorkColumns& columns) const {
    const Count global_id = row.Integer(columns.global_id);
    const int64_t process = ThreadOf(global_id).process;
    Site site{.device = row.Integer(columns.device).value_or(0),
              .stream = row.Integer(columns.stream).value_or(0)};
    if (global_id) site.process = process;
    const auto physical = gpu_ids_.find({process & kIdMask, site.device});
    if (physical != gpu_ids_.end()) site.device = physical->second;
    return site;
  }

  // Most texts are kept once, in StringIds, and other tables hold their ids.
  std::string_view StringAt(const Row& row, int column) const {
    const auto found = strings_.find(row.Integer(column).value_or(-1));
    return found == strings_.end() ? std::string_view() : found->second;
  }

  void ReadStrings() {
    ColumnChoice table(tables_.database, "StringIds");
    const int id = table.Column({"id"});
    const int text = table.Column({"value"});
    tables_.Read(table,
                 [&](const Row& row) { strings_[row.Integer(id).value_or(-1)] = row.Text(text); });
  }

  // Under CUDA_VISIBLE_DEVICES every process may call its own GPU device 0.
  void ReadDeviceNumbers() {
    ColumnChoice table(tables_.database, "TARGET_INFO_CUDA_DEVICE");
    const int process = table.Column({"pid"});
    const int device = table.Column({"cudaId"});
    const int gpu = table.Column({"gpuId"});
    tables_.Read(table, [&](const Row& row) {
      if (row.Integer(process) && row.Integer(device) && row.Integer(gpu))
        gpu_ids_[{*row.Integer(process), *row.Integer(device)}] = *row.Integer(gpu);
    });
  }

  void ReadGpus() {
    ColumnChoice table(tables_.database, "TARGET_INFO_GPU");
    const int gpu = table.Column({"id"});
    const int name = table.Column({"name"});
    const int major = table.Column({"computeMajor"});
    const int minor = table.Column({"computeMinor"});
    const int cuda_device = table.Column({"cuDevice"});
    tables_.Read(table, [&](const Row& row) {
      // With no table of device numbers, events keep CUDA's own.
      const bool goes_by_cuda_number = gpu_ids_.empty() && row.Integer(cuda_device);
      const int64_t id = row.Integer(goes_by_cuda_number ? cuda_device : gpu).value_or(0);
      DeviceInfo device{.name = std::string(row.Text(name))};
      if (KnownAbove(row.Integer(major), 0))
        device.architecture = Format("sm_{}{}", row.Text(major), row.Text(minor));
      trace_.devices[id] = std::move(device);
    });
  }

  void ReadKernels() {
    ColumnChoice table(tables_.database, "CUPTI_ACTIVITY_KIND_KERNEL");
    const WorkColumns work(table);
    const int full_name = table.Column({"demangledName"});
    const int short_name = table.Column({"shortName"});
    const int mangled_name = table.Column({"mangledName"});
    const Dimensions grid{table.Column({"gridX"}), table.Column({"gridY"}),
                          table.Column({"gridZ"})};
    const Dimensions block{table.Column({"blockX"}), table.Column({"blockY"}),
                           table.Column({"blockZ"})};
    const int registers = table.Column({"registersPerThread"});
    const int static_shared = table.Column({"staticSharedMemory"});
    const int dynamic_shared = table.Column({"dynamicSharedMemory"});
    tables_.Read(table, [&](const Row& row) {
      Site site = SiteOf(row, work);
      std::string_view name = StringAt(row, full_name);
      if (name.empty()) name = StringAt(row, short_name);
      if (name.empty())
        site.name =
            trace_.texts.Add(Format("(kernel {}, whose name is missing)", row.Text(full_name)));
      else
        site.name = trace_.texts.Add(name);
      site.mangled_name = trace_.texts.Add(StringAt(row, mangled_name));
      site.block_size = Volume(Sizes(row, block));
      if (const Count count = row.Integer(registers); KnownAbove(count, 0) && FitsIn32Bits(*count))
        site.registers = count;
      site.shared_bytes = SumOf(row, static_shared, dynamic_shared);
      trace_.AddGpuEvent(site, row.Integer(work.start), row.Integer(work.end),
                         Volume(Sizes(row, grid)), row.Integer(work.correlation));
    });
  }

  // For work that has no name or grid of its own. Returns the number of rows.
  int64_t ReadOtherWork(std::string_view table_name, std::string_view name, Work kind) {
    ColumnChoice table(tables_.database, table_name);
    const WorkColumns work(table);
    int64_t rows = 0;
    tables_.Read(table, [&](const Row& row) {
      Site site = SiteOf(row, work);
      site.name = trace_.texts.Add(name);
      site.work = kind;
      trace_.AddGpuEvent(site, row.Integer(work.start), row.Integer(work.end), /*grid_size=*/{},
                         row.Integer(work.correlation));
      ++rows;
    });
    return rows;
  }

  void ReadRuntimeCalls() {
    ColumnChoice table(tables_.database, "CUPTI_ACTIVITY_KIND_RUNTIME");
    const int start = table.Column({"start"});
    const int end = table.Column({"end"});
    const int global_id = table.Column({"globalTid"});
    const int correlation = table.Column({"correlationId"});
    tables_.Read(table, [&](const Row& row) {
      trace_.AddCall(ThreadOf(row.Integer(global_id)), row.Integer(start), row.Integer(end),
                     row.Integer(correlation));
    });
  }

  // PyTorch writes "aten::mm, seq = 5, op_id = 9, sizes = [[4, 8], [8, 2]], input_op_ids = [...]".
  void ReadNvtxRanges() {
    ColumnChoice table(tables_.database, "NVTX_EVENTS");
    const int start = table.Column({"start"});
    const int end = table.Column({"end"});
    const int global_id = table.Column({"globalTid"});
    const int own_text = table.Column({"text"});
    const int text_id = table.Column({"textId"});
    tables_.Read(table, [&](const Row& row) {
      std::string_view text = row.Text(own_text);
      if (text.empty()) text = StringAt(row, text_id);
      if (text.empty()) return trace_.skipped.Add(SkipKind::kNamelessRange);
      std::string_view name = text;
      for (const std::string_view detail : {", seq = ", ", op_id = ", ", sizes = "})
        name = Before(name, detail);
      const std::string_view shapes = Before(After(text, ", sizes = "), ", input_op_ids");
      trace_.AddRange(ThreadOf(row.Integer(global_id)), row.Integer(start), row.Integer(end), name,
                      shapes);
    });
  }

  // By default Nsight Systems records a graph's launch, and not the kernels in it.
  void ReadGraphs() {
    const int64_t graphs =
        ReadOtherWork("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "CUDA graph", Work::kGraph);
    if (graphs > 0)
      trace_.summary.notes.push_back(Format(
          "{} traced as a whole. That time counts as a device's compute, but its kernels are "
          "missing from the kernel time. Profile with --cuda-graph-trace=node.",
          Counted(graphs, "CUDA graph launch was", "CUDA graph launches were")));
  }

  TraceTables& tables_;
  Trace& trace_;
  std::unordered_map<int64_t, std::string> strings_;
  std::map<std::pair<int64_t, int64_t>, int64_t> gpu_ids_;  // By process and its own device number.
};

// Legacy rocprof keeps the quotes of its CSV.
std::string_view WithoutQuotes(std::string_view name) {
  const bool is_quoted = name.size() > 1 && name.starts_with('"') && name.ends_with('"');
  return is_quoted ? name.substr(1, name.size() - 2) : name;
}

// Of rocpd or legacy rocprof, which differ only in their names for the columns.
void ReadAmdKernels(std::string_view table_name, TraceTables& tables) {
  ColumnChoice table(tables.database, table_name);
  const int start = table.Column({"start", "BeginNs"});
  const int end = table.Column({"end", "EndNs"});
  const int name = table.Column({"KernelName", "name"});
  const int agent = table.Column({"agent_abs_index", "agent_absolute_index", "gpu-id"});
  const int queue = table.Column({"queue_id", "queue-id"});
  const int process = table.Column({"pid"});
  const int correlation = table.Column({"stack_id"});
  const Dimensions grid{table.Column({"grid_x", "grd"}), table.Column({"grid_y"}),
                        table.Column({"grid_z"})};
  const Dimensions workgroup{table.Column({"workgroup_x", "wgr"}), table.Column({"workgroup_y"}),
                             table.Column({"workgroup_z"})};
  const int vgprs = table.Column({"vgpr_count", "arch_vgpr_count", "arch_vgpr", "vgpr"});
  const int agprs = table.Column({"accum_vgpr_count", "accum_vgpr"});
  const int lds = table.Column({"lds_size", "lds"});
  Trace& trace = tables.trace;
  tables.Read(table, [&](const Row& row) {
    const std::array<Count, 3> workgroup_sizes = Sizes(row, workgroup);
    const Site site{.name = trace.texts.Add(WithoutDescriptorSuffix(WithoutQuotes(row.Text(name)))),
                    .device = row.Integer(agent).value_or(0),
                    .stream = row.Integer(queue).value_or(0),
                    .process = row.Integer(process),
                    .block_size = Volume(workgroup_sizes),
                    .registers = SumOf(row, vgprs, agprs),
                    .shared_bytes = AsAmount(row.Integer(lds))};
    trace.AddGpuEvent(site, row.Integer(start), row.Integer(end),
                      WorkgroupCount(Sizes(row, grid), workgroup_sizes), row.Integer(correlation));
  });
}

void ReadRocpdAgents(TraceTables& tables) {
  ColumnChoice table(tables.database, "rocpd_info_agent");
  const int id = table.Column({"absolute_index"});
  const int product = table.Column({"product_name"});
  const int architecture = table.Column({"name"});
  tables.Read(table, [&](const Row& row) {
    if (!row.Text(architecture).starts_with("gfx")) return;  // A CPU.
    tables.trace.devices[row.Integer(id).value_or(0)] = {
        .name = std::string(row.Text(product)),
        .architecture = std::string(row.Text(architecture))};
  });
}

void ReadRocpdCopies(TraceTables& tables) {
  ColumnChoice table(tables.database, "memory_copies");
  const int start = table.Column({"start"});
  const int end = table.Column({"end"});
  const int name = table.Column({"name"});
  const int process = table.Column({"pid"});
  const int correlation = table.Column({"stack_id"});
  const int destination_type = table.Column({"dst_agent_type"});
  const int destination = table.Column({"dst_agent_abs_index", "dst_agent_absolute_index"});
  const int source = table.Column({"src_agent_abs_index", "src_agent_absolute_index"});
  Trace& trace = tables.trace;
  tables.Read(table, [&](const Row& row) {
    const int gpu = row.Text(destination_type) == "GPU" ? destination : source;
    const Site site{.name = trace.texts.Add(row.Text(name)),
                    .work = Work::kCopy,
                    .device = row.Integer(gpu).value_or(0),
                    .process = row.Integer(process)};
    trace.AddGpuEvent(site, row.Integer(start), row.Integer(end), /*grid_size=*/{},
                      row.Integer(correlation));
  });
}

// A region is a runtime call or a ROCTx marker.
void ReadRocpdRegions(TraceTables& tables) {
  ColumnChoice table(tables.database, "regions");
  const int start = table.Column({"start"});
  const int end = table.Column({"end"});
  const int name = table.Column({"name"});
  const int process = table.Column({"pid"});
  const int thread_id = table.Column({"tid"});
  const int correlation = table.Column({"stack_id"});
  const int category = table.Column({"category"});
  const int details = table.Column({"extdata"});
  Trace& trace = tables.trace;
  tables.Read(table, [&](const Row& row) {
    const HostThread thread{.process = row.Integer(process).value_or(0),
                            .thread = row.Integer(thread_id).value_or(0)};
    if (!Contains(row.Text(category), "MARKER"))
      return trace.AddCall(thread, row.Integer(start), row.Integer(end), row.Integer(correlation));
    // A marker is named for the function that made it, and has its text apart.
    const Value marker = ParseJson(row.Text(details)).value_or(Value());
    const Value& text = marker["message"];
    trace.AddRange(thread, row.Integer(start), row.Integer(end),
                   text.is_text() ? text.text() : row.Text(name));
  });
}

// The views are rocpd's stable interface; the tables under them change with its schema.
void ReadRocpd(TraceTables& tables) {
  tables.trace.summary.source_type = "rocpd";
  tables.trace.summary.vendor = Vendor::kAmd;
  ReadRocpdAgents(tables);
  ReadAmdKernels("kernels", tables);
  ReadRocpdCopies(tables);
  ReadRocpdRegions(tables);
}

void ReadLegacyRocprof(TraceTables& tables) {
  tables.trace.summary.source_type = "rocprof_db";
  tables.trace.summary.vendor = Vendor::kAmd;
  ReadAmdKernels("KERN", tables);
}

bool HasWriteAheadLog(const std::string& database_path) {
  const std::string path = database_path + "-wal";
  if (!IsRegularFile(path)) return false;
  const Result<Blob> log = ReadFile(path);
  return log && !log->bytes().empty();
}

}  // namespace

Status ReadTraceDatabase(const Input& input, const ReadOptions& options,
                         RocpdCounterReader read_counters, Contents& contents) {
  KW_TRY(const Database database, Database::Open(input.data));
  TraceTables tables{.database = database};
  if (database.IsCut())
    tables.status = Fail("cut: the database ends at byte {}", input.bytes().size());
  if (database.Has("StringIds")) {
    NsightSystemsReader(tables).Read();
  } else if (database.Has("rocpd_kernel_dispatch")) {
    if (!database.Has("kernels"))
      return Fail(
          "this rocpd database lacks its `kernels` view; run `rocpd convert -f csv -i FILE`, and "
          "analyze the CSV");
    ReadRocpd(tables);
    if (HoldsCounters(database)) {
      const Status counted = read_counters(database, input.file_path, options, contents);
      if (!counted) contents.problems.push_back(counted.error().message);
    }
  } else if (database.Has("KERN")) {
    ReadLegacyRocprof(tables);
  } else if (database.Has("compute_workload")) {
    return Fail(
        "this is rocprof-compute's analysis database, which holds its results and not the "
        "counters. Analyze the workload folder that it was made from, with pmc_perf.csv and "
        "sysinfo.csv");
  } else {
    if (!input.named_by_user) return {};
    KW_CHECK(tables.status);
    return Fail(
        "this SQLite database has none of the tables of Nsight Systems, rocpd or legacy rocprof's "
        "kernel trace");
  }
  if (HasWriteAheadLog(input.file_path))
    contents.problems.emplace_back(
        "its write-ahead log holds changes that are not read, because reading it would change the "
        "files. Run `sqlite3 FILE 'PRAGMA wal_checkpoint'` first");
  return AddTimeline(tables.trace, tables.status, input, options, contents);
}

}  // namespace kw
