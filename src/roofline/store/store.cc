#include "roofline/store/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <set>

#include "roofline/numbers.h"
#include "roofline/store/geometry.h"
#include "roofline/store/sheet.h"
#include "support/descriptor.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/output.h"
#include "support/text.h"

namespace kw {
namespace {

struct MatrixColumn {
  Figure PeaksRow::* tflops;
  Dtype type;
};

constexpr auto kMatrixColumns = std::to_array<MatrixColumn>({
    {.tflops = &PeaksRow::matrix_bf16_tflops, .type = Dtype::kBf16},
    {.tflops = &PeaksRow::matrix_fp16_tflops, .type = Dtype::kFp16},
    {.tflops = &PeaksRow::matrix_fp32_tflops, .type = Dtype::kFp32},
    {.tflops = &PeaksRow::matrix_fp8_tflops, .type = Dtype::kFp8},
    {.tflops = &PeaksRow::matrix_mx4_tflops, .type = Dtype::kFp4},
    {.tflops = &PeaksRow::matrix_int8_tflops, .type = Dtype::kInt8},
});

bool IsConvention(std::string_view cell, Convention convention) {
  return Lowercase(cell) == NameOf(convention);
}

std::optional<PeaksRow> RowOfGpu(const Sheet& peaks, std::string_view gpu) {
  for (const PeaksRow& row : peaks.Rows<PeaksRow>()) {
    if (LettersAndDigits(row.name) == LettersAndDigits(gpu)) return row;
  }
  return std::nullopt;
}

// Empty if the store is this GPU's and this model's, or does not say.
std::string WhyWrong(const Sheet& peaks, const Sheet& geometry, const std::string& gpu,
                     const std::vector<std::string>& model_names) {
  if (!peaks.lines.empty() && !RowOfGpu(peaks, gpu))
    return Format("{} has no row for {}", kPeaksSheet.file_name, gpu);
  if (geometry.lines.empty() || model_names.empty()) return {};
  const std::string id = geometry.lines.front().As<GeometryRow>().model_id;
  const auto is_its_name = [&](std::string_view name) {
    return IsOneOf(LettersAndDigits(id),
                   {LettersAndDigits(name), LettersAndDigits(FileNameOf(name))});
  };
  if (id.empty() || std::ranges::any_of(model_names, is_its_name)) return {};
  return Format("{} is for {}, and not {}", kGeometrySheet.file_name, id, model_names.back());
}

// Each `member`, whose column is called `column`, must be blank or one of `words`.
template <typename Row>
Status CheckWords(const Sheet& sheet, const std::string& path, std::string Row::* member,
                  std::string_view column, std::initializer_list<std::string_view> words) {
  for (const Sheet::Line& line : sheet.lines) {
    const std::string cell = line.As<Row>().*member;
    if (cell.empty() || IsOneOf(Lowercase(cell), words)) continue;
    return Fail("{}: line {}, column {}: '{}' is not one of {}", path, line.number, column, cell,
                Join({words.begin(), words.end()}, ", "));
  }
  return {};
}

PeaksRow RowOf(const Peaks& peaks) {
  const auto in_units = [](double amount, double unit) {
    return amount > 0 ? RoundedFigure(amount / unit) : std::nullopt;
  };
  PeaksRow row{.name = peaks.gpu,
               .mem_bw_gbps = in_units(peaks.bandwidth, 1e9),
               .matrix_peak_convention = std::string(NameOf(peaks.convention))};
  // A vendor's figure must not pass for an achievable one.
  const bool is_achievable = peaks.convention == Convention::kAchievable;
  if (!is_achievable) row.vector_fp32_tflops = in_units(peaks.vector_flops, 1e12);
  for (const MatrixColumn& column : kMatrixColumns) {
    const Peaks::Rate& rate = peaks[column.type];
    if (rate.is_achievable == is_achievable) row.*column.tflops = in_units(rate.flops, 1e12);
  }
  return row;
}

// What tells a row from the others of its file.
std::string IdentityOf(const CeilingRow& row) {
  return row.IsOperation() ? Format("{} op {}", row.Text(), row.op_name) : row.Text();
}

// Puts `added` in place of all the rows that have one of their keys, and says what that changed.
// An old row that no new one stands for, such as an operation that is gone, counts as stale.
std::string Upsert(const std::vector<CeilingRow>& added, Sheet& sheet) {
  std::set<std::string> rewritten_keys;
  for (const CeilingRow& row : added) rewritten_keys.insert(row.Text());

  std::vector<Sheet::Line> kept;
  std::multiset<std::string> removed;
  for (Sheet::Line& line : sheet.lines) {
    const auto row = line.As<CeilingRow>();
    if (rewritten_keys.contains(row.Text()))
      removed.insert(IdentityOf(row));
    else
      kept.push_back(std::move(line));
  }
  sheet.lines = std::move(kept);
  sheet.Append(added);

  const int64_t replaced = std::ranges::count_if(
      added, [&](const CeilingRow& row) { return removed.contains(IdentityOf(row)); });
  const int64_t stale = std::ssize(removed) - replaced;
  std::string change = Format("{} new, {} replaced", std::ssize(added) - replaced, replaced);
  if (stale > 0) change += Format(", {} stale removed", stale);
  return change;
}

// The files of one export, and a line for the log about each.
struct PendingFiles {
  void Add(const Sheet::Format& format, const Sheet& sheet, std::string_view change) {
    const std::string path = JoinPath(folder, format.file_name);
    files.push_back({path, sheet.Csv(format)});
    log.push_back(Format("{}: {}", path, change));
  }

