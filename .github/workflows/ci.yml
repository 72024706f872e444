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
        command: [.ci/run, make check-r, make check-platforms, make check-installs INSTALLS=cpu]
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
      - if: matrix.command == 'make check-platforms'
        run: >-
          sudo apt-get update && sudo apt-get install --yes g++-aarch64-linux-gnu qemu-user
          g++-mingw-w64-x86-64-posix wine libgtest-dev clang-16 libc++-16-dev libc++abi-16-dev
      - run: ${{ matrix.command }}

  # Both packages, installed as a user would on the other systems.
  packages:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: runner.os == 'macOS'
        run: brew install fast_float
      - uses: r-lib/actions/setup-r@v2
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          working-directory: R-package
          dependencies: '"hard"'
          extra-packages: any::testthat, any::withr, any::survival, any::Matrix, any::jsonlite
      - run: |
          R CMD build --no-build-vignettes R-package
          R CMD INSTALL leanboost_*.tar.gz
          Rscript tests/compatibility/old_files.R
          Rscript -e 'testthat::test_dir("R-package/tests/testthat", "fit|predict|training|uncertainty", package = "leanboost", load_package = "installed")'
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'Windows'
        uses: ilammy/msvc-dev-cmd@v1
      - if: runner.os == 'Windows'
        run: printf '%s\n' CXX=clang-cl CMAKE_GENERATOR=Ninja >>"$GITHUB_ENV"
      - run: |
          pip install '.[pandas,parquet]' pytest
          pytest tests/compatibility python-package/tests/test_{sklearn,uncertainty,vector_leaves}.py
