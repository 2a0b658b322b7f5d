// The public name, unit and meaning of everything in a Kernel. Programs rely on these names and on
// the order of CSV columns: add new fields at the end of the table.
#include <array>

#include "model/kernel.h"
#include "model/kernel_occupancy.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Depth;
using enum FieldType;
using enum Origin;
using enum Trend;
using K = Kernel;

Value MatrixDensity(const K& kernel) {
  if (!kernel.mfma_count || !kernel.instruction_count) return {};
  return Percent(*kernel.mfma_count, *kernel.instruction_count);
}

Value CalledFunctionsValue(const K& kernel) {
  if (!kernel.called_functions) return {};
  Value::List list;
  for (const CalledFunction& function : *kernel.called_functions) {
    Value::Object entry{{"name", function.name},
                        {"instruction_count", function.instruction_count},
                        {"spills", function.spills}};
    if (function.record != nullptr && !function.record->listing.is_null())
      entry.push_back({"listing", function.record->listing});
    list.emplace_back(std::move(entry));
  }
  return list;
}

constexpr KernelField CalledFunctionsField(FieldInfo info) {
  KernelField field = Computed<K>(info, kList, CalledFunctionsValue);
  field.set = [](K& kernel, const Value& value) {
    if (!value.is_list()) return value.is_null();
    std::vector<CalledFunction>& functions = kernel.called_functions.emplace();
    for (const Value& entry : value.list()) {
      functions.push_back({.name = std::string(entry["name"].text()),
                           .instruction_count = AsAmount(entry["instruction_count"].integer()),
                           .spills = AsAmount(entry["spills"].integer())});
    }
    return true;
  };
  return field;
}

// The mix is stored as plain counters, because an object for each of 88,000 kernels is large.
constexpr KernelField MixField(FieldInfo info) {
  KernelField field = Computed<K>(info, kObject, [](const K& kernel) {
    return kernel.instruction_mix ? kernel.instruction_mix->ToValue() : Value();
  });
  field.set = [](K& kernel, const Value& value) {
    if (value.is_object()) kernel.instruction_mix = InstructionMix::FromValue(value);
    return value.is_object() || value.is_null();
  };
  return field;
}

