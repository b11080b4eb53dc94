add_library(driftlane_io STATIC
  any_table.cpp
  catalogue.cpp
  conditions.cpp
  files.cpp
  format.cpp
  hdf5_calls.cpp
  hdf5_sink.cpp
  hdf5_source.cpp
  indices.cpp
  page_files.cpp
  page_frame.cpp
  pixel_reader.cpp
  pixel_readout_tables.cpp pixel_tables.cpp
  pixel_writer.cpp
  table_reader.cpp
  table_writer.cpp
  tf_files.cpp)
add_library(driftlane::io ALIAS driftlane_io)
target_include_directories(driftlane_io PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(driftlane_io PUBLIC driftlane PRIVATE driftlane_options HighFive::Include HDF5::HDF5 fmt::fmt)
# Errors are thrown; above its highest level, HighFive does not also print them.
target_compile_definitions(driftlane_io PRIVATE HIGHFIVE_LOG_LEVEL=100)
