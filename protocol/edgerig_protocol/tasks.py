"""What a task is: its kind, its cost and its body."""

import hashlib
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, NamedTuple

from annotated_types import Interval, Len

from edgerig_protocol.board import Board
from edgerig_protocol.kernel import Kernel, repeated
from edgerig_protocol.systems import busy_time
from edgerig_protocol.tuples import make

MAX_TASK_BYTES = 16 * 1024 * 1024  # of a body, and of a result
MAX_KINDS = 32
MAX_COST = 1e15
DEFAULT_KIND = "anomaly"  # the name of the Intel task, in a scenario that lists no kinds
WORK = "work"  # the kernel that only takes time. Every device and worker has it
TFLITE = "tflite"

KindName = Annotated[str, Len(1, 32)]
TaskSize = Annotated[int, Interval(ge=1, le=MAX_TASK_BYTES)]
ResultSize = Annotated[int, Interval(ge=0, le=MAX_TASK_BYTES)]
CostAmount = Annotated[float, Interval(ge=0, le=MAX_COST)]
Kernels = Mapping[str, Kernel]  # by the name of the kind. A `work` kind needs no entry

_BURNED = bytes(32 * 1024)


class TaskCost(NamedTuple):
    """How much computing a task needs. `run_s` turns it into seconds on a board."""

    amount: CostAmount
    # `bits` are the body's bits times the kernel's repeats.
    unit: Literal["cycles", "bits"] = "cycles"
    # If a board's profile has a measured time under this name, that replaces `amount`.
    timed_as: Annotated[str, Len(0, 64)] = ""


def run_s(board: Board, cost: TaskCost) -> float:
    """One core's time for a task at the board's full clock."""
    if cost.timed_as:
        for name, seconds in board.kernel_times:
            if name == cost.timed_as:
                return seconds
    cycles = cost.amount * board.cycles_per_bit if cost.unit == "bits" else cost.amount
    return cycles / board.clock_hz


def repeats_cost(size_bytes: int, repeat: int) -> TaskCost:
    return make(TaskCost, (8.0 * size_bytes * repeat, "bits", ""))


@dataclass(frozen=True, slots=True)
class TaskKind:
    """Sizes and cost are means. Each task carries its own."""

    name: KindName
    kernel: Annotated[str, Len(1, 120)]
    deadline_us: Annotated[int, Interval(ge=0, le=2**48)]
    size_bytes: TaskSize
    cost: TaskCost
    result_bytes: ResultSize = 0  # beyond the answer, which every result has
    weight: Annotated[float, Interval(gt=0, le=1e6)] = 1.0  # multiplies its device's weight
    rate_hz: Annotated[float, Interval(ge=0, le=1e6)] | None = None  # expected, on one device

    @property
    def is_work(self) -> bool:
        return self.kernel == WORK


def default_kind(size_bytes: int, repeat: int, deadline_us: int) -> TaskKind:
    cost = repeats_cost(size_bytes, repeat)
    return TaskKind(DEFAULT_KIND, "anomaly-scores", deadline_us, size_bytes, cost)


@dataclass(frozen=True, slots=True)
class Blank:
    """A body that is only a size, as a `work` task's is. It becomes zeros on a real link."""

    size_bytes: int

    def __len__(self) -> int:
        return self.size_bytes

    def __getitem__(self, part: slice) -> "Blank":
        return Blank(len(range(self.size_bytes)[part]))

    def __bytes__(self) -> bytes:
        return bytes(self.size_bytes)


Body = bytes | memoryview | Blank  # a view of a mote's readings saves a copy for each task


def digest_of(body: Body) -> int:
    """CRC-32 of the bytes. A blank body's digest is its size."""
    return len(body) if isinstance(body, Blank) else zlib.crc32(body)


class PartialBody:
    """A body that is arriving in parts. Of a blank one, only the count is kept."""

    def __init__(self, size_bytes: int, blank: bool) -> None:
        self.size_bytes, self.received_bytes = size_bytes, 0
        self._parts: list[bytes | memoryview] | None = None if blank else []

    def add(self, data: Body) -> Body | None:
        """The body, once this part makes it whole."""
        self.received_bytes += len(data)
        if isinstance(data, Blank):
            self._parts = None
        elif self._parts is not None:
            self._parts.append(data)
        if self.received_bytes < self.size_bytes:
            return None
        return Blank(self.size_bytes) if self._parts is None else b"".join(self._parts)


def computation(
    kernel: Kernel | None, body: Body, cost: TaskCost, seconds: float, emulated: bool
) -> Callable[[], tuple[int, ...]]:
    """What a core does for one task. `kernel` is None for `work`, which burns `seconds`.

    An emulated board runs a kernel once and burns nothing, since its driver supplies the time.
    """
    if kernel is None:
        return partial(burn, 0.0 if emulated else seconds)
    if emulated or cost.unit != "bits":
        return partial(kernel, bytes(body))
    return partial(repeated, kernel, bytes(body), round(cost.amount / (8 * len(body))))


def burn(seconds: float) -> tuple[int, ...]:
    """Keep a core busy for this much processor time. Hashing lets other threads run meanwhile."""
    if seconds:
        end_s = busy_time() + seconds
        while busy_time() < end_s:
            hashlib.sha256(_BURNED)
    return ()
