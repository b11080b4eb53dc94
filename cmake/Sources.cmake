# The sources in lib/, shared with the offload module's own build.
cmake_path(SET DRIFTLANE_ROOT NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/..)
cmake_path(APPEND DRIFTLANE_ROOT lib OUTPUT_VARIABLE DRIFTLANE_LIB)
cmake_path(APPEND DRIFTLANE_ROOT include OUTPUT_VARIABLE DRIFTLANE_INCLUDE)

# Plain host code that only the public API calls.
set(DRIFTLANE_API_SOURCES
    api/device.cpp
    api/o2.cpp
    api/solenoid.cpp
    pixel/conditions.cpp
    tpc/readout/encode.cpp
    tpc/readout/encode_pages.cpp)

# Plain host code that the stages call: compiled once.
set(DRIFTLANE_HOST_SOURCES
    core/memory.cpp
    dedx/curve.cpp
    pixel/fragments.cpp
    pixel/track/layout.cpp
    tpc/compress/blocks.cpp
    tpc/compress/volume_model.cpp
    tpc/conditions.cpp
    tpc/readout/orbit_census.cpp
    tpc/readout/pad_map.cpp
    tpc/readout/page_index.cpp
    tpc/track/cylinder_grid.cpp
    tpc/track/detector.cpp
    tpc/track/model_tables.cpp)

list(TRANSFORM DRIFTLANE_API_SOURCES PREPEND ${DRIFTLANE_LIB}/)
list(TRANSFORM DRIFTLANE_HOST_SOURCES PREPEND ${DRIFTLANE_LIB}/)

# All others are written over lanes, and compiled once for each back end.
file(GLOB_RECURSE DRIFTLANE_LANE_SOURCES CONFIGURE_DEPENDS ${DRIFTLANE_LIB}/*.cpp)
list(REMOVE_ITEM DRIFTLANE_LANE_SOURCES ${DRIFTLANE_API_SOURCES} ${DRIFTLANE_HOST_SOURCES})

# Headers take most of a source's compile time, so each stage is one translation unit.
function(driftlane_compile_by_stage target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS DRIFTLANE_LANE_SOURCES)
    string(REPLACE ${DRIFTLANE_LIB} "" name ${source})
    string(REGEX MATCH "^/(pixel/track|pixel|tpc/track|tpc/compress|vertex)" stage ${name})
    string(MAKE_C_IDENTIFIER "${stage}" stage)
    if(name MATCHES "refit|decay_fitter|transporter|_table" AND name MATCHES "vertex")
      set(stage _decays)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP lanes${stage})
  endforeach()
  # It calls the engines' makers, so it may not come before their definitions in one unit.
  set_source_files_properties(${DRIFTLANE_LIB}/stages.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # Its long chains of arithmetic gain 5% from GCC's early scheduler.
  set_source_files_properties(${DRIFTLANE_LIB}/vertex/v0_finder.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS "$<TARGET_PROPERTY:DRIFTLANE_SCHEDULING_FLAGS>")
endfunction()
