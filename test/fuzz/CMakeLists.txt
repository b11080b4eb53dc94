add_library(fuzz_targets OBJECT parsers.cpp stages.cpp)
target_compile_options(fuzz_targets PRIVATE -O1 $<$<BOOL:${DRIFTLANE_BUILD_FUZZER}>:-fno-sanitize=fuzzer-no-link>)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/test)
target_link_libraries(fuzz_targets PUBLIC driftlane::io driftlane::sim driftlane_options)

driftlane_add_test(fuzz SOURCES replay_test.cpp LIBRARIES fuzz_targets)
target_compile_definitions(test_fuzz PRIVATE DRIFTLANE_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")

# It links only under the preset fuzz.
add_executable(driftlane_fuzz EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(driftlane_fuzz PRIVATE fuzz_targets TBB::tbb)
if(DRIFTLANE_BUILD_FUZZER)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} --print-runtime-dir OUTPUT_VARIABLE runtimes OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_library(libfuzzer NAMES clang_rt.fuzzer_no_main clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}
               HINTS ${runtimes} ${runtimes}/../linux REQUIRED)
  target_link_libraries(driftlane_fuzz PRIVATE ${libfuzzer})
endif()
