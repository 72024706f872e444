import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_each_planted_fault_is_found(tmp_path):
    built = tmp_path / "planted.fatbin"
    subprocess.run(
        ["nvcc", "-arch=sm_75", "-fatbin", HERE / "planted_faults.cu", "-o", built], check=True
    )
    script = HERE.parents[1] / "scripts" / "check-kernels"
    done = subprocess.run([sys.executable, script, built, "sm_75"], capture_output=True, text=True)
    assert done.returncode == 1
    for kernel, fault in [
        ("dense_kernel", "an atomic that waits"),
        ("search_kernel", "local memory"),
        ("fused_kernel", "fma.rn.f32"),
        ("approximate_kernel", ".approx."),
        ("vote_kernel", "was not found"),
        ("a row in census", "pass 0"),
        ("in SHAP", "were not found"),
    ]:
        assert any(kernel in line and fault in line for line in done.stdout.splitlines()), kernel
