"""What a dispatcher is given, and what it returns. Times are microseconds since frame 0."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from edgerig_protocol.messages import Offer
from edgerig_protocol.tasks import DEFAULT_KIND, TaskCost, repeats_cost, run_s
from edgerig_protocol.tuples import make

Outcome = Literal["done", "failed", "too_late", "worker_lost", "timeout"]
# Targets that are no worker's name, which starts with a letter or a digit.
ANY_WORKER, FOG, CLOUD = "*", "@fog", "@cloud"

_FROM_REPEAT = TaskCost(-1.0)


class Trip(NamedTuple):
    """A task's time on the backhaul to a node, and its result's time back."""

    there_us: int
    back_us: int


NO_TRIP = Trip(0, 0)


@dataclass(frozen=True, slots=True)
class Request:
    """An offloaded task."""

    ticket: int
    application: int  # shared by up to four tasks that one device sent in one frame
    size_bytes: int
    repeat: int  # 1 unless its cost is in bits
    memory_mb: float
    disk_mb: float
    received_us: int
    deadline_us: int
    urgent: bool
    cost: TaskCost = _FROM_REPEAT  # by default, its bits times `repeat`
    kind: str = DEFAULT_KIND
    is_work: bool = False
    target: str = ANY_WORKER  # the plan's choice: a worker's name, FOG or CLOUD
    access_point: str | None = None  # that serves its device, in a run that lists any
    trips: Mapping[str, Trip] = field(default_factory=dict, compare=False)  # see `Node.trip`

    def __post_init__(self) -> None:
        if self.cost is _FROM_REPEAT:
            object.__setattr__(self, "cost", repeats_cost(self.size_bytes, self.repeat))


class Placed(NamedTuple):
    request: Request
    at_us: int  # once it has crossed the backhaul


def runs_kind(offer: Offer, kind: str, is_work: bool) -> bool:
    """Whether a worker has the kernel for this kind of task."""
    return offer.assignments if is_work else kind in offer.kinds


@dataclass(eq=False, slots=True)
class Node:
    """A worker that can take tasks. `offer` is what it advertises, which may not be the truth."""

    name: str
    offer: Offer
    most_tasks: int  # running and queued
    reserved_share: float = 0.0  # of `most_tasks`, for urgent requests alone
    held: dict[int, Placed] = field(default_factory=dict)  # by ticket, oldest first
    used_memory_mb: float = 0.0
    used_disk_mb: float = 0.0
    access_point: str | None = None  # that it sits at

    @property
    def cores(self) -> int:
        return self.offer.board.cores

    def run_us(self, request: Request) -> int:
        """The advertised time on one core."""
        return int(1e6 * run_s(self.offer.board, request.cost))

    def trip(self, request: Request) -> Trip:
        """On top of `offer.link_us`. It includes the backhaul's queues as this round began."""
        return request.trips.get(self.name, NO_TRIP)

    def can_run(self, request: Request) -> bool:
        return runs_kind(self.offer, request.kind, request.is_work)

    def is_target(self, request: Request) -> bool:
        """Whether the plan lets the task come here."""
        target = request.target
        return target == ANY_WORKER or target in (self.name, f"@{self.offer.place}")

    def may_take(self, request: Request) -> bool:
        return (request.target == ANY_WORKER or self.is_target(request)) and self.can_run(request)

    def fits(self, *requests: Request) -> bool:
        """Whether it may take all of these, and has the cores, memory and disk for them."""
        tasks, memory_mb, disk_mb = len(self.held), self.used_memory_mb, self.used_disk_mb
        for request in requests:
            tasks += 1
            memory_mb += request.memory_mb
            disk_mb += request.disk_mb
            if tasks > self.most_tasks * (1 if request.urgent else 1 - self.reserved_share):
                return False
            if not self.may_take(request):
                return False
        return memory_mb <= self.offer.memory_mb and disk_mb <= self.offer.disk_mb

    def reserve(self, request: Request, now_us: int) -> None:
        at_us = now_us + self.trip(request).there_us if request.trips else now_us
        self.held[request.ticket] = make(Placed, (request, at_us))
        self.used_memory_mb += request.memory_mb
        self.used_disk_mb += request.disk_mb

    def release(self, ticket: int) -> Placed:
        placed = self.held.pop(ticket)
        self.used_memory_mb -= placed.request.memory_mb
        self.used_disk_mb -= placed.request.disk_mb
        if not self.held:  # so that rounding does not build up
            self.used_memory_mb = self.used_disk_mb = 0.0
        return placed

    def copy(self) -> "Node":
        used_mb = self.used_memory_mb, self.used_disk_mb
        limits = self.most_tasks, self.reserved_share
        return Node(self.name, self.offer, *limits, self.held.copy(), *used_mb, self.access_point)


class Completion(NamedTuple):
    """How a placement ended. The worker's own times are known only if it answered.

    A task that was `too_late` did not run, and `run_us` is what it would have taken there.
    """

    request: Request
    node: str
    outcome: Outcome
    placed_us: int  # this and `ended_us` leave the backhaul out
    ended_us: int
    advertised_us: int  # `Node.run_us` for this request
    wait_us: int | None = None
    run_us: int | None = None


class Dispatcher(Protocol):
    """A dispatcher needs only `place`. The other two methods are optional."""

    def place(
        self, requests: Sequence[Request], fog: Sequence[Node], cloud: Sequence[Node], now_us: int
    ) -> Iterable[tuple[Request, Node | None]]:
        """Give each request a node that it fits, or None for the last resort.

        That is the least loaded cloud node with room or, failing that, the least loaded fog node.
        Each pair is reserved as it is yielded, so a generator sees the load that it has made.
        """
        ...

    def learn(self, completion: Completion) -> None:
        """Called with the end of each placement, before the next `place`."""
        return

    def probabilities(self) -> Mapping[str, float]:
        """Each node's chance of being chosen, for the recording. Empty if it keeps none."""
        return {}
