"""The documented address of distillation: `python -m tally_agents.ppo.distill`."""
