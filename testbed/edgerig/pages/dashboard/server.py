"""The dashboard's process: the page, its stream of status lines, its content, and /metrics."""

import asyncio
import json
import logging
import os
import socket
import sys
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import psutil
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Route

from edgerig.pages.dashboard.exposition import status_exposition
from edgerig.pages.dashboard.status import StatusWatch, age_s, status_line
from edgerig.pages.dashboard.watch import Update, Watch
from edgerig.pages.writer import page
from edgerig.running.processes.child import Ready
from edgerig_recording.journal_files import Stamp

NICENESS = 10
_POLL_S = 0.25
_HEARTBEAT_S = 1.0  # a status line that has not changed is sent again this often
_DELIVERY_S = 10  # for open pages to take the last content, once it is ready
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_METRICS_TYPE = "text/plain; version=0.0.4"


class Site:
    def __init__(self, watch: Watch, status: StatusWatch) -> None:
        self._watch, self._status, self._page = watch, status, page(None).encode()
        self._streams = 0
        self._gateway_gone = False
        self._last: Update | None = None
        # A name that someone else points at loopback would let their pages read this one.
        hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
        routes = {
            "/": self._home,
            "/events": self._events,
            "/content": self._content,
            "/metrics": self._metrics,
        }
        self.app = Starlette(routes=[Route(*each) for each in routes.items()], middleware=[hosts])

    def end(self) -> None:
        """Open pages are told at once how the run ended, and then get its last frames."""
        self._gateway_gone = True
        self._last = self._watch.latest(at_once=True) if self._streams else Update()

    def _home(self, _: Request) -> Response:
        return HTMLResponse(self._page, headers=_HEADERS)

    def _metrics(self, _: Request) -> Response:
        metrics = self._watch.latest().metrics + status_exposition(self._status.latest())
        return Response(metrics, headers=_HEADERS, media_type=_METRICS_TYPE)

    def _content(self, request: Request) -> Response:
        """`frames` is the length that the run had in the content that the page holds."""
        update = self._watch.latest()
        if str(update.frames) == request.query_params.get("frames"):
            return Response(status_code=204, headers=_HEADERS)
        return Response(_message(update), headers=_HEADERS, media_type="application/json")

    def _events(self, _: Request) -> Response:
        return StreamingResponse(self._stream(), headers=_HEADERS, media_type="text/event-stream")

    async def _stream(self) -> AsyncIterator[str]:
        self._streams += 1
        try:
            sent, due_s = None, 0.0
            while True:
                # Noted before the reading, or a run that finishes meanwhile would seem killed.
                last, gateway_gone = self._last, self._gateway_gone
                line = status_line(await run_in_threadpool(self._status.latest), gateway_gone)
                if line != sent or time.monotonic() >= due_s:
                    yield f"data: {json.dumps(line)}\n\n"
                    sent, due_s = line, time.monotonic() + _HEARTBEAT_S
                if last:
                    yield f"event: last\ndata: {_message(last)}\n\n"
                    return
                await asyncio.sleep(_POLL_S)
        finally:
            self._streams -= 1


def _message(update: Update) -> str:
    """It holds an age and not a time, since the clock of the browser may differ."""
    about = f'"frames":{update.frames},"age_s":{age_s(update.written_unix_s):.3f}'
    return f'{{{about},"content":{update.content or "null"}}}'


def serve(recording: Path, older: Stamp, listener: socket.socket, ready: Ready) -> None:
    scratch = TemporaryDirectory(prefix="edgerig-dashboard-", ignore_cleanup_errors=True)
    site = Site(Watch(recording, older, Path(scratch.name)), StatusWatch(recording, older))
    config = uvicorn.Config(site.app, log_level="error", lifespan="off", ws="none")
    config.load()
    server, delivered = uvicorn.Server(config), Event()

    def clean_up() -> None:
        server.should_exit = True  # it frees the port for a resumed run, and serves open pages
        try:
            site.end()
        except Exception:  # the process must end all the same
            logging.getLogger(__name__).exception("The dashboard could not draw the last frames")
        delivered.wait(_DELIVERY_S)
        scratch.cleanup()

    _lower_priority()
    sys.setswitchinterval(0.001)  # the status line gets its turn while the charts are computed
    ready(clean_up)
    server.run([listener])
    delivered.set()


def _lower_priority() -> None:
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        return
    os.nice(NICENESS)
    # Where Linux shares the processor among sessions first, only the session's niceness counts.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_bytes(b"%d" % NICENESS)
