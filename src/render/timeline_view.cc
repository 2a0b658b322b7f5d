#include "render/timeline_view.h"

#include <algorithm>
#include <set>

#include "model/kernel_names.h"
#include "render/record_table.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

// PyTorch lists an empty shape for each argument that is no tensor.
std::string WithoutTrailingScalars(std::string shapes) {
  constexpr std::string_view kLastIsEmpty = ", []]";
  while (shapes.ends_with(kLastIsEmpty))
    shapes.replace(shapes.size() - kLastIsEmpty.size(), kLastIsEmpty.size(), "]");
  return shapes;
}

using enum Column::Kind;
using Object = Value::Object;

constexpr size_t kMaxKernels = 15;
constexpr size_t kMaxGaps = 5;
constexpr size_t kMaxKernelsWithFindings = 5;

// Kernels that are closer than this run back to back.
constexpr double kShortestGapUs = 1;

// "12.3 ms 45%", and nothing for no time.
std::string TimeAndShare(Figure time_us, double span_us) {
  if (!time_us) return "-";
  if (*time_us <= 0 || span_us <= 0) return "";
  return Format("{} {:3.0f}%", TimeText(time_us), 100 * *time_us / span_us);
}

std::string_view CauseText(const IdleGap& gap) {
  if (!gap.host_late.has_value()) return "unknown";
  return *gap.host_late ? "host late" : "queued";
}

class TimelineView {
 public:
  TimelineView(const Timeline& timeline, const ReportView& view, Page& page)
      : timeline_(timeline), view_(view), page_(page), kernels_(Pointers(timeline.kernels)) {
    if (!view.shows_all) kernels_.resize(std::min(kernels_.size(), kMaxKernels));
  }

  void Write() {
    Heading();
    Kernels();
    if (view_.is_selected && kernels_.size() == 1) Operators(*kernels_.front());
    Code();
    if (!view_.is_selected) {
      Categories();
      Devices();
      Gaps();
    }
    Findings();
    if (!timeline_.notes.empty()) page_.Section("Notes");
    for (const std::string& note : timeline_.notes) page_.Paragraph(note);
  }

 private:
  void Heading() {
    std::vector<std::string> facts{timeline_.source_type + " trace", timeline_.gpu,
                                   timeline_.rank ? Format("rank {}", *timeline_.rank) : "",
                                   timeline_.complete == false ? "incomplete" : ""};
    std::erase(facts, "");
    page_.Title(timeline_.file_path, Join(facts, " · "));
    if (timeline_.kernel_launches <= 0) return;
    page_.Space();
    page_.Fact("Kernel time",
               Format("{} in {} of {}; busy for {} of {}", TimeText(timeline_.kernel_time_us),
                      Counted(*timeline_.kernel_launches, "launch", "launches"),
                      Counted(timeline_.kernel_names.value_or(0), "kernel"),
                      TimeText(timeline_.busy_us), TimeText(timeline_.span_us)));
  }

  void Kernels() {
    if (kernels_.empty()) return;
    Value::List rows;
    for (const TimedKernel* kernel : kernels_) {
      rows.emplace_back(Object{{"index", PlainText(kernel->index)},
                               {"share_pct", ShareText(kernel->share_pct)},
                               {"total_us", TimeText(kernel->total_us)},
                               {"count", kernel->count},
                               {"mean_us", TimeText(kernel->mean_us)},
                               {"p50_us", TimeText(kernel->p50_us)},
                               {"p90_us", TimeText(kernel->p90_us)},
                               {"p99_us", TimeText(kernel->p99_us)},
                               {"attainment_pct", ShareText(kernel->attainment_pct)},
                               {"category", kernel->category},
                               {"operator", Elide(Shown(TextOrNull(kernel->operator_name)), 22)},
                               {"kernel", kernel->kernel_name}});
    }
    std::vector<Column> columns{{"index", "#", kNumber},
                                {"share_pct", "share", kNumber},
                                {"total_us", "total", kNumber},
                                {"count", "", kNumber},
                                {"mean_us", "mean", kNumber, 1},
                                {"p50_us", "p50", kNumber, 5},
                                {"p90_us", "p90", kNumber, 6},
                                {"p99_us", "p99", kNumber, 4},
                                {"attainment_pct", "roofline", kNumber, 2},
                                {"category", "", kText, 2},
                                {"operator", "", kText, 3},
                                {"kernel", "", kName}};
    AddMentioned(view_.mentioned, kernels_, columns, rows);
    const bool is_cut = kernels_.size() < timeline_.kernels.size();
    page_.Section("Kernels",
                  is_cut
                      ? Format("the top {} of {}; --top N shows more, and --kernel N one in full",
                               kernels_.size(), Grouped(std::ssize(timeline_.kernels)))
                      : "");
    page_.Add(KnownColumns(columns, WithBriefNames(rows)));
  }

