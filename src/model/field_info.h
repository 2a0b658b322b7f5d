// What a row of a field table says about its field. Code that serves every kind of record, such as
// `metrics` and --filter, needs no more than this. model/field.h shows how a table is written.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "support/enum_names.h"
#include "support/value.h"

namespace kw {

// Of every JSON document. It changes only when an old reader would misread a new document.
inline constexpr int kSchemaVersion = 1;

enum class FieldType : uint8_t { kInteger, kNumber, kText, kFlag, kList, kObject, kAny };
template <>
inline constexpr auto kEnumNames<FieldType> =
    Names("integer", "number", "text", "flag", "list", "object", "any");

enum class Origin : uint8_t {
  kRead,       // Stated by an input, or given by the user.
  kDerived,    // Follows exactly from what was read.
  kEstimated,  // Comes from a model of the hardware.
  kMeasured,   // Observed by running something.
};
template <>
inline constexpr auto kEnumNames<Origin> = Names("read", "derived", "estimated", "measured");

// What has to run before a field of a compiled kernel has a value.
enum class Depth : uint8_t {
  kCounts,
  kFlow,    // Control flow, liveness and waits.
  kDetail,  // One entry for each wait. Too long for tables, and left out of JSON where unset.
  kListing  // One entry for each instruction. Likewise.
};

// How `diff` treats a change.
enum class Trend : uint8_t { kIgnored, kNeutral, kLowerIsBetter, kHigherIsBetter };

// How a field appears in its record's JSON.
enum class Presence : uint8_t {
  kAlways,     // As null where it is unknown.
  kWhenKnown,  // Its key is left out where it is unknown.
  kSpliced,    // It is a record, whose fields appear in its place. See Splice.
};

struct RecordInfo;
using RecordGetter = const RecordInfo& (*)();

// The parts of a field that follow from its member's C++ type.
struct Shape {
  bool is_nullable = false;

  // For an object whose keys come from the input, such as the names of a sweep's parameters.
  bool has_free_keys = false;

  // Of the items of a list, or of the values under free keys.
  FieldType item_type = FieldType::kAny;

  // The record that the field holds, alone or as its items. Null if it holds none.
  RecordGetter record = nullptr;
};

struct FieldInfo {
  std::string_view name;
  std::string_view unit;
  Origin origin = Origin::kRead;
  Trend trend = Trend::kIgnored;
  std::string_view description;
  Depth depth = Depth::kCounts;
  FieldType type = FieldType::kObject;  // Bind sets it, unless the member is a Value.
  Presence presence = Presence::kAlways;

  // How a double is printed, as in `.round = ToDecimals<2>`. The member keeps its exact value.
  Value (*round)(double) = nullptr;

  // An empty std::string stands for unknown, unless this is set.
  bool may_be_empty = false;

  // For a list of records at the top of a result: JSON gives each of their fields a line.
  bool is_spread = false;

  // Every value of a text with a closed vocabulary. Bind sets them for an enum, unless the row
  // names fewer.
  std::span<const std::string_view> values;
  bool is_ranked = false;  // --sort follows their order, and not the alphabet.

  Shape shape;  // Set by Bind.

  bool is_table() const { return type == FieldType::kList && shape.record != nullptr; }
  bool is_scalar() const { return type != FieldType::kList && type != FieldType::kObject; }
};

// One kind of record, apart from its C++ type.
struct RecordInfo {
  std::string_view name;
  std::string_view key;
  std::string_view leading_table;

  // In the order of its JSON, with the fields of spliced records in their place.
  std::vector<FieldInfo> fields;
  std::vector<std::string_view> field_names;

  // Null if it has none of that name.
  const FieldInfo* Find(std::string_view field_name) const;

  // Adds a row of its table.
  void Add(const FieldInfo& field);
};

}  // namespace kw
