kernwright_library(support
  PUBLIC dep::expected dep::fmt Threads::Threads
  PRIVATE dep::llvm dep::lz4 dep::re2 dep::sqlite dep::toml dep::yaml dep::zlib dep::zstd)
# It configures fmt, so it has to be the first to include it.
set_source_files_properties(format.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