  void Operators(const TimedKernel& kernel) {
    page_.Space();
    page_.Fact("Name", kernel.kernel_name);
    page_.Fact("Durations",
               Format("min {}, p50 {}, p90 {}, p99 {}, max {}", TimeText(kernel.min_us),
                      TimeText(kernel.p50_us), TimeText(kernel.p90_us), TimeText(kernel.p99_us),
                      TimeText(kernel.max_us)));
    Value::List rows;
    int64_t other_launches = kernel.count.value_or(0);
    double other_us = kernel.total_us.value_or(0);
    for (const LaunchingOperator& entry : KnownItems(kernel.operators)) {
      rows.emplace_back(Object{{"total", TimeText(entry.total_us)},
                               {"count", entry.count},
                               {"operator", entry.name},
                               {"shapes", TextOrNull(WithoutTrailingScalars(entry.shapes))}});
      other_launches -= entry.count;
      other_us -= entry.total_us;
    }
    if (rows.empty()) return;
    if (other_launches > 0)
      rows.emplace_back(Object{{"total", TimeText(std::max(Rounded(other_us, 3), 0.0))},
                               {"count", other_launches},
                               {"operator", "(others, or none recorded)"}});
    page_.Section("Launched by");
    page_.Add(KnownColumns(
        {{"total", "", kNumber}, {"count", "", kNumber}, {"operator"}, {"shapes", "", kProse}},
        rows));
  }

  static std::string MatchText(const TimedKernel& kernel) {
    const std::span<const int64_t> indexes = KnownItems(kernel.kernel_indexes);
    if (kernel.match == CodeMatch::kAmbiguous)
      return Format("ambiguous: {} candidates", indexes.size());
    if (kernel.match == CodeMatch::kNone) return "not found";
    return indexes.empty() ? "" : Format("kernel {}", indexes.front());
  }

  void Code() {
    const bool is_joined = std::ranges::any_of(
        kernels_, [](const TimedKernel* kernel) { return kernel->match || kernel->bottleneck; });
    if (kernels_.empty() || (!is_joined && !view_.is_selected)) return;
    Value::List rows;
    for (const TimedKernel* kernel : kernels_) {
      rows.emplace_back(Object{{"#", PlainText(kernel->index)},
                               {"share", ShareText(kernel->share_pct)},
                               {"grid", kernel->grid_size},
                               {"block", kernel->block_size},
                               {"regs", kernel->registers_per_thread},
                               {"spills", kernel->spills},
                               {"shared", kernel->shared_bytes},
                               {"waves", kernel->occupancy},
                               {"occupancy", ShareText(kernel->occupancy_pct)},
                               {"limiter", TextOrNull(kernel->occupancy_limiter)},
                               {"bottleneck", TextOrNull(NameOf(kernel->bottleneck))},
                               {"code", MatchText(*kernel)},
                               {"kernel", kernel->kernel_name}});
    }
    page_.Section("Resources", "at the launch size that takes most time");
    page_.Add(KnownColumns({{"#", "", kNumber},
                            {"share", "", kNumber, 3},
                            {"grid", "", kNumber, 5},
                            {"block", "", kNumber, 2},
                            {"regs", "", kNumber},
                            {"spills", "", kNumber},
                            {"shared", "", kNumber, 1},
                            {"waves", "", kNumber, 4},
                            {"occupancy", "", kNumber},
                            {"limiter"},
                            {"bottleneck"},
                            {"code"},
                            {"kernel", "", kName, 6}},
                           WithBriefNames(rows)));
  }

  void Categories() {
    Value::List rows;
    for (const CategoryTime& entry : KnownItems(timeline_.categories))
      rows.emplace_back(Object{{"category", entry.category},
                               {"share", ShareText(entry.share_pct)},
                               {"total", TimeText(entry.total_us)},
                               {"count", entry.count}});
    if (rows.empty()) return;
    page_.Section("Categories", "of all GPU work, going by its names");
    page_.Add(Table::Of(
        {{"category"}, {"share", "", kNumber}, {"total", "", kNumber}, {"count", "", kNumber}},
        rows));
  }

