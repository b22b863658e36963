"""HTTP around the API, for this machine's own browser only."""

import mimetypes
import re
import socket
import threading
import traceback
import webbrowser
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tally_agents.core.schema import validated
from tally_agents.errors import TallyError, first_line, is_from_users_code
from tally_agents.storage import replays
from tally_agents.storage.files import parse_json
from tally_agents.web import watch
from tally_agents.web.api import Api
from tally_agents.web.sessions import UnknownGameError
from tally_env.core.checks import InputError

MAX_REQUEST = 16 * 1024  # bytes, for anything but a replay
LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


async def _guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Checking Host defeats DNS rebinding, and checking Origin keeps other sites' scripts out."""
    host = request.headers.get("host", "")
    if not LOCAL.fullmatch(host) or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return _refusal(403, "this server only answers its own page, on localhost")
    response = await call_next(request)
    response.headers.update(HEADERS)
    return response


def create_app(api: Api) -> Starlette:
    def answer(name: str, body: bytes, index: str) -> Any:
        if name == "replay":
            return watch.film(watch.read_replay(body), int(index) if index.isdecimal() else -1)
        model, method = api.routes[name]
        return method(validated(model, parse_json(body, "the request"), "the request"))

    async def endpoint(request: Request) -> Response:
        name, body = request.path_params["name"], bytearray()
        if name != "replay" and name not in api.routes:
            return _refusal(404, "no such request")
        limit = replays.MAX_BYTES if name == "replay" else MAX_REQUEST
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                return _refusal(413, f"the request is larger than the limit of {limit // 1024:,} KB")
        try:
            return JSONResponse(
                await run_in_threadpool(answer, name, bytes(body), request.query_params.get("game", "0"))
            )
        except Exception as error:
            if isinstance(error, TallyError | InputError) and not is_from_users_code(error):
                return _refusal(404 if isinstance(error, UnknownGameError) else 400, str(error))
            traceback.print_exception(error)
            where = "".join(f" {note}." for note in getattr(error, "__notes__", ()))
            return _refusal(500, f"{type(error).__name__}: {first_line(error)}.{where} The terminal has the traceback.")

    mimetypes.add_type("text/javascript", ".js")  # some Windows registries say text/plain, which modules refuse
    page = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    routes = [Route("/api/{name}", endpoint, methods=["POST"]), Mount("/", page)]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=_guard)])


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise TallyError(f"cannot listen on port {port} ({error.strerror}): choose another with --port") from error
    # Connections inherit this. Without it, a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(api: Api, port: int, open_browser: bool) -> None:
    with listen(port) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        print(f"The table is at {url} (Ctrl-C stops it)", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        uvicorn.Server(uvicorn.Config(create_app(api), log_level="warning")).run([listener])
