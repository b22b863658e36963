"""The state of a training run: a model, its games, and how both go into a checkpoint and come out again."""

from pathlib import Path

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from tally_agents.checkpoints import Checkpoint, save_checkpoint
from tally_agents.config import Config
from tally_agents.errors import TallyError, first_line
from tally_agents.evaluation.evaluate import validation_score
from tally_agents.evaluation.statistics import Estimate
from tally_agents.games import GAMES
from tally_agents.ppo.agent import as_agent, load_weights, policy_recipe, weights_of
from tally_agents.ppo.algorithm import BatchPPO
from tally_agents.ppo.pool import Pool
from tally_agents.ppo.vec_env import BatchVecEnv, make_vec_env
from tally_agents.runs import VALIDATION_SEED, training_seed
from tally_env.memory import require_memory

SB3_SETTINGS = {
    "n_steps",
    "batch_size",
    "n_epochs",
    "gamma",
    "gae_lambda",
    "clip_range",
    "vf_coef",
    "max_grad_norm",
    "reward_scale",
}


def checked_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise TallyError(f"device {name!r} cannot be used ({first_line(error)[:80]}); try 'cpu' or 'auto'") from None
    return torch.device(name)


class Learner:
    def __init__(self, config: Config, checkpoint: Checkpoint | None = None) -> None:
        self.config, ppo = config, config.ppo
        timesteps = checkpoint.header.timesteps if checkpoint else 0
        self.seconds = checkpoint.header.seconds if checkpoint else 0.0
        self.best = checkpoint.header.best if checkpoint else None
        seed = training_seed(config.seed, timesteps)
        self.pool = Pool(config, config.self_play, seed) if config.self_play else None
        env_id = GAMES[config.game].env_id
        self.env = BatchVecEnv(self.pool.batch) if self.pool else make_vec_env(env_id, config.n_envs, **config.env)
        step_bytes = 4 * self.env.batch.observation_space.shape[0] + 2 * getattr(self.env.action_space, "n", 0) + 64
        require_memory("a rollout of n_envs * ppo.n_steps", config.n_envs * ppo.n_steps * int(step_bytes))
        kind, arguments = policy_recipe(config)
        self.model = BatchPPO(
            kind,
            self.env,
            learning_rate=lambda left: ppo.final_learning_rate + left * (ppo.learning_rate - ppo.final_learning_rate),
            policy_kwargs=arguments | {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            seed=int(np.random.SeedSequence(seed).generate_state(1)[0]),
            device=checked_device(config.device),
            **ppo.model_dump(include=SB3_SETTINGS),
        )
        self.model.set_logger(Logger(None, []))
        self.model.num_timesteps = timesteps
        self.env.seed(seed)
        if checkpoint:
            self._restore(checkpoint)

    @property
    def timesteps(self) -> int:
        return self.model.num_timesteps

    def iterate(self) -> dict[str, float]:
        """One rollout and one update. Returns their statistics."""
        ppo, total = self.config.ppo, self.config.total_timesteps
        self.model.ent_coef = ppo.ent_coef + self.timesteps / total * (ppo.final_ent_coef - ppo.ent_coef)
        if self.pool:
            self.pool.prepare(self.model.policy, self.timesteps)
        statistics = self.model.iterate(total)
        if not np.isfinite(statistics["loss"]):
            raise TallyError(f"training diverged after {self.timesteps:,} steps; try a lower ppo.learning_rate")
        return statistics

    def evaluate(self) -> Estimate:
        """The policy's result on the validation deals, which are the same for every run and never trained on."""
        config = self.config
        agent = as_agent(self.model.policy, config, config.env)
        return validation_score(agent, GAMES[config.game], config.env, config.evaluation.games, VALIDATION_SEED)

    def save(self, path: Path, resumable: bool) -> None:
        sections = {"policy": weights_of(self.model.policy)}
        if resumable:
            state = self.model.policy.optimizer.state_dict()["state"]
            sections["optimizer"] = {f"{i}/{key}": state[i][key].cpu().numpy() for i in state for key in state[i]}
            sections["pool"] = self.pool.tensors() if self.pool else {}
        save_checkpoint(
            path, sections, config=self.config, timesteps=self.timesteps, seconds=self.seconds, best=self.best
        )

    def _restore(self, checkpoint: Checkpoint) -> None:
        policy, stored = self.model.policy, checkpoint.section("optimizer")
        load_weights(policy, checkpoint.section("policy"), checkpoint.path)
        if not self.timesteps:
            return
        if self.pool:
            self.pool.restore(checkpoint)
        state = {}
        for i, parameter in enumerate(policy.parameters()):
            shapes = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
            if any(np.shape(stored.get(f"{i}/{key}", [[[]]])) != shape for key, shape in shapes.items()):
                raise TallyError(f"{checkpoint.path} cannot be resumed: it lacks the optimiser's state")
            state[i] = {key: torch.tensor(stored[f"{i}/{key}"]) for key in shapes}
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": state})
