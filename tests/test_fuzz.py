import os
import re

import pytest

from helpers import ROOT, python

CHECKED = os.environ | {"NUMBA_BOUNDSCHECK": "1"}


def test_wrong_input_gets_a_clear_error_or_an_answer_under_bounds_checks(tmp_path):
    with pytest.raises(AssertionError, match="IndexError"):  # the checks are on
        python("-c", "import numpy, tally_env.core.rng as rng; rng.shuffle(numpy.zeros(2), 3, 0)", env=CHECKED)
    printed = python(ROOT / "tests" / "fuzz.py", cwd=tmp_path, env=CHECKED)
    assert re.fullmatch(r"\d{4,} refused, \d{3,} answered, 0 faults\n", printed), printed[-3000:]
