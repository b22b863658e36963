"""`algorithm: module:Class`: wraps a user's learner, and checks it against the contract in the manual."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tally_agents.algorithms.torch_algorithm import TorchAlgorithm
from tally_agents.core.learner import Learner, Task, as_number
from tally_agents.errors import TallyError, users_code
from tally_agents.storage.learner_state import as_arrays, as_tree
from tally_agents.storage.progress_log import COLUMNS
from tally_agents.user_code import declares_whole_number, imported, require_arguments
from tally_env.core.types import Array

REQUIRED_METHODS = {"update": ("progress",), "state": (), "restore": ("state",)}  # with their arguments


class CustomAlgorithm(TorchAlgorithm):
    """Trains with a user's learner. Its class is imported only to train, since playing needs only the network."""

    obeys_masks = False  # a user's learner might not
    can_play_every_seat = True

    @property
    def samples_by_default(self) -> bool:
        """False, since the network's outputs may be action values rather than logits."""
        return False

    def loss_has_diverged(self, statistics: Mapping[str, float]) -> bool:
        """Return False, since we do not know the units of a user's loss."""
        return False

    def takes_whole_number(self, argument: str) -> bool | None:
        return declares_whole_number(imported(self.config.algorithm), argument)

    def check_new_run(self) -> None:
        self._learner_class()
        super().check_new_run()

    def _learner_class(self) -> Any:
        """Import the user's class, and check that its constructor takes the task and `algorithm_args`."""
        learner_class = imported(self.config.algorithm)
        require_arguments(self.config.algorithm, learner_class, "task", **self.config.algorithm_args)
        return learner_class

    def learner(self, task: Task) -> Learner:
        name = f"the learner {self.config.algorithm}"
        learner_class = self._learner_class()
        with users_code(name):
            learner = learner_class(task, **self.config.algorithm_args)
        return CheckedLearner(name, learner)


class CheckedLearner:
    """Wraps a user's learner.

    A learner that could not be run or saved is refused before training starts. A statistic that cannot be logged only
    causes a warning, so that it does not end a run.
    """

    def __init__(self, name: str, learner: Any) -> None:
        self.name = name
        self.learner = learner
        for method, arguments in REQUIRED_METHODS.items():
            if not callable(getattr(learner, method, None)):
                raise TallyError(f"{name} needs a method {method}({', '.join(arguments)})")
            require_arguments(f"{name}'s {method}", getattr(learner, method), *arguments)
        columns = getattr(learner, "statistics", None) or ()
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            raise TallyError(f"the statistics of {name} must be a list of names, such as ('loss',)")
        self.statistics: Sequence[str] = [str(column) for column in columns]
        for column in set(self.statistics) & set(COLUMNS):
            raise TallyError(f"{name} cannot have a statistic named {column!r}: the log has that column already")
        self.state()  # fails now, not at the first checkpoint, if the state cannot be saved

    def update(self, progress: float) -> Mapping[str, float]:
        with users_code(self.name):
            result = self.learner.update(progress)
        if isinstance(result, Mapping):
            return self._loggable(result)
        if result is not None:
            message = f"{self.name} returned a {type(result).__name__}, not a dict, so it is not logged"
            warnings.warn(message, stacklevel=1)
        return {}

    def _loggable(self, returned: Mapping[Any, Any]) -> dict[str, float]:
        """Keep the statistics that the log can hold, and warn about the others. A value of None is skipped."""
        statistics = {}
        for key, value in returned.items():
            number = as_number(value)
            if number is not None and key not in COLUMNS:
                statistics[str(key)] = number
            elif value is not None:
                reason = "the log has that column already" if key in COLUMNS else "it is not a single number"
                warnings.warn(f"the statistic {key!r} of {self.name} is not logged: {reason}", stacklevel=1)
        return statistics

    def state(self) -> Mapping[str, Array]:
        with users_code(self.name):
            state = self.learner.state()
        return as_arrays(state, f"the state of {self.name}")

    def restore(self, state: Mapping[str, Array]) -> None:
        tree = as_tree(state)
        with users_code(self.name):
            self.learner.restore(tree)
