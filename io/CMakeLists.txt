add_library(driftlane_io STATIC files.cpp hdf5.cpp pixel_reader.cpp pixel_writer.cpp tables.cpp)
add_library(driftlane::io ALIAS driftlane_io)
target_include_directories(driftlane_io PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(driftlane_io PUBLIC driftlane PRIVATE driftlane_options HighFive::HighFive fmt::fmt)
