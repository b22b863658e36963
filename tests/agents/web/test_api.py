"""The server's routes, without a browser."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import numba
import numpy as np
import pytest
import uvicorn
from starlette.testclient import TestClient

from helpers import FIXTURES, TINY, same, wait_until
from tally_agents import evaluate, train
from tally_agents.api.games import GAMES
from tally_agents.core.agents import FunctionAgent, NamedAgent
from tally_agents.web import compiling, sessions
from tally_agents.web.agent_menu import AgentMenu
from tally_agents.web.server import create_app, listen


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


def until_own_turn(ask, view):
    """Ask for the opponents' moves in Tens, and for new rounds, as the page does. Returns the last view."""
    while view["phase"] != "over" and (view["result"] or view["mover"] != 0):
        view = ask("move", id=view["id"], kind="next") if view["result"] else ask("advance", id=view["id"])
    return view


def new_tens(ask, *opponents):
    """Start a game of Tens, and return the view at the person's first turn."""
    return until_own_turn(ask, ask("new", game="tens", agents=opponents))


@pytest.mark.parametrize("agent", ["careful", "lookahead", "ppo"])
def test_following_the_hints_plays_a_whole_game(ask, agent):
    view = ask("new", game="fifteen")
    while not view["over"]:
        moves = ask("hint", id=view["id"], agent=agent)["moves"]
        assert [move["rating"] for move in moves] == sorted((move["rating"] for move in moves), reverse=True)
        for slot in moves[0]["slots"]:
            view = ask("move", id=view["id"], kind="tap", slots=[slot])
        assert view["event"]["points"] == moves[0]["points"]
    assert agent != "ppo" or ask("compare", id=view["id"], agent=agent)["score"] == view["score"]


def test_dithering_does_not_end_a_persons_game(ask):
    key = ask("new", game="fifteen")["id"]
    assert not any(ask("move", id=key, kind="tap", slots=[0])["over"] for _ in range(110))


def test_a_view_of_tens_never_depends_on_hidden_cards(api, ask):
    view = new_tens(ask, "random", "expert")
    while view["phase"] != "over":
        assert [seat["hand"] is None for seat in view["seats"]] == [False, True, True]
        assert all(event["seat"] == 0 for event in view["log"] if "gave" in event or "drew" in event)
        batch = api.sessions[view["id"]].table.batch
        kept = batch._games.copy()
        batch._games["hands"][0, 1:], batch._games["stock"], batch._games["pile"], batch._games["key"] = 0, 0, 0, 0
        assert ask("view", id=view["id"]) == view
        batch._games = kept
        view = ask("move", id=view["id"], kind=view["phase"], slots=[0] * (view["phase"] == "exchange"))
        view = until_own_turn(ask, view)
    assert len(view["sheet"]) == 10 and same(np.sum(view["sheet"], axis=0), [seat["total"] for seat in view["seats"]])


def opponents_turn(ask):
    """A game of Tens, just after the person's turn."""
    key = new_tens(ask, "hoarder")["id"]
    ask("move", id=key, kind="lay")
    return ask("move", id=key, kind="keep")


def test_an_opponent_makes_one_move_a_request_and_a_repeat_plays_nothing(ask):
    before = opponents_turn(ask)
    after = ask("advance", id=before["id"], step=before["step"])
    assert after["log"][:-1] == before["log"] and after["log"][-1]["seat"] == after["mover"] == 1
    assert ask("advance", id=before["id"], step=before["step"]) == after
    assert ask("move", id=before["id"], step=before["step"], kind="lay") == after | {"outdated": True}


def test_the_log_has_every_move_of_a_long_round(api, ask):
    key = ask("new", game="tens", agents=["hoarder"] * 3)["id"]
    api.sessions[key].opponents = [NamedAgent("idle", FunctionAgent(lambda _, masks: masks.argmax(axis=1)))] * 3
    for kind in ["lay", "keep"] * 20:
        until_own_turn(ask, ask("view", id=key))
        log = ask("move", id=key, kind=kind)["log"]
    assert sum(event["seat"] == 0 for event in log) == 40


def test_the_strongest_agent_gives_hints_and_one_that_does_not_search_takes_the_seats(ask):
    menu = ask("menu")["tens"]
    assert (menu["adviser"], menu["player"]) == ("champion-search", "champion")
    key = new_tens(ask, "hoarder")["id"]
    ask("move", id=key, kind="lay")
    moves = ask("hint", id=key, agent="master")["moves"]
    assert len(moves) == 11 and sum(move["rating"] for move in moves) == pytest.approx(1, abs=1e-4)


def test_a_slow_agent_holds_up_only_its_own_moves_and_the_background_compile(api, ask):
    thinking, may_answer = threading.Event(), threading.Event()

    def slow(observations, masks):
        thinking.set()
        assert may_answer.wait(60)
        return masks.argmax(axis=1)

    stuck = opponents_turn(ask)
    api.sessions[stuck["id"]].opponents = [NamedAgent("slow", FunctionAgent(slow))]
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(ask, "advance", id=stuck["id"])
        assert thinking.wait(60)
        assert ask("advance", id=opponents_turn(ask)["id"])["log"][-1]["seat"] == 1
        assert ask("view", id=stuck["id"]) == stuck and not reply.done()
        background_may_go_on = pool.submit(lambda: api.open_requests.wait_for_none() or may_answer.is_set())
        ask("menu")
        may_answer.set()
        assert reply.result()["step"] == stuck["step"] + 1 and background_may_go_on.result()


