// ptxas -v describes a kernel in a few lines, and then the device functions that it calls:
//
//   ptxas info    : Compiling entry function 'outer' for 'sm_90'
//   ptxas info    : Function properties for outer
//       200 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
//   ptxas info    : Used 64 registers, used 0 barriers, 200 bytes cumulative stack size
//   ptxas info    : Function properties for inner
//       0 bytes stack frame, 352 bytes spill stores, 380 bytes spill loads
//
// The lines with figures name no kernel. So where a parallel build mixes the lines of two compiles,
// none of their figures can be placed.
//
// In a whole-program build, the functions after a kernel are its own copies of all that it calls,
// so `outer` has 0 + 352 bytes of spill stores. With -rdc or -G each function is compiled once,
// apart, and the log does not say who calls it.
//
// LogReader fills in each kernel as its lines arrive, and puts functions aside. A line with "bytes
// gmem" starts each run of ptxas, and then PlaceFunctions settles those of the run before: either
// all are copies, whose spills add to their kernels', or the kernels' figures are marked as
// incomplete.
#include "kernels/nvidia/ptxas_log.h"

#include <algorithm>
#include <set>
#include <utility>

#include "hardware/nvidia_occupancy.h"
#include "kernels/common_figures.h"
#include "model/kernel_names.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kEntryHeading = ": Compiling entry function '";
constexpr std::string_view kSpillWarning = ": Registers are spilled to local memory in function '";
constexpr std::string_view kStackWarning = ": Stack size for entry function '";

// The 72 in "Used 72 registers", where `label` is " registers".
Count NumberBefore(std::string_view line, std::string_view label) {
  if (!Contains(line, label)) return std::nullopt;
  const std::string_view before = Before(line, label);
  return AsAmount(ParseInteger(before.substr(before.find_last_not_of("0123456789") + 1)));
}

// A line that is cut short would seem to say that there is no shared memory.
bool EndsWithWholeItem(std::string_view line) {
  line = Trim(line);
  return line.ends_with(']') ||
         IsOneOf(line.substr(line.rfind(' ') + 1), {"registers", "barriers", "smem", "lmem", "size",
                                                    "textures", "surfaces", "samplers"});
}

// The program starts each line with its own file name, which in Triton is ptxas-blackwell.
bool IsFromPtxas(std::string_view line) { return Contains(line, "ptxas"); }

// What follows "Function properties for NAME".
struct Properties {
  static Properties Parse(std::string_view name, std::string_view line) {
    return {.name = name,
            .frame_bytes = NumberBefore(line, " bytes stack frame"),
            .store_bytes = NumberBefore(line, " bytes spill stores"),
            .load_bytes = NumberBefore(line, " bytes spill loads")};
  }

  std::string_view name;
  Count frame_bytes;
  Count store_bytes;
  Count load_bytes;
};

struct LoggedFunction {
  Properties properties;
  Kernel* follows;  // The kernel whose lines came just before, if any did.
};

// What one run of ptxas printed.
struct Module {
  std::vector<Kernel*> kernels;
  std::vector<LoggedFunction> functions;
  std::set<const Kernel*> with_total_stack;  // Those with a "cumulative stack size".
  bool has_timings = false;                  // From CUDA 12.8, each compile ends with its time.
  bool compiled_apart = false;  // Or at least, its functions cannot be given to kernels.
};

// In a log, the stack is all of the local memory.
void SetStack(Count bytes, Kernel& kernel) {
  kernel.stack_bytes = bytes;
  kernel.scratch_bytes = bytes;
}

void SetSpills(const Properties& properties, Kernel& kernel) {
  kernel.spill_store_bytes = properties.store_bytes;
  kernel.spill_load_bytes = properties.load_bytes;
  if (properties.store_bytes) kernel.spills_complete = true;
}

// The log does not say whether -rdc was given. So this asks whether a function's figures fit its
// being a copy for the kernel before it:
//
//   - A copy spills into its kernel's stack or into a frame that the stack includes. So a function
//     that spills is no copy for a kernel without a stack.
//   - A frame larger than the kernel's stack suggests -rdc, but recursion and virtual calls also
//     leave a frame uncounted. It takes another sign of a whole-program build: a warning of an
//     unbounded stack, a cumulative stack size, or a log with compile times, in which -rdc would
//     have set `compiled_apart`.
bool CouldBeCopy(const LoggedFunction& function, const Module& compiled) {
  if (function.follows == nullptr) return false;
  const Properties& properties = function.properties;
  const int64_t stack_bytes = function.follows->stack_bytes.value_or(0);
  if (KnownAbove(properties.frame_bytes, stack_bytes)) {
    return compiled.has_timings || function.follows->dynamic_stack == true ||
           compiled.with_total_stack.contains(function.follows);
  }
  return properties.store_bytes.value_or(0) == 0 || stack_bytes > 0;
}

