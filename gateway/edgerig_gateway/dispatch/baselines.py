"""The four simple dispatchers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from operator import attrgetter
from random import Random

from edgerig_gateway.dispatch.contract import Completion, Dispatcher, Node, Request
from edgerig_gateway.dispatch.finish_times import FinishPredictor

_URGENCY = attrgetter("deadline_us", "ticket")


def by_deadline(requests: Sequence[Request]) -> list[Request]:
    return sorted(requests, key=_URGENCY)


class _SpeedBlindDispatcher(Dispatcher, ABC):
    """Picks among the fog nodes with room, and knows nothing of speeds or deadlines."""

    def place(
        self, requests: Sequence[Request], fog: Sequence[Node], cloud: Sequence[Node], now_us: int
    ) -> Iterator[tuple[Request, Node | None]]:
        for request in requests:
            roomy = [node for node in fog if node.fits(request)]
            yield request, self._pick(roomy) if roomy else None

    @abstractmethod
    def _pick(self, roomy: list[Node]) -> Node: ...


class AtRandom(_SpeedBlindDispatcher):
    def __init__(self, seed: int) -> None:
        self._rng = Random(seed)

    def _pick(self, roomy: list[Node]) -> Node:
        return self._rng.choice(roomy)


class RoundRobin(_SpeedBlindDispatcher):
    def __init__(self) -> None:
        self._last = ""

    def _pick(self, roomy: list[Node]) -> Node:
        # By name, so that a worker that joins or leaves costs no other its turn.
        node = min(roomy, key=lambda node: (node.name <= self._last, node.name))
        self._last = node.name
        return node


class TwoChoices(_SpeedBlindDispatcher):
    """Of two nodes drawn at random, the one with fewer tasks to a core."""

    def __init__(self, seed: int) -> None:
        self._rng = Random(seed)

    def _pick(self, roomy: list[Node]) -> Node:
        pair = self._rng.sample(roomy, min(2, len(roomy)))
        return min(pair, key=lambda node: len(node.held) / node.cores)


class EarliestFinish(Dispatcher):
    """The fog node predicted to answer first; the cloud if that is late and the cloud is sooner."""

    def __init__(self, finishes: FinishPredictor) -> None:
        self._finishes = finishes

    def place(
        self, requests: Sequence[Request], fog: Sequence[Node], cloud: Sequence[Node], now_us: int
    ) -> Iterator[tuple[Request, Node | None]]:
        for request in by_deadline(requests):
            node, finish_us = self._finishes.soonest(fog, request, now_us)
            yield request, self._finishes.rescue(cloud, request, finish_us, now_us) or node

    def learn(self, completion: Completion) -> None:
        self._finishes.learn(completion)
