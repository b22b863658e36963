"""PPO in plain PyTorch on `gym.make_vec`, with no RL library. Argument: training steps."""

import sys

import gymnasium as gym
import torch
from torch import nn

import tally_agents

STEPS, ENVS, HORIZON, LAMBDA = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, 512, 16, 0.7
envs = gym.make_vec("tally_env:TallyFifteen-v0", num_envs=ENVS)
torch.manual_seed(0)
actor, critic = (nn.Sequential(nn.Linear(21, 128), nn.ReLU(), nn.Linear(128, outputs)) for outputs in (115, 1))
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], 3e-3)


def policy(observations, masks):
    return torch.distributions.Categorical(logits=actor(observations).masked_fill(masks == 0, -30), validate_args=False)


class Agent:
    def act(self, observations, masks):
        return actor(torch.as_tensor(observations)).masked_fill(torch.as_tensor(masks) == 0, -1e9).argmax(1).numpy()


observations, info = envs.reset(seed=1)
for _ in range(max(1, STEPS // (ENVS * HORIZON))):
    with torch.no_grad():
        steps = []
        for _ in range(HORIZON):
            seen, masks = torch.as_tensor(observations), torch.as_tensor(info["action_mask"])
            actions = (distribution := policy(seen, masks)).sample()
            observations, rewards, done, _, info = envs.step(actions.numpy())
            outcome = torch.as_tensor(rewards / 100).float(), torch.as_tensor(~done)
            steps.append((seen, masks, actions, distribution.log_prob(actions), *outcome))
        seen, masks, actions, log_probs, rewards, alive = map(torch.stack, zip(*steps, strict=True))
        values = critic(torch.cat([seen, torch.as_tensor(observations)[None]]))[..., 0]
        advantages = rewards + alive * values[1:] - values[:-1]
        for t in reversed(range(HORIZON - 1)):
            advantages[t] += LAMBDA * alive[t] * advantages[t + 1]
    # A finished row spends one step dealing its next game. Its mask is empty, and there is nothing to learn from it.
    real = masks.any(2)
    data = [array[real] for array in (seen, masks, actions, log_probs, advantages, advantages + values[:-1])]
    for rows in torch.cat([torch.randperm(len(data[0])) for _ in range(2)]).chunk(16):
        seen, masks, actions, log_probs, advantages, returns = (array[rows] for array in data)
        distribution, advantages = policy(seen, masks), (advantages - advantages.mean()) / advantages.std()
        ratio = (distribution.log_prob(actions) - log_probs).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages) + 0.03 * distribution.entropy()
        optimizer.zero_grad()
        (0.5 * (critic(seen)[:, 0] - returns).square() - gain).mean().backward()
        optimizer.step()
print(tally_agents.evaluate(Agent(), games=2000))
