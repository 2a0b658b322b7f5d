// The index is an SQLite file with three tables:
//
//   sections    each section's place and text
//   words       an FTS5 full-text index of them, under the same ids, with no copy of the text
//   made_from   a fingerprint of the sources, to tell when the file is stale
//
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

// A word in this many sections weighs little, and merely walking its list takes most of the time.
constexpr int64_t kVeryCommon = 4 * kMostRanked;

// The best ?3 sections by the words of ?1, among those that have a word of ?2.
//
// bm25() is lower for a better match. Its arguments make a word count 4 times in a heading, twice
// in a path and once in the body. Code, whose ids are even, gets 0.7 of the score of prose. The `+`
// keeps SQLite from handing the ids to FTS5, which would run the match again for each.
constexpr const char* kRankingSql = R"sql(
    SELECT path, line, heading, text, score
    FROM (SELECT rowid AS id, -bm25(words, 4, 2, 1) * (0.7 + 0.3 * (rowid % 2)) AS score
          FROM words
          WHERE words MATCH ?1
            AND (?2 = ?1 OR +rowid IN (SELECT rowid FROM words WHERE words MATCH ?2))
          ORDER BY score DESC, id
          LIMIT ?3)
    JOIN sections USING (id)
    ORDER BY score DESC, id)sql";

using Connection = std::shared_ptr<sqlite3>;

Result<Connection> Connect(const std::string& path, int flags) {
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(opened, sqlite3_close);
  if (code != SQLITE_OK) return Fail("{}: {}", path, sqlite3_errstr(code));
  return connection;
}

// If the SQL cannot be prepared, it is Run that fails.
class Statement {
 public:
  Statement(const Connection& connection, const char* sql) : connection_(connection.get()) {
    sqlite3_stmt* prepared = nullptr;
    sqlite3_prepare_v2(connection_, sql, -1, &prepared, nullptr);
    statement_.reset(prepared, sqlite3_finalize);
  }

