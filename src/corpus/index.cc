// The words go to FTS5 already cut (sections.h), and it only stems them. So a query is a list of
// quoted words, and no punctuation of the user's can be taken for its syntax.
#include "corpus/index.h"

#include <sqlite3.h>

#include <algorithm>
#include <cstdio>
#include <functional>

#include "corpus/sections.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int kIndexVersion = 1;

// Ranking costs a microsecond or two for each section, so it is kept to those with a rarer word.
constexpr int64_t kMostRanked = 1500;

using Connection = std::shared_ptr<sqlite3>;

Result<Connection> Connect(const std::string& path, int flags) {
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(opened, sqlite3_close);
  if (code != SQLITE_OK) return Fail("{}: {}", path, sqlite3_errstr(code));
  return connection;
}

class Statement {
 public:
  Statement(const Connection& connection, const char* sql) : connection_(connection.get()) {
    sqlite3_stmt* prepared = nullptr;
    sqlite3_prepare_v2(connection_, sql, -1, &prepared, nullptr);
    statement_.reset(prepared, sqlite3_finalize);
  }

  Status Run(const Value::List& parameters = {}, const std::function<void()>& on_row = {}) {
    sqlite3_stmt* statement = statement_.get();
    int code = SQLITE_ERROR;
    for (int i = 0; statement != nullptr && i < std::ssize(parameters); ++i) {
      if (const auto number = parameters[i].integer())
        sqlite3_bind_int64(statement, i + 1, *number);
      else
        sqlite3_bind_text64(statement, i + 1, parameters[i].text().data(),
                            parameters[i].text().size(), SQLITE_STATIC, SQLITE_UTF8);
    }
    while (statement != nullptr && (code = sqlite3_step(statement)) == SQLITE_ROW) {
      if (on_row) on_row();
    }
    const Status status = code == SQLITE_DONE ? Status() : Fail("{}", sqlite3_errmsg(connection_));
    sqlite3_reset(statement);
    return status;
  }

  double Number(int column) const { return sqlite3_column_double(statement_.get(), column); }
  int64_t Integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }
  std::string Text(int column) const {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
    return text == nullptr ? "" : std::string(text, sqlite3_column_bytes(statement_.get(), column));
  }

 private:
  sqlite3* connection_;
  std::shared_ptr<sqlite3_stmt> statement_;
};

// Changes whenever a source is downloaded or removed.
std::string Fingerprint(const Corpus& corpus) {
  Value::List records{kIndexVersion};
  for (const std::string& source : corpus.DownloadedSources())
    records.insert(records.end(),
                   {source, ReadJsonFile(corpus.RecordPath(source)).value_or(Value())});
  return Hash64(JsonText(records));
}

// A section's id is odd for prose, so that ranking can tell without a look-up.
Status Fill(const Connection& connection, const Corpus& corpus) {
  constexpr const char* kWords =
      "CREATE VIRTUAL TABLE words USING fts5(heading, path, body, content = '', tokenize = "
      "\"porter ascii tokenchars '_'\")";
  for (const char* sql :
       {"PRAGMA journal_mode = OFF", "BEGIN", "CREATE TABLE made_from(fingerprint)",
        "CREATE TABLE sections(id INTEGER PRIMARY KEY, path, line, heading, text)", kWords,
        "INSERT INTO words(words, rank) VALUES('hashsize', 33554432)"})
    KW_CHECK(Statement(connection, sql).Run());
  KW_CHECK(Statement(connection, "INSERT INTO made_from VALUES(?)").Run({Fingerprint(corpus)}));
  Statement add_section(connection, "INSERT INTO sections VALUES(?, ?, ?, ?, ?)");
  Statement add_words(connection,
                      "INSERT INTO words(rowid, heading, path, body) VALUES(?, ?, ?, ?)");
  const auto cut = [](std::string_view text) { return Join(WordsOf(text), " "); };
  int64_t count = 0;
  for (const std::string& source : corpus.DownloadedSources()) {
    for (const std::string& file :
         ListFolder(JoinPath(corpus.folder, source), /*recursive=*/true).files) {
      KW_CHECK(CheckInterrupt());
      if (FileNameOf(file).starts_with('.')) continue;
      KW_TRY(const Blob text, ReadFile(file));
      const std::string path = file.substr(corpus.folder.size() + 1);
      for (const Section& section : SectionsOf(path, text.bytes())) {
        const int64_t id = (2 * ++count) + (IsProse(path) ? 1 : 0);
        KW_CHECK(add_section.Run({id, path, section.line, section.heading, section.text}));
        KW_CHECK(add_words.Run(
            {id, cut(section.heading), cut(WithoutExtension(path)), cut(section.text)}));
      }
    }
  }
  KW_CHECK(Statement(connection, "INSERT INTO words(words) VALUES('optimize')").Run());
  return Statement(connection, "COMMIT").Run();
}

