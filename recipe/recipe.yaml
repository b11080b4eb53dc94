# A conda-forge recipe for the Python package, the tool and the C++ package. `./dev conda` builds it.
context:
  version: 0.2.0

package:
  name: driftlane
  version: ${{ version }}

source:
  path: .. # A feedstock has a release's `url` and `sha256` here.

build:
  number: 0
  skip: not linux or match(python, "<3.11")
  script:
    - export CMAKE_GENERATOR=Ninja
    - $PYTHON -m pip install . --no-build-isolation --no-deps --verbose -C build-dir=build
    # The same objects make the C++ package, whose library the Python package then shares.
    - rm -r $SP_DIR/driftlane/lib
    - cmake -S . -B build -U 'SKBUILD*' $CMAKE_ARGS -DDRIFTLANE_BUILD_PYTHON=OFF -DDRIFTLANE_BUILD_TOOL=OFF
    - cmake --build build --target install

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
  host:
    - cli11
    - fmt
    - hdf5
    - highfive >=3
    - nanobind >=2.10,<3
    - nlohmann_json
    - numpy >=2
    - pip
    - python
    - scikit-build-core >=0.11
    - tbb-devel
    - tomlplusplus
    - xsimd >=14
  run:
    - numpy >=2
    - python
  run_exports:
    - ${{ pin_subpackage('driftlane', upper_bound='x.x') }}

tests:
  - python:
      imports: [driftlane]
  - script:
      - driftlane demo
      - cmake -S examples -B built -G Ninja
      - cmake --build built --target esd_v0s
      - built/esd_v0s
    files:
      source: [examples/]
    requirements:
      run:
        - ${{ compiler('cxx') }}
        - ${{ stdlib('c') }}
        - cmake
        - matplotlib-base
        - ninja
        - tbb-devel

about:
  summary: Hits, tracks and decay vertices from raw particle-detector data
  license: Apache-2.0
  license_file: LICENSE
