#include "render/launch_view.h"

#include <algorithm>
#include <array>
#include <map>

#include "model/kernel_names.h"
#include "render/record_table.h"
#include "render/vendor_advice.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;
using Object = Value::Object;

constexpr size_t kMaxRows = 20;
constexpr size_t kMaxDiagnoses = 5;
constexpr size_t kMaxHotSpots = 5;

std::string GpuText(const Launch& launch) {
  std::vector<std::string> parts{
      launch.gpu, launch.architecture,
      launch.sm_count ? Counted(*launch.sm_count, launch.is_nvidia() ? "SM" : "CU") : ""};
  std::erase(parts, "");
  return parts.empty() ? "unknown GPU" : Join(parts, ", ");
}

// "long_scoreboard 35.2%, wait 12.0%"
std::string SharesText(std::span<const StallShares::value_type> shares) {
  std::vector<std::string> parts;
  parts.reserve(shares.size());
  for (const auto& [name, percent] : shares) parts.push_back(Format("{} {:.0f}%", name, percent));
  return Join(parts, ", ");
}

std::string MultipleText(double multiple) {
  if (multiple < 0.01) return "under 1% of";
  return multiple < 1 ? Format("{:.0f}% of", 100 * multiple) : Format("{:.2f} times", multiple);
}

// Whether one sample is over 1% of all, so that chance decides much of the order.
bool HasFewSamples(const WarpSamples& hottest) { return hottest.samples < hottest.share_pct; }

std::string OffsetText(const HotInstruction& spot) {
  return spot.offset ? Format("{:#x}", *spot.offset) : "";
}
std::string OffsetText(const HotLine& /*spot*/) { return ""; }

// Leaves out the parts that are unknown.
std::string Parts(std::initializer_list<std::pair<std::string_view, std::string>> parts) {
  std::vector<std::string> known;
  for (const auto& [label, text] : parts) {
    if (text != "-") known.push_back(Format("{} {}", label, text));
  }
  return Join(known, ", ");
}

class Card {
 public:
  Card(const Launch& launch, Page& page) : launch_(launch), page_(page) {}

  void Write(bool in_full) {
    // A template of lambdas can fill the screen.
    constexpr size_t kLongestTitle = 100;
    const std::string name = ShortName(launch_.kernel_name);
    const bool is_long = name.size() > kLongestTitle;
    page_.Title(is_long ? BriefName(launch_.kernel_name) : name,
                Format("launch {} · {} · {}", PlainText(launch_.index), GpuText(launch_),
                       launch_.file_path));
    page_.Space();
    Verdict();
    page_.Space();
    Figures();
    if (is_long && in_full) Fact("Name", launch_.kernel_name);
    Findings();
    HotSpots("Hot lines", KnownItems(launch_.hot_lines), in_full);
    HotSpots("Hot instructions", KnownItems(launch_.hot_instructions), in_full);
    WriteVendorAdvice(launch_, in_full, page_);
    Notes();
  }

 private:
  void Fact(std::string_view label, const std::string& text) {
    if (!text.empty() && text != "-") page_.Fact(label, text);
  }

  void List(std::string_view label, const std::vector<std::string>& items) {
    for (const std::string& item : items) page_.Fact(std::exchange(label, ""), item);
  }

  void Verdict() {
    const bool is_limited = launch_.bottleneck && launch_.bottleneck != Bottleneck::kNone;
    const std::string_view name =
        launch_.bottleneck ? NameOf(*launch_.bottleneck) : "unknown: the report lacks the metrics";
    page_.Fact("Bottleneck", name, is_limited ? Tone::kWarning : Tone::kPlain);
    Fact("", launch_.diagnosis);
    List("May help", launch_.may_help);
    List("Will not help", launch_.will_not_help);
  }

