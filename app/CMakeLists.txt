find_package(Threads REQUIRED)

# The commands, which the compiled program and the Python package both run.
add_library(driftlane_app STATIC
  command_line.cpp
  conditions.cpp
  configuration.cpp
  damage.cpp
  demo.cpp
  drift_check.cpp
  encode.cpp
  histogram.cpp
  event_parts.cpp
  info.cpp
  input.cpp
  output.cpp
  parts.cpp
  plan.cpp
  reco.cpp
  report.cpp
  signals.cpp
  simulate.cpp
  steps.cpp
  stream.cpp
  timings.cpp
  toml_file.cpp
  worker.cpp)
target_link_libraries(driftlane_app PUBLIC driftlane::io driftlane::sim PRIVATE
  driftlane_options CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json TBB::tbb Threads::Threads tomlplusplus::tomlplusplus)
# Only the cutting of input into parts has loops over rows. Optimising the rest would triple the time to compile it.
target_compile_options(driftlane_app PRIVATE -O0)
set_source_files_properties(parts.cpp event_parts.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_executable(driftlane_tool main.cpp)
set_target_properties(driftlane_tool PROPERTIES OUTPUT_NAME driftlane)
target_link_libraries(driftlane_tool PRIVATE driftlane_app driftlane_options)
target_compile_definitions(driftlane_tool PRIVATE DRIFTLANE_PYTHON="$<$<BOOL:${DRIFTLANE_BUILD_PYTHON}>:${Python_EXECUTABLE}>")
