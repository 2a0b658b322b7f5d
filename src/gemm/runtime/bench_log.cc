// With HIPBLASLT_LOG_MASK=32, the runtime prints each call as a command that would repeat it:
//
//   hipblaslt-bench -m 4096 -n 16 -k 8192 --transA T --a_type bf16_r --bias_vector ...
//
// A log has these among all else that the program prints, and has each of them many times.
#include <algorithm>
#include <map>

#include "gemm/runtime/problem.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

constexpr std::string_view kProgram = "hipblaslt-bench";

// The options of one command. Those that do not bear on the choice of a solution are passed over.
class Command {
 public:
  explicit Command(std::string_view text) {
    static const std::map<std::string_view, std::string_view> kAliases{
        {"sizem", "m"}, {"sizen", "n"}, {"sizek", "k"}, {"r", "precision"}};
    std::string_view* value = nullptr;  // Of the last option.
    for (std::string_view word = TakeWord(text); !word.empty(); word = TakeWord(text)) {
      const size_t start = word.find_first_not_of('-');
      // A dash before a digit is a sign.
      const bool is_option = start > 0 && start < word.size() && !IsDigit(word[start]);
      if (is_option) {
        std::string_view name = Before(word.substr(start), "=");
        if (kAliases.contains(name)) name = kAliases.at(name);
        value = &options_[name].emplace_back(After(word, "="));
      } else if (value != nullptr && value->empty()) {
        *value = word;
      }
    }
  }

  // A grouped GEMM repeats its sizes and strides for each problem.
  Result<std::vector<LoggedProblem>> Read() const {
    constexpr int64_t kMostMembers = 1024;
    const int64_t members = std::max<int64_t>({Repeats("m"), Repeats("n"), Repeats("k"), 1});
    if (members > 1 && !Has("grouped_gemm"))
      return Fail("it has several sizes and no --grouped_gemm; did two processes write at once?");
    if (members > kMostMembers)
      return Fail("a group has more than {} problems", Grouped(kMostMembers));
    LoggedProblem shared{.problem = {.m = 128, .n = 128, .k = 128, .group_size = members}};
    KW_CHECK(ReadShared(shared));
    std::vector<LoggedProblem> group(members, shared);
    double elements = 0;
    for (int64_t i = 0; i < members; ++i) {
      GemmProblem& problem = group[i].problem;
      KW_CHECK(ReadSizes(i, problem));
      elements += static_cast<double>(problem.elements());
    }
    for (LoggedProblem& member : group) member.problem.group_elements = elements;
    return group;
  }

 private:
  int64_t Repeats(std::string_view name) const {
    return options_.contains(name) ? std::ssize(options_.at(name)) : 0;
  }
  bool Has(std::string_view name) const { return options_.contains(name); }

  // The last one stands for all later members.
  std::string Text(std::string_view name, std::string_view otherwise = "",
                   int64_t member = INT64_MAX) const {
    const std::string_view text =
        Has(name) ? options_.at(name)[std::min(member, Repeats(name) - 1)] : otherwise;
    return std::string(text == "default" ? otherwise : text);
  }

  Status ReadIntegers(std::initializer_list<std::pair<const char*, int64_t*>> targets,
                      int64_t member = INT64_MAX) const {
    for (const auto& [name, target] : targets) {
      const std::string text = Text(name, "", member);
      const std::optional<int64_t> number = Has(name) ? ParseInteger(text) : *target;
      if (!number) return Fail("--{} must be a whole number, not '{}'", name, text);
      *target = *number;
    }
    return {};
  }

