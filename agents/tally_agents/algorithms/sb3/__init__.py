"""`algorithm: sb3_contrib:MaskablePPO` and the like: trains one of Stable-Baselines3's classes in our run loop."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from tally_agents.algorithms.preprocessed import network_and_statistics
from tally_agents.algorithms.sb3.class_names import LIBRARY_CLASS, SB3, untrusted_classes
from tally_agents.algorithms.torch_algorithm import TorchAlgorithm
from tally_agents.core.config import Config, PolicySettings, Positive
from tally_agents.core.game import Game
from tally_agents.core.learner import Design, Learner, Player, Task, Weights, by_default
from tally_agents.core.schema import Model, validated
from tally_agents.envs.preprocessing import without_statistics
from tally_agents.errors import TallyError, require_extra
from tally_env.core.batch import Batch

DEFAULT_N_ENVS = 8  # Stable-Baselines3's other defaults suit a small number of environments
ACTOR_CRITICS = ("MaskablePPO", "PPO", "A2C", "TRPO")  # their `MlpPolicy` is the same network as our `mlp`
WITHOUT_DISTRIBUTION = ("DQN", "QRDQN", "ARS")  # their actions cannot be sampled
ACTIVATIONS = get_args(PolicySettings.model_fields["activation"].annotation)
# The keys of `policy_kwargs` that do not change what a trained network computes.
TRAINING_ONLY_KEYS = {"ortho_init", "optimizer_class", "optimizer_kwargs"}
# The constructor's arguments that `algorithm_args` may not give, each with what to use instead.
SET_BY_THE_RUN = {
    "env": "game, env and n_envs",
    "seed": "the config's seed",
    "device": "the config's device",
    "tensorboard_log": "the run folder's own tensorboard/",
    "verbose": "the run folder's progress.csv",
    "_init_setup_model": "nothing",
}


class SB3Settings(Model):
    """The section `sb3` of a config. The algorithm's own arguments go in `algorithm_args`."""

    reward_scale: Positive = 0.01  # multiplies the rewards, which are in points


