kernwright_library(isa_sass PUBLIC kw_model)
