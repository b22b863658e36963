"""Agents, training and evaluation for the games in `tally_env`.

Each public name imports its module when it is first used, so importing this package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tally_agents.errors import TallyError, require_extra

if TYPE_CHECKING:
    from tally_agents.api.collection import collect
    from tally_agents.api.comparison import compare
    from tally_agents.api.evaluation import evaluate
    from tally_agents.api.exploit import exploit
    from tally_agents.api.language_models import regret_reward, text_agent, text_dataset, with_regret
    from tally_agents.api.loading import load
    from tally_agents.api.solver import action_values, grade, reference_positions, solve
    from tally_agents.api.training import train
    from tally_agents.sb3.make_vec_env import make_vec_env
    from tally_env.core.types import Agent

__all__ = [
    "Agent",
    "TallyError",
    "action_values",
    "collect",
    "compare",
    "evaluate",
    "exploit",
    "grade",
    "load",
    "make_vec_env",
    "reference_positions",
    "regret_reward",
    "solve",
    "text_agent",
    "text_dataset",
    "train",
    "with_regret",
]

_MODULE_OF = {
    "Agent": "tally_env.core.types",
    "action_values": "tally_agents.api.solver",
    "collect": "tally_agents.api.collection",
    "compare": "tally_agents.api.comparison",
    "evaluate": "tally_agents.api.evaluation",
    "exploit": "tally_agents.api.exploit",
    "grade": "tally_agents.api.solver",
    "load": "tally_agents.api.loading",
    "make_vec_env": "tally_agents.sb3.make_vec_env",
    "reference_positions": "tally_agents.api.solver",
    "regret_reward": "tally_agents.api.language_models",
    "solve": "tally_agents.api.solver",
    "text_agent": "tally_agents.api.language_models",
    "text_dataset": "tally_agents.api.language_models",
    "train": "tally_agents.api.training",
    "with_regret": "tally_agents.api.language_models",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'tally_agents' has no attribute {name!r}")
    if name == "make_vec_env":
        require_extra("train", f"tally_agents.{name}")
    return getattr(import_module(_MODULE_OF[name]), name)
