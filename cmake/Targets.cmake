# Shared compiler settings, and the helpers that each folder's CMakeLists.txt calls.

include(CheckLinkerFlag)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, g++'s objects are shared by clones in different places, such as pip's.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections
                    -fdata-sections -fno-pie)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Results must equal those on x86-64, where char is signed and a * b + c is rounded twice.
  add_compile_options(-fsigned-char -ffp-contract=off)
endif()
if(KERNWRIGHT_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ 12 reports these falsely inside std::string and std::variant.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
else()
  # clang reports a call inside libstdc++ 12's own stable_sort.
  add_compile_options(-Wno-deprecated-declarations "SHELL:-Xclang -fno-pch-timestamp")
endif()

# LLVM's tables hold many pointers. Without PIE they need no relocation when the program starts.
add_link_options(-no-pie -Wl,--gc-sections)
check_linker_flag(CXX -fuse-ld=lld HAVE_LLD)
if(HAVE_LLD)
  add_link_options(-fuse-ld=lld)
endif()

if(KERNWRIGHT_FUZZ)
  set(KERNWRIGHT_SANITIZE address,undefined)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(KERNWRIGHT_SANITIZE)
  add_compile_options(-fsanitize=${KERNWRIGHT_SANITIZE} -fno-sanitize-recover=all -g1)
  add_compile_definitions(KERNWRIGHT_SANITIZED)
  add_link_options(-fsanitize=${KERNWRIGHT_SANITIZE})
elseif(re2_LIBRARY MATCHES "\\.a$")
  # A shared RE2 loads the C++ library anyway, and a process should have only one copy of that.
  add_link_options(-static-libstdc++ -static-libgcc)
endif()

# Parsing these again for each file would be a third of the build.
set(common_headers <algorithm> <array> <bit> <chrono> <cmath> <deque> <functional> <map> <memory>
    <mutex> <numeric> <optional> <set> <span> <string> <unordered_map> <variant> <vector>
    <fmt/core.h> <tl/expected.hpp>)
file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cc)
target_link_libraries(precompiled PRIVATE dep::expected dep::fmt Threads::Threads)
target_precompile_headers(precompiled PRIVATE ${common_headers})

if(KERNWRIGHT_TESTS)
  add_executable(unit_tests)
  target_precompile_headers(unit_tests PRIVATE ${common_headers} <gmock/gmock.h>)
  target_link_libraries(unit_tests PRIVATE GTest::gmock_main)
  target_compile_options(unit_tests PRIVATE -O0)
endif()

# Makes the current folder a library, `kw_<name>`. Its *_test.cc files go to `unit_tests`. A
# library with compiler OPTIONS of its own cannot share the precompiled headers, and gets its own.
function(kernwright_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE;OPTIONS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cc$")
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  add_library(kw_${name} STATIC ${sources})
  if(arg_OPTIONS)
    target_compile_options(kw_${name} PRIVATE ${arg_OPTIONS})
    target_precompile_headers(kw_${name} PRIVATE ${common_headers})
  else()
    target_precompile_headers(kw_${name} REUSE_FROM precompiled)
  endif()
  target_include_directories(kw_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(kw_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(KERNWRIGHT_TESTS)
    target_sources(unit_tests PRIVATE ${tests})
    target_link_libraries(unit_tests PRIVATE kw_${name})
  endif()
endfunction()

# Lets a source file of `target` get the text of `file` with `#include "<file name>.inc"`.
function(kernwright_embed target file)
  get_filename_component(name ${file} NAME)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# Likewise for a Python package: `<folder name>.inc` lists {"module", "source"} pairs.
function(kernwright_embed_package target folder)
  get_filename_component(package ${folder} NAME)
  file(GLOB modules CONFIGURE_DEPENDS ${folder}/*.py)
  foreach(module ${modules})
    get_filename_component(name ${module} NAME_WE)
    file(READ ${module} text)
    string(APPEND pairs "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${package}.inc CONTENT "@pairs@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
