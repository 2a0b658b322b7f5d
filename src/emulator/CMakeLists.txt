kernwright_library(emulator PUBLIC kw_isa_amd PRIVATE dep::llvm)

# Its loops are also compiled for hosts with FMA, and must round as they do elsewhere.
file(GLOB_RECURSE emulator_sources *.cc)
set_source_files_properties(${emulator_sources} PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

add_executable(matrix_layouts EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/matrix_layouts.cc)
target_link_libraries(matrix_layouts PRIVATE kw_emulator)

if(KERNWRIGHT_TESTS)
  add_executable(emulated_instructions ${PROJECT_SOURCE_DIR}/bench/emulated_instructions.cc)
  target_link_libraries(emulated_instructions PRIVATE kw_emulator)
endif()
