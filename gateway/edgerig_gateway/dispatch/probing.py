"""Gives a task, now and then, to a node that is being passed over, so that it is measured anew."""

from collections.abc import Sequence
from math import inf

from edgerig_gateway.dispatch.contract import Node, Request
from edgerig_gateway.dispatch.finish_times import FinishPredictor

RISKY_GAPS = 4  # a probe that is expected to miss its deadline is this many times rarer


class IdleNodeProber:
    """Time is counted in tasks, so that probes are the same small share at any rate."""

    def __init__(self, finishes: FinishPredictor, share: float) -> None:
        self._finishes, self._gap = finishes, 1 / share if share else inf
        self._tasks = self._last = self._last_risky = 0
        self._used: dict[str, int] = {}  # when each node was last given a task

    def note(self, node: Node | None) -> None:
        self._tasks += 1
        if node:
            self._used[node.name] = self._tasks

    def pick(self, nodes: Sequence[Node], request: Request, now_us: int) -> Node | None:
        """If a probe is due, the idle node unused for longest that may meet the deadline."""
        before, used = self._tasks - self._gap, self._used
        if self._last > before:
            return None
        unused = [node for node in nodes if not node.held and used.get(node.name, 0) <= before]
        if not unused:
            return None
        may_risk = self._tasks - self._last_risky >= RISKY_GAPS * self._gap
        for node in sorted(unused, key=lambda node: used.get(node.name, 0)):
            harmless = self._finishes.finish_us(node, request, now_us) <= request.deadline_us
            away_us = node.offer.link_us + sum(node.trip(request))
            hopeful = now_us + away_us + node.run_us(request) <= request.deadline_us
            if node.fits(request) and (harmless or (hopeful and may_risk)):
                self._last = self._tasks
                if not harmless:
                    self._last_risky = self._tasks
                self._finishes.estimate(node).fresh = False
                return node
        return None
