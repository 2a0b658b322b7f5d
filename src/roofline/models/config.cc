#include "roofline/models/config.h"

#include <algorithm>
#include <cmath>

namespace kw {

const Value& Config::Find(Names names) const {
  static const Value kNull;
  for (const Value* scope : {&overrides_, &inner_, &outer_}) {
    for (const std::string_view name : names) {
      const Value& value = (*scope)[name];
      if (!value.is_null()) return value;
    }
  }
  for (const std::string_view name : names) {
    const Value& value = defaults_[name];
    if (value.is_null()) continue;
    const bool is_turned_off =
        std::ranges::find(members(), name, &Value::Member::key) != members().end();
    if (!is_turned_off) return value;
  }
  return kNull;
}

double Config::Size(Names names) {
  const double size = Number(names);
  if (size >= 1) return size;
  Refuse(Format("{} is {}", *names.begin(), Find(names).is_null() ? "missing" : "0"));
  return 1;
}

double Config::Number(Names names, double otherwise) {
  constexpr double kLargest = 1 << 26;
  const Value& value = Find(names);
  if (value.is_null()) return otherwise;
  const double number = value.number().value_or(-1);
  if (number >= 0 && number <= kLargest && number == std::floor(number)) return number;
  Refuse(Format("{} is {}, and must be a whole number from 0 to {}", *names.begin(),
                value.is_text() ? "text" : PlainText(value).substr(0, 40), kLargest));
  return otherwise;
}

}  // namespace kw
