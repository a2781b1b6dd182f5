"""The report's views, live, and Prometheus metrics. A process of its own reads the recording."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from zlib import crc32

from edgerig.plugins.extras import require
from edgerig.running.processes.child import Child, Ready
from edgerig_protocol.errors import InputError
from edgerig_recording.journal_files import Stamp, stamp_of

LOOPBACK = "127.0.0.1"
_USUAL_PORTS = range(20_000, 30_000)  # below those that systems give to outgoing connections
_FAREWELL_S = 60  # on a busy machine, the last charts for an open page can take many seconds


@contextmanager
def serving(recording: Path, port: int) -> Iterator[str]:
    """Yields its URL; port 0 picks a free one. Enter it before the run writes its first frame.

    A file that is at `recording` already is an older run's, and is not shown until it changes.
    """
    for module in ("starlette", "uvicorn", "prometheus_client"):
        require(module, "dashboard", "the dashboard")
    if not 0 <= port <= 65_535:
        raise InputError(f"the dashboard's port is {port}; give one from 0 to 65535")
    port = _free_port(port, recording)
    child = Child("the dashboard", partial(_serve, recording.resolve(), stamp_of(recording), port))
    try:
        child.wait_ready()
        yield f"http://{LOOPBACK}:{port}/"
    finally:
        child.stop(_FAREWELL_S)


def _free_port(port: int, recording: Path) -> int:
    """For 0, one recording gets the same port while it is free, so a page finds a resumed run."""
    usual = _USUAL_PORTS[crc32(bytes(recording.resolve())) % len(_USUAL_PORTS)]
    with suppress(InputError), _listener(port or usual):
        return port or usual
    with _listener(port) as trial:
        return int(trial.getsockname()[1])


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError:
        raise InputError(
            f"the dashboard's port {port} is in use or not allowed; give another, or 0 for any"
        ) from None


def _serve(recording: Path, older: Stamp, port: int, ready: Ready) -> None:
    from edgerig.pages.dashboard.server import serve

    serve(recording, older, _listener(port), ready)
