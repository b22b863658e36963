"""Tally Fifteen: clear sets of cards worth exactly 15."""

from tally_env.fifteen.groups import GROUPS
from tally_env.fifteen.model import Outcomes, outcomes
from tally_env.fifteen.observation import View, decode
from tally_env.fifteen.sampling import sample_states

__all__ = ["GROUPS", "Outcomes", "View", "decode", "outcomes", "sample_states"]
