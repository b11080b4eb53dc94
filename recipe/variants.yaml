# For a build outside conda-forge, whose feedstocks pin these for all packages.
c_compiler_version: ["15"]
cxx_compiler_version: ["15"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
python: ["3.13"]
