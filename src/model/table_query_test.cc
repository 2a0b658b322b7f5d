#include "model/table_query.h"

#include <gmock/gmock.h>

#include "model/field.h"
#include "support/json.h"
#include "support/objects.h"

namespace kw {
namespace {

enum class Colour : uint8_t { kRed, kBlue };

}  // namespace

template <>
inline constexpr auto kEnumNames<Colour> = Names("red", "blue");

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Size {
  double metres = 0;

  static RecordFields<Size> Fields() {
    static constexpr auto kFields = std::to_array<Field<Size>>({
        Bind<&Size::metres>({.name = "metres", .round = ToDecimals<1>}),
    });
    return {.name = "Size", .fields = kFields};
  }
};

struct Boat {
  std::string name;
  std::optional<Colour> colour;
  Size size;
  KeyedList<int> cargo;

  static RecordFields<Boat> Fields() {
    static constexpr auto kFields = std::to_array<Field<Boat>>({
        Bind<&Boat::name>({.name = "name"}),
        Bind<&Boat::colour>({.name = "colour", .presence = Presence::kWhenKnown}),
        Bind<&Boat::size>({.name = "size"}),
        Bind<&Boat::cargo>({.name = "cargo"}),
    });
    return {.name = "Boat", .fields = kFields};
  }
};

struct Port {
  std::string name;
  std::vector<Boat> boats;
  std::optional<Size> depth;

  size_t boat_count() const { return boats.size(); }

  static RecordFields<Port> Fields() {
    static constexpr auto kFields = std::to_array<Field<Port>>({
        Bind<&Port::name>({.name = "name"}),
        Computed<&Port::boat_count>({.name = "boat_count"}),
        Splice<&Port::depth>(),
        Bind<&Port::boats>({.name = "boats"}),
    });
    return {.name = "Port", .fields = kFields, .key = "name"};
  }
};

struct Coast {
  std::vector<Port> ports;

  static RecordFields<Coast> Fields() {
    static constexpr auto kFields = std::to_array<Field<Coast>>({
        Bind<&Coast::ports>({.name = "ports"}),
    });
    return {.name = "Coast", .fields = kFields, .leading_table = "ports"};
  }
};

Coast TwoPorts() {
  const Boat ark{.name = "ark", .colour = Colour::kRed, .size = {12.34}, .cargo = {{"fish", 3}}};
  const Boat bark{.name = "bark", .size = {30.5}};
  const Boat cog{.name = "cog", .colour = Colour::kBlue, .size = {20.5}, .cargo = {{"fish", 7}}};
  return {.ports = {{.name = "east", .boats = {ark, bark}, .depth = Size{4.5}},
                    {.name = "west", .boats = {cog}}}};
}

// Each row's cells, joined by spaces.
std::vector<std::string> Lines(const Selection& selection) {
  const TableQuery query = TableQuery::Compile(InfoOf<Coast>(), selection).value();
  const Value::List rows = query.Rows(ToObject(TwoPorts())).rows;
  std::vector<std::string> lines;
  for (const Value& row : rows) {
    std::string& line = lines.emplace_back();
    for (const TableColumn& column : query.Columns(rows)) line += PlainText(column.In(row)) + ' ';
    line.pop_back();
  }
  return lines;
}

std::string Refusal(const Selection& selection) {
  return TableQuery::Compile(InfoOf<Coast>(), selection).error().message;
}

TEST(Fields, NestSpliceRoundAndLeaveOut) {
  EXPECT_EQ(JsonText(ToObject(TwoPorts().ports.front())),
            R"({"name": "east", "boat_count": 2, "metres": 4.5, "boats": [)"
            R"({"name": "ark", "colour": "red", "size": {"metres": 12.3}, "cargo": {"fish": 3}}, )"
            R"({"name": "bark", "size": {"metres": 30.5}, "cargo": {}}]})");
}

TEST(Fields, ReadBackWhatTheyWrote) {
  const Value written = ToObject(TwoPorts());
  Coast read;
  ASSERT_TRUE(ReadFields(written, read));
  EXPECT_EQ(Value(ToObject(read)), written);
  EXPECT_FALSE(read.ports.back().depth.has_value());
}

TEST(Fields, RefuseAValueOfTheWrongType) {
  for (const char* json : {R"({"colour": "green"})", R"({"name": 3})", R"({"size": 3})",
                           R"({"cargo": {"fish": "many"}})"}) {
    Boat boat;
    EXPECT_FALSE(ReadFields(ParseJson(json).value(), boat)) << json;
  }
}

TEST(TableQuery, SortsANestedTableAcrossItsParents) {
  EXPECT_THAT(Lines({.table = "boats", .sort = "size.metres", .fields = {"ports.name", "name"}}),
              ElementsAre("east bark", "west cog", "east ark"));
}

TEST(TableQuery, LeavesOutRowsForWhichTheFilterIsUnknown) {
  EXPECT_THAT(Lines({.table = "boats", .filter = "cargo.fish < 9", .sort = "cargo.fish"}),
              ElementsAre("west cog blue 20.5 7", "east ark red 12.3 3"));
}

TEST(TableQuery, CountsThoseRowsAndNamesAKeyThatNoRowHas) {
  const Selection selection{.table = "boats", .filter = "cargo.fish < 5", .fields = {"cargo.fsh"}};
  const TableQuery query = TableQuery::Compile(InfoOf<Coast>(), selection).value();
  const ChosenRows chosen = query.Rows(ToObject(TwoPorts()));
  EXPECT_EQ(chosen.unknown_to_filter, 1);
  EXPECT_THAT(chosen.absent_names, ElementsAre("cargo.fsh"));
}

TEST(TableQuery, KeepsTheTopRowsAfterSorting) {
  EXPECT_THAT(Lines({.sort = "name:desc", .fields = {"name"}, .top = 1}), ElementsAre("west"));
}

TEST(TableQuery, NarrowsTheTableInsideTheWholeDocument) {
  const Selection selection{.table = "boats", .filter = R"(colour == "red")", .fields = {"name"}};
  const TableQuery query = TableQuery::Compile(InfoOf<Coast>(), selection).value();
  EXPECT_EQ(
      JsonText(query.Apply(ToObject(TwoPorts()))),
      R"({"ports": [{"name": "east", "boat_count": 2, "metres": 4.5, "boats": [{"name": "ark"}]}, )"
      R"({"name": "west", "boat_count": 1, "boats": []}]})");
}

TEST(TableQuery, RefusesNamesThatNoTableHas) {
  EXPECT_THAT(Refusal({.table = "ships"}), HasSubstr("it has ports and ports.boats"));
  EXPECT_THAT(Refusal({.fields = {"boat_cont"}}), HasSubstr("did you mean 'boat_count'"));
  EXPECT_THAT(Refusal({.sort = "boats"}), HasSubstr("has no order"));
  EXPECT_THAT(Refusal({.table = "boats", .filter = "size.meters > 1"}), HasSubstr("size.metres"));
  EXPECT_THAT(Refusal({.table = "boats", .filter = R"(colour == "green")"}), HasSubstr("green"));
}

}  // namespace
}  // namespace kw
