"""Makes training and test positions for a variant that can be solved in memory."""

import zlib
from collections.abc import Container, Iterator

import numpy as np

from tally_agents.envs.seeds import REFERENCE_SEED
from tally_agents.games.fifteen.solver.values import action_values
from tally_env import sample_actions
from tally_env.core.types import Array
from tally_env.fifteen.batch import FifteenBatch

GAMES_PER_BATCH = 6000
# The games take these in turn as their probability of a random move, where the other moves are perfect. So the
# positions come from both weak and strong play.
RANDOM_MOVE_PROBABILITIES = (1.0, 0.5, 0.1)
ONE_IN_THIS_MANY_IS_FOR_TESTS = 3
FEWEST_NEW_POSITIONS = 50  # a batch of games that finds fewer has all but exhausted the variant


def split_of(position: bytes) -> str:
    """Return the split that an observation belongs to. It depends on nothing else, so the splits never overlap."""
    return "test" if zlib.crc32(position) % ONE_IN_THIS_MANY_IS_FOR_TESTS == 0 else "train"


def batches_of_positions(split: str, board_size: int, suits: int, avoided: Container[bytes]) -> Iterator[Array]:
    """Yield distinct observations that offer more than one move, in shuffled batches, until few new ones are found."""
    batch = FifteenBatch(GAMES_PER_BATCH, "group", board_size, suits)
    rng = np.random.default_rng(0)
    seen: set[bytes] = set()
    seed: int | None = REFERENCE_SEED
    while True:
        new = []
        for observation in rng.permutation(_play(batch, seed, rng)):
            position = observation.tobytes()
            if position not in seen and position not in avoided and split_of(position) == split:
                seen.add(position)
                new.append(observation)
        yield np.array(new, np.float32).reshape(-1, *batch.observation_space.shape)
        if len(new) < FEWEST_NEW_POSITIONS:
            return
        seed = None  # the batch goes on to its next deals


def _play(batch: FifteenBatch, seed: int | None, rng: np.random.Generator) -> Array:
    """Play a game in every row, and return the observations that offered more than one move."""
    random_move_probabilities = np.resize(RANDOM_MOVE_PROBABILITIES, batch.num_envs)
    with_a_choice = []
    observations, info = batch.reset(seed)
    while (masks := info["action_mask"]).any():
        has_a_choice = masks.sum(axis=1) > 1
        with_a_choice.append(observations[has_a_choice])
        actions = sample_actions(masks, rng)
        plays_best = has_a_choice & (rng.random(batch.num_envs) >= random_move_probabilities)
        actions[plays_best] = action_values(observations[plays_best], batch.slots, batch.suits).argmax(axis=1)
        observations, _, _, _, info = batch.step(actions)
    return np.concatenate(with_a_choice)
