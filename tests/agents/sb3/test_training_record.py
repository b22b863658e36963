"""A zip that we write plays as its run folder does."""

import json
import shutil
import sys
import zipfile

import pytest
import torch
from sb3_contrib import MaskablePPO

import survey
from helpers import FIXTURES, TINY, same
from tally_agents import TallyError, evaluate, load, make_vec_env, train
from tally_agents.api.export import export
from tally_agents.api.loading import resolve
from tally_agents.sb3.training_record import ATTRIBUTE

BRIEF = {"total_timesteps": 64, "n_envs": 8, "policy": {"layers": [8]}, "evaluation": {"every": 64, "games": 2}}
MASKABLE = BRIEF | {"algorithm": "sb3_contrib:MaskablePPO", "algorithm_args": {"n_steps": 8, "n_epochs": 1}}
Q_LEARNING = BRIEF | {"algorithm": "stable_baselines3:DQN", "masking": False, "algorithm_args": {"buffer_size": 64}}
VARIANTS = [
    {"masking": False},
    {"env": {"board_size": 10}},
    {"env": {"action_mode": "tap", "board_size": 10}},
    {"env": {"action_mode": "subset"}},
    {"env": {"action_mode": "subset"}, "masking": False},
    {"game": "tens", "env": {"num_players": 2, "rounds": 1}},
]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Subclass(MaskablePPO):
    pass


def assert_plays_as(spec, folder, **options):
    ours, theirs = (evaluate(one, games=8, **options).agents[0] for one in (folder, spec))
    assert (ours.mean, ours.illegal) == (theirs.mean, theirs.illegal)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_runs_zips_and_its_export_play_as_the_folder(tmp_path, variant):
    run = train(MASKABLE | variant, tmp_path / "run")
    export(str(run), tmp_path / "exported.zip")
    moved = shutil.copy(run / "best.zip", tmp_path)
    for spec in (moved, tmp_path / "exported.zip", MaskablePPO.load(moved)):
        assert resolve(spec).made_for == resolve(run).made_for
        assert resolve(spec, sample=None).samples is not variant.get("masking", True)
        assert_plays_as(spec, run)
    assert_plays_as(moved, run, sample=True)


def test_an_export_of_our_own_unmasked_ppo_plays_as_the_folder(tmp_path):
    run = train(TINY | {"masking": False, "total_timesteps": 512}, tmp_path / "run")
    export(str(run), tmp_path / "model.zip")
    assert_plays_as(tmp_path / "model.zip", run)
    with pytest.raises(TallyError, match="plays Tally Fifteen, not Tens"):
        load(tmp_path / "model.zip", "tens")


def test_a_record_imports_nothing_that_it_names(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    run = train(MASKABLE | {"algorithm": "mine:Subclass", "masking": False}, tmp_path)
    expected = load(run, allow_import=True).act(*survey.positions("fifteen"))
    monkeypatch.delitem(sys.modules, "mine")
    assert same(load(run / "best.zip").act(*survey.positions("fifteen")), expected)


def test_a_record_lapses_once_the_model_is_trained_further(tmp_path):
    run = train(MASKABLE | {"masking": False, "env": {"board_size": 10}}, tmp_path)
    model = MaskablePPO.load(run / "best.zip", make_vec_env("TallyFifteen-v0", 8))
    model.save(tmp_path / "same.zip")
    assert_plays_as(tmp_path / "same.zip", run)
    model.learn(64).save(run / "best.zip")
    for spec in (model, run / "best.zip"):
        assert resolve(spec).made_for is None and evaluate(spec, games=8).agents[0].illegal == 0


@pytest.mark.parametrize("name", ["sb3-run", "subset-sb3-run"])
def test_the_zips_of_the_last_release_play_as_their_folders(name):
    run = FIXTURES / "bf8dbdc" / name
    assert resolve(run / "latest.zip").made_for == resolve(run).made_for
    assert_plays_as(run / "best.zip", run)


def test_a_zip_without_a_record_takes_it_from_the_checkpoint_beside_it(tmp_path):
    run = train(MASKABLE | {"masking": False, "env": {"board_size": 10}}, tmp_path)
    with zipfile.ZipFile(run / "best.zip") as archive:
        data, weights = json.loads(archive.read("data")), archive.read("policy.pth")
    del data[ATTRIBUTE]
    with zipfile.ZipFile(run / "best.zip", "w") as archive:
        archive.writestr("data", json.dumps(data)), archive.writestr("policy.pth", weights)
    assert_plays_as(run / "best.zip", run)


def test_a_zip_starts_any_run_that_has_its_spaces(tmp_path):
    subsets = MASKABLE | {"env": {"action_mode": "subset"}}
    rows = train(subsets | {"env": {"action_mode": "subset", "board_size": 10}}, tmp_path / "rows")
    for index, config in enumerate((subsets, MASKABLE)):
        train(config | {"init": str(rows / "best.zip")}, tmp_path / str(index))
    with pytest.raises(TallyError, match="picks each card independently"):
        train(subsets | {"init": str(FIXTURES / "bf8dbdc/subset-sb3-run/best.zip")}, tmp_path / "bits")


@pytest.mark.parametrize("config", [MASKABLE, Q_LEARNING], ids=["ppo", "dqn"])
def test_torchs_global_settings_change_nothing(tmp_path, config):
    def outcome(folder):
        run = train(config, tmp_path / folder)
        specs = [run, run / "best.zip", tmp_path / "foreign.zip", foreign]
        if config is MASKABLE:
            export(str(run), tmp_path / f"{folder}.zip")
            specs.append(tmp_path / f"{folder}.zip")
        agents = [load(spec) for spec in specs]
        return [(agent.act(*positions), agent.rate(*positions)) for agent in agents]

    positions = survey.positions("fifteen")
    foreign = MaskablePPO("MlpPolicy", make_vec_env("TallyFifteen-v0"), device="cpu")
    foreign.save(tmp_path / "foreign.zip")
    expected = outcome("plain")
    torch.set_default_dtype(torch.float64)
    try:
        with torch.device("meta"), torch.autocast("cpu"), torch.inference_mode():
            assert same(outcome("unusual"), expected) and torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
