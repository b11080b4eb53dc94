driftlane_add_test(app SOURCES commands.cpp compression.cpp errors.cpp frames.cpp pages.cpp pixels.cpp reco.cpp reruns.cpp
                   streams.cpp LIBRARIES driftlane::io driftlane::sim)
target_compile_definitions(test_app PRIVATE DRIFTLANE_TOOL="$<TARGET_FILE:driftlane_tool>")
add_dependencies(test_app driftlane_tool failing_files)

# Preloaded into the tool, it stands in for a cluster's file system.
add_library(failing_files MODULE failing_files.cpp)
target_link_libraries(failing_files PRIVATE driftlane_options ${CMAKE_DL_LIBS})
target_compile_definitions(test_app PRIVATE DRIFTLANE_FAILING_FILES="$<TARGET_FILE:failing_files>"
                                            DRIFTLANE_RELEASED_FILES="${CMAKE_CURRENT_BINARY_DIR}")
foreach(name IN ITEMS 0.1.0 compressed-1)
  file(ARCHIVE_EXTRACT INPUT ${PROJECT_SOURCE_DIR}/test/released/${name}.tar.xz DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
