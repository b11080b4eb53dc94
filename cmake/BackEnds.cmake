if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(default_back_ends scalar avx2 avx512)
  set(back_end_for_tools avx2)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(default_back_ends scalar neon)
  set(back_end_for_tools neon)
else()
  set(default_back_ends scalar)
  set(back_end_for_tools scalar)
endif()
set(DRIFTLANE_CPU_BACK_ENDS ${default_back_ends} CACHE STRING "The CPU back ends to build")

set(DRIFTLANE_FLAGS_scalar -DDRIFTLANE_ONE_LANE -fwrapv) # Its lanes are plain ints, which must wrap as batches do.
set(DRIFTLANE_FLAGS_neon -DDRIFTLANE_ARCH=neon64 -Wno-psabi)
set(DRIFTLANE_FLAGS_avx2 "-DDRIFTLANE_ARCH=fma3<xsimd::avx2>" -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
set(DRIFTLANE_FLAGS_avx512 -DDRIFTLANE_ARCH=avx512bw -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma -mbmi
                           -mbmi2 -mpopcnt)

function(driftlane_add_lane_objects objects back_end)
  add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_compile_definitions(${objects} PRIVATE DRIFTLANE_BACK_END=${back_end} DRIFTLANE_ENTRY_POINT=${objects})
  target_compile_options(${objects} PRIVATE ${DRIFTLANE_FLAGS_${back_end}})
  target_include_directories(${objects} PRIVATE ${DRIFTLANE_INCLUDE} ${DRIFTLANE_LIB} ${PROJECT_SOURCE_DIR}/simd)
  target_link_libraries(${objects} PRIVATE driftlane_options xsimd)
endfunction()

# driftlane_add_lane_sources(TARGET PREFIX SOURCE...) compiles the sources for each CPU back end NAME, and links
# them into the target with PREFIX_NAME as their only visible symbol. Namespaces alone would leave the linker free
# to pick, say, the AVX-512 copy of a std::vector method for all callers. AddressSanitizer's one flag must stay shared.
function(driftlane_add_lane_sources target prefix)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-prog-name=ld.bfd OUTPUT_VARIABLE gnu_linker
                  OUTPUT_STRIP_TRAILING_WHITESPACE) # With Clang, CMAKE_LINKER may be an LLD that cannot do this.
  foreach(back_end IN LISTS DRIFTLANE_CPU_BACK_ENDS)
    set(objects ${prefix}_${back_end})
    driftlane_add_lane_objects(${objects} ${back_end} ${ARGN})
    driftlane_compile_by_stage(${objects})
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
      # By default GCC keeps a struct of a few batches in memory, and copies it with string instructions.
      target_compile_options(${objects} PRIVATE -fno-gnu-unique --param=sra-max-scalarization-size-Ospeed=4096)
      set_target_properties(${objects} PROPERTIES DRIFTLANE_SCHEDULING_FLAGS "-fschedule-insns;-fsched-pressure")
    endif()
    set_target_properties(${objects} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

    set(sealed ${CMAKE_CURRENT_BINARY_DIR}/${objects}.o)
    add_custom_command(
      OUTPUT ${sealed}
      COMMAND ${gnu_linker} -r --force-group-allocation $<TARGET_OBJECTS:${objects}> -o ${sealed}
      COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=${objects} -G ___asan_globals_registered ${sealed}
      DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${sealed})
  endforeach()

  # Never built: it shows editors and clang-tidy each source once, on its own.
  driftlane_add_lane_objects(${prefix}_for_tools ${back_end_for_tools} ${ARGN})
endfunction()
