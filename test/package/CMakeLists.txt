# What a user of the C++ package does, each time in a new folder outside the checkout.
foreach(way IN ITEMS archive manual fetch_content)
  add_test(NAME package_${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${way} ${PROJECT_BINARY_DIR})
  set_tests_properties(package_${way} PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CC=${CMAKE_C_COMPILER}"
                       ENVIRONMENT_MODIFICATION CMAKE_PREFIX_PATH=path_list_append:${TBB_DIR}/../../..)
endforeach()

# Never built here: it shows the examples to clang-tidy.
file(GLOB examples ${PROJECT_SOURCE_DIR}/examples/*.cpp)
add_library(examples_for_tools OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(examples_for_tools PRIVATE driftlane driftlane_options TBB::tbb)
