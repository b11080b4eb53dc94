find_package(Threads REQUIRED)

add_executable(driftlane_tool
  command_line.cpp
  configuration.cpp
  damage.cpp
  demo.cpp
  encode.cpp
  histogram.cpp
  info.cpp
  input.cpp
  main.cpp
  pixel_source.cpp reco.cpp
  reco_pixel.cpp
  reco_tpc.cpp
  report.cpp
  signals.cpp
  simulate.cpp
  timing_file.cpp
  toml_file.cpp
  tpc_chain.cpp
  tpc_source.cpp
  tpc_worker.cpp)
set_target_properties(driftlane_tool PROPERTIES OUTPUT_NAME driftlane)
target_link_libraries(driftlane_tool PRIVATE
  driftlane::io driftlane::sim driftlane_options
  CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json TBB::tbb Threads::Threads tomlplusplus::tomlplusplus)
# Optimising the parsers would triple the time to compile them, and no time is spent there.
set_source_files_properties(command_line.cpp configuration.cpp timing_file.cpp toml_file.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
