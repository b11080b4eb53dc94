set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The same bits on every back end: no fused multiply-add unless it is written.
# Without errno, a square root is one instruction.
set(DRIFTLANE_ARITHMETIC_FLAGS -ffp-contract=off -fno-fast-math -fno-math-errno)
set(DRIFTLANE_WARNING_FLAGS -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
if(DRIFTLANE_WERROR)
  list(APPEND DRIFTLANE_WARNING_FLAGS -Werror)
endif()

# Every target of the project links this privately.
add_library(driftlane_options INTERFACE)
target_compile_options(driftlane_options INTERFACE ${DRIFTLANE_ARITHMETIC_FLAGS} ${DRIFTLANE_WARNING_FLAGS})
