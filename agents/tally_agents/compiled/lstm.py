"""Plays the policy kind `lstm` in kernels. `networks/lstm.py` has the same network in torch, for training."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tally_agents.agent_base import RecurrentStates, batched
from tally_agents.compiled.agent import CompiledAgent
from tally_agents.compiled.layers import F, logistic
from tally_agents.compiled.perceptron import Perceptron, first_sums, from_torch, in_sequence, outputs, stored
from tally_env.backend.jit import allocating_kernel, inline_kernel
from tally_env.core.types import Array

GATES = 4
INPUT, FORGET, CANDIDATE, OUTPUT = range(GATES)  # in torch's order
GATE_SCALE = 0.1  # multiplies the gates' sums, so that they learn more slowly than the layers that read them


@inline_kernel
def _tanh(x: Any) -> Any:
    return F(2) * logistic(F(2) * x) - F(1)


@allocating_kernel
def _next_states(gates: Perceptron, observations: Array, states: Array) -> Array:
    """Take one step of the LSTM in each row. A row of `states` is the hidden state, followed by the cell state."""
    width = states.shape[1] // 2
    next_states = np.empty_like(states)
    all_sums = first_sums(gates, np.hstack((observations, states[:, :width])))
    for i in range(len(states)):
        sums = all_sums[i, : GATES * width].reshape(GATES, width)
        for j in range(width):
            kept = logistic(sums[FORGET, j]) * states[i, width + j]
            cell = kept + logistic(sums[INPUT, j]) * _tanh(sums[CANDIDATE, j])
            next_states[i, j] = logistic(sums[OUTPUT, j]) * _tanh(cell)
            next_states[i, width + j] = cell
    return next_states


class LSTMAgent(CompiledAgent, RecurrentStates):
    """Plays a recurrent policy in any game. It keeps a state for each id."""

    rating_unit = "logit"

    def read(self, weights: Mapping[str, Array]) -> None:
        observation_size = self.sizes.observation
        width, *actor_layers = self.layers
        from_input = stored(weights, "from_input.weight", GATES * width, observation_size)
        from_hidden = stored(weights, "from_hidden.weight", GATES * width, width)
        # One layer, over the observation and the hidden state side by side, gives all the gates' sums.
        joined = {**weights, "from_input.weight": np.hstack([from_input, from_hidden])}
        self.gates = from_torch(joined, ["from_input"], [observation_size + width, GATES * width], self.activation)
        self.gates.weights[:] *= GATE_SCALE
        sizes = [observation_size + width, *actor_layers, self.sizes.mask]
        self.actor = from_torch(weights, in_sequence("actor", len(actor_layers) + 1), sizes, self.activation)
        self.set_initial_state(np.zeros(2 * width, np.float32))

    def scores(self, observations: Array, masks: Array) -> Array:
        """Return the actor's logits. Here each observation is followed by its hidden state."""
        return np.where(masks, outputs(self.actor, observations)[:, : self.sizes.mask], -np.inf)

    @batched
    def rate(self, observations: Array, masks: Array, ids: Array | None = None) -> Array:
        """Return the logits, with -inf for illegal actions. This is no move, so the memory stays as it is."""
        return self._forward(observations, masks, ids)[0]

    @batched
    def act(  # type: ignore[override]
        self, observations: Array, masks: Array, ids: Array | None = None, random_keys: Array | None = None
    ) -> Array:
        logits, states = self._forward(observations, masks, ids)
        self.remember(ids, states)
        return self.drawn(logits, random_keys)

    def _forward(self, observations: Array, masks: Array, ids: Array | None) -> tuple[Array, Array]:
        """Return the logits, and the states after these observations."""
        states = _next_states(self.gates, observations, self.recall(ids, len(masks)))
        hidden = states[:, : self.layers[0]]
        return self.in_chunks(self.scores, np.hstack([observations, hidden]), masks), states
