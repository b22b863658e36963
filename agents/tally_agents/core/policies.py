"""Describes the kinds of policy network that a game can be trained with, which a config names as `policy.kind`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tally_agents.core.config import PolicySettings
from tally_env.core.types import Agent


class Need(NamedTuple):
    """A condition that a game's options must meet for a kind of policy to play it."""

    is_met_by: Callable[[Any], bool]  # is given the game
    description: str  # as a config would say it


@dataclass(frozen=True)
class PolicyKind:
    """One kind of policy network. Its classes are named as `module:Class`, so that torch is imported only to train.

    Attributes:
        network: The torch network that is trained.
        agent: The `CompiledAgent` that plays the network's weights without torch.
        needs: The conditions that the game's options must meet.
        needs_masks: Whether the network scores only legal actions, and so cannot be trained without masks.
        takes_any_inputs: Whether the network can be given standardised or stacked observations. Most kinds cannot,
            because they read the cards from the observation.
        builds_on: The architecture of another policy that this one contains. A config's `init` may name such a policy.
    """

    network: str
    agent: str
    needs: Sequence[Need] = ()
    needs_masks: bool = False
    takes_any_inputs: bool = False
    builds_on: PolicySettings | None = None


# The kinds that suit any game.
GENERAL_KINDS = {
    "mlp": PolicyKind("tally_agents.networks.mlp:MLP", "tally_agents.compiled.mlp:MLPAgent", takes_any_inputs=True),
    "lstm": PolicyKind(
        "tally_agents.networks.lstm:LSTM", "tally_agents.compiled.lstm:LSTMAgent", takes_any_inputs=True
    ),
}


@dataclass(frozen=True)
class Policies:
    """A game's kinds of policy, and how a trained policy becomes an agent.

    Attributes:
        kinds: Each kind, by its name in a config.
        observation: The kind of observation that the policies are trained on. Their agents ask for that kind.
        adapted: Wraps a policy that was trained in another action mode, so that it gives the default actions. Its
            arguments are the policy, the game that it is to play, and whether it samples its actions.
    """

    kinds: Mapping[str, PolicyKind] = field(default_factory=GENERAL_KINDS.copy)
    observation: str = "default"
    adapted: Callable[[Agent, Any, bool], Agent] = lambda policy, game, samples: policy
