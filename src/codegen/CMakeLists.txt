kernwright_library(codegen PUBLIC kw_isa_amd PRIVATE dep::llvm)
