"""A sweep from start to finish: search, then give the best settings fresh seeds, then rank them."""

from pathlib import Path

from tally_agents.api.loading import Trust
from tally_agents.api.plans import plan_of
from tally_agents.errors import TallyError
from tally_agents.evaluation.ranking import Ranking
from tally_agents.storage.files import user_path
from tally_agents.storage.runs import claim_folder, last_folder, only_writer, require_empty
from tally_agents.sweep.cluster import connected
from tally_agents.sweep.settings import load_settings
from tally_agents.sweep.state import State, Trial, read_state
from tally_agents.sweep.summary import summarise


def run_sweep(source: str, out: Path | None, address: str | None, resume: bool, trust: Trust) -> tuple[Path, Ranking]:
    """Returns the sweep's folder too, which by default is a new one under sweeps/."""
    settings, bases = load_settings(source, trust)
    plan_of(base := next(bases), trust)  # whatever it names must be found, and allowed, before Ray starts
    trust = trust._replace(allow_import=True)  # the trials' own folders name only what the config does
    default_folder = last_folder if resume else claim_folder
    folder = (default_folder("sweeps", Path(source).stem) if out is None else user_path(out)).absolute()
    if (folder / "sweep.json").exists() and not resume:
        raise TallyError(f"{folder} already holds a sweep: add --resume to go on, or choose another --out")
    state = read_state(folder) if resume else State(version=1, settings=settings, base=base)
    if not resume:
        require_empty(folder)
    elif state.settings != settings or (state.base != base and state.base not in bases):
        raise TallyError(f"cannot resume {folder}: {source} or its base config has changed")
    with only_writer(folder), connected(address):
        from tally_agents.sweep import tuning

        state.save(folder)
        if not state.seeds:
            if settings.space:
                tuning.run_search(state, folder, trust)
            state.seeds.extend(_seed_trials(state))
        tuning.run_seeds(state, folder, trust)
    return folder, summarise(state, folder, trust)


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
