#include "support/msgpack.h"

#include <llvm/BinaryFormat/MsgPackReader.h>
#include <llvm/BinaryFormat/MsgPackWriter.h>

#include "support/text.h"

namespace kw {
namespace {

using llvm::msgpack::Type;

constexpr int kMaxDepth = 64;

class Parser {
 public:
  Parser(std::string_view bytes, std::string_view skipped_key)
      : reader_(llvm::StringRef(bytes)), skipped_key_(skipped_key) {}

  Result<Value> Parse(int depth) {
    if (depth > kMaxDepth) return Fail("MessagePack nests deeper than {} levels", kMaxDepth);
    llvm::msgpack::Object item;
    KW_CHECK(Next(item));
    switch (item.Kind) {
      case Type::Int:
        return Value(item.Int);
      case Type::UInt:
        return Value(item.UInt);
      case Type::Boolean:
        return Value(item.Bool);
      case Type::Float:
        return Value(item.Float);
      case Type::String:
      case Type::Binary:
        return Value(item.Raw.str());
      case Type::Array:
        return ParseList(item.Length, depth);
      case Type::Map:
        return ParseObject(item.Length, depth);
      default:
        return Value();
    }
  }

 private:
  Status Next(llvm::msgpack::Object& item) {
    ++items_;
    llvm::Expected<bool> found = reader_.read(item);
    if (!found) {
      return Fail("corrupt MessagePack at item {}: {}", items_, llvm::toString(found.takeError()));
    }
    if (!*found) return Fail("MessagePack is cut at item {}", items_);
    return {};
  }

  Status Skip() {
    llvm::msgpack::Object item;
    for (uint64_t pending = 1; pending > 0; --pending) {
      KW_CHECK(Next(item));
      if (item.Kind == Type::Array) pending += item.Length;
      if (item.Kind == Type::Map) pending += 2 * item.Length;
    }
    return {};
  }

  // Neither of these reserves `length`, which the file could set to anything.
  Result<Value> ParseList(size_t length, int depth) {
    Value::List list;
    for (size_t i = 0; i < length; ++i) {
      KW_TRY(list.emplace_back(), Parse(depth + 1));
    }
    return Value(std::move(list));
  }

  Result<Value> ParseObject(size_t length, int depth) {
    Value::Object object;
    for (size_t i = 0; i < length; ++i) {
      KW_TRY(const Value key, Parse(depth + 1));
      if (!skipped_key_.empty() && key.text() == skipped_key_) {
        KW_CHECK(Skip());
        continue;
      }
      KW_TRY(Value member, Parse(depth + 1));
      object.push_back({PlainText(key), std::move(member)});
    }
    return Value(std::move(object));
  }

  llvm::msgpack::Reader reader_;
  std::string_view skipped_key_;
  int64_t items_ = 0;
};

void Write(const Value& value, llvm::msgpack::Writer& writer, llvm::raw_ostream& stream) {
  if (const auto flag = value.flag()) return writer.write(*flag);
  if (const auto whole = value.integer()) return writer.write(*whole);
  // LLVM's writer would round it to 32 bits.
  if (const auto number = value.number()) {
    constexpr char kFloat64Tag = '\xCB';
    stream << kFloat64Tag;
    return llvm::support::endian::write(stream, *number, llvm::endianness::big);
  }
  if (value.is_text()) return writer.write(llvm::StringRef(value.text()));
  if (value.is_null()) return writer.writeNil();
  if (value.is_list())
    writer.writeArraySize(value.list().size());
  else
    writer.writeMapSize(value.object().size());
  for (const Value& item : value.list()) Write(item, writer, stream);
  for (const auto& [key, member] : value.object()) {
    // Parsing turned keys that were numbers into text.
    const std::optional<int64_t> whole =
        !key.empty() && IsDigit(key.back()) ? ParseInteger(key) : std::nullopt;
    if (whole && std::to_string(*whole) == key)
      writer.write(*whole);
    else
      writer.write(llvm::StringRef(key));
    Write(member, writer, stream);
  }
}

}  // namespace

std::string MessagePackOf(const Value& value) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::msgpack::Writer writer(stream);
  Write(value, writer, stream);
  return bytes;
}

std::string MessagePackWithList(const Value::Object& object, std::string_view key, size_t count,
                                std::string_view items) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::msgpack::Writer writer(stream);
  writer.writeMapSize(object.size() + 1);
  writer.write(llvm::StringRef(key));
  writer.writeArraySize(count);
  stream << items;
  for (const auto& [name, member] : object) {
    writer.write(llvm::StringRef(name));
    Write(member, writer, stream);
  }
  return bytes;
}

Result<Value> ParseMessagePack(std::string_view bytes, std::string_view skipped_key) {
  return Parser(bytes, skipped_key).Parse(0);
}

}  // namespace kw
