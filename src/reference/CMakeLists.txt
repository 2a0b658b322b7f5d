kernwright_library(reference PUBLIC kw_model)
