kernwright_library(emulator PUBLIC kw_isa_amd PRIVATE dep::llvm)

add_executable(matrix_layouts EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/matrix_layouts.cc)
target_link_libraries(matrix_layouts PRIVATE kw_emulator)