void AddCopy(const Properties& copy, const ReadOptions& options, Kernel& kernel) {
  const std::shared_ptr<Kernel> record = NewFunctionRecord(copy.name, kernel);
  SetSpills(copy, *record);
  SetStack(copy.frame_bytes, *record);
  if (!kernel.called_functions) kernel.called_functions.emplace();
  kernel.called_functions->push_back(
      {.name = std::string(copy.name),
       .spills = record->spills(),
       .record = options.wanted_function(copy.name) ? record : nullptr});
  if (!kernel.spill_store_bytes) return;
  kernel.spill_store_bytes = *kernel.spill_store_bytes + copy.store_bytes.value_or(0);
  kernel.spill_load_bytes = kernel.spill_load_bytes.value_or(0) + copy.load_bytes.value_or(0);
  if (copy.frame_bytes > kernel.stack_bytes) {
    // The kernel's total cannot have counted this frame.
    SetStack(kernel.stack_bytes.value_or(0) + copy.frame_bytes.value_or(0), kernel);
    kernel.dynamic_stack = true;
  }
}

// Any of `kernels` may call any of `functions`.
void MarkPossibleCallers(const std::vector<LoggedFunction>& functions,
                         const std::vector<Kernel*>& kernels) {
  int64_t store_bytes = 0;
  const Properties* worst = nullptr;
  for (const LoggedFunction& function : functions) {
    store_bytes += function.properties.store_bytes.value_or(0);
    if (worst == nullptr || function.properties.store_bytes > worst->store_bytes)
      worst = &function.properties;
  }
  if (worst == nullptr || store_bytes == 0) return;
  for (Kernel* kernel : kernels) {
    MarkSpillsIncomplete(*kernel);
    kernel->notes.push_back(
        Format("Functions in this log have {} bytes of spill stores, most of all {}, and the log "
               "does not say whether this kernel calls them. The linked cubin does.",
               Grouped(store_bytes), QualifiedName(worst->name)));
  }
}

void PlaceFunctions(const Module& compiled, const ReadOptions& options) {
  const auto is_copy = [&](const LoggedFunction& function) {
    return CouldBeCopy(function, compiled);
  };
  if (!compiled.compiled_apart && std::ranges::all_of(compiled.functions, is_copy)) {
    for (const LoggedFunction& function : compiled.functions)
      AddCopy(function.properties, options, *function.follows);
    return;
  }
  MarkPossibleCallers(compiled.functions, compiled.kernels);
  const bool has_frames =
      std::ranges::any_of(compiled.functions, [](const LoggedFunction& function) {
        return KnownAbove(function.properties.frame_bytes, 0);
      });
  for (Kernel* kernel : compiled.kernels) {
    // Only a compile that needs no linking states a total, and its registers are final too.
    if (compiled.with_total_stack.contains(kernel) || compiled.functions.empty()) continue;
    if (has_frames) ForgetIfZero({&kernel->stack_bytes, &kernel->scratch_bytes});
    kernel->unfollowed_calls = std::ssize(compiled.functions);
    kernel->notes.emplace_back(
        "It may call functions that were compiled apart. Linking then adds their registers and "
        "stack, and may lower its occupancy.");
  }
}

class LogReader {
 public:
  LogReader(const ReadOptions& options, Contents& contents)
      : options_(options), contents_(contents) {}

  void Read(std::string_view text) {
    for (; !text.empty(); ++line_number_) {
      const std::string_view line = TakeLine(text);
      ReadLine(line, /*may_be_cut=*/text.empty());
    }
    if (!described_.empty())
      contents_.problems.push_back(
          Format("line {}: cut: the properties of {} are missing", line_number_ - 1, described_));
    CloseCompiles();
    CloseModule();
    std::vector<Kernel*> all;
    for (const auto& kernel : contents_.kernels) all.push_back(kernel.get());
    MarkPossibleCallers(strays_, all);
    AddWarnedFunctions();
  }

 private:
  // A kernel whose "Compiling" line has been read.
  struct Begun {
    Kernel* kernel;
    int64_t line;
  };

  void ReadLine(std::string_view line, bool may_be_cut) {
    if (Contains(line, "bytes stack frame")) {
      if (!described_.empty())
        AddProperties(Properties::Parse(std::exchange(described_, {}), line));
      return;
    }
    if (!IsFromPtxas(line)) return;
    if (const std::string_view heading = After(line, kEntryHeading); !heading.empty()) {
      BeginKernel(Before(heading, "'"), Before(After(heading, "for '"), "'"));
    } else if (const std::string_view warning = After(line, kSpillWarning); !warning.empty()) {
      warnings_.push_back(Properties::Parse(Before(warning, "'"), warning));
    } else if (const std::string_view name = After(line, kStackWarning); !name.empty()) {
      recursive_.insert(Before(name, "'"));
    } else if (Contains(line, "Function properties for ")) {
      described_ = Trim(After(line, "Function properties for "));
    } else if (Contains(line, ": Used ")) {
      if (!may_be_cut || EndsWithWholeItem(line)) EndKernel(line);
    } else if (Contains(line, ": Compile time")) {
      module_.has_timings = true;
      // A kernel's time comes before its copies, so a time after a function is that function's own.
      if (function_came_last_) module_.compiled_apart = true;
    } else if (Contains(line, " bytes gmem")) {
      CloseModule();
    }
  }

