"""A sweep from start to finish: search, then give the best settings fresh seeds, then rank them."""

from itertools import chain
from pathlib import Path

from tally_agents.api.loading import Trust
from tally_agents.api.plans import plan_of
from tally_agents.errors import TallyError
from tally_agents.evaluation.ranking import Ranking
from tally_agents.storage.files import user_path
from tally_agents.storage.runs import claim_folder, last_folder, only_writer, require_empty
from tally_agents.storage.settings import spelt_in
from tally_agents.sweep.cluster import connected
from tally_agents.sweep.settings import load_settings
from tally_agents.sweep.state import State, Trial, read_state
from tally_agents.sweep.summary import summarise


def run_sweep(source: str, out: Path | None, address: str | None, resume: bool, trust: Trust) -> tuple[Path, Ranking]:
    """Returns the sweep's folder too, which by default is a new one under sweeps/."""
    settings, bases = load_settings(source, trust)
    plan_of(base := next(bases), trust)  # whatever it names must be found, and allowed, before Ray starts
    choices = (choice for dimension in settings.space.values() for choice in dimension.choices)
    trust = trust.with_own([*base.names(), *spelt_in(list(choices))])
    default_folder = last_folder if resume else claim_folder
    folder = (default_folder("sweeps", Path(source).stem) if out is None else user_path(out)).absolute()
    _require_startable(folder, resume)
    with only_writer(folder):
        _require_startable(folder, resume)  # another sweep may have begun here in the meantime
        state = read_state(folder) if resume else State(version=1, settings=settings, base=base)
        editions = (edition.with_arguments_of(state.base) for edition in chain([base], bases))
        if state.settings != settings or state.base not in editions:
            raise TallyError(f"cannot resume {folder}: {source} or its base config has changed")
        state = state.model_copy(update={"settings": settings})  # only the file says which choices were in quotes
        _run_trials(state, folder, address, trust)
        return folder, summarise(state, folder, trust)


def _require_startable(folder: Path, resume: bool) -> None:
    if (folder / "sweep.json").exists() != resume:
        advice = "add --resume to go on, or choose another --out"
        raise TallyError(
            f"{folder} holds no sweep to resume" if resume else f"{folder} already holds a sweep: {advice}"
        )
    if not resume:
        require_empty(folder)


def _run_trials(state: State, folder: Path, address: str | None, trust: Trust) -> None:
    with connected(address):
        from tally_agents.sweep import tuning

        state.save(folder)
        if not state.seeds:
            if state.settings.space:
                tuning.run_search(state, folder, trust)
            state.seeds.extend(_seed_trials(state))
        tuning.run_seeds(state, folder, trust)


def _seed_trials(state: State) -> list[Trial]:
    """The search's own seed is not among them: the finalists were chosen partly for their luck with it."""
    scored = [trial for trial in state.search if trial.score is not None]
    scored.sort(key=lambda trial: (trial.status != "finished", -(trial.score or 0)))
    finalists: dict[str, dict[str, float]] = {}
    for trial in scored:
        if len(finalists) < state.settings.finalists and trial.point not in finalists.values():
            finalists[trial.name] = trial.point
    return [
        Trial(name=f"{name}-seed-{seed}", setting=name, point=point, seed=seed)
        for seed in range(state.base.seed + 1, state.base.seed + 1 + state.settings.seeds)
        for name, point in (finalists or {"base": {}}).items()
    ]
