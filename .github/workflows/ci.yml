name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12 # ./dev takes Clang's offload packages from Debian.
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install --yes binutils bzip2 ca-certificates curl g++ git xz-utils
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