  void Figures() {
    const bool nvidia = launch_.is_nvidia();
    Fact("Duration",
         TimeText(launch_.duration_us) +
             (launch_.invocations > 1 ? Format(", the average of {}", *launch_.invocations) : ""));
    if (launch_.grid_size) {
      Fact("Grid",
           Format("{} of {} threads{}", Counted(*launch_.grid_size, nvidia ? "block" : "workgroup"),
                  Shown(launch_.block_size),
                  launch_.waves_per_sm
                      ? Format("; {} what the GPU holds", MultipleText(*launch_.waves_per_sm))
                      : ""));
    }
    Fact("Resources", Parts({{"registers", Shown(launch_.registers_per_thread)},
                             {nvidia ? "shared memory" : "LDS", BytesText(launch_.shared_bytes)},
                             {"scratch", BytesText(launch_.scratch_bytes)}}));
    const bool is_limited =
        launch_.theoretical_occupancy_pct < 100 && !launch_.occupancy_limiter.empty();
    Fact("Occupancy", Parts({{"achieved", ShareText(launch_.achieved_occupancy_pct)},
                             {"possible", ShareText(launch_.theoretical_occupancy_pct)},
                             {"limited by", is_limited ? launch_.occupancy_limiter : "-"}}));
    Fact("Compute",
         Parts({{"at", ShareText(launch_.compute_throughput_pct)},
                {"busiest", launch_.busiest_pipe.empty() ? "-" : launch_.busiest_pipe},
                {nvidia ? "tensor cores" : "matrix unit", ShareText(launch_.matrix_throughput_pct)},
                {"active lanes", ShareText(launch_.active_threads_pct)}}));
    Fact("Memory", Parts({{"at", ShareText(launch_.memory_throughput_pct)},
                          {"DRAM", ShareText(launch_.dram_throughput_pct)},
                          {"L2", ShareText(launch_.l2_throughput_pct)},
                          {"L1", ShareText(launch_.l1_throughput_pct)}}));
    Fact("Hit rates", Parts({{"L1", ShareText(launch_.l1_hit_rate_pct)},
                             {"L2", ShareText(launch_.l2_hit_rate_pct)}}));
    Fact("DRAM", Parts({{"read", BytesText(launch_.dram_read_bytes)},
                        {"written", BytesText(launch_.dram_write_bytes)}}));
    if (launch_.attainment_pct)
      Fact("Roofline", Format("{} of its {} roofline", ShareText(launch_.attainment_pct),
                              launch_.roofline_bound == "memory" ? "DRAM" : "compute"));
    Fact("Stalls", SharesText(KnownItems(launch_.stall_reasons)));
    if (launch_.match == CodeMatch::kNone) {
      Fact("Code", "not among the compiled kernels");
    } else if (launch_.match) {
      const std::span<const int64_t> indexes = KnownItems(launch_.kernel_indexes);
      Fact("Code", Format("{} match: kernel {}", NameOf(launch_.match),
                          PlainText(Value::List(indexes.begin(), indexes.end()))));
    }
  }

  void Findings() {
    std::vector<Finding> findings = launch_.findings;
    std::erase_if(findings,
                  [&](const Finding& finding) { return finding.message == launch_.diagnosis; });
    for (const Finding& finding : KnownItems(launch_.code_findings)) AddFinding(findings, finding);
    if (!findings.empty()) page_.Section("Findings");
    for (const Finding& finding : findings) page_.Add(finding);
  }

  template <typename Spot>
  void HotSpots(std::string_view title, std::span<const Spot> spots, bool in_full) {
    constexpr size_t kMaxReasons = 2;
    Value::List rows;
    for (const Spot& spot : spots) {
      if (!in_full && rows.size() == kMaxHotSpots) break;
      const auto reasons = KnownItems(spot.sampled.stall_reasons);
      rows.emplace_back(
          Object{{"share", ShareText(spot.sampled.share_pct)},
                 {"samples", spot.sampled.samples},
                 {"offset", TextOrNull(OffsetText(spot))},
                 {"source", TextOrNull(FileNameOf(spot.source))},
                 {"stalled on", SharesText(reasons.first(std::min(reasons.size(), kMaxReasons)))},
                 {"text", TextOrNull(spot.text)}});
    }
    if (rows.empty()) return;
    page_.Section(title, HasFewSamples(spots.front().sampled)
                             ? "from under 100 warp samples, which is too few to trust the order"
                             : "by warp samples; a stall shows at the instruction that waits");
    page_.Add(KnownColumns({{"share", "", kNumber},
                            {"samples", "", kNumber, 2},
                            {"offset", "", kNumber},
                            {"source", "", kName, 1},
                            {"stalled on", "", kName},
                            {"text", "", kName}},
                           rows));
  }

