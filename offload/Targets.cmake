# Turns DRIFTLANE_OFFLOAD_TARGETS into Clang's `target_flags`.
if(DRIFTLANE_OFFLOAD_TARGETS STREQUAL virtual)
  set(target_flags -fopenmp-targets=${CMAKE_SYSTEM_PROCESSOR}-pc-linux-gnu)
  return()
endif()
if(NOT DRIFTLANE_OFFLOAD_TARGETS MATCHES "^((sm_[0-9]+;?)+|(gfx[0-9a-f]+;?)+)$")
  message(FATAL_ERROR "DRIFTLANE_OFFLOAD_TARGETS is '${DRIFTLANE_OFFLOAD_TARGETS}', but must be 'virtual' or one "
                      "vendor's architectures, such as 'sm_80;sm_90' or 'gfx90a'")
endif()

list(TRANSFORM DRIFTLANE_OFFLOAD_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE target_flags)
# A call would move the kernel's arguments and locals from registers to memory. No threshold reaches the largest.
list(APPEND target_flags "SHELL:-Xarch_device -mllvm=-force-attribute=alwaysinline")
if(DRIFTLANE_OFFLOAD_TARGETS MATCHES ^sm_)
  find_program(ptxas ptxas HINTS ${DRIFTLANE_CUDA_TOOLS}/bin PATHS /usr/local/cuda/bin NO_CACHE REQUIRED)
  execute_process(COMMAND ${ptxas} --version OUTPUT_VARIABLE ptxas_version)
  if(NOT ptxas_version MATCHES "release 12")
    message(FATAL_ERROR "${ptxas} is not CUDA 12's, and LLVM 19 cannot load what CUDA 13's writes. Set "
                        "DRIFTLANE_CUDA_TOOLS to a folder whose bin/ has CUDA 12's ptxas and nvlink; any newer driver will do")
  endif()
  # Clang looks for ptxas and nvlink on the path.
  cmake_path(GET ptxas PARENT_PATH cuda_programs)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${cuda_programs})
  set(CMAKE_CXX_LINKER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
  list(APPEND target_flags --cuda-path=${cuda_programs} --cuda-feature=+ptx80)
endif()

# For check_kernels.sh. NVIDIA's assembly is made when compiling, and AMD's when linking.
if(DRIFTLANE_KEEP_ASSEMBLY AND DRIFTLANE_OFFLOAD_TARGETS MATCHES ^sm_)
  list(APPEND target_flags -save-temps=obj -w) # Preprocessed sources draw warnings of their own.
elseif(DRIFTLANE_KEEP_ASSEMBLY)
  add_link_options(LINKER:--save-temps)
endif()
