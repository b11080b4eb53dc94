set(DRIFTLANE_REFERENCE_DATA ${PROJECT_SOURCE_DIR}/../shared/data
    CACHE PATH "The established programs' inputs and outputs; tests that need them are skipped without it")

# driftlane_add_test(NAME SOURCES ... [LIBRARIES ...]): one Catch2 program.
function(driftlane_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  # Tests spend their time in the library, and their build time in the optimiser.
  target_compile_options(test_${name} PRIVATE -O1)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_link_libraries(test_${name} PRIVATE driftlane driftlane_options Catch2::Catch2WithMain ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  # Catch2 exits with 4 when it skipped every case.
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 4 ENVIRONMENT "OMP_TARGET_OFFLOAD=MANDATORY;OMP_NUM_THREADS=1")
endfunction()

# Barriers are slow on the virtual device, so only the cases tagged [teams] run again in two teams of two threads.
function(driftlane_add_team_test name)
  if(DRIFTLANE_OFFLOAD_COMPILER)
    add_test(NAME ${name}_in_teams COMMAND test_${name} [teams])
    set(environment OMP_TARGET_OFFLOAD=MANDATORY OMP_NUM_TEAMS=2 OMP_TEAMS_THREAD_LIMIT=2 OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
                    KMP_TEAMS_THREAD_LIMIT=4) # LLVM's runtime would stop at the number of cores.
    set_tests_properties(${name}_in_teams PROPERTIES ENVIRONMENT "${environment}")
  endif()
endfunction()

driftlane_add_test(core SOURCES core/api_test.cpp core/helix_test.cpp core/lanes_test.cpp core/memory_test.cpp
                   core/primitives_test.cpp LIBRARIES driftlane_host ${CMAKE_DL_LIBS})
driftlane_add_lane_sources(test_core probes core/probes.cpp ${DRIFTLANE_LIB}/core/primitives.cpp)
target_compile_options(test_core PRIVATE -fwrapv)
target_link_options(test_core PRIVATE "LINKER:--export-dynamic-symbol=probes_*")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  driftlane_add_test(fast_math SOURCES core/fast_math_test.cpp)
  set_source_files_properties(core/fast_math_test.cpp PROPERTIES COMPILE_OPTIONS -ffast-math)
endif()

driftlane_add_test(tpc SOURCES tpc/clusters_test.cpp tpc/labels_test.cpp tpc/pages_test.cpp LIBRARIES driftlane::sim TBB::tbb)
driftlane_add_test(track SOURCES tpc/distortions_test.cpp tpc/flaws_test.cpp tpc/loopers_test.cpp tpc/points_test.cpp
                   tpc/slabs_test.cpp tpc/splicer_test.cpp tpc/track_fit_test.cpp tpc/tracks_test.cpp
                   LIBRARIES driftlane::sim TBB::tbb)
driftlane_add_test(compression SOURCES tpc/compression_test.cpp LIBRARIES driftlane::sim)
driftlane_add_test(vertex SOURCES vertex/cascade_test.cpp vertex/collisions_test.cpp vertex/events_test.cpp
                   vertex/material_test.cpp vertex/mothers_test.cpp
                   vertex/pile_up_test.cpp vertex/prongs_test.cpp vertex/rejection_test.cpp vertex/v0_test.cpp
                   LIBRARIES driftlane::sim)
driftlane_add_test(pixel SOURCES pixel/allocation_test.cpp pixel/cmssw_test.cpp pixel/hits_test.cpp pixel/tracks_test.cpp
                   LIBRARIES driftlane::sim TBB::tbb)
driftlane_add_test(chain SOURCES chain/hosting_test.cpp chain/properties_test.cpp LIBRARIES driftlane::sim TBB::tbb)
driftlane_add_test(offload SOURCES offload/traffic_test.cpp LIBRARIES driftlane::sim TBB::tbb)
target_include_directories(test_offload PRIVATE ${DRIFTLANE_LIB})
if(DRIFTLANE_OFFLOAD_COMPILER AND DRIFTLANE_OFFLOAD_TARGETS STREQUAL virtual)
  foreach(name IN ITEMS lambda_names lost_stores)
    add_test(NAME ${name} COMMAND ${PROJECT_BINARY_DIR}/offload/bin/${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT OMP_TARGET_OFFLOAD=MANDATORY)
  endforeach()
endif()

foreach(name IN ITEMS core tpc track compression vertex pixel)
  driftlane_add_team_test(${name})
endforeach()

driftlane_add_test(reference SOURCES reference/reference_test.cpp LIBRARIES driftlane::io driftlane::sim)
set(pages ${CMAKE_CURRENT_BINARY_DIR}/pages)
target_compile_definitions(test_reference PRIVATE DRIFTLANE_REFERENCE_DATA="${DRIFTLANE_REFERENCE_DATA}"
                                                  DRIFTLANE_REFERENCE_PAGES="${pages}")
if(EXISTS ${DRIFTLANE_REFERENCE_DATA})
  file(MAKE_DIRECTORY ${pages})
  add_test(NAME unpack_reference_pages WORKING_DIRECTORY ${pages}
           COMMAND ${CMAKE_COMMAND} -E tar xf ${DRIFTLANE_REFERENCE_DATA}/tpc/pages.tar.xz)
  set_tests_properties(unpack_reference_pages PROPERTIES FIXTURES_SETUP pages)
  set_tests_properties(reference PROPERTIES FIXTURES_REQUIRED pages)
else()
  message(STATUS "The comparisons with other programs will be skipped: there is no ${DRIFTLANE_REFERENCE_DATA}")
endif()

add_subdirectory(sim)
add_subdirectory(io)
add_subdirectory(app)
add_subdirectory(fuzz)
add_subdirectory(package)
if(DRIFTLANE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
