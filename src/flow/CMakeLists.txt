kernwright_library(flow PUBLIC kw_support)
