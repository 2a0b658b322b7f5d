#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/blob.h"
#include "support/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace kw {

// An SQLite database in bytes that we hold. SQLite never sees the file, so it cannot change it,
// lock it or leave a journal beside it.
class Database {
 public:
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::optional<int64_t> Integer(int column) const;
    std::string_view Text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  static bool Recognizes(std::string_view bytes);
  static Result<Database> Open(Blob bytes);

  // Of a table or a view. Names here and below are the caller's own, never the user's.
  bool Has(std::string_view table) const;

  // Rows before a fault are visited.
  Status Query(const std::string& sql, const std::function<void(const Row&)>& visit) const;

  // Whether the file is shorter than its header says.
  bool IsCut() const;

 private:
  Blob bytes_;
  std::shared_ptr<sqlite3> connection_;
};

// Some columns of a table, for files whose columns come and go between versions:
//
//   ColumnChoice kernels(database, "kernels");
//   const int start = kernels.Column({"start", "BeginNs"});
//   kernels.ForEachRow([&](const Database::Row& row) { Use(row.Integer(start)); });
class ColumnChoice {
 public:
  ColumnChoice(const Database& database, std::string_view table)
      : database_(database), table_(table) {}

  bool exists() const { return database_.Has(table_); }

  // Selects the first of `names` that the table has, and returns its place in a row. If the table
  // has none of them, the column reads as NULL.
  int Column(std::initializer_list<std::string_view> names);

  // Rows before a fault are visited. The error names the table.
  Status ForEachRow(const std::function<void(const Database::Row&)>& visit) const;

 private:
  const Database& database_;
  std::string table_;
  std::vector<std::string> columns_;
};

}  // namespace kw
