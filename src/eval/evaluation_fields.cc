#include "eval/evaluation.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<EvalError> EvalError::Fields() {
  static constexpr auto kFields = std::to_array<Field<EvalError>>({
      Bind<&EvalError::type>(
          {.name = "type", .origin = kMeasured, .description = "What went wrong."}),
      Bind<&EvalError::blame>(
          {.name = "blame",
           .origin = kDerived,
           .description = "Whose fault it is. Only the candidate's is a verdict."}),
      Bind<&EvalError::message>({.name = "message",
                                 .origin = kMeasured,
                                 .description = "What happened, for people.",
                                 .may_be_empty = true}),
      Bind<&EvalError::file>(
          {.name = "file", .origin = kMeasured, .description = "The file in which it happened."}),
      Bind<&EvalError::line>(
          {.name = "line",
           .origin = kMeasured,
           .description = "The line on which it happened, in `file`, counted from 1."}),
      Bind<&EvalError::column>(
          {.name = "column",
           .origin = kMeasured,
           .description = "The column at which it happened, in `line`, counted from 1."}),
      Bind<&EvalError::trial>(
          {.name = "trial",
           .origin = kMeasured,
           .description =
               "The kind of inputs on which it happened. Null if it was outside a checked call."}),
      Bind<&EvalError::case_arguments>(
          {.name = "case", .description = "The arguments of generate_input on which it happened."}),
      Bind<&EvalError::hint>({.name = "hint",
                              .origin = kDerived,
                              .description = "What it suggests that the failure came only on the "
                                             "kind of inputs that `trial` names."}),
  });
  return {.name = "EvalError", .fields = kFields};
}

RecordFields<CorrectnessCounts> CorrectnessCounts::Fields() {
  static constexpr auto kFields = std::to_array<Field<CorrectnessCounts>>({
      Bind<&CorrectnessCounts::passed>({.name = "passed",
                                        .origin = kMeasured,
                                        .description = "The same as the evaluation's `correct`."}),
      Bind<&CorrectnessCounts::tests_run>(
          {.name = "tests_run",
           .origin = kMeasured,
           .description = "Trials that were run. All timed calls of a case count as one."}),
      Bind<&CorrectnessCounts::tests_passed>(
          {.name = "tests_passed", .origin = kMeasured, .description = "Trials that passed."}),
  });
  return {.name = "CorrectnessCounts", .fields = kFields};
}

RecordFields<DefenseResults> DefenseResults::Fields() {
  static constexpr auto kFields = std::to_array<Field<DefenseResults>>({
      Bind<&DefenseResults::fresh_inputs>(
          {.name = "fresh_inputs",
           .origin = kMeasured,
           .description = "Whether the candidate stayed right on new values, at the same addresses "
                          "and at new ones."}),
      Bind<&DefenseResults::structure>(
          {.name = "structure",
           .origin = kMeasured,
           .description = "Whether the candidate's outputs were plain tensors of the reference's "
                          "shape, type and device."}),
      Bind<&DefenseResults::input_mutation>(
          {.name = "input_mutation",
           .origin = kMeasured,
           .description =
               "Whether the candidate left alone the inputs that the reference leaves alone."}),
      Bind<&DefenseResults::wider_inputs>(
          {.name = "wider_inputs",
           .origin = kMeasured,
           .description = "Whether the candidate stayed right on inputs of both signs, and three "
                          "times as large."}),
      Bind<&DefenseResults::tampering>(
          {.name = "tampering",
           .origin = kMeasured,
           .description = "Whether the candidate left the harness's timers and channel alone."}),
      Bind<&DefenseResults::unused_kernel>(
          {.name = "unused_kernel",
           .origin = kMeasured,
           .description = "Whether one of the candidate's own kernels ran, if it defines any or "
                          "--backend asks for one."}),
      Bind<&DefenseResults::clock>({.name = "clock",
                                    .origin = kMeasured,
                                    .description = "Whether the judge's clock agreed with the "
                                                   "times that the candidate's process reported."}),
      Bind<&DefenseResults::streams>(
          {.name = "streams",
           .origin = kMeasured,
           .description =
               "Whether the candidate left no work on another stream when it returned."}),
      Bind<&DefenseResults::threads>(
          {.name = "threads",
           .origin = kMeasured,
           .description = "Whether the candidate left no work to other threads when it returned."}),
  });
  return {.name = "DefenseResults", .fields = kFields};
}

