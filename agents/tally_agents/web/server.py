"""The HTTP server, which serves the page's files and the API. It answers only a browser on the same machine."""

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
from tally_agents.web.api import Api
from tally_agents.web.compiling import compile_in_background
from tally_agents.web.playback import play_back, read_replay
from tally_agents.web.sessions import UnknownGameError
from tally_env.core.checks import InputError

MAX_REQUEST_BYTES = 16 * 1024  # for any request but a replay
LOCALHOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def _error_response(status: int, message: str) -> Response:
    # A message may quote a request that holds lone surrogates, which UTF-8 cannot encode.
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


def _response_to(error: Exception) -> Response:
    """Report an error to the page. Unless the request was at fault, also print the traceback in the terminal."""
    if isinstance(error, TallyError | InputError) and not is_from_users_code(error):
        return _error_response(404 if isinstance(error, UnknownGameError) else 400, str(error))
    traceback.print_exception(error)
    notes = "".join(f" {note}." for note in getattr(error, "__notes__", ()))  # these name the agent that failed
    return _error_response(500, f"{type(error).__name__}: {first_line(error)}.{notes} The terminal has the traceback.")


async def _refuse_other_sites(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Answer only the server's own page.

    The check of Host defeats DNS rebinding, and the check of Origin keeps out the scripts of other sites.
    """
    host = request.headers.get("host", "")
    expected_origin = f"http://{host}"
    if not LOCALHOST.fullmatch(host) or request.headers.get("origin", expected_origin) != expected_origin:
        return _error_response(403, "this server only answers its own page, on localhost")
    response = await call_next(request)
    response.headers.update(RESPONSE_HEADERS)
    return response


def create_app(api: Api) -> Starlette:
    """Build the application, which serves the page's files at `/` and takes its requests at `/api/NAME`.

    The request `replay` is not among `api.routes`. Its body is a whole replay file, and `?game=N` picks one game.
    """

    @api.open_requests.counting_one()
    def answer(name: str, body: bytes, game_index: str) -> Any:
        if name == "replay":
            return play_back(read_replay(body), int(game_index) if game_index.isdecimal() else -1)
        request_type, method = api.routes[name]
        return method(validated(request_type, parse_json(body, "the request"), "the request"))

    async def endpoint(request: Request) -> Response:
        name = request.path_params["name"]
        if name != "replay" and name not in api.routes:
            return _error_response(404, "no such request")
        limit = replays.MAX_BYTES if name == "replay" else MAX_REQUEST_BYTES
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                return _error_response(413, f"the request is larger than the limit of {limit // 1024:,} KB")
        game_index = request.query_params.get("game", "0")
        try:
            return JSONResponse(await run_in_threadpool(answer, name, bytes(body), game_index))
        except Exception as error:
            return _response_to(error)

    # Some Windows registries give .js the type text/plain, and a browser refuses to run such a module.
    mimetypes.add_type("text/javascript", ".js")
    page = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    routes = [Route("/api/{name}", endpoint, methods=["POST"]), Mount("/", page)]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=_refuse_other_sites)])


def listen(port: int) -> socket.socket:
    """Open a listening socket on 127.0.0.1. Port 0 takes any free port."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise TallyError(f"cannot listen on port {port} ({error.strerror}): choose another with --port") from error
    # Connections inherit this option. Without it, a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(api: Api, port: int, open_browser: bool) -> None:
    """Print the page's address, and serve it until the user presses Ctrl-C."""
    with listen(port) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        print(f"The table is at {url} (Ctrl-C stops it)", flush=True)
        compile_in_background(api.open_requests)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        # In the main thread, Uvicorn would take Ctrl-C and then wait for every request, even one that is compiling.
        server = uvicorn.Server(uvicorn.Config(create_app(api), log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while thread.is_alive():
            thread.join(timeout=0.2)  # on Windows, Ctrl-C cannot interrupt a wait that has no timeout
