"""The CUDA kernels, without a GPU."""

import os

from helpers import ROOT, python

VARIABLES = os.environ | {"PYTHONPATH": str(ROOT / "tests")}


def test_every_kernel_compiles_to_ptx():
    names = {line.split()[1] for line in python(ROOT / "tests/gpu/compile_to_ptx.py", env=VARIABLES).splitlines()}
    assert {
        "_step_rows",
        "advance",
        "_reward_rows",
        "_sample_rows_by_key",
        "_write_afterstates",
        "_write_rows",
    } <= names


def test_the_simulator_plays_the_hosts_games():
    assert "the same" in python(ROOT / "tests/gpu/simulate.py", env=VARIABLES | {"NUMBA_ENABLE_CUDASIM": "1"})
