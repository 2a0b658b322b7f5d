kernwright_library(hardware PUBLIC kw_support )
kernwright_embed(kw_hardware ${CMAKE_CURRENT_SOURCE_DIR}/gpus.toml)

if(KERNWRIGHT_TESTS)
  add_executable(amd_tables ${PROJECT_SOURCE_DIR}/bench/amd_tables.cc)
  target_link_libraries(amd_tables PRIVATE kw_hardware)
endif()
