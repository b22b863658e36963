"""The state of a run: a network, its learner and its games, and how they go into a checkpoint and come out again."""

import random
from collections.abc import Callable

import numpy as np
import torch

from tally_agents.core.config import Config
from tally_agents.core.episodes import Episodes
from tally_agents.core.game import Game
from tally_agents.core.learner import Learner, Task
from tally_agents.core.seeds import VALIDATION_SEED, training_seed
from tally_agents.errors import TallyError
from tally_agents.evaluation.scoring import validation_score
from tally_agents.evaluation.statistics import Estimate
from tally_agents.networks.agent import PolicyAgent
from tally_agents.networks.network import checked_device
from tally_agents.storage.checkpoints import Checkpoint, checkpoint_bytes
from tally_agents.training.pool import Pool


class Trainer:
    def __init__(
        self, config: Config, game: Game, algorithm: Callable[[Task], Learner], checkpoint: Checkpoint | None = None
    ) -> None:
        self.config, self.game = config, game
        self.timesteps = checkpoint.header.timesteps if checkpoint else 0
        self.seconds = checkpoint.header.seconds if checkpoint else 0.0
        self.best = checkpoint.header.best if checkpoint else None
        self.seed = training_seed(config.seed, self.timesteps)
        _seed_libraries(self.seed)
        self.network = game.network(config.policy).to(checked_device(config.device))
        if checkpoint:
            self.network.load_weights(checkpoint.section("policy"), checkpoint.path)
        self.pool = None
        if config.self_play:
            self.pool = Pool(config.self_play, self.network, self.seed)
            batch = game.self_play_engine(config.n_envs, config.self_play.table_sizes, self.pool.opponents(), self.seed)
        else:
            batch = game.training_engine(config.n_envs)
        self.episodes = Episodes(batch)
        self.learner = algorithm(Task(config, self.network, self.episodes))
        if checkpoint and self.timesteps:
            self._restore(checkpoint)

    def update(self) -> dict[str, float]:
        """Let the learner play and learn once. Returns statistics."""
        if self.pool:
            self.pool.prepare(self.timesteps)
        if not self.episodes.steps:  # opponents can move first, so the deal has to wait for the pool
            self.episodes.reset(self.seed)
        before, finished_before, return_before = self.episodes.steps, self.episodes.finished, self.episodes.total_return
        statistics = dict(self.learner.update(self.timesteps / self.config.total_timesteps))
        self.timesteps += self.episodes.steps - before
        if not all(weights.isfinite().all() for weights in self.network.parameters()):
            raise TallyError(
                f"training diverged after {self.timesteps:,} steps; lower the learning rate, and add --resume"
            )
        if finished := self.episodes.finished - finished_before:
            statistics["train_return"] = (self.episodes.total_return - return_before) / finished
        return statistics

    def evaluate(self) -> Estimate:
        """The policy's result on the validation deals, which are the same for every run and never trained on."""
        agent = self.game.adapted(PolicyAgent(self.network), self.game)
        return validation_score(agent, self.game, self.config.evaluation.games, VALIDATION_SEED)

    def checkpoint(self, resumable: bool) -> bytes:
        sections = {"policy": self.network.weights()}
        if resumable:
            sections["optimizer"] = dict(self.learner.state())
            sections["pool"] = self.pool.tensors() if self.pool else {}
        return checkpoint_bytes(
            sections, config=self.config, timesteps=self.timesteps, seconds=self.seconds, best=self.best
        )

    def _restore(self, checkpoint: Checkpoint) -> None:
        if self.pool:
            self.pool.restore(checkpoint)
        try:
            self.learner.restore(checkpoint.section("optimizer"))
        except TallyError as error:
            raise TallyError(f"{checkpoint.path} cannot be resumed: {error}") from error


def _seed_libraries(seed: int) -> None:
    """Learners draw from the global generators, as Stable-Baselines3 does."""
    small_seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
    random.seed(small_seed)
    np.random.seed(small_seed)  # noqa: NPY002
    torch.manual_seed(small_seed)
