"""Runs state machines on the wall clock over MQTT: any number of them, from one thread.

paho's own loop uses select(), which fails past descriptor 1023, so one selector drives every link.
"""

import contextlib
import heapq
import itertools
import selectors
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

from edgerig_protocol.broker import TOOLS, Broker
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.jobs import DaemonThreads, run_job
from edgerig_protocol.link import CONNECT_TIMEOUT_S, UNHEARD_MS, Link, RefusedError
from edgerig_protocol.machine import (
    Event,
    Exit,
    Interrupted,
    Job,
    JobDone,
    JobFailed,
    Machine,
    Send,
    SetTimer,
    Started,
)

UPKEEP_US = 200_000  # how often lost links are dialled again
BURST = 16  # actions from one event, such as a frame's grants
MOST_LINKS = 500 if sys.platform == "win32" else sys.maxsize  # its selector takes 512 sockets

_LOGIN_TRIES = 3

L = TypeVar("L", bound=Link)


@dataclass(eq=False, slots=True)
class _Host:
    machine: Machine
    link: Link
    descriptor: int | None = None  # while the selector watches the link
    watching_write: bool = False
    dialling: bool = False  # another thread has the link


class WallDriver:
    def __init__(self, jobs: Executor | None = None, speed: float = 1.0) -> None:
        """The machines' clock runs `speed` times as fast as the wall's."""
        self._speed = speed
        self._jobs = jobs or DaemonThreads(4)
        self._hosts: set[_Host] = set()
        self._selector = selectors.DefaultSelector()
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._posted: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._zero_ns = time.perf_counter_ns()  # on Windows, `monotonic` may move in steps of 16 ms

    @property
    def machines(self) -> int:
        return len(self._hosts)

    def now_us(self) -> int:
        return int((time.perf_counter_ns() - self._zero_ns) * self._speed / 1000)

    def add(self, machine: Machine, link: Link) -> None:
        """Add a machine on a link that `log_in` has opened."""
        if len(self._hosts) >= MOST_LINKS:
            raise InputError(f"on Windows, one process runs up to {MOST_LINKS} members; start more")
        host = _Host(machine, link)
        self._hosts.add(host)
        self._watch(host)
        self._deliver_at(0, host, Started())

    def interrupt(self) -> None:
        """Tell every machine to end. Safe from a signal handler or another thread."""
        for host in list(self._hosts):
            self.post(partial(self._deliver, host, Interrupted()))

    def post(self, call: Callable[[], None]) -> None:
        """Have the loop make a call. Safe from a signal handler or another thread."""
        self._posted.put(call)
        with contextlib.suppress(OSError):  # the bell is already ringing, or the loop has ended
            self._ringer.send(b"\0")

    def run(self) -> None:
        """Run until every machine has exited."""
        if sys.platform == "win32":  # or each wait would be rounded up to 16 ms
            import ctypes

            ctypes.windll.winmm.timeBeginPeriod(1)
        self._upkeep()
        try:
            self._call_due()  # so that each machine's first event is its start
            while self._hosts:
                self._turn()
        finally:
            for host in list(self._hosts):
                self._remove(host)
            self._jobs.shutdown(wait=False, cancel_futures=True)
            for resource in (self._selector, self._bell, self._ringer):
                resource.close()

    def _turn(self) -> None:
        wait_s = max(0, self._agenda[0][0] - self.now_us()) / 1e6 / self._speed
        for key, ready in self._selector.select(wait_s):
            host: _Host | None = key.data
            if host is None:
                self._bell.recv(4096)
            elif host.descriptor is not None:
                if ready & selectors.EVENT_WRITE:
                    host.link.write()
                arrived = host.link.read()
                self._watch(host)
                for event in arrived:
                    self._deliver(host, event)
        while not self._posted.empty():
            self._posted.get()()
        self._call_due()

    def _call_due(self) -> None:
        now_us = self.now_us()
        while self._agenda[0][0] <= now_us:
            heapq.heappop(self._agenda)[2]()

    def _deliver(self, host: _Host, event: Event) -> None:
        if host not in self._hosts:
            return
        now_us = self.now_us()
        actions = host.machine.handle(now_us, event)
        if burst := len(actions) >= BURST and host.descriptor is not None:
            host.link.gather(True)
        for action in actions:
            match action:
                case Send() if host.descriptor is not None:
                    host.link.send(action)
                    self._watch(host)
                case SetTimer(at_us, timer):
                    self._deliver_at(at_us, host, timer)
                case Job():
                    finish = partial(self._finish, host, now_us + action.modelled_us)
                    self._jobs.submit(run_job, action).add_done_callback(finish)
                case Exit():
                    self._remove(host)
        if burst and host.descriptor is not None:
            host.link.gather(False)

    def _finish(self, host: _Host, at_us: int, job: Future[JobDone | JobFailed]) -> None:
        if not job.cancelled():
            self.post(lambda: self._deliver_at(at_us, host, job.result()))

    def _deliver_at(self, at_us: int, host: _Host, event: Event) -> None:
        self._call_at(at_us, partial(self._deliver, host, event))

    def _call_at(self, at_us: int, call: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (at_us, next(self._order), call))

    def _watch(self, host: _Host) -> None:
        """Keep the selector in step with a link that may have filled up, drained or closed."""
        link = host.link
        if link.socket is None:
            self._unwatch(host)
        elif host.descriptor is None or host.watching_write != link.wants_write:
            self._unwatch(host)
            host.descriptor, host.watching_write = link.socket.fileno(), link.wants_write
            events = selectors.EVENT_READ | (selectors.EVENT_WRITE if link.wants_write else 0)
            self._selector.register(link.socket.fileno(), events, host)

    def _unwatch(self, host: _Host) -> None:
        if host.descriptor is not None:
            self._selector.unregister(host.descriptor)
            host.descriptor = None

    def _remove(self, host: _Host) -> None:
        self._hosts.discard(host)
        self._unwatch(host)
        if not host.dialling:
            host.link.close()

    def _upkeep(self) -> None:
        self._call_at(self.now_us() + round(UPKEEP_US * self._speed), self._upkeep)
        for host in self._hosts:
            if host.descriptor is not None:
                host.link.keep_alive()
                self._watch(host)
            elif not host.dialling:
                # Dialling can block for seconds, and a device must go on computing meanwhile.
                host.dialling = True
                Thread(target=self._redial, args=(host,), daemon=True).start()

    def _redial(self, host: _Host) -> None:
        failure = None
        try:
            with contextlib.suppress(InputError):
                host.link.dial()
        except RunError as error:  # this link must not come back, so the run ends
            failure = error
        self.post(partial(self._redialled, host, failure))

    def _redialled(self, host: _Host, failure: RunError | None) -> None:
        host.dialling = False
        if failure:
            raise failure
        if host in self._hosts:
            self._watch(host)
        else:
            host.link.close()


def log_in(link: L) -> L:
    """Connect for the first time, and say why if that fails. Later losses are healed silently."""
    for _ in range(_LOGIN_TRIES):
        began_s = time.monotonic()
        _try_login(link)
        # Silence may come from lost packets, and a new connection is quicker than TCP's next try.
        if link.answered or time.monotonic() - began_s < UNHEARD_MS / 1000:
            break
    if not link.subscribed:
        link.close()
        raise link.why_not_subscribed()
    return link


def _try_login(link: Link) -> None:
    link.dial()
    give_up_s = time.monotonic() + CONNECT_TIMEOUT_S
    with selectors.DefaultSelector() as selector:
        if link.socket is not None:
            selector.register(link.socket, selectors.EVENT_READ)
        while link.socket is not None and not link.subscribed and time.monotonic() < give_up_s:
            link.write()
            if selector.select(0.1):
                link.read()


def log_in_aside(broker: Broker, link_to: Callable[[Broker], L]) -> L:
    """Log in as the user's second user where the broker has one, and else as the user."""
    if broker.username and not broker.username.endswith(TOOLS):
        with contextlib.suppress(RefusedError):
            return log_in(link_to(replace(broker, username=broker.username + TOOLS)))
    return log_in(link_to(broker))