constexpr auto kFields = std::to_array<KernelField>({
    // These twelve are the columns of `wafer amd isa analyze --csv`, in its order.
    Bind<&K::file_path>({"file_path", "", kRead, kIgnored, "The file that holds the kernel."}),
    Bind<&K::kernel_name>({"kernel_name", "", kRead, kIgnored, "The symbol as stored."}),
    Bind<&K::architecture>(
        {"architecture", "", kRead, kNeutral, "The target, such as gfx942 or sm_90a."}),
    Bind<&K::source_type>(
        {"source_type", "", kRead, kIgnored,
         "code_object, isa_assembly, llvm_ir, triton_ir, spirv, clang_remarks, cubin, ptx or "
         "ptxas_log."}),
    Bind<&K::vgpr_count>(
        {"vgpr_count", "registers", kRead, kLowerIsBetter,
         "VGPRs as the metadata states them. On CDNA this normally includes AGPRs."}),
    Bind<&K::sgpr_count>(
        {"sgpr_count", "registers", kRead, kLowerIsBetter, "SGPRs as the metadata states them."}),
    Bind<&K::vgpr_spills>(
        {"vgpr_spills", "registers", kRead, kLowerIsBetter,
         "VGPRs that the compiler spilled, to AGPRs or scratch, with those of called functions."}),
    Bind<&K::sgpr_spills>({"sgpr_spills", "registers", kRead, kLowerIsBetter,
                           "SGPRs that the compiler spilled, to VGPR lanes or scratch, with those "
                           "of called functions."}),
    Bind<&K::mfma_count>(
        {"mfma_count", "instructions", kDerived, kNeutral,
         "Matrix instructions of every kind. In LLVM IR, calls to matrix intrinsics."}),
    Computed<K>({"lds_bytes", "bytes", kDerived, kLowerIsBetter,
                 "LDS for one workgroup: static plus known dynamic."},
                kInteger, [](const K& k) { return Value(k.lds_bytes()); }),
    Bind<&K::global_loads>(
        {"global_loads", "instructions", kDerived, kNeutral,
         "Global, buffer, flat and image loads, including loads straight to LDS."}),
    Bind<&K::global_stores>({"global_stores", "instructions", kDerived, kNeutral,
                             "Global, buffer, flat and image stores."}),

    Bind<&K::index>({"index", "", kDerived, kIgnored,
                     "Position among all kernels read, from 0. --kernel takes it."}),
    Computed<K>({"demangled_name", "", kDerived, kIgnored, "The name as written in source."}, kText,
                [](const K& k) { return Value(Demangle(k.kernel_name)); }),
    Bind<&K::vendor>({"vendor", "", kRead, kIgnored, "amd or nvidia."}),
    Bind<&K::target_features>(
        {"target_features", "", kRead, kNeutral,
         "The XNACK and SRAM ECC settings that the code needs, as in xnack-."}),
    Bind<&K::member>({"member", "", kRead, kIgnored,
                      "Where the code lies inside a library, bundle or archive."}),
    Bind<&K::code_object_version>(
        {"code_object_version", "", kRead, kIgnored, "AMD code object version."}),
    Bind<&K::code_hash>({"code_hash", "", kDerived, kIgnored,
                         "A hash of the code of the kernel and of what it calls."}),

    Bind<&K::wave_size>({"wave_size", "threads", kRead, kNeutral, "Lanes in a wave or warp."}),
    Bind<&K::workgroup_size>({"workgroup_size", "threads", kRead, kNeutral,
                              "The workgroup or block size that occupancy is worked out for."}),
    Bind<&K::workgroup_size_source>({"workgroup_size_source", "", kDerived, kIgnored,
                                     "required (by the kernel), launch (by Triton or FlyDSL), "
                                     "maximum (a launch bound) or option (--workgroup-size)."}),
    Bind<&K::max_workgroup_size>(
        {"max_workgroup_size", "threads", kRead, kNeutral, "The launch bound."}),
    Bind<&K::cu_mode>({"cu_mode", "", kRead, kNeutral,
                       "Whether an RDNA workgroup stays on one CU instead of a whole WGP."}),

    Bind<&K::agpr_count>(
        {"agpr_count", "registers", kRead, kLowerIsBetter,
         "AGPRs as the metadata states them, or else as the descriptor allocates them."}),
    Bind<&K::vgprs_allocated>(
        {"vgprs_allocated", "registers", kRead, kLowerIsBetter,
         "VGPRs and AGPRs that the descriptor asks for. This decides occupancy."}),
    Bind<&K::sgprs_allocated>(
        {"sgprs_allocated", "registers", kRead, kIgnored,
         "SGPRs that the descriptor asks for. From gfx10 every wave gets a full set."}),
    Computed<K>({"spills", "registers", kDerived, kIgnored,
                 "Spilled registers, with those of called functions. AMD: VGPR plus SGPR spills. "
                 "NVIDIA: one for each 4 bytes of spill stores."},
                kInteger, [](const K& k) { return Value(k.spills()); }),
    Bind<&K::static_lds_bytes>(
        {"static_lds_bytes", "bytes", kRead, kIgnored, "LDS fixed at compile time."}),
    Bind<&K::dynamic_lds_bytes>({"dynamic_lds_bytes", "bytes", kRead, kIgnored,
                                 "LDS added at launch, from Triton, FlyDSL or --dynamic-lds."}),
    Bind<&K::needs_dynamic_lds>({"needs_dynamic_lds", "", kDerived, kIgnored,
                                 "Whether it uses LDS or shared memory that the launch must add. "
                                 "Machine code shows this only if it declares none."}),
    Bind<&K::scratch_bytes>({"scratch_bytes", "bytes", kRead, kLowerIsBetter,
                             "Private memory for each thread: spills and stack arrays, with those "
                             "of called functions."}),
    Bind<&K::dynamic_stack>({"dynamic_stack", "", kRead, kNeutral,
                             "Whether recursion or alloca may take more than scratch_bytes."}),

    Bind<&K::registers_per_thread>({"registers_per_thread", "registers", kRead, kLowerIsBetter,
                                    "NVIDIA registers for each thread."}),
    Bind<&K::max_registers>({"max_registers", "registers", kRead, kNeutral,
                             "The register cap that an NVIDIA kernel was compiled under."}),
    Bind<&K::shared_bytes>({"shared_bytes", "bytes", kRead, kLowerIsBetter,
                            "Static shared memory as ptxas -v states it, without the reserve."}),
    Bind<&K::dynamic_shared_bytes>(
        {"dynamic_shared_bytes", "bytes", kRead, kLowerIsBetter,
         "Shared memory added at launch, from Triton or --dynamic-shared."}),
    Bind<&K::stack_bytes>({"stack_bytes", "bytes", kRead, kLowerIsBetter,
                           "The stack for each thread, with the frames of called functions. A "
                           "stack does not imply spills."}),
    Bind<&K::spill_store_bytes>(
        {"spill_store_bytes", "bytes", kRead, kLowerIsBetter,
         "Spill stores to local memory, as ptxas -v counts them, with those of called functions."}),
    Bind<&K::spill_load_bytes>(
        {"spill_load_bytes", "bytes", kRead, kLowerIsBetter, "Spill loads, likewise."}),
    Bind<&K::named_barriers>(
        {"named_barriers", "", kRead, kNeutral, "Hardware barriers that an NVIDIA block takes."}),
    Bind<&K::min_blocks_per_sm>({"min_blocks_per_sm", "blocks", kRead, kNeutral,
                                 "The second launch bound. Only PTX and IR hold this."}),

    Bind<&K::occupancy>({"occupancy", "waves", kDerived, kHigherIsBetter,
                         "Waves that the fullest SIMD can hold, or on NVIDIA warps for the fullest "
                         "scheduler; 0 if the kernel cannot launch."}),
    Bind<&K::max_occupancy>({"max_occupancy", "waves", kDerived, kIgnored,
                             "Wave slots in one SIMD, or warp slots in one scheduler."}),
    Bind<&K::compiler_occupancy>(
        {"compiler_occupancy", "waves", kDerived, kIgnored,
         "LLVM's figure: the one that the assembly states, or else LLVM 22's formula."}),
    Bind<&K::workgroups_per_cu>(
        {"workgroups_per_cu", "workgroups", kDerived, kIgnored,
         "Resident workgroups in a CU, or in a WGP where the kernel runs in WGP mode."}),
    Bind<&K::blocks_per_sm>({"blocks_per_sm", "blocks", kDerived, kHigherIsBetter,
                             "Resident blocks in an SM; 0 if the kernel cannot launch."}),
    Bind<&K::occupancy_pct>({"occupancy_pct", "%", kDerived, kHigherIsBetter,
                             "The share of wave or warp slots that can be filled."}),
    Bind<&K::occupancy_limiter>(
        {"occupancy_limiter", "", kDerived, kNeutral,
         "AMD: vgprs, sgprs, lds, barriers, workgroup_size or wave_slots. NVIDIA: registers, "
         "shared_memory, tensor_memory, barriers, blocks, warps or workgroup_size."}),
    Bind<&K::occupancy_next_step>(
        {"occupancy_next_step", "", kDerived, kIgnored, "The least saving that raises occupancy."}),
    Computed<K>({"occupancy_by_block_size", "%", kDerived, kIgnored,
                 "occupancy_pct for each workgroup or block size, where the size is not fixed."},
                kObject, OccupancyByBlockSize),

    Bind<&K::instruction_count>({"instruction_count", "instructions", kDerived, kLowerIsBetter,
                                 "Machine instructions, with those of called functions and without "
                                 "trailing padding. In PTX, PTX instructions."}),
    Bind<&K::code_bytes>({"code_bytes", "bytes", kRead, kIgnored,
                          "Size of the machine code, with that of called functions."}),
    Bind<&K::undecoded_words>({"undecoded_words", "words", kDerived, kLowerIsBetter,
                               "32-bit words of instructions that LLVM 22 does not know."}),
    Computed<K>({"counts_complete", "", kDerived, kIgnored,
                 "False where a call cannot be followed, so that the counts miss instructions, or "
                 "after an undecoded word, when they may also hold false ones."},
                kFlag, [](const K& k) { return Value(k.counts_complete()); }),
    MixField({"instruction_mix", "instructions", kDerived, kIgnored,
              "Instructions by class. The classes add up to instruction_count."}),
    Computed<K>(
        {"mfma_density_pct", "%", kDerived, kIgnored, "Matrix instructions as a share of all."},
        kNumber, MatrixDensity),
    Bind<&K::matrix_ops>({"matrix_ops", "instructions", kDerived, kNeutral,
                          "Matrix instructions, intrinsics or IR operations by name."}),
    Bind<&K::fma_count>(
        {"fma_count", "instructions", kDerived, kNeutral, "Vector floating-point multiply-adds."}),
    Bind<&K::packed_count>(
        {"packed_count", "instructions", kDerived, kNeutral, "Packed arithmetic (v_pk_*)."}),
    Bind<&K::accumulator_moves>({"accumulator_moves", "instructions", kDerived, kLowerIsBetter,
                                 "Moves to, from and between AGPRs."}),
    Bind<&K::global_loads_by_width>({"global_loads_by_width", "instructions", kDerived, kNeutral,
                                     "Global loads by bytes for each lane."}),
    Bind<&K::global_stores_by_width>({"global_stores_by_width", "instructions", kDerived, kNeutral,
                                      "Global stores by bytes for each lane."}),
    Bind<&K::lds_ops>(
        {"lds_ops", "instructions", kDerived, kNeutral, "LDS or shared-memory instructions."}),
    Bind<&K::scratch_accesses>({"scratch_accesses", "instructions", kDerived, kLowerIsBetter,
                                "Loads and stores of private memory."}),
    Bind<&K::barriers>({"barriers", "instructions", kDerived, kNeutral,
                        "Workgroup barriers. A gfx12 signal and wait count as one."}),
    Bind<&K::waits>({"waits", "instructions", kDerived, kNeutral, "Waits for memory operations."}),
    Bind<&K::full_stalls>({"full_stalls", "instructions", kDerived, kLowerIsBetter,
                           "Waits until some counter is zero."}),

    Bind<&K::num_warps>({"num_warps", "waves", kRead, kNeutral, "Triton's num_warps."}),
    Bind<&K::num_stages>({"num_stages", "", kRead, kNeutral, "Triton's num_stages."}),
    Bind<&K::compile_options>({"compile_options", "", kRead, kNeutral,
                               "Triton's other tuning options, such as waves_per_eu."}),
    Bind<&K::tile_shapes>({"tile_shapes", "", kRead, kNeutral,
                           "MxNxK and input type of each distinct dot in Triton IR.", kCounts,
                           kList}),
    Bind<&K::layouts>({"layouts", "", kRead, kIgnored, "Triton's layouts by name."}),
    Bind<&K::lds_buffer_bytes>({"lds_buffer_bytes", "bytes", kDerived, kIgnored,
                                "The sum of the LDS buffers in Triton IR. The total may differ: "
                                "buffers share space, and layout changes add some."}),
    Bind<&K::kernel_info>(
        {"kernel_info", "", kRead, kIgnored,
         "Every key of LLVM's '; Kernel info:' block, as in kernel_info.NumVgprs."}),
    Bind<&K::notes>(
        {"notes", "", kDerived, kIgnored, "What is missing or was assumed for this kernel."}),

    Bind<&K::flow_complete>({"flow_complete", "", kDerived, kNeutral,
                             "False where an indirect jump, a call, indexed registers or an "
                             "undecoded word hides part of the flow.",
                             kFlow}),
    Bind<&K::basic_blocks>({"basic_blocks", "", kDerived, kIgnored, "Basic blocks.", kFlow}),
    Bind<&K::vgprs_referenced>({"vgprs_referenced", "registers", kDerived, kIgnored,
                                "Distinct VGPRs that instructions name, without AGPRs.", kFlow}),
    Bind<&K::agprs_referenced>({"agprs_referenced", "registers", kDerived, kIgnored,
                                "Distinct AGPRs that instructions name.", kFlow}),
    Bind<&K::sgprs_referenced>({"sgprs_referenced", "registers", kDerived, kIgnored,
                                "Distinct numbered SGPRs that instructions name.", kFlow}),
    Bind<&K::vgprs_live>({"vgprs_live", "registers", kDerived, kLowerIsBetter,
                          "The most VGPRs that hold a value at once.", kFlow}),
    Bind<&K::agprs_live>({"agprs_live", "registers", kDerived, kLowerIsBetter,
                          "The most AGPRs that hold a value at once.", kFlow}),
    Bind<&K::sgprs_live>({"sgprs_live", "registers", kDerived, kIgnored,
                          "The most numbered SGPRs that hold a value at once.", kFlow}),
    Bind<&K::mergeable_loads>({"mergeable_loads", "instructions", kDerived, kLowerIsBetter,
                               "Global loads of at most 8 bytes that lie next to another from the "
                               "same address registers.",
                               kFlow}),
    Bind<&K::live_peaks>({"live_peaks", "", kDerived, kIgnored,
                          "The offset and source line where each kind of register first peaks.",
                          kFlow}),
    Computed<K>(
        {"loop_count", "", kDerived, kNeutral, "Loops, nested ones included.", kFlow}, kInteger,
        [](const K& k) { return k.loops.is_null() ? Value() : Value(k.loops.list().size()); }),
    Computed<K>({"loop_scratch_accesses", "instructions", kDerived, kLowerIsBetter,
                 "Scratch accesses inside any loop.", kFlow},
                kInteger, [](const K& k) { return Value(k.loop_scratch_accesses()); }),
    Computed<K>({"main_loop_instructions", "instructions", kDerived, kLowerIsBetter,
                 "Instructions in the main loop.", kFlow},
                kInteger, [](const K& k) { return k.main_loop()["instructions"]; }),
    Computed<K>({"main_loop_full_stalls", "instructions", kDerived, kLowerIsBetter,
                 "Waits for zero in the main loop.", kFlow},
                kInteger, [](const K& k) { return k.main_loop()["full_stalls"]; }),
    Computed<K>({"main_loop_cycles", "cycles", kEstimated, kLowerIsBetter,
                 "A lower bound for one wave's pass through the main loop.", kFlow},
                kInteger, [](const K& k) { return k.main_loop()["min_cycles"]; }),
    Computed<K>({"main_loop_bound", "", kEstimated, kNeutral,
                 "The unit that sets that bound: matrix, valu, salu, lds or vector_memory.", kFlow},
                kText, [](const K& k) { return k.main_loop()["binding_unit"]; }),
    Computed<K>({"finding_ids", "", kDerived, kIgnored,
                 "The ids of this kernel's findings. Naming it runs the flow analyses, so that "
                 "every rule is tried.",
                 kFlow},
                kList, [](const K& k) { return FindingIds(k.findings); }),
    Bind<&K::loops>({"loops", "", kEstimated, kIgnored,
                     "Each loop's place, mix, bytes, FLOPs and cycles for each unit.", kFlow,
                     kList}),
    Bind<&K::wait_sites>({"wait_sites", "", kDerived, kIgnored,
                          "Each wait, with the operations that it waits for. Present for a single "
                          "kernel or with --listing.",
                          kDetail, kList}),
    Bind<&K::listing>(
        {"listing", "", kDerived, kIgnored,
         "Each instruction, with its loop, source line and live registers. Present with --listing.",
         kListing, kList}),

    Computed<K>({"total_shared_bytes", "bytes", kDerived, kIgnored,
                 "LDS or shared memory for one workgroup or block: static plus known dynamic."},
                kInteger, [](const K& k) { return Value(k.total_shared_bytes()); }),
    Bind<&K::tensor_memory_columns>(
        {"tensor_memory_columns", "columns", kRead, kLowerIsBetter,
         "Tensor memory that a Blackwell block allocates. An SM has 512 columns."}),
    Bind<&K::shared_spill_bytes>(
        {"shared_spill_bytes", "bytes", kRead, kLowerIsBetter,
         "Spill stores to shared memory. A cubin marks these, and a log leaves them out."}),
    Bind<&K::spill_instructions>({"spill_instructions", "instructions", kRead, kIgnored,
                                  "The stores and loads of spills in a cubin."}),
    Bind<&K::spills_complete>(
        {"spills_complete", "", kDerived, kIgnored,
         "False where called code may hold more spills than were counted. A figure for spills is "
         "then a lower bound, or unknown in place of 0."}),
    Bind<&K::unfollowed_calls>(
        {"unfollowed_calls", "calls", kDerived, kLowerIsBetter,
         "Calls through a pointer, or to a function that the file lacks; in a log, functions that "
         "it may call. With any, the figures for "
         "spills, scratch, stack and instructions are lower bounds, or unknown in place of 0."}),
    CalledFunctionsField({"called_functions", "", kDerived, kIgnored,
                          "Each function that the kernel can reach, with its own instruction_count "
                          "and spills, and with --listing its listing."}),
    Bind<&K::called_by>(
        {"called_by", "", kDerived, kIgnored,
         "Where --kernel chose a called function, the first kernel that reaches it."}),
    Bind<&K::runs_on>({"runs_on", "", kDerived, kIgnored,
                       "The architecture that --arch named, where this code was built for another "
                       "and runs there. Occupancy is then worked out for it."}),
});

constexpr auto kAliases =
    std::to_array<FieldAlias>({{"spill_count", "spills"}, {"lds_size", "lds_bytes"}});

}  // namespace

std::span<const KernelField> KernelFields() { return kFields; }
std::span<const FieldAlias> KernelFieldAliases() { return kAliases; }

}  // namespace kw
