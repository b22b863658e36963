"""The settings of PPO, which both of its learners honour."""

from typing import Annotated, Any, Literal

from pydantic import Field

from tally_agents.core.config import Config, Count, NotNegative, Positive, Share
from tally_agents.core.schema import Model
from tally_agents.errors import TallyError


class PPOSettings(Model):
    """The section `ppo` of a config. A name that Stable-Baselines3's PPO also has means the same here."""

    n_steps: Count = 16
    batch_size: Annotated[Count, Field(ge=2)] = 1024
    n_epochs: Count = 2
    learning_rate: Positive = 1e-3
    final_learning_rate: NotNegative = 0.0  # the rate moves linearly to this over the run
    gamma: Share = 1.0
    gae_lambda: Share = 0.7
    clip_range: Positive = 0.2
    ent_coef: NotNegative = 0.01
    final_ent_coef: NotNegative = 0.0  # the coefficient moves linearly to this over the run
    vf_coef: NotNegative = 0.5
    max_grad_norm: Positive = 0.5
    reward_scale: Positive = 0.01  # multiplies the rewards, which are in points
    # The gradient steps see only a random sample of the actions whose probability is below this.
    prune_below: Annotated[float, Field(ge=0, le=0.2)] = 0.0
    optimizer: Literal["adam", "muon"] = "adam"
    # `auto` trains an `afterstate` policy inside the engine, unless the device is a GPU. Any other policy is in torch.
    learner: Literal["auto", "torch"] = "auto"


def in_torch(config: Any) -> Config:
    """Return the config with `ppo.learner: torch`. If the user named no learner, that still counts as a default."""
    settings = config.ppo
    changed = PPOSettings.model_construct(settings.model_fields_set, **dict(settings) | {"learner": "torch"})
    return config.model_copy(update={"ppo": changed})


def with_learner_of(stored: Any, config: Any) -> Config:
    """Return a config that goes on with the learner that a stored run began with, since their optimizers differ."""
    if stored.ppo.learner == "auto" and config.ppo.learner == "torch" and config.names_a_gpu:
        raise TallyError("a run of PPO inside the engine cannot move to a GPU: give it as the init of a new run")
    is_unnamed = "learner" not in config.ppo.model_fields_set
    return in_torch(config) if stored.ppo.learner == "torch" and is_unnamed else config
