import json

import numpy as np
import pytest
from starlette.testclient import TestClient

from helpers import same
from tally_agents import evaluate
from tally_agents.web import sessions
from tally_agents.web.api import Api
from tally_agents.web.roster import Roster
from tally_agents.web.server import create_app


@pytest.fixture
def api():
    return Api(Roster(), seed=0)


@pytest.fixture
def client(api):
    return TestClient(create_app(api), base_url="http://127.0.0.1:8015")


@pytest.fixture
def ask(client):
    def post(name, **body):
        response = client.post(f"/api/{name}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    return post


@pytest.mark.parametrize("agent", ["careful", "lookahead", "ppo"])
def test_following_the_hints_plays_a_whole_game(ask, agent):
    view = ask("new", game="fifteen")
    while not view["over"]:
        moves = ask("hint", id=view["id"], agent=agent)["moves"]
        assert [move["rating"] for move in moves] == sorted((move["rating"] for move in moves), reverse=True)
        for slot in moves[0]["slots"]:
            view = ask("move", id=view["id"], kind="tap", slots=[slot])
        assert view["event"]["points"] % 300 == moves[0]["points"] % 300
    assert agent != "ppo" or ask("compare", id=view["id"], agent=agent)["score"] == view["score"]


def test_dithering_does_not_end_a_persons_game(ask):
    key = ask("new", game="fifteen")["id"]
    assert not any(ask("move", id=key, kind="tap", slots=[0])["over"] for _ in range(110))


def test_a_view_of_tens_never_depends_on_hidden_cards(api, ask):
    view = ask("new", game="tens", agents=["random", "expert"])
    while view["phase"] != "over":
        assert [seat["hand"] is None for seat in view["seats"]] == [False, True, True]
        assert all(event["seat"] == 0 for event in view["log"] if "gave" in event or "drew" in event)
        batch = api.sessions[view["id"]].table.batch
        kept = batch._games.copy()
        batch._games["hands"][0, 1:], batch._games["stock"], batch._games["pile"], batch._games["key"] = 0, 0, 0, 0
        assert ask("view", id=view["id"]) == view
        batch._games = kept
        view = ask("move", id=view["id"], kind=view["phase"], slots=[0] * (view["phase"] == "exchange"))
    assert len(view["sheet"]) == 10 and same(np.sum(view["sheet"], axis=0), [seat["total"] for seat in view["seats"]])


@pytest.mark.parametrize(
    "headers", [{"host": "tally.example"}, {"origin": "http://tally.example"}, {"origin": "http://127.0.0.1:9"}]
)
def test_other_hosts_and_origins_are_refused(client, headers):
    assert client.post("/api/agents", json={}, headers=headers).status_code == 403
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/agents", json={}, headers={"origin": "http://127.0.0.1:8015"}).status_code == 200


def test_bad_requests_get_a_message_and_change_nothing(client, ask, fifteen_run):
    views = [ask("new", game="fifteen"), ask("new", game="tens", agents=["hoarder"])]
    fifteen, tens = (view["id"] for view in views)
    for name, body, status, message in [
        ("move", {"id": fifteen, "kind": "tap", "slots": [16]}, 400, "slots"),
        ("move", {"id": fifteen, "kind": "lay"}, 400, "no move"),
        ("move", {"id": tens, "kind": "keep"}, 400, "time to lay"),
        ("move", {"id": tens, "kind": "lay", "slots": [0, 0]}, 400, "different cards"),
        ("move", {"id": "other", "kind": "clear"}, 404, "no longer"),
        ("hint", {"id": fifteen, "agent": str(fifteen_run)}, 400, "has no agent"),
        ("hint", {"id": fifteen, "agent": "os:getcwd"}, 400, "has no agent"),
        ("hint", {"id": fifteen, "agent": "lookahead@999999"}, 400, "has no agent"),
        ("compare", {"id": fifteen, "agent": "greedy"}, 400, "finish the game"),
        ("new", {"game": "tens", "agents": ["greedy"] * 8, "replaces": tens}, 400, "1 to 7"),
        ("watch", {"game": "tens", "agents": []}, 400, "num_players"),
        ("view", {"id": "x" * 20_000}, 413, "limit"),
        ("view", [], 400, "JSON object"),
        ("replay", {}, 400, "not a replay"),
        ("__class__", {}, 404, "no such"),
    ]:
        response = client.post(f"/api/{name}", json=body)
        assert response.status_code == status and message in response.json()["error"], body
    assert [ask("view", id=view["id"]) for view in views] == views


def test_live_games_are_capped_and_the_idlest_goes(api, ask, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_GAMES", 2)
    first, _ = (ask("new", game="fifteen")["id"] for _ in range(2))
    ask("view", id=first)
    third = ask("new", game="fifteen")["id"]
    assert list(api.sessions._by_id) == [first, third]


def test_a_checkpoint_from_the_command_line_can_be_watched(api, ask, fifteen_run):
    api.roster = Roster([str(fifteen_run)])
    names = ask("agents")
    assert names["fifteen"][0] == str(fifteen_run) and str(fifteen_run) not in names["tens"]
    assert ask("watch", game="fifteen", agents=[str(fifteen_run)])["frames"][-1]["over"]


@pytest.mark.parametrize("options", [{"game": "fifteen", "board_size": 9}, {"game": "tens", "num_players": 3}])
def test_recorded_games_replay_to_the_evaluators_scores(client, tmp_path, options):
    result = evaluate("random", games=6, seed=2**63, record=tmp_path / "games.json", **options)
    content = (tmp_path / "games.json").read_text()
    films = [client.post(f"/api/replay?game={i}", content=content).json() for i in range(6)]
    own = [game["scores"][game["agents"].index("random")] for game in films[0]["games"]]
    assert np.mean(own) == pytest.approx(result.agents[0]["mean"]) and all(len(film["frames"]) > 1 for film in films)
    for change, message in [({"seed": 1}, "replay"), ({"version": 2}, "newer"), ({"env_id": "Tens-v9"}, "Tens-v9")]:
        assert message in client.post("/api/replay", json=json.loads(content) | change).json()["error"]
