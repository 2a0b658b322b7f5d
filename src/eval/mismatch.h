// How a candidate's output differs from the reference's. The runner's compare.py works out the
// figures, and mismatch_fields.cc describes each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/field.h"

namespace kw {

// A tensor's element is a number or a flag, or text where JSON has no form for it, as for "nan".
struct WrongElement {
  std::vector<int64_t> index;
  Value expected;
  Value actual;
  Value error;

  static RecordFields<WrongElement> Fields();
};

struct ErrorBin {
  Figure up_to_tolerances;
  int64_t count = 0;

  static RecordFields<ErrorBin> Fields();
};

// The indexes of one dimension at which some element is wrong.
struct WrongSpan {
  int64_t first = 0;
  int64_t last = 0;
  int64_t distinct = 0;

  static RecordFields<WrongSpan> Fields();
};

struct TensorDifference {
  std::vector<int64_t> shape;
  int64_t element_count = 0;
  int64_t wrong_count = 0;
  int64_t not_finite_count = 0;
  int64_t zero_count = 0;
  Figure atol;
  Figure rtol;
  std::optional<WrongElement> worst;
  std::vector<WrongElement> samples;
  std::vector<ErrorBin> histogram;
  std::vector<WrongSpan> dimensions;

  static RecordFields<TensorDifference> Fields();
};

struct OutputMismatch {
  std::string path;
  std::optional<TensorDifference> tensor;  // Empty for an output that is no tensor or number.
  std::string cluster;

  static RecordFields<OutputMismatch> Fields();
};

// How many elements are wrong, and the worst.
std::string DescribeMismatch(const OutputMismatch& mismatch);

// Where they lie and what they hold, with the usual cause. Empty if there is no pattern.
std::string DescribeCluster(const TensorDifference& difference);

}  // namespace kw
