"""Agents, training and evaluation for the games in `tally_env`. Each name loads its module on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tally_agents.errors import TallyError, require_extra

if TYPE_CHECKING:
    from tally_agents.agent import Agent
    from tally_agents.evaluation.evaluate import evaluate
    from tally_agents.evaluation.grade import grade
    from tally_agents.fifteen.solver.solution import solve
    from tally_agents.loading import load
    from tally_agents.ppo.trainer import train
    from tally_agents.ppo.vec_env import make_vec_env

__all__ = ["Agent", "TallyError", "evaluate", "grade", "load", "make_vec_env", "solve", "train"]

_HOMES = {
    "Agent": "agent",
    "evaluate": "evaluation.evaluate",
    "grade": "evaluation.grade",
    "load": "loading",
    "solve": "fifteen.solver.solution",
    "make_vec_env": "ppo.vec_env",
    "train": "ppo.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tally_agents' has no attribute {name!r}")
    if _HOMES[name].startswith("ppo."):
        require_extra("train", f"tally_agents.{name}")
    return getattr(import_module(f"tally_agents.{_HOMES[name]}"), name)
