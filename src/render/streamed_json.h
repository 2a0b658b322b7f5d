// JSON for a result whose longest lists would take gigabytes as one Value.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "model/field.h"
#include "render/table.h"

namespace kw {

// A field that the caller writes itself, one record at a time, under the key that it is given.
struct StreamedField {
  std::string_view name;
  std::function<void(std::string_view key)> write;
};

// Adds the value of one field of a result, or nothing if the field is left out where unknown.
// A spliced record adds its own fields.
void AddResultField(const FieldInfo& field, const Value& value, JsonDocument& document);

// Adds every field of `result`, in the order of its table.
template <HasFields Record>
void StreamFields(const Record& result, std::initializer_list<StreamedField> streamed,
                  JsonDocument& document) {
  for (const Field<Record>& field : Record::Fields().fields) {
    const auto own = std::ranges::find(streamed, field.name, &StreamedField::name);
    if (own != streamed.end())
      own->write(field.name);
    else
      AddResultField(field, field.Get(result), document);
  }
}

template <HasFields Record>
void StreamRecords(std::string_view key, const std::vector<Record>& records,
                   JsonDocument& document) {
  document.AddRecords(key, [&](const JsonDocument::Emit& emit) {
    for (const Record& record : records) emit(ToObject(record));
  });
}

}  // namespace kw
