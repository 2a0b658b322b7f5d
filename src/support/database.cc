#include "support/database.h"

#include <sqlite3.h>

#include <algorithm>

#include "support/text.h"

namespace kw {
namespace {

// Of the file's header, as https://www.sqlite.org/fileformat.html lays it out.
constexpr size_t kHeaderBytes = 100;
constexpr size_t kPageBytesOffset = 16;
constexpr size_t kWriteVersionOffset = 18;
constexpr size_t kReadVersionOffset = 19;
constexpr size_t kPageCountOffset = 28;
constexpr char kRollbackJournalVersion = 1;
constexpr char kWriteAheadLogVersion = 2;

uint64_t BigEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = (number << 8) | static_cast<uint8_t>(byte);
  return number;
}

uint64_t PageBytes(std::string_view file) {
  const uint64_t stated = BigEndian(file.substr(kPageBytesOffset, 2));
  return stated <= 1 ? 65536 : stated;  // The largest size does not fit, and is written as 1.
}

}  // namespace

std::optional<int64_t> Database::Row::Integer(int column) const {
  const int type = sqlite3_value_numeric_type(sqlite3_column_value(statement_, column));
  if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) return std::nullopt;
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::Text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return text == nullptr ? std::string_view()
                         : std::string_view(text, sqlite3_column_bytes(statement_, column));
}

bool Database::Recognizes(std::string_view bytes) {
  return bytes.starts_with({"SQLite format 3\0", 16});
}

Result<Database> Database::Open(Blob bytes) {
  if (bytes.bytes().size() < kHeaderBytes) return Fail("cut: the database ends inside its header");
  if (bytes.bytes()[kWriteVersionOffset] == kWriteAheadLogVersion) {
    // A database in memory cannot be in write-ahead mode.
    std::string copy(bytes.bytes());
    copy[kWriteVersionOffset] = kRollbackJournalVersion;
    copy[kReadVersionOffset] = kRollbackJournalVersion;
    bytes = Blob(std::move(copy));
  }
  Database database;
  database.bytes_ = std::move(bytes);
  sqlite3* connection = nullptr;
  sqlite3_open_v2(":memory:", &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database.connection_.reset(connection, sqlite3_close);
  const std::string_view file = database.bytes_.bytes();
  // Half of a page would be read as zeros.
  const auto size = static_cast<int64_t>(file.size() / PageBytes(file) * PageBytes(file));
  if (connection == nullptr ||
      sqlite3_deserialize(connection, "main",
                          reinterpret_cast<unsigned char*>(const_cast<char*>(file.data())), size,
                          size, SQLITE_DESERIALIZE_READONLY) != SQLITE_OK)
    return Fail("SQLite cannot open it");
  // A writable schema is what lets SQLite open a file that is cut. The bytes stay read-only.
  sqlite3_exec(connection,
               "PRAGMA writable_schema = ON; PRAGMA trusted_schema = OFF; PRAGMA temp_store = "
               "MEMORY; PRAGMA cell_size_check = ON",
               nullptr, nullptr, nullptr);
  return database;
}

bool Database::IsCut() const {
  const std::string_view file = bytes_.bytes();
  return BigEndian(file.substr(kPageCountOffset, 4)) * PageBytes(file) > file.size();
}

bool Database::Has(std::string_view table) const {
  return Query(Format("SELECT 1 FROM {} LIMIT 0", table), [](const Row&) {}).has_value();
}

Status Database::Query(const std::string& sql, const std::function<void(const Row&)>& visit) const {
  sqlite3* const connection = connection_.get();
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(connection, sql.c_str(), -1, &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> cleanup(statement,
                                                                           sqlite3_finalize);
  if (statement == nullptr) return Fail("{}", sqlite3_errmsg(connection));
  // A view can be written never to end. Real queries take a few steps for each byte of the file.
  constexpr int kStepsPerCall = 1000;
  int64_t calls_left = 10'000 + (std::ssize(bytes_.bytes()) / 20);
  sqlite3_progress_handler(
      connection, kStepsPerCall,
      [](void* left) { return static_cast<int>(--*static_cast<int64_t*>(left) < 0); }, &calls_left);
  int code = sqlite3_step(statement);
  for (; code == SQLITE_ROW; code = sqlite3_step(statement)) visit(Row(statement));
  sqlite3_progress_handler(connection, 0, nullptr, nullptr);
  if (code == SQLITE_INTERRUPT)
    return Fail("a view takes far more work than the file's size explains");
  return code == SQLITE_DONE ? Status() : Fail("{}", sqlite3_errmsg(connection));
}

int ColumnChoice::Column(std::initializer_list<std::string_view> names) {
  const auto* const found = std::ranges::find_if(names, [&](std::string_view name) {
    const std::string trial = Format("SELECT `{}` FROM {} LIMIT 0", name, table_);
    return database_.Query(trial, [](const Database::Row&) {}).has_value();
  });
  columns_.push_back(found == names.end() ? "NULL" : Format("`{}`", *found));
  return static_cast<int>(columns_.size()) - 1;
}

Status ColumnChoice::ForEachRow(const std::function<void(const Database::Row&)>& visit) const {
  const Status status =
      database_.Query(Format("SELECT {} FROM {}", Join(columns_, ", "), table_), visit);
  if (!status) return FailIn(status.error(), "table {}", table_);
  return {};
}

}  // namespace kw
