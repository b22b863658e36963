"""`chat@MODEL` against a stand-in server on loopback, and the file of replies."""

import json
import pickle
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tally_agents import TallyError, evaluate, grade, load, text_agent

KEY = "sk-this-must-stay-secret"
MODEL = "chat@some/model:7b,list_moves=true"
SMALL = {"board_size": 6, "suits": 1}


def first_listed_move(prompt):
    return "Move: " + prompt.split("Legal moves:\n")[1].splitlines()[0]


def completion(content):
    return 200, {"choices": [{"index": 0, "message": {"role": "assistant", "content": content}}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request | {"authorization": self.headers["Authorization"]})
            number = len(server.requests)
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        answer = server.answer(number) or completion(first_listed_move(request["messages"][0]["content"]))
        with server.lock:
            server.open -= 1
        status, body = answer
        content = json.dumps(body).encode()
        self.send_response(status)
        for header in (("Content-Type", "application/json"), ("Content-Length", len(content)), ("retry-after-ms", 1)):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Copies the first listed move, unless `answer(number of the request)` gives a status and a body."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.lock, server.requests, server.open, server.most_open = threading.Lock(), [], 0, 0
    server.answer, server.handle_error = lambda number: None, lambda *_: None
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def copier(calls=None, **options):
    def complete(prompts):
        if calls is not None:
            calls.extend(prompts)
        return list(map(first_listed_move, prompts))

    return text_agent(complete, list_moves=True, **options)


def test_a_served_model_is_graded_as_the_same_function_is(server):
    served = grade({"it": MODEL + ",max_tokens=9,temperature=0"}, quick=True, positions=20)
    assert served.agents == grade({"it": copier()}, quick=True, positions=20).agents
    request = server.requests[0]
    assert (request["model"], request["max_tokens"], request["temperature"]) == ("some/model:7b", 9, 0)
    assert request["authorization"] == f"Bearer {KEY}" and len(server.requests) == 20


def test_two_models_play_tens_and_share_a_file(server, tally, tmp_path):
    models = ["chat@a,list_moves=true", "chat@b,list_moves=true"]
    options = [
        "--game",
        "tens",
        "--players",
        2,
        "--rounds",
        1,
        "--games",
        2,
        "--replies",
        tmp_path / "r.jsonl",
        "--json",
    ]
    code, first, _ = tally("evaluate", *models, *options)
    asked = len(server.requests)
    assert code == 0 and {request["model"] for request in server.requests} == {"a", "b"}
    assert tally("evaluate", *models, *options)[1] == first and len(server.requests) == asked

    code, _, err = tally("evaluate", "chat@c", *options)
    assert code == 1 and "holds the replies of a and b, not of c" in err and len(server.requests) == asked


def test_requests_in_flight_reach_their_limit_and_no_more(server):
    together = threading.Barrier(3)
    server.answer = lambda number: together.wait(30) and None
    grade(MODEL + ",in_flight=3", quick=True, positions=15)
    assert server.most_open == 3


def test_rate_limits_and_time_outs_are_retried_and_no_content_is_unreadable(server):
    retried = threading.Event()

    def answer(number):
        if number == 3:
            retried.wait(30)
        elif number == 4:
            retried.set()
        return {1: (429, {}), 2: (503, {}), 4: completion(None), 5: (200, {"choices": []})}.get(number)

    server.answer = answer
    (result,) = grade(MODEL + ",in_flight=1,timeout=2", quick=True, positions=4).agents
    assert (result.illegal, result.unreadable, len(server.requests)) == (2, 2, 7)


def test_a_failure_keeps_every_reply_and_a_second_run_asks_only_for_the_rest(server, tmp_path):
    options = {"quick": True, "positions": 60, "replies": tmp_path / "replies.jsonl"}
    server.answer = lambda number: (429, {"error": "slow down"}) if number > 25 else None
    with pytest.raises(TallyError, match=r"answered 429.*slow down") as caught:
        grade(MODEL + ",retries=1", **options)
    assert caught.value.partial.positions == 16 and len(options["replies"].read_text().splitlines()) == 25
    assert len(server.requests) <= 25 + 2 * 8

    server.answer, server.requests = lambda number: None, []
    assert grade({"it": MODEL}, **options).agents == grade({"it": copier()}, quick=True, positions=60).agents
    assert len(server.requests) == 60 - 25


def test_the_key_reaches_no_message_and_no_file(server, tally, tmp_path):
    server.answer = lambda number: (401, {"error": {"message": f"Incorrect API key provided: {KEY}"}})
    code, out, err = tally("grade", MODEL, "--quick")
    assert code == 1 and "answered 401" in err and len(err.splitlines()) == 1 and KEY not in out + err
    with pytest.raises(TallyError) as caught:
        grade(MODEL, quick=True)
    assert KEY not in "".join(traceback.format_exception(caught.value)) and caught.value.__context__ is None

    server.answer = lambda number: completion(f"Your key is {KEY}.")
    files = {"replies": "a.jsonl", "record": "b.json", "report": "c.html"}
    agent = load(MODEL, "tens")
    evaluate(agent, "tens", games=2, rounds=1, num_players=2, **{key: tmp_path / name for key, name in files.items()})
    assert all(KEY not in (tmp_path / name).read_text() for name in files.values())
    assert "[key]" in (tmp_path / "b.json").read_text() and KEY.encode() not in pickle.dumps(agent)


@pytest.mark.parametrize(
    ("spec", "message"), [("chat", "name the model"), ("chat@", "name the model"), ("chat@m,max_token=3", "max_tokens")]
)
def test_a_bad_spec_is_refused(server, spec, message):
    with pytest.raises(TallyError, match=message):
        load(spec)


def test_there_is_no_default_address(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(TallyError, match="OPENAI_BASE_URL"):
        load("chat@model")


def test_an_answer_that_is_no_completion_is_named(server):
    server.answer = lambda number: (200, "<html>")
    with pytest.raises(TallyError, match="did not answer with a chat completion"):
        grade(MODEL, quick=True)


@pytest.mark.parametrize(
    ("spoil", "asked_again"),
    [
        (lambda content: content, 0),
        (lambda content: content[:-30], 1),
        (lambda content: content[:-1], 0),
        (lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n\r\n"), 0),
        (lambda content: content[:5], None),
    ],
)
def test_a_file_of_replies_survives_a_kill_and_an_editor(spoil, asked_again, tmp_path):
    file, first, second, third = tmp_path / "replies.jsonl", [], [], []
    options = {"baseline": "none", **SMALL}
    expected = evaluate(copier(first, replies=file), games=10, **options).agents
    file.write_bytes(spoil(file.read_bytes()))
    assert evaluate(copier(second, replies=file), games=10, **options).agents == expected
    assert len(second) == (len(first) if asked_again is None else asked_again)
    evaluate(copier(replies=file), games=12, **options)
    evaluate(copier(third, replies=file), games=12, **options)
    assert third == []


def test_a_prompt_that_comes_up_again_gets_a_reply_of_its_own(tmp_path):
    prompts = []
    stubborn = text_agent(lambda batch: prompts.extend(batch) or ["No."] * len(batch), replies=tmp_path / "r.jsonl")
    evaluate(stubborn, games=1, baseline="none")
    assert len(prompts) == 100 and len(set(prompts)) == 2


def test_a_wrong_file_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "replies.jsonl"
    grade(copier(replies=file, model="one"), quick=True, positions=2)
    with pytest.raises(TallyError, match="replies of one, not of two"):
        copier(replies=file, model="two")
    with pytest.raises(TallyError, match="none of these agents is one"):
        evaluate("greedy", replies=file)
    for content in ("my notes", '{"messages": []}\n'):
        file.write_text(content)
        with pytest.raises(TallyError, match="not a file of replies: line 1"):
            copier(replies=file)
        assert file.read_text() == content
