"""The interfaces between the run loop and a learning algorithm. Nothing here needs torch.

An `Algorithm` checks a config, and builds three things from it: the network to train (`Trainable`), the `Learner` that
updates that network, and agents that play a copy of its weights (`Player`).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

from tally_agents.core.config import Config, PolicySettings
from tally_agents.core.game import Game
from tally_agents.core.schema import M, Model
from tally_agents.envs.episodes import Episodes
from tally_agents.envs.preprocessing import RunningStatistics
from tally_agents.envs.training_episodes import TrainingEpisodes
from tally_agents.errors import TallyError
from tally_env.adapters.sub_envs import SubEnvs
from tally_env.core.batch import Batch
from tally_env.core.types import Agent, Array

USUAL_REWARD_SCALE = 0.01  # an untrained network's values are about as large as returns that are scaled by this
STALLING_MOVES = 100  # the most illegal moves in a row that any game allows, each of which has its penalty
Weights = dict[str, Array]  # a network's parameters and buffers, by name
# A network's architecture. Where `policy` cannot describe a network of Stable-Baselines3, it is torch's printout of it.
Design = PolicySettings | str


class Trainable(Protocol):
    """What an algorithm learns: a torch network, a lookup table, or anything else that arrays can hold."""

    def weights(self) -> Weights:
        """Return a copy of the weights."""

    def load_weights(self, weights: Weights, source: object) -> None:
        """Replace the weights. If they do not fit, raise a TallyError that names their `source`."""

    def has_diverged(self) -> bool:
        """Return whether the weights show that training has diverged."""


class Player(Agent, Protocol):
    """An agent whose weights can be replaced."""

    def load_weights(self, weights: Weights, source: object) -> None:
        """Play with these weights from now on."""


@dataclass(frozen=True)
class Task:
    """What a learner is built from."""

    config: Config
    network: Any  # the `Trainable`, to train in place: evaluations play it, and checkpoints hold its weights
    episodes: Episodes  # the games to learn from, already dealt


class Learner(Protocol):
    """The part of an algorithm that collects experience and updates the network."""

    statistics: Sequence[str]  # the log's columns that `update` fills, in order

    def update(self, progress: float) -> Mapping[str, float]:
        """Play some steps, learn from them, and return statistics. `progress` goes from 0 to 1 over the run."""

    def state(self) -> Mapping[str, Array]:
        """Return all that a resumed run needs besides the network's weights, such as the optimizer's state."""

    def restore(self, state: Mapping[str, Array]) -> None:
        """Go on from what an earlier call of `state` returned."""


class Counts(Protocol):
    """Running totals over all the games that a learner plays. `Episodes` keeps them for most learners."""

    @property
    def steps(self) -> int:
        """The number of time steps played."""

    @property
    def finished(self) -> int:
        """The number of episodes that have ended."""

    @property
    def total_return(self) -> float:
        """The sum of the returns of the episodes that have ended."""


class Algorithm(ABC):
    """A learning algorithm, set up for one config and its game.

    A subclass must define `section`, `network`, `player` and `start`. Every built-in algorithm's module is imported
    whenever a config is read, so it must import torch late, if at all.

    Attributes:
        section: The class of the algorithm's settings, which a config has under the algorithm's name.
        settings: That section of this config. It is None for a user's learner.
        has_distribution: Whether the policy is a distribution over actions, from which its agents can sample.
        obeys_masks: Whether masking is certain to keep the learner from illegal actions.
        can_preprocess: Whether it honours `policy.normalize` and `policy.frame_stack`.
        can_play_every_seat: Whether it honours `self_play.seats: all`.
        largest_sound_error: The largest error of the value function, in points, that is not taken for divergence.
    """

    section: ClassVar[type[Model]]
    has_distribution = True
    obeys_masks: ClassVar[bool] = True
    can_preprocess: ClassVar[bool] = False
    can_play_every_seat: ClassVar[bool] = False
    largest_sound_error: ClassVar[float] = 100_000

    def __init__(self, config: Config, game: Game) -> None:
        self.config = config
        self.game = game
        self.settings: Any = getattr(config, config.algorithm_section, None)

    @classmethod
    def for_config(cls, config: Config, game: Game) -> "Algorithm":
        """Return the algorithm for a config. One that has several implementations chooses among them here."""
        return cls(config, game)

    @property
    def method(self) -> str:
        """The algorithm's name in a checkpoint's header."""
        return self.config.algorithm

    @property
    def design(self) -> PolicySettings | None:
        """The network's architecture, or None if the section `policy` cannot describe it."""
        return self.config.policy.design

    @property
    def samples_by_default(self) -> bool:
        """Whether the algorithm's agents sample their actions unless they are told otherwise.

        Without masks a policy's likeliest action may be illegal. It would repeat that action until the game is
        truncated, which never happened to it in training.
        """
        return self.has_distribution and not self.config.masking

    def imports_to_play(self) -> list[str]:
        """List the config's values that `player` will import if they have the form `module:Class`."""
        return [self.config.policy.kind]

    def copies(self, network: Any) -> dict[str, bytes]:
        """Return the network in any other formats that are saved beside each checkpoint, by file ending."""
        return {}

    def repaired_copies(self, weights: Weights, timesteps: int, path: Path) -> dict[str, bytes]:
        """Return replacements for those `copies` beside the checkpoint at `path` that do not hold its weights."""
        return {}

    def loss_has_diverged(self, statistics: Mapping[str, float]) -> bool:
        """Return whether an update's value loss is NaN, or far beyond what any score in these games could cause."""
        reward_scale = max(getattr(self.settings, "reward_scale", 0), USUAL_REWARD_SCALE)
        largest_error = (self.largest_sound_error + STALLING_MOVES * self.config.illegal_penalty) * reward_scale
        return not all(statistics.get(key, 0) <= largest_error**2 for key in ("loss", "value_loss"))

    def takes_whole_number(self, argument: str) -> bool | None:
        """Return whether a key of `algorithm_args` is declared as an int and not a float. None means unknown."""
        return None

    def as_once_stored(self) -> Config:
        """Return a stored config with the meaning that it had in the release that stored it."""
        return self.config

    def for_a_gpu(self) -> Config:
        """Return the config as it must be for `device: auto` to use a GPU, where one has been reserved for the run."""
        return self.config

    def completed(self) -> Config:
        """Return the config with the defaults that depend on the algorithm filled in."""
        return self.config

    def check(self) -> None:  # noqa: B027
        """Refuse a config that cannot work.

        This also runs on the config in a stranger's checkpoint, so it must not import anything that the config names.
        """

    def check_new_run(self) -> None:
        """Refuse a setting that would have no effect. A run that is stored with one still opens and resumes."""
        config = self.config
        if config.masking and config.action_distribution == "bernoulli":
            raise TallyError(
                "action_distribution 'bernoulli' picks each card independently, "
                "so masks cannot keep it to the legal subsets: "
                "leave action_distribution out, or set masking to false"
            )
        if config.policy.preprocesses and not self.can_preprocess:
            subject = f"{config.algorithm} with policy.kind {config.policy.kind!r}"
            raise TallyError(f"{subject} does not support policy.normalize or policy.frame_stack: 'mlp' and 'lstm' can")
        if config.plays_every_seat and not self.can_play_every_seat:
            advice = "use ppo, or a learner of your own"
            raise TallyError(f"{config.algorithm} does not support self_play.seats 'all': {advice}")
        if config.illegal_penalty and config.masking and self.obeys_masks:
            raise TallyError("illegal_penalty has no effect, as masks rule out illegal actions: set masking to false")

    def undisturbed(self) -> AbstractContextManager[None]:
        """Return a context that restores the random generators of the algorithm's libraries when it ends."""
        return nullcontext()

    def running(self, seed: int) -> AbstractContextManager[None]:
        """Return a context that seeds and sets up the algorithm's libraries for the length of a run."""
        return nullcontext()

    @abstractmethod
    def network(self) -> Trainable:
        """Build an untrained network."""

    @abstractmethod
    def player(self, weights: Weights, source: object, sampling_seed: int | None = None) -> Player:
        """Build an agent that plays its own copy of some weights, so that its play cannot affect training.

        Args:
            weights: As `Trainable.weights` returns them.
            source: Names the weights in any error.
            sampling_seed: Seeds the sampling of actions. With None, the agent plays its best action.
        """

    def start_from(self, network: Any, weights: Weights, theirs: Design, source: object) -> None:
        """Load the weights of `init` into a new network. `theirs` is the architecture that they were trained in."""
        network.load_weights(weights, source)

    @abstractmethod
    def start(self, network: Any, engine: Callable[[], Batch], seed: int) -> tuple[Learner, Counts]:
        """Build the learner. Returns it, and the object that counts the steps and episodes that it plays.

        Args:
            network: The network to train in place.
            engine: Makes the batch of games to train on.
            seed: Chooses the deals.
        """

    def task(
        self, network: Any, engine: Callable[[], Batch], seed: int, statistics: RunningStatistics | None = None
    ) -> Task:
        """Deal the training games, and return the `Task` for a learner that plays them through `Episodes`.

        `statistics` are those of a policy that normalises its observations.
        """
        config = self.config
        episodes: Any = Episodes(engine(), masking=config.masking, illegal_penalty=config.illegal_penalty)
        if config.wrappers or config.policy.preprocesses:
            sub_envs = SubEnvs(episodes.batch, self.game.env_id, self.game.model_dump())
            episodes = TrainingEpisodes(episodes, config.wrappers, sub_envs, statistics, config.policy.frame_stack)
            episodes.try_wrappers(seed)
        episodes.reset(seed)
        return Task(config, network, episodes)


def by_default(settings: M, **defaults: Any) -> M:
    """Return a copy of some settings, with these values for the keys that the user left out."""
    unset = {key: value for key, value in defaults.items() if key not in settings.model_fields_set}
    return settings.model_copy(update=unset)


def linear(start: float, end: float, progress: float) -> float:
    """Return the value of a linear schedule, which moves from `start` to `end` as `progress` goes from 0 to 1."""
    return end + (1 - min(progress, 1)) * (start - end)


def as_number(value: Any) -> float | None:
    """Convert a number, or an array or tensor with one entry, to a float. For anything else, return None."""
    if hasattr(value, "item") and math.prod(getattr(value, "shape", ())) == 1:
        value = value.item()
    return float(value) if isinstance(value, int | float) else None
