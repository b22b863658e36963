"""Start or join Ray without contacting anything else."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.metadata import version

from tally_agents.errors import TallyError, first_line

# The releases whose private start-up code has been checked against `private_ray`. pyproject.toml allows no other.
TESTED_RAY = ("2.61",)


@contextmanager
def private_ray(loopback: bool = True) -> Iterator[None]:
    """A Ray started in this block reports no usage, probes no cloud and, with `loopback`, listens only there.

    Switching usage statistics and the dashboard off is not enough. Ray would still start the dashboard's process,
    which asks three clouds' metadata addresses where it is running, so that process is never started. That takes
    Ray's private names, so any release but a tested one is refused before anything starts.
    """
    if ".".join(version("ray").split(".")[:2]) not in TESTED_RAY:
        raise TallyError(f"Ray {version('ray')} might contact other hosts: install Ray {' or '.join(TESTED_RAY)}")
    variables = {"RAY_USAGE_STATS_ENABLED": "0", "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1"}
    if loopback:  # despite its name, this is Ray's switch between loopback and a routable address on any system
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with ExitStack() as undo:
        for name, value in variables.items():
            if name in os.environ:
                undo.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                undo.callback(os.environ.pop, name, None)
            os.environ[name] = value
        for owner, name, replacement in (
            (import_module("ray._private.node").Node, "start_api_server", lambda *args, **kwargs: None),
            (import_module("ray._private.ray_constants"), "ENABLE_RAY_CLUSTER", not loopback),
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))  # raises if Ray has lost the name
            setattr(owner, name, replacement)
        yield


@contextmanager
def connected(address: str | None = None) -> Iterator[None]:
    """Be connected to the cluster at `HOST:PORT`, or to a new private Ray on this machine."""
    host = _reachable_host(address) if address else "localhost"
    with private_ray(loopback=host in ("localhost", "127.0.0.1", "::1")):
        import ray

        try:
            ray.init(address or "local", include_dashboard=False, logging_level="ERROR", log_to_driver=False)
            yield
        finally:
            ray.shutdown()


def _reachable_host(address: str) -> str:
    """Ray would retry a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise TallyError(f"--address must be the head node's HOST:PORT, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise TallyError(f"no Ray cluster answers at {address} ({first_line(error)})") from error
    return host.strip("[]")
