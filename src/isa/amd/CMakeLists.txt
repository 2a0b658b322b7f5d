kernwright_library(isa_amd PUBLIC kw_object PRIVATE dep::llvm)
