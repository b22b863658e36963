"""RLlib's PPO with action masks on Tens, against greedy. Needs: pip install 'ray[rllib]'. Argument: training steps."""

import sys

import gymnasium as gym
import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from tally_agents.sweep.cluster import connected

ACTIONS = 1035


class MaskInObservation(gym.ObservationWrapper):
    """RLlib's modules see only observations, so append the mask to each."""

    def __init__(self, config=None):
        super().__init__(gym.make("tally_env:Tens-v1", num_players=2, rounds=1, reward="margin"))
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (self.env.observation_space.shape[0] + ACTIONS,))

    def observation(self, observation):
        return np.append(observation, self.unwrapped.action_masks())


class MaskedModule(DefaultPPOTorchRLModule):
    def _forward(self, batch, **kwargs):
        return self._masked(super()._forward(batch, **kwargs), batch)

    def _forward_train(self, batch, **kwargs):
        return self._masked(super()._forward_train(batch, **kwargs), batch)

    @staticmethod
    def _masked(outputs, batch):
        logits = torch.where(batch["obs"][:, -ACTIONS:] > 0, outputs["action_dist_inputs"], -30.0)
        return outputs | {"action_dist_inputs": logits}


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
batch_size = min(steps, 2048)
config = (
    PPOConfig()
    .environment(MaskInObservation)
    .env_runners(num_env_runners=0)
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config={"fcnet_hiddens": [128]}))
    .training(train_batch_size_per_learner=batch_size, minibatch_size=256, num_epochs=4, lr=1e-3, gamma=1.0)
    .debugging(seed=0)
)
with connected():  # ray.init(), on loopback and with Ray's usage reports and cloud probes off
    algorithm = config.build_algo()
    for _ in range(steps // batch_size):
        print(f"margin a round: {algorithm.train()['env_runners']['episode_return_mean']:.1f}")
    algorithm.stop()
