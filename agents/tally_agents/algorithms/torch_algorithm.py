"""The base class of the algorithms that train a torch network: PPO, DQN, Stable-Baselines3's and a user's own."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from tally_agents.algorithms.preprocessed import NormalizedNetwork, network_and_statistics, preprocessed
from tally_agents.core.config import CURRENT, PolicySettings
from tally_agents.core.game import Game, spaces_of
from tally_agents.core.learner import Algorithm, Counts, Design, Learner, Player, Task, Weights
from tally_agents.envs.preprocessing import RunningStatistics, input_space
from tally_agents.errors import TallyError, require_extra, suggest
from tally_agents.user_code import REFERENCE, advice_for_class_in_script, imported, require_arguments
from tally_env.core.batch import Batch

if TYPE_CHECKING:
    from tally_agents.networks.network import Network

TRIAL_GAMES = 8  # before training, a network is checked on the first observations of this many games


class TorchAlgorithm(Algorithm):
    """Builds and checks the network that the section `policy` describes. A subclass defines `learner`."""

    device: Any = "cpu"  # `network` sets this for training. An algorithm that is only used to play stays on the CPU.
    can_preprocess = True

    def check(self) -> None:
        policy = self.config.policy
        kind = policy.kind
        kinds = self.game.policies.kinds
        if REFERENCE.fullmatch(kind):  # a user's own network
            defaults = PolicySettings()
            if (policy.layers, policy.activation) != (defaults.layers, defaults.activation):
                raise TallyError(f"policy.layers and policy.activation are not passed to {kind}: use policy.args")
            require_discrete(self.game, f"policy.kind {kind}")
            return
        if kind not in kinds:
            choices = suggest(kind, [*kinds, "module:Class"])
            raise TallyError(f"policy.kind: {kind!r} is not a choice for {self.game.name}; {choices}")
        if policy.args:
            raise TallyError(f"policy.args are for a network of your own, and policy.kind is {kind!r}")
        if kinds[kind].needs_masks and not self.config.masking:
            raise TallyError(
                f"policy.kind {kind!r} scores only the legal actions, so it needs masking: true; 'mlp' does not"
            )
        if policy.preprocesses and not kinds[kind].takes_any_inputs:
            raise TallyError(
                f"policy.kind {kind!r} reads the cards from the game's own observation, so it does not support "
                "policy.normalize or policy.frame_stack; 'mlp', 'lstm' and a network of your own can"
            )
        for need in kinds[kind].needs:
            if not need.is_met_by(self.game):
                raise TallyError(f"policy.kind {kind!r} needs {need.description}; 'mlp' suits any game")

    @contextmanager
    def running(self, seed: int) -> Iterator[None]:
        """Seed torch, and set its number of threads from the config, since results depend on that number."""
        require_extra("train", f"algorithm {self.config.algorithm}")
        import torch

        from tally_agents.networks.torch_defaults import torch_defaults

        threads_before = torch.get_num_threads()
        torch.set_num_threads(self.config.threads)
        torch.manual_seed(seed)
        try:
            with torch_defaults():
                yield
        finally:
            torch.set_num_threads(threads_before)

    def undisturbed(self) -> AbstractContextManager[None]:
        from tally_agents.networks.random_state import preserving_random_state

        return preserving_random_state()

    def check_new_run(self) -> None:
        super().check_new_run()
        if (self_play := self.config.self_play) and self_play.seats == "all" and CURRENT not in self_play.opponents:
            raise TallyError(f"self_play.seats 'all' has no effect unless {CURRENT} is among self_play.opponents")
        module, _, name = self.config.policy.kind.partition(":")
        if module == "__main__":
            warnings.warn(f"{name} is defined in this script. {advice_for_class_in_script(name)}", stacklevel=1)

    def network(self) -> Any:
        network = self.torch_network()
        if not self.config.policy.normalize:
            return network
        observation_space, _ = spaces_of(self.game)
        return NormalizedNetwork(network, RunningStatistics(observation_space.shape[0]))

    def torch_network(self) -> Any:
        """Build the untrained network that the learner is given."""
        from tally_agents.networks.devices import checked_device
        from tally_agents.networks.weights import freeze

        self.device = checked_device(self.config.device)
        network = network_for(self.game, self.config.policy).to(self.device)
        batch = self.game.engine(TRIAL_GAMES)
        observations, info = batch.reset(0)
        with self.undisturbed():
            network.check(
                np.tile(observations, self.config.policy.frame_stack),
                batch.action_masks(info) | (not self.config.masking),
            )
        freeze(network.parameters_by_name(), self.config.policy.freeze)
        return network

    def player(self, weights: Weights, source: object, sampling_seed: int | None = None) -> Player:
        agent = preprocessed(self.network_player(source, sampling_seed), self.config.policy)
        agent.load_weights(weights, source)
        return agent

    def network_player(self, source: object, sampling_seed: int | None) -> Player:
        """Create an agent that plays from the network's inputs, and has no weights yet.

        A built-in policy kind is played by compiled kernels, and a user's own network by torch.
        """
        policy, policies = self.config.policy, self.game.policies
        options = (self.config.masking, sampling_seed, policies.observation)
        if kind := policies.kinds.get(policy.kind):
            agent_class = resolve_name(kind.agent)
            return agent_class(network_spaces(self.game, policy), policy.layers, policy.activation, *options)
        require_extra("train", f"playing {source}")
        from tally_agents.networks.torch_agents import agent_for
        from tally_agents.networks.torch_defaults import torch_defaults

        with self.undisturbed(), torch_defaults():
            return agent_for(network_for(self.game, policy).to(self.device), *options)

    def start_from(self, network: Any, weights: Weights, theirs: Design, source: object) -> None:
        if theirs == self.config.policy.design:
            network.load_weights(weights, source)
        else:  # the weights are of the policy kind that this one builds on
            network.start_from(weights, source)

    def start(self, network: Any, engine: Callable[[], Batch], seed: int) -> tuple[Learner, Counts]:
        """Create the learner. The games go on a GPU only if `device` names one: `auto` leaves them on the CPU."""
        if self.config.device.startswith("cuda"):
            try:
                if self.config.wrappers or self.config.policy.preprocesses:
                    raise GamesStayOnCpuError("wrappers, policy.normalize and policy.frame_stack need the CPU's engine")
                return self.start_on_gpu(network, seed)
            except GamesStayOnCpuError as reason:
                warnings.warn(f"only the network is on the GPU, and the games stay on the CPU: {reason}", stacklevel=1)
        torch_network, statistics = network_and_statistics(network)
        task = self.task(torch_network, engine, seed, statistics)
        return self.learner(task), task.episodes

    @abstractmethod
    def learner(self, task: Task) -> Learner:
        """Create the learner for games that run on the CPU."""

    def start_on_gpu(self, network: "Network", seed: int) -> tuple[Learner, Any]:
        """Do as `start` does, with the games on the GPU. Raise GamesStayOnCpuError if they cannot run there."""
        raise GamesStayOnCpuError(f"{self.config.algorithm} needs the CPU's engine")


class GamesStayOnCpuError(Exception):
    """A run's games cannot run on the GPU. The message gives the reason."""


def network_spaces(game: Game, policy: PolicySettings) -> tuple[Any, Any]:
    """Return the space of a network's inputs, and the space of its actions."""
    observation_space, action_space = spaces_of(game)
    return input_space(observation_space, policy.normalize, policy.frame_stack), action_space


def network_for(game: Game, policy: PolicySettings) -> "Network":
    """Build an untrained network. This imports a user's own class, so a stored config needs permission first."""
    spaces, kinds = network_spaces(game, policy), game.policies.kinds
    if policy.kind in kinds:
        network_class = resolve_name(kinds[policy.kind].network)
        return network_class(*spaces, policy.layers, policy.activation)
    from tally_agents.networks.custom_network import custom_network

    module_class = imported(policy.kind)
    require_arguments(policy.kind, module_class, "observation_size", "num_actions", **policy.args)
    return custom_network(spaces, policy.kind, partial(module_class, **policy.args))


def require_discrete(game: Game, purpose: str) -> None:
    """Refuse a game whose actions are arrays, as in subset mode without masking. `purpose` begins the message."""
    if game.engine(1).action_space.shape:
        raise TallyError(f"{purpose} needs actions that are single numbers: in subset mode, that needs masking")
