kernwright_library(kernels PUBLIC kw_isa_amd kw_isa_sass PRIVATE dep::llvm)
