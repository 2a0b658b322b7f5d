kernwright_library(isa_amd PUBLIC kw_flow kw_object PRIVATE dep::llvm)
