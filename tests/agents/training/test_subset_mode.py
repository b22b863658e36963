"""With masking, every algorithm chooses among the legal subsets, and the environment is given the subset."""

import numpy as np
import pytest

import tally_agents
from helpers import FIXTURES, TINY, same
from tally_agents import TallyError, train
from tally_agents.games.fifteen.legal_subsets import LegalSubsetsBatch
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run
from tally_env import sample_actions
from tally_env.fifteen.batch import FifteenBatch

SUBSET = {"env.action_mode": "subset"}
LEARNERS = {
    "ppo": {},
    "afterstate": {"policy.kind": "afterstate"},
    "afterstate in torch": {"policy.kind": "afterstate", "ppo.learner": "torch"},
    "lstm": {"policy": {"kind": "lstm", "layers": [4, 8]}, "env.observation": "board"},
    "a user's network": {"policy": {"kind": "stored_code:Net", "args": {"width": 8, "bias": True}}},
    "dqn": {"algorithm": "dqn", "ppo": None},
    "td": {"algorithm": "td", "ppo": None},
    "MaskablePPO": {
        "algorithm": "sb3_contrib:MaskablePPO",
        "ppo": None,
        "algorithm_args": {"n_steps": 16, "n_epochs": 1},
    },
}


@pytest.mark.parametrize("learner", LEARNERS)
def test_subset_mode_learns_exactly_what_group_mode_does(learner, tmp_path):
    changes = LEARNERS[learner] | {"total_timesteps": 1024}
    in_groups = train(TINY, tmp_path / "group", changes=changes)
    in_subsets = train(TINY, tmp_path / "subset", changes=changes | SUBSET)
    assert same(*(read_checkpoint(Run(run).latest).section("policy") for run in (in_groups, in_subsets)))
    row = tally_agents.evaluate([in_subsets, "random"], games=50, allow_import=True).agents[0]
    assert row["illegal"] == 0 and row["mean"] > 500


def test_the_environment_is_given_the_subset_in_the_chosen_row(monkeypatch):
    given = []

    def recording_step(batch, actions, autoreset, step=FifteenBatch._step):
        given.append(actions)
        return step(batch, actions, autoreset)

    monkeypatch.setattr(FifteenBatch, "_step", recording_step)
    batch, rng = LegalSubsetsBatch(20, 12, 4, "default"), np.random.default_rng(0)
    _, info = batch.reset(0)
    for _ in range(3):
        rows, table = sample_actions(batch.action_masks(info), rng), info["action_mask"]
        info = batch.step(rows).info
        assert same(given[-1], table[np.arange(20), rows]) and not info["illegal"].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (SUBSET | {"action_distribution": "bernoulli"}, "leave action_distribution out"),
        ({"action_distribution": "bernoulli"}, "as in subset mode"),
        (SUBSET | {"illegal_penalty": 5}, "no effect"),
        (
            SUBSET | {"init": str(FIXTURES / "bf8dbdc" / "subset-run")},
            "only one of them has action_distribution 'bernoulli'",
        ),
    ],
)
def test_what_cannot_learn_legal_subsets_is_refused(changes, message, tmp_path):
    with pytest.raises(TallyError, match=message):
        train(TINY, tmp_path / "run", changes=changes)
    assert not (tmp_path / "run").exists()
