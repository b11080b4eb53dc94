driftlane_add_test(io SOURCES files.cpp page_frames.cpp pixel_folder.cpp tables.cpp LIBRARIES driftlane::io driftlane::sim)
