# Everything is installed beforehand; nothing is downloaded. Libraries are linked statically where a
# static build exists, so that the program needs as little as possible where it runs.

set(hint "docs/install.md says how to get what the build needs.")

find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(NOT LLVM_CONFIG)
  message(FATAL_ERROR "LLVM 22 was not found. ${hint}")
endif()

function(llvm_config variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${variable} ${output} PARENT_SCOPE)
endfunction()

llvm_config(llvm_version --version)
if(NOT llvm_version MATCHES "^22\\.")
  message(FATAL_ERROR "${LLVM_CONFIG} is LLVM ${llvm_version}, and LLVM 22 is needed. ${hint}")
endif()
if(llvm_version VERSION_EQUAL 22.1.0)
  message(WARNING "LLVM 22.1.0 cannot decode some RDNA code from newer compilers, whose counts will "
                  "be marked as incomplete. LLVM 22.1.1 can.")
endif()

function(import_library name header)
  find_path(${name}_INCLUDE_DIR ${header})
  if(ARGN)
    find_library(${name}_LIBRARY NAMES lib${ARGN}.a ${ARGN})
  endif()
  if(NOT ${name}_INCLUDE_DIR OR (ARGN AND NOT ${name}_LIBRARY))
    message(FATAL_ERROR "${name} (${header}) was not found. ${hint}")
  endif()
  add_library(dep::${name} INTERFACE IMPORTED)
  target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(dep::${name} INTERFACE ${${name}_LIBRARY})
endfunction()

import_library(cli11 CLI/CLI.hpp)
import_library(expected tl/expected.hpp)
import_library(fmt fmt/core.h)
import_library(toml toml++/toml.h)
import_library(gumbo gumbo.h gumbo)
import_library(lz4 lz4.h lz4)
import_library(re2 re2/re2.h re2)
import_library(sqlite sqlite3.h sqlite3)
import_library(yaml yaml.h yaml)
import_library(zlib zlib.h z)
import_library(zstd zstd.h zstd)
find_package(Threads REQUIRED)

llvm_config(llvm_include_dir --includedir)
llvm_config(llvm_libraries --link-static --libfiles amdgpuasmparser amdgpudisassembler amdgpudesc
            amdgpuinfo bitreader debuginfodwarf demangle)
if(CMAKE_CROSSCOMPILING)
  # The target's llvm-config cannot run here. Its files have the same places in the sysroot.
  list(TRANSFORM llvm_include_dir PREPEND ${CMAKE_SYSROOT})
  list(TRANSFORM llvm_libraries PREPEND ${CMAKE_SYSROOT})
endif()
add_library(dep::llvm INTERFACE IMPORTED)
target_include_directories(dep::llvm INTERFACE ${llvm_include_dir})
target_link_libraries(dep::llvm INTERFACE ${llvm_libraries} dep::zlib dep::zstd ${CMAKE_DL_LIBS})

if(KERNWRIGHT_TESTS)
  find_package(GTest REQUIRED)
endif()
