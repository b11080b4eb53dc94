# The environment that ./dev makes in .env/.
name: driftlane
channels:
  - conda-forge
dependencies:
  - gxx=15
  - cmake>=3.25
  - ninja
  - xsimd>=14
  - tbb-devel
  - hdf5
  - highfive>=3
  - cli11
  - tomlplusplus
  - nlohmann_json
  - fmt
  - catch2>=3
  - benchmark
  - clangxx=22 # For the sanitizers and the fuzzer.
  - compiler-rt=22
  - clang-format=22
  - clang-tools=22
  - python>=3.12
  - numpy
  - h5py
  - nanobind>=2.10
  - scikit-build-core
  - pip
  - auditwheel
  - patchelf
  - uproot
  - pandas
  - pyarrow-core
  - libparquet
  - matplotlib-base
  - distributed
  - tqdm
  - pytest
  - ruff
  - mypy
