"""Runs a sweep's trials on Ray Tune: Optuna proposes them and ASHA stops the weak ones early."""

import io
import json
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, TypedDict

import optuna
import ray
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

import tally_agents
from tally_agents.api.comparison import evaluate_run, ranking_evaluator
from tally_agents.api.configs import load_config
from tally_agents.api.trust import Trust
from tally_agents.errors import TallyError, first_line
from tally_agents.storage.runs import Run
from tally_agents.sweep.state import STATE_FILE, State, Trial

RETRIES = 3  # how often a trial is restarted after its worker dies
RANDOM_TRIALS = 5  # how many trials TPE draws at random before it uses their scores
REDUCTION_FACTOR = 2  # at each rung, ASHA keeps the best one in this many trials


class _Job(TypedDict):
    """What a worker needs to run one trial. Ray Tune calls this the trial's config."""

    folder: str  # the trial's run folder
    config: dict[str, Any]  # the training config
    working_folder: str  # where the user started the sweep
    trust: dict[str, Any]  # the fields of a `Trust`
    games: int  # how many held-out games to play after training; 0 for a trial of the search


def _run_trial(job: _Job) -> None:
    """Train one trial on a Ray worker, and report its scores to Tune.

    After a failure, Tune calls this again, and the run resumes from its checkpoint.
    """
    run = Run(Path(job["folder"]))
    config = job["config"]
    sweep_folder = Path(job["folder"]).parents[1]
    if not (sweep_folder / STATE_FILE).exists():
        raise TallyError(f"a worker cannot see {sweep_folder}: --out must be on storage that every node shares")

    if Path(job["working_folder"]).is_dir():  # the config's modules and paths are relative to this folder
        os.chdir(job["working_folder"])

    def report(row: dict[str, float]) -> None:
        # A progress of 1 ends the trial, so it is left for the final report below.
        if row["timesteps"] < config["total_timesteps"]:
            tune.report({"progress": row["timesteps"] / config["total_timesteps"], "score": row["eval_mean"]})

    tally_agents.train(config, run.folder, resume=run.exists(), on_evaluation=report, **job["trust"])
    if not job["games"]:
        tune.report({"progress": 1.0, "score": max(run.curve().values())})
        return
    trust = Trust(**job["trust"])
    result = evaluate_run(run, ranking_evaluator(load_config(config), trust, run.folder), job["games"], trust)
    tune.report({"progress": 1.0, "score": result.score, "figures": json.dumps(result.metrics)})


class _TrialQueue(Searcher):
    """A Tune searcher that hands out the pending and failed trials first, and then new ones.

    It saves the sweep's state whenever a trial starts or ends.

    Args:
        state: The sweep's state.
        folder: The sweep's folder.
        trust: The ways in which stored files may run code.
        trials: The list to work through, which is `state.search` or `state.seeds`.
        propose: Adds a new trial to that list and returns it, or returns None if there are to be no more.
    """

    def __init__(
        self, state: State, folder: Path, trust: Trust, trials: list[Trial], propose: Callable[[], Trial | None]
    ) -> None:
        super().__init__(metric="score", mode="max")
        self.state = state
        self.folder = folder
        self.trust = trust
        self.trials = trials
        self.propose = propose
        self.waiting = [trial for trial in trials if trial.status in ("pending", "failed")]
        self.running: dict[str, Trial] = {}  # by Tune's id

    def suggest(self, trial_id: str) -> Any:
        """Return the next trial's job, or `Searcher.FINISHED` if there is none."""
        trial = self.waiting.pop(0) if self.waiting else self.propose()
        if trial is None:
            return Searcher.FINISHED
        trial.status = "pending"
        self.running[trial_id] = trial
        self.state.save(self.folder)
        is_finalist = self.trials is self.state.seeds
        return _Job(
            folder=str(self.folder / "trials" / trial.name),
            config=self.state.config_to_train(trial).model_dump(),
            working_folder=str(Path.cwd()),
            trust=self.trust._asdict(),
            games=self.state.settings.games if is_finalist else 0,
        )

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """Record how a trial ended, from the last result that it reported."""
        trial = self.running.pop(trial_id)
        if error or not result or "score" not in result:
            trial.status = "failed"
        else:
            trial.status = "finished" if result["progress"] >= 1 else "stopped"
            trial.score = result["score"]
            trial.figures = json.loads(result.get("figures", "{}"))
        self.state.save(self.folder)
        score = "" if error else f", {trial.score or 0:,.1f}"
        print(f"{trial.name}: {trial.status}{score}", file=sys.stderr)

    def save(self, checkpoint_path: str) -> None:
        """Write an empty snapshot. Tune requires the file, but a sweep resumes from `sweep.json` instead."""
        Path(checkpoint_path).touch()


