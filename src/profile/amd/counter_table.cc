#include "input/rocprof/passes.h"
#include "profile/amd/counters.h"
#include "profile/amd/dispatches.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

using Dispatch = AmdDispatches::Dispatch;

// One pass over the program's dispatches.
class CounterTable {
 public:
  CounterTable(const CsvReader& table, AmdDispatches& dispatches, NamelessRows& nameless)
      : row_(table), columns_(table), dispatches_(dispatches), nameless_(nameless) {}

  Status Read() {
    KW_CHECK(SettleLocale());
    for (;;) {
      KW_TRY(const bool more, row_.Next());
      if (!more) return {};
      if (row_.cell_count() < row_.headings().size())
        return Fail("line {}: cut: the row is incomplete, and the rest of the file is lost",
                    row_.line());
      if (row_[columns_.name].empty()) {
        nameless_.Add(row_);
        continue;
      }
      Dispatch& dispatch = DispatchOfRow();
      if (columns_.counter_name)
        KW_CHECK(AddCounter(row_[columns_.counter_name], columns_.counter_value, dispatch));
      for (const size_t column : columns_.counters)
        KW_CHECK(AddCounter(row_.headings()[column], column, dispatch));
    }
  }

 private:
  Status SettleLocale() {
    for (CsvReader row = row_; row.Next().value_or(false);) {
      format_.Observe(row[columns_.counter_value], row.line());
      for (const size_t column : columns_.counters) format_.Observe(row[column], row.line());
    }
    // ROCm's tools print in the C locale, so another shows only after a spreadsheet has saved it.
    return format_.Settle(/*point_by_default=*/true);
  }

  Dispatch& DispatchOfRow() {
    const std::string number =
        columns_.counter_name ? std::string(row_[columns_.dispatch]) : std::to_string(row_.line());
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
    const Count start = ParseWhole(row_[columns_.start]);
    const Count end = ParseWhole(row_[columns_.end]);
    if (start >= 0 && end > start) {
      launch.duration_us = static_cast<double>(*end - *start) / 1000;
    } else if (Contains(Lowercase(row_[columns_.start]), "e+")) {
      launch.notes.push_back(Format(
          "Its duration is unknown: the timestamps were rounded to '{}', as a spreadsheet does.",
          row_[columns_.start]));
    }
  }

  Status AddCounter(std::string_view name, CsvReader::Column column, Dispatch& dispatch) {
    if (const Figure value = format_.Parse(row_[column])) {
      dispatches_.AddCounter(name, *value, dispatch);
    } else if (!IsOneOf(Lowercase(row_[column]), {"", "nan", "-nan", "inf", "n/a", "none"})) {
      return Fail("line {}: {} is '{}', which is not a number", row_.line(), name, row_[column]);
    }
    return {};
  }

  CsvReader row_;
  DispatchColumns columns_;
  NumberFormat format_;
  AmdDispatches& dispatches_;
  NamelessRows& nameless_;
};

bool Probe(const Input& input) {
  const std::optional<CsvReader> table = FindDispatchTable(input);
  if (!table) return false;
  const DispatchColumns columns(*table);
  return (columns.counter_name && columns.counter_value) || !columns.counters.empty();
}

Result<Blob> ReadPassFile(const std::string& path, const ReadOptions& options) {
  KW_TRY(Blob bytes, ReadFile(path));
  if (const std::optional<Codec> codec = WrapperCodec(bytes.bytes())) {
    KW_TRY(bytes, UnpackFile(*codec, bytes.bytes(), options.max_unpacked_bytes));
  }
  return DecodeText(bytes);
}

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  const std::optional<CsvReader> table = FindDispatchTable(input);
  if (!table) return Fail("it has no table of dispatches");
  AmdDispatches dispatches(OtherPasses(input.file_path));
  NamelessRows nameless;
  Status status = CounterTable(*table, dispatches, nameless).Read();
  dispatches.ReadOtherPasses(
      [&](const std::string& path) -> Status {
        Input pass;
        KW_TRY(pass.data, ReadPassFile(path, options));
        const std::optional<CsvReader> other = FindDispatchTable(pass);
        return other ? CounterTable(*other, dispatches, nameless).Read()
                     : Fail("it has no table of dispatches");
      },
      contents.problems);
  nameless.Report(contents.problems);
  AmdAgents agents(input.file_path, contents.problems);
  agents.Complete(options);
  dispatches.AddLaunches(agents, DispatchColumns(*table).agprs.has_value(), options, contents);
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

constexpr Reader kRocprofCountersReader{true, Probe, Read};

}  // namespace kw