  void Devices() {
    Value::List rows;
    for (const DeviceTime& device : KnownItems(timeline_.devices)) {
      rows.emplace_back(
          Object{{"device", PlainText(device.device)},
                 {"span", TimeText(device.span_us)},
                 {"busy", TimeAndShare(device.busy_us, device.span_us)},
                 {"exposed comm.", TimeAndShare(device.exposed_communication_us, device.span_us)},
                 {"exposed copies", TimeAndShare(device.exposed_copy_us, device.span_us)},
                 {"idle", TimeAndShare(device.idle_us, device.span_us)},
                 {"host late", TimeAndShare(device.host_late_us, device.span_us)}});
    }
    if (rows.empty()) return;
    page_.Section("Devices", "busy includes communication, and idle includes host late");
    page_.Add(KnownColumns({{"device", "", kNumber},
                            {"span", "", kNumber},
                            {"busy", "", kNumber},
                            {"exposed comm.", "", kNumber},
                            {"exposed copies", "", kNumber, 1},
                            {"idle", "", kNumber},
                            {"host late", "", kNumber}},
                           rows));
  }

  void Gaps() {
    Value::List rows;
    for (const IdleGap& gap : KnownItems(timeline_.gaps)) {
      if (rows.size() == kMaxGaps || gap.duration_us < kShortestGapUs) break;
      rows.emplace_back(
          Object{{"idle", TimeText(gap.duration_us)},
                 {"at", TimeText(gap.start_us)},
                 {"device", KnownItems(timeline_.devices).size() > 1 ? PlainText(gap.device) : ""},
                 {"cause", CauseText(gap)},
                 {"operator", gap.operator_name},
                 {"before", BriefName(gap.before)}});
    }
    if (rows.empty()) return;
    page_.Section("Largest gaps");
    page_.Add(KnownColumns({{"idle", "", kNumber},
                            {"at", "", kNumber},
                            {"device", "", kNumber},
                            {"cause"},
                            {"operator", "", kName, 1},
                            {"before", "", kName}},
                           rows));
  }

  void Findings() {
    std::vector<std::pair<Finding, std::string>> findings;
    for (const Finding& finding : timeline_.findings) {
      if (!view_.is_selected) findings.emplace_back(finding, "");
    }
    size_t subjects = 0;
    for (const TimedKernel* kernel : kernels_) {
      if (KnownItems(kernel->code_findings).empty() || subjects == kMaxKernelsWithFindings)
        continue;
      ++subjects;
      for (const Finding& finding : *kernel->code_findings)
        findings.emplace_back(finding,
                              Format("#{} {}, {} of kernel time", PlainText(kernel->index),
                                     BriefName(kernel->kernel_name), ShareText(kernel->share_pct)));
    }
    if (!findings.empty()) page_.Section("Findings");
    for (const auto& [finding, subject] : findings) page_.Add(finding, subject);
  }

  const Timeline& timeline_;
  const ReportView& view_;
  Page& page_;
  std::vector<const TimedKernel*> kernels_;
};

void WriteJob(const RankTable& job, Page& page) {
  Value::List rows;
  for (const RankTime& rank : job.ranks) {
    rows.emplace_back(Object{{"rank", PlainText(rank.rank)},
                             {"launches", rank.kernel_launches},
                             {"span", TimeText(rank.span_us)},
                             {"compute", TimeAndShare(rank.compute_us, rank.span_us)},
                             {"communication", TimeAndShare(rank.communication_us, rank.span_us)},
                             {"exposed", TimeAndShare(rank.exposed_communication_us, rank.span_us)},
                             {"idle", TimeAndShare(rank.idle_us, rank.span_us)},
                             {"file", FileNameOf(rank.file_path)}});
  }
  page.Section("Ranks");
  page.Add(KnownColumns({{"rank", "", kNumber},
                         {"launches", "", kNumber, 2},
                         {"span", "", kNumber},
                         {"compute", "", kNumber},
                         {"communication", "", kNumber},
                         {"exposed", "", kNumber, 1},
                         {"idle", "", kNumber},
                         {"file", "", kName, 3}},
                        rows));
  page.Paragraph(job.explanation, job.straggler ? Tone::kWarning : Tone::kPlain);
}

}  // namespace

void WriteTimelines(const Report& report, const ReportView& view, Page& page) {
  std::set<std::string_view> in_a_table;
  for (const RankTable& job : report.jobs) {
    WriteJob(job, page);
    const int64_t shown_in_full = job.straggler.value_or(job.ranks.front().rank);
    for (const RankTime& rank : job.ranks) {
      if (rank.rank != shown_in_full) in_a_table.insert(rank.file_path);
    }
  }
  for (const auto& timeline : report.timelines) {
    const bool is_left_out =
        view.is_selected ? timeline->kernels.empty() : in_a_table.contains(timeline->file_path);
    if (!is_left_out) TimelineView(*timeline, view, page).Write();
  }
}

}  // namespace kw
