# A project of its own:  cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=WHERE_DRIFTLANE_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(driftlane_examples LANGUAGES CXX)

if(NOT TARGET driftlane::driftlane)
  find_package(driftlane 0.2 REQUIRED)
endif()
find_package(TBB REQUIRED) # For the last example's own tasks; linking driftlane needs nothing else.

foreach(example IN ITEMS o2_clusters esd_v0s pixel_hits host_tasks)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE driftlane::driftlane)
endforeach()
target_link_libraries(host_tasks PRIVATE TBB::tbb)