  Status ReadShared(LoggedProblem& logged) const {
    GemmProblem& problem = logged.problem;
    KW_CHECK(ReadTypes(problem.type));
    for (const auto& [name, target] :
         {std::pair{"transA", &problem.type.trans_a}, {"transB", &problem.type.trans_b}}) {
      if (!IsOneOf(Lowercase(Text(name, "N")), {"n", "t", "c"}))
        return Fail("--{} must be N or T", name);
      *target = Lowercase(Text(name, "N")) != "n";
    }
    int64_t index = -1;
    KW_CHECK(ReadIntegers({{"batch_count", &problem.batch},
                           {"workspace", &problem.workspace_bytes},
                           {"splitk", &problem.split_k},
                           {"wgm", &problem.mapping},
                           {"solution_index", &index}}));
    if (index >= 0) logged.solution_index = index;
    if (problem.split_k < 0 || problem.split_k > kLargestSplit)
      return Fail("--splitk must be from 0 to {}", kLargestSplit);
    for (const auto& [name, target] :
         {std::pair{"alpha", &problem.alpha}, {"beta", &problem.beta}}) {
      const std::optional<double> number = Has(name) ? TypedValue(Text(name)).number() : *target;
      if (!number) return Fail("--{} must be a number, not '{}'", name, Text(name));
      *target = *number;
    }
    return ReadEpilogue(problem);
  }

  Status ReadSizes(int64_t member, GemmProblem& problem) const {
    auto& [a, b, c, d, e] = problem.strides;
    KW_CHECK(ReadIntegers({{"m", &problem.m},
                           {"n", &problem.n},
                           {"k", &problem.k},
                           {"lda", &a.leading},
                           {"ldb", &b.leading},
                           {"ldc", &c.leading},
                           {"ldd", &d.leading},
                           {"lde", &e.leading}},
                          member));
    KW_CHECK(problem.Validate());
    problem.FillStrides();
    // These come last, since 0 is a stride like any other: all batches then share the matrix.
    return ReadIntegers({{"stride_a", &a.batch},
                         {"stride_b", &b.batch},
                         {"stride_c", &c.batch},
                         {"stride_d", &d.batch},
                         {"stride_e", &e.batch}},
                        member);
  }

  // What A and B are to be multiplied as, or nothing if that is left to their types.
  std::string StatedInput() const {
    const std::optional<Type> a = TypeNamed(Text("compute_input_typeA"));
    const std::optional<Type> b = TypeNamed(Text("compute_input_typeB"));
    if (a == Type::kFp8 && b == Type::kBf8) return "fp8bf8";
    if (a == Type::kBf8 && b == Type::kFp8) return "bf8fp8";
    return !b || a == b ? Text("compute_input_typeA") : "";
  }

  Status ReadTypes(ProblemType& type) const {
    const std::string usual = Text("precision", "f16_r");
    std::vector<std::string> names{Text("a_type", usual), Text("b_type", usual),
                                   Text("d_type", usual)};
    // "f32_bf16_r" multiplies in bf16. Grouped calls are logged as "c_f32_fast_bf16_r".
    const std::string stated = Lowercase(Text("compute_type"));
    std::string_view rest = stated;
    Consume(rest, "c_");
    bool names_input = false;
    if (rest != "f32_r") names_input = Consume(rest, "f32_fast_") || Consume(rest, "f32_");
    const std::optional<Type> compute = TypeNamed(rest);
    if (!compute && !stated.empty()) return Fail("--compute_type {} is not known", stated);
    if (names_input || compute == Type::kXf32)
      names.emplace_back(rest);
    else if (!StatedInput().empty())
      names.push_back(StatedInput());
    KW_CHECK(SetTypes(names, type));
    // The sums of int8 may be floats, whatever the output is.
    if (type.a == Type::kI8 && (compute == Type::kF32 || compute == Type::kI32)) {
      type.compute = *compute;
      type.activation_type = *compute;
    }
    if (TypeNamed(Text("c_type", names[2])) != type.d)
      return Fail("C and D must have the same type");
    if (Has("swizzleA") || Has("swizzleB")) return Fail("swizzled matrices are not modelled");
    type.e = TypeNamed(Text("aux_type")).value_or(type.d);
    return {};
  }

