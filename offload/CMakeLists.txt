# The offload module's own project; cmake/Offload.cmake drives it.
cmake_minimum_required(VERSION 3.25)
project(driftlane_offload LANGUAGES CXX)

include(../cmake/Compiler.cmake)
include(../cmake/Sources.cmake)
include(Targets.cmake)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${DRIFTLANE_MODULE_DIR})

# LLVM keeps its OpenMP runtimes beside the compiler, where neither the linker nor the loader looks.
file(REAL_PATH ${CMAKE_CXX_COMPILER} compiler)
cmake_path(SET llvm_libraries NORMALIZE ${compiler}/../../lib)

# Kernels share no locals between threads, and call no library: no OpenMP runtime, no vendor's mathematics.
set(offload_flags -fopenmp ${target_flags} -fopenmp-cuda-mode -nogpulib -nogpuinc)
# LLVM 19's OpenMP optimisation pass miscompiles the cluster finder and the tracker.
list(APPEND offload_flags "SHELL:-mllvm -openmp-opt-disable")

add_library(driftlane_device INTERFACE)
target_compile_options(driftlane_device INTERFACE ${offload_flags} -fwrapv
                       -Wno-deprecated-declarations) # Clang 19 finds some inside libstdc++ 12.
# Kernels are found by name, and Clang's passes for host and device can number a function's lambdas differently.
# SYCL's host mode makes both number them by their place in the source.
target_compile_options(driftlane_device INTERFACE "SHELL:-Xclang -fsycl-is-host")
list(JOIN DRIFTLANE_OFFLOAD_TARGETS ", " target_names)
target_compile_definitions(driftlane_device INTERFACE DRIFTLANE_BACK_END=offload DRIFTLANE_OFFLOAD_TARGETS="${target_names}")
target_include_directories(driftlane_device INTERFACE ${DRIFTLANE_INCLUDE} ${DRIFTLANE_LIB} ${PROJECT_SOURCE_DIR})
target_link_options(driftlane_device INTERFACE ${offload_flags} -Wno-unused-command-line-argument -L${llvm_libraries}
                    LINKER:-rpath,${llvm_libraries})
target_link_libraries(driftlane_device INTERFACE driftlane_options)

add_library(driftlane_device_support OBJECT back_end.cpp device_memory.cpp ../lib/core/memory.cpp)
target_link_libraries(driftlane_device_support PUBLIC driftlane_device)

# Its entry point has its name.
function(driftlane_add_module name)
  add_library(${name} MODULE ${ARGN})
  target_compile_definitions(${name} PRIVATE DRIFTLANE_ENTRY_POINT=${name})
  target_link_libraries(${name} PRIVATE driftlane_device_support)
endfunction()

list(FILTER DRIFTLANE_HOST_SOURCES EXCLUDE REGEX core/memory.cpp)
driftlane_add_module(driftlane_offload ${DRIFTLANE_HOST_SOURCES} ${DRIFTLANE_LANE_SOURCES})
driftlane_compile_by_stage(driftlane_offload)
if(DRIFTLANE_BUILD_TESTS)
  driftlane_add_module(probes_offload ../test/core/probes.cpp ../lib/core/primitives.cpp)
endif()
