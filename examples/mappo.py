"""MAPPO in Tens: one policy plays every seat, and a central critic that sees every hand judges its moves.

The loss also has a KL term towards an earlier policy, as in magnetic mirror descent (Sokota and others, 2023).
"""

import copy
import sys

import torch
from torch import nn
from torch.distributions import Categorical

import tally_agents

STEPS, MINIBATCHES, GAE_LAMBDA, CLIP_RANGE, REWARD_SCALE = 32, 16, 0.8, 0.2, 0.01
UPDATES_PER_ANCHOR = 10  # how often the earlier policy is replaced by the present one


class MAPPO:
    def __init__(self, task, learning_rate=1e-3, kl_coef=0.05):
        self.policy, self.episodes, self.kl_coef = task.network, task.episodes, kl_coef
        self.earlier = copy.deepcopy(self.policy)
        state_size, seats = self.episodes.states().shape[1], self.episodes.batch.players
        self.critic = nn.Sequential(nn.Linear(state_size, 128), nn.ReLU(), nn.Linear(128, seats))  # a value a seat
        self.optimizer = torch.optim.Adam([*self.policy.parameters(), *self.critic.parameters()], learning_rate)
        self.parts = {"earlier": self.earlier, "critic": self.critic, "optimizer": self.optimizer}
        self.updates = 0

    @torch.no_grad()
    def play_step(self):
        observations, masks = torch.tensor(self.episodes.observations), torch.tensor(self.episodes.masks())
        states, seats = torch.tensor(self.episodes.states()), torch.tensor(self.episodes.seats)
        policy = Categorical(logits=self.policy(observations, masks)[0])  # the policy sees one seat's view alone
        actions = policy.sample()
        _, rewards, terminated, truncated, _ = self.episodes.step(actions.numpy()).frame
        outcome = states.new_tensor(REWARD_SCALE * rewards), states.new_tensor(~(terminated | truncated))
        return observations, masks, states, seats, actions, policy.log_prob(actions), *outcome

    @torch.no_grad()
    def advantages_and_returns(self, states, rewards, continues):
        """GAE for every seat at every step, so that a reward on another seat's turn reaches a seat's own moves."""
        values = self.critic(states)  # (steps, games, seats), like the rewards
        advantages = torch.zeros_like(values)
        next_values, next_advantages = self.critic(torch.tensor(self.episodes.states())), 0
        for step in reversed(range(STEPS)):
            future = continues[step, :, None] * (next_values + GAE_LAMBDA * next_advantages)
            advantages[step] = rewards[step] + future - values[step]
            next_values, next_advantages = values[step], advantages[step]
        return advantages, advantages + values

    def update(self, progress):
        steps = [self.play_step() for _ in range(STEPS)]
        observations, masks, states, seats, actions, log_probs, *outcome = map(torch.stack, zip(*steps, strict=True))
        advantages, returns = self.advantages_and_returns(states, *outcome)
        advantages = advantages.gather(2, seats[..., None]).squeeze(2)  # those of the seat that moved
        advantages = (advantages - advantages.mean()) / advantages.std()
        samples = [x.flatten(0, 1) for x in (observations, masks, states, actions, log_probs, advantages, returns)]
        for rows in torch.randperm(actions.numel()).chunk(MINIBATCHES):
            statistics = self.gradient_step(*(tensor[rows] for tensor in samples))
        self.updates += 1
        if self.updates % UPDATES_PER_ANCHOR == 0:
            self.earlier.load_state_dict(self.policy.state_dict())
        return statistics

    def gradient_step(self, observations, masks, states, actions, log_probs, advantages, returns):
        policy = Categorical(logits=self.policy(observations, masks)[0])
        with torch.no_grad():
            earlier = Categorical(logits=self.earlier(observations, masks)[0])
        ratios = (policy.log_prob(actions) - log_probs).exp()
        clipped = ratios.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
        policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
        kl = (policy.probs * (policy.logits - earlier.logits)).sum(1).mean()
        critic_loss = (self.critic(states) - returns).square().mean()
        self.optimizer.zero_grad()
        (policy_loss + self.kl_coef * kl + critic_loss).backward()
        self.optimizer.step()
        return {"kl": kl.item(), "critic_loss": critic_loss.item()}

    def state(self):
        return {name: part.state_dict() for name, part in self.parts.items()} | {"updates": self.updates}

    def restore(self, state):
        self.updates = state["updates"]
        for name, part in self.parts.items():
            part.load_state_dict(state[name])


if __name__ == "__main__":
    config = {"game": "tens", "env": {"num_players": 2}, "n_envs": 128, "algorithm": "mappo:MAPPO"}
    config["self_play"] = {"seats": "all", "opponents": {"current": 1}, "table_sizes": [2], "shaping": False}
    config["policy"] = {"kind": "cards", "layers": [32]}
    config["evaluation"] = {"against": "random", "games": 200}
    run = tally_agents.train(config | {"total_timesteps": sys.argv[1] if sys.argv[1:] else 100_000})
    print(tally_agents.evaluate(run, against="random", baseline="none", games=400))