  template <typename Row>
  void Replace(const Sheet::Format& format, const std::vector<Row>& rows) {
    Sheet sheet;
    sheet.Append(rows);
    Add(format, sheet, Counted(std::ssize(rows), "row") + " written");
  }

  std::string folder;
  std::vector<FileContents> files;
  std::vector<std::string> log;
};

}  // namespace

void Messages::Log(std::string line) {
  // A sweep could otherwise miss ten thousand keys, a line each.
  constexpr size_t kMaxLines = 20;
  if (log.size() > kMaxLines || std::ranges::find(log, line) != log.end()) return;
  log.push_back(log.size() < kMaxLines ? std::move(line) : "further lines are left out");
}

Status Store::Load(const std::string& gpu, const std::vector<std::string>& model_names,
                   Messages& messages) {
  const std::string& folder = options_.folder;
  if (!IsFolder(folder)) return Fail("{}: there is no such folder", folder);
  KW_TRY(const Sheet ceilings, Sheet::Read(folder, kCeilingSheet));
  KW_TRY(const Sheet peaks, Sheet::Read(folder, kPeaksSheet));
  KW_TRY(const Sheet geometry, Sheet::Read(folder, kGeometrySheet));
  KW_TRY(const Sheet kernels, Sheet::Read(folder, kKernelSheet));
  KW_CHECK(CheckWords(peaks, JoinPath(folder, kPeaksSheet.file_name),
                      &PeaksRow::matrix_peak_convention, "matrix_peak_convention",
                      {NameOf(Convention::kAchievable), NameOf(Convention::kTheoretical)}));
  KW_CHECK(CheckWords(ceilings, JoinPath(folder, kCeilingSheet.file_name), &CeilingRow::row_type,
                      "row_type", {CeilingRow::kArm, CeilingRow::kOperation}));

  const std::string why_wrong = WhyWrong(peaks, geometry, gpu, model_names);
  if (!why_wrong.empty()) {
    const std::string line = Format("wrong store: {}; nothing in {} is used", why_wrong, folder);
    if (options_.is_strict)
      messages.failures.push_back(line);
    else
      messages.Log(line);
    return {};
  }

  is_open_ = true;
  for (const Sheet::Line& line : ceilings.lines) {
    auto row = line.As<CeilingRow>();
    StoredCeiling& stored = ceilings_[row.Text()];
    if (row.IsOperation())
      stored.operations.push_back(std::move(row));
    else
      stored.arm = std::move(row);
  }
  peaks_ = RowOfGpu(peaks, gpu).value_or(PeaksRow());
  if (!geometry.lines.empty()) {
    geometry_ = geometry.lines.front().As<GeometryRow>();
    geometry_extra_cells_ = geometry.lines.front().extra_cells;
  }
  kernels_ = kernels.Rows<StoredKernelRow>();
  return {};
}

Store Store::Open(const StoreOptions& options, const std::string& gpu,
                  const std::vector<std::string>& model_names, Messages& messages) {
  Store store;
  store.options_ = options;
  if (options.folder.empty()) return store;
  const Status loaded = store.Load(gpu, model_names, messages);
  if (loaded) return store;
  const std::string line = Format("{}; nothing in the store is used", loaded.error().message);
  if (std::ranges::find(messages.problems, line) == messages.problems.end())
    messages.problems.push_back(line);
  return store;
}

Result<const StoredCeiling*> Store::UsableCeiling(const CeilingKey& key, Convention convention,
                                                  std::string_view why_untrusted) const {
  if (!why_untrusted.empty())
    return Fail("untrusted: {}, so ceiling rows are skipped", why_untrusted);
  const std::string text = key.Text();
  const auto found = ceilings_.find(text);
  if (found == ceilings_.end() || !found->second.arm) return Fail("no ceiling row for {}", text);
  const CeilingRow& arm = *found->second.arm;
  if (!KnownAbove(arm.peak_tok_per_sec, 0))
    return Fail("the ceiling row for {} has no positive peak_tok_per_sec", text);
  if (convention == Convention::kTheoretical &&
      IsConvention(arm.compute_peak_convention, Convention::kAchievable))
    return Fail("the ceiling row for {} rests on achievable peaks", text);
  return &found->second;
}

const StoredCeiling* Store::FindCeiling(const CeilingKey& key, Convention convention,
                                        std::string_view why_untrusted, Messages& messages) const {
  if (!is_open_) return nullptr;
  const Result<const StoredCeiling*> found = UsableCeiling(key, convention, why_untrusted);
  if (found) return *found;
  if (!options_.is_strict)
    messages.Log(found.error().message + "; computing it");
  else if (messages.failures.empty())
    messages.failures.push_back(found.error().message);
  return nullptr;
}

void Store::OverridePeaks(Peaks& peaks) const {
  if (KnownAbove(peaks_.mem_bw_gbps, 0)) peaks.bandwidth = 1e9 * *peaks_.mem_bw_gbps;
  // A store's arithmetic peaks count as measurements, so they serve only where both it and the run
  // are for achievable ones.
  if (IsConvention(peaks_.matrix_peak_convention, Convention::kTheoretical) ||
      peaks.convention == Convention::kTheoretical)
    return;
  if (KnownAbove(peaks_.vector_fp32_tflops, 0))
    peaks.vector_flops = 1e12 * *peaks_.vector_fp32_tflops;
  for (const MatrixColumn& column : kMatrixColumns) {
    const Figure tflops = peaks_.*column.tflops;
    if (KnownAbove(tflops, 0))
      peaks[column.type] = {.flops = 1e12 * *tflops, .is_achievable = true, .is_from_store = true};
  }
}

std::optional<LanguageModel> Store::Geometry(const LanguageModel* native,
                                             Messages& messages) const {
  if (!geometry_) return std::nullopt;
  if (native != nullptr) {
    // A row says less than the config that it was exported from, so it must not replace that.
    GeometryRow exported = GeometryOf(*native);
    exported.model_id = geometry_->model_id;
    if (exported == *geometry_) return std::nullopt;
  }
  Result<LanguageModel> model = ModelOfGeometry(*geometry_, geometry_extra_cells_);
  if (!model) {
    messages.Log(Format("{} is ignored: {}", kGeometrySheet.file_name, model.error().message));
    return std::nullopt;
  }
  model->id = native != nullptr ? native->id : geometry_->model_id;
  messages.Log(Format("the model's shape is taken from {}", kGeometrySheet.file_name));
  return std::move(*model);
}

Status Export(const StoreOptions& options, const StoreExport& contents, Messages& messages) {
  const std::string& folder = options.export_folder;
  KW_CHECK(MakeFolder(folder));
  // The files are replaced by renaming, so the lock has to be on their folder.
  const Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const bool is_locked = lock && flock(lock.number(), LOCK_EX) == 0;
  if (!is_locked) return Fail("{}: cannot export: {}", folder, SystemError());

  KW_TRY(Sheet ceilings, Sheet::Read(folder, kCeilingSheet));
  KW_TRY(const Sheet peaks, Sheet::Read(folder, kPeaksSheet));
  KW_TRY(const Sheet geometry, Sheet::Read(folder, kGeometrySheet));
  KW_TRY(const Sheet kept_kernels, contents.kernels ? Sheet() : Sheet::Read(folder, kKernelSheet));
  // A key names neither GPU nor model, so the rows that are there would change their meaning.
  const bool has_rows = !ceilings.lines.empty() || !kept_kernels.lines.empty();
  const std::string why_wrong = WhyWrong(peaks, geometry, contents.peaks.gpu, contents.model_names);
  if (has_rows && !why_wrong.empty())
    return Fail("{}: wrong store: {}; export to a folder of its own", folder, why_wrong);

  PendingFiles pending{.folder = folder};
  pending.Replace(kPeaksSheet, std::vector{RowOf(contents.peaks)});
  if (contents.geometry) pending.Replace(kGeometrySheet, std::vector{*contents.geometry});
  if (contents.kernels) pending.Replace(kKernelSheet, *contents.kernels);
  // The ceilings go last, so that not even a power cut leaves rows without the store's identity.
  if (!contents.ceilings.empty()) {
    const std::string change = Upsert(contents.ceilings, ceilings);
    pending.Add(kCeilingSheet, ceilings, change);
  }
  KW_CHECK(WriteFiles(pending.files));
  messages.log.insert(messages.log.end(), pending.log.begin(), pending.log.end());
  return {};
}

}  // namespace kw
