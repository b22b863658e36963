"""`python -m tally_agents.ppo.distill OUT` makes the `distilled` agent."""

import typer

from tally_agents.games.fifteen.distillation import distill

__all__ = ["distill"]

if __name__ == "__main__":
    typer.run(distill)
