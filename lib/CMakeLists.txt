# The host code of the stages, and the CPU's threads. The library and the tests of the back ends each link it.
add_library(driftlane_host OBJECT ${DRIFTLANE_HOST_SOURCES} ../simd/tasks.cpp)
target_include_directories(driftlane_host PUBLIC ${DRIFTLANE_INCLUDE} ${DRIFTLANE_LIB} ${PROJECT_SOURCE_DIR}/simd)
target_link_libraries(driftlane_host PUBLIC TBB::tbb PRIVATE driftlane_options)

add_library(driftlane SHARED ${DRIFTLANE_API_SOURCES} ../simd/dispatch.cpp)
add_library(driftlane::driftlane ALIAS driftlane)
# Structs may gain members, so programs are rebuilt for each minor version.
set_target_properties(driftlane PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
driftlane_add_lane_sources(driftlane driftlane ${DRIFTLANE_LANE_SOURCES})
target_include_directories(driftlane PUBLIC $<BUILD_INTERFACE:${DRIFTLANE_INCLUDE}>)
target_compile_features(driftlane PUBLIC cxx_std_20)
target_compile_definitions(driftlane PRIVATE DRIFTLANE_VERSION="${PROJECT_VERSION}")
target_link_libraries(driftlane PRIVATE driftlane_host driftlane_options xsimd ${CMAKE_DL_LIBS})
target_link_options(driftlane PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
