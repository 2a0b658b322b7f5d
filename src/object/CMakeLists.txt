kernwright_library(object PUBLIC kw_input PRIVATE dep::llvm)
