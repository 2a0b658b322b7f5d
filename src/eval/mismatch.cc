// Where the wrong elements lie often names the bug. If in a 50×64 output only rows 48 and 49 are
// wrong, this says "the last 2 rows of 50, which a last, partial tile of 4 or more would hold".
#include "eval/mismatch.h"

#include "support/text.h"

namespace kw {
namespace {

std::string ElementText(const Value& element) {
  const bool is_real = element.number() && !element.integer();
  return is_real ? Format("{:.6g}", *element.number()) : PlainText(element);
}

// The smallest usual tile that would leave `count` over.
Count TileLeaving(int64_t size, int64_t count) {
  for (int64_t tile = 2; tile <= size; tile *= 2) {
    if (size % tile == count) return tile;
  }
  return std::nullopt;
}

// What the indexes of one dimension are called.
struct IndexWords {
  std::string one;
  std::string many;
  std::string of_dimension;  // Empty where the noun says which.
};

IndexWords WordsFor(size_t dimension, size_t rank) {
  if (rank == 2 && dimension == 0) return {.one = "row", .many = "rows"};
  if (rank == 2) return {.one = "column", .many = "columns"};
  return {.one = "index",
          .many = "indexes",
          .of_dimension = rank > 2 ? Format(" of dimension {}", dimension) : ""};
}

// For a span that runs without a gap to the end of its dimension.
std::string DescribeTail(int64_t count, int64_t size, const IndexWords& words) {
  const std::string indexes = count == 1 ? words.one : Format("{} {}", count, words.many);
  std::string text = Format("the last {} of {}{}", indexes, size, words.of_dimension);
  const Count tile = TileLeaving(size, count);
  if (tile && 2 * count <= size)
    text += Format(", which a last, partial tile of {} or more would hold", *tile);
  return text;
}

// Empty if the span tells nothing.
std::string DescribeSpan(const TensorDifference& difference, size_t dimension) {
  const WrongSpan& span = difference.dimensions[dimension];
  const int64_t size = difference.shape[dimension];
  if (span.distinct == size) return "";
  const IndexWords words = WordsFor(dimension, difference.shape.size());

  const bool has_gaps = span.last - span.first + 1 != span.distinct;
  if (has_gaps) {
    // A few scattered errors touch few indexes by chance.
    constexpr int64_t kLeastErrorsAtEachIndex = 4;
    const bool is_dense = difference.wrong_count >= kLeastErrorsAtEachIndex * span.distinct;
    if (!is_dense || 2 * span.distinct > size) return "";
    return Format("{} of the {} {}{}, from {} to {}", span.distinct, size, words.many,
                  words.of_dimension, span.first, span.last);
  }
  if (span.last == size - 1) return DescribeTail(span.distinct, size, words);
  if (span.distinct == 1) return Format("{} {}{}", words.one, span.first, words.of_dimension);
  return Format("{} {} to {} of {}{}", words.many, span.first, span.last, size, words.of_dimension);
}

// Empty if the wrong values have nothing in common.
std::string_view DescribeValues(const TensorDifference& difference) {
  const int64_t wrong = difference.wrong_count;
  if (difference.not_finite_count == wrong)
    return "They are all NaN or infinite, as memory that was never written is here.";
  if (difference.zero_count == wrong) return "They are all zero.";
  if (!difference.histogram.empty() && difference.histogram.front().count == wrong)
    return "All are within ten times the tolerance, which suggests lower precision.";
  return "";
}

}  // namespace

std::string DescribeMismatch(const OutputMismatch& mismatch) {
  if (!mismatch.tensor || !mismatch.tensor->worst) return Format("{} differs", mismatch.path);
  const TensorDifference& difference = *mismatch.tensor;
  const WrongElement& worst = *difference.worst;
  std::vector<std::string> index;
  index.reserve(worst.index.size());
  for (const int64_t coordinate : worst.index) index.push_back(std::to_string(coordinate));
  return Format(
      "{} of {} of {} {} wrong. The worst, at [{}], is {} and should be {} (atol {:.3g}, rtol "
      "{:.6g})",
      Grouped(difference.wrong_count), Counted(difference.element_count, "element"), mismatch.path,
      difference.wrong_count == 1 ? "is" : "are", Join(index, ", "), ElementText(worst.actual),
      ElementText(worst.expected), difference.atol.value_or(0), difference.rtol.value_or(0));
}

std::string DescribeCluster(const TensorDifference& difference) {
  if (difference.wrong_count < 2 || difference.dimensions.size() != difference.shape.size())
    return "";
  std::vector<std::string> spans;
  for (size_t dimension = 0; dimension < difference.dimensions.size(); ++dimension) {
    std::string span = DescribeSpan(difference, dimension);
    if (!span.empty()) spans.push_back(std::move(span));
  }
  std::vector<std::string> sentences;
  if (!spans.empty()) sentences.push_back(Format("They all lie in {}.", Join(spans, "; and in ")));
  const std::string_view values = DescribeValues(difference);
  if (!values.empty()) sentences.emplace_back(values);
  return Join(sentences, " ");
}

}  // namespace kw
