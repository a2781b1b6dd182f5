"""When a task would finish on a node, by what the node advertises or by what it has done.

Every time here is when an answer would reach the gateway, so it includes the link's round trip.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import heapreplace
from itertools import islice
from math import inf

from edgerig_gateway.dispatch.contract import Completion, Node, Request
from edgerig_protocol.board import Board
from edgerig_protocol.tasks import TaskCost, run_s

SMOOTHING = 0.3  # the weight of the newest completion in a node's slowdown and link delay


@dataclass(slots=True)
class NodeEstimate:
    """What is believed about one boot of a node. It runs its tasks in order of arrival."""

    boot: int
    board: Board  # as advertised
    advertised_link_us: int
    link_us: float
    freed_us: deque[float]  # when each core that is not in `starts_us` fell free
    slowdown: float = 1.0
    fresh: bool = False  # else the next measurement replaces the belief
    starts_us: dict[int, float] = field(default_factory=dict)  # of running tasks, by ticket

    # What follows is worked out for the held tasks that `counted` stands for.
    counted: tuple[int, int] | None = None
    counted_slowdown: float = 1.0
    cores_us: list[float] = field(default_factory=list)  # when each will fall free, as a heap
    due_us: float = inf  # the next answer
    due_run_us: float = 1.0  # that task's expected time on its core

    last_cost: tuple[TaskCost | None, float] = None, 0.0  # and its advertised time

    def run_us(self, request: Request) -> float:
        """The time that it is expected to take on one core."""
        cost, advertised_us = self.last_cost
        if request.cost != cost:
            advertised_us = 1e6 * run_s(self.board, request.cost)
            self.last_cost = request.cost, advertised_us
        return advertised_us * self.counted_slowdown

    def count(self, node: Node) -> None:
        held, cores = node.held, node.cores
        for ticket in self.starts_us.keys() - islice(held, cores):
            del self.starts_us[ticket]  # the fog queue did not send it after all
            self.freed_us.appendleft(-inf)
        self.counted_slowdown, self.cores_us, self.due_us = self.slowdown, [-inf] * cores, inf
        for place, (request, at_us) in enumerate(held.values()):
            self.add(request, at_us, place < cores)

    def add(self, request: Request, at_us: int, is_running: bool) -> None:
        """Count one more task, behind all the others."""
        run_us = self.run_us(request)
        if not is_running:
            heapreplace(self.cores_us, max(at_us + self.link_us, self.cores_us[0]) + run_us)
            return
        if (start_us := self.starts_us.get(request.ticket)) is None:
            start_us = max(at_us + self.link_us, self.freed_us.popleft())
            self.starts_us[request.ticket] = start_us
        heapreplace(self.cores_us, end_us := start_us + run_us)
        if end_us < self.due_us:
            self.due_us, self.due_run_us = end_us, max(run_us, 1e-9)

    def end(self, ticket: int, ended_us: int) -> None:
        if self.starts_us.pop(ticket, None) is not None:
            self.freed_us.append(ended_us)
        elif self.freed_us:  # it began and ended since the last count
            self.freed_us.popleft()
            self.freed_us.append(ended_us)
        self.counted = None

    def measure(self, slowdown: float, link_us: float) -> None:
        weight, self.fresh = SMOOTHING if self.fresh else 1.0, True
        self.slowdown += weight * (slowdown - self.slowdown)
        self.link_us += weight * (link_us - self.link_us)


class FinishPredictor:
    def __init__(self, learned: bool) -> None:
        self._learned = learned
        self.estimates: dict[str, NodeEstimate] = {}

    def estimate(self, node: Node) -> NodeEstimate:
        """The node's estimate, brought up to date with the tasks that it holds."""
        estimate, offer = self.estimates.get(node.name), node.offer
        if estimate is None or estimate.boot != offer.boot:
            link_us, freed_us = offer.link_us, deque([-inf] * node.cores)
            estimate = NodeEstimate(offer.boot, offer.board, link_us, link_us, freed_us)
            self.estimates[node.name] = estimate
        held, newest_first = node.held, reversed(node.held)
        counted = len(held), next(newest_first, -1)
        if counted != estimate.counted:
            if estimate.counted == (len(held) - 1, next(newest_first, -1)):
                estimate.add(*held[counted[1]], len(held) <= offer.board.cores)
            else:
                estimate.count(node)
            estimate.counted = counted
        return estimate

    def learn(self, completion: Completion) -> None:
        estimate = self.estimates.get(completion.node)
        if estimate is None:
            return
        estimate.end(completion.request.ticket, completion.ended_us)
        wait_us, run_us = completion.wait_us, completion.run_us
        if not self._learned or wait_us is None or run_us is None:
            return
        if completion.outcome in ("done", "too_late"):
            ran_us = run_us if completion.outcome == "done" else 0
            link_us = completion.ended_us - completion.placed_us - wait_us - ran_us
            estimate.measure(max(run_us, 1) / max(completion.advertised_us, 1), max(link_us, 0))

    def finish_us(self, node: Node, request: Request, now_us: int) -> float:
        """With the backhaul in both directions."""
        estimate, (there_us, back_us) = self.estimate(node), node.trip(request)
        start_us = max(now_us + there_us + estimate.link_us, estimate.cores_us[0])
        return start_us + estimate.run_us(request) + back_us

    def arrival_us(self, node: Node, request: Request, now_us: int) -> float:
        """When the task could start on a free core, in the terms of `ready_us`."""
        return now_us + node.trip(request).there_us + self.estimate(node).link_us

    def ready_us(self, node: Node, now_us: int) -> list[float]:
        """When each core could take a new task, in rising order."""
        estimate = self.estimate(node)
        idle_us = now_us + estimate.link_us
        return [each if each > idle_us else idle_us for each in sorted(estimate.cores_us)]

    def soonest(
        self, nodes: Sequence[Node], request: Request, now_us: int
    ) -> tuple[Node | None, float]:
        """The node with room that would answer first, and when."""
        best, best_us = None, inf
        for node in nodes:
            finish_us = self.finish_us(node, request, now_us)
            if finish_us < best_us and node.fits(request):
                best, best_us = node, finish_us
        return best, best_us

    def rescue(
        self, cloud: Sequence[Node], request: Request, finish_us: float, now_us: int
    ) -> Node | None:
        """A cloud node, if the fog's answer at `finish_us` is late and the cloud's is sooner."""
        if finish_us <= request.deadline_us:
            return None
        node, cloud_us = self.soonest(cloud, request, now_us)
        return node if cloud_us < finish_us else None
