// rocprofv3 writes counters to a rocpd database unless it is asked for CSV. The view
// `counters_collection` has a row for each counter of each dispatch.
#include "input/rocprof/passes.h"
#include "profile/amd/counters.h"
#include "profile/amd/dispatches.h"
#include "support/database.h"
#include "support/files.h"
#include "support/json.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

using Row = Database::Row;

// Of those that a row of the view has, in the order of kColumns.
enum Column : uint8_t {
  kProcess,
  kAgent,
  kDispatch,
  kKernel,
  kStart,
  kEnd,
  kLds,
  kScratch,
  kVgprs,
  kAgprs,
  kSgprs,
  kCounter,
  kValue,
  kGrid,
  kWorkgroup = kGrid + 3
};

constexpr std::string_view kColumns =
    "pid agent_abs_index dispatch_id kernel_name start end lds_block_size scratch_size vgpr_count "
    "accum_vgpr_count sgpr_count counter_name value grid_size_x grid_size_y grid_size_z "
    "workgroup_size_x workgroup_size_y workgroup_size_z";

Status Select(const Database& database, std::string_view table, std::string_view names,
              const std::function<void(const Row&)>& visit) {
  std::vector<std::string> columns;
  for (const std::string_view name : Split(names, ' '))
    columns.push_back(database.ColumnOrNull(
        table, {name, name == "agent_abs_index" ? "agent_absolute_index" : name}));
  const Status status =
      database.Query(Format("SELECT {} FROM {}", Join(columns, ", "), table), visit);
  return status ? status : FailIn(status.error(), "table {}", table);
}

void Describe(const Row& row, AmdDispatches::Dispatch& dispatch) {
  const auto amount = [&](int column) { return AsAmount(row.Integer(column)); };
  const auto sizes = [&](int x) {
    return std::array{row.Integer(x), row.Integer(x + 1), row.Integer(x + 2)};
  };
  dispatch.agent = row.Text(kAgent);
  dispatch.sgprs = amount(kSgprs);
  Launch& launch = dispatch.launch;
  launch.kernel_name = row.Text(kKernel);
  launch.launch_id = amount(kDispatch);
  launch.grid_size = WorkgroupCount(sizes(kGrid), sizes(kWorkgroup));
  launch.block_size =
      ThreadCount({amount(kWorkgroup), amount(kWorkgroup + 1), amount(kWorkgroup + 2)});
  if (amount(kVgprs) > 0)
    launch.registers_per_thread = *amount(kVgprs) + amount(kAgprs).value_or(0);
  launch.shared_bytes = amount(kLds);
  launch.scratch_bytes = amount(kScratch);
  if (const Count start = row.Integer(kStart), end = row.Integer(kEnd); start >= 0 && end > start)
    launch.duration_us = static_cast<double>(*end - *start) / 1000;
}

Status ReadPass(const Database& database, AmdDispatches& dispatches) {
  return Select(database, kRocpdCountersView, kColumns, [&](const Row& row) {
    AmdDispatches::Dispatch& dispatch = dispatches.Find(
        row.Text(kProcess),
        Format("{}\n{}\n{}", row.Text(kAgent), row.Text(kDispatch), row.Text(kKernel)),
        row.Text(kGrid), [&](AmdDispatches::Dispatch& added) { Describe(row, added); });
    if (const Figure value = NumberFormat().Parse(row.Text(kValue)))
      dispatches.AddCounter(row.Text(kCounter), *value, dispatch);
  });
}

// All but an agent's names are in JSON, under the headings of agent_info.csv.
AmdAgent AgentOf(const Row& row) {
  const Value facts = ParseJson(row.Text(3)).value_or(Value());
  const auto positive = [&](std::string_view name) {
    const Count number = AsAmount(facts[name].integer());
    return number > 0 ? number : std::nullopt;
  };
  return {.name = std::string(row.Text(1)),
          .architecture = std::string(row.Text(2)),
          .compute_units = positive("cu_count"),
          .shader_engines = positive("num_shader_banks"),
          .dies = positive("num_xcc"),
          .clock_mhz = facts["max_engine_clk_fcompute"].number()};
}

}  // namespace

Status ReadRocpdCounters(const Database& database, const std::string& path,
                         const ReadOptions& options, Contents& contents) {
  AmdDispatches dispatches(OtherPasses(path));
  const Status status = ReadPass(database, dispatches);
  dispatches.ReadOtherPasses(
      [&](const std::string& other) -> Status {
        KW_TRY(const Database pass, ReadFile(other).and_then(Database::Open));
        KW_CHECK(ReadPass(pass, dispatches));
        return pass.IsCut() ? Status(Fail("cut: the database is incomplete")) : Status();
      },
      contents.problems);
  AmdAgents agents;
  const Status listed = Select(database, "rocpd_info_agent",
                               "absolute_index product_name name extdata", [&](const Row& row) {
                                 if (row.Text(2).starts_with("gfx"))
                                   agents.Add(row.Integer(0).value_or(0), AgentOf(row));
                               });
  agents.Complete(options);
  dispatches.AddLaunches(agents, /*sums_registers=*/true, options, contents);
  return status ? listed : status;
}

}  // namespace kw
