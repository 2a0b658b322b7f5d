#include "kernels/nvidia/ptx.h"

#include <algorithm>
#include <map>
#include <set>

#include "hardware/nvidia_occupancy.h"
#include "kernels/common_figures.h"
#include "kernels/nvidia/instruction_tally.h"
#include "kernels/nvidia/system_calls.h"
#include "kernels/nvidia/tensor_memory.h"
#include "kernels/text_hash.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

// Comments and strings become spaces, so offsets and line numbers hold.
std::string WithoutComments(std::string_view text) {
  std::string code(text.substr(0, text.find('\0')));
  for (size_t i = 0; (i = code.find_first_of("/\"", i)) != std::string::npos;) {
    size_t end = i + 1;
    if (code[i] == '"') {
      end = std::min(code.find_first_of("\"\n", i + 1), code.size() - 1) + 1;
    } else if (code.compare(i, 2, "//") == 0) {
      end = std::min(code.find('\n', i), code.size());
    } else if (code.compare(i, 2, "/*") == 0) {
      end = std::min(code.find("*/", i + 2), code.size() - 2) + 2;
    }
    for (; i < end; ++i) code[i] = code[i] == '\n' ? '\n' : ' ';
  }
  return code;
}

bool IsNameCharacter(char c) { return IsWordCharacter(c) || c == '$' || c == '%'; }

std::string_view TakeName(std::string_view& text) {
  text.remove_prefix(std::ranges::find_if(text, IsNameCharacter) - text.begin());
  const std::string_view name =
      text.substr(0, std::ranges::find_if_not(text, IsNameCharacter) - text.begin());
  text.remove_prefix(name.size());
  return name;
}

// Of a type such as ".v4.f32", or of an opcode that ends with one. 0 if it names none.
int TypeBytes(std::string_view modifiers) {
  int64_t lanes = 1;
  int64_t bits = 0;
  for (std::string_view part : Split(modifiers, '.')) {
    if (Consume(part, "v"))
      lanes = ParseInteger(part).value_or(lanes);
    else if (Consume(part, "bf") || Consume(part, "b") || Consume(part, "f") ||
             Consume(part, "u") || Consume(part, "s")) {
      if (const Count size = LeadingInteger(part))
        bits = std::min<int64_t>(*size, 128) * (part.ends_with("x2") ? 2 : 1);
    }
  }
  return static_cast<int>(std::clamp<int64_t>(lanes, 1, 8) * bits / 8);
}

// A copy names the space of its destination, and then that of its source.
InstructionClass CopyClass(std::string_view opcode) {
  using enum InstructionClass;
  if (ContainsAny(opcode, {".prefetch", ".mbarrier.arrive"})) return kOther;
  if (!Contains(opcode, ".global")) return kLds;
  if (opcode.find(".shared") < opcode.find(".global")) return kGlobalLoad;
  return opcode.starts_with("cp.reduce") ? kGlobalAtomic : kGlobalStore;
}

// 0 where the instruction moves a whole tile.
int BytesPerLane(std::string_view opcode, std::string_view operands) {
  if (StartsWithAny(opcode, {"cp.async.ca", "cp.async.cg"})) {
    const std::vector<std::string_view> parts = Split(operands, ',');
    const Count bytes = parts.size() > 2 ? ParseInteger(Trim(parts[2])) : std::nullopt;
    return static_cast<int>(std::clamp<int64_t>(bytes.value_or(0), 0, 16));
  }
  return StartsWithAny(opcode, {"cp.", "wmma."}) ? 0 : TypeBytes(opcode);
}

