"""`TallyFifteen-v0` in Gymnasium."""

from typing import Any

import gymnasium as gym
import numpy as np

from tally_env.batch import Info
from tally_env.fifteen import rules
from tally_env.fifteen.batch import FifteenBatch, show
from tally_env.fifteen.groups import TARGET
from tally_env.jit import Array, kernel
from tally_env.single import SingleEnv
from tally_env.vector import BatchVectorEnv

FINISHED = -2  # in place of a move's points


@kernel
def _step(
    games: Array, action: int, kind: int, mode: int, observation: Array, mask: Array, board: Array
) -> tuple[int, int, int]:
    game = games[0]
    points = rules.play(game, action, kind) if game.status == rules.LIVE else FINISHED
    show(game, mode, observation, mask, board)
    return points, game.status, game.score


class FifteenEnv(SingleEnv[FifteenBatch]):
    """One game of Tally Fifteen. It takes `FifteenBatch`'s options."""

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(FifteenBatch(1, **options), render_mode)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        batch = self.batch
        batch.require_started()
        kind = batch.mode
        if not (type(action) in (int, np.int64) and 0 <= action < batch.mask_size and kind != rules.SUBSET):
            (action,), kind = batch.read_actions(action, ())
        if batch.strict:
            batch.require_legal(np.array([action]), kind)
        observation = np.empty(batch.width, np.float32)
        mask, board = np.empty(batch.mask_size, np.int8), np.empty(batch.slots, np.int8)
        points, status, score = _step(batch.games, action, kind, batch.mode, observation, mask, board)
        if points == FINISHED:
            raise gym.error.ResetNeeded("the game is over: call reset()")
        if self.render_mode == "human":
            self.render()
        if batch.mode == rules.SUBSET:
            mask = mask.reshape(batch.mask_shape)
        info = {"action_mask": mask, "board": board, "score": score, "illegal": points < 0}
        reward = float(points) if points > 0 else 0.0
        return observation, reward, status == rules.TERMINATED, status == rules.TRUNCATED, info

    def legal_subsets(self) -> Array:
        """Every 0/1 slot mask that is worth 15, shape (n, slots)."""
        self.batch.require_started()
        game, slots = self.batch.games[0], self.batch.slots
        subsets, sums = np.zeros((1, slots), np.int8), np.zeros(1, np.int64)
        for slot in np.flatnonzero(game["values"]) if game["status"] == rules.LIVE else ():
            fits = sums + game["values"][slot] <= TARGET
            grown = subsets[fits]
            grown[:, slot] = 1
            subsets, sums = np.vstack([subsets, grown]), np.append(sums, sums[fits] + game["values"][slot])
        return subsets[sums == TARGET]

    def clear_pick(self) -> tuple[Array, Info]:
        """Put back every picked card, as the Escape key does, and return the new observation and info."""
        state = self.get_state()
        state["picked"] = 0
        return self.set_state(state)


def make_vector(num_envs: int = 1, render_mode: str | None = None, **options: Any) -> BatchVectorEnv:
    """What `gym.make_vec("TallyFifteen-v0")` calls."""
    return BatchVectorEnv(FifteenBatch(num_envs, **options), render_mode)
