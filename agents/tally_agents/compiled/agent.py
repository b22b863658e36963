"""The base classes of the agents that play a built-in kind of policy in kernels, from a checkpoint's weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np
from gymnasium import Space

from tally_agents.agent_base import RatedByProbabilities, Sizes, as_bytes, batched
from tally_agents.compiled.perceptron import loading_weights_from
from tally_agents.compiled.threads import by_chunks
from tally_agents.randomness import Randomness
from tally_env.backend.jit import allocating_kernel
from tally_env.core.types import Array


class CompiledAgent(ABC):
    """Plays the legal action with the largest score. A subclass reads the weights, and works out the scores.

    Args:
        masking: If false, it ignores the masks, as a policy trained without them did.
        sampling_seed: If given, the scores are logits, and it draws its actions from them instead.
        observation: The kind that it was trained on.
    """

    def __init__(
        self,
        spaces: tuple[Space[Array], Space[Array]],
        layers: list[int],
        activation: str,
        masking: bool = True,
        sampling_seed: int | None = None,
        observation: str = "default",
    ) -> None:
        observation_space, action_space = spaces
        self.sizes = Sizes.of(observation_space, action_space)
        self.has_bernoulli_actions = bool(action_space.shape)  # an action is a vector, with a bit for each card
        self.layers = layers
        self.activation = activation
        self.masking = masking
        self.observation = observation
        self.randomness = None if sampling_seed is None else Randomness(sampling_seed)

    def load_weights(self, weights: Mapping[str, Array], source: object) -> None:
        """Play these weights from now on. If they do not fit, the error names their source."""
        with loading_weights_from(source):
            self.read(weights)

    @abstractmethod
    def read(self, weights: Mapping[str, Array]) -> None:
        """Take over weights that are named and shaped as in the kind's torch network."""

    @abstractmethod
    def scores(self, observations: Array, masks: Array) -> Array:
        """Return a score for each entry of the int8 masks, with -inf for an action that it would never play."""

    def best(self, observations: Array, masks: Array) -> Array:
        """Return the action with the largest score in each row."""
        return self._by_choice(self.scores(observations, masks)).argmax(axis=-1)

    def _by_choice(self, scores: Array) -> Array:
        """Give the scores a last axis along which one entry is chosen. For each card, that is off or on."""
        return scores.reshape(len(scores), -1, 2) if self.has_bernoulli_actions else scores

    def in_chunks(self, method: Callable[[Array, Array], Array], observations: Array, masks: Array) -> Array:
        """Call `method` on the batch in chunks, which may run on several threads, and join the results."""
        if not self.masking:  # every action is allowed, except in a finished row
            masks = np.repeat(masks.any(axis=1, keepdims=True), masks.shape[1], axis=1)
        masks = as_bytes(masks)
        chunks = by_chunks(lambda rows: method(observations[rows], masks[rows]), len(masks))
        return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)

    @batched
    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        """Return an action for each row. A finished row has no legal action, and gets 0."""
        if self.randomness is None:
            return self.in_chunks(self.best, observations, masks)
        return self.drawn(self.in_chunks(self.scores, observations, masks), random_keys)

    def drawn(self, logits: Array, random_keys: Array | None) -> Array:
        """Sample an action from each row's logits, or take the best if the agent does not sample."""
        choices = self._by_choice(logits)
        return self.randomness.sample(choices, random_keys) if self.randomness else choices.argmax(axis=-1)


class CompiledPolicy(CompiledAgent, RatedByProbabilities):
    """A compiled agent whose scores are the logits of a policy."""

    @batched
    def probabilities(self, observations: Array, masks: Array) -> Array:
        """Return the policy's probability of every action."""
        logits = self.in_chunks(self.scores, observations, masks)
        return softmax(logits.reshape(-1, 2) if self.has_bernoulli_actions else logits).reshape(masks.shape)


@allocating_kernel
def softmax(logits: Array) -> Array:
    """Return the softmax of each row. A row whose logits are all -inf gets zeros."""
    probabilities = np.zeros(logits.shape, np.float32)
    for i in range(len(logits)):
        top = logits[i].max()
        total = 0.0
        for j in range(logits.shape[1]):
            if logits[i, j] > -np.inf:
                probabilities[i, j] = np.exp(logits[i, j] - top)
                total += probabilities[i, j]
        if total:
            for j in range(logits.shape[1]):
                probabilities[i, j] /= total
    return probabilities