InstructionClass ClassOf(std::string_view opcode) {
  using enum InstructionClass;
  const std::string_view name = Before(opcode, ".");
  if (name == "mma" || StartsWithAny(opcode, {"wmma.mma", "wgmma.mma_async", "tcgen05.mma"}))
    return kMatrix;
  if (ContainsAny(opcode, {".wait", "commit_group", "_wait"}) || IsOneOf(name, {"fence", "membar"}))
    return kWait;
  if (name == "cp") return CopyClass(opcode);
  if (IsOneOf(name, {"tld4", "suld"}) || opcode.starts_with("multimem.ld")) return kGlobalLoad;
  if (name == "sust" || opcode.starts_with("multimem.st")) return kGlobalStore;
  if (name == "sured" || opcode.starts_with("multimem.red")) return kGlobalAtomic;
  if (IsOneOf(name, {"ld", "ldu", "st", "atom", "red", "wmma", "tex"})) {
    if (Contains(opcode, ".shared")) return kLds;
    if (Contains(opcode, ".local")) return kScratch;
    if (ContainsAny(opcode, {".param", ".const"})) return kScalarMemory;
    if (IsOneOf(name, {"atom", "red"})) return kGlobalAtomic;
    return name == "st" || opcode.starts_with("wmma.store") ? kGlobalStore : kGlobalLoad;
  }
  if (IsOneOf(name, {"ldmatrix", "stmatrix", "shfl"})) return kLds;
  if (IsOneOf(name, {"bra", "brx", "call", "ret", "exit"})) return kBranch;
  if (IsOneOf(name, {"bar", "barrier"})) return opcode.starts_with("bar.warp") ? kOther : kBarrier;
  return IsOneOf(name,
                 {"mbarrier", "wgmma", "tcgen05", "prefetch", "nanosleep", "trap", "setmaxnreg"})
             ? kOther
             : kValu;
}

struct PtxInstruction {
  std::string_view opcode;
  std::string_view operands;
};

std::vector<PtxInstruction> ParseInstructions(std::string_view body) {
  std::vector<PtxInstruction> instructions;
  for (std::string_view statement : Split(body, ';')) {
    std::string_view word;
    // Skip what may precede an opcode: braces, labels, a predicate, and .loc lines, which have no
    // semicolon.
    while (!(word = TakeWord(statement)).empty()) {
      word.remove_prefix(std::min(word.find_first_not_of("{}"), word.size()));
      // A label needs no space after it. The "::" in an opcode comes after a dot.
      if (const size_t colon = word.find(':'); colon < word.find('.'))
        word.remove_prefix(colon + 1);
      if (word == ".loc")
        TakeLine(statement);
      else if (!word.empty() && !word.starts_with('@'))
        break;
    }
    if (word.empty() || word.starts_with('.') || Contains(statement, ".callprototype")) continue;
    instructions.push_back({word, Trim(statement)});
  }
  return instructions;
}

// From "(result), name, (arguments)", of which only the name is always there.
std::string_view CalleeOf(std::string_view operands) {
  if (operands.starts_with('(')) operands = After(operands, ")");
  return TakeName(operands);
}

// A number, or a register that the only instruction to write it sets to one.
Count LastOperandValue(const std::vector<PtxInstruction>& instructions, size_t index) {
  const std::string_view operands = instructions[index].operands;
  const std::string_view last = Trim(operands.substr(operands.rfind(',') + 1));
  if (!last.starts_with('%')) return AsAmount(ParseInteger(last));
  std::vector<Count> values;
  for (const PtxInstruction& other : instructions) {
    if (Trim(Before(other.operands, ",")) != last || other.opcode.starts_with("tcgen05.")) continue;
    const bool is_move = other.opcode.starts_with("mov.");
    values.push_back(is_move ? ParseInteger(Trim(After(other.operands, ","))) : std::nullopt);
  }
  return values.size() == 1 ? AsAmount(values.front()) : std::nullopt;
}

struct SharedVariable {
  std::string_view name;
  int64_t bytes = 0;
  int64_t alignment = 1;
};

// From what follows ".shared": ".align 4 .b8 tile[4000], flags[8]".
std::vector<SharedVariable> ParseShared(std::string_view declaration) {
  int64_t alignment = 0;
  std::string type;
  while ((declaration = Trim(declaration)).starts_with('.')) {
    if (const std::string_view word = TakeWord(declaration); word == ".align") {
      alignment = ParseInteger(TakeWord(declaration)).value_or(1);
    } else {
      type += word;
    }
  }
  std::vector<SharedVariable> variables;
  for (std::string_view declarator : Split(declaration, ',')) {
    int64_t bytes = TypeBytes(type);
    const int64_t own_alignment =
        std::clamp<int64_t>(alignment > 0 ? alignment : bytes, 1, 1 << 16);
    const std::string_view name = TakeName(declarator);
    while (!(declarator = After(declarator, "[")).empty()) {
      const int64_t length =
          std::clamp<int64_t>(ParseInteger(Trim(Before(declarator, "]"))).value_or(0), 0, 1 << 30);
      bytes = std::min(bytes * length, int64_t{1} << 31);
    }
    variables.push_back({name, bytes, own_alignment});
  }
  return variables;
}