class SB3Algorithm(TorchAlgorithm):
    """Trains a class of Stable-Baselines3 or sb3-contrib, or a user's subclass of one.

    `policy.layers` and `policy.activation` become `net_arch` and `activation_fn`, unless `policy_kwargs` gives those.
    """

    section = SB3Settings
    method = SB3

    def __init__(self, config: Config, game: Game) -> None:
        super().__init__(config, game)
        self.settings = getattr(config, SB3)
        self.class_name = config.algorithm.partition(":")[2]
        self.has_distribution = self.class_name not in WITHOUT_DISTRIBUTION
        self.policy_kwargs: Any = config.algorithm_args.get("policy_kwargs") or {}
        if not isinstance(self.policy_kwargs, dict):
            raise TallyError("algorithm_args.policy_kwargs should hold keys and values")

    def _policy_from_kwargs(self) -> dict[str, Any]:
        """Translate any `net_arch` and `activation_fn` into `layers` and `activation` of the section `policy`.

        A value is None if the section cannot express it, as with an actor and a critic of different sizes.
        """
        given: dict[str, Any] = {}
        kwargs = self.policy_kwargs
        if "net_arch" in kwargs:
            layers = kwargs["net_arch"]
            if isinstance(layers, dict) and layers.get("pi") == layers.get("vf"):
                layers = layers.get("pi")
            given["layers"] = layers if layers and isinstance(layers, list) else None
        if "activation_fn" in kwargs:
            name = re.sub(r"^(torch\.)?nn[:.]", "", str(kwargs["activation_fn"])).lower()
            given["activation"] = name if name in ACTIVATIONS else None
        return given

    @property
    def design(self) -> PolicySettings | None:
        """The settings of our `mlp` that computes the same as this model's policy, or None if there is none."""
        config = self.config
        if not (LIBRARY_CLASS.fullmatch(config.algorithm) and self.class_name in ACTOR_CRITICS):
            return None
        if config.algorithm_args.get("policy", "MlpPolicy") != "MlpPolicy":
            return None
        if self.game.engine(1).action_space.shape and self.class_name != "MaskablePPO":
            return None  # its policy has one logit for each card, where `mlp` has two
        if self.policy_kwargs.keys() - TRAINING_ONLY_KEYS - {"net_arch", "activation_fn"}:
            return None
        return config.policy.design if all(self._policy_from_kwargs().values()) else None

    def completed(self) -> Config:
        """Copy `net_arch` and `activation_fn` into the section `policy` where possible, and fill in `n_envs`."""
        policy = self.config.policy.model_dump(exclude_unset=True)
        defaults = PolicySettings()
        for key, value in self._policy_from_kwargs().items():
            if getattr(self.config.policy, key) not in (getattr(defaults, key), value):
                raise TallyError(f"policy.{key} and algorithm_args.policy_kwargs disagree: give only one")
            if value:
                policy[key] = value
        config = self.config.model_copy(update={"policy": validated(PolicySettings, policy, "policy_kwargs")})
        return by_default(config, n_envs=DEFAULT_N_ENVS)

    def check(self) -> None:
        config = self.config
        if config.algorithm == SB3:
            raise TallyError("algorithm: name the library's class, as in sb3_contrib:MaskablePPO")
        if config.policy.kind != "mlp" or config.policy.args:
            advice = "choose another with algorithm_args.policy and policy_kwargs"
            raise TallyError(f"{config.algorithm} builds its own network, so policy.kind must be 'mlp': {advice}")
        for key in SET_BY_THE_RUN.keys() & config.algorithm_args.keys():
            raise TallyError(f"algorithm_args.{key} is set by the run: leave it out, and use {SET_BY_THE_RUN[key]}")

    def check_new_run(self) -> None:
        self.check()
        self.completed()  # refuses a `policy` that disagrees with `policy_kwargs`
        super().check_new_run()

    def imports_to_play(self) -> list[str]:
        return [] if self.design else untrusted_classes(self.config)

    def _model_factory(self, purpose: str) -> Any:
        """Import the algorithm's class. If Stable-Baselines3 is not installed, the error names `purpose`."""
        require_extra("train", purpose)
        from tally_agents.algorithms.sb3.model_factory import ModelFactory

        return ModelFactory(self.config, self.game)

    def takes_whole_number(self, argument: str) -> bool | None:
        """Whether the constructor declares a key of `algorithm_args` as an int. This imports the algorithm's class.

        Args:
            argument: Such as `n_steps`, or `policy_kwargs.n_quantiles`.

        Returns:
            True for an int, False if the argument takes a float, and None if it is not declared as a number.
        """
        return self._model_factory(f"algorithm {self.config.algorithm}").parameter(argument).takes_whole_number

    def torch_network(self) -> Any:
        from tally_agents.algorithms.sb3.learner import SB3Network
        from tally_agents.networks.devices import checked_device

        self.device = checked_device(self.config.device)
        return SB3Network(self._model_factory(f"algorithm {self.config.algorithm}").model(self.device))

    def network_player(self, source: object, sampling_seed: int | None) -> Player:
        if self.design:  # our compiled `mlp` plays it, without torch
            return super().network_player(source, sampling_seed)
        factory = self._model_factory(f"playing {source}")
        with self.undisturbed():
            return factory.player(sampling_seed)

    def start_from(self, network: Any, weights: Weights, theirs: Design, source: object) -> None:
        sb3_network, _ = network_and_statistics(network)
        if isinstance(theirs, str) and theirs != str(sb3_network.model.policy):
            raise TallyError(
                f"init: {source} has a different network from this run's: "
                "give the algorithm and policy_kwargs that made it"
            )
        network.load_weights(weights, source)

    def copies(self, network: Any) -> dict[str, bytes]:
        """Return the model's zip, and any statistics in the form that Stable-Baselines3 needs to play it."""
        sb3_network, statistics = network_and_statistics(network)
        copies = {".zip": sb3_network.as_zip(self.config, statistics)}
        if statistics:
            from tally_agents.sb3.normalization import pickled_normalizer

            copies[".vecnormalize.pkl"] = pickled_normalizer(statistics, self.game)
        return copies

    def repaired_copies(self, weights: Weights, timesteps: int, path: Path) -> dict[str, bytes]:
        from tally_agents.sb3.zips import holds_weights

        is_sound = holds_weights(path.with_suffix(".zip"), without_statistics(weights))
        if is_sound and not self.config.policy.normalize:  # a kill may have come between the zip and its statistics
            return {}
        network = self.network()
        network.load_weights(weights, path)
        sb3_network, _ = network_and_statistics(network)
        sb3_network.model.num_timesteps = timesteps
        return self.copies(network)

    def start(self, network: Any, engine: Callable[[], Batch], seed: int) -> tuple[Learner, Any]:
        sb3_network, _ = network_and_statistics(network)
        sb3_network.model.action_space.seed(seed)
        return super().start(network, engine, seed)

    def learner(self, task: Task) -> Learner:
        from tally_agents.algorithms.sb3.learner import SB3Learner

        return SB3Learner(task, self.settings.reward_scale)
