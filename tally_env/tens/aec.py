"""Tens in PettingZoo's turn-based API."""

import copy
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

from tally_env.core.batch import METADATA, RENDER_MODES
from tally_env.core.checks import InputError, one_of
from tally_env.core.types import Array, Info
from tally_env.tens import rules
from tally_env.tens.batch import TableOptions, TensBatch, unpadded
from tally_env.tens.observation import whole_table


class TensAECEnvV1(AECEnv):
    """A table of Tens with agents `player_0` onward. It takes `TensBatch`'s options."""

    metadata = METADATA | {"name": "tens_v1", "is_parallelizable": False}
    agent_selection: str
    terminations: dict[str, bool]
    truncations: dict[str, bool]
    infos: dict[str, Info]
    _cumulative_rewards: dict[str, float]

    def __init__(
        self, num_players: int = 4, rounds: int = 10, render_mode: str | None = None, **options: Unpack[TableOptions]
    ) -> None:
        super().__init__()
        self.batch = batch = TensBatch(1, num_players, rounds, **options)
        self.render_mode = one_of("render_mode", render_mode, (None, *RENDER_MODES))
        self.possible_agents = [f"player_{seat}" for seat in range(batch.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._payout = np.zeros(batch.players)
        mask_space = gym.spaces.Box(0, 1, (rules.NUM_ACTIONS,), np.int8)
        space = gym.spaces.Dict({"observation": batch.observation_space, "action_mask": mask_space})
        self.observation_spaces = {agent: copy.deepcopy(space) for agent in self.possible_agents}
        self.action_spaces = {agent: copy.deepcopy(batch.action_space) for agent in self.possible_agents}
        low = np.concatenate([*[batch.observation_space.low] * batch.players, np.zeros(rules.MAX_STOCK, np.float32)])
        high = np.concatenate([*[batch.observation_space.high] * batch.players, np.ones(rules.MAX_STOCK, np.float32)])
        self.state_space = gym.spaces.Box(low, high, dtype=np.float32)

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Info | None = None) -> None:
        self.batch.reset(seed, options)
        self._take_seats()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        observation, mask = self.batch._observe_one(self._seat(agent))
        return {"observation": observation, "action_mask": mask}

    def step(self, action: Any) -> None:
        self._require_reset()
        agent, batch = self.agent_selection, self.batch
        if self.terminations[agent] or self.truncations[agent]:
            self._leave(action)
            return
        legal, ended, mover, phase = batch._play_one(action, self._payout)
        self._cumulative_rewards[agent] = 0.0
        self.rewards = dict(zip(self.agents, self._payout.tolist(), strict=True))
        self.agent_selection = self.possible_agents[mover]
        old, seat = self.infos[agent], self._seats[agent]
        laid = legal and rules.PASS < action < rules.EXCHANGE
        selections = self._selections(seat) if laid else old["selections"]
        self.infos = self.infos | {agent: self._info(seat, selections, not legal)}
        if ended:
            self._accumulate_rewards()
            self.terminations = dict.fromkeys(self.agents, phase == rules.OVER)
            for other, info in self.infos.items():
                self.infos[other] = self._info(self._seats[other], info["selections"], info["illegal"])
        if self.render_mode == "human":
            self.render()

    def _leave(self, action: Any) -> None:
        """The step of an agent whose game has ended. A game cannot go on without a seat, so it ends for all."""
        if action is not None:
            raise InputError(f"the game is over for {self.agent_selection}, so its only action is None")
        for agent in self.agents:
            self.truncations[agent] = self.truncations[agent] or not self.terminations[agent]
        self._was_dead_step(None)

    def last(self, observe: bool = True) -> Any:
        self._require_reset()
        return super().last(observe)

    def state(self) -> Array:
        """The whole table, hidden cards included, for a central critic."""
        observations = [self.observe(agent)["observation"] for agent in self.possible_agents]
        return whole_table(rules.Game.at(self.batch.games, 0), observations)

    def get_state(self) -> Array:
        """A copy of the whole game, hidden cards and later deals included."""
        return self.batch.get_state()

    def set_state(self, state: Array) -> None:
        """Go back to a state from `get_state`. Rewards count from there."""
        self.batch.set_state(state)
        self._take_seats()

    def render(self) -> Any:
        return self.batch.render(self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _take_seats(self) -> None:
        game = rules.Game.at(self.batch.games, 0)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[game.mover]
        self._skip_agent_selection = None
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, bool(game.phase == rules.OVER))
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: self._info(seat, self._selections(seat), False) for agent, seat in self._seats.items()}

    def _seat(self, agent: str) -> int:
        if not isinstance(agent, str) or agent not in self._seats:
            raise InputError(f"agent must be one of {', '.join(self._seats)}, not {agent!r}")
        return self._seats[agent]

    def _selections(self, seat: int) -> Any:
        return self.batch._selections(self.batch._games, seat)[0]

    def _hand(self, seat: int) -> Any:
        return self.batch._games["hands"][0, seat].copy()

    def _info(self, seat: int, selections: Any, illegal: bool) -> Info:
        scores = self.batch._games["totals"][0, : self.batch.players].astype(np.int64)
        return {"hand": self._hand(seat), "scores": scores, "selections": selections, "illegal": illegal}

    def _require_reset(self) -> None:
        if not self.agents:
            raise gym.error.ResetNeeded("no game is in play: call reset()")


class TensAECEnv(TensAECEnvV1):
    """`tens_v0`, whose `info` has lists of varying length in place of padded arrays."""

    metadata = TensAECEnvV1.metadata | {"name": "tens_v0"}

    def _selections(self, seat: int) -> Any:
        return unpadded(super()._selections(seat))

    def _hand(self, seat: int) -> Any:
        return [card for card in self.batch._games["hands"][0, seat].tolist() if card >= 0]
