set(DRIFTLANE_REFERENCE_DATA ${PROJECT_SOURCE_DIR}/../shared/data
    CACHE PATH "The established programs' inputs and outputs; tests that need them are skipped without it")

# driftlane_add_test(NAME SOURCES ... [LIBRARIES ...]): one Catch2 program.
function(driftlane_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_link_libraries(test_${name} PRIVATE driftlane driftlane_options Catch2::Catch2WithMain ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  # Catch2 exits with 4 when it skipped every case.
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 4 ENVIRONMENT OMP_TARGET_OFFLOAD=MANDATORY)
endfunction()

add_subdirectory(sim)
add_subdirectory(io)
add_subdirectory(app)