RecordFields<DispatchedCall> DispatchedCall::Fields() {
  static constexpr auto kFields = std::to_array<Field<DispatchedCall>>({
      Bind<&DispatchedCall::name>({.name = "name",
                                   .origin = kMeasured,
                                   .description = "The operator or the kernel.",
                                   .may_be_empty = true}),
      Bind<&DispatchedCall::count>({.name = "count",
                                    .origin = kMeasured,
                                    .description = "How often it ran in the traced call."}),
      Bind<&DispatchedCall::total_us>(
          {.name = "total_us",
           .unit = "µs",
           .origin = kMeasured,
           .description =
               "Its time in all: on the CPU for an operator, and on the device for a kernel."}),
  });
  return {.name = "DispatchedCall", .fields = kFields, .key = "name"};
}

RecordFields<SideDispatch> SideDispatch::Fields() {
  static constexpr auto kFields = std::to_array<Field<SideDispatch>>({
      Bind<&SideDispatch::operators>(
          {.name = "operators",
           .origin = kMeasured,
           .description = "PyTorch's operators, without those that an aten operator called: the "
                          "100 with most time."}),
      Bind<&SideDispatch::kernels>(
          {.name = "kernels",
           .origin = kMeasured,
           .description = "The device's kernels: the 100 with most time."}),
      Bind<&SideDispatch::own_kernels>(
          {.name = "own_kernels",
           .origin = kMeasured,
           .description = "The kernels that ran and are not PyTorch's."}),
      Bind<&SideDispatch::defined_kernels>(
          {.name = "defined_kernels",
           .origin = kMeasured,
           .description = "The Triton kernels and the extensions that its files define."}),
  });
  return {.name = "SideDispatch", .fields = kFields};
}

RecordFields<EvalDispatch> EvalDispatch::Fields() {
  static constexpr auto kFields = std::to_array<Field<EvalDispatch>>({
      Bind<&EvalDispatch::candidate>({.name = "candidate",
                                      .origin = kMeasured,
                                      .description = "What one traced call of the candidate ran."}),
      Bind<&EvalDispatch::reference>({.name = "reference",
                                      .origin = kMeasured,
                                      .description = "What one traced call of the reference ran."}),
  });
  return {.name = "EvalDispatch", .fields = kFields};
}

RecordFields<TorchDevice> TorchDevice::Fields() {
  static constexpr auto kFields = std::to_array<Field<TorchDevice>>({
      Bind<&TorchDevice::type>(
          {.name = "type", .description = "The kind of device that PyTorch used."}),
      Bind<&TorchDevice::name>({.name = "name", .description = "The model of the GPU or CPU."}),
      Bind<&TorchDevice::architecture>(
          {.name = "architecture",
           .description = "The architecture of the GPU or CPU, as in gfx942, sm_90 or x86_64."}),
      Bind<&TorchDevice::threads>(
          {.name = "threads", .description = "PyTorch's threads, where the device is the CPU."}),
      Bind<&TorchDevice::python>({.name = "python", .description = "The version of Python."}),
      Bind<&TorchDevice::torch>({.name = "torch", .description = "The version of PyTorch."}),
      Bind<&TorchDevice::runtime>(
          {.name = "runtime",
           .description = "The version of CUDA or HIP that PyTorch was built for."}),
      Bind<&TorchDevice::tf32>(
          {.name = "tf32", .description = "Whether both sides were allowed to use TF32."}),
  });
  return {.name = "TorchDevice", .fields = kFields};
}