  void Notes() {
    std::vector<std::string> notes = launch_.notes;
    if (std::ranges::any_of(KnownItems(launch_.recommendations), IsRuleFailure))
      notes.emplace_back(
          "Some of Nsight Compute's own rules failed or lacked data. Their messages are under "
          "recommendations in --json.");
    if (notes.empty() && launch_.missing_sections.empty()) return;
    page_.Section("Notes");
    for (const std::string& note : notes) page_.Paragraph(note);
    if (launch_.missing_sections.empty()) return;
    if (!launch_.is_nvidia()) return MissingCounters();
    const bool is_printed = IsOneOf(launch_.source_type, {"ncu_text", "ncu_csv"});
    page_.Paragraph(Format(
        "Some rules lacked their metrics. Collect them with --section {}{}",
        Join(launch_.missing_sections, " --section "),
        is_printed ? ", and analyze the .ncu-rep: the details page prints only part of a section."
                   : "."));
  }

  // One pass holds only four counters of L2 and eight of the sequencer.
  void MissingCounters() {
    std::array<std::vector<std::string>, 3> passes;
    for (const std::string& name : launch_.missing_sections) {
      const bool is_second = StartsWithAny(name, {"WRITE_", "TCC_", "L2", "SQ_WA"});
      const bool is_third = StartsWithAny(name, {"TCP_", "SQ_LDS", "LDS"});
      size_t pass = is_second ? 1 : 0;
      if (is_third) pass = 2;
      passes[pass].push_back(name);
    }
    page_.Paragraph(
        "Some rules lacked their counters. Add these passes to the file that you give rocprofv3 "
        "-i, "
        "and analyze its output folder:");
    for (const std::vector<std::string>& names : passes) {
      if (!names.empty()) page_.Paragraph("pmc: " + Join(names, " "));
    }
  }

  const Launch& launch_;
  Page& page_;
};

Object Identity(const Launch& launch) {
  return {{"index", PlainText(launch.index)},
          {"compute_throughput_pct", ShareText(launch.compute_throughput_pct)},
          {"memory_throughput_pct", ShareText(launch.memory_throughput_pct)},
          {"achieved_occupancy_pct", ShareText(launch.achieved_occupancy_pct)},
          {"bottleneck", TextOrNull(NameOf(launch.bottleneck))},
          {"kernel", launch.kernel_name}};
}

std::vector<Column> WithFigures(std::vector<Column> columns) {
  columns.insert(columns.begin(), {"index", "#", kNumber});
  columns.insert(columns.end(), {{"compute_throughput_pct", "compute", kNumber, 2},
                                 {"memory_throughput_pct", "memory", kNumber, 2},
                                 {"achieved_occupancy_pct", "occupancy", kNumber, 4},
                                 {"bottleneck"},
                                 {"kernel", "", kName}});
  return columns;
}

Table GroupTable(const std::vector<const LaunchGroup*>& groups, const ReportView& view) {
  Value::List rows;
  std::vector<const Launch*> typical;
  for (const LaunchGroup* group : groups) {
    Object row = Identity(*group->typical);
    row.insert(row.end(),
               {{"launches", group->count},
                {"total", TimeText(group->total_us)},
                {"share", ShareText(group->share_pct)},
                {"mean", group->count > 1 ? TimeText(group->mean_us) : ""},
                {"spread", group->count > 1 && group->min_us
                               ? Format("{} – {}", TimeText(group->min_us), TimeText(group->max_us))
                               : ""}});
    rows.emplace_back(std::move(row));
    typical.push_back(group->typical);
  }
  std::vector<Column> columns = WithFigures({{"launches", "", kNumber},
                                             {"total", "", kNumber},
                                             {"share", "", kNumber, 1},
                                             {"mean", "", kNumber, 5},
                                             {"spread", "", kNumber, 3}});
  AddMentioned(view.mentioned, typical, columns, rows);
  return KnownColumns(columns, WithBriefNames(rows));
}

Table EachLaunchTable(const std::vector<const Launch*>& launches, const ReportView& view) {
  Value::List rows;
  for (const Launch* launch : launches) {
    Object row = Identity(*launch);
    row.insert(row.end(), {{"duration_us", TimeText(launch->duration_us)},
                           {"grid_size", launch->grid_size},
                           {"block_size", launch->block_size}});
    rows.emplace_back(std::move(row));
  }
  std::vector<Column> columns = WithFigures({{"duration_us", "duration", kNumber},
                                             {"grid_size", "grid", kNumber, 1},
                                             {"block_size", "block", kNumber, 3}});
  AddMentioned(view.mentioned, launches, columns, rows);
  return KnownColumns(columns, WithBriefNames(rows));
}

