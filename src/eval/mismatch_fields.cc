#include "eval/mismatch.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<WrongElement> WrongElement::Fields() {
  static constexpr auto kFields = std::to_array<Field<WrongElement>>({
      Bind<&WrongElement::index>(
          {.name = "index", .origin = kMeasured, .description = "Its place in the tensor."}),
      Bind<&WrongElement::expected>(
          {.name = "expected",
           .origin = kMeasured,
           .description = "The reference's value. It is text if it is complex or not finite.",
           .type = FieldType::kAny}),
      Bind<&WrongElement::actual>(
          {.name = "actual",
           .origin = kMeasured,
           .description = "The candidate's value. It is text if it is complex or not finite.",
           .type = FieldType::kAny}),
      Bind<&WrongElement::error>(
          {.name = "error",
           .origin = kMeasured,
           .description =
               "The absolute difference of `expected` and `actual`, or the text \"inf\".",
           .type = FieldType::kAny}),
  });
  return {.name = "WrongElement", .fields = kFields};
}

RecordFields<ErrorBin> ErrorBin::Fields() {
  static constexpr auto kFields = std::to_array<Field<ErrorBin>>({
      Bind<&ErrorBin::up_to_tolerances>(
          {.name = "up_to_tolerances",
           .description = "The bin's largest error, as a multiple of the tolerance. Null for the "
                          "last, which has no limit."}),
      Bind<&ErrorBin::count>({.name = "count",
                              .origin = kMeasured,
                              .description = "Wrong elements whose error is in this bin."}),
  });
  return {.name = "ErrorBin", .fields = kFields};
}

RecordFields<WrongSpan> WrongSpan::Fields() {
  static constexpr auto kFields = std::to_array<Field<WrongSpan>>({
      Bind<&WrongSpan::first>(
          {.name = "first",
           .origin = kMeasured,
           .description = "The lowest index along this dimension at which an element is wrong."}),
      Bind<&WrongSpan::last>(
          {.name = "last",
           .origin = kMeasured,
           .description = "The highest index along this dimension at which an element is wrong."}),
      Bind<&WrongSpan::distinct>(
          {.name = "distinct",
           .origin = kMeasured,
           .description = "How many indexes along this dimension have a wrong element."}),
  });
  return {.name = "WrongSpan", .fields = kFields};
}

RecordFields<TensorDifference> TensorDifference::Fields() {
  static constexpr auto kFields = std::to_array<Field<TensorDifference>>({
      Bind<&TensorDifference::shape>({.name = "shape",
                                      .origin = kMeasured,
                                      .description = "The size of each dimension of the output."}),
      Bind<&TensorDifference::element_count>(
          {.name = "element_count", .origin = kMeasured, .description = "Elements in the output."}),
      Bind<&TensorDifference::wrong_count>({.name = "wrong_count",
                                            .origin = kMeasured,
                                            .description = "Elements outside the tolerance."}),
      Bind<&TensorDifference::not_finite_count>(
          {.name = "not_finite_count",
           .origin = kMeasured,
           .description = "Wrong elements that are NaN or infinite."}),
      Bind<&TensorDifference::zero_count>({.name = "zero_count",
                                           .origin = kMeasured,
                                           .description = "Wrong elements that are zero."}),
      Bind<&TensorDifference::atol>(
          {.name = "atol",
           .origin = kDerived,
           .description = "The absolute tolerance that was applied, after any scaling."}),
      Bind<&TensorDifference::rtol>({.name = "rtol",
                                     .origin = kDerived,
                                     .description = "The relative tolerance that was applied."}),
      Bind<&TensorDifference::worst>(
          {.name = "worst",
           .origin = kMeasured,
           .description = "The wrong element with the largest absolute error."}),
      Bind<&TensorDifference::samples>({.name = "samples",
                                        .origin = kMeasured,
                                        .description = "The first five wrong elements."}),
      Bind<&TensorDifference::histogram>(
          {.name = "histogram",
           .origin = kMeasured,
           .description = "The wrong elements, counted by the size of their error."}),
      Bind<&TensorDifference::dimensions>(
          {.name = "dimensions",
           .origin = kMeasured,
           .description = "For each dimension, the indexes at which elements are wrong."}),
  });
  return {.name = "TensorDifference", .fields = kFields};
}

RecordFields<OutputMismatch> OutputMismatch::Fields() {
  static constexpr auto kFields = std::to_array<Field<OutputMismatch>>({
      Bind<&OutputMismatch::path>(
          {.name = "path",
           .origin = kMeasured,
           .description = "Which part of the output differs, as in output[1].",
           .may_be_empty = true}),
      Splice<&OutputMismatch::tensor>(),
      Bind<&OutputMismatch::cluster>(
          {.name = "cluster",
           .origin = kDerived,
           .description = "Where the wrong elements lie and what they hold, for people. Null if "
                          "there is no pattern."}),
  });
  return {.name = "OutputMismatch", .fields = kFields};
}

}  // namespace kw
