# What is installed: the C++ package, or the inside of a wheel. Files name each other by relative paths, so either can
# be moved.
if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR driftlane/lib)
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Installs a program or a library into `folder`. It looks for libraries in the package first, then where they were found.
function(driftlane_install target folder)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${from} OUTPUT_VARIABLE to_libraries)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_libraries})
  install(TARGETS ${target} ${ARGN} RUNTIME DESTINATION ${folder} COMPONENT driftlane
          LIBRARY DESTINATION ${folder} COMPONENT driftlane NAMELINK_COMPONENT driftlane_headers)
endfunction()

driftlane_install(driftlane ${CMAKE_INSTALL_LIBDIR} EXPORT driftlane)
if(DRIFTLANE_BUILD_TOOL AND NOT SKBUILD) # The Python module has the commands in it.
  driftlane_install(driftlane_tool ${CMAKE_INSTALL_BINDIR})
endif()
if(DRIFTLANE_OFFLOAD_COMPILER)
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libdriftlane_offload.so TYPE LIB COMPONENT driftlane)
endif()
if(TBB_IS_FETCHED)
  install(FILES $<TARGET_FILE:tbb> TYPE LIB RENAME $<TARGET_SONAME_FILE_NAME:tbb> COMPONENT driftlane)
endif()

if(SKBUILD)
  driftlane_install(_core driftlane)
  install(DIRECTORY ${DRIFTLANE_PYTHON_PACKAGE}/_core DESTINATION driftlane COMPONENT driftlane)
  return()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/driftlane)
target_include_directories(driftlane INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(DIRECTORY include/driftlane TYPE INCLUDE COMPONENT driftlane_headers)
install(EXPORT driftlane NAMESPACE driftlane:: FILE driftlaneTargets.cmake DESTINATION ${package_folder}
        COMPONENT driftlane_headers)
string(REGEX MATCH "^[0-9]+" compiler_major ${CMAKE_CXX_COMPILER_VERSION})
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so OUTPUT_VARIABLE cxx_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH "${cxx_runtime}" cxx_runtime)
configure_file(cmake/driftlaneConfig.cmake.in driftlaneConfig.cmake @ONLY)
# Source that was written for an earlier version builds with this one.
write_basic_package_version_file(driftlaneConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/driftlaneConfig.cmake ${PROJECT_BINARY_DIR}/driftlaneConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT driftlane_headers)
install(FILES LICENSE TYPE DOC COMPONENT driftlane)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME driftlane-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
