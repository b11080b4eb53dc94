# The offload module is a build of its own, since it needs Clang whatever compiles the rest.
set(DRIFTLANE_OFFLOAD_COMPILER "" CACHE STRING "Clang 19 to 22, with OpenMP offloading; empty for no offload module")
set(DRIFTLANE_OFFLOAD_TARGETS virtual CACHE STRING "'virtual', which runs on the host, or GPU architectures: sm_90, gfx90a")
option(DRIFTLANE_STANDARD_OPENMP "Launch GPU kernels with standard directives alone; the virtual device always does" OFF)
set(DRIFTLANE_CUDA_TOOLS "" CACHE PATH "For NVIDIA: a folder whose bin/ has CUDA's ptxas and nvlink, unless they are on the path")

if(DRIFTLANE_OFFLOAD_COMPILER)
  find_program(offload_compiler ${DRIFTLANE_OFFLOAD_COMPILER} NO_CACHE REQUIRED)
  include(ExternalProject)
  ExternalProject_Add(
    driftlane_offload
    SOURCE_DIR ${PROJECT_SOURCE_DIR}/offload
    BINARY_DIR ${PROJECT_BINARY_DIR}/offload
    CMAKE_CACHE_ARGS
      -DCMAKE_BUILD_TYPE:STRING=${CMAKE_BUILD_TYPE}
      -DCMAKE_CXX_COMPILER:STRING=${offload_compiler}
      -DCMAKE_MAKE_PROGRAM:FILEPATH=${CMAKE_MAKE_PROGRAM}
      -DCMAKE_EXPORT_COMPILE_COMMANDS:BOOL=ON
      -DDRIFTLANE_BUILD_TESTS:BOOL=${DRIFTLANE_BUILD_TESTS}
      -DDRIFTLANE_CUDA_TOOLS:PATH=${DRIFTLANE_CUDA_TOOLS}
      -DDRIFTLANE_MODULE_DIR:PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
      -DDRIFTLANE_OFFLOAD_TARGETS:STRING=${DRIFTLANE_OFFLOAD_TARGETS}
      -DDRIFTLANE_STANDARD_OPENMP:BOOL=${DRIFTLANE_STANDARD_OPENMP}
      -DDRIFTLANE_WERROR:BOOL=${DRIFTLANE_WERROR}
    INSTALL_COMMAND ""
    BUILD_ALWAYS ON
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --parallel 1) # It takes one of the main build's jobs.
endif()