Status Build(const Corpus& corpus, const std::string& path) {
  KW_TRY(const TemporaryFolder scratch, TemporaryFolder::Make(corpus.folder));
  const std::string fresh = JoinPath(scratch.path(), "index");
  KW_CHECK(Connect(fresh, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)
               .and_then([&](const Connection& connection) { return Fill(connection, corpus); }));
  return std::rename(fresh.c_str(), path.c_str()) == 0 ? Status() : Fail("{}", SystemError());
}

}  // namespace

Result<Index> Index::Open(const Corpus& corpus) {
  const std::string path = JoinPath(corpus.folder, ".index.sqlite");
  std::string made_from;
  Result<Connection> connection = Connect(path, SQLITE_OPEN_READONLY);
  if (connection) {
    Statement query(*connection, "SELECT fingerprint FROM made_from");
    std::ignore = query.Run({}, [&] { made_from = query.Text(0); });
  }
  if (made_from != Fingerprint(corpus)) {
    if (const Status built = Build(corpus, path); !built)
      return Fail("{}: cannot be made: {}", path, built.error().message);
    connection = Connect(path, SQLITE_OPEN_READONLY);
  }
  Index index;
  KW_TRY(index.database_, std::move(connection));
  return index;
}

Result<std::vector<Hit>> Index::Search(const std::vector<std::string>& words, size_t count) const {
  std::vector<std::pair<int64_t, std::string>> by_rarity;
  Statement counting(database_,
                     "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)");
  for (const std::string& word : words) {
    const std::string quoted = '"' + word + '"';
    KW_CHECK(counting.Run({quoted, 4 * kMostRanked},
                          [&] { by_rarity.emplace_back(counting.Integer(0), quoted); }));
  }
  std::erase_if(by_rarity, [](const auto& word) { return word.first == 0; });
  if (by_rarity.empty()) return {};
  std::ranges::stable_sort(by_rarity, {}, [](const auto& word) { return word.first; });
  std::vector<std::string> rare;
  std::vector<std::string> ranked;
  int64_t sections = 0;
  for (const auto& [found, word] : by_rarity) {
    sections += found;
    if (rare.empty() || sections <= kMostRanked) rare.push_back(word);
    // The commonest words weigh little, and merely walking their lists takes most of the time.
    if (found < 4 * kMostRanked || ranked.size() < 2) ranked.push_back(word);
  }
  Statement ranking(
      database_,
      "SELECT path, line, heading, text, score FROM (SELECT rowid AS id, -bm25(words, 4, 2, 1) * "
      "(0.7 + 0.3 * (rowid % 2)) AS score FROM words "
      "WHERE words MATCH ?1 AND (?2 = ?1 OR +rowid IN (SELECT rowid FROM words WHERE words MATCH "
      "?2)) ORDER BY score DESC, id LIMIT ?3) JOIN sections USING (id) ORDER BY score DESC, id");
  std::vector<Hit> hits;
  KW_CHECK(ranking.Run({Join(ranked, " OR "), Join(rare, " OR "), count}, [&] {
    hits.push_back(
        {ranking.Text(0), ranking.Integer(1), ranking.Text(2), ranking.Text(3), ranking.Number(4)});
  }));
  return hits;
}

}  // namespace kw