def _optuna_space(state: State, whole_ranges: set[str]) -> dict[str, BaseDistribution]:
    """Return the search space as Optuna's distributions. A choice is represented by its index."""
    space: dict[str, BaseDistribution] = {}
    for key, dimension in state.settings.space.items():
        if dimension.low is None or dimension.high is None:
            space[key] = CategoricalDistribution(range(len(dimension.choices)))
        elif key in whole_ranges:
            space[key] = IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
        else:
            space[key] = FloatDistribution(dimension.low, dimension.high, dimension.log)
    return space


def _propose(state: State, whole_ranges: set[str]) -> Trial | None:
    """Add a search trial that TPE chooses from every score so far, and return it. Return None if there are enough."""
    number = len(state.search)
    if number >= state.settings.trials:
        return None
    space = _optuna_space(state, whole_ranges)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=(state.base.seed + number) % 2**32, n_startup_trials=RANDOM_TRIALS)
    # The study is rebuilt from the state each time, so a resumed sweep needs no storage of Optuna's.
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in state.search:
        with suppress(ValueError):  # release 0.1 drew some points outside their ranges
            if trial.score is not None:
                study.add_trial(optuna.create_trial(params=trial.point, distributions=space, value=trial.score))
    name = f"search-{number:03}"
    state.search.append(Trial(name=name, setting=name, point=study.ask(space).params, seed=state.base.seed))
    return state.search[-1]


def run_search(state: State, folder: Path, trust: Trust, whole_ranges: set[str]) -> None:
    """Run the search's remaining trials. `whole_ranges` has the keys whose ranges are of whole numbers."""
    scheduler = ASHAScheduler(
        time_attr="progress",
        metric="score",
        mode="max",
        max_t=1,
        grace_period=state.settings.grace,
        reduction_factor=REDUCTION_FACTOR,
    )
    queue = _TrialQueue(state, folder, trust, state.search, lambda: _propose(state, whole_ranges))
    _run_queue(queue, num_new_trials=state.settings.trials - len(state.search), scheduler=scheduler)


def run_seeds(state: State, folder: Path, trust: Trust) -> None:
    """Run the finalists' remaining trials. None of them is stopped early."""
    queue = _TrialQueue(state, folder, trust, state.seeds, propose=lambda: None)
    _run_queue(queue, num_new_trials=0, scheduler=None)


def _max_concurrent_trials(resources: dict[str, float]) -> int:
    """Return how many trials fit on the cluster at once, if each needs these resources on a single node."""
    total = 0
    for node in ray.nodes():
        if node["Alive"]:
            total += int(min(node["Resources"].get(name, 0) / amount for name, amount in resources.items() if amount))
    return total


def _run_queue(queue: _TrialQueue, num_new_trials: int, scheduler: ASHAScheduler | None) -> None:
    """Have Tune run the queue's waiting trials and `num_new_trials` more, and wait until they have all ended."""
    num_to_run = len(queue.waiting) + num_new_trials
    if not num_to_run:
        return
    num_when_done = len(queue.trials) + num_new_trials
    resources = {"CPU": queue.state.base.threads, "GPU": queue.state.gpus_per_trial}
    max_concurrent_trials = _max_concurrent_trials(resources)
    if not max_concurrent_trials:
        raise TallyError(f"no node of this Ray cluster has room for a trial, which needs {resources}")
    tuner = tune.Tuner(
        tune.with_resources(_run_trial, resources),
        tune_config=tune.TuneConfig(
            search_alg=queue,
            trial_dirname_creator=lambda trial: trial.trial_id,
            scheduler=scheduler,
            num_samples=num_to_run,
            max_concurrent_trials=max_concurrent_trials,
        ),
        run_config=tune.RunConfig(
            storage_path=str(queue.folder / "ray"), verbose=0, failure_config=tune.FailureConfig(RETRIES)
        ),
    )
    with redirect_stdout(io.StringIO()):  # Tune prints a banner whatever its verbosity
        results = tuner.fit()
    if len(queue.trials) < num_when_done or any(trial.status == "pending" for trial in queue.trials):
        raise KeyboardInterrupt  # trials are left over because Tune caught a Ctrl-C and returned
    if all(trial.status == "failed" for trial in queue.trials):
        cause = getattr(results.errors[0], "cause", results.errors[0])
        raise TallyError(f"every trial failed, the first with: {first_line(cause)}")
