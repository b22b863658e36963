"""The opponents in self-play: the current policy, frozen snapshots of it, and any other agents."""

from collections.abc import Mapping

import numpy as np

from tally_agents.core.config import CURRENT, POLICY_OPPONENTS, SNAPSHOTS, SelfPlaySettings
from tally_agents.core.learner import Algorithm, Player, Trainable, Weights
from tally_agents.envs.self_play import OpponentShare, OpponentShares
from tally_agents.storage.checkpoints import Checkpoint
from tally_env.core.seats import Opponent

SOURCE = "the pool"  # names the weights in any error


class OpponentPool:
    """Keeps the snapshots of the policy, and the two agents that play the opponents `current` and `snapshots`.

    Both agents are given new weights before each update. One snapshot is drawn for the update, and it plays every seat
    that has the opponent `snapshots`.
    """

    def __init__(self, settings: SelfPlaySettings, algorithm: Algorithm, network: Trainable, seed: int) -> None:
        self.settings = settings
        self.network = network
        self.rng = np.random.default_rng([seed, 1])  # the 1 sets this stream apart from any other with the same seed
        self.players: dict[str, Player] = {}
        for index, name in enumerate(POLICY_OPPONENTS):
            sampling_seed = seed + index if algorithm.samples_by_default else None
            self.players[name] = algorithm.player(network.weights(), SOURCE, sampling_seed)
        self.snapshots: dict[int, Weights] = {}  # by the number of steps that they were trained for

    def opponents(self, fixed_opponents: Mapping[str, Opponent]) -> OpponentShares:
        """Return every opponent in the settings with its share of the seats, given those that are not the policy."""
        by_name: dict[str, Opponent | None] = {**self.players, **fixed_opponents}
        if self.settings.seats == "all":
            by_name[CURRENT] = None
        return {name: OpponentShare(by_name[name], share) for name, share in self.settings.opponents.items()}

    def prepare(self, timesteps: int) -> None:
        """Get ready for an update: refresh `current`, take a snapshot if one is due, and draw the snapshot to play."""
        weights = self.network.weights()
        self.players[CURRENT].load_weights(weights, SOURCE)
        if not self.snapshots or timesteps - max(self.snapshots) >= self.settings.snapshot_every:
            self.snapshots[timesteps] = weights
            newest = sorted(self.snapshots)[-self.settings.pool_size :]
            self.snapshots = {steps: self.snapshots[steps] for steps in newest}
        drawn = self.rng.choice(list(self.snapshots))
        self.players[SNAPSHOTS].load_weights(self.snapshots[drawn], SOURCE)

    def tensors(self) -> Weights:
        """Return the snapshots as the section `pool` of a checkpoint, with names of the form `STEPS/PARAMETER`."""
        return {
            f"{steps}/{name}": tensor for steps, weights in self.snapshots.items() for name, tensor in weights.items()
        }

    def restore(self, checkpoint: Checkpoint) -> None:
        """Take back the snapshots that a checkpoint holds."""
        for steps in sorted({int(name.partition("/")[0]) for name in checkpoint.section("pool")}):
            self.snapshots[steps] = checkpoint.section(f"pool/{steps}")
            # Loading each snapshot now refuses one that does not fit, before training begins.
            self.players[SNAPSHOTS].load_weights(self.snapshots[steps], checkpoint.path)
