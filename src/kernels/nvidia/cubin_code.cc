// ptxas lays calls out in two ways. In a whole-program build, a kernel's section holds a copy of
// each function that it calls, and the kernel's figures and marks cover them. With -rdc or -G, each
// function has a section and figures of its own, and .nv.callgraph says who calls whom.
#include "kernels/nvidia/cubin_code.h"

#include <algorithm>
#include <map>
#include <set>

#include "kernels/common_figures.h"
#include "kernels/nvidia/system_calls.h"
#include "kernels/nvidia/tensor_memory.h"
#include "support/hash.h"
#include "support/text.h"

namespace kw {
namespace {

// From here on instructions have 16 bytes, in a form that isa/sass/encoding.h can read.
constexpr int kFirstDecodedSm = 70;

// What ptxas states as the size of a stack that it cannot bound.
constexpr int64_t kUnboundedStack = UINT32_MAX;

// The functions with a section of their own that a kernel may call, directly or not.
struct Reach {
  std::vector<const CubinFunction*> functions;  // The entry first.
  std::vector<std::string> unfollowed;          // Callees whose code is not in this file.
};

// Once code is linked, a pointer can lead only to a function whose address it takes.
std::vector<uint32_t> CalleesOf(const CubinFile& file, const CubinFunction& function) {
  std::vector<uint32_t> callees = function.callees;
  if (function.calls_through_pointer && !file.is_relocatable())
    std::ranges::copy(file.pointer_targets(), std::back_inserter(callees));
  return callees;
}

Reach ReachOf(const CubinFile& file, const CubinFunction& entry) {
  Reach reach{.functions = {&entry}};
  std::set<uint32_t> seen{entry.symbol};
  for (size_t next = 0; next < reach.functions.size(); ++next) {
    const CubinFunction& function = *reach.functions[next];
    if (function.calls_through_pointer && file.is_relocatable())
      reach.unfollowed.emplace_back("a function pointer");
    for (const uint32_t symbol : CalleesOf(file, function)) {
      if (!seen.insert(symbol).second) continue;
      const auto callee = file.functions().find(symbol);
      if (callee == file.functions().end()) {
        if (!IsSystemCall(file.SymbolName(symbol)))
          reach.unfollowed.push_back(Demangle(file.SymbolName(symbol)));
      } else if (!callee->second.is_kernel) {
        reach.functions.push_back(&callee->second);
      }
    }
  }
  return reach;
}

// The frames on the deepest chain of calls from the first function, with a cycle taken once.
struct StackDepth {
  int64_t bytes = 0;
  bool is_recursive = false;
};

// A function in a call graph.
struct Frame {
  int64_t bytes = 0;
  std::vector<size_t> callees;  // Positions in the same list of frames.
};

// A function's depth is its own frame plus its deepest callee's depth. If a kernel of 16 bytes
// calls f (32) and g (8), and g calls f too, the depths are 32 for f, 40 for g and 56 for the
// kernel.
//
// This is a depth-first search with its own stack, since a file could hold a chain long enough to
// overflow ours. A callee that is still under way closes a cycle, and its depth still reads as 0.
StackDepth DeepestStack(const std::vector<Frame>& frames) {
  enum class Visit : uint8_t { kNotYet, kUnderWay, kDone };
  struct Step {
    size_t frame = 0;
    size_t callees_visited = 0;
  };
  std::vector<Visit> visits(frames.size(), Visit::kNotYet);
  std::vector<int64_t> depths(frames.size());
  std::vector<Step> path{Step()};
  visits[0] = Visit::kUnderWay;
  bool is_recursive = false;
  while (!path.empty()) {
    Step& step = path.back();
    const Frame& frame = frames[step.frame];
    if (step.callees_visited == frame.callees.size()) {
      int64_t below = 0;
      for (const size_t callee : frame.callees) below = std::max(below, depths[callee]);
      depths[step.frame] = frame.bytes + below;
      visits[step.frame] = Visit::kDone;
      path.pop_back();
      continue;
    }
    const size_t callee = frame.callees[step.callees_visited];
    ++step.callees_visited;
    if (visits[callee] == Visit::kUnderWay) is_recursive = true;
    if (visits[callee] != Visit::kNotYet) continue;
    visits[callee] = Visit::kUnderWay;
    path.push_back({.frame = callee});
  }
  return {.bytes = depths[0], .is_recursive = is_recursive};
}

// The call graph of code that was compiled apart, as the file states it.
std::vector<Frame> FramesOfSections(const CubinFile& file, const Reach& reach) {
  std::map<uint32_t, size_t> positions;
  for (const CubinFunction* function : reach.functions)
    positions.emplace(function->symbol, positions.size());
  std::vector<Frame> frames;
  for (const CubinFunction* function : reach.functions) {
    Frame& frame = frames.emplace_back();
    frame.bytes = file.Figure(*function, CubinTag::kFrameSize).value_or(0);
    for (const uint32_t symbol : CalleesOf(file, *function)) {
      if (positions.contains(symbol)) frame.callees.push_back(positions[symbol]);
    }
  }
  return frames;
}

// The call graph inside a kernel's section. The file states neither the copies' frames nor their
// calls, so both come from the instructions.
std::vector<Frame> FramesOfCopies(const CubinFile& file, const CubinFunction& entry) {
  std::vector<SassRange> parts{entry.code};
  parts.front().end = entry.copies.front().code.begin;
  std::map<int64_t, size_t> positions;  // In `parts`, by the offset of the first instruction.
  for (const CubinFunction::Copy& copy : entry.copies) {
    positions[copy.code.begin] = parts.size();
    parts.push_back(copy.code);
  }
  std::vector<Frame> frames;
  std::set<size_t> called_by_name;
  for (const SassRange& part : parts) {
    Frame& frame = frames.emplace_back();
    frame.bytes = OwnFrameBytes(part);
    for (const int64_t target : RelativeCallTargets(part, file.sm())) {
      if (positions.contains(target)) frame.callees.push_back(positions[target]);
    }
    called_by_name.insert(frame.callees.begin(), frame.callees.end());
  }
  // The others are here because a pointer may lead to them.
  for (size_t id = 1; id < frames.size(); ++id) {
    if (!called_by_name.contains(id)) frames.front().callees.push_back(id);
  }
  return frames;
}

// The stated size is missing before linking, and may leave out recursive and virtual functions.
void SetStack(const CubinFile& file, const Reach& reach, Kernel& kernel) {
  const CubinFunction& entry = *reach.functions.front();
  const Count stated = file.Figure(entry, CubinTag::kStackSize);
  if (!stated && !file.Figure(entry, CubinTag::kFrameSize)) return;
  StackDepth depth = DeepestStack(FramesOfSections(file, reach));
  if (!entry.copies.empty() && file.sm() >= kFirstDecodedSm) {
    const StackDepth of_copies = DeepestStack(FramesOfCopies(file, entry));
    depth.bytes = std::max(depth.bytes, of_copies.bytes);
    if (of_copies.is_recursive) depth.is_recursive = true;
  }
  const bool is_unbounded = stated == kUnboundedStack;
  const int64_t stated_bytes = is_unbounded ? 0 : stated.value_or(0);
  kernel.dynamic_stack = is_unbounded || depth.is_recursive;
  kernel.stack_bytes = std::max(depth.bytes, stated_bytes);
  kernel.scratch_bytes = *kernel.stack_bytes + file.SectionBytes(".nv.local.", entry);
}

// `part` is all of `function`, or one of its copies. Empty if the cubin does not tell.
//
// Spills are the loads and stores that ptxas marks as such, and the registers that a called
// function saves for its caller, which it does not mark. Without marks, only code that cannot spill
// is known.
std::optional<SassSpills> SpillsOf(const CubinFile& file, const CubinFunction& function,
                                   const SassRange& part) {
  if (file.sm() < kFirstDecodedSm) {
    const bool has_no_frame = file.Figure(function, CubinTag::kFrameSize) == 0;
    return has_no_frame && function.copies.empty() ? std::optional(SassSpills()) : std::nullopt;
  }
  if (!function.spill_marks)
    return StoresToLocalMemory(part) ? std::nullopt : std::optional(SassSpills());
  SassSpills spills = CountMarkedSpills(part, *function.spill_marks);
  if (!function.is_kernel && function.copies.empty())
    spills += CountSavedRegisters(part, *function.spill_marks);
  for (const CubinFunction::Copy& copy : function.copies) {
    if (copy.code.begin >= part.begin && copy.code.end <= part.end)
      spills += CountSavedRegisters(copy.code, *function.spill_marks);
  }
  return spills;
}

// Some code, and the function whose section holds it.
struct Part {
  const CubinFunction* function;
  SassRange code;
};

void SetSpills(const CubinFile& file, const std::vector<Part>& parts, Kernel& kernel) {
  SassSpills total;
  for (const Part& part : parts) {
    const std::optional<SassSpills> spills = SpillsOf(file, *part.function, part.code);
    if (!spills) {
      kernel.notes.emplace_back(
          "Its spills are unknown: it uses the stack, and ptxas marks spills in a cubin only from "
          "CUDA 12.6, for sm_70 and later. The log of ptxas -v has them.");
      return;
    }
    total += *spills;
  }
  kernel.spill_store_bytes = total.local_store_bytes;
  kernel.spill_load_bytes = total.local_load_bytes;
  kernel.shared_spill_bytes = total.shared_store_bytes;
  kernel.spill_instructions = total.instructions;
  kernel.spills_complete = true;
}

void SetCodeFigures(const CubinFile& file, const std::vector<Part>& parts, Kernel& kernel) {
  int64_t bytes = 0;
  int64_t instructions = 0;
  for (const Part& part : parts) {
    const std::string hash = Hash64(part.code.bytes());
    kernel.code_hash = kernel.code_hash.empty() ? hash : Hash64(kernel.code_hash + hash);
    bytes += std::ssize(part.code.bytes());
    instructions += CountInstructions(part.code);
  }
  kernel.code_bytes = bytes;
  if (file.sm() >= kFirstDecodedSm) kernel.instruction_count = instructions;
  SetSpills(file, parts, kernel);
}

void ReadTensorMemory(const std::vector<Part>& parts, Kernel& kernel) {
  std::vector<Count> attempts;
  for (const Part& part : parts) {
    if (part.function->Has(CubinTag::kTensorMemoryOneBlock) ||
        part.function->Has(CubinTag::kTensorMemoryTwoBlocks))
      std::ranges::copy(TensorMemoryAllocations(part.code), std::back_inserter(attempts));
  }
  // Each allocation has a first attempt, and a second in a loop: 64, 64, 32, 32 stands for 64
  // and 32.
  std::vector<Count> allocations;
  for (size_t i = 0; i < attempts.size(); ++i) {
    allocations.push_back(attempts[i]);
    if (i + 1 < attempts.size() && attempts[i + 1] == attempts[i]) ++i;
  }
  SetTensorMemory(allocations, kernel);
}

MixRequest MixOf(const std::vector<Part>& parts, Kernel& kernel) {
  MixRequest request{.kernel = &kernel};
  for (const Part& part : parts) request.code.push_back(part.code);
  return request;
}

}  // namespace

void ReadCubinCode(const CubinFile& file, const CubinFunction& entry, const ReadOptions& options,
                   Kernel& kernel, std::vector<MixRequest>& mixes) {
  const Reach reach = ReachOf(file, entry);
  std::vector<Part> parts;
  for (const CubinFunction* function : reach.functions) {
    parts.push_back({function, function->code});
    // The linker gives a kernel the registers of the hungriest function that it calls.
    kernel.registers_per_thread =
        std::max(kernel.registers_per_thread, file.Figure(*function, CubinTag::kRegisterCount));
  }
  SetStack(file, reach, kernel);
  SetCodeFigures(file, parts, kernel);
  ReadTensorMemory(parts, kernel);
  if (file.sm() >= kFirstDecodedSm) {
    kernel.needs_dynamic_lds =
        kernel.shared_bytes == 0 &&
        std::ranges::any_of(parts, [](const Part& part) { return UsesSharedMemory(part.code); });
  }
  mixes.push_back(MixOf(parts, kernel));
  mixes.back().unfollowed = reach.unfollowed;

  std::vector<CalledFunction>& called = kernel.called_functions.emplace();
  const auto add_called = [&](std::string_view name, const Part& part) {
    const std::shared_ptr<Kernel> record = NewFunctionRecord(name, kernel);
    SetCodeFigures(file, {part}, *record);
    called.push_back({std::string(name), record->instruction_count, record->spills()});
    if (!options.wanted_function(name)) return;
    called.back().record = record;
    mixes.push_back(MixOf({part}, *record));
  };
  for (const CubinFunction* function : reach.functions) {
    if (function != &entry) add_called(function->name, {function, function->code});
    for (const CubinFunction::Copy& copy : function->copies)
      add_called(copy.name, {function, copy.code});
  }
}

}  // namespace kw
