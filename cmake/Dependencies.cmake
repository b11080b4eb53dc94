include(FetchContent)

# driftlane_find_or_fetch(NAME VERSION REPOSITORY TAG [OPTION=VALUE]...) takes an installed package of at least that
# version. Else it fetches the pinned tag, builds it with the options, and sets NAME_IS_FETCHED.
macro(driftlane_find_or_fetch name version repository tag)
  find_package(${name} ${version} QUIET CONFIG)
  if(NOT ${name}_FOUND)
    driftlane_fetch(${name} ${repository} ${tag} ${ARGN})
  endif()
endmacro()

function(driftlane_fetch name repository tag)
  message(STATUS "No ${name} that is new enough is installed; fetching ${tag}")
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # Variables override its options.
  foreach(option IN LISTS ARGN)
    string(REPLACE = ";" option ${option})
    set(${option})
  endforeach()
  # With no project in its SOURCE_SUBDIR it is only fetched, and can then be added without its install rules.
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                       GIT_SUBMODULES "" SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR source BINARY_DIR binary)
  add_subdirectory(${source} ${binary} EXCLUDE_FROM_ALL SYSTEM)
  set(${name}_IS_FETCHED ON PARENT_SCOPE)
endfunction()

if(NOT TARGET TBB::tbb) # A host project may bring its own.
  driftlane_find_or_fetch(TBB 2021 uxlfoundation/oneTBB v2023.1.0 BUILD_SHARED_LIBS=ON TBB_TEST=OFF TBB_STRICT=OFF
                          TBBMALLOC_BUILD=OFF TBB_ENABLE_IPO=OFF TBB_DISABLE_HWLOC_AUTOMATIC_SEARCH=ON)
endif()
driftlane_find_or_fetch(xsimd 14 xtensor-stack/xsimd 14.2.0)

if(DRIFTLANE_BUILD_TOOL)
  find_package(HDF5 QUIET COMPONENTS C)
  if(NOT HDF5_FOUND)
    find_package(ZLIB REQUIRED) # For compressed input.
    driftlane_fetch(HDF5 HDFGroup/hdf5 hdf5_1.14.6 BUILD_SHARED_LIBS=OFF BUILD_TESTING=OFF HDF5_EXTERNALLY_CONFIGURED=ON
                    HDF5_BUILD_EXAMPLES=OFF HDF5_BUILD_HL_LIB=OFF HDF5_BUILD_TOOLS=OFF HDF5_BUILD_UTILS=OFF
                    HDF5_ENABLE_SZIP_SUPPORT=OFF HDF5_ENABLE_Z_LIB_SUPPORT=ON HDF5_DISABLE_COMPILER_WARNINGS=ON)
    add_library(HDF5::HDF5 ALIAS hdf5-static)
  endif()
  set(HIGHFIVE_FIND_HDF5 OFF)
  driftlane_find_or_fetch(HighFive 3 highfive-devs/highfive v3.3.0)
  driftlane_find_or_fetch(fmt 9 fmtlib/fmt 12.1.0 BUILD_SHARED_LIBS=OFF)
  driftlane_find_or_fetch(CLI11 2.3 CLIUtils/CLI11 v2.5.0)
  driftlane_find_or_fetch(tomlplusplus 3.3 marzer/tomlplusplus v3.4.0)
  driftlane_find_or_fetch(nlohmann_json 3.11 nlohmann/json v3.12.0)
endif()

if(DRIFTLANE_BUILD_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(nanobind 2.10 REQUIRED CONFIG)
endif()

if(DRIFTLANE_BUILD_TESTS)
  find_package(benchmark REQUIRED CONFIG)
  driftlane_find_or_fetch(Catch2 3 catchorg/Catch2 v3.8.1)
endif()
