kernwright_library(timeline PUBLIC kw_input)
