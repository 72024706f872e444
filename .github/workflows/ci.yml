name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Hosted runners have no nvcc, so these build for the CPU. The kernels run on the emulator.
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make check-r, make check-installs INSTALLS=cpu]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # pip and remotes clone this checkout
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: ccache-${{ strategy.job-index }}-${{ github.sha }}
          restore-keys: ccache-${{ strategy.job-index }}-
      - if: matrix.command == 'make check-r'
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends devscripts
      - run: ${{ matrix.command }}
