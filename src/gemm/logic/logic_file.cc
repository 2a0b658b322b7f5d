// Files reach hundreds of megabytes, so each parameter and size is taken as the parser passes it,
// and no tree of them is built. Both forms have the same parts: the list's positions stand for the
// dictionary's keys.
//
// The parser calls Visit with each node once that is complete, so children come before their
// parent. For `Solutions: [{DepthU: 32}]`, the paths are
//
//   Solutions, 0, DepthU    The parameter is set in the solution that is being read.
//   Solutions, 0            That solution is finished, and the next starts from the defaults.
//   Solutions               Nothing is left of it, since each of the above was dropped.
#include "gemm/logic/logic_file.h"

#include <algorithm>
#include <array>

#include "gemm/logic/parameters.h"
#include "support/arithmetic.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/mapped_file.h"
#include "support/objects.h"
#include "support/text.h"
#include "support/yaml.h"

namespace kw::gemm {
namespace {

constexpr auto kParts = std::to_array<std::string_view>(
    {"MinimumRequiredVersion", "ScheduleName", "ArchitectureName", "DeviceNames", "ProblemType",
     "Solutions", "IndexOrder", "ExactLogic", "RangeLogic", "TileSelectionIndices", "PerfMetric",
     "LibraryType"});
constexpr size_t kMostFaults = 200;
constexpr size_t kSizesInKey = 4;  // m, n, batch and k.

// `row` is [[m, n, batch, k, ...], [solution, speed]]. In a range, each size is [least, most].
std::optional<SizeRow> ReadSize(const Value& row) {
  if (row.list().size() < 2) return std::nullopt;
  const Value::List& sizes = row.list()[0].list();
  const Value::List& choice = row.list()[1].list();
  if (sizes.size() < kSizesInKey || choice.empty()) return std::nullopt;
  constexpr int64_t kNoLimit = -1;
  constexpr int64_t kNoNumber = -2;
  SizeRow size{.solution = choice[0].integer().value_or(-1)};
  if (choice.size() > 1) size.speed = choice[1].number().value_or(0);
  for (const Value& item : sizes) {
    if (!item.is_list()) size.key.push_back(item.integer().value_or(kNoNumber));
    for (const Value& limit : item.list()) size.key.push_back(limit.integer().value_or(kNoNumber));
  }
  if (std::ranges::any_of(size.key, [](int64_t number) { return number < kNoLimit; }))
    return std::nullopt;
  return size;
}

class Reader {
 public:
  explicit Reader(bool wants_all) : wants_all_(wants_all) {}

  Result<LogicFile> Read(const Blob& text) {
    const Result<Value> parsed = ParseYaml(text.bytes(), [&](YamlPath path, Value& node) {
      // The text before a finished solution or size is not needed again.
      if (path.size() == 2) text.ReleaseBefore(path.back().offset, released_);
      return Visit(path, node);
    });
    if (!parsed) {
      faults_.push_back(parsed.error().message);
      return Fail("{}", Join(faults_, "\n"));
    }
    // Defaults that come after the solutions are rare enough to be worth a second pass.
    if (has_late_defaults_) {
      Reader again(wants_all_);
      again.defaults_ = defaults_;
      again.solution_ = defaults_;
      again.knows_defaults_ = true;
      return again.Read(text);
    }
    Finish();
    return faults_.empty() ? Result<LogicFile>(std::move(file_)) : Fail("{}", Join(faults_, "\n"));
  }

 private:
  void Fault(int64_t line, std::string_view message) {
    if (faults_.size() < kMostFaults)
      faults_.push_back(Format("line {}: {}", line, message));
    else if (faults_.size() == kMostFaults)
      faults_.emplace_back("and more");
  }

  void Check(int64_t line, const Status& status) {
    if (!status) Fault(line, status.error().message);
  }

