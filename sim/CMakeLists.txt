add_library(driftlane_sim STATIC
            particle.cpp random.cpp score.cpp tracks.cpp
            tpc.cpp tpc_events.cpp tpc_points.cpp tpc_transport.cpp tpc_drift.cpp tpc_distortions.cpp tpc_readout.cpp
            pixel.cpp pixel_detector.cpp pixel_phase2.cpp pixel_readout.cpp pixel_score.cpp pixel_transport.cpp)
add_library(driftlane::sim ALIAS driftlane_sim)
target_include_directories(driftlane_sim PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(driftlane_sim PUBLIC driftlane PRIVATE driftlane_options)
