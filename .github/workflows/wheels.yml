name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # pyproject.toml says how each is built and tested.
  wheels:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # A wheel built with CUDA 13 would need driver 580. This one runs on any driver for CUDA 12.
      - if: matrix.os == 'ubuntu-24.04'
        uses: Jimver/cuda-toolkit@v0.2.29
        with:
          cuda: 12.9.1
          method: network
          sub-packages: '["nvcc", "cudart-dev", "cccl"]'
      # The link that the toolkit comes with is absolute, and would not lead there in the container.
      - if: matrix.os == 'ubuntu-24.04'
        run: sudo ln -sfn cuda-12.9 /usr/local/cuda
      - if: runner.os == 'Windows'
        uses: ilammy/msvc-dev-cmd@v1
      - run: pipx run build --sdist
      - run: pipx run 'cibuildwheel>=3,<4' --output-dir dist dist/leanboost-*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist
