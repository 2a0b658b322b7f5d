kernwright_library(profile PUBLIC kw_isa_sass kw_object)
