// rocprofv3 writes counters to a rocpd database unless it is asked for CSV. The view
// `counters_collection` has a row for each counter of each dispatch.
#include "input/rocprof/passes.h"
#include "profile/amd/counters.h"
#include "profile/amd/dispatches.h"
#include "support/database.h"
#include "support/files.h"
#include "support/json.h"
#include "support/number_format.h"

namespace kw {
namespace {

using Row = Database::Row;

// The columns of the view.
struct CounterColumns {
  explicit CounterColumns(ColumnChoice& view)
      : process(view.Column({"pid"})),
        agent(view.Column({"agent_abs_index", "agent_absolute_index"})),
        dispatch(view.Column({"dispatch_id"})),
        kernel_name(view.Column({"kernel_name"})),
        start(view.Column({"start"})),
        end(view.Column({"end"})),
        lds(view.Column({"lds_block_size"})),
        scratch(view.Column({"scratch_size"})),
        vgprs(view.Column({"vgpr_count"})),
        agprs(view.Column({"accum_vgpr_count"})),
        sgprs(view.Column({"sgpr_count"})),
        counter_name(view.Column({"counter_name"})),
        counter_value(view.Column({"value"})),
        grid{view.Column({"grid_size_x"}), view.Column({"grid_size_y"}),
             view.Column({"grid_size_z"})},
        workgroup{view.Column({"workgroup_size_x"}), view.Column({"workgroup_size_y"}),
                  view.Column({"workgroup_size_z"})} {}

  int process, agent, dispatch, kernel_name, start, end, lds, scratch, vgprs, agprs, sgprs,
      counter_name, counter_value;
  std::array<int, 3> grid;
  std::array<int, 3> workgroup;
};

void Describe(const Row& row, const CounterColumns& columns, AmdDispatches::Dispatch& dispatch) {
  const auto amount = [&](int column) { return AsAmount(row.Integer(column)); };
  const auto sizes = [&](const std::array<int, 3>& xyz) {
    return std::array{row.Integer(xyz[0]), row.Integer(xyz[1]), row.Integer(xyz[2])};
  };
  dispatch.agent = row.Text(columns.agent);
  dispatch.sgprs = amount(columns.sgprs);
  Launch& launch = dispatch.launch;
  launch.kernel_name = row.Text(columns.kernel_name);
  launch.launch_id = amount(columns.dispatch);
  const std::array<Count, 3> workgroup = sizes(columns.workgroup);
  launch.grid_size = WorkgroupCount(sizes(columns.grid), workgroup);
  launch.block_size = ThreadCount({workgroup[0], workgroup[1], workgroup[2]});
  if (const Count vgprs = amount(columns.vgprs); KnownAbove(vgprs, 0))
    launch.registers_per_thread = *vgprs + amount(columns.agprs).value_or(0);
  launch.shared_bytes = amount(columns.lds);
  launch.scratch_bytes = amount(columns.scratch);
  launch.duration_us = DurationUs(row.Integer(columns.start), row.Integer(columns.end));
}

Status ReadPass(const Database& database, AmdDispatches& dispatches, SkipCounts& skipped) {
  ColumnChoice view(database, kRocpdCountersView);
  const CounterColumns columns(view);
  return view.ForEachRow([&](const Row& row) {
    const std::string key = Format("{}\n{}\n{}", row.Text(columns.agent),
                                   row.Text(columns.dispatch), row.Text(columns.kernel_name));
    AmdDispatches::Dispatch& dispatch =
        dispatches.Find(row.Text(columns.process), key, row.Text(columns.grid[0]),
                        [&](AmdDispatches::Dispatch& added) { Describe(row, columns, added); });
    if (const Figure value = NumberFormat().Parse(row.Text(columns.counter_value)))
      dispatches.AddCounter(row.Text(columns.counter_name), *value, dispatch);
    else
      skipped.Add(SkipKind::kCounterWithoutValue);
  });
}

Status ReadAgents(const Database& database, AmdAgents& agents) {
  ColumnChoice table(database, "rocpd_info_agent");
  const int id = table.Column({"absolute_index"});
  const int product = table.Column({"product_name"});
  const int architecture = table.Column({"name"});
  const int details = table.Column({"extdata"});
  return table.ForEachRow([&](const Row& row) {
    if (!row.Text(architecture).starts_with("gfx")) return;  // A CPU.
    // All but an agent's names are in JSON, under the headings of agent_info.csv.
    const Value facts = ParseJson(row.Text(details)).value_or(Value());
    const auto positive = [&](std::string_view name) {
      const Count number = AsAmount(facts[name].integer());
      return KnownAbove(number, 0) ? number : std::nullopt;
    };
    agents.Add(row.Integer(id).value_or(0),
               {.name = std::string(row.Text(product)),
                .architecture = std::string(row.Text(architecture)),
                .compute_units = positive("cu_count"),
                .shader_engines = positive("num_shader_banks"),
                .dies = positive("num_xcc"),
                .clock_mhz = facts["max_engine_clk_fcompute"].number()});
  });
}

}  // namespace

Status ReadRocpdCounters(const Database& database, const std::string& path,
                         const ReadOptions& options, Contents& contents) {
  AmdDispatches dispatches(OtherPasses(path));
  const Status counters_read = ReadPass(database, dispatches, contents.skipped);
  dispatches.ReadOtherPasses(
      [&](const std::string& other) -> Status {
        KW_TRY(const Database pass, ReadFile(other).and_then(Database::Open));
        KW_CHECK(ReadPass(pass, dispatches, contents.skipped));
        if (pass.IsCut()) return Fail("cut: the database is incomplete");
        return {};
      },
      contents.problems);
  AmdAgents agents;
  Status agents_read = ReadAgents(database, agents);
  agents.Complete(options);
  dispatches.AddLaunches(agents, /*sums_registers=*/true, options, contents);
  KW_CHECK(counters_read);
  return agents_read;
}

}  // namespace kw
