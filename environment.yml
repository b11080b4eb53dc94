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
  - clang-22 # Only for its built-in headers, which clang-tidy needs.
  - clang-format=22
  - clang-tools=22
  - python
  - numpy
  - h5py
