// Recursive descent, loosest binding first: or, and, not, comparison, sum, product, value. So
// `not a > 1 + 2 * b and c` is `(not (a > (1 + (2 * b)))) and c`. Each node gets its type as it is
// built, and a mistake of type is reported at its place in the text, as one of syntax is.
#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "model/expression.h"
#include "model/expression_node.h"
#include "support/encoding.h"
#include "support/text.h"

namespace kw {
namespace {

using Node = Expression::Node;
using Operator = Node::Operator;
using enum Operator;

// Bounds the depth of the tree, and so of recursion.
constexpr int kMaxOperators = 256;

struct Symbol {
  std::string_view spelling;
  Operator op;
};
constexpr auto kComparisons = std::to_array<Symbol>({{"==", kEqual},
                                                     {"!=", kNotEqual},
                                                     {"<=", kLessOrEqual},
                                                     {">=", kGreaterOrEqual},
                                                     {"<", kLess},
                                                     {">", kGreater},
                                                     {"=", kEqual}});
constexpr auto kSums = std::to_array<Symbol>({{"+", kAdd}, {"-", kSubtract}});
constexpr auto kProducts =
    std::to_array<Symbol>({{"*", kMultiply}, {"/", kDivide}, {"%", kRemainder}});

Node Literal(Value value, std::optional<FieldType> type) {
  return {.op = kLiteral, .type = type, .literal = std::move(value)};
}

template <typename... Operands>
Node Apply(Operator op, FieldType type, Operands... operands) {
  Node node{.op = op, .type = type};
  (node.operands.push_back(std::move(operands)), ...);
  return node;
}

Node NegatedIf(bool negate, Node node) {
  return negate ? Apply(kNot, FieldType::kFlag, std::move(node)) : std::move(node);
}

bool IsNullLiteral(const Node& node) { return node.op == kLiteral && node.literal.is_null(); }

std::string_view Described(FieldType type) {
  if (type == FieldType::kFlag) return "a condition";
  if (type == FieldType::kObject) return "an object";
  if (type == FieldType::kList) return "a list";
  return type == FieldType::kText ? "text" : "a number";
}

class Parser {
 public:
  Parser(std::string_view text, std::span<const Variable> variables, std::vector<size_t>& used)
      : text_(text), rest_(text), variables_(variables), used_(used) {}

  Result<Node> ParseAll() {
    KW_TRY(Node root, ParseLogic(kOr));
    if (Position() < text_.size()) return Mistake(Position(), "expected an operator or the end");
    KW_CHECK(Require(root, FieldType::kFlag, 0));
    return root;
  }

 private:
  tl::unexpected<Error> Mistake(size_t position, std::string_view message) const {
    return FailUsage("{}\n  {}\n  {:>{}}", message, Printable(text_), "^",
                     DisplayWidth(Printable(text_.substr(0, position))) + 1);
  }

  Status Require(const Node& node, FieldType type, size_t position) const {
    if (!node.type || node.type == type) return {};
    const bool hint = type == FieldType::kFlag && node.type == FieldType::kNumber;
    return Mistake(position,
                   Format("expected {}, but this is {}{}", Described(type), Described(*node.type),
                          hint ? "; compare it, as in 'spills > 0'" : ""));
  }

  // A gate on a mistyped value would never fire.
  Status RequirePossible(const Node& subject, const Node& value, size_t position) const {
    if (subject.op != kVariable || value.op != kLiteral || !value.literal.is_text()) return {};
    const std::span<const std::string_view> values = variables_[subject.variable].values;
    if (values.empty() || std::ranges::find(values, value.literal.text()) != values.end())
      return {};
    return Mistake(position, Format("{} is never \"{}\"; it is one of {}", subject.spelling,
                                    Printable(value.literal.text()),
                                    Join({values.begin(), values.end()}, ", ")));
  }

  Status CountOperator() {
    if (++operators_ <= kMaxOperators) return {};
    return Mistake(Position(),
                   Format("more than {} levels or arithmetic operators", kMaxOperators));
  }

  void SkipSpace() {
    while (!rest_.empty() && IsSpace(rest_.front())) rest_.remove_prefix(1);
  }

  // Of the next token.
  size_t Position() {
    SkipSpace();
    return text_.size() - rest_.size();
  }

  std::string_view PeekName() {
    SkipSpace();
    const auto ends_name = [](char c) { return !IsWordCharacter(c) && c != '.'; };
    return rest_.substr(0, std::ranges::find_if(rest_, ends_name) - rest_.begin());
  }

  bool TakeSymbol(std::string_view symbol) {
    SkipSpace();
    return Consume(rest_, symbol);
  }

  bool TakeKeyword(std::string_view keyword) {
    if (Lowercase(PeekName()) != keyword) return false;
    rest_.remove_prefix(keyword.size());
    return true;
  }

