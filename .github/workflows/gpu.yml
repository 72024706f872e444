name: GPU

# Pull requests are left out, so that no stranger's code runs on a self-hosted machine.
on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

# The check reads the whole GPU's free memory, so it runs alone.
concurrency: gpu

jobs:
  # The runner needs what docs/gpu.md lists under "Testing on a GPU".
  gpu-check:
    if: vars.HAS_GPU_RUNNER == 'true'
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 50
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: make gpu-check
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gpu-check-logs
          path: build/gpu-check/logs
