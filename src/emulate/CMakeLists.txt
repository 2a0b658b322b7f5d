kernwright_library(emulate PUBLIC kw_analysis kw_emulator PRIVATE dep::llvm)
