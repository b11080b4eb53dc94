driftlane_add_test(io SOURCES files.cpp pixel_folder.cpp tables.cpp LIBRARIES driftlane::io driftlane::sim)
