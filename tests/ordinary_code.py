"""Networks and learners as researchers write them."""

import random
from typing import ClassVar

import numpy as np
import torch
from torch import nn


class Plain(nn.Module):
    arguments: ClassVar = {}  # of the latest one

    def __init__(self, observation_size, num_actions, **arguments):
        super().__init__()
        Plain.arguments = arguments
        self.actor, self.critic = nn.Linear(observation_size, num_actions), nn.Linear(observation_size, 1)
        self.add_more(observation_size, num_actions)

    def add_more(self, observation_size, num_actions):
        pass

    def forward(self, observations, masks):
        return self.actor(observations), self.critic(observations).squeeze(1)


class WithBuffers(Plain):
    """An attention mask, running statistics, and a count that goes up in any mode."""

    def add_more(self, observation_size, num_actions):
        self.register_buffer("attention_mask", torch.full((4, 4), -torch.inf).triu(1))
        self.register_buffer("calls", torch.tensor(0))
        self.norm, self.dropout = nn.BatchNorm1d(observation_size), nn.Dropout(0.2)

    def forward(self, observations, masks):
        self.calls += 1
        noise = torch.randn_like(observations) / self.calls
        return super().forward(self.dropout(self.norm(observations)) + noise, masks)


class Lazy(Plain):
    def add_more(self, observation_size, num_actions):
        self.actor = nn.Sequential(nn.LazyBatchNorm1d(), nn.LazyLinear(num_actions))


class MasksItself(Plain):
    """It also centres its logits over the legal actions, and scales its input in place."""

    def forward(self, observations, masks):
        logits, values = super().forward(observations.mul_(2), masks)
        return (logits / masks.sum(dim=1, keepdim=True)).masked_fill(~masks, -torch.inf), values


class KeepsItsOutput(Plain):
    """So it cannot be deep-copied. It is in float64, and has a tied and a frozen layer too."""

    def add_more(self, observation_size, num_actions):
        self.tied, self.frozen = self.actor, nn.Linear(2, 2).requires_grad_(False)
        self.double()

    def forward(self, observations, masks):
        self.latest = super().forward(observations.double(), masks)
        return self.latest


class GivesNaN(Plain):
    def forward(self, observations, masks):
        logits, values = super().forward(observations, masks)
        return logits * torch.nan, values


class GivesNaNLate(Plain):
    """Once the deck is empty."""

    def forward(self, observations, masks):
        logits, values = super().forward(observations, masks)
        return logits * observations[:, 20:] / observations[:, 20:], values


class Detached(Plain):
    def forward(self, observations, masks):
        return [part.detach() for part in super().forward(observations, masks)]


class Sparse(Plain):
    def add_more(self, observation_size, num_actions):
        self.table = nn.Embedding(5, num_actions, sparse=True)

    def forward(self, observations, masks):
        return self.table((4 * observations[:, 0]).long()), self.critic(observations)


class InBfloat16(Plain):
    def add_more(self, observation_size, num_actions):
        self.bfloat16()


class Reinforce:
    """It lists no statistics, never sets the network's mode, looks at once, and saves its optimiser as torch does."""

    def __init__(self, task, answer="odd"):
        self.network, self.episodes, self.answer = task.network, task.episodes, answer
        self.optimizer, self.rng = torch.optim.Adam(self.network.parameters(), 0.01), np.random.default_rng(0)
        assert self.episodes.masks().any(axis=1).all()

    def update(self, progress):
        policy = torch.distributions.Categorical(
            logits=self.network(self.episodes.observations, self.episodes.masks())[0]
        )
        actions = policy.sample()
        rewards = torch.tensor(self.episodes.step(actions.numpy()).frame.reward) + random.random()
        self.optimizer.zero_grad()
        (loss := -(rewards * policy.log_prob(actions)).mean()).backward()
        self.optimizer.step()
        odd = {"loss": loss, "count": np.int64(3), "nothing": None, "vector": rewards, "seconds": 0}
        return {"odd": odd, "none": None}[self.answer]

    def state(self):
        return {"optimizer": self.optimizer.state_dict(), "rng": self.rng.bit_generator.state, "best": -np.inf}

    def restore(self, state):
        assert state["best"] == -np.inf
        self.optimizer.load_state_dict(state["optimizer"])
        self.rng.bit_generator.state = state["rng"]


class NoRestore(Reinforce):
    restore = None


class NoProgress(Reinforce):
    def update(self):
        pass


class SavesAnObject(Reinforce):
    def state(self):
        return {"parts": [self.rng]}


class OneWord(Reinforce):
    statistics = "loss"


class Recurrent(nn.Module):
    """Its first state is learnt, and has more than one axis."""

    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.cell, self.first = nn.GRUCell(observation_size, 8), nn.Parameter(torch.ones(1, 2, 4))
        self.actor, self.critic = nn.Linear(8, num_actions), nn.Linear(8, 1)

    def initial_state(self, n):
        return self.first.expand(n, -1, -1)

    def forward(self, observations, masks, state):
        hidden = self.cell(observations, state.flatten(1))
        return self.actor(hidden), self.critic(hidden), hidden.view(-1, 2, 4)


class PairOfStates(Recurrent):
    def initial_state(self, n):
        return torch.zeros(n, 8), torch.zeros(n, 8)


class ReturnsNoState(Recurrent):
    def forward(self, observations, masks, state):
        return super().forward(observations, masks, state)[:2]
