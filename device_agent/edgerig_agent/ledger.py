"""A device's tasks, and the logs that tell the gateway what became of each."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Literal

from edgerig_agent.feed import Arrival
from edgerig_protocol.messages import (
    MAX_LOGS,
    Created,
    Details,
    DropReason,
    Ended,
    Health,
    Log,
    Place,
    Spent,
    State,
    usual_details,
)
from edgerig_protocol.tasks import Body, TaskCost, TaskKind, digest_of
from edgerig_protocol.tuples import make

KEPT_LOGS = 600  # frames without a gateway before the oldest are forgotten


@dataclass(slots=True)
class Task:
    """Times count from the start of frame 0."""

    seq: int
    arrival_us: int
    deadline_us: int
    body: Body
    digest: int
    details: Details
    cost: TaskCost
    left_bytes: int  # not yet sent
    offload: bool = False  # it waits for the radio, and not for a core
    result_us: int = 0  # the airtime of its result, once its body is sent
    begun: bool = False  # some of it has been on the air
    status: Literal["waiting", "running", "away", "ended"] = "waiting"


class Ledger:
    def __init__(self, capacity: int, kinds: tuple[TaskKind, ...], order: str) -> None:
        self._capacity, self._kinds, self._usual = capacity, kinds, usual_details(kinds)
        # Within one kind, the two orders are the same.
        self._by_deadline = order == "deadline" and len(kinds) > 1
        self.held: dict[int, Task] = {}  # oldest first
        self._next_seq = 0
        self._created: list[Created] = []
        self._details: list[Details] = []
        self._ended: list[Ended] = []
        self._next_log = 0
        self._unacknowledged: deque[Log] = deque(maxlen=KEPT_LOGS)

    def having(self, status: str) -> list[Task]:
        return [task for task in self.held.values() if task.status == status]

    def in_order(self) -> Iterable[Task]:
        """The held tasks, in the order in which the waiting ones get a core or the radio."""
        held = self.held.values()
        return sorted(held, key=attrgetter("deadline_us")) if self._by_deadline else held

    def is_usual(self, details: Details) -> bool:
        return details == self._usual

    def admit(self, arrival: Arrival, log_us: int) -> Task:
        """`log_us` is when the log that will hold it is written: the start of the next frame."""
        reading, age_us, body, index, result_bytes, cost = arrival
        kind, details, seq = self._kinds[index], self._usual, self._next_seq
        at_us, size_bytes, digest = log_us - age_us, len(body), digest_of(body)
        if index or cost or result_bytes is not None or size_bytes != kind.size_bytes:
            result_bytes = kind.result_bytes if result_bytes is None else result_bytes
            details = Details(index, size_bytes, result_bytes, (cost or kind.cost).amount)
        deadline_us, cost = at_us + kind.deadline_us, cost or kind.cost
        task = Task(seq, at_us, deadline_us, body, digest, details, cost, size_bytes)
        self.held[seq], self._next_seq = task, seq + 1
        self._created.append(make(Created, (reading, age_us, digest)))
        self._details.append(details)
        return task

    @property
    def overfull(self) -> bool:
        return len(self.held) > self._capacity

    def expire(self, by_us: int, status: str = "waiting", reason: DropReason = "deadline") -> None:
        for task in tuple(self.held.values()):
            if task.deadline_us <= by_us and task.status == status:
                self.drop(task, reason)

    def shed_excess(self, spare_begun: bool) -> None:
        """Keep the backlog in bounds. The oldest go first: they are nearest their deadlines.

        Where arrivals never pause, a body that is partly sent must be spared, or none would get
        through an overload.
        """
        if self.overfull:
            waiting = [t for t in self.having("waiting") if not (spare_begun and t.begun)]
            for task in waiting[: len(self.held) - self._capacity]:
                self.drop(task, "backlog_full")

    def complete(self, task: Task, place: Place, run_us: int, answer: tuple[int, ...]) -> None:
        response_us = run_us - task.arrival_us if run_us > task.arrival_us else 0
        self._end(task, make(Ended, (task.seq, place, response_us, answer)))

    def drop(self, task: Task, reason: DropReason) -> None:
        self._end(task, make(Ended, (task.seq, reason, None, ())))

    def write_log(
        self, frame: int, state: State | None, spent: Spent | None, health: Health | None = None
    ) -> None:
        created, ended = tuple(self._created), tuple(self._ended)
        first, held_from = self._next_seq - len(created), next(iter(self.held), self._next_seq)
        details = () if self._details.count(self._usual) == len(created) else tuple(self._details)
        self._unacknowledged.append(
            Log(
                self._next_log,
                frame,
                first,
                held_from,
                created,
                ended,
                state,
                spent,
                health,
                details,
            )
        )
        self._next_log += 1
        self._created, self._details, self._ended = [], [], []

    def logs_to_send(self) -> tuple[Log, ...]:
        """The oldest, so that the gateway catches up in order, and the newest, to decide on."""
        logs = self._unacknowledged
        if len(logs) <= MAX_LOGS:
            return tuple(logs)
        return (*islice(logs, MAX_LOGS - 1), logs[-1])

    def acknowledge(self, below: int) -> None:
        while self._unacknowledged and self._unacknowledged[0].number < below:
            self._unacknowledged.popleft()

    def _end(self, task: Task, ended: Ended) -> None:
        """The first end wins."""
        if task.status != "ended":
            task.status = "ended"
            del self.held[task.seq]
            self._ended.append(ended)
