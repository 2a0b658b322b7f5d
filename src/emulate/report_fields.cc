#include "emulate/report.h"

namespace kw {

using enum Origin;

RecordFields<ExecutionCounts> ExecutionCounts::Fields() {
  static constexpr auto kFields = std::to_array<Field<ExecutionCounts>>({
      Bind<&ExecutionCounts::executions>(
          {.name = "executions",
           .unit = "instructions",
           .origin = kMeasured,
           .description = "How many times waves ran the instructions, summed over all waves."}),
      Bind<&ExecutionCounts::lds_cycles>(
          {.name = "lds_cycles",
           .unit = "cycles",
           .origin = kMeasured,
           .description =
               "The cycles that LDS takes to serve the accesses, by the hardware's banks and lane "
               "groups. Unknown where there are none, or they were not counted."}),
      Bind<&ExecutionCounts::fewest_lds_cycles>(
          {.name = "fewest_lds_cycles",
           .unit = "cycles",
           .origin = kMeasured,
           .description = "The cycles that those LDS accesses would take with no bank conflict."}),
      Computed<&ExecutionCounts::lds_conflict_cycles>(
          {.name = "lds_conflict_cycles",
           .unit = "cycles",
           .origin = kDerived,
           .description =
               "The cycles that bank conflicts add: lds_cycles less fewest_lds_cycles."}),
      Bind<&ExecutionCounts::worst_conflict_ways>(
          {.name = "worst_conflict_ways",
           .origin = kMeasured,
           .description =
               "The most cycles that one group of lanes took in LDS. 1 is free of conflicts."}),
      Bind<&ExecutionCounts::cache_lines>(
          {.name = "cache_lines",
           .unit = "lines",
           .origin = kMeasured,
           .description = "The cache lines that global accesses touch, summed over the executions. "
                          "Unknown where there are none, or they were not counted."}),
      Bind<&ExecutionCounts::fewest_cache_lines>(
          {.name = "fewest_cache_lines",
           .unit = "lines",
           .origin = kMeasured,
           .description = "The fewest cache lines that would hold the bytes of those accesses."}),
      Computed<&ExecutionCounts::excess_cache_lines>(
          {.name = "excess_cache_lines",
           .unit = "lines",
           .origin = kDerived,
           .description =
               "The cache lines that coalescing would save: cache_lines less fewest_cache_lines."}),
  });
  return {.name = "ExecutionCounts", .fields = kFields};
}

RecordFields<EmulatedInstruction> EmulatedInstruction::Fields() {
  static constexpr auto kFields = std::to_array<Field<EmulatedInstruction>>({
      Bind<&EmulatedInstruction::address>(
          {.name = "address",
           .description =
               "Where the instruction is in its code object, as llvm-objdump shows it."}),
      Bind<&EmulatedInstruction::instruction>(
          {.name = "instruction",
           .description = "The instruction, as llvm-objdump prints it.",
           .may_be_empty = true}),
      Bind<&EmulatedInstruction::source>(
          {.name = "source",
           .description = "Its source line, as path:line. For code that was inlined from another "
                          "file, it is the line of the call."}),
      Bind<&EmulatedInstruction::inlined_from>(
          {.name = "inlined_from",
           .description = "The line of another file, as path:line, that was inlined at `source`."}),
      Bind<&EmulatedInstruction::function>(
          {.name = "function",
           .description = "The kernel, or the called function, that holds the instruction."}),
      Splice<&EmulatedInstruction::counts>(),
      Bind<&EmulatedInstruction::lds_groups_assumed>(
          {.name = "lds_groups_assumed",
           .origin = kDerived,
           .description = "Whether its LDS cycles rest on lane groups that nobody has published or "
                          "measured."}),
      Bind<&EmulatedInstruction::active_lanes>(
          {.name = "active_lanes",
           .unit = "lanes",
           .origin = kMeasured,
           .description = "The lanes that were on in its average execution.",
           .round = ToDecimals<1>}),
      Bind<&EmulatedInstruction::is_hot>(
          {.name = "is_hot",
           .origin = kDerived,
           .description = "Whether it ran at least half as often as the busiest instruction, and "
                          "at least twice as often as the quietest that ran."}),
      Bind<&EmulatedInstruction::finding_ids>(
          {.name = "finding_ids",
           .origin = kMeasured,
           .description = "The kinds of finding at the instruction."}),
      Bind<&EmulatedInstruction::severity>(
          {.name = "severity",
           .origin = kMeasured,
           .description = "That of the most severe finding at the instruction."}),
  });
  return {.name = "EmulatedInstruction", .fields = kFields, .key = "address"};
}

RecordFields<EmulatedLine> EmulatedLine::Fields() {
  static constexpr auto kFields = std::to_array<Field<EmulatedLine>>({
      Bind<&EmulatedLine::source>({.name = "source",
                                   .description = "The line, as path:line. Unknown for the row of "
                                                  "the instructions that have no line."}),
      Bind<&EmulatedLine::text>(
          {.name = "text",
           .description = "What the line says, where its file is on this machine."}),
      Bind<&EmulatedLine::instructions>(
          {.name = "instructions",
           .unit = "instructions",
           .origin = kDerived,
           .description = "How many instructions come from the line."}),
      Splice<&EmulatedLine::counts>(),
      Bind<&EmulatedLine::executions_pct>({.name = "executions_pct",
                                           .unit = "%",
                                           .origin = kDerived,
                                           .description = "The line's share of all executions.",
                                           .round = ToDecimals<2>}),
      Bind<&EmulatedLine::is_hot>(
          {.name = "is_hot",
           .origin = kDerived,
           .description = "Whether it has at least half the executions of the busiest line, and at "
                          "least twice those of the quietest that ran."}),
      Bind<&EmulatedLine::finding_ids>({.name = "finding_ids",
                                        .origin = kMeasured,
                                        .description = "The kinds of finding on the line."}),
      Bind<&EmulatedLine::severity>(
          {.name = "severity",
           .origin = kMeasured,
           .description = "That of the most severe finding on the line."}),
  });
  return {.name = "EmulatedLine", .fields = kFields, .key = "source"};
}

RecordFields<EmulatedBuffer> EmulatedBuffer::Fields() {
  static constexpr auto kFields = std::to_array<Field<EmulatedBuffer>>({
      Bind<&EmulatedBuffer::argument>(
          {.name = "argument",
           .description = "The number of the --arg that gave the buffer, from 0."}),
      Bind<&EmulatedBuffer::name>({.name = "name",
                                   .origin = kDerived,
                                   .description = "What findings call the buffer.",
                                   .may_be_empty = true}),
      Bind<&EmulatedBuffer::given>(
          {.name = "given",
           .description = "The file or the recipe that the buffer came from.",
           .may_be_empty = true}),
      Bind<&EmulatedBuffer::bytes>({.name = "bytes",
                                    .unit = "bytes",
                                    .origin = kDerived,
                                    .description = "The size of the buffer."}),
      Bind<&EmulatedBuffer::saved_path>({.name = "saved_path",
                                         .origin = kDerived,
                                         .description = "Where --save wrote the buffer."}),
  });
  return {.name = "EmulatedBuffer", .fields = kFields, .key = "argument"};
}

RecordFields<EmulationReport> EmulationReport::Fields() {
  static constexpr auto kFields = std::to_array<Field<EmulationReport>>({
      Bind<&EmulationReport::verdict>(
          {.name = "verdict",
           .origin = kMeasured,
           .description = "It is passed if the launch ran to its end and no check found an error, "
                          "and failed if one did. It is not_emulated at something that the "
                          "emulator lacks, and stopped at the limit on instructions."}),
      Bind<&EmulationReport::completed>(
          {.name = "completed",
           .origin = kMeasured,
           .description = "Whether every workgroup ran to its end. If not, the buffers hold only "
                          "part of the result."}),
      Bind<&EmulationReport::kernel_name>({.name = "kernel_name",
                                           .description = "The kernel that was launched.",
                                           .may_be_empty = true}),
      Bind<&EmulationReport::architecture>(
          {.name = "architecture",
           .description = "The target that the kernel was compiled for.",
           .may_be_empty = true}),
      Bind<&EmulationReport::file_path>({.name = "file_path",
                                         .description = "The file that holds the kernel.",
                                         .may_be_empty = true}),
      Bind<&EmulationReport::member>(
          {.name = "member",
           .description = "The way to the code object inside that file, if it is a container."}),
      Bind<&EmulationReport::wave_size>(
          {.name = "wave_size", .unit = "lanes", .description = "The lanes of a wave."}),
      Bind<&EmulationReport::grid>({.name = "grid",
                                    .unit = "workgroups",
                                    .description = "The workgroups along x, y and z."}),
      Bind<&EmulationReport::workgroup_size>(
          {.name = "workgroup_size",
           .unit = "threads",
           .description = "The threads of a workgroup along x, y and z."}),
      Bind<&EmulationReport::dynamic_lds_bytes>(
          {.name = "dynamic_lds_bytes",
           .unit = "bytes",
           .description = "The LDS that the launch added to the kernel's own."}),
      Bind<&EmulationReport::workgroups>({.name = "workgroups",
                                          .unit = "workgroups",
                                          .origin = kDerived,
                                          .description = "How many workgroups the grid has."}),
      Bind<&EmulationReport::ended_workgroups>(
          {.name = "ended_workgroups",
           .unit = "workgroups",
           .origin = kMeasured,
           .description = "How many workgroups ran to their end."}),
      Bind<&EmulationReport::checks>({.name = "checks", .description = "The checks that were on."}),
      Splice<&EmulationReport::counts>(),
      Bind<&EmulationReport::buffers>(
          {.name = "buffers", .description = "The buffers that the arguments gave."}),
      Bind<&EmulationReport::findings>(
          {.name = "findings",
           .origin = kMeasured,
           .description = "What is wrong with the kernel, the most severe first. Each kind is "
                          "reported once for a source line.",
           .is_spread = true}),
      Bind<&EmulationReport::lines>(
          {.name = "lines",
           .origin = kMeasured,
           .description = "The counts for each source line. Empty if the code has no line tables, "
                          "and unknown with --brief."}),
      Bind<&EmulationReport::instructions>(
          {.name = "instructions",
           .origin = kMeasured,
           .description = "The counts for each instruction of the kernel, and of the functions "
                          "that it called. Unknown with --brief or --no-instructions."}),
      Bind<&EmulationReport::notes>(
          {.name = "notes", .origin = kDerived, .description = "What else bears on the result."}),
  });
  return {.name = "EmulationReport", .fields = kFields, .leading_table = "findings"};
}

RecordFields<LackedInstruction> LackedInstruction::Fields() {
  static constexpr auto kFields = std::to_array<Field<LackedInstruction>>({
      Bind<&LackedInstruction::what>(
          {.name = "what",
           .origin = kDerived,
           .description =
               "A mnemonic, a mnemonic with a modifier, or an encoding that is no instruction.",
           .may_be_empty = true}),
      Bind<&LackedInstruction::example>(
          {.name = "example",
           .description = "The first such instruction, as llvm-objdump prints it."}),
      Bind<&LackedInstruction::instructions>(
          {.name = "instructions",
           .unit = "instructions",
           .origin = kDerived,
           .description = "How many such instructions the kernels have."}),
      Bind<&LackedInstruction::kernels>(
          {.name = "kernels", .origin = kDerived, .description = "How many kernels have one."}),
  });
  return {.name = "LackedInstruction", .fields = kFields, .key = "what"};
}

RecordFields<KernelSupport> KernelSupport::Fields() {
  static constexpr auto kFields = std::to_array<Field<KernelSupport>>({
      Bind<&KernelSupport::index>({.name = "index",
                                   .origin = kDerived,
                                   .description = "The index that --kernel takes for the kernel."}),
      Bind<&KernelSupport::kernel_name>({.name = "kernel_name",
                                         .description = "The kernel that was checked.",
                                         .may_be_empty = true}),
      Bind<&KernelSupport::architecture>(
          {.name = "architecture", .description = "The target that the kernel was compiled for."}),
      Bind<&KernelSupport::file_path>({.name = "file_path",
                                       .description = "The file that holds the kernel.",
                                       .may_be_empty = true}),
      Bind<&KernelSupport::member>(
          {.name = "member",
           .description = "The way to the code object inside that file, if it is a container."}),
      Bind<&KernelSupport::is_emulated>(
          {.name = "is_emulated",
           .origin = kDerived,
           .description = "Whether the emulator has every instruction of the kernel, and of the "
                          "functions that it calls."}),
      Bind<&KernelSupport::instructions>({.name = "instructions",
                                          .unit = "instructions",
                                          .origin = kDerived,
                                          .description = "How many instructions were checked."}),
      Bind<&KernelSupport::not_emulated>(
          {.name = "not_emulated",
           .origin = kDerived,
           .description = "The instructions and modifiers that the emulator lacks."}),
      Bind<&KernelSupport::reason>({.name = "reason",
                                    .origin = kDerived,
                                    .description = "Why the kernel could not be checked, as for an "
                                                   "architecture that is not emulated."}),
  });
  return {.name = "KernelSupport", .fields = kFields, .key = "kernel_name"};
}

RecordFields<InstructionSupportReport> InstructionSupportReport::Fields() {
  static constexpr auto kFields = std::to_array<Field<InstructionSupportReport>>({
      Computed<&InstructionSupportReport::kernels_checked>(
          {.name = "kernels_checked",
           .origin = kDerived,
           .description = "How many kernels were selected."}),
      Computed<&InstructionSupportReport::kernels_emulated>(
          {.name = "kernels_emulated",
           .origin = kDerived,
           .description = "How many of them the emulator has every instruction of."}),
      Bind<&InstructionSupportReport::not_emulated>(
          {.name = "not_emulated",
           .origin = kDerived,
           .description = "What the emulator lacks, with what the most kernels need first."}),
      Bind<&InstructionSupportReport::kernels>(
          {.name = "kernels", .origin = kDerived, .description = "The outcome for each kernel."}),
      Bind<&InstructionSupportReport::problems>(
          {.name = "problems",
           .origin = kDerived,
           .description = "The inputs that could not be read, or not all of them."}),
  });
  return {.name = "InstructionSupportReport", .fields = kFields, .leading_table = "kernels"};
}

}  // namespace kw