  Status ReadEpilogue(GemmProblem& problem) const {
    for (const auto& [name, word] : {std::pair{"scaleC", "scale-cd"},
                                     {"scaleD", "scale-cd"},
                                     {"scaleAlpha_vector", "alpha-vector"},
                                     {"gradient", "gradient"},
                                     {"use_e", "aux"},
                                     {"amaxD", "amax"},
                                     {"grouped_gemm", "grouped"}}) {
      if (Has(name)) KW_CHECK(AddEpilogue(word, problem));
    }
    for (const char* name : {"scaleA", "scaleB"}) {
      if (!Has(name) || Text(name) == "0") continue;
      if (!IsOneOf(Text(name), {"", "s", "1", "v", "2"}))
        return Fail("--{} {} is a kind of scaling that is not modelled", name, Text(name));
      KW_CHECK(
          AddEpilogue(IsOneOf(Text(name), {"v", "2"}) ? "scale-ab-vector" : "scale-ab", problem));
    }
    if (Has("bias_vector"))
      KW_CHECK(
          AddEpilogue(Text("bias_type").empty() ? "bias" : "bias=" + Text("bias_type"), problem));
    if (const std::string source = Lowercase(Text("bias_source")); IsOneOf(source, {"a", "b"}))
      problem.type.bias_source = source == "a" ? BiasSource::kA : BiasSource::kB;
    const std::string activation = Text("activation_type", "none");
    return AddEpilogue(problem.type.is_gradient && IsOneOf(activation, {"gelu", "relu"})
                           ? "d" + activation
                           : activation,
                       problem);
  }

  std::map<std::string_view, std::vector<std::string_view>> options_;
};

// Keeps each distinct command once, and each distinct fault once, and counts the repeats.
class LogReader {
 public:
  void Add(std::string_view arguments, int64_t line) {
    const auto [entry, is_new] = commands_.try_emplace(std::string(arguments));
    Members& members = entry->second;
    if (!is_new) {
      for (size_t i = members.first; i < members.end; ++i) ++problems_[i].count;
      return;
    }
    Result<std::vector<LoggedProblem>> group = Command(arguments).Read();
    if (!group) return AddFault(group.error().message, line);
    members = {.first = problems_.size(), .end = problems_.size() + group->size()};
    for (LoggedProblem& member : *group) {
      member.line = line;
      problems_.push_back(std::move(member));
    }
  }

  BenchLog Finish() && {
    BenchLog log{.problems = std::move(problems_)};
    for (const Fault& fault : faults_) {
      std::string& text = log.faults.emplace_back(Format("line {}: {}", fault.line, fault.message));
      if (fault.later_commands > 0)
        text += Format(" (and in {})", Counted(fault.later_commands, "later command"));
    }
    return log;
  }

 private:
  // Where one command's problems are among all.
  struct Members {
    size_t first = 0;
    size_t end = 0;
  };
  struct Fault {
    std::string message;
    int64_t line = 0;
    int64_t later_commands = 0;
  };

  void AddFault(const std::string& message, int64_t line) {
    const auto [place, is_new] = fault_places_.emplace(message, faults_.size());
    if (is_new)
      faults_.push_back({.message = message, .line = line});
    else
      ++faults_[place->second].later_commands;
  }

  std::vector<LoggedProblem> problems_;
  std::map<std::string, Members> commands_;
  std::vector<Fault> faults_;
  std::map<std::string, size_t> fault_places_;
};

}  // namespace

Result<BenchLog> ParseBenchLog(std::string_view text) {
  LogReader reader;
  for (int64_t line = 1; !text.empty(); ++line) {
    const int64_t first_line = line;
    std::string command(Trim(TakeLine(text)));
    while (command.ends_with('\\')) {
      command.back() = ' ';
      command += Trim(TakeLine(text));
      ++line;
    }
    const std::string_view arguments = Trim(After(command, kProgram));
    if (arguments.starts_with('-')) reader.Add(arguments, first_line);
  }
  BenchLog log = std::move(reader).Finish();
  if (!log.problems.empty()) return log;
  if (!log.faults.empty()) return Fail("{}", log.faults.front());
  return Fail("it holds no {} command; HIPBLASLT_LOG_MASK=32 prints them", kProgram);
}

}  // namespace kw::gemm