struct Function {
  std::string_view name;
  std::string_view header;
  std::string_view body;
  bool is_entry = false;
  std::vector<SharedVariable> own_shared;
  std::vector<std::string_view> references;  // The functions and shared variables that it names.
};

class PtxModule {
 public:
  Status Parse(std::string_view code) {
    size_t statement = 0;
    for (size_t i = 0; (i = code.find_first_of(";{", i)) != std::string_view::npos;
         statement = ++i) {
      const std::string_view head = code.substr(statement, i - statement);
      if (code[i] == ';') {
        if (Contains(head, ".shared ") || Contains(head, ".shared\t"))
          AddShared(After(head, ".shared"));
        continue;
      }
      const size_t open = i;
      for (int depth = 1; depth > 0; depth += code[i] == '{' ? 1 : -1) {
        i = code.find_first_of("{}", i + 1);
        if (i == std::string_view::npos)
          return Fail("line {}: cut: this brace is never closed", LineNumberAt(code, open));
      }
      AddFunction(head, code.substr(open + 1, i - open - 1));
    }
    if (Contains(code.substr(statement), ".entry"))
      return Fail("line {}: cut: the last kernel has no body", LineNumberAt(code, code.size()));
    return {};
  }

  void AddKernels(std::string_view architecture, Contents& contents) {
    for (Function& function : functions_) ScanBody(function);
    for (const Function& function : functions_) {
      if (!function.is_entry) {
        contents.function_hashes.push_back(HashOfWords(function.body));
        continue;
      }
      Kernel& kernel = contents.AddKernel(function.name, Vendor::kNvidia, "ptx", architecture);
      kernel.wave_size = kWarpSize;
      const auto directive = [&](std::string_view name) {
        return Before(After(function.header, name), ".");
      };
      SetLaunchBounds(kernel, ThreadCount(directive(".reqntid")),
                      ThreadCount(directive(".maxntid")));
      kernel.min_blocks_per_sm = LeadingInteger(directive(".minnctapersm"));
      kernel.max_registers = LeadingInteger(directive(".maxnreg"));
      const std::vector<const Function*> reached = ReachOf(function);
      SetSharedMemory(function, kernel);
      SetCounts(reached, kernel);
    }
  }

 private:
  void AddShared(std::string_view declaration) {
    for (const SharedVariable& variable : ParseShared(declaration)) {
      module_shared_[variable.name] = variable;
      if (variable.bytes == 0)
        dynamic_alignment_ = std::max({dynamic_alignment_, variable.alignment, int64_t{16}});
    }
  }

  void AddFunction(std::string_view header, std::string_view body) {
    const bool is_entry = Contains(header, ".entry");
    std::string_view rest = Trim(After(header, is_entry ? ".entry" : ".func"));
    if (rest.empty()) return;  // An initialiser or a debug section.
    if (rest.starts_with('(')) rest = After(rest, ")");
    const std::string_view name = TakeName(rest);
    by_name_[name] = functions_.size();
    functions_.push_back({name, rest, body, is_entry});
  }

  void ScanBody(Function& function) const {
    const std::string_view body = function.body;
    for (size_t at = 0; (at = body.find(".shared", at)) != std::string_view::npos; ++at) {
      if (at > 0 && !IsSpace(body[at - 1]) && body[at - 1] != ';') continue;
      std::ranges::copy(ParseShared(Before(After(body.substr(at), ".shared"), ";")),
                        std::back_inserter(function.own_shared));
    }
    for (std::string_view rest = body; !rest.empty();) {
      const std::string_view name = TakeName(rest);
      if (module_shared_.contains(name) || by_name_.contains(name))
        function.references.push_back(name);
    }
  }

