"""A network that knows how Tens is built: it scores each legal action from its consequences."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tally_agents.games.tens.features import ACTION_INPUTS, POSITION_INPUTS, inputs
from tally_agents.networks.distribution import Legal, LegalCategorical
from tally_agents.networks.network import Network
from tally_env.core.types import Array
from tally_env.tens import observation as at


class CardsNetwork(Network):
    """The position sets the weights of a linear score over an action's inputs, and a small network corrects it."""

    gain = 0.1  # of the actor's last layers, at the start

    def build(self) -> None:
        self.width = self.layers[0]
        self.context = self.mlp(POSITION_INPUTS, self.width + ACTION_INPUTS, gain=self.gain, layers=[2 * self.width])
        self.embed = nn.Linear(ACTION_INPUTS, self.width)
        activation = self.activation()
        self.scorer = nn.Sequential(activation, self.mlp(self.width, 1, gain=self.gain, layers=self.layers[1:]))
        self.critic = self.mlp(POSITION_INPUTS, 1, gain=0.1, layers=[self.width, self.width])

    def logits(self, observations: Tensor, legal: Legal) -> Tensor:
        return self._logits(*self._inputs(observations, legal.actions.cpu().numpy(), legal.edges.cpu().numpy()), legal)

    def assess(self, observations: Tensor, masks: Any) -> tuple[LegalCategorical, Tensor]:
        legal = Legal(masks, observations.device)
        positions, moves, opinions = self._inputs(observations, legal.actions.cpu().numpy(), legal.edges.cpu().numpy())
        return LegalCategorical(self._logits(positions, moves, opinions, legal), legal), self.critic(positions)

    def values(self, observations: Tensor) -> Tensor:
        return self.critic(
            self._inputs(observations, np.zeros(0, np.int64), np.zeros(len(observations) + 1, np.int64))[0]
        )

    def _logits(self, positions: Tensor, moves: Tensor, opinions: Tensor, legal: Legal) -> Tensor:
        shift, weights = self.context(positions).split([self.width, ACTION_INPUTS], dim=1)
        correction = self.scorer(self.embed(moves) + shift.index_select(0, legal.rows)).squeeze(1)
        return 3 * ((weights.index_select(0, legal.rows) * moves).sum(1) + correction)

    @staticmethod
    def _inputs(observations: Tensor, actions: Array, edges: Array) -> tuple[Tensor, Tensor, Tensor]:
        arrays = inputs(at.checked(observations.cpu().numpy()), actions, edges)
        positions, moves, opinions = (torch.as_tensor(array, device=observations.device) for array in arrays)
        return positions, moves, opinions


class ExpertCardsNetwork(CardsNetwork):
    """Adds the expert's opinion to the logits. Untrained, it plays as the expert does; PPO learns corrections."""

    gain = 0.0

    def _logits(self, positions: Tensor, moves: Tensor, opinions: Tensor, legal: Legal) -> Tensor:
        return super()._logits(positions, moves, opinions, legal) + opinions / 2
