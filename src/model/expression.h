// The language of --filter and --fail-on; docs/filters.md describes it. Logic is three-valued: a
// comparison with an unknown value is unknown, `false and unknown` is false, and `true or unknown`
// is true.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/field_info.h"
#include "support/result.h"

namespace kw {

struct Variable {
  std::string name;  // May hold dots, as in "old.occupancy".
  FieldType type;

  // For an object.
  std::span<const std::string_view> members;  // Empty if it may have any.
  bool absent_is_zero = false;

  std::span<const std::string_view> values;  // For text. Empty if it may be anything.
};

class Expression {
 public:
  // Gives the value of the variable at an index of the list that Compile was given.
  using Lookup = std::function<Value(size_t)>;
  struct Node;

  // Mistakes of syntax, name and type are usage errors that point into `text`.
  static Result<Expression> Compile(std::string_view text, std::span<const Variable> variables);

  // With kEqual, an unknown FIELD is taken to have the value of old.FIELD, whatever that is. So
  // `spills > old.spills` is false, while `spills > 0` stays unknown.
  enum class Twins : uint8_t { kUnrelated, kEqual };

  // Empty if unknown.
  std::optional<bool> Evaluate(const Lookup& lookup, Twins twins = Twins::kUnrelated) const;

  // Whether it holds `is null` or `is not null` for the variable at that index.
  bool TestsForNull(size_t variable) const;

  // Indexes of the variables that it names, each once, in order of appearance.
  const std::vector<size_t>& used() const { return used_; }

  // Each reference as written, with its value.
  Value::Object References(const Lookup& lookup) const;

 private:
  std::shared_ptr<const Node> root_;
  std::vector<size_t> used_;
};

}  // namespace kw
