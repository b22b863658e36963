"""Rebuild the package's reference positions. This solves the standard game, which takes minutes and about 10 GB."""

import numpy as np

import tally_agents
from tally_agents.core.agents import Entrant
from tally_agents.core.seeds import REFERENCE_SEED
from tally_agents.evaluation.play import Schedule
from tally_agents.games.fifteen import reference
from tally_agents.games.fifteen.decisions import record
from tally_agents.games.fifteen.game import Fifteen
from tally_env.fifteen.groups import legal_masks
from tally_env.fifteen.observation import encode

PLAYERS = ("random", "greedy", "careful", "tens-first", "ppo", "distilled")
POSITIONS_A_PLAYER = 4000
GAMES = 4000  # so many that a game gives about one position, which keeps the positions nearly independent


def positions():
    """Different positions that offer a choice, drawn evenly from each player's decisions."""
    rng, chosen = np.random.default_rng(0), {}
    for index, name in enumerate(PLAYERS):
        schedule = Schedule(Fifteen(), REFERENCE_SEED + index, GAMES)
        decisions, _ = record(Entrant(name, tally_agents.load(name)), schedule)
        observations = encode(decisions.boards, decisions.decks)[legal_masks(decisions.boards).sum(axis=1) > 1]
        for observation in rng.permutation(observations):
            if len(chosen) < POSITIONS_A_PLAYER * (index + 1):
                chosen[observation.tobytes()] = observation
    return rng.permutation(list(chosen.values()))


if __name__ == "__main__":
    observations = positions()
    reference.save(observations, tally_agents.action_values(observations))
    print(f"{len(observations):,} positions in {reference.FILE.stat().st_size:,} bytes")
