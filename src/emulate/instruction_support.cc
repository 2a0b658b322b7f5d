#include "emulate/instruction_support.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "emulate/code_places.h"
#include "kernels/amd/code_object.h"

namespace kw::emulate {
namespace {

using emulator::LoadedObject;

// Of one kernel, with the functions that it calls.
struct CheckedCode {
  int64_t instructions = 0;
  std::map<std::string, LackedInstruction> lacked;  // By `what`.
  std::string failure;
};

// A decoder behind a table of the encodings of one and two words that are known to bind. A library
// repeats few encodings millions of times, and the table answers those with no lock. Thread-safe.
class BindingTest {
 public:
  explicit BindingTest(const emulator::Processor& processor) : decoder_(processor) {}

  // The size of the instruction that `code` starts with.
  tl::expected<uint32_t, emulator::NotEmulated> Try(std::string_view code) {
    for (const uint32_t size : {4, 8}) {
      if (size > code.size()) break;
      const uint64_t key = KeyOf(code, size);
      if (SlotOf(key, size).load(std::memory_order_relaxed) == key && key != 0) return size;
    }
    KW_TRY(const emulator::Operation* operation, decoder_.Decode(code));
    const uint32_t size = operation->size_bytes;
    if (size <= sizeof(uint64_t))
      SlotOf(KeyOf(code, size), size).store(KeyOf(code, size), std::memory_order_relaxed);
    return size;
  }

 private:
  static constexpr int kSlotBits = 18;

  static uint64_t KeyOf(std::string_view code, uint32_t size) {
    uint64_t key = 0;
    std::memcpy(&key, code.data(), size);
    return key;
  }

  // Each size has half of the slots. One that is empty holds 0.
  std::atomic<uint64_t>& SlotOf(uint64_t key, uint32_t size) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const size_t slot = (key * kGoldenRatio) >> (64 - kSlotBits);
    return slots_[(2 * slot) + (size / sizeof(uint64_t))];
  }

  emulator::Decoder decoder_;
  std::vector<std::atomic<uint64_t>> slots_ = std::vector<std::atomic<uint64_t>>(2 << kSlotBits);
};

// Each kernel of an object that has functions too, by name, with the calls that it makes. Finding
// those decodes all of the code a second time, which most objects are spared.
std::map<std::string, Kernel> FollowCalls(const Blob& elf, const LoadedObject& object) {
  std::map<std::string, Kernel> callers;
  if (std::ranges::all_of(object.functions, &LoadedObject::Function::is_kernel)) return callers;
  Contents contents;
  if (!kCodeObjectReader.read({.data = elf}, {}, contents)) return callers;
  for (const auto& kernel : contents.kernels) callers.emplace(kernel->kernel_name, *kernel);
  return callers;
}

// A call that cannot be followed may lead to any function of the object.
std::vector<const LoadedObject::Function*> FunctionsOf(const Kernel& kernel,
                                                       const LoadedObject& object) {
  std::set<std::string_view> names{kernel.kernel_name};
  if (kernel.called_functions) {
    for (const CalledFunction& called : *kernel.called_functions) names.insert(called.name);
  }
  std::vector<const LoadedObject::Function*> functions;
  for (const LoadedObject::Function& function : object.functions) {
    const bool may_be_called = !function.is_kernel && kernel.unfollowed_calls != 0;
    if (may_be_called || names.contains(function.name)) functions.push_back(&function);
  }
  return functions;
}

void CheckFunction(const LoadedObject::Function& function, const LoadedObject& object,
                   BindingTest& test, CheckedCode& checked) {
  const std::string_view image = object.program.image;
  const uint64_t end = EndOfInstructions(object, function);
  for (uint64_t address = function.start; address < end; ++checked.instructions) {
    const auto size = test.Try(image.substr(address));
    address += size ? *size : size.error().size_bytes;
    if (size) continue;
    const emulator::NotEmulated& missing = size.error();
    LackedInstruction& lacked = checked.lacked[missing.what];
    if (lacked.instructions++ == 0) lacked.example = missing.instruction;
  }
}

// Thread-safe.
class InstructionChecker {
 public:
  explicit InstructionChecker(const Query& query) : query_(query) {}

