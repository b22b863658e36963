"""Training with the games on the GPU."""

import warnings
from typing import Any, NamedTuple

import torch

from tally_agents.core.episodes import Episodes
from tally_agents.training.plan import Plan
from tally_env.backend import places
from tally_env.core.batch import Batch, Frame
from tally_env.core.checks import InputError
from tally_env.core.device import DeviceBatch


class DeviceStep(NamedTuple):
    """The parts of a `Step` that need no list of the finished rows, which only the host could make."""

    frame: Frame
    cut_off: torch.Tensor | None


class DeviceEpisodes:
    """`Episodes`, in tensors. Nothing in a step waits for the device."""

    def __init__(self, batch: DeviceBatch, masking: bool, illegal_penalty: float, can_stall: bool) -> None:
        self.batch, self.masking, self.illegal_penalty, self.can_stall = batch, masking, illegal_penalty, can_stall
        self.steps = 0
        self._returns = torch.zeros(batch.num_envs, dtype=torch.float64, device=batch.device)
        self._totals = self._returns.new_zeros(2)  # games finished, and the sum of their returns

    @property
    def finished(self) -> int:
        return int(self._totals[0])

    @property
    def total_return(self) -> float:
        return float(self._totals[1])

    def reset(self, seed: int) -> None:
        self.observations, self.info = self.batch.reset(seed)

    def masks(self) -> torch.Tensor:
        return self.batch.action_masks(self.info) | (not self.masking)

    def step(self, actions: torch.Tensor) -> DeviceStep:
        played, dealt = self.batch.step_and_deal(actions)
        self.observations, self.info = dealt.observation, dealt.info
        self.steps += self.batch.num_envs
        ended: Any = played.terminated | played.truncated
        self._returns += torch.as_tensor(played.reward)
        self._totals += torch.stack([ended.sum(), (self._returns * ended).sum()])
        self._returns *= ~ended
        rewards = played.reward - self.illegal_penalty * played.info["illegal"]
        last_observations: Any = played.observation if self.can_stall else None
        return DeviceStep(played._replace(observation=dealt.observation, reward=rewards), last_observations)


def episodes_for(batch: Batch, plan: Plan) -> Any:
    """The games are on the GPU if the config names one, and the run can keep them there. `auto` leaves them here."""
    config = plan.config
    if config.device.startswith("cuda"):
        try:
            _require_device_path(batch, plan)
            has_default_actions = plan.game == plan.game.with_rules(plan.game.options)
            can_stall = plan.game.seats == 1 and not (config.masking and has_default_actions)
            return DeviceEpisodes(DeviceBatch(batch, config.device), config.masking, config.illegal_penalty, can_stall)
        except InputError as error:
            warnings.warn(f"only the network is on the GPU, and the games stay on the CPU: {error}", stacklevel=1)
    return Episodes(batch, masking=config.masking, illegal_penalty=config.illegal_penalty)


def _require_device_path(batch: Batch, plan: Plan) -> None:
    kind = plan.game.policies.get(plan.config.policy.kind)
    if missing := places.missing_for_cuda():
        raise InputError(missing)
    if plan.config.algorithm != "ppo" or batch.action_space.shape or (kind and kind.host_only):
        raise InputError("this algorithm, action mode or policy kind works on NumPy arrays")