  YamlAction Visit(YamlPath path, Value& node) {
    const YamlStep& top = path.front();
    const bool is_list_form = top.key.empty();
    const std::string_view part =
        is_list_form && top.index < kParts.size() ? kParts[top.index] : top.key;
    last_line_ = std::max(last_line_, path.back().line);
    if (part == "Solutions" && path.size() > 1) return VisitSolution(path, node);
    if (part == "ExactLogic" && path.size() == 2) {
      AddSize(node, path.back().line);
      return YamlAction::kDrop;
    }
    if (part == "ProblemType" && path.size() == 2)
      Check(path.back().line, CheckProblemParameter(path.back().key, node));
    if (part == "DefaultSolution" && path.size() == 2 && !knows_defaults_) {
      Check(path.back().line, SetParameter(path.back().key, node, defaults_));
      solution_ = defaults_;
      has_late_defaults_ = !file_.solutions.empty();
    }
    if (path.size() > 1) return YamlAction::kKeep;
    TakePart(part, node, top.line);
    // A list has its CUs with its architecture, and a dictionary may have them anywhere.
    const bool has_header =
        has_problem_type_ && !file_.architecture.empty() && (is_list_form || has_compute_units_);
    return has_header && !wants_all_ ? YamlAction::kStop : YamlAction::kDrop;
  }

  YamlAction VisitSolution(YamlPath path, const Value& node) {
    const int64_t line = path.back().line;
    if (path.size() > 3) {
      if (path[2].key != "ProblemType") return YamlAction::kKeep;
      // Each solution repeats the file's problem type. Only what CheckSameProblem needs is kept.
      const std::string_view name = path[3].key;
      const bool is_compared = name.starts_with("Transpose") || name.ends_with("DataType");
      return is_compared ? YamlAction::kKeep : YamlAction::kDrop;
    }
    if (path.size() == 3) {
      if (path[2].key == "ProblemType") CheckSameProblem(node, line);
      Check(line, SetParameter(path[2].key, node, solution_));
      return YamlAction::kDrop;
    }
    solution_.line = line;
    Check(line, node.is_object() ? Derive(solution_) : Fail("a solution must be a dictionary"));
    file_.solutions.push_back(std::exchange(solution_, defaults_));
    return YamlAction::kDrop;
  }

  void CheckSameProblem(const Value& stated, int64_t line) {
    const Result<ProblemType> own = ProblemTypeOfLogic(stated);
    const ProblemType& shared = file_.problem_type;
    if (has_problem_type_ && own &&
        (own->Transposes() != shared.Transposes() || own->input != shared.input ||
         own->d != shared.d))
      Fault(line, "this solution's problem type is not the file's");
  }

  void AddSize(const Value& row, int64_t line) {
    std::optional<SizeRow> size = ReadSize(row);
    if (!size) return Fault(line, "a size must be [[m, n, batch, k], [solution, speed]]");
    size->line = line;
    file_.sizes.push_back(std::move(*size));
  }

  void TakePart(std::string_view part, const Value& node, int64_t line) {
    if (part == "MinimumRequiredVersion") {
      constexpr int kMajorVersionOf2024 = 4;
      const std::string version = PlainText(node.is_object() ? node[part] : node);
      file_.is_after_2024 |= KnownAbove(LeadingInteger(version), kMajorVersionOf2024);
    }
    if (part == "ArchitectureName") {
      file_.architecture = (node.is_object() ? node["Architecture"] : node).text();
      file_.is_after_2024 |= StartsWithAny(file_.architecture, {"gfx95", "gfx115", "gfx125"});
    }
    if (part == "CUCount" || (part == "ArchitectureName" && node.is_object())) {
      const Value& count = part == "CUCount" ? node : node["CUCount"];
      if (!count.is_null() && !KnownAbove(count.integer(), 0))
        Fault(line, "CUCount must be a positive number");
      file_.compute_units = count.integer().value_or(0);
      has_compute_units_ = true;
    }
    if (part == "DeviceNames") file_.devices = TextsOf(node);
    if (part == "PerfMetric" && node != "DeviceEfficiency") file_.metric = node.text();
    // Upstream's dictionaries may call every table of sizes "Matching".
    if (part == "LibraryType" && (node != "Matching" || file_.library_type.empty()))
      file_.library_type = node.text();
    if (part == "Library" && node["distance"].is_text())
      file_.library_type = node["distance"].text();
    if (part == "IndexOrder" && !node.is_null() && node != Value(Value::List{2, 3, 0, 1}))
      Fault(line, "only the index order [2, 3, 0, 1] is supported");
    if (part != "ProblemType") return;
    Result<ProblemType> type = ProblemTypeOfLogic(node);
    if (type)
      file_.problem_type = std::move(*type);
    else
      Fault(line, type.error().message);
    has_problem_type_ = true;
  }

