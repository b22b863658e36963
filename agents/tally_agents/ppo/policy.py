"""Policies that score only the legal actions."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from tally_agents.ppo.distribution import Legal, LegalCategorical


class ScoringPolicy(MaskableActorCriticPolicy):
    """The stock MLP policy, weight for weight, with a faster distribution. Subclasses replace the networks."""

    action_space: spaces.Discrete[Any]

    def logits(self, obs: Tensor, legal: Legal) -> Tensor:
        """One logit for each legal pair."""
        return self.action_net(self.mlp_extractor.forward_actor(obs)).flatten().gather(0, legal.flat)

    def assess(self, obs: Tensor, legal: Legal) -> tuple[LegalCategorical, Tensor]:
        """The distribution and the values, shape (n, 1). A network whose two heads share work overrides this."""
        return LegalCategorical(self.logits(obs, legal), legal), self.predict_values(obs)

    def legal(self, obs: Tensor, masks: Any) -> Legal:
        shape = (len(obs), int(self.action_space.n))
        return Legal(np.ones(shape, bool) if masks is None else masks.reshape(shape), obs.device)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self.assess(obs, self.legal(obs, action_masks))
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Tensor, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self.assess(obs, self.legal(obs, action_masks))
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        legal = self.legal(obs, action_masks)
        return LegalCategorical(self.logits(obs, legal), legal)


class StructuredPolicy(ScoringPolicy):
    """A policy whose networks are its own, built in `build`."""

    net_arch: list[int]

    def build(self) -> None:
        raise NotImplementedError

    def mlp(self, inputs: int, outputs: int, gain: float = 1.0, layers: Sequence[int] | None = None) -> nn.Sequential:
        """A network of the configured shape. `gain` scales its last layer's first weights."""
        widths = [inputs, *(self.net_arch if layers is None else layers)]
        modules: list[nn.Module] = []
        for before, after in pairwise(widths):
            modules += [nn.Linear(before, after), self.activation_fn()]
        last = nn.Linear(widths[-1], outputs)
        self.init_weights(last, gain)
        return nn.Sequential(*modules, last)

    def _build(self, lr_schedule: Schedule) -> None:
        self.build()
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)
