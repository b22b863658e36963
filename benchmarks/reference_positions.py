"""Rebuild a shipped set of positions with exact values: `test`, which is the reference positions, or `train`.

This solves the standard game, which takes minutes and about 10 GB. `train` leaves out the positions of `test`, so
rebuild `train` whenever those change.
"""

import argparse

import numpy as np

import tally_agents
from tally_agents.core.agents import NamedAgent
from tally_agents.envs.seeds import REFERENCE_SEED
from tally_agents.evaluation.play import Schedule
from tally_agents.games.fifteen.game import Fifteen
from tally_agents.games.fifteen.grading import reference
from tally_agents.games.fifteen.grading.decisions import all_decisions
from tally_env.fifteen.groups import legal_masks
from tally_env.fifteen.observation import encode

PLAYERS = ("random", "greedy", "careful", "tens-first", "ppo", "distilled")
POSITIONS_PER_PLAYER = 4000
GAMES = 4000  # about one game for each position, which keeps the positions nearly independent
FIRST_SEEDS = {"test": REFERENCE_SEED, "train": REFERENCE_SEED + len(PLAYERS)}


def positions(split):
    """Return distinct positions with more than one legal action, the same number from each player's games."""
    rng = np.random.default_rng(0)
    chosen = {}  # observations by their bytes, so that none is chosen twice
    avoided = {observation.tobytes() for observation in reference.shipped("test")[0]} if split == "train" else set()
    for index, name in enumerate(PLAYERS):
        schedule = Schedule(Fifteen(), FIRST_SEEDS[split] + index, GAMES)
        decisions = all_decisions(NamedAgent(name, tally_agents.load(name)), schedule)
        has_a_choice = legal_masks(decisions.boards).sum(axis=1) > 1
        observations = encode(decisions.boards, decisions.decks)[has_a_choice]
        for observation in rng.permutation(observations):
            if len(chosen) < POSITIONS_PER_PLAYER * (index + 1) and observation.tobytes() not in avoided:
                chosen[observation.tobytes()] = observation
    return rng.permutation(list(chosen.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=reference.FILES)
    split = parser.parse_args().split
    observations = positions(split)
    reference.save(split, observations, tally_agents.action_values(observations))
    print(f"{len(observations):,} positions in {reference.FILES[split].stat().st_size:,} bytes")
