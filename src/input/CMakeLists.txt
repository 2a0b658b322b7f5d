kernwright_library(input PUBLIC kw_model)
