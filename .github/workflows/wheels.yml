name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The manylinux images have no nvcc, so these wheels are for the CPU.
  wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - run: pipx run 'cibuildwheel>=3,<4' --output-dir dist dist/leanboost-*.tar.gz
        env:
          CIBW_BUILD: cp31[1-4]-manylinux_x86_64
          CIBW_TEST_COMMAND: python {package}/tests/packaging/installed.py cpu
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
