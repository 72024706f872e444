"""The drawn models and programs in R."""

import os
import subprocess
from pathlib import Path

DRAWS = os.environ.get("LEANBOOST_DRAWS", "40")


def run(script, *arguments):
    command = ["Rscript", Path(__file__).with_name(script), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_exports_agree_in_xgboost(tmp_path):
    run("drawn_models.R", tmp_path, DRAWS)
    assert "refused 0" in run("read_exports.R", tmp_path)


def test_programs_see_the_same():
    assert " 0 differences" in run("drawn_programs.R", DRAWS)
