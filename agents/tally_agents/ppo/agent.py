"""Build policies from configs and checkpoints, and play them as agents."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import nn

from tally_agents.agent import Agent
from tally_agents.checkpoints import read_checkpoint
from tally_agents.config import Config
from tally_agents.errors import TallyError
from tally_agents.fifteen.modes import Predict, SlotAgent
from tally_agents.games import GAMES, Game
from tally_agents.ppo.fifteen_policies import AfterstatePolicy, TapPolicy
from tally_agents.ppo.policy import ScoringPolicy
from tally_agents.ppo.tens_policy import ExpertTensPolicy, TensPolicy
from tally_env.jit import Array

POLICIES = {
    "mlp": ScoringPolicy,
    "afterstate": AfterstatePolicy,
    "tap": TapPolicy,
    "cards": TensPolicy,
    "expert-cards": ExpertTensPolicy,
}
ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "silu": nn.SiLU}
CHUNK = 512  # rows to a forward pass: the activations of their legal actions still fit in the cache


class PolicyAgent:
    """Plays a policy's likeliest legal action."""

    def __init__(self, policy: MaskableActorCriticPolicy) -> None:
        self.policy = policy

    @torch.no_grad()
    def act(self, observations: Array, masks: Array) -> Array:
        masks = np.asarray(masks, bool)
        live = np.flatnonzero(masks.any(axis=1))  # a finished row has no legal action, and gets 0
        actions = np.zeros((len(masks), *(self.policy.action_space.shape or ())), np.int64)
        for start in range(0, len(live), CHUNK):
            rows = live[start : start + CHUNK]
            actions[rows] = self._distribution(observations[rows], masks[rows]).mode().cpu().numpy()
        return actions

    @torch.no_grad()
    def chances(self, observations: Array, masks: Array) -> Array:
        """The policy's probability of every action."""
        distribution = self._distribution(observations, np.asarray(masks, bool))
        return distribution.legal.dense(distribution.probs, 0).cpu().numpy()

    def _distribution(self, observations: Array, masks: Array) -> Any:
        obs = torch.as_tensor(observations, dtype=torch.float32, device=self.policy.device)
        return self.policy.get_distribution(obs, masks)


def policy_recipe(config: Config) -> tuple[type[MaskableActorCriticPolicy], dict[str, Any]]:
    """The policy class and the keyword arguments that a config asks for."""
    kind = MaskableActorCriticPolicy if config.action_mode == "subset" else POLICIES[config.policy.kind]
    return kind, {"net_arch": config.policy.layers, "activation_fn": ACTIVATIONS[config.policy.activation]}


def blank_policy(config: Config) -> MaskableActorCriticPolicy:
    """An untrained policy to load weights into. Making it leaves the global random generators alone."""
    kind, arguments = policy_recipe(config)
    batch = GAMES[config.game].engine(1, **config.env)
    with torch.random.fork_rng(devices=[]):
        return kind(
            batch.observation_space, batch.action_space, lambda _: 0.0, ortho_init=False, **NO_OPTIMIZER, **arguments
        )


# A policy that only plays needs no optimiser, and the first real one takes a second to import.
NO_OPTIMIZER: dict[str, Any] = {"optimizer_class": lambda *args, **kwargs: None}


def weights_of(policy: nn.Module) -> dict[str, Array]:
    return {key: value.cpu().numpy().copy() for key, value in policy.state_dict().items()}


def load_weights(policy: nn.Module, weights: dict[str, Array], source: object) -> None:
    try:
        policy.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
    except (RuntimeError, TypeError) as error:
        raise TallyError(f"{source} is damaged: its weights do not fit the network it describes") from error


def as_agent(policy: MaskableActorCriticPolicy, config: Config, options: dict[str, Any]) -> Agent:
    """A policy as an agent for default observations."""
    agent = PolicyAgent(policy)
    return agent if config.action_mode == "group" else slot_agent(agent.act, config.action_mode, options)


def slot_agent(predict: Predict, action_mode: str, options: dict[str, Any]) -> Agent:
    return SlotAgent(predict, action_mode, options["board_size"], options["suits"])


def load_checkpoint_agent(path: Path, game: Game, options: dict[str, Any]) -> Agent:
    checkpoint = read_checkpoint(path)
    config = checkpoint.header.config
    if config.game != game.name:
        raise TallyError(f"{path} plays {GAMES[config.game].title}, not {game.title}")
    if config.action_mode != "group" and options["board_size"] != config.env["board_size"]:
        raise TallyError(f"{path} picks from {config.env['board_size']} slots, not {options['board_size']}")
    policy = blank_policy(config)
    load_weights(policy, checkpoint.section("policy"), path)
    return as_agent(policy, config, options)
