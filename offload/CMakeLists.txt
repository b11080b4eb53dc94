# The offload module's own project; cmake/Offload.cmake drives it.
cmake_minimum_required(VERSION 3.25)
project(driftlane_offload LANGUAGES CXX)

include(../cmake/Compiler.cmake)
include(../cmake/Sources.cmake)
string(REGEX MATCH "^[0-9]+" llvm_version ${CMAKE_CXX_COMPILER_VERSION})
include(Targets.cmake)
if(DRIFTLANE_MODULE_DIR)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${DRIFTLANE_MODULE_DIR})
endif()

# LLVM keeps its OpenMP runtimes beside the compiler, where neither the linker nor the loader looks. ./dev unpacks them
# into build/openmp-VERSION if they are not there.
file(REAL_PATH ${CMAKE_CXX_COMPILER} compiler)
cmake_path(SET beside_compiler NORMALIZE ${compiler}/../../lib)
find_library(offload_runtime omptarget PATHS ${beside_compiler} ${DRIFTLANE_ROOT}/build/openmp-${llvm_version}/lib
             NO_DEFAULT_PATH NO_CACHE REQUIRED)
cmake_path(GET offload_runtime PARENT_PATH llvm_libraries)
file(GLOB openmp_headers ${llvm_libraries}/clang/*/include)
list(TRANSFORM openmp_headers PREPEND -idirafter)
add_compile_options(${openmp_headers})

# The code that has no kernels.
add_library(driftlane_host OBJECT device_memory.cpp ${DRIFTLANE_HOST_SOURCES})
target_compile_definitions(driftlane_host PUBLIC DRIFTLANE_BACK_END=offload)
target_compile_options(driftlane_host PUBLIC -Wno-deprecated-declarations) # Clang 19 finds some inside libstdc++ 12.
target_include_directories(driftlane_host PUBLIC ${DRIFTLANE_INCLUDE} ${DRIFTLANE_LIB} ${PROJECT_SOURCE_DIR})
target_link_libraries(driftlane_host PUBLIC driftlane_options)

# Kernels share no locals between threads, and call no library: no OpenMP runtime, no vendor's mathematics.
set(offload_flags -fopenmp ${target_flags} -fopenmp-cuda-mode -nogpulib -nogpuinc)
add_library(driftlane_kernel_options INTERFACE)
target_compile_options(driftlane_kernel_options INTERFACE ${offload_flags} -fwrapv)
target_link_options(driftlane_kernel_options INTERFACE ${offload_flags} -L${llvm_libraries} LINKER:-rpath,${llvm_libraries})
# Two faults of Clang and LLVM, which test/offload/lambda_names.cpp and lost_stores.cpp describe.
target_compile_options(driftlane_kernel_options INTERFACE "SHELL:-Xclang -fsycl-is-host" -mllvm=-openmp-opt-disable)
if(llvm_version LESS 20)
  target_link_options(driftlane_kernel_options INTERFACE LINKER:--offload-opt=-openmp-opt-disable -Wno-unused-command-line-argument)
elseif(NOT DRIFTLANE_OFFLOAD_TARGETS STREQUAL virtual) # Its link does not optimise.
  target_link_options(driftlane_kernel_options INTERFACE "SHELL:-mllvm -openmp-opt-disable" -Wno-unused-command-line-argument)
endif()

add_library(driftlane_device OBJECT back_end.cpp launch.cpp)
list(JOIN DRIFTLANE_OFFLOAD_TARGETS ", " target_names)
target_compile_definitions(driftlane_device PRIVATE DRIFTLANE_OFFLOAD_TARGETS="${target_names}")
target_link_libraries(driftlane_device PUBLIC driftlane_host driftlane_kernel_options)

# Its entry point has its name.
function(driftlane_add_module name)
  add_library(${name} MODULE ${ARGN})
  target_compile_definitions(${name} PRIVATE DRIFTLANE_ENTRY_POINT=${name})
  target_link_libraries(${name} PRIVATE driftlane_device driftlane_host)
endfunction()

driftlane_add_module(driftlane_offload ${DRIFTLANE_LANE_SOURCES} self_check.cpp)
driftlane_compile_by_stage(driftlane_offload)
if(DRIFTLANE_BUILD_TESTS)
  driftlane_add_module(probes_offload ../test/core/probes.cpp ../lib/core/primitives.cpp)
endif()
if(DRIFTLANE_BUILD_TESTS AND DRIFTLANE_OFFLOAD_TARGETS STREQUAL virtual)
  foreach(name IN ITEMS lambda_names lost_stores)
    add_executable(${name} ../test/offload/${name}.cpp)
    target_link_libraries(${name} PRIVATE driftlane_options driftlane_kernel_options)
    target_link_options(${name} PRIVATE LINKER:--allow-shlib-undefined) # conda's linker does not find libLLVM.
  endforeach()
endif()