def test_an_agent_that_fails_is_named_and_leaves_the_game_as_it_was(api, client, ask):
    before = opponents_turn(ask)
    api.sessions[before["id"]].opponents = [NamedAgent("mine", FunctionAgent(lambda observations, masks: 1 / 0))]
    response = client.post("/api/advance", json={"id": before["id"]})
    assert response.status_code == 500 and "the agent mine" in response.json()["error"]
    assert ask("view", id=before["id"]) == before


def test_the_server_starts_while_its_kernels_compile(tally, monkeypatch):
    is_serving, has_compiled = threading.Event(), threading.Event()

    def compile_kernels(learners, give_way):
        give_way()
        if is_serving.wait(60) and not learners:
            has_compiled.set()

    monkeypatch.setattr(compiling, "compile_kernels", compile_kernels)
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, sockets: is_serving.set())
    assert tally("play", "--port", 0, "--no-browser")[0] == 0 and has_compiled.wait(10)


def test_the_server_says_that_it_is_compiling_until_it_has_been_idle_for_a_while(ask, monkeypatch):
    numba.njit(lambda: None)()
    monkeypatch.setattr(compiling, "LONGEST_GAP", 3600)
    assert ask("compiling")["compiling"]
    monkeypatch.setattr(compiling, "LONGEST_GAP", 0)
    assert not ask("compiling")["compiling"]


@pytest.mark.release
def test_with_an_empty_cache_the_server_compiles_unasked_and_ctrl_c_stops_it_during_a_request(tmp_path):
    command = [sys.executable, "-m", "tally_agents", "play", "--port", "0", "--no-browser"]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=variables)
    url = re.search(r"http://\S+", server.stdout.readline())[0]
    with server, httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        try:
            wait_until(lambda: client.post("/api/compiling", json={}).json()["kernels"] > 0)
            with pytest.raises(httpx.ReadTimeout):
                client.post("/api/watch", json={"game": "tens", "agents": ["champion-search"] * 2}, timeout=1)
            assert client.post("/api/compiling", json={}).json()["compiling"]
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=20)[1] and server.returncode == 0
        finally:
            server.kill()


def test_replies_are_sent_without_waiting_for_an_acknowledgement():
    with listen(0) as listener, socket.create_connection(listener.getsockname()), listener.accept()[0] as connection:
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_damaged_replay_is_described_in_plain_words(client):
    replay = json.loads((FIXTURES / "v1" / "fifteen-replay.json").read_text())
    del replay["games"][0]["scores"]
    error = client.post("/api/replay", json=replay).json()["error"]
    assert error.startswith('the replay is damaged: "scores" in its game 1 is missing or wrong')


@pytest.mark.parametrize(
    "headers", [{"host": "tally.example"}, {"origin": "http://tally.example"}, {"origin": "http://127.0.0.1:9"}]
)
def test_other_hosts_and_origins_are_refused(client, headers):
    assert client.post("/api/menu", json={}, headers=headers).status_code == 403
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/menu", json={}, headers={"origin": "http://127.0.0.1:8015"}).status_code == 200


def test_bad_requests_get_a_message_and_change_nothing(client, ask, fifteen_run):
    views = [ask("new", game="fifteen"), new_tens(ask, "hoarder")]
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
        ("review", {"id": fifteen, "agent": "greedy"}, 400, "finish the game"),
        ("advance", {"id": fifteen}, 400, "no opponents"),
        ("advance", {"id": tens}, 400, "no opponent's turn"),
        ("new", {"game": "tens", "agents": ["greedy"] * 8}, 400, "1 to 7"),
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
    api.agents = AgentMenu([str(fifteen_run)])
    menu = ask("menu")
    assert menu["fifteen"]["names"][0] == str(fifteen_run) and str(fifteen_run) not in menu["tens"]["names"]
    assert ask("watch", game="fifteen", agents=[str(fifteen_run)])["frames"][-1]["over"]


def test_a_run_on_two_rounds_is_watched_for_two_at_any_table(api, ask, tmp_path):
    run = str(train(TINY | {"game": "tens", "env": {"num_players": 2, "rounds": 2}}, tmp_path / "run"))
    api.agents = AgentMenu([run])
    last = ask("watch", game="tens", agents=["greedy", run, "greedy"])["frames"][-1]
    assert (len(last["sheet"]), len(last["seats"])) == (2, 3)
    assert ask("menu")["tens"]["trained_on"] == {run: "Tens, num_players 2, rounds 2"}


@pytest.mark.parametrize("options", [{"game": "fifteen", "board_size": 9}, {"game": "tens", "num_players": 3}])
def test_recorded_games_replay_to_the_evaluators_scores(client, tmp_path, options):
    result = evaluate("random", games=6, seed=2**63, record=tmp_path / "games.json", **options)
    content = (tmp_path / "games.json").read_text()
    playbacks = [client.post(f"/api/replay?game={i}", content=content).json() for i in range(6)]
    scores = [game["scores"][game["agents"].index("random")] for game in playbacks[0]["games"]]
    assert np.mean(scores) == pytest.approx(result.agents[0]["mean"])
    assert all(len(playback["frames"]) > 1 for playback in playbacks)
    for change, message in [({"seed": 1}, "replay"), ({"version": 2}, "newer"), ({"env_id": "Tens-v9"}, "Tens-v9")]:
        assert message in client.post("/api/replay", json=json.loads(content) | change).json()["error"]


@pytest.mark.parametrize("env_id", ["Tens-v0", "Tens-v1"])
def test_a_stored_replay_of_tens_opens_under_either_id(env_id, client, monkeypatch):
    monkeypatch.setattr(GAMES["tens"], "env_id", "Tens-v1")
    replay = json.loads((FIXTURES / "v1" / "tens-replay.json").read_text()) | {"env_id": env_id}
    assert client.post("/api/replay", json=replay).json()["frames"][-1]["phase"] == "over"
