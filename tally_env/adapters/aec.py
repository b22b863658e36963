"""A turn-based game as a PettingZoo AEC environment."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

from tally_env.core.batch import METADATA, RENDER_MODES, without_option
from tally_env.core.checks import InputError, one_of
from tally_env.core.turns import TurnBatch
from tally_env.core.types import Array, Info


class TableEnv(AECEnv):
    """One game as a PettingZoo AEC environment, with agents named `player_0`, `player_1` and so on.

    Args:
        batch: A batch engine that holds one game.
        render_mode: None, `ansi`, `rgb_array` or `human`.
    """

    metadata = METADATA | {"name": "table", "is_parallelizable": False}
    agent_selection: str
    terminations: dict[str, bool]
    truncations: dict[str, bool]
    infos: dict[str, Info]
    _cumulative_rewards: dict[str, float]

    def __init__(self, batch: TurnBatch, render_mode: str | None = None) -> None:
        super().__init__()
        batch.compute_device.require_cpu("a PettingZoo environment, unlike its batch engine,")
        self.batch = batch
        self.render_mode = one_of("render_mode", render_mode, (None, *RENDER_MODES))
        self.possible_agents = [f"player_{seat}" for seat in range(batch.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._step_rewards = np.zeros(batch.players)  # by seat; each step overwrites it
        mask_space = gym.spaces.Box(0, 1, (batch.num_actions,), np.int8)
        space = gym.spaces.Dict({"observation": batch.observation_space, "action_mask": mask_space})
        self.observation_spaces = {agent: copy.deepcopy(space) for agent in self.possible_agents}
        self.action_spaces = {agent: copy.deepcopy(batch.action_space) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Info | None = None) -> None:
        options = without_option(options, "options")  # PettingZoo's `api_test` sends this key
        self.batch.reset(seed, options)
        self._seat_agents()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        if not isinstance(agent, str) or agent not in self._seats:
            raise InputError(f"agent must be one of {', '.join(self._seats)}, not {agent!r}")
        observation, mask = self.batch.observe_one(self._seats[agent])
        return {"observation": observation, "action_mask": mask}

    def step(self, action: Any) -> None:
        self._require_reset()
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._remove_finished_agent(action)
            return
        legal, has_rewards, next_seat, is_over = self.batch.play_one(action, self._step_rewards)
        self._cumulative_rewards[agent] = 0.0
        self.rewards = dict(zip(self.agents, self._step_rewards.tolist(), strict=True))
        self.agent_selection = self.possible_agents[next_seat]
        self.infos = self.infos | {agent: self._info(self._seats[agent], not legal)}
        if has_rewards:
            self._accumulate_rewards()
            self.terminations = dict.fromkeys(self.agents, is_over)
            self.infos = {other: self._info(self._seats[other], info["illegal"]) for other, info in self.infos.items()}
        if self.render_mode == "human":
            self.render()

    def _remove_finished_agent(self, action: Any) -> None:
        """Take the last step of an agent that is terminated or truncated.

        A game cannot go on with an empty seat, so if a wrapper truncated this agent alone, the others are too.
        """
        if action is not None:
            raise InputError(f"the game is over for {self.agent_selection}, so its only action is None")
        for agent in self.agents:
            self.truncations[agent] = self.truncations[agent] or not self.terminations[agent]
        self._was_dead_step(None)

    def last(self, observe: bool = True) -> Any:
        self._require_reset()
        return super().last(observe)

    def get_state(self) -> Array:
        """Return a copy of the whole game, including the hidden cards and all later deals."""
        return self.batch.get_state()

    def set_state(self, state: Array) -> None:
        """Restore a state from `get_state`. The agents' cumulative rewards start again from 0."""
        self.batch.set_state(state)
        self._seat_agents()

    def render(self) -> Any:
        return self.batch.render(self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _seat_agents(self) -> None:
        """Set up PettingZoo's per-agent attributes for a game that has just been dealt or restored."""
        self.agents = list(self.possible_agents)
        seat, is_over = self.batch.turn_of_one()
        self.agent_selection = self.agents[seat]
        self._skip_agent_selection = None
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, is_over)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: self._info(seat, False) for agent, seat in self._seats.items()}

    def _info(self, seat: int, illegal: bool) -> Info:
        """Return a seat's info. It is made again when that seat moves, and when any seat gets a reward."""
        return {"illegal": illegal}

    def _require_reset(self) -> None:
        if not self.agents:
            raise gym.error.ResetNeeded("no game is in play: call reset()")
