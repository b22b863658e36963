"""What the two algorithms that learn inside the engine share. They are `td`, and `ppo` with an `afterstate` policy.

Both train the network of `network.py` on the games that `rollout.py` plays, and both fit its values by `value_loss.py`.
They differ in how they choose a move, and in the targets that they make. Neither needs torch.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from tally_agents.algorithms.afterstate.network import AfterstateNetwork
from tally_agents.algorithms.afterstate.rollout import Rollout
from tally_agents.compiled.layers import FLOAT_BYTES
from tally_agents.core.config import CURRENT, Config, SelfPlaySettings
from tally_agents.core.game import spaces_of
from tally_agents.core.learner import Algorithm, Counts, Learner, Player, Weights, by_default
from tally_agents.errors import TallyError
from tally_env.backend.memory import require_memory
from tally_env.core.batch import Batch

POLICY_KIND = "afterstate"


class AfterstateAlgorithm(Algorithm):
    """An algorithm that plays and learns in kernels, in the game's afterstate environment."""

    largest_sound_error = 2_000  # its network only corrects a baseline value, so it never starts far off
    can_play_every_seat = True

    def completed(self) -> Config:
        """Fill in the policy's kind. In a multi-player game, also fill in self-play for the probability of winning."""
        config = self.config
        changes: dict[str, Any] = {"policy": by_default(config.policy, kind=POLICY_KIND)}
        if self.game.training.self_play:
            self_play = config.self_play or SelfPlaySettings()
            changes["self_play"] = by_default(self_play, objective="win", seats="all", opponents={CURRENT: 1})
        return config.model_copy(update=changes)

    def check(self) -> None:
        config = self.config
        subject = f"{config.algorithm} with policy.kind {POLICY_KIND!r}"
        if not config.masking:
            raise TallyError(f"{subject} scores only the legal actions, so it needs masking: true")
        if self.game.training.afterstates is None:
            needs = "env.observation 'default', and whole moves as its actions"
            raise TallyError(f"{subject} cannot learn {self.game.title} with these options: it needs {needs}")
        if config.policy.args:
            raise TallyError(f"policy.args are for a network of your own, and policy.kind is {POLICY_KIND!r}")
        if config.self_play and self.game.training.self_play and not config.plays_to_win:
            raise TallyError(f"{subject} learns the probability of winning, so self_play.objective must be 'win'")
        if config.wrappers:
            advice = "they need a learner in torch, such as ppo with policy.kind 'mlp'"
            raise TallyError(f"{subject} plays inside the engine, where wrappers cannot reach: {advice}")
        if config.self_play and not config.plays_every_seat:
            raise TallyError(f"{subject} learns from every seat that is `current`, so self_play.seats must be 'all'")
        if config.self_play and not config.self_play.shaping:
            raise TallyError(f"{subject} makes its own rewards, so it does not support self_play.shaping")

    def player(self, weights: Weights, source: object, sampling_seed: int | None = None) -> Player:
        policy = self.config.policy
        agent_class = self._afterstates.policy_agent if self.has_distribution else self._afterstates.agent
        agent = agent_class(spaces_of(self.game), policy.layers, policy.activation, sampling_seed=sampling_seed)
        agent.load_weights(weights, source)
        return agent

    def start(self, network: AfterstateNetwork, engine: Callable[[], Batch], seed: int) -> tuple[Learner, Counts]:
        if self.config.names_a_gpu:
            subject = f"{self.config.algorithm} inside the engine"
            raise TallyError(f"{subject} runs on the CPU, not on {self.config.device!r}: use threads for more speed")
        bytes_per_game = self.afterstates_per_game() * self.env_class.num_inputs * FLOAT_BYTES
        require_memory(f"{self.config.algorithm} with so many n_envs", self.config.n_envs * bytes_per_game)
        rollout = Rollout(self.env_class(engine(), seed), self.config.n_envs, self.config.threads, seed)
        return self.learner(network, rollout), rollout

    @abstractmethod
    def afterstates_per_game(self) -> int:
        """Return about how many afterstates of each game the learner holds at once, for the check of memory."""

    @abstractmethod
    def learner(self, network: AfterstateNetwork, rollout: Rollout) -> Learner:
        """Return the learner that trains this network on the rollout's games."""

    @property
    def env_class(self) -> Any:
        """The game's subclass of `AfterstateEnv`."""
        return self._afterstates.afterstate_env

    @property
    def _afterstates(self) -> Any:
        return self.game.training.afterstates