void WriteMetrics(const LaunchList& launches, Page& page) {
  Value::List rows;
  for (const auto& launch : launches) {
    for (const auto& [name, value] : launch->metrics.object())
      rows.emplace_back(
          Object{{"#", PlainText(launch->index)},
                 {"kernel", launch->function_name},
                 {"metric", name},
                 {"value", value.is_text() ? Value(Elide(Shown(value), 60)) : value}});
  }
  page.Section("Metrics", rows.empty() ? "none matches; --metric '*' lists them all"
                                       : "in base units: ns, bytes, Hz");
  if (!rows.empty())
    page.Add(Table::Of(
        {{"#", "", kNumber}, {"kernel", "", kName, 1}, {"metric"}, {"value", "", kNumber}}, rows));
}

void WriteOneReport(const std::vector<const Launch*>& launches,
                    std::vector<const LaunchGroup*> groups, const ReportView& view,
                    bool is_only_file, Page& page) {
  page.Title(launches.front()->file_path,
             Format("{} · {} of {}", GpuText(*launches.front()),
                    Counted(std::ssize(launches), "launch", "launches"),
                    Counted(std::ssize(groups), "kernel")));
  const size_t total = groups.size();
  if (!view.shows_all) groups.resize(std::min(total, kMaxRows));
  if (view.is_sorted || total == 1) {
    page.Section("Launches");
    const size_t count = view.shows_all ? launches.size() : std::min(launches.size(), kMaxRows);
    page.Add(
        EachLaunchTable({launches.begin(), launches.begin() + static_cast<int64_t>(count)}, view));
    if (count < launches.size())
      page.Paragraph(Format("{} more; --json lists them all.", launches.size() - count),
                     Tone::kFaint);
    if (total == 1 && groups[0]->stddev_us)
      page.Paragraph(Format("Mean {}, from {} to {}, standard deviation {}.",
                            TimeText(groups[0]->mean_us), TimeText(groups[0]->min_us),
                            TimeText(groups[0]->max_us), TimeText(groups[0]->stddev_us)));
  } else {
    page.Section(
        "Kernels",
        Format("{}by time; # and the figures are of a typical launch",
               groups.size() < total ? Format("the top {} of {} ", groups.size(), total) : ""));
    page.Add(GroupTable(groups, view));
  }
  // The only file's top kernel gets a whole card below.
  Value::List rows;
  for (size_t i = is_only_file ? 1 : 0; i < std::min(groups.size(), kMaxDiagnoses); ++i) {
    const Launch& launch = *groups[i]->typical;
    if (!launch.diagnosis.empty())
      rows.emplace_back(Object{{"#", PlainText(launch.index)},
                               {"kernel", launch.function_name},
                               {"why", launch.diagnosis}});
  }
  if (!rows.empty()) {
    page.Space();
    page.Add(Table::Of({{"#", "", kNumber}, {"kernel", "", kName}, {"why", "", kProse}}, rows));
  }
  if (is_only_file) Card(*groups.front()->typical, page).Write(/*in_full=*/false);
}

}  // namespace

void WriteLaunches(const LaunchList& launches, const ReportView& view, Page& page) {
  if (launches.empty()) return;
  if (!launches.front()->metrics.is_null()) return WriteMetrics(launches, page);
  if (launches.size() == 1)
    return Card(*launches.front(), page).Write(/*in_full=*/view.is_selected);
  const std::vector<LaunchGroup> groups = GroupLaunches(launches);
  struct OneReport {
    std::vector<const Launch*> launches;
    std::vector<const LaunchGroup*> groups;
  };
  std::map<std::string_view, OneReport> by_file;
  for (const auto& launch : launches) by_file[launch->file_path].launches.push_back(launch.get());
  for (const LaunchGroup& group : groups)
    by_file[group.typical->file_path].groups.push_back(&group);
  for (const auto& [path, members] : by_file)
    WriteOneReport(members.launches, members.groups, view, by_file.size() == 1, page);
}

}  // namespace kw
