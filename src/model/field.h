// A field is declared once. Every output format, --filter, `metrics`, the reference page, the
// Python types and the MCP schemas derive from that.
//
// A record is a plain struct with a table of its fields:
//
//   struct Gap {                                    // In a header.
//     double duration_us = 0;
//     std::optional<Cause> cause;
//     std::vector<Neighbour> neighbours;            // Records nest.
//
//     static RecordFields<Gap> Fields();
//   };
//
//   RecordFields<Gap> Gap::Fields() {               // In a source file.
//     static constexpr auto kFields = std::to_array<Field<Gap>>({
//         Bind<&Gap::duration_us>({.name = "duration_us", .unit = "µs", .origin = Origin::kDerived,
//                                  .description = "How long the GPU was idle.",
//                                  .round = ToDecimals<3>}),
//         ...
//     });
//     return {.name = "Gap", .fields = kFields};
//   }
//
// A member may be a bool, an integer, a double, a string, a named enum (support/enum_names.h) or
// another record; or an optional, vector, pointer, map or KeyedList of those. It may be a Value
// only where its contents are foreign, such as a user's own parameters.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "model/field_info.h"
#include "support/arithmetic.h"
#include "support/result.h"
#include "support/value.h"

namespace kw {

// Each is empty where it is unknown.
using Count = std::optional<int64_t>;
using Figure = std::optional<double>;

template <typename Record>
struct Field : FieldInfo {
  Value Get(const Record& record) const { return to_value(record, *this); }

  // False if the value has the wrong type. A computed field ignores it.
  bool Set(Record& record, const Value& value) const {
    if (from_value == nullptr) return true;
    const bool suits = is_scalar() || value.is_null() || value.is_list() || value.is_object();
    return suits && from_value(record, value);
  }

  Value (*to_value)(const Record&, const FieldInfo&) = nullptr;
  bool (*from_value)(Record&, const Value&) = nullptr;  // Null for a computed field.
};

template <typename Record>
struct RecordFields {
  // Unique in the program. `metrics`, the reference page and the Python types call it this.
  std::string_view name;

  std::span<const Field<Record>> fields;

  // The fields that tell one such record from another, with spaces between them. They head the
  // rows of tables nested in it.
  std::string_view key;

  // For a command's result: the table that --filter, --sort and --fields apply to unless --table
  // names another. Without one, the result itself is the only row.
  std::string_view leading_table;
};

template <typename T>
concept HasFields = requires { T::Fields().fields; };

// An object with free keys that keeps the order in which they were added.
template <typename T>
using KeyedList = std::vector<std::pair<std::string, T>>;

// For `.round`.
template <int Decimals>
Value ToDecimals(double number) {
  return Rounded(number, Decimals);
}

template <HasFields Record>
const RecordInfo& InfoOf() {
  static const RecordInfo kInfo = [] {
    const auto table = Record::Fields();
    RecordInfo info{.name = table.name, .key = table.key, .leading_table = table.leading_table};
    for (const FieldInfo& field : table.fields) info.Add(field);
    return info;
  }();
  return kInfo;
}

namespace internal {
void AppendField(const FieldInfo& field, Value value, Value::Object& object);
bool HasAnyField(const RecordInfo& record, const Value& object);
tl::unexpected<Error> WrongType(const FieldInfo& field);
}  // namespace internal

// The record as it is printed.
template <HasFields Record>
Value::Object ToObject(const Record& record) {
  const auto fields = Record::Fields().fields;
  Value::Object object;
  object.reserve(fields.size());
  for (const auto& field : fields) internal::AppendField(field, field.Get(record), object);
  return object;
}

// Reads back what ToObject wrote. A key that is absent or null leaves its member unknown, or as it
// was if it cannot be unknown. A key that the table lacks is passed over. The error names the
// first field whose value has the wrong type.
template <HasFields Record>
Status ReadFields(const Value& object, Record& record) {
  for (const auto& field : Record::Fields().fields) {
    const bool is_spliced = field.presence == Presence::kSpliced;
    if (is_spliced && !internal::HasAnyField(field.shape.record(), object)) continue;
    if (!field.Set(record, is_spliced ? object : object[field.name]))
      return internal::WrongType(field);
  }
  return {};
}

}  // namespace kw

#include "model/field_codec.h"  // It nests records, so it needs the functions above.

namespace kw {
namespace internal {

template <typename Record, typename Member>
Record RecordOf(Member Record::*);
template <typename Record, typename Returned>
Record RecordOf(Returned (*)(const Record&));

template <typename Record, typename Member>
constexpr Field<Record> Described(const FieldInfo& info) {
  Field<Record> field{info};
  FieldCodec<Member>::Describe(field);
  return field;
}

}  // namespace internal

// The field that is stored in the member `Pointer`. `Record` is needed only for an inherited one.
template <auto Pointer, typename Record = decltype(internal::RecordOf(Pointer))>
constexpr Field<Record> Bind(const FieldInfo& info) {
  using Member = std::remove_cvref_t<decltype(std::declval<Record>().*Pointer)>;
  Field<Record> field = internal::Described<Record, Member>(info);
  field.to_value = [](const Record& record, const FieldInfo& row) {
    return FieldCodec<Member>::Write(record.*Pointer, row);
  };
  field.from_value = [](Record& record, const Value& value) {
    return FieldCodec<Member>::Read(value, record.*Pointer);
  };
  return field;
}

// A field that is worked out from others whenever it is read. `Function` is a const member
// function, or a function that takes the record.
template <auto Function, typename Record = decltype(internal::RecordOf(Function))>
constexpr Field<Record> Computed(const FieldInfo& info) {
  using Returned = std::remove_cvref_t<std::invoke_result_t<decltype(Function), const Record&>>;
  Field<Record> field = internal::Described<Record, Returned>(info);
  field.to_value = [](const Record& record, const FieldInfo& row) {
    if constexpr (std::is_member_pointer_v<decltype(Function)>)
      return FieldCodec<Returned>::Write((record.*Function)(), row);
    else
      return FieldCodec<Returned>::Write(Function(record), row);
  };
  return field;
}

// A member that is a record, whose fields are printed as if they were the outer record's own. If
// the member is optional and empty, their keys are left out.
template <auto Pointer, typename Record = decltype(internal::RecordOf(Pointer))>
constexpr Field<Record> Splice() {
  return Bind<Pointer, Record>({.presence = Presence::kSpliced});
}

}  // namespace kw
