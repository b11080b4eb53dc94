# What runs on the host alone. The library and the offload module each link it.
add_library(driftlane_host OBJECT tpc/pad_map.cpp)
target_include_directories(driftlane_host PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(driftlane_host PRIVATE driftlane_options)

add_library(driftlane SHARED)
add_library(driftlane::driftlane ALIAS driftlane)
target_include_directories(driftlane PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(driftlane PUBLIC cxx_std_20)
target_link_libraries(driftlane PRIVATE driftlane_host driftlane_options TBB::tbb ${CMAKE_DL_LIBS})
