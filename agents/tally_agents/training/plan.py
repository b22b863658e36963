"""The parts from which the run loop trains. `api.plans` builds them from a config."""

from collections.abc import Mapping
from typing import NamedTuple

from tally_agents.core.learner import Algorithm, Design, Weights
from tally_agents.evaluation.evaluator import Evaluator
from tally_env.core.seats import Opponent


class WarmStart(NamedTuple):
    """The trained network that a config's `init` names."""

    weights: Weights
    design: Design
    source: object  # names the weights in any error
    preprocessing: Mapping[str, object] = {}  # for a design that is only a printout: `normalize` and `frame_stack`


class Plan(NamedTuple):
    """A config, with everything that it names already looked up."""

    algorithm: Algorithm  # it also holds the config and the game
    evaluator: Evaluator
    opponents: Mapping[str, Opponent]  # those in self-play that are not the policy itself
    init: WarmStart | None
    opponent_checksums: dict[str, str]  # of the weights of every trained opponent, by its name
