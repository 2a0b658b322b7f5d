# Its loops are also compiled for hosts with FMA, and must round as they do elsewhere. The other two
# options change no result, and let g++ vectorise loops over floats.
kernwright_library(emulator PUBLIC kw_isa_amd PRIVATE dep::llvm
                   OPTIONS -ffp-contract=off -fno-trapping-math -fno-math-errno)

add_executable(matrix_layouts EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/matrix_layouts.cc)
target_link_libraries(matrix_layouts PRIVATE kw_emulator)

if(KERNWRIGHT_TESTS)
  add_executable(emulated_instructions ${PROJECT_SOURCE_DIR}/bench/emulated_instructions.cc)
  target_link_libraries(emulated_instructions PRIVATE kw_emulator)
endif()
