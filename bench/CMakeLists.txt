add_executable(driftlane_bench stages.cpp)
target_link_libraries(driftlane_bench PRIVATE driftlane driftlane::sim driftlane_options benchmark::benchmark TBB::tbb)

add_executable(driftlane_gpu_check gpu_check.cpp large_inputs.cpp)
target_include_directories(driftlane_gpu_check PRIVATE ${DRIFTLANE_LIB})
target_link_libraries(driftlane_gpu_check PRIVATE driftlane driftlane::sim driftlane_options CLI11::CLI11 fmt::fmt TBB::tbb)
