"""Our PPO's steps a second beside stock MaskablePPO's, and in self-play."""

import time

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from tally_agents.api.configs import load_config
from tally_agents.api.loading import NO_TRUST
from tally_agents.api.plans import plan_of
from tally_agents.training.trainer import Trainer
from timing import main, one_core, rate

# Stable-Baselines3's default network, with the same settings on both sides.
ENVS, SETTINGS = 256, {"n_steps": 16, "batch_size": 1024, "n_epochs": 2}


def ppo(game: str) -> dict[str, float]:
    """Steps of rollout and update a CPU-second."""
    one_core()
    torch.set_num_threads(1)
    policy = {"kind": "mlp", "layers": [64, 64], "activation": "tanh"}
    config = load_config({"game": game, "device": "cpu", "n_envs": ENVS, "policy": policy, "ppo": SETTINGS})
    ours = Trainer(plan_of(config, NO_TRUST), None, seed=0)
    envs = DummyVecEnv([lambda: gym.make(ours.game.env_id)] * ENVS)
    stock = MaskablePPO("MlpPolicy", envs, **SETTINGS, seed=0, device="cpu")
    rollout = ENVS * SETTINGS["n_steps"]
    return {
        "ours": rate(lambda: ours.update() and rollout),
        "stock": rate(lambda: stock.learn(rollout, reset_num_timesteps=False) and rollout),
    }


def self_play() -> float:
    """Steps a second by the wall clock, with the config's own threads."""
    config = load_config("tens", {"device": "cpu"})
    torch.set_num_threads(config.threads)
    trainer = Trainer(plan_of(config, NO_TRUST), None, seed=0)
    return rate(lambda: trainer.update() and config.n_envs * config.ppo.n_steps, time.perf_counter)


if __name__ == "__main__":
    main(ppo, self_play)
