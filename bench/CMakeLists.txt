add_executable(driftlane_bench stages.cpp)
target_link_libraries(driftlane_bench PRIVATE driftlane driftlane::sim driftlane_options benchmark::benchmark TBB::tbb)
