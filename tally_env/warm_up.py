"""Uses each game's environments in every way that has a kernel of its own, so that those kernels are compiled."""

from typing import Any

import gymnasium as gym
import numpy as np

from tally_env import fifteen, tens, tens_v1
from tally_env.core.sampling import sample_actions
from tally_env.fifteen.batch import FifteenBatch
from tally_env.fifteen.observation import positions

PACK = np.arange(52)  # in order, which is a playable deck in both games


def use_fifteen() -> None:
    """Compile the environments of Tally Fifteen. Every action mode and variant runs the same kernels."""
    _use_in_gymnasium("TallyFifteen-v0", observation="board")
    batch = FifteenBatch()
    observations, info = batch.reset(0)
    batch.set_state(fifteen.sample_states(observations, 0))
    fifteen.outcomes(observations, sample_actions(info["action_mask"], 0))
    batch.observe_one()
    batch.set_positions(*positions(observations))


def use_tens() -> None:
    """Compile the environments of Tens. Every number of players runs the same kernels."""
    _use_in_gymnasium("Tens-v1", num_players=2, observation="history")

    batch = tens.TensBatch(observation="history", on_illegal="raise")
    observations, info = batch.reset(0)
    batch.set_state(tens.sample_states(observations, 0))
    batch.state()
    batch.step(sample_actions(info["action_mask"], 0))

    table = tens_v1.env(on_illegal="raise")
    table.reset(seed=0)
    table.step(sample_actions(table.last()[0]["action_mask"], 0))


def _use_in_gymnasium(env_id: str, **options: Any) -> None:
    """Reset, step and render a single environment and a vector environment."""
    options |= {"on_illegal": "raise", "render_mode": "ansi"}
    for env in (gym.make(env_id, **options), gym.make_vec(env_id, **options)):
        env.reset(options={"deck": PACK})
        _, info = env.reset(seed=0)
        env.step(sample_actions(info["action_mask"], 0))
        env.render()
        env.close()


WARM_UPS = {"fifteen": use_fifteen, "tens": use_tens}  # by the game's name
