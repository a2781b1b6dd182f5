"""The default dispatcher: a node automaton that learns from measured completions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from random import Random
from typing import NamedTuple

from edgerig_gateway.dispatch.automaton import Automaton, LearningRates
from edgerig_gateway.dispatch.baselines import by_deadline
from edgerig_gateway.dispatch.contract import Completion, Node, Request
from edgerig_gateway.dispatch.finish_times import FinishPredictor, NodeEstimate
from edgerig_gateway.dispatch.probing import IdleNodeProber

FLOOR = 0.2  # of the mean chance, so that a recovered node soon wins its share back
FAILURE_SLOWDOWN = 4  # a task that fails or gets no answer makes its node count this much slower
MOST_SLOWDOWN = 1e6


class AutomataSettings(NamedTuple):
    # A task in a queue also delays those that come after it, so waiting costs this much extra.
    queue_weight: float
    tolerance: float  # the action set's costs are within this share of the least
    probe_share: float


@dataclass(slots=True)
class QueueEstimate:
    """What lies before a new task on one node. `stretch` multiplies its time on a core."""

    link_us: float
    wait_us: float
    stretch: float
    node: NodeEstimate

    def finish_us(self, request: Request, node: Node, now_us: int) -> float:
        """The queue drains while the task is on the backhaul."""
        there_us, back_us = node.trip(request)
        start_us = now_us + self.link_us + max(self.wait_us, there_us)
        return start_us + self.stretch * self.node.run_us(request) + back_us


class AutomataDispatcher:
    """Its action set is the fog nodes near the least predicted cost; its reward is graded."""

    def __init__(self, seed: int, scheme: LearningRates, tuning: AutomataSettings) -> None:
        self._automaton = Automaton[str](scheme, Random(seed))
        self._finishes, self._tuning = FinishPredictor(learned=True), tuning
        self._probing = IdleNodeProber(self._finishes, tuning.probe_share)
        self._available: Collection[str] = ()

    def place(
        self, requests: Sequence[Request], fog: Sequence[Node], cloud: Sequence[Node], now_us: int
    ) -> Iterator[tuple[Request, Node | None]]:
        nodes = self._available = {node.name: node for node in fog}
        if nodes:
            self._automaton.admit(nodes)
            self._automaton.lift(FLOOR / len(self._automaton.chances))
        queues = {node.name: self._estimate_queue(node, now_us) for node in fog}
        for request in by_deadline(requests):
            finishes_us = {}
            for node in fog:
                if node.fits(request):
                    finishes_us[node.name] = queues[node.name].finish_us(request, node, now_us)
            best_us = min(finishes_us.values()) if finishes_us else inf
            late = best_us > request.deadline_us
            chosen = self._probing.pick([*fog, *cloud] if late else fog, request, now_us)
            if late and chosen is None:
                chosen = self._finishes.rescue(cloud, request, best_us, now_us)
            if chosen is None and finishes_us:
                by_us = inf if late else request.deadline_us
                chosen = nodes[self._automaton.draw(self._near(finishes_us, queues, by_us, now_us))]
            self._probing.note(chosen)
            yield request, chosen
            if chosen and chosen.name in queues:
                queues[chosen.name] = self._estimate_queue(chosen, now_us)

    def _near(
        self,
        finishes_us: Mapping[str, float],
        queues: Mapping[str, QueueEstimate],
        by_us: float,
        now_us: int,
    ) -> list[str]:
        """Of the nodes that would answer by then, those whose cost is near the least."""
        if len(finishes_us) == 1:
            return [*finishes_us]
        costs_us = {
            name: at_us - now_us + self._tuning.queue_weight * queues[name].wait_us
            for name, at_us in finishes_us.items()
            if at_us <= by_us
        }
        near_us = min(costs_us.values()) * (1 + self._tuning.tolerance)
        return [name for name, cost_us in costs_us.items() if cost_us <= near_us]

    def learn(self, completion: Completion) -> None:
        """The grade is promised time ÷ measured time, queueing aside, or 0 for a miss."""
        self._finishes.learn(completion)
        estimate = self._finishes.estimates.get(completion.node)
        if estimate is None:
            return
        if completion.outcome in ("failed", "timeout"):
            estimate.slowdown = min(FAILURE_SLOWDOWN * estimate.slowdown, MOST_SLOWDOWN)
            estimate.fresh = False
        if completion.node not in self._automaton.chances:
            return
        grade = 0.0
        if completion.outcome == "done" and completion.ended_us <= completion.request.deadline_us:
            took_us = completion.ended_us - completion.placed_us - (completion.wait_us or 0)
            grade = min(
                1, (estimate.advertised_link_us + completion.advertised_us) / max(took_us, 1)
            )
        self._automaton.respond(completion.node, self._automaton.chances, grade)

    def probabilities(self) -> Mapping[str, float]:
        return self._automaton.scaled(self._available)

    def _estimate_queue(self, node: Node, now_us: int) -> QueueEstimate:
        estimate = self._finishes.estimate(node)
        link_us, stretch = estimate.link_us, 1.0
        wait_us = max(0, estimate.cores_us[0] - now_us - link_us)
        # An overdue answer shows a throttled or dead node before any completion or heartbeat does.
        if (overdue_us := now_us - estimate.due_us) > 0:
            link_us += overdue_us
            stretch += overdue_us / estimate.due_run_us
        return QueueEstimate(link_us, wait_us, stretch, estimate)
