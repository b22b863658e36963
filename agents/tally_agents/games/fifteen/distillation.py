"""Supervised training of a network on the solver's exact action values. `tally distill` runs it, and made `distilled`.

The first iteration learns from the positions of a heuristic's games. Each later iteration adds positions from the
network's own games, as in DAgger (Ross, Gordon and Bagnell, 2011), and costs one more pass of the solver.
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tally_agents.console.progress import progress_bar
from tally_agents.core.agents import NamedAgent
from tally_agents.core.config import Config, PolicySettings
from tally_agents.core.schema import validated
from tally_agents.envs.seeds import training_seed
from tally_agents.errors import TallyError
from tally_agents.evaluation.play import Schedule
from tally_agents.games.fifteen.agents.heuristics import Careful
from tally_agents.games.fifteen.game import Fifteen
from tally_agents.games.fifteen.grading.decisions import all_decisions
from tally_agents.games.fifteen.models.afterstate_features import UNIT, afterstates
from tally_agents.games.fifteen.models.torch_networks import AfterstateNetwork
from tally_agents.games.fifteen.solver.induction import backward_pass
from tally_agents.networks.devices import checked_device
from tally_agents.networks.distribution import LegalCategorical
from tally_agents.networks.legal_actions import LegalActions
from tally_agents.networks.muon import Muon
from tally_agents.networks.torch_agents import PolicyAgent
from tally_agents.storage.checkpoints import checkpoint_bytes
from tally_agents.storage.files import require_writable, user_path, write_atomically
from tally_env import sample_actions
from tally_env.core.types import Agent, Array
from tally_env.fifteen.groups import legal_masks
from tally_env.fifteen.observation import encode


class Iteration(NamedTuple):
    """One iteration's shares of the whole budget."""

    share_of_games: float
    share_of_updates: float


ITERATIONS = (Iteration(0.15, 0.1), Iteration(0.85, 0.9))
LAYERS = [256, 128, 128]
EPSILON = 0.04  # the probability of a random move, in the games that the positions come from
TEMPERATURE = 3.0  # in points. The teacher's policy is the softmax of the exact values at this temperature.
VALUE_LOSS_WEIGHT = 3
HUBER_BETA = 0.05  # the error at which the value loss turns from quadratic to linear, in the network's units
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.01
MAX_GRAD_NORM = 1.0
PREFETCHED_BATCHES = 8  # minibatches are prepared in threads during an update, which keeps a GPU busy
PROGRESS_NOTES = 10  # for each iteration


class Minibatch(NamedTuple):
    """The legal moves of some positions. Each tensor has one row for each legal move."""

    legal: LegalActions
    features: Tensor  # of the move's afterstate
    points: Tensor  # that the move scores at once
    values: Tensor  # the exact action value, in points


class Samples(NamedTuple):
    """Positions, and the exact value of each of their legal moves."""

    boards: Array
    decks: Array
    offsets: Array  # where each position's moves start in `values`
    values: Array

    def joined(self, more: "Samples") -> "Samples":
        """Return these samples followed by `more`."""
        more = more._replace(offsets=more.offsets + len(self.values))
        return Samples(*map(np.concatenate, zip(self, more, strict=True)))

    def minibatch(self, positions: Array, device: torch.device) -> Minibatch:
        """Return the minibatch of the positions that have these indices."""
        boards = self.boards[positions].astype(np.int64)
        decks = self.decks[positions].astype(np.int64)
        masks = legal_masks(boards)
        rows, groups = np.divmod(np.flatnonzero(masks), masks.shape[1])
        index_in_position = np.arange(len(rows)) - np.searchsorted(rows, rows)
        values = self.values[self.offsets[positions][rows] + index_in_position]
        features, points = afterstates(encode(boards, decks), rows, groups)
        tensors = (torch.as_tensor(array, device=device) for array in (features, points, values))
        return Minibatch(LegalActions.from_masks(masks, device), *tensors)


class EpsilonGreedy:
    """Makes an agent sometimes move at random, so that the samples also show how to recover from mistakes."""

    def __init__(self, agent: Agent, rng: np.random.Generator) -> None:
        self.agent = agent
        self.rng = rng

    def act(self, observations: Array, masks: Array) -> Array:
        explores = self.rng.random(len(masks)) < EPSILON
        return np.where(explores, sample_actions(masks, self.rng), self.agent.act(observations, masks))


def _collect_samples(agent: Agent, schedule: Schedule) -> Samples:
    """Have an agent play the scheduled games, and label the moves of every position with one pass of the solver."""
    decisions = all_decisions(NamedAgent("student", agent), schedule)
    _, values, offsets = backward_pass(
        **schedule.game.options, boards=decisions.boards, decks=decisions.decks, progress=True
    )
    return Samples(decisions.boards, decisions.decks, offsets[:-1], values)