  std::optional<Operator> TakeOneOf(std::span<const Symbol> symbols) {
    for (const Symbol& symbol : symbols) {
      if (TakeSymbol(symbol.spelling)) return symbol.op;
    }
    return std::nullopt;
  }

  // A chain of `or`, or of `and`, becomes one node. A single operand is returned as it is.
  Result<Node> ParseLogic(Operator op) {
    const auto take_operator = [&] {
      return op == kOr ? TakeKeyword("or") || TakeSymbol("||")
                       : TakeKeyword("and") || TakeSymbol("&&");
    };
    Node node = Apply(op, FieldType::kFlag);
    for (bool more = true; more;) {
      const size_t position = Position();
      KW_TRY(Node operand, op == kOr ? ParseLogic(kAnd) : ParseNegation());
      more = take_operator();
      if (!more && node.operands.empty()) return operand;
      KW_CHECK(Require(operand, FieldType::kFlag, position));
      node.operands.push_back(std::move(operand));
    }
    return node;
  }

  Result<Node> ParseNegation() {
    if (!TakeKeyword("not") && !TakeSymbol("!")) return ParseComparison();
    KW_CHECK(CountOperator());
    const size_t position = Position();
    KW_TRY(Node operand, ParseNegation());
    KW_CHECK(Require(operand, FieldType::kFlag, position));
    return NegatedIf(true, std::move(operand));
  }

  Result<Node> ParseComparison() {
    const size_t start = Position();
    KW_TRY(Node left, ParseArithmetic(kSums));
    if (TakeKeyword("is")) {
      const bool negate = TakeKeyword("not");
      if (!TakeKeyword("null")) return Mistake(Position(), "expected 'null'");
      return NegatedIf(negate, Apply(kIsNull, FieldType::kFlag, std::move(left)));
    }
    if (TakeSymbol("~") || TakeSymbol("=~")) return ParseMatch(std::move(left), false);
    if (TakeSymbol("!~")) return ParseMatch(std::move(left), true);
    const bool negate = TakeKeyword("not");
    if (TakeKeyword("in")) return ParseChoices(std::move(left), negate);
    if (negate) return Mistake(Position(), "expected 'in'");

    const std::optional<Operator> op = TakeOneOf(kComparisons);
    if (!op) return left;
    const size_t position = Position();
    KW_TRY(Node right, ParseArithmetic(kSums));
    if (IsNullLiteral(left)) std::swap(left, right);
    if (IsNullLiteral(right) && (op == kEqual || op == kNotEqual)) {
      return NegatedIf(op == kNotEqual, Apply(kIsNull, FieldType::kFlag, std::move(left)));
    }
    if (left.type) KW_CHECK(Require(right, *left.type, position));
    if (op == kEqual || op == kNotEqual) {
      KW_CHECK(RequirePossible(left, right, position));
      KW_CHECK(RequirePossible(right, left, start));
    }
    return Apply(*op, FieldType::kFlag, std::move(left), std::move(right));
  }

  Result<Node> ParseMatch(Node subject, bool negate) {
    const size_t position = Position();
    if (!StartsWithAny(rest_, {"\"", "'"}))
      return Mistake(position, "expected a pattern in quotes");
    KW_TRY(const Node pattern, ParseText());
    auto regex = Regex::Compile(pattern.literal.text());
    if (!regex) return Mistake(position, regex.error().message);
    Node node = Apply(kMatches, FieldType::kFlag, std::move(subject));
    node.regex = std::move(*regex);
    return NegatedIf(negate, std::move(node));
  }

  Result<Node> ParseChoices(Node subject, bool negate) {
    if (!TakeSymbol("(") && !TakeSymbol("[")) return Mistake(Position(), "expected '('");
    const std::optional<FieldType> type = subject.type;
    Node node = Apply(kIn, FieldType::kFlag, std::move(subject));
    do {
      const size_t position = Position();
      KW_TRY(Node choice, ParseArithmetic(kSums));
      if (type) KW_CHECK(Require(choice, *type, position));
      KW_CHECK(RequirePossible(node.operands.front(), choice, position));
      node.operands.push_back(std::move(choice));
    } while (TakeSymbol(","));
    if (!TakeSymbol(")") && !TakeSymbol("]")) return Mistake(Position(), "expected ',' or ')'");
    return NegatedIf(negate, std::move(node));
  }

  // `symbols` is kSums or kProducts.
  Result<Node> ParseArithmetic(std::span<const Symbol> symbols) {
    const auto parse_operand = [&] {
      return symbols.data() == kSums.data() ? ParseArithmetic(kProducts) : ParseValue();
    };
    const size_t start = Position();
    KW_TRY(Node left, parse_operand());
    while (const std::optional<Operator> op = TakeOneOf(symbols)) {
      KW_CHECK(CountOperator());
      const size_t position = Position();
      KW_TRY(Node right, parse_operand());
      KW_CHECK(Require(left, FieldType::kNumber, start));
      KW_CHECK(Require(right, FieldType::kNumber, position));
      left = Apply(*op, FieldType::kNumber, std::move(left), std::move(right));
    }
    return left;
  }

