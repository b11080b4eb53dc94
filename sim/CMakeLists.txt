add_library(driftlane_sim STATIC random.cpp)
add_library(driftlane::sim ALIAS driftlane_sim)
target_include_directories(driftlane_sim PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(driftlane_sim PUBLIC driftlane PRIVATE driftlane_options)
