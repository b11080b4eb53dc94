add_executable(driftlane_tool
  command_line.cpp
  configuration.cpp
  damage.cpp
  input.cpp
  main.cpp
  reco.cpp
  reco_pixel.cpp
  reco_tpc.cpp
  report.cpp
  timing_file.cpp
  toml_file.cpp)
set_target_properties(driftlane_tool PROPERTIES OUTPUT_NAME driftlane)
target_link_libraries(driftlane_tool PRIVATE
  driftlane::io driftlane_options CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json TBB::tbb tomlplusplus::tomlplusplus)
# No time is spent in this folder's code, and optimising it would double the time to compile it.
target_compile_options(driftlane_tool PRIVATE -O0)