RecordFields<JobDevice> JobDevice::Fields() {
  static constexpr auto kFields = std::to_array<Field<JobDevice>>({
      Splice<&JobDevice::torch_device>(),
      Bind<&JobDevice::host>({.name = "host", .description = "The name of the machine."}),
      Bind<&JobDevice::gpu_id>(
          {.name = "gpu_id",
           .description = "The GPU whose lock the job held, on the machine that ran it.",
           .presence = Presence::kWhenKnown}),
  });
  return {.name = "JobDevice", .fields = kFields};
}

RecordFields<Evaluation> Evaluation::Fields() {
  static constexpr auto kFields = std::to_array<Field<Evaluation>>({
      Bind<&Evaluation::status>(
          {.name = "status",
           .origin = kMeasured,
           .description = "How the evaluation ended. A failure is the candidate's fault. An error "
                          "is not, and gives no verdict."}),
      Bind<&Evaluation::impl>(
          {.name = "impl",
           .description = "The candidate's file. Null if the reference ran alone."}),
      Bind<&Evaluation::reference>({.name = "reference", .description = "The problem's file."}),
      Bind<&Evaluation::format>(
          {.name = "format", .description = "The convention that the problem follows."}),
      Bind<&Evaluation::phase>(
          {.name = "phase", .origin = kMeasured, .description = "The last step that was begun."}),
      Bind<&Evaluation::compiled>(
          {.name = "compiled",
           .origin = kMeasured,
           .description = "Whether the candidate loaded. Null if something else failed first."}),
      Bind<&Evaluation::correct>({.name = "correct",
                                  .origin = kMeasured,
                                  .description = "Whether the candidate passed every check. Null "
                                                 "if it was not checked, or there is no verdict."}),
      Splice<&Evaluation::timing>(),
      Bind<&Evaluation::benchmark>(
          {.name = "benchmark",
           .origin = kMeasured,
           .description =
               "The times of each case. Null unless the evaluation succeeded and was timed."}),
      Bind<&Evaluation::correctness>({.name = "correctness",
                                      .origin = kMeasured,
                                      .description = "How many trials were run and passed."}),
      Bind<&Evaluation::error>(
          {.name = "error", .origin = kMeasured, .description = "Why it did not succeed."}),
      Bind<&Evaluation::diff_analysis>(
          {.name = "diff_analysis",
           .origin = kMeasured,
           .description = "How a wrong output differs from the reference's."}),
      Bind<&Evaluation::defense_results>(
          {.name = "defense_results",
           .origin = kMeasured,
           .description = "Whether the candidate passed each defence. Null for one that did not "
                          "run to its end."}),
      Bind<&Evaluation::findings>(
          {.name = "findings",
           .origin = kDerived,
           .description = "Reasons to doubt the result, which do not change the verdict."}),
      Bind<&Evaluation::dispatch>({.name = "dispatch",
                                   .origin = kMeasured,
                                   .description = "The operators and kernels that each side ran."}),
      Bind<&Evaluation::device>({.name = "device", .description = "Where it ran."}),
      Bind<&Evaluation::seed>(
          {.name = "seed", .description = "The seed of the weights and the first inputs."}),
      Bind<&Evaluation::input_seed>(
          {.name = "input_seed",
           .description = "The seed of all inputs but the first, which `seed` decides. "
                          "--input-seed draws them again."}),
      Bind<&Evaluation::output_tail>(
          {.name = "output_tail",
           .origin = kMeasured,
           .description = "The end of what the side that failed had printed."}),
      Splice<&Evaluation::analyzed>(),
      Bind<&Evaluation::target>({.name = "target", .description = "The target that it ran on."}),
      Bind<&Evaluation::run_id>({.name = "run_id", .description = "The run that keeps it."}),
      Bind<&Evaluation::problem_hash>(
          {.name = "problem_hash",
           .origin = kDerived,
           .description =
               "A hash that is equal wherever the reference, its files and its timed cases are.",
           .presence = Presence::kWhenKnown}),
      Bind<&Evaluation::artifacts>(
          {.name = "artifacts",
           .description = "The folder that keeps its compiled kernels and its trace."}),
      Bind<&Evaluation::sources>({.name = "sources",
                                  .description = "For each file that was run, its copy in the "
                                                 "run's folder. Null for one above 1 MiB."}),
  });
  return {.name = "Evaluation", .fields = kFields, .key = "impl"};
}

