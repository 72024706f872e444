import os
import shutil
import subprocess
from pathlib import Path

import pytest

CORE = Path(__file__).parents[2] / "core"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_toolkit_before_12_gives_a_cpu_build_that_says_why(tmp_path):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text(
        "#!/bin/sh\n"
        'if [ "$1" = --version ]; then echo "Cuda compilation tools, release 11.8, V11.8.89"\n'
        f'else exec "{shutil.which("nvcc")}" "$@"; fi\n'
    )
    nvcc.chmod(0o755)

    def run(*command):
        environment = {**os.environ, "CUDACXX": str(nvcc)}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    reason = "nvcc was of CUDA 11.8, and 12.0 or later is needed"
    configure = ("cmake", "-S", CORE, "-B", tmp_path / "build", "-GNinja")
    automatic = run(*configure)
    assert automatic.returncode == 0
    assert f"without the CUDA back end: {reason}" in automatic.stdout
    stub = "CMakeFiles/leanboost.dir/runtime/no_cuda.cpp.o"
    assert run("cmake", "--build", tmp_path / "build", "--target", stub).returncode == 0
    assert reason.encode() in (tmp_path / "build" / stub).read_bytes()

    required = run(*configure, "-DLEANBOOST_CUDA=ON")
    assert required.returncode != 0
    assert reason in " ".join(required.stderr.split())