def _minibatches(
    samples: Samples, count: int, size: int, rng: np.random.Generator, device: torch.device
) -> Iterator[Minibatch]:
    """Yield `count` minibatches of `size` positions each, drawn with replacement and prepared ahead in threads."""
    with ThreadPoolExecutor(PREFETCHED_BATCHES) as pool:
        queue: deque[Future[Minibatch]] = deque()
        for step in range(count + PREFETCHED_BATCHES):
            if step < count:
                queue.append(pool.submit(samples.minibatch, rng.integers(len(samples.boards), size=size), device))
            if step >= PREFETCHED_BATCHES:
                yield queue.popleft().result()


def _learn(policy: Any, minibatches: Iterator[Minibatch], updates: int) -> None:
    """Make one update for each minibatch, with Muon for the hidden layers' weights and AdamW for all the rest.

    The loss has three terms: the cross-entropy to the teacher's policy, the student's expected regret, and the error
    of the student's values. The weight of the regret grows from 0 to 1 over the updates.
    """
    hidden_weights = [layer.weight for layer in policy.rater[:-1:2]]  # linear layers alternate with activations
    other_parameters = [
        parameter for parameter in policy.parameters() if not any(parameter is weights for weights in hidden_weights)
    ]
    optimizers = (
        Muon(hidden_weights, LEARNING_RATE, WEIGHT_DECAY),
        torch.optim.AdamW(other_parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True),
    )
    with progress_bar("Learning", updates, show=True) as bar:
        for step, (legal, features, points, values) in enumerate(minibatches):
            progress = step / updates
            logits, predicted_values = policy.rate(features, points)
            student = LegalCategorical(logits, legal)
            teacher = LegalCategorical(values / TEMPERATURE, legal)

            # A shifted logit is a logit less the highest in its position. So the teacher's is minus the move's
            # regret, in units of the temperature.
            cross_entropy = student.totals.log().sum() - (teacher.probs * student.shifted_logits).sum()
            expected_regret = -(student.probs * teacher.shifted_logits).sum()
            policy_loss = (cross_entropy + progress * expected_regret) / legal.num_rows
            value_loss = torch.nn.functional.smooth_l1_loss(predicted_values, values / UNIT, beta=HUBER_BETA)
            policy.zero_grad()
            (policy_loss + VALUE_LOSS_WEIGHT * value_loss).backward()
            torch.nn.utils.clip_grad_norm_(policy.parameters(), MAX_GRAD_NORM)

            warm_up = (step + 1) / math.sqrt(updates)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(warm_up, 1 - progress)
                optimizer.step()

            bar.advance(1)
            if step % max(1, updates // PROGRESS_NOTES) == 0:
                is_students_choice = student.shifted_logits == 0
                points_lost = -TEMPERATURE * float(teacher.shifted_logits[is_students_choice].mean())
                bar.note(f"{points_lost:.3f} points lost a move")


def distill(
    out: Path,
    games: int = 400_000,
    updates: int = 16_000,
    batch_size: int = 2048,
    board_size: int = 16,
    suits: int = 4,
    device: str = "cpu",
    seed: int = 0,
) -> None:
    """Train a network on the exact values of Tally Fifteen's moves, and save it as the checkpoint OUT."""
    out = user_path(out)
    require_writable(out)
    if out.exists():
        raise TallyError(f"{out} already exists")
    game = Fifteen.with_rules({"board_size": board_size, "suits": suits})
    network = PolicySettings(kind="afterstate", layers=LAYERS, activation="silu")
    # The checkpoint is played as one of PPO's is, since it has the same kind of network.
    settings = {"game": game.name, "env": game.model_dump(), "seed": seed, "policy": network, "algorithm": "ppo"}
    config = validated(Config, settings)
    torch_device = checked_device(device)
    rng = np.random.default_rng(seed)
    started = time.monotonic()
    torch.manual_seed(seed)
    batch = game.engine(1)
    policy = AfterstateNetwork(batch.observation_space, batch.action_space, LAYERS, network.activation).to(torch_device)

    behaviour_policy: Agent = Careful(seed)
    samples = None
    for number, iteration in enumerate(ITERATIONS):
        schedule = Schedule(game, training_seed(seed, number), math.ceil(games * iteration.share_of_games))
        new_samples = _collect_samples(EpsilonGreedy(behaviour_policy, rng), schedule)
        samples = samples.joined(new_samples) if samples else new_samples
        iteration_updates = math.ceil(updates * iteration.share_of_updates)
        _learn(policy, _minibatches(samples, iteration_updates, batch_size, rng, torch_device), iteration_updates)
        behaviour_policy = PolicyAgent(policy)

    effort = {"timesteps": updates * batch_size, "seconds": time.monotonic() - started}
    content = checkpoint_bytes({"policy": policy.weights()}, config=config, method="distillation", best=None, **effort)
    write_atomically(out, content)