  void CheckObject(const Blob& elf, const KernelList& kernels) {
    const auto is_candidate = [&](const auto& kernel) { return IsCandidate(query_, *kernel); };
    if (std::ranges::none_of(kernels, is_candidate)) return;
    const Result<LoadedObject> object =
        emulator::LoadObject(elf.bytes(), *FindAmdTarget(kernels.front()->architecture));
    std::map<std::string, Kernel> callers;
    if (object) callers = FollowCalls(elf, *object);
    for (const auto& kernel : kernels) {
      if (!is_candidate(kernel)) continue;
      const auto caller = callers.find(kernel->kernel_name);
      const Kernel& with_calls = caller != callers.end() ? caller->second : *kernel;
      CheckedCode checked = object ? CheckKernel(with_calls, *object)
                                   : CheckedCode{.failure = object.error().message};
      const std::scoped_lock lock(mutex_);
      checked_[kernel.get()] = std::move(checked);
    }
  }

  // Null for a kernel that had no code to check. Call it after the scan.
  const CheckedCode* Find(const Kernel& kernel) const {
    const auto found = checked_.find(&kernel);
    return found == checked_.end() ? nullptr : &found->second;
  }

 private:
  CheckedCode CheckKernel(const Kernel& kernel, const LoadedObject& object) {
    if (!object.program.kernels.contains(kernel.kernel_name) || !kernel.wave_size)
      return {.failure = "it has no descriptor, so it cannot be launched"};
    if (object.FunctionCalled(kernel.kernel_name) == nullptr) return {.failure = "it has no code"};
    BindingTest& test = TestFor(
        {.target = object.program.target, .wave_size = static_cast<int>(*kernel.wave_size)});
    CheckedCode checked;
    for (const LoadedObject::Function* function : FunctionsOf(kernel, object))
      CheckFunction(*function, object, test, checked);
    return checked;
  }

  BindingTest& TestFor(const emulator::Processor& processor) {
    const std::scoped_lock lock(mutex_);
    return tests_.try_emplace({processor.target, processor.wave_size}, processor).first->second;
  }

  const Query& query_;
  std::mutex mutex_;
  std::map<std::pair<const AmdTarget*, int>, BindingTest> tests_;
  std::unordered_map<const Kernel*, CheckedCode> checked_;
};

KernelSupport SupportOf(const Kernel& kernel, const CheckedCode* checked) {
  KernelSupport support{.index = kernel.index.value_or(0),
                        .kernel_name = kernel.kernel_name,
                        .architecture = kernel.architecture,
                        .file_path = kernel.file_path,
                        .member = kernel.member,
                        .reason = checked != nullptr ? checked->failure : WhyNotEmulated(kernel)};
  if (!support.reason.empty()) return support;
  support.is_emulated = checked->lacked.empty();
  support.instructions = checked->instructions;
  for (const auto& [what, lacked] : checked->lacked) support.not_emulated.push_back(what);
  return support;
}

}  // namespace

Result<InstructionSupportReport> CheckInstructions(const std::vector<std::string>& paths,
                                                   const Query& query) {
  InstructionChecker checker(query);
  const auto check = [&](const Blob& elf, const KernelList& kernels) {
    checker.CheckObject(elf, kernels);
  };
  KW_TRY(Report scanned, ScanMachineCode(paths, query, check));

  InstructionSupportReport report{.problems = std::move(scanned.problems)};
  report.kernels.reserve(scanned.kernels.size());
  std::map<std::string, LackedInstruction> totals;
  for (const auto& kernel : scanned.kernels) {
    const CheckedCode* checked = checker.Find(*kernel);
    report.kernels.push_back(SupportOf(*kernel, checked));
    if (checked == nullptr) continue;
    for (const auto& [what, lacked] : checked->lacked) {
      LackedInstruction& total =
          totals.try_emplace(what, LackedInstruction{.what = what, .example = lacked.example})
              .first->second;
      total.instructions += lacked.instructions;
      ++total.kernels;
    }
  }
  report.not_emulated.reserve(totals.size());
  for (auto& [what, total] : totals) report.not_emulated.push_back(std::move(total));
  std::ranges::stable_sort(report.not_emulated, std::ranges::greater(),
                           &LackedInstruction::kernels);
  return report;
}

}  // namespace kw::emulate
