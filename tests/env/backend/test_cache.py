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


@pytest.mark.parametrize("fault", ["empty index", "cut code", "full disk"])
def test_a_fault_in_the_cache_costs_a_compile_and_nothing_more(tmp_path, fault):
    code = "from tally_env.core.rng import derive; print(derive(1, 2), sum(derive.stats.cache_hits.values()))"
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    no_room = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
    no_room += "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); "
    answer, _ = python("-c", no_room * (fault == "full disk") + code, env=variables).split()
    for file in tmp_path.rglob("*.nbi" if fault == "empty index" else "*.nbc"):
        file.write_bytes(file.read_bytes()[: 0 if fault == "empty index" else 99])
    assert [python("-c", code, env=variables).split() for _ in range(2)] == [[answer, "0"], [answer, "1"]]
