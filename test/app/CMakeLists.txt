driftlane_add_test(app SOURCES commands.cpp errors.cpp frames.cpp pages.cpp pixels.cpp reco.cpp
                   LIBRARIES driftlane::io driftlane::sim)
target_compile_definitions(test_app PRIVATE DRIFTLANE_TOOL="$<TARGET_FILE:driftlane_tool>")
add_dependencies(test_app driftlane_tool)
