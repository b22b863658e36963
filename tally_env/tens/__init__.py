"""Tens: lay cards worth multiples of ten, and go out before the others."""

from tally_env.tens.batch import TensBatch
from tally_env.tens.history import decode
from tally_env.tens.observation import View
from tally_env.tens.rules import EXCHANGE, KEEP
from tally_env.tens.sampling import sample_states

__all__ = ["EXCHANGE", "KEEP", "TensBatch", "View", "decode", "sample_states"]
