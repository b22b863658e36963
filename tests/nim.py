import gymnasium as gym
import numpy as np

from tally_agents.core.agents import RandomAgent
from tally_agents.core.built_ins import BuiltIn, BuiltIns
from tally_agents.core.game import TurnGame
from tally_env.core import rng
from tally_env.core.turns import MOVER, NOBODY, Rules
from tally_env.core.types import Int8, Record

LARGEST_PILE = 12
TAKEN = np.array([1, 2, 3])  # counters, by action


class Pile(Record):
    left: Int8
    mover: Int8


class NimRules(Rules):
    """Two players take one to three counters in turn. Whoever takes the last one scores a point."""

    blank = Pile.blank()  # the record from which every game starts
    players = 2
    observation_space = gym.spaces.Box(0, 1, (LARGEST_PILE + 1,), np.float32)
    action_space = gym.spaces.Discrete(len(TAKEN))

    def deal(self, games, options):
        for game in games:
            key = rng.derive(game["stream"], game["number"])
            game["left"] = 1 + rng.below(key, 0, LARGEST_PILE)
            game["mover"] = rng.below(key, 1, self.players)
            game["number"] += 1

    def play(self, games, actions):
        legal = TAKEN[actions] <= games["left"]
        games["left"] -= np.where(legal, TAKEN[actions], 1)
        games["mover"] = 1 - games["mover"]
        return legal

    def movers(self, games):
        return np.where(games["left"] > 0, games["mover"], NOBODY)

    def earned(self, games):
        moved_last = games["mover"][:, None] != np.arange(self.players)
        return 1.0 * moved_last * (games["left"][:, None] == 0)

    def show(self, games, seat, observation):
        is_to_move = (seat == MOVER) | (games["mover"] == seat)
        masks = is_to_move[:, None] & (games["left"][:, None] >= TAKEN)
        return np.eye(LARGEST_PILE + 1, dtype=np.float32)[games["left"]], {"action_mask": masks.astype(np.int8)}

    def fault(self, games, batch_games):
        is_possible = np.isin(games["left"], range(LARGEST_PILE + 1)) & np.isin(games["mover"], (0, 1))
        return None if is_possible.all() else "the pile or the mover is out of range"


class Nim(TurnGame):
    name = "nim"
    title = "Nim"
    env_id = "Nim-v0"
    yardstick = "random"  # the default opponent
    built_ins = BuiltIns({"random": BuiltIn(RandomAgent)})

    @property
    def rules(self):
        return NimRules()
