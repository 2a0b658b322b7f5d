#include "mcp/schema.h"

#include <algorithm>
#include <array>

#include "model/table_query.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using Object = Value::Object;
using Kind = ToolParameter::Kind;

std::vector<std::string> TablesOf(const Tool& tool) {
  std::vector<std::string> tables;
  for (const RecordGetter result : tool.results) {
    for (std::string& path : TablePaths(result())) {
      if (std::ranges::find(tables, path) == tables.end()) tables.push_back(std::move(path));
    }
  }
  return tables;
}

Object ParameterSchema(const ToolParameter& parameter, const Tool& tool) {
  constexpr std::array kTypes{"string", "integer", "number", "boolean", "array"};
  Object schema{{"type", kTypes[static_cast<size_t>(parameter.kind)]},
                {"description", parameter.description}};
  if (parameter.kind == Kind::kList) schema.push_back({"items", Object{{"type", "string"}}});
  // Not an `enum`, because the end of a path will do as well.
  if (parameter.flag == "--table") schema.push_back({"examples", TablesOf(tool)});
  return schema;
}

Object TypeSchema(FieldType type) {
  switch (type) {
    case FieldType::kInteger:
      return {{"type", "integer"}};
    case FieldType::kNumber:
      return {{"type", "number"}};
    case FieldType::kText:
      return {{"type", "string"}};
    case FieldType::kFlag:
      return {{"type", "boolean"}};
    case FieldType::kList:
      return {{"type", "array"}};
    case FieldType::kObject:
      return {{"type", "object"}};
    case FieldType::kAny:
      break;
  }
  return {};
}

// Gives each record one entry under "$defs", however many fields hold it.
class Definitions {
 public:
  Object ReferenceTo(const RecordInfo& record) {
    const bool is_new =
        std::ranges::find(entries_, record.name, &Value::Member::key) == entries_.end();
    if (is_new) {
      // The entry comes before its fields, in case one of them holds the same kind of record.
      entries_.push_back({std::string(record.name), {}});
      Object properties;
      for (const FieldInfo& field : record.fields)
        properties.push_back({std::string(field.name), FieldSchema(field)});
      SetMember(entries_, record.name,
                Object{{"type", "object"}, {"properties", std::move(properties)}});
    }
    return {{"$ref", Format("#/$defs/{}", record.name)}};
  }

  const Object& entries() const { return entries_; }

 private:
  Object FieldSchema(const FieldInfo& field) {
    const Shape& shape = field.shape;
    const bool has_items = field.type == FieldType::kList || shape.has_free_keys;
    if (!has_items && shape.record != nullptr) return ReferenceTo(shape.record());
    Object schema = TypeSchema(field.type);
    if (has_items && shape.record != nullptr) {
      const char* keyword = field.type == FieldType::kList ? "items" : "additionalProperties";
      schema.push_back({keyword, ReferenceTo(shape.record())});
    }
    if (!field.unit.empty()) schema.push_back({"description", Format("Unit: {}", field.unit)});
    return schema;
  }

  Object entries_;
};

}  // namespace

Object InputSchema(const Tool& tool) {
  Object properties;
  Value::List required;
  for (const ToolParameter& parameter : tool.parameters) {
    properties.push_back({parameter.name, ParameterSchema(parameter, tool)});
    if (parameter.is_required) required.emplace_back(parameter.name);
  }
  const auto add_paging = [&](const char* name, const std::string& description) {
    properties.push_back({name, Object{{"type", "integer"}, {"description", description}}});
  };
  // Asking for another page would run the code again.
  if (!tool.runs_code)
    add_paging("offset", "Items to skip in each list; a result's `pages` gives the next");
  add_paging("limit", Format("Most items in each list (default: {})", kUsualLimit));
  return {{"type", "object"},
          {"properties", std::move(properties)},
          {"required", std::move(required)},
          {"additionalProperties", false}};
}

Object OutputSchema(const Tool& tool) {
  Definitions definitions;
  Value::List shapes;
  shapes.reserve(tool.results.size());
  for (const RecordGetter result : tool.results)
    shapes.emplace_back(definitions.ReferenceTo(result()));
  return {{"type", "object"}, {"anyOf", std::move(shapes)}, {"$defs", definitions.entries()}};
}

}  // namespace kw
