// Counters in CSV come in two shapes. A long table has a row for each counter of each dispatch,
// with the columns Counter_Name and Counter_Value. A wide one has a row for each dispatch, and a
// column for each counter.
#include "input/rocprof/passes.h"
#include "profile/amd/counters.h"
#include "profile/amd/dispatches.h"
#include "support/files.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

using Dispatch = AmdDispatches::Dispatch;

// One pass over the program's dispatches.
class CounterTable {
 public:
  CounterTable(const CsvReader& table, AmdDispatches& dispatches, RowScreen& screen,
               SkipCounts& skipped)
      : row_(table), columns_(table), dispatches_(dispatches), screen_(screen), skipped_(skipped) {}

  Status Read() {
    Status status = ReadRows();
    screen_.Close(row_);
    return status;
  }

 private:
  Status ReadRows() {
    KW_CHECK(SettleLocale());
    for (;;) {
      KW_TRY(const bool more, screen_.Next(row_, columns_.name));
      if (!more) return {};
      Dispatch& dispatch = DispatchOfRow();
      if (is_long())
        KW_CHECK(AddCounter(row_[columns_.counter_name], columns_.counter_value, dispatch));
      for (const size_t column : columns_.counters)
        KW_CHECK(AddCounter(row_.headings()[column], column, dispatch));
      skipped_.Add(SkipKind::kDuplicateCounter, columns_.repeated_counters);
    }
  }

  bool is_long() const { return columns_.counter_name.has_value(); }

  Status SettleLocale() {
    for (CsvReader row = row_; row.Next().value_or(false);) {
      format_.Observe(row[columns_.counter_value], row.line());
      for (const size_t column : columns_.counters) format_.Observe(row[column], row.line());
    }
    // ROCm's tools print in the C locale, so another shows only after a spreadsheet has saved it.
    return format_.Settle(/*point_by_default=*/true);
  }

  Dispatch& DispatchOfRow() {
    // In a wide table each row is a dispatch, even where joined files repeat an id.
    const std::string number =
        is_long() ? std::string(row_[columns_.dispatch]) : std::to_string(row_.line());
    return dispatches_.Find(row_[columns_.process],
                            Format("{}\n{}\n{}", row_[columns_.agent], number, row_[columns_.name]),
                            row_[columns_.grid[0]],
                            [&](Dispatch& dispatch) { Describe(dispatch); });
  }

  void Describe(Dispatch& dispatch) const {
    const auto amount = [&](CsvReader::Column column) {
      return AsAmount(ParseWhole(row_[column]));
    };
    dispatch.agent = row_[columns_.agent];
    dispatch.sgprs = amount(columns_.sgprs);
    Launch& launch = dispatch.launch;
    launch.kernel_name = row_[columns_.name];
    launch.launch_id = amount(columns_.dispatch);
    launch.grid_size = columns_.GridSize(row_);
    if (const std::string_view grid = row_[columns_.grid[0]]; !grid.empty() && !ParseWhole(grid))
      launch.notes.push_back(Format("Its grid is unknown: '{}' is not an exact count.", grid));
    launch.block_size = columns_.BlockSize(row_);
    launch.registers_per_thread = columns_.Registers(row_);
    launch.shared_bytes = amount(columns_.lds);
    launch.scratch_bytes = amount(columns_.scratch);
    launch.wave_size = amount(columns_.wave_size);
    launch.duration_us =
        DurationUs(ParseWhole(row_[columns_.start]), ParseWhole(row_[columns_.end]));
    if (!launch.duration_us && Contains(Lowercase(row_[columns_.start]), "e+")) {
      launch.notes.push_back(Format(
          "Its duration is unknown: the timestamps were rounded to '{}', as a spreadsheet does.",
          row_[columns_.start]));
    }
  }

  Status AddCounter(std::string_view name, CsvReader::Column column, Dispatch& dispatch) {
    const std::string_view cell = row_[column];
    if (const Figure value = format_.Parse(cell)) {
      dispatches_.AddCounter(name, *value, dispatch);
      return {};
    }
    if (IsOneOf(Lowercase(cell), {"", "nan", "-nan", "inf", "n/a", "none"})) {
      skipped_.Add(SkipKind::kCounterWithoutValue);
      return {};
    }
    skipped_.Add(SkipKind::kUnreadableValue);
    return Fail("line {}: {} is '{}', which is not a number", row_.line(), name, cell);
  }

  CsvReader row_;
  DispatchColumns columns_;
  NumberFormat format_;
  AmdDispatches& dispatches_;
  RowScreen& screen_;
  SkipCounts& skipped_;
};

bool Probe(const Input& input) {
  const std::optional<CsvReader> table = FindDispatchTable(input);
  if (!table) return false;
  const DispatchColumns columns(*table);
  return (columns.counter_name && columns.counter_value) || !columns.counters.empty();
}

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  const std::optional<CsvReader> table = FindDispatchTable(input);
  if (!table) return Fail("it has no table of dispatches");
  AmdDispatches dispatches(OtherPasses(input.file_path));
  RowScreen screen(contents.skipped, ", and the rest of the file is lost");
  Status status = CounterTable(*table, dispatches, screen, contents.skipped).Read();
  dispatches.ReadOtherPasses(
      [&](const std::string& path) -> Status {
        Input pass;
        KW_TRY(pass.data, ReadTextFile(path, options.max_unpacked_bytes));
        const std::optional<CsvReader> other = FindDispatchTable(pass);
        if (!other) return Fail("it has no table of dispatches");
        return CounterTable(*other, dispatches, screen, contents.skipped).Read();
      },
      contents.problems);
  screen.ReportNamelessRows(contents.problems);
  AmdAgents agents(input.file_path, contents.problems);
  agents.Complete(options);
  const bool sums_registers = DispatchColumns(*table).agprs.has_value();
  dispatches.AddLaunches(agents, sums_registers, options, contents);
  if (status && contents.launches.empty())
    return Fail("it has headings, but no dispatches below them");
  const bool has_static_lds = table->Named({"ldsblocksize"}).has_value();
  for (const auto& launch : contents.launches) {
    if (has_static_lds && launch->theoretical_occupancy_pct)
      launch->notes.emplace_back(
          "rocprofv3's CSV leaves out LDS that is given at launch, as Triton's is, so its "
          "theoretical occupancy may be lower.");
  }
  return status;
}

}  // namespace

constexpr Reader kRocprofCountersReader{.reads_text = true, .probe = Probe, .read = Read};

}  // namespace kw
