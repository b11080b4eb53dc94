# The sources in lib/, shared with the offload module's own build.
cmake_path(SET DRIFTLANE_ROOT NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/..)
cmake_path(APPEND DRIFTLANE_ROOT lib OUTPUT_VARIABLE DRIFTLANE_LIB)
cmake_path(APPEND DRIFTLANE_ROOT include OUTPUT_VARIABLE DRIFTLANE_INCLUDE)

# Plain host code that the stages call: compiled once.
set(DRIFTLANE_HOST_SOURCES
    core/memory.cpp
    pixel/fragments.cpp
    tpc/readout/pad_map.cpp
    tpc/readout/page_index.cpp
    tpc/track/cylinder_grid.cpp
    tpc/track/detector.cpp
    tpc/track/model_tables.cpp)

# Written over lanes: compiled once for each back end.
set(DRIFTLANE_LANE_SOURCES
    stages.cpp
    core/primitives.cpp
    pixel/calibration.cpp
    pixel/clusters.cpp
    pixel/hit_finder.cpp
    pixel/hit_index.cpp
    pixel/hits.cpp
    pixel/pixels.cpp
    pixel/unpack.cpp
    tpc/cluster/cluster_finder.cpp
    tpc/cluster/intake.cpp
    tpc/cluster/noisy_pads.cpp
    tpc/cluster/order.cpp
    tpc/cluster/table.cpp
    tpc/cluster/tiles.cpp
    tpc/label_index.cpp
    tpc/readout/decode.cpp
    tpc/readout/decoder.cpp
    tpc/readout/samples.cpp
    tpc/track/ambiguity.cpp
    tpc/track/attach.cpp
    tpc/track/chains.cpp
    tpc/track/cluster_hits.cpp
    tpc/track/find.cpp
    tpc/track/ionisation.cpp
    tpc/track/looper_follower.cpp
    tpc/track/members.cpp
    tpc/track/merge_extrapolating.cpp
    tpc/track/merge_following.cpp
    tpc/track/output.cpp
    tpc/track/point_hits.cpp
    tpc/track/portions.cpp
    tpc/track/refit.cpp
    tpc/track/seeds.cpp
    tpc/track/segments.cpp
    tpc/track/tracker.cpp
    tpc/track/truth.cpp
    tpc/track/unused_hits.cpp
    vertex/cascade_finder.cpp
    vertex/collision_finder.cpp
    vertex/daughters.cpp
    vertex/event_vertex.cpp
    vertex/peaks.cpp
    vertex/prong_fitter.cpp
    vertex/v0_finder.cpp)

list(TRANSFORM DRIFTLANE_HOST_SOURCES PREPEND ${DRIFTLANE_LIB}/)
list(TRANSFORM DRIFTLANE_LANE_SOURCES PREPEND ${DRIFTLANE_LIB}/)

# Headers take most of a source's compile time, so each stage is one translation unit.
function(driftlane_compile_by_stage target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS DRIFTLANE_LANE_SOURCES)
    string(REPLACE ${DRIFTLANE_LIB} "" name ${source})
    string(REGEX MATCH "pixel|track|vertex" stage ${name})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP lanes_${stage})
  endforeach()
  # Its long chains of arithmetic gain 5% from GCC's early scheduler.
  set_source_files_properties(${DRIFTLANE_LIB}/vertex/v0_finder.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS "$<TARGET_PROPERTY:DRIFTLANE_SCHEDULING_FLAGS>")
endfunction()
