# The build folder's python/ is an importable package: links to the sources, beside what is built.
set(package ${CMAKE_CURRENT_BINARY_DIR}/driftlane)
set(DRIFTLANE_PYTHON_PACKAGE ${package} PARENT_SCOPE)
file(MAKE_DIRECTORY ${package})
file(GLOB earlier_links ${package}/*.py)
file(REMOVE ${package}/py.typed ${earlier_links})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/driftlane driftlane/*.py driftlane/py.typed)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/driftlane/${source} ${package}/${source} SYMBOLIC)
endforeach()

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS bindings/convert.cpp bindings/extensions.cpp bindings/files.cpp
                    bindings/module.cpp bindings/pixel.cpp bindings/sim.cpp bindings/stages.cpp bindings/tpc.cpp)
target_link_libraries(_core PRIVATE driftlane_app driftlane_options TBB::tbb)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

add_custom_command(
  OUTPUT ${package}/_core/__init__.pyi
  # pip's build environment is on PYTHONPATH too.
  COMMAND ${CMAKE_COMMAND} -E env --modify PYTHONPATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR} ${Python_EXECUTABLE}
          -m nanobind.stubgen --quiet --recursive --module driftlane._core --output-dir ${package}
  DEPENDS _core
  VERBATIM)
add_custom_target(driftlane_python ALL DEPENDS ${package}/_core/__init__.pyi)
