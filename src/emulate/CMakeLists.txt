# Random buffers must round alike on hosts with and without FMA.
kernwright_library(emulate PUBLIC kw_analysis kw_emulator PRIVATE dep::llvm
                   OPTIONS -ffp-contract=off)
