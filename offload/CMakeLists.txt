# The offload module's own project; cmake/Offload.cmake drives it.
cmake_minimum_required(VERSION 3.25)
project(driftlane_offload LANGUAGES CXX)

include(../cmake/Compiler.cmake)
include(../cmake/Sources.cmake)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${DRIFTLANE_MODULE_DIR})

# LLVM keeps its OpenMP runtimes beside the compiler, where neither the linker nor the loader looks.
file(REAL_PATH ${CMAKE_CXX_COMPILER} compiler)
cmake_path(SET llvm_libraries NORMALIZE ${compiler}/../../lib)
separate_arguments(targets UNIX_COMMAND "${DRIFTLANE_OFFLOAD_FLAGS}")

add_library(driftlane_device INTERFACE)
target_compile_options(driftlane_device INTERFACE -fopenmp ${targets} -fwrapv -Wno-openmp-mapping
                       -Wno-deprecated-declarations) # Clang 19 finds some inside libstdc++ 12.
# Kernels are found by name, and Clang's passes for host and device can number a function's lambdas differently.
# SYCL's host mode makes both number them by their place in the source.
target_compile_options(driftlane_device INTERFACE "SHELL:-Xclang -fsycl-is-host")
# LLVM 19's OpenMP optimisation pass miscompiles the cluster finder and the tracker.
target_compile_options(driftlane_device INTERFACE "SHELL:-mllvm -openmp-opt-disable")
target_compile_definitions(driftlane_device INTERFACE DRIFTLANE_BACK_END=offload)
target_include_directories(driftlane_device INTERFACE ${DRIFTLANE_INCLUDE} ${DRIFTLANE_LIB} ${PROJECT_SOURCE_DIR})
target_link_options(driftlane_device INTERFACE -fopenmp ${targets} -L${llvm_libraries} LINKER:-rpath,${llvm_libraries})
target_link_libraries(driftlane_device INTERFACE driftlane_options)

# Its entry point has its name.
function(driftlane_add_module name)
  add_library(${name} MODULE back_end.cpp ${ARGN})
  target_compile_definitions(${name} PRIVATE DRIFTLANE_ENTRY_POINT=${name})
  target_link_libraries(${name} PRIVATE driftlane_device)
  set_target_properties(${name} PROPERTIES CXX_LINKER_LAUNCHER "${CMAKE_COMMAND};-E;env;LIBRARY_PATH=${llvm_libraries}")
endfunction()

driftlane_add_module(driftlane_offload ${DRIFTLANE_HOST_SOURCES} ${DRIFTLANE_LANE_SOURCES})
driftlane_compile_by_stage(driftlane_offload)
if(DRIFTLANE_BUILD_TESTS)
  driftlane_add_module(probes_offload ../test/core/probes.cpp ../lib/core/memory.cpp ../lib/core/primitives.cpp)
endif()
