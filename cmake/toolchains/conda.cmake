# Builds with the conda-forge packages that scripts/install-deps puts in build/conda and
# build/conda-llvm, and with nothing else: the system's headers would not fit conda's libraries.

get_filename_component(conda_prefix ${CMAKE_CURRENT_LIST_DIR}/../../build/conda ABSOLUTE)

set(CMAKE_CXX_COMPILER ${conda_prefix}/bin/clang++)
set(LLVM_CONFIG ${conda_prefix}-llvm/bin/llvm-config CACHE FILEPATH "LLVM's llvm-config")

set(CMAKE_PREFIX_PATH ${conda_prefix})
set(CMAKE_FIND_ROOT_PATH ${conda_prefix})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# conda-forge has most libraries only in shared form.
set(CMAKE_BUILD_RPATH ${conda_prefix}/lib)
set(CMAKE_INSTALL_RPATH ${conda_prefix}/lib)
