// Readers of traces.
#pragma once

#include <string>
#include <vector>

#include "input/reader.h"
#include "support/json_stream.h"
#include "timeline/trace.h"

namespace kw {

class Database;

extern const Reader kKinetoReader;
extern const Reader kRocprofJsonReader;
extern const Reader kRocprofCsvReader;

// Reads an SQLite database of Nsight Systems, rocpd or legacy rocprof. One of rocpd may hold
// counters beside its trace, which are left to `read_counters`.
using RocpdCounterReader = Status (*)(const Database& database, const std::string& path,
                                      const ReadOptions& options, Contents& contents);
Status ReadTraceDatabase(const Input& input, const ReadOptions& options,
                         RocpdCounterReader read_counters, Contents& contents);

// Recognises what we cannot read, in order to say what to do instead.
extern const Reader kUnreadableProfileReader;

// Whether a file is read along with another among `paths`, which are sorted, and so not by itself.
bool IsProfileCompanion(const std::string& path, const std::vector<std::string>& paths);

// `input` and `options` have to outlive the stream.
JsonStream OpenJson(const Input& input, const ReadOptions& options);

// Counts the stream's damaged records, and adds a problem if there are any.
void ReportLostRecords(const JsonStream& stream, Trace& trace, Contents& contents);

}  // namespace kw
