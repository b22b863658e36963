"""The state of a run: a network, its learner and its games, and how they go into a checkpoint and come out again."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from tally_agents.compiled.threads import allowing_threads
from tally_agents.core.agents import NamedAgent
from tally_agents.envs.seeds import VALIDATION_SEED, training_seed
from tally_agents.envs.training_episodes import TrainingEpisodes
from tally_agents.errors import TallyError, is_from_users_code, option
from tally_agents.storage.checkpoints import Checkpoint, checkpoint_bytes, read_checkpoint
from tally_agents.training.opponent_pool import OpponentPool
from tally_agents.training.plan import Plan
from tally_env.core.batch import Batch
from tally_env.core.players import Abilities
from tally_env.core.types import Agent

SOURCE = "the run"  # names the weights in any error


@contextmanager
def seeded_trainer(plan: Plan, checkpoint: Checkpoint | None = None) -> Iterator["Trainer"]:
    """Seed the global random generators and limit the threads, then yield a trainer.

    Learners draw from the global generators, as those of Stable-Baselines3 do. A resumed run gets a new seed, so that
    it does not repeat the games that it has trained on.
    """
    config = plan.algorithm.config
    seed = training_seed(config.seed, checkpoint.header.timesteps if checkpoint else 0)
    seed_32_bits = int(np.random.SeedSequence(seed).generate_state(1)[0])  # NumPy's global generator takes no more
    with plan.algorithm.running(seed_32_bits), allowing_threads(config.threads):
        random.seed(seed_32_bits)
        np.random.seed(seed_32_bits)  # noqa: NPY002
        trainer = Trainer(plan, checkpoint, seed)
        try:
            yield trainer
        finally:
            if isinstance(trainer.episodes, TrainingEpisodes):
                trainer.episodes.close()


class Trainer:
    """Updates and evaluates a network, and turns it into checkpoints. It writes no file itself.

    Attributes:
        timesteps: The steps trained so far, including those before a resume.
        seconds: The time that those steps took.
        best: The best `eval_mean` so far, or None before the first evaluation.
        evaluation: The log's evaluation columns for the present weights. It is empty if they have not been evaluated.
        episodes: Counts the steps and episodes that the learner has played since this trainer was built.
        pool: The opponents in self-play, or None without self-play.
        columns: The log's columns that follow the usual ones.
    """

    def __init__(self, plan: Plan, checkpoint: Checkpoint | None, seed: int) -> None:
        self.algorithm = plan.algorithm
        self.config = plan.algorithm.config
        self.game = plan.algorithm.game
        self.seed = seed
        self.evaluator = plan.evaluator
        self.evaluator.require_memory(self.config.evaluation.games)

        self.timesteps = checkpoint.header.timesteps if checkpoint else 0
        self.seconds = checkpoint.header.seconds if checkpoint else 0.0
        self.best = checkpoint.header.best if checkpoint else None
        self.evaluation = checkpoint.header.evaluation if checkpoint else {}

        self.network = self.algorithm.network()
        if checkpoint:
            self.network.load_weights(checkpoint.section("policy"), checkpoint.path)
        elif plan.init:
            self.algorithm.start_from(self.network, plan.init.weights, plan.init.design, plan.init.source)
        self._player = self.algorithm.player(self.network.weights(), SOURCE)
        try:
            needs_past = Abilities.of(self.agent()).needs_past
        except TallyError as error:
            raise TallyError(f"this policy could not be evaluated: it {error}") from None
        # Diagnostics show positions without their history, so they do not suit an agent that needs it.
        self.diagnostics = {} if needs_past else self.game.scoring.diagnostics

        self.pool: OpponentPool | None = None
        engine = self._set_up_games(plan, checkpoint)
        self.learner, self.episodes = self.algorithm.start(self.network, engine, seed)
        self.columns = [*self.learner.statistics, *self.diagnostics]
        if checkpoint and self.timesteps:
            self._restore_learner(checkpoint)

    def _set_up_games(self, plan: Plan, checkpoint: Checkpoint | None) -> Callable[[], Batch]:
        """Build the pool of opponents if the run has self-play. Returns the function that makes the training batch."""
        settings = self.config.self_play
        training = self.game.training
        if not settings or not training.self_play:
            return partial(training.engine, self.config.n_envs)
        self.pool = OpponentPool(settings, self.algorithm, self.network, self.seed)
        if checkpoint:
            self.pool.restore(checkpoint)
        self.pool.prepare(self.timesteps)  # an opponent may have the first move
        return partial(training.self_play.engine, self.config.n_envs, settings, self.pool.opponents(plan.opponents))

    def update(self) -> dict[str, float]:
        """Let the learner play some steps and learn from them. Returns the statistics for the log."""
        if self.pool and self.episodes.steps:  # the pool was prepared for the first update when it was built
            self.pool.prepare(self.timesteps)
        steps_before = self.episodes.steps
        finished_before = self.episodes.finished
        return_before = self.episodes.total_return

        statistics = dict(self.learner.update(self.timesteps / self.config.total_timesteps))

        if self.episodes.steps == steps_before:
            raise TallyError(f"an update of {self.config.algorithm} played no step: it must call task.episodes.step")
        self.timesteps += self.episodes.steps - steps_before
        self.evaluation = {}
        if self.network.has_diverged() or self.algorithm.loss_has_diverged(statistics):
            advice = f"to go on from the last checkpoint, lower the learning rate and add {option('resume', True)}"
            raise TallyError(f"training diverged after {self.timesteps:,} steps; {advice}")
        if finished := self.episodes.finished - finished_before:
            statistics["train_return"] = (self.episodes.total_return - return_before) / finished
        return statistics

    def agent(self) -> Agent:
        """Return an agent that plays the network as it now is, and as `tally evaluate` would play it."""
        weights = self.network.weights()
        samples = self.algorithm.samples_by_default
        if samples:  # a new player, so that an evaluation's draws do not depend on the evaluations before it
            self._player = self.algorithm.player(weights, SOURCE, sampling_seed=0)
        else:
            self._player.load_weights(weights, SOURCE)
        return self.game.policies.adapted(self._player, self.game, samples)

    def evaluate(self) -> dict[str, float]:
        """Evaluate the policy, and return the log's evaluation columns.

        It plays the validation deals, which are the same for every run and are never trained on.
        """
        with self.undisturbed():
            agent = self.agent()
            measure = self.evaluator.measure(agent, self.config.evaluation.games, VALIDATION_SEED)
            diagnostics = {column: compute(NamedAgent("policy", agent)) for column, compute in self.diagnostics.items()}
        row = dict(zip(("eval_mean", "eval_low", "eval_high"), measure.objective, strict=True)) | diagnostics
        row |= {f"eval_{key}": value for key, value in measure.metrics.items()}
        self.evaluation = {key: value for key, value in row.items() if value is not None and math.isfinite(value)}
        return self.evaluation

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """Restore the global random generators after the block, so that what runs in it cannot affect training."""
        python_state = random.getstate()
        numpy_state = np.random.get_state()  # noqa: NPY002
        with self.algorithm.undisturbed():
            yield
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002

    def files(self, path: Path, resumable: bool) -> dict[Path, bytes]:
        """Return a checkpoint's bytes, followed by those of its copies in other formats."""
        return {path: self.checkpoint(resumable)} | self.other_formats(path)

    def other_formats(self, path: Path) -> dict[Path, bytes]:
        """Return the files that go beside a checkpoint of the present weights, such as Stable-Baselines3's zip."""
        return {path.with_suffix(ending): content for ending, content in self.algorithm.copies(self.network).items()}

    def repaired_formats(self, path: Path) -> dict[Path, bytes]:
        """Return new files for those beside a stored checkpoint that are missing or hold other weights than it does."""
        checkpoint = read_checkpoint(path)
        with self.undisturbed():
            copies = self.algorithm.repaired_copies(checkpoint.section("policy"), checkpoint.header.timesteps, path)
        return {path.with_suffix(ending): content for ending, content in copies.items()}

    def checkpoint(self, resumable: bool) -> bytes:
        """Return the content of a checkpoint file. A resumable one also has the learner's state and the snapshots."""
        sections = {"policy": self.network.weights()}
        if resumable:
            sections["optimizer"] = dict(self.learner.state())
            sections["pool"] = self.pool.tensors() if self.pool else {}
        header = {
            "timesteps": self.timesteps,
            "seconds": self.seconds,
            "best": self.best,
            "evaluation": self.evaluation,
        }
        return checkpoint_bytes(sections, self.config, method=self.algorithm.method, **header)

    def _restore_learner(self, checkpoint: Checkpoint) -> None:
        try:
            self.learner.restore(checkpoint.section("optimizer"))
        except TallyError as error:
            if is_from_users_code(error):
                raise
            raise TallyError(f"{checkpoint.path} cannot be resumed: {error}") from error
