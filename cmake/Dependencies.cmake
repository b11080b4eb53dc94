include(FetchContent)

# Takes an installed package of at least `version`, else fetches the pinned `tag`.
macro(driftlane_find_or_fetch name version repository tag)
  find_package(${name} ${version} QUIET CONFIG)
  if(NOT ${name}_FOUND)
    message(STATUS "No ${name} ${version} is installed; fetching ${tag}")
    FetchContent_Declare(${name} SYSTEM GIT_REPOSITORY https://github.com/${repository} GIT_TAG ${tag} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${name})
  endif()
endmacro()

find_package(TBB 2021 REQUIRED CONFIG)
driftlane_find_or_fetch(xsimd 14 xtensor-stack/xsimd 14.2.0)

if(DRIFTLANE_BUILD_TOOL)
  find_package(HDF5 REQUIRED COMPONENTS C)
  find_package(fmt 9 REQUIRED CONFIG)
  driftlane_find_or_fetch(HighFive 3 highfive-devs/highfive v3.3.0)
  driftlane_find_or_fetch(CLI11 2.3 CLIUtils/CLI11 v2.5.0)
  driftlane_find_or_fetch(tomlplusplus 3.3 marzer/tomlplusplus v3.4.0)
  driftlane_find_or_fetch(nlohmann_json 3.11 nlohmann/json v3.12.0)
endif()

if(DRIFTLANE_BUILD_TESTS)
  find_package(benchmark REQUIRED CONFIG)
  driftlane_find_or_fetch(Catch2 3 catchorg/Catch2 v3.8.1)
endif()
