"""Compiled kernels follow their sources."""

import os
import shutil

import pytest

from helpers import ROOT, python

CALL = "from tally_env.caller import call; print(call(), sum(call.stats.cache_hits.values()))"
CALLER = (
    "from tally_env.backend.jit import kernel\nfrom tally_env.callee import LIMIT\n@kernel\ndef call(): return LIMIT"
)


def test_a_change_in_another_file_is_compiled_again_and_nothing_is_left_beside_the_source(tmp_path):
    package = shutil.copytree(ROOT / "tally_env", tmp_path / "tally_env", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "caller.py").write_text(CALLER)
    variables = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    printed = []
    for limit in (100, 100, 5):
        (package / "callee.py").write_text(f"LIMIT = {limit}")
        printed.append(python("-B", "-c", CALL, cwd=tmp_path, env=variables).split())
    assert printed == [["100", "0"], ["100", "1"], ["5", "0"]]  # the value, and whether it came from the cache
    assert not list(package.rglob("__pycache__"))


def test_running_without_the_compiler_is_refused_plainly():
    with pytest.raises(AssertionError, match="does not support NUMBA_DISABLE_JIT"):
        python("-c", "import tally_env.fifteen", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