  Result<Node> ParseValue() {
    const size_t position = Position();
    if (TakeSymbol("(")) {
      KW_CHECK(CountOperator());
      KW_TRY(Node inner, ParseLogic(kOr));
      if (!TakeSymbol(")")) return Mistake(Position(), "expected ')'");
      --operators_;  // Parentheses add depth only while they are open.
      return inner;
    }
    if (TakeSymbol("-")) {
      KW_CHECK(CountOperator());
      KW_TRY(Node operand, ParseValue());
      KW_CHECK(Require(operand, FieldType::kNumber, position));
      return Apply(kSubtract, FieldType::kNumber, Literal(0, FieldType::kNumber),
                   std::move(operand));
    }
    if (StartsWithAny(rest_, {"\"", "'"})) return ParseText();
    if (TakeKeyword("null")) return Literal({}, std::nullopt);
    if (TakeKeyword("true")) return Literal(true, FieldType::kFlag);
    if (TakeKeyword("false")) return Literal(false, FieldType::kFlag);
    const std::string_view name = PeekName();
    if (name.empty()) return Mistake(position, "expected a field, a number or text in quotes");
    rest_.remove_prefix(name.size());
    return IsDigit(name.front()) || name.front() == '.' ? ParseNumber(name, position)
                                                        : ParseVariable(name, position);
  }

  Result<Node> ParseNumber(std::string_view word, size_t position) {
    if (const auto integer = ParseInteger(word)) return Literal(*integer, FieldType::kNumber);
    // A word ends at the sign in 1e-3.
    if ((word.ends_with('e') || word.ends_with('E')) &&
        (Consume(rest_, "-") || Consume(rest_, "+"))) {
      const size_t digits = PeekName().size();
      rest_.remove_prefix(digits);
      word = text_.substr(position, text_.size() - rest_.size() - position);
    }
    double number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    const std::string suffix = Lowercase(word.substr(end - word.data()));
    if (error != std::errc() || !IsOneOf(suffix, {"", "kib", "mib"})) {
      return Mistake(position, "not a number; the only suffixes are KiB and MiB");
    }
    if (suffix == "kib") number *= 1024;
    if (suffix == "mib") number *= 1024 * 1024;
    return Literal(number, FieldType::kNumber);
  }

  // A backslash escapes only the quote, so regular expressions need no doubling.
  Result<Node> ParseText() {
    const size_t position = Position();
    const char quote = rest_.front();
    std::string text;
    for (size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == quote) {
        rest_.remove_prefix(i + 1);
        return Literal(std::move(text), FieldType::kText);
      }
      if (rest_[i] == '\\' && i + 1 < rest_.size()) {
        ++i;
        if (rest_[i] != quote) text += '\\';
      }
      text += rest_[i];
    }
    return Mistake(position, "this quote is never closed");
  }

  // `name` is a variable, or a member of one that is an object, as in instruction_mix.valu.
  Result<Node> ParseVariable(std::string_view name, size_t position) {
    std::vector<std::string_view> names;
    for (size_t i = 0; i < variables_.size(); ++i) {
      const Variable& variable = variables_[i];
      names.emplace_back(variable.name);
      std::string_view member = name;
      if (!Consume(member, variable.name)) continue;
      if (!member.empty() && (variable.type != FieldType::kObject || !Consume(member, ".")))
        continue;
      if (!member.empty() && !variable.members.empty() &&
          std::ranges::find(variable.members, member) == variable.members.end()) {
        return Mistake(
            position,
            Format("unknown field '{}'; did you mean '{}.{}'?", name, variable.name,
                   NearestName(member, {variable.members.begin(), variable.members.end()})));
      }
      if (std::ranges::find(used_, i) == used_.end()) used_.push_back(i);
      Node node{.op = kVariable,
                .variable = i,
                .member = std::string(member),
                .spelling = std::string(name),
                .absent_is_zero = variable.absent_is_zero};
      if (member.empty() && variable.type != FieldType::kAny)
        node.type = variable.type == FieldType::kInteger ? FieldType::kNumber : variable.type;
      return node;
    }
    if (StartsWithAny(name, {"gfx", "sm_"})) {
      return Mistake(position,
                     Format("unknown field '{0}'; text needs quotes, as in \"{0}\"", name));
    }
    return Mistake(
        position, Format("unknown field '{}'; did you mean '{}'?", name, NearestName(name, names)));
  }

  std::string_view text_;
  std::string_view rest_;
  std::span<const Variable> variables_;
  std::vector<size_t>& used_;
  int operators_ = 0;
};

}  // namespace

Result<Expression> Expression::Compile(std::string_view text, std::span<const Variable> variables) {
  Expression expression;
  KW_TRY(Node root, Parser(text, variables, expression.used_).ParseAll());
  expression.root_ = std::make_shared<const Node>(std::move(root));
  return expression;
}

}  // namespace kw
