"""PPO in torch with `self_play.seats: all`, in which returns run along each seat's own decisions."""

from collections.abc import Sequence
from itertools import dropwhile
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tally_agents.algorithms.ppo.torch_learner import PlayedStep, Rollout, TorchPPOLearner
from tally_agents.core.learner import Task
from tally_agents.networks.distribution import Distribution
from tally_agents.networks.inputs import Inputs

MIN_SAMPLES = 2  # a lone advantage cannot be normalised


class HeldStep(NamedTuple):
    """One step of every game, which is held until all its decisions have been learnt from."""

    inputs: Inputs
    played: PlayedStep  # its rewards have a column for each seat
    seats: Tensor  # that made the decisions
    is_unused: Tensor  # whether each decision has yet to be learnt from


class EverySeatPPOLearner(TorchPPOLearner):
    """Learns from every seat that the policy plays.

    A decision's reward is all that its seat is paid until that seat decides again, which includes what it is paid on
    the other seats' turns. So a seat's last decision in a rollout waits for the next rollout, which has its successor.
    """

    def __init__(self, task: Task, settings: Any) -> None:
        super().__init__(task, settings)
        self.held: list[HeldStep] = []
        self.input_rows = torch.zeros(0)  # for each sample of the rollout, its row in `rollout_inputs`

    @torch.no_grad()
    def _collect_rollout(self) -> tuple[Sequence[Inputs], Rollout]:
        self.network.eval()
        self.held = list(dropwhile(lambda step: not step.is_unused.any(), self.held))
        while True:
            for _ in range(self.settings.n_steps):
                seats = self._movers()
                self.held.append(HeldStep(*self._play_step(), seats, torch.ones_like(seats, dtype=torch.bool)))
            inputs_by_step, steps, seats_by_step, unused_by_step = zip(*self.held, strict=True)
            played = PlayedStep(*map(torch.stack, zip(*steps, strict=True)))
            bootstrap = self._movers(), self._bootstrap_values(self.current_inputs)
            advantages, has_successor = advantages_by_seat(
                played, torch.stack(seats_by_step), *bootstrap, self.settings.gamma, self.settings.gae_lambda
            )
            is_sample = has_successor & torch.stack(unused_by_step)
            if is_sample.sum() >= MIN_SAMPLES:
                break

        for step, is_used_now in zip(self.held, is_sample, strict=True):
            step.is_unused[is_used_now] = False
        self.input_rows = is_sample.flatten().nonzero().squeeze(1)
        samples = (played.actions, played.log_probs, advantages, advantages + played.values)
        return inputs_by_step, Rollout(*(tensor[is_sample] for tensor in samples))

    def _movers(self) -> Tensor:
        return torch.tensor(self.episodes.seats, device=self.network.device)

    def _minibatches(self) -> Sequence[Tensor]:
        """The number of samples varies a little, so a minibatch has about `batch_size` of them."""
        count = len(self.input_rows)
        num_minibatches = min(max(round(count / self.settings.batch_size), 1), count // MIN_SAMPLES)
        return torch.randperm(count).to(self.network.device).tensor_split(num_minibatches)

    def _evaluate_minibatch(self, indices: Tensor) -> tuple[Distribution, Tensor]:
        return super()._evaluate_minibatch(self.input_rows[indices])


def advantages_by_seat(
    played: PlayedStep, seats: Tensor, next_seats: Tensor, next_values: Tensor, gamma: float, gae_lambda: float
) -> tuple[Tensor, Tensor]:
    """Compute generalised advantage estimates along each seat's own decisions.

    Args:
        played: Tensors of shape (steps, games). The rewards have a third axis for the seats.
        seats: The seat that made each decision.
        next_seats: The seat that is to move in each game after the last step.
        next_values: The value of that seat's position.
        gamma: The discount from one decision of a seat to its next.
        gae_lambda: As in GAE.

    Returns:
        Each decision's advantage, and whether it has one: whether its game ended, or its seat came to move again.
    """
    games = torch.arange(seats.shape[1], device=seats.device)
    # For each game and seat, these describe what follows the step in hand, as far as the seat's next decision.
    rewards, values, later_advantages = played.rewards.new_zeros((3, *played.rewards.shape[1:]))
    is_known = torch.zeros_like(rewards, dtype=torch.bool)
    values[games, next_seats] = next_values
    is_known[games, next_seats] = True

    advantages = torch.zeros_like(played.values)
    has_successor = torch.zeros_like(played.continues)
    for step in reversed(range(len(seats))):
        has_ended = ~played.continues[step]
        rewards[has_ended] = values[has_ended] = later_advantages[has_ended] = 0
        is_known[has_ended] = True
        rewards += played.rewards[step]

        mover = games, seats[step]
        td_errors = rewards[mover] + gamma * values[mover] - played.values[step]
        has_successor[step] = is_known[mover]
        advantages[step] = has_successor[step] * (td_errors + gamma * gae_lambda * later_advantages[mover])

        rewards[mover] = 0
        values[mover] = played.values[step]
        later_advantages[mover] = advantages[step]
        is_known[mover] = True
    return advantages, has_successor
