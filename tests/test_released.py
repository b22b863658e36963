"""Whatever a release offered is still there, apart from the deliberate changes that are listed here."""

import json

import numpy as np
import pytest

import survey

INTERFACES = [json.loads(path.read_text()) for path in sorted(survey.FOLDER.rglob("interface.json"))]
MOVES = {
    key: row for path in sorted(survey.FOLDER.rglob("moves.json")) for key, row in json.loads(path.read_text()).items()
}
# Defaults and figures changed on purpose, as (the end of their path, before, after). The changelog explains each.
CHANGED = [
    ("sample/default", "False", "None"),
    ("tally_agents.evaluate/games/default", "10000", "None"),
    ("evaluate/--games/default", "10000", "None"),
    ("text_agent/game/default", "'fifteen'", "None"),
    # `careful` breaks ties at random, and an agent's random numbers no longer depend on the other games in its batch.
    ("careful/points_lost", 156.106, 160.787),
    ("careful/optimal_moves", 0.676, 0.667),
    ("careful/mean", 547.95, 540.35),
]
# What was taken out of the survey on purpose, as the start of its path.
REMOVED = (
    # Version 0 of Tens. The survey called its PettingZoo environment `PettingZoo`.
    "/tally_env.tens_v0",
    "/Tens-v0.",
    "/PettingZoo.",
    # The command `tally distill` has replaced this module.
    "/tally_agents.ppo.distill.",
    # Its only name is now `env_id`, as in Stable-Baselines3.
    "/tally_agents.make_vec_env/id",
    # The manual does not show these, so they are free to change. So are the routes of the browser's server.
    "/tally_agents.sweep.cluster.private_ray",
    "/evaluation.cells",
    "/evaluation.pairs",
)


def regressions(then, now, path=""):
    """List what a nested dict had then, and now lacks or holds differently. A required argument may gain a default."""
    if not isinstance(then, dict):
        if any(path.endswith(end) and (then, now) == (before, after) for end, before, after in CHANGED):
            return []
        return [] if then in (now, "required") else [f"{path} was {then}, and is {now}"]
    found = [f"{path}/{key} is gone" for key in then if key not in now and not f"{path}/{key}".startswith(REMOVED)]
    return found + [
        regression for key in then if key in now for regression in regressions(then[key], now[key], f"{path}/{key}")
    ]


@pytest.mark.parametrize("part", survey.SURVEYS)
def test_nothing_released_is_gone_or_changed(part):
    releases, now = [interface[part] for interface in INTERFACES if part in interface], survey.SURVEYS[part]()
    assert releases and [regression for then in releases for regression in regressions(then, now)] == []


@pytest.mark.parametrize("label", MOVES)
def test_agents_and_policy_kinds_move_as_released(label):
    agent, (observations, masks) = survey.player(label)
    then, now = np.array(MOVES[label]["moves"]), survey.moves_of(agent, observations, masks)
    if "ratings" in MOVES[label]:
        assert agent.rate(observations, masks).max(axis=1) == pytest.approx(MOVES[label]["ratings"], rel=1e-5, abs=2e-4)
    if "chances" not in MOVES[label]:
        assert now.tolist() == then.tolist()
        return
    probabilities, rows = agent.probabilities(observations, masks), np.arange(len(masks))
    assert probabilities[rows, then] == pytest.approx(MOVES[label]["chances"], abs=2e-3)
    # Rounding may break a tie either way, so the move itself may differ.
    assert probabilities[rows, now] == pytest.approx(probabilities[rows, then], abs=1e-4)
