# Turns DRIFTLANE_OFFLOAD_TARGETS into Clang's `target_flags`.
if(DRIFTLANE_OFFLOAD_TARGETS STREQUAL virtual)
  set(target_flags -fopenmp-targets=${CMAKE_SYSTEM_PROCESSOR}-pc-linux-gnu)
  add_compile_definitions(DRIFTLANE_STANDARD_OPENMP)
  return()
endif()
if(NOT DRIFTLANE_OFFLOAD_TARGETS MATCHES "^((sm_[0-9]+;?)+|(gfx[0-9a-f]+;?)+)$")
  message(FATAL_ERROR "DRIFTLANE_OFFLOAD_TARGETS is '${DRIFTLANE_OFFLOAD_TARGETS}', but must be 'virtual' or one "
                      "vendor's architectures, such as 'sm_80;sm_90' or 'gfx90a'")
endif()

list(TRANSFORM DRIFTLANE_OFFLOAD_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE target_flags)
if(DRIFTLANE_STANDARD_OPENMP)
  add_compile_definitions(DRIFTLANE_STANDARD_OPENMP)
  # The directives call OpenMP's runtime on the device, which comes as bitcode.
  list(APPEND target_flags -foffload-lto)
  link_libraries(omptarget.devicertl)
else()
  # A call would move the kernel's arguments and locals from registers to memory. No threshold reaches the largest.
  list(APPEND target_flags "SHELL:-Xarch_device -mllvm=-force-attribute=alwaysinline")
endif()

set(largest_team 256)
add_compile_definitions(DRIFTLANE_LARGEST_TEAM=${largest_team})
if(DRIFTLANE_OFFLOAD_TARGETS MATCHES ^gfx AND NOT DRIFTLANE_STANDARD_OPENMP)
  # Else a kernel must fit groups of 1024 threads, which leaves each 128 registers. No clause tells a bare kernel this.
  list(APPEND target_flags "SHELL:-Xclang -default-function-attr -Xclang amdgpu-flat-work-group-size=1,${largest_team}")
endif()

if(DRIFTLANE_OFFLOAD_TARGETS MATCHES ^sm_)
  find_program(ptxas ptxas HINTS ${DRIFTLANE_CUDA_TOOLS}/bin PATHS /usr/local/cuda/bin NO_CACHE REQUIRED)
  execute_process(COMMAND ${ptxas} --version OUTPUT_VARIABLE ptxas_version)
  if(llvm_version LESS 22 AND NOT ptxas_version MATCHES "release 12")
    message(FATAL_ERROR "${ptxas} is not CUDA 12's, and what CUDA 13's writes needs LLVM 22. Take that, or set "
                        "DRIFTLANE_CUDA_TOOLS to a folder whose bin/ has CUDA 12's ptxas and nvlink; any newer driver will do")
  endif()
  set(ptx ptx80)
  if(DRIFTLANE_OFFLOAD_TARGETS MATCHES "sm_1[0-9][0-9]")
    if(llvm_version LESS 22)
      message(FATAL_ERROR "sm_100 and later need Clang 22, and this is ${CMAKE_CXX_COMPILER_VERSION}")
    endif()
    set(ptx ptx88)
  endif()
  # Clang looks for ptxas and nvlink on the path.
  cmake_path(GET ptxas PARENT_PATH cuda_programs)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${cuda_programs})
  set(CMAKE_CXX_LINKER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
  list(APPEND target_flags --cuda-path=${cuda_programs} --cuda-feature=+${ptx})
  if(DRIFTLANE_STANDARD_OPENMP)
    add_link_options(LINKER:--cuda-path=${cuda_programs}) # Then ptxas runs at the link.
  endif()
endif()

# For check_kernels.sh. NVIDIA's assembly is made when compiling, and AMD's image when linking.
if(DRIFTLANE_KEEP_ASSEMBLY AND DRIFTLANE_OFFLOAD_TARGETS MATCHES ^sm_)
  list(APPEND target_flags -save-temps=obj -w) # Preprocessed sources draw warnings of their own.
elseif(DRIFTLANE_KEEP_ASSEMBLY)
  add_link_options(LINKER:--save-temps)
endif()
