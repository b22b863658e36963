import os

import pytest

from helpers import ROOT, python

pytestmark = pytest.mark.release


@pytest.mark.parametrize(("game", "steps"), [("fifteen", 100_000_000), ("tens", 10_000_000)])
def test_a_long_soak_keeps_every_invariant_and_flat_memory(game, steps):
    assert float(python(ROOT / "tests" / "soak.py", game, steps)) < 40


def test_kernels_stay_within_their_arrays():
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    for game in ("fifteen", "tens"):
        python(ROOT / "tests" / "soak.py", game, 2_000_000, env=checked)
    for args in ("grade lookahead optimal --board-size 8 --suits 2", "evaluate search@4 --game tens --players 5"):
        assert "±" in python("-m", "tally_agents", *args.split(), "--games", 50, env=checked)
