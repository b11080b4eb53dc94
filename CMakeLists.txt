cmake_minimum_required(VERSION 3.25)
project(driftlane VERSION 0.2.0 LANGUAGES C CXX)

option(DRIFTLANE_BUILD_TOOL "Build the driftlane tool, with io/ and sim/" ${PROJECT_IS_TOP_LEVEL})
option(DRIFTLANE_BUILD_TESTS "Build the tests and benchmarks; they need the tool" ${PROJECT_IS_TOP_LEVEL})
option(DRIFTLANE_BUILD_PYTHON "Build the Python package; it needs the tool" OFF)
option(DRIFTLANE_BUILD_FUZZER "Let driftlane_fuzz link libFuzzer; the preset fuzz has the flags" OFF)
option(DRIFTLANE_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Compiler)
include(Dependencies)
include(Sources)
include(BackEnds)

add_subdirectory(lib)
include(Offload)

if(DRIFTLANE_BUILD_TOOL)
  add_subdirectory(io)
  add_subdirectory(sim)
  add_subdirectory(app)
endif()

if(DRIFTLANE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

include(Install)

if(DRIFTLANE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
  add_subdirectory(bench)
endif()
