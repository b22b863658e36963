"""Tens: lay cards worth multiples of ten, and go out before the others."""

from tally_env.tens.batch import TensBatch
from tally_env.tens.observation import View, decode
from tally_env.tens.rules import EXCHANGE, KEEP

__all__ = ["EXCHANGE", "KEEP", "TensBatch", "View", "decode"]
