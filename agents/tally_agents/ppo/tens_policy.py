"""A network that knows how Tens is built: it scores each legal action from its consequences."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tally_agents.ppo.distribution import Legal, LegalCategorical
from tally_agents.ppo.policy import StructuredPolicy
from tally_agents.tens import consequences as c
from tally_agents.tens.heuristics import EXPERT_WEIGHTS, expert_worth
from tally_env.jit import Array, allocating_kernel
from tally_env.tens import observation as at
from tally_env.tens.rules import MAX_SEATS

ACTION_INPUTS, POSITION_INPUTS = c.ACTION_COLUMNS + 6, 51
# Bring each of an action's columns to about unit size.
SCALES = np.array([1 / 40, 1, 1, 1 / 4, 1 / 20, 4, 1 / 10, 1 / 40, 1 / 3] + [0.5] * 13, np.float32)


@allocating_kernel
def inputs(observations: Array, actions: Array, edges: Array) -> tuple[Array, Array, Array]:
    """The network's inputs for each position and for each action, then the expert's opinion of each action.

    Suits and seats have no identity in them, so what is learnt for one holds for all.
    """
    columns, rows = c.consequences(observations, actions, edges)
    positions = np.zeros((len(observations), POSITION_INPUTS), np.float32)
    moves = np.empty((len(actions), ACTION_INPUTS), np.float32)
    opinions = np.empty(len(actions), np.float32)
    for i in range(len(observations)):
        seen, out = observations[i], positions[i]
        out[0], out[1] = 4 * (columns[i, c.SAFE] - 0.75), columns[i, c.THEIR_CARDS] / 4
        for rank in range(13):
            out[2 + rank] = 13 * columns[i, c.UNSEEN_RANKS + rank] - 1
        for slot in range(10):
            rank = int(seen[at.RANKS + slot] * at.UNITS[at.RANKS])
            if 1 <= rank <= 13:
                out[14 + rank] += 0.5
        others = max(seen[at.PLAYERS] * at.UNITS[at.PLAYERS] - 1, 1)
        for seat in range(1, MAX_SEATS):
            size = int(seen[at.SIZES + seat] * at.UNITS[at.SIZES])
            if size > 0:  # the others by hand size, then those who have yet to move, or kept their hand
                out[27 + (min(size, 4) if size < 10 else 5)] += 1 / others
                out[33 + (size < 10)] += (seen[at.EXCHANGED + seat] == 0) / others
                out[35] += min(seen[at.STREAKS + seat] * 4, 1) / others
        own = seen[at.SIZES] * at.UNITS[at.SIZES]
        out[36], out[37], out[38], out[39] = 1 / others, others / 4, seen[at.PHASE], own / 5
        out[40], out[41], out[42] = own == 10, own == 1, min(seen[at.TURN] * 16, 2)
        out[43], out[44], out[45] = min(seen[at.STOCK] * 4, 2), seen[at.RESHUFFLES] > 0, columns[i, c.SAFE] ** 8
        gain, held, chance = columns[i, c.HAND_GAIN], columns[i, c.HAND_HELD], columns[i, c.HAND_OUT_CHANCE]
        out[46], out[47], out[48], out[49] = gain / 100, held / 50, 5 * chance, (gain - 2 * held) / 20
        out[50] = out[40] * chance * (3 * held - gain) / 10
        best = 0.0
        for j in range(edges[i], edges[i + 1]):
            best = max(best, rows[j, c.POINTS] - rows[j, c.HELD])
        for j in range(edges[i], edges[i + 1]):
            row, move = rows[j], moves[j]
            opinions[j] = expert_worth(columns[i], row, EXPERT_WEIGHTS)
            for k in range(c.ACTION_COLUMNS):
                move[k] = row[k] * SCALES[k]
            move[c.POINTS] = (row[c.POINTS] - row[c.HELD] - best) / 40
            for k, cards in enumerate((1, 2, 3, 10)):
                move[c.ACTION_COLUMNS + k] = row[c.CARDS] == cards
            move[-2] = row[c.OUT_CHANCE] * row[c.HELD] / 10
            move[-1] = row[c.OUT_CHANCE] * row[c.BEST_GAIN] / 20
    return positions, moves, opinions


class TensPolicy(StructuredPolicy):
    """The position sets the weights of a linear score over an action's inputs, and a small network corrects it."""

    gain = 0.1  # of the actor's last layers, at the start

    def build(self) -> None:
        self.width = self.net_arch[0]
        self.context = self.mlp(POSITION_INPUTS, self.width + ACTION_INPUTS, gain=self.gain, layers=[2 * self.width])
        self.embed = nn.Linear(ACTION_INPUTS, self.width)
        self.scorer = nn.Sequential(
            self.activation_fn(), self.mlp(self.width, 1, gain=self.gain, layers=self.net_arch[1:])
        )
        self.critic = self.mlp(POSITION_INPUTS, 1, gain=0.1, layers=[self.width, self.width])

    def logits(self, obs: Tensor, legal: Legal) -> Tensor:
        return self._logits(*self._inputs(obs, legal.actions.cpu().numpy(), legal.edges.cpu().numpy()), legal)

    def assess(self, obs: Tensor, legal: Legal) -> tuple[LegalCategorical, Tensor]:
        positions, moves, opinions = self._inputs(obs, legal.actions.cpu().numpy(), legal.edges.cpu().numpy())
        return LegalCategorical(self._logits(positions, moves, opinions, legal), legal), self.critic(positions)

    def predict_values(self, obs: Any) -> Tensor:
        return self.critic(self._inputs(obs, np.zeros(0, np.int64), np.zeros(len(obs) + 1, np.int64))[0])

    def _logits(self, positions: Tensor, moves: Tensor, opinions: Tensor, legal: Legal) -> Tensor:
        shift, weights = self.context(positions).split([self.width, ACTION_INPUTS], dim=1)
        correction = self.scorer(self.embed(moves) + shift.index_select(0, legal.rows)).squeeze(1)
        return 3 * ((weights.index_select(0, legal.rows) * moves).sum(1) + correction)

    @staticmethod
    def _inputs(obs: Tensor, actions: Array, edges: Array) -> tuple[Tensor, Tensor, Tensor]:
        arrays = inputs(at.checked(obs.cpu().numpy()), actions, edges)
        positions, moves, opinions = (torch.as_tensor(array, device=obs.device) for array in arrays)
        return positions, moves, opinions


class ExpertTensPolicy(TensPolicy):
    """Adds the expert's opinion to the logits. Untrained, it plays as the expert does; PPO learns corrections."""

    gain = 0.0

    def _logits(self, positions: Tensor, moves: Tensor, opinions: Tensor, legal: Legal) -> Tensor:
        return super()._logits(positions, moves, opinions, legal) + opinions / 2