  // What the kernel and its callees declare, and the module's variables that they name.
  void SetSharedMemory(const Function& entry, Kernel& kernel) const {
    int64_t bytes = 0;
    kernel.needs_dynamic_lds = false;
    const auto add = [&](const SharedVariable& variable) {
      if (variable.bytes > 0) bytes = AlignUp(bytes, variable.alignment) + variable.bytes;
      if (variable.bytes == 0) kernel.needs_dynamic_lds = true;
    };
    std::set<std::string_view> seen{entry.name};
    for (std::vector<const Function*> pending{&entry}; !pending.empty();) {
      const Function& function = *pending.back();
      pending.pop_back();
      std::ranges::for_each(function.own_shared, add);
      for (const std::string_view name : function.references) {
        if (!seen.insert(name).second) continue;
        if (const auto variable = module_shared_.find(name); variable != module_shared_.end())
          add(variable->second);
        if (const auto callee = by_name_.find(name); callee != by_name_.end())
          pending.push_back(&functions_[callee->second]);
      }
    }
    kernel.shared_bytes = AlignUp(bytes, dynamic_alignment_);
  }

  // The kernel, and then each function that it names, directly or not.
  std::vector<const Function*> ReachOf(const Function& entry) const {
    std::vector<const Function*> reached{&entry};
    std::set<std::string_view> seen{entry.name};
    for (size_t next = 0; next < reached.size(); ++next) {
      for (const std::string_view name : reached[next]->references) {
        const auto callee = by_name_.find(name);
        if (callee == by_name_.end() || functions_[callee->second].is_entry) continue;
        if (seen.insert(name).second) reached.push_back(&functions_[callee->second]);
      }
    }
    return reached;
  }

  void SetCounts(const std::vector<const Function*>& reached, Kernel& kernel) const {
    InstructionTally tally;
    std::vector<std::string> unfollowed;
    std::vector<Count> allocations;
    std::vector<CalledFunction>& called = kernel.called_functions.emplace();
    for (const Function* function : reached) {
      const std::vector<PtxInstruction> instructions = ParseInstructions(function->body);
      for (size_t i = 0; i < instructions.size(); ++i) {
        const auto& [opcode, operands] = instructions[i];
        tally.Add(opcode, ClassOf(opcode), BytesPerLane(opcode, operands),
                  opcode.starts_with("fma."));
        if (opcode.starts_with("tcgen05.alloc"))
          allocations.push_back(LastOperandValue(instructions, i));
        if (Before(opcode, ".") != "call") continue;
        const std::string_view callee = CalleeOf(operands);
        if (!by_name_.contains(callee) && !IsSystemCall(callee))
          unfollowed.push_back(callee.starts_with('%') ? "a function pointer" : Demangle(callee));
      }
      kernel.code_hash =
          Hash64(kernel.code_hash + HashOfWords(function->header) + HashOfWords(function->body));
      if (!function->is_entry)
        called.push_back(
            {.name = std::string(function->name), .instruction_count = std::ssize(instructions)});
    }
    tally.ApplyTo(kernel);
    SetTensorMemory(allocations, kernel);
    MarkUnfollowedCalls(unfollowed, kernel);
  }

  std::vector<Function> functions_;
  std::map<std::string_view, size_t> by_name_;
  std::map<std::string_view, SharedVariable> module_shared_;

  // If a module declares dynamic shared memory, ptxas pads each of its kernels up to where that
  // starts.
  int64_t dynamic_alignment_ = 1;
};

bool Probe(const Input& input) {
  const std::string head = WithoutComments(Head(input.bytes()));
  return Trim(head).starts_with(".version") && Contains(head, ".target");
}

Status Read(const Input& input, const ReadOptions& /*options*/, Contents& contents) {
  const std::string code = WithoutComments(input.bytes());
  std::string_view target = After(code, ".target");
  PtxModule parsed;
  Status status = parsed.Parse(code);
  parsed.AddKernels(TakeName(target), contents);
  return status;
}

}  // namespace

constexpr Reader kPtxReader{.reads_text = true, .probe = Probe, .read = Read, .reads_code = true};

}  // namespace kw
