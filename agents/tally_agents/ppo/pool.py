"""The opponents in self-play: the current policy, frozen snapshots of it, and heuristics."""

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from tally_agents.checkpoints import Checkpoint
from tally_agents.config import Config, SelfPlay
from tally_agents.games import TENS
from tally_agents.ppo.agent import PolicyAgent, blank_policy, load_weights, weights_of
from tally_agents.tens.self_play import SelfPlayBatch
from tally_env.jit import Array
from tally_env.tens.opponents import BUILT_IN


class Pool:
    """One snapshot, drawn anew for each rollout, fills all the snapshots' seats, so they cost one forward pass."""

    def __init__(self, config: Config, settings: SelfPlay, seed: int) -> None:
        self.settings, self.rng = settings, np.random.default_rng([seed, 1])
        self.current, self.past = PolicyAgent(blank_policy(config)), PolicyAgent(blank_policy(config))
        self.snapshots: dict[int, dict[str, Array]] = {}  # weights, by the steps trained
        players = {"current": self.current, "snapshots": self.past} | {name: name for name in BUILT_IN}
        opponents = [
            (players.get(name) or TENS.heuristics[name](seed=seed), share) for name, share in settings.opponents.items()
        ]
        self.batch = SelfPlayBatch(config.n_envs, settings.table_sizes, opponents, seed, **config.env)

    def prepare(self, policy: MaskableActorCriticPolicy, timesteps: int) -> None:
        """Get ready for a rollout."""
        self.current.policy = policy
        if not self.snapshots or timesteps - max(self.snapshots) >= self.settings.snapshot_every:
            self.snapshots[timesteps] = weights_of(policy)
            self.snapshots = dict(sorted(self.snapshots.items())[-self.settings.pool_size :])
        load_weights(self.past.policy.to(policy.device), self.snapshots[self.rng.choice(list(self.snapshots))], "pool")

    def tensors(self) -> dict[str, Array]:
        return {f"{age}/{key}": value for age, weights in self.snapshots.items() for key, value in weights.items()}

    def restore(self, checkpoint: Checkpoint) -> None:
        for age in sorted({int(key.partition("/")[0]) for key in checkpoint.section("pool")}):
            self.snapshots[age] = checkpoint.section(f"pool/{age}")
            load_weights(self.past.policy, self.snapshots[age], checkpoint.path)