  void Finish() {
    const auto report_cut = [&](std::string_view missing) {
      Fault(last_line_, Format("the file ends with no {}; it may be cut", missing));
    };
    if (file_.architecture.empty()) return report_cut("architecture");
    if (!has_problem_type_) return report_cut("problem type");
    if (!std::ranges::all_of(file_.architecture + file_.metric, IsWordCharacter))
      Fault(1, "the architecture and the metric must be single words");
    if (!wants_all_) return;
    if (file_.library_type.empty()) return report_cut("library type");
    if (!IsOneOf(file_.library_type,
                 {"Equality", "GridBased", "FreeSize", "Range", "Prediction", "Euclidean",
                  "Manhattan", "Ratio", "JSD", "Random", "DecisionTree", "MLPClassification"}))
      Fault(last_line_, Format("'{}' is no library type", file_.library_type));
    const size_t width = file_.library_type == "Range" ? 2 * kSizesInKey : kSizesInKey;
    for (SizeRow& size : file_.sizes) {
      if (size.solution < 0 || size.solution >= std::ssize(file_.solutions))
        Fault(size.line, Format("this size names solution {}, and the file has {}", size.solution,
                                file_.solutions.size()));
      if (size.key.size() < width)
        Fault(size.line, "a range must give the least and the most of m, n, batch and k");
      size.key.resize(width);
    }
  }

  bool wants_all_;
  LogicFile file_;
  Solution defaults_;
  Solution solution_;
  bool has_problem_type_ = false;
  bool has_compute_units_ = false;
  bool has_late_defaults_ = false;
  bool knows_defaults_ = false;
  int64_t last_line_ = 1;
  size_t released_ = 0;
  std::vector<std::string> faults_;
};

// `expected_version` is empty on a first reading.
Result<LogicFile> Read(const std::string& path, bool wants_all, std::string_view expected_version) {
  return UnlessChanged(path, [&]() -> Result<LogicFile> {
    KW_TRY(const Blob bytes, ReadFile(path));
    std::string version = VersionOf(path, bytes.bytes());
    if (!expected_version.empty() && version != expected_version) return FailAsChanged(path);
    KW_TRY(const Blob text, DecodeText(bytes));
    KW_TRY(LogicFile file, Reader(wants_all).Read(text));
    file.path = path;
    file.version = std::move(version);
    return file;
  });
}

}  // namespace

std::string Joined(const Numbers& numbers, std::string_view separator) {
  std::string text;
  for (const int64_t number : numbers) {
    if (!text.empty()) text += separator;
    text += std::to_string(number);
  }
  return text;
}

Result<LogicFile> ReadLogic(const std::string& path) { return Read(path, /*wants_all=*/true, ""); }
Result<LogicFile> ReadLogicHeader(const std::string& path) {
  return Read(path, /*wants_all=*/false, "");
}

Result<LogicFile> ReadLogicOf(const LogicFile& header) {
  return Read(header.path, /*wants_all=*/true, header.version);
}

bool IsLogicFile(const std::string& path) {
  constexpr size_t kHeadBytes = 16384;
  const Result<Blob> file = ReadFile(path);
  if (!file) return false;
  const Result<Blob> text = DecodeText(file->Part(file->bytes().substr(0, kHeadBytes)));
  // Reading it in full will tell the user what is wrong with it.
  if (!text) return true;
  const std::string_view head = text->bytes();
  return ContainsAny(head, {"MinimumRequiredVersion", "ArchitectureName"}) &&
         !Contains(head, "BenchmarkProblems") && !Contains(head, "GlobalParameters");
}

}  // namespace kw::gemm
