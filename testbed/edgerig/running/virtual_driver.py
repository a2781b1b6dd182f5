"""Runs state machines on a clock that jumps from event to event. Messages pass as objects."""

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush

from edgerig_protocol.jobs import run_job
from edgerig_protocol.machine import (
    Event,
    Interrupted,
    Job,
    Machine,
    Peer,
    Received,
    Send,
    SetTimer,
    Started,
)

LATENCY_US = 500  # of every message, about that of a broker on loopback

Delivery = tuple[Peer | None, Event]


class VirtualDriver:
    """Events of the same microsecond happen in the order in which they were caused."""

    def __init__(self) -> None:
        self._now_us = 0
        # Whole fleets act at the same instants, so the heap holds each time once.
        self._times_us: list[int] = []
        self._events: dict[int, list[Delivery]] = {}  # by time
        self._rest: Iterator[Delivery] | None = None  # of the events at the time of a pause
        self._machines: dict[Peer | None, Machine] = {}
        self._interruptions = 0
        # Spans of this clock in which no message gets through, as while a broker restarts.
        self.outages_us: Sequence[tuple[int, int]] = ()

    def now_us(self) -> int:
        return self._now_us

    def add(self, machine: Machine, peer: Peer | None) -> None:
        """Add a device, worker or operator or, for None, the gateway."""
        self._machines[peer] = machine
        self.deliver_in(0, peer, Started())

    def interrupt(self) -> None:
        """Safe from a signal handler, which may run in the middle of a step."""
        self._interruptions += 1

    def deliver_in(self, delay_us: int, peer: Peer | None, event: Event) -> None:
        at_us = self._now_us + delay_us
        if at_us in self._events:
            self._events[at_us].append((peer, event))
        else:
            self._events[at_us] = [(peer, event)]
            heappush(self._times_us, at_us)

    def run(self, pause: Callable[[], object] | None = None) -> None:
        """Run until the gateway has exited, nothing is left to happen, or `pause` is true.

        Only an event at the gateway can lead to a pause.
        """
        times_us, machines, deliver_in = self._times_us, self._machines, self.deliver_in
        if None not in machines or (pause and pause()):
            return
        while times_us:
            self._now_us = now_us = times_us[0]
            if self._interruptions:
                self._interruptions -= 1
                deliver_in(0, None, Interrupted())
            events, self._rest = self._rest or iter(self._events[now_us]), None
            for peer, event in events:  # those that are added meanwhile too
                if (machine := machines.get(peer)) is None:
                    continue
                for action in machine.handle(now_us, event):
                    if type(action) is Send:
                        far_end = peer or action.to
                        if far_end and not (self.outages_us and self._is_in_outage()):
                            deliver_in(LATENCY_US, action.to, Received(far_end, action.message))
                    elif type(action) is SetTimer:
                        delay_us = action.at_us - now_us
                        deliver_in(delay_us if delay_us > 0 else 0, peer, action.timer)
                    elif type(action) is Job:
                        deliver_in(action.modelled_us, peer, run_job(action))
                    else:
                        del machines[peer]
                if peer is None and (None not in machines or (pause and pause())):
                    self._rest = events
                    return
            del self._events[heappop(times_us)]

    def _is_in_outage(self) -> bool:
        return any(start_us <= self._now_us < end_us for start_us, end_us in self.outages_us)