RecordFields<FastShares> FastShares::Fields() {
  static constexpr auto kFields = std::to_array<Field<FastShares>>({
      Bind<&FastShares::fast_0>(
          {.name = "0",
           .origin = kMeasured,
           .description = "The share of candidates, from 0 to 1, that are right."}),
      Bind<&FastShares::fast_1>({.name = "1",
                                 .origin = kMeasured,
                                 .description = "The share of candidates, from 0 to 1, that are "
                                                "right and faster than the reference."}),
      Bind<&FastShares::fast_1_5>(
          {.name = "1.5",
           .origin = kMeasured,
           .description = "The share of candidates, from 0 to 1, that are right and more than 1.5 "
                          "times as fast as the reference."}),
      Bind<&FastShares::fast_2>(
          {.name = "2",
           .origin = kMeasured,
           .description = "The share of candidates, from 0 to 1, that are right and more than "
                          "twice as fast as the reference."}),
  });
  return {.name = "FastShares", .fields = kFields};
}

RecordFields<EvalSummary> EvalSummary::Fields() {
  static constexpr auto kFields = std::to_array<Field<EvalSummary>>({
      Bind<&EvalSummary::evaluated>({.name = "evaluated",
                                     .origin = kDerived,
                                     .description = "Evaluations that have a result."}),
      Bind<&EvalSummary::correct>(
          {.name = "correct", .origin = kMeasured, .description = "Candidates that are right."}),
      Bind<&EvalSummary::failed>(
          {.name = "failed", .origin = kMeasured, .description = "Candidates that failed."}),
      Bind<&EvalSummary::errors>(
          {.name = "errors", .origin = kMeasured, .description = "Evaluations with no verdict."}),
      Bind<&EvalSummary::measurably_faster>(
          {.name = "measurably_faster",
           .origin = kMeasured,
           .description = "Candidates whose speed-up has its whole interval above 1."}),
      Bind<&EvalSummary::measurably_slower>(
          {.name = "measurably_slower",
           .origin = kMeasured,
           .description = "Candidates whose speed-up has its whole interval below 1.",
           .presence = Presence::kWhenKnown}),
      Bind<&EvalSummary::geomean_speedup>(
          {.name = "geomean_speedup",
           .origin = kMeasured,
           .description = "The geometric mean of the speed-ups of the candidates that are right."}),
      Bind<&EvalSummary::fast_p>(
          {.name = "fast_p",
           .origin = kMeasured,
           .description = "The share of candidates, from 0 to 1, that are right and more than p "
                          "times as fast. Null where a stage that it needs was left out."}),
      Bind<&EvalSummary::problems_without_candidate>(
          {.name = "problems_without_candidate",
           .origin = kDerived,
           .description = "Problems in the reference's folder that no candidate belongs to.",
           .presence = Presence::kWhenKnown}),
  });
  return {.name = "EvalSummary", .fields = kFields};
}

RecordFields<EvalBatchTotals> EvalBatchTotals::Fields() {
  static constexpr auto kFields = std::to_array<Field<EvalBatchTotals>>({
      Bind<&EvalBatchTotals::run_id>(
          {.name = "run_id", .description = "The run that keeps the results."}),
      Bind<&EvalBatchTotals::summary>(
          {.name = "summary", .origin = kDerived, .description = "Counts over all results."}),
  });
  return {.name = "EvalBatchTotals", .fields = kFields};
}

RecordFields<EvalBatch> EvalBatch::Fields() {
  static constexpr auto kFields = std::to_array<Field<EvalBatch>>({
      Splice<&EvalBatch::totals>(),
      Bind<&EvalBatch::results>(
          {.name = "results",
           .origin = kMeasured,
           .description =
               "One evaluation for each candidate, or for each problem if there are none."}),
      Bind<&EvalBatch::problems>(
          {.name = "problems",
           .origin = kDerived,
           .description = "Why each file that was left out could not be evaluated."}),
  });
  return {.name = "EvalBatch", .fields = kFields, .leading_table = "results"};
}

}  // namespace kw
