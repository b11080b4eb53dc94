add_library(driftlane_large_inputs STATIC large_inputs.cpp)
target_link_libraries(driftlane_large_inputs PUBLIC driftlane::sim driftlane_options TBB::tbb)

add_executable(driftlane_bench stages.cpp)
target_include_directories(driftlane_bench PRIVATE ${DRIFTLANE_LIB})
target_link_libraries(driftlane_bench PRIVATE driftlane_large_inputs benchmark::benchmark)

add_executable(driftlane_gpu_check gpu_check.cpp kernel_table.cpp)
target_include_directories(driftlane_gpu_check PRIVATE ${DRIFTLANE_LIB})
target_link_libraries(driftlane_gpu_check PRIVATE driftlane_large_inputs CLI11::CLI11 fmt::fmt)