  // `parameters` are integers or texts. `on_row` reads each row's columns with the methods below.
  Status Run(const Value::List& parameters = {}, const std::function<void()>& on_row = {}) {
    sqlite3_stmt* statement = statement_.get();
    if (statement == nullptr) return LastError();
    for (int i = 0; i < std::ssize(parameters); ++i) Bind(i + 1, parameters[i]);
    int code = sqlite3_step(statement);
    while (code == SQLITE_ROW) {
      if (on_row) on_row();
      code = sqlite3_step(statement);
    }
    const Status status = code == SQLITE_DONE ? Status() : LastError();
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
  Status LastError() const { return Fail("{}", sqlite3_errmsg(connection_)); }

  // A text is not copied.
  void Bind(int position, const Value& value) {
    if (const std::optional<int64_t> number = value.integer())
      sqlite3_bind_int64(statement_.get(), position, *number);
    else
      sqlite3_bind_text64(statement_.get(), position, value.text().data(), value.text().size(),
                          SQLITE_STATIC, SQLITE_UTF8);
  }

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

// Empty if `connection` is not to a usable index.
std::string StoredFingerprint(const Result<Connection>& connection) {
  std::string fingerprint;
  if (!connection) return fingerprint;
  Statement query(*connection, "SELECT fingerprint FROM made_from");
  std::ignore = query.Run({}, [&] { fingerprint = query.Text(0); });
  return fingerprint;
}

std::string SpacedWords(std::string_view text) { return Join(WordsOf(text), " "); }

Status AddSections(const Connection& connection, const Corpus& corpus) {
  Statement add_section(connection, "INSERT INTO sections VALUES(?, ?, ?, ?, ?)");
  Statement add_words(connection,
                      "INSERT INTO words(rowid, heading, path, body) VALUES(?, ?, ?, ?)");
  int64_t count = 0;
  for (const std::string& source : corpus.DownloadedSources()) {
    for (const std::string& file :
         ListFolder(JoinPath(corpus.folder, source), /*recursive=*/true).files) {
      KW_CHECK(CheckInterrupt());
      if (FileNameOf(file).starts_with('.')) continue;
      KW_TRY(const Blob text, ReadFile(file));
      const std::string path = file.substr(corpus.folder.size() + 1);
      for (const Section& section : SectionsOf(path, text.bytes())) {
        ++count;
        // An id is odd for prose, so that ranking can tell without a look-up.
        const int64_t id = (2 * count) + (IsProse(path) ? 1 : 0);
        KW_CHECK(add_section.Run({id, path, section.line, section.heading, section.text}));
        KW_CHECK(add_words.Run({id, SpacedWords(section.heading),
                                SpacedWords(WithoutExtension(path)), SpacedWords(section.text)}));
      }
    }
  }
  return {};
}

Status Fill(const Connection& connection, const Corpus& corpus) {
  const auto run = [&](const char* sql) { return Statement(connection, sql).Run(); };
  KW_CHECK(run("PRAGMA journal_mode = OFF"));  // A build that fails is thrown away whole.
  KW_CHECK(run("BEGIN"));
  KW_CHECK(run("CREATE TABLE made_from(fingerprint)"));
  KW_CHECK(run("CREATE TABLE sections(id INTEGER PRIMARY KEY, path, line, heading, text)"));
  KW_CHECK(
      run("CREATE VIRTUAL TABLE words USING fts5(heading, path, body, content = '', "
          "tokenize = \"porter ascii tokenchars '_'\")"));
  // FTS5 takes its commands as inserts. This one lets it gather 32 MiB before it writes a segment.
  KW_CHECK(run("INSERT INTO words(words, rank) VALUES('hashsize', 33554432)"));
  KW_CHECK(Statement(connection, "INSERT INTO made_from VALUES(?)").Run({Fingerprint(corpus)}));
  KW_CHECK(AddSections(connection, corpus));
  // Merges the segments, so that a search reads only one.
  KW_CHECK(run("INSERT INTO words(words) VALUES('optimize')"));
  return run("COMMIT");
}

// It is made aside and then renamed, so that another process never opens half of an index.
Status Build(const Corpus& corpus, const std::string& path) {
  KW_TRY(const TemporaryFolder scratch, TemporaryFolder::Make(corpus.folder));
  const std::string fresh = JoinPath(scratch.path(), "index");
  KW_CHECK(Connect(fresh, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)
               .and_then([&](const Connection& connection) { return Fill(connection, corpus); }));
  return std::rename(fresh.c_str(), path.c_str()) == 0 ? Status() : Fail("{}", SystemError());
}

struct Term {
  std::string quoted;
  int64_t sections = 0;  // That have it. Counting stops at kVeryCommon.
};

// Those of `words` that some section has, the rarest first.
Result<std::vector<Term>> TermsByRarity(const Connection& connection,
                                        const std::vector<std::string>& words) {
  Statement counting(connection,
                     "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)");
  std::vector<Term> terms;
  for (const std::string& word : words) {
    Term term{.quoted = '"' + word + '"'};
    KW_CHECK(
        counting.Run({term.quoted, kVeryCommon}, [&] { term.sections = counting.Integer(0); }));
    if (term.sections > 0) terms.push_back(std::move(term));
  }
  std::ranges::stable_sort(terms, {}, &Term::sections);
  return terms;
}

}  // namespace

Result<Index> Index::Open(const Corpus& corpus) {
  const std::string path = JoinPath(corpus.folder, ".index.sqlite");
  Result<Connection> connection = Connect(path, SQLITE_OPEN_READONLY);
  const std::string made_from = StoredFingerprint(connection);
  if (made_from != Fingerprint(corpus)) {
    if (const Status built = Build(corpus, path); !built)
      return Fail("{}: cannot be made: {}", path, built.error().message);
    connection = Connect(path, SQLITE_OPEN_READONLY);
  }
  Index index;
  KW_TRY(index.database_, std::move(connection));
  return index;
}

// To score every section that has any of the words would be slow. So the rarest words select the
// sections, and all but the very common ones score them. Take "swizzle bank memory data", whose
// words are in 10, 900, 4,000 and 9,000 sections. The first two select, as 910 is within
// kMostRanked, and the first three score.
Result<std::vector<Hit>> Index::Search(const std::vector<std::string>& words, size_t count) const {
  constexpr size_t kFewestScoringTerms = 2;
  KW_TRY(const std::vector<Term> terms, TermsByRarity(database_, words));
  if (terms.empty()) return {};

  std::vector<std::string> selecting;
  std::vector<std::string> scoring;
  int64_t sections_so_far = 0;
  for (const Term& term : terms) {
    sections_so_far += term.sections;
    if (selecting.empty() || sections_so_far <= kMostRanked) selecting.push_back(term.quoted);
    if (term.sections < kVeryCommon || scoring.size() < kFewestScoringTerms)
      scoring.push_back(term.quoted);
  }

  Statement ranking(database_, kRankingSql);
  std::vector<Hit> hits;
  KW_CHECK(ranking.Run({Join(scoring, " OR "), Join(selecting, " OR "), count}, [&] {
    hits.push_back({.path = ranking.Text(0),
                    .line = ranking.Integer(1),
                    .heading = ranking.Text(2),
                    .text = ranking.Text(3),
                    .score = ranking.Number(4)});
  }));
  return hits;
}

}  // namespace kw
