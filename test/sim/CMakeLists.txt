driftlane_add_test(sim SOURCES physics.cpp tpc.cpp pixel.cpp score.cpp LIBRARIES driftlane::sim)