  Kernel& AddKernel(std::string_view name, std::string_view architecture) {
    Kernel& kernel = contents_.AddKernel(name, Vendor::kNvidia, "ptxas_log", architecture);
    kernel.wave_size = kWarpSize;
    return kernel;
  }

  void BeginKernel(std::string_view name, std::string_view architecture) {
    Kernel& kernel = AddKernel(name, architecture);
    begun_.push_back({&kernel, line_number_});
    if (recursive_.contains(name)) kernel.dynamic_stack = true;
    module_.kernels.push_back(&kernel);
    names_.insert(name);
    latest_kernel_ = nullptr;
    function_came_last_ = false;
  }

  void AddProperties(const Properties& properties) {
    names_.insert(properties.name);
    if (begun_.empty()) {
      module_.functions.push_back({properties, latest_kernel_});
      function_came_last_ = true;
      return;
    }
    const bool is_kernel = std::ranges::any_of(
        begun_, [&](const Begun& begun) { return begun.kernel->kernel_name == properties.name; });
    if (!is_kernel) {
      strays_.push_back({properties, nullptr});
    } else if (begun_.size() == 1) {
      Kernel& kernel = *begun_.front().kernel;
      SetStack(properties.frame_bytes, kernel);
      SetSpills(properties, kernel);
    }
  }

  // `line` is "Used N registers, ...". If compiles overlap it could be any one's, and is only
  // counted.
  void EndKernel(std::string_view line) {
    if (begun_.empty()) return;
    if (begun_.size() == 1) {
      Kernel& kernel = *begun_.front().kernel;
      if (const Count with_callees = NumberBefore(line, " bytes cumulative stack size")) {
        SetStack(with_callees, kernel);
        module_.with_total_stack.insert(&kernel);
      }
      kernel.registers_per_thread = NumberBefore(line, " registers");
      kernel.named_barriers = NumberBefore(line, " barriers");
      kernel.shared_bytes = NumberBefore(line, " bytes smem").value_or(0);
      latest_kernel_ = &kernel;
    }
    ++ended_;
    if (ended_ == begun_.size()) CloseCompiles();
  }

  // Reports the kernels that were begun, but got no figures.
  void CloseCompiles() {
    for (const auto& [kernel, line] : std::exchange(begun_, {})) {
      if (kernel->registers_per_thread) continue;
      contents_.problems.push_back(Format(
          "line {}: no 'Used N registers' line is surely that of {}; the log is cut, or mixes "
          "parallel compiles, which `make -O` keeps apart",
          line, kernel->kernel_name));
    }
    ended_ = 0;
  }

  void CloseModule() {
    // Functions with no kernel beside them are there to be linked with the kernels of another file.
    if (module_.kernels.empty() || module_.compiled_apart) {
      std::ranges::copy(module_.functions, std::back_inserter(strays_));
      // Their spills are told once, with the other strays, at the end of the log.
      for (LoggedFunction& function : module_.functions) function.properties.store_bytes = 0;
    }
    PlaceFunctions(std::exchange(module_, {}), options_);
    latest_kernel_ = nullptr;
    function_came_last_ = false;
  }

  // --warn-on-spills without -v names only what spills, and does not tell kernels from functions.
  void AddWarnedFunctions() {
    for (const Properties& warning : warnings_) {
      if (names_.contains(warning.name)) continue;
      Kernel& kernel = AddKernel(warning.name, "");
      SetSpills(warning, kernel);
      kernel.notes.emplace_back(
          "The log has only ptxas's warning that this kernel or function spills. -Xptxas -v adds "
          "its target and registers, and the kernels that do not spill.");
    }
  }

  const ReadOptions& options_;
  Contents& contents_;
  int64_t line_number_ = 1;
  Module module_;
  std::vector<Begun> begun_;         // Since the last time that no compile was under way.
  size_t ended_ = 0;                 // How many of those have had a "Used" line.
  std::string_view described_;       // Whose properties the next line gives.
  Kernel* latest_kernel_ = nullptr;  // The one that a function would be a copy for.
  bool function_came_last_ = false;
  std::vector<LoggedFunction> strays_;  // Functions that a kernel of any module may call.
  std::vector<Properties> warnings_;
  std::set<std::string_view> names_;      // Of all that -v described.
  std::set<std::string_view> recursive_;  // Kernels whose stack ptxas could not bound.
};

bool Probe(const Input& input) {
  const std::string_view text = input.bytes();
  return MayBeBuildLog(input) && IsFromPtxas(text) &&
         ContainsAny(text, {kEntryHeading, kSpillWarning});
}

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  LogReader(options, contents).Read(input.bytes());
  return {};
}

}  // namespace

constexpr Reader kPtxasLogReader{
    .reads_text = true, .probe = Probe, .read = Read, .reads_code = true};

}  // namespace kw
