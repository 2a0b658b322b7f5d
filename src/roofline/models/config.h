#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "support/result.h"
#include "support/text.h"
#include "support/value.h"

namespace kw {

// A config.json, whose keys go by several names. It keeps the first fault, so that a description of
// an architecture reads as plain arithmetic and is checked once at its end.
class Config {
 public:
  using Names = std::initializer_list<std::string_view>;

  // Keys of `inner`, such as a text_config, hide those of `outer`.
  explicit Config(Value inner, Value outer = {})
      : inner_(std::move(inner)), outer_(std::move(outer)) {}

  // The first of `names` that is not null, from the first scope that has one. Null if none has.
  const Value& Find(Names names) const;
  const Value::Object& members() const { return inner_.object(); }

  // A whole number of at least 1. It is a fault if there is none; the result is then 1.
  double Size(Names names);

  // A whole number, or `otherwise` where the key is absent or null.
  double Number(Names names, double otherwise = 0);

  // Of a list; 0 for anything else.
  double Length(Names names) const { return static_cast<double>(Find(names).list().size()); }

  // For keys that neither scope has. A key that is there and null turns its default off.
  void SetDefaults(Value defaults) { defaults_ = std::move(defaults); }

  // Keys that hide all others, until the next call.
  void SetOverrides(Value overrides) { overrides_ = std::move(overrides); }

  bool Flag(Names names, bool otherwise = false) const {
    return Find(names).flag().value_or(otherwise);
  }

  void Refuse(std::string cause) {
    if (status_) status_ = tl::unexpected(Error{std::move(cause)});
  }
  const Status& status() const { return status_; }

 private:
  Value overrides_;
  Value inner_;
  Value outer_;
  Value defaults_;
  Status status_;
};

}  // namespace kw
