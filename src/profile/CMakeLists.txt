kernwright_library(profile PUBLIC kw_kernels)
