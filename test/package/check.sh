#!/usr/bin/env bash
# check.sh archive|manual|fetch_content BUILD_FOLDER: builds programs against driftlane in that way, and runs them.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source=$(cd "$here/../.." && pwd)
build=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

run_examples() {
  for example in o2_clusters esd_v0s pixel_hits host_tasks; do "$1/$example"; done | diff "$here/expected.txt" -
}

# Fails if a line of the input matches.
none_of() { ! grep -E "$@"; }

archive() {
  cpack --config "$build/CPackConfig.cmake" -B packed
  tar -xf packed/driftlane-*.tar.gz
  mv driftlane-* moved
  cmake -S "$source/examples" -B examples -G Ninja "-DCMAKE_PREFIX_PATH=$PWD/moved"
  cmake --build examples
  run_examples examples
  ldd moved/bin/driftlane examples/esd_v0s | grep libdriftlane | none_of -v "libdriftlane.so.[0-9.]+ => $PWD/moved"
  moved/bin/driftlane devices | cut -c1-24 | diff - <("$build/bin/driftlane" devices | cut -c1-24)

  nm --dynamic --defined-only --demangle moved/lib*/libdriftlane.so | cut -c20- >exports
  none_of -v '^(typeinfo (name )?for |vtable for )?driftlane::' exports
  none_of 'driftlane::(lib|simd|scalar|avx2|avx512|neon)::' exports
}

# The manual's C++ in a program, with the system's compiler, which may be much older than the library's.
manual() {
  cmake --install "$build" --prefix installed >/dev/null
  mkdir host
  for page in README docs/guides/framework; do
    sed -n '/^```cpp$/,/^```$/{/^```/!p}' "$source/$page.md" >"host/${page##*/}.cpp"
  done
  echo 'int main() { return static_cast<int>(Reconstruction{}({}, 0.5F).size()); }' >>host/framework.cpp
  cat >host/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES CXX)
add_compile_options(-Wall -Wextra -Werror)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_executable(my_program README.cpp framework.cpp)
$(sed -n '/^```cmake$/,/^```$/{/^```/!p}' "$source/docs/guides/framework.md")
END
  if [[ -x /usr/bin/g++ ]]; then export CXX=/usr/bin/g++ COMPILER_PATH=/usr/bin; fi # And its linker.
  cmake -S host -B built -G Ninja "-DCMAKE_PREFIX_PATH=$PWD/installed"
  cmake --build built
  built/my_program
}

fetch_content() {
  mkdir repository host
  cp -r "$source"/{CMakeLists.txt,LICENSE,cmake,include,lib,simd} repository # Nothing else may be needed.
  git -C repository init --quiet --initial-branch main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.org commit --quiet --message source
  cat >host/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(driftlane GIT_REPOSITORY file://$PWD/repository GIT_TAG main)
FetchContent_MakeAvailable(driftlane)
add_subdirectory($source/examples examples)
END
  cmake -S host -B built -G Ninja -DDRIFTLANE_CPU_BACK_ENDS=scalar
  cmake --build built --parallel "$(nproc)"
  run_examples built/examples
  none_of -i '^(hdf5|highfive|catch2|cli11)' built/CMakeCache.txt
}

"$1"
