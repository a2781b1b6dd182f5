"""Every message on the wire. A sender's identity is its topic, never a field.

Times are microseconds from the start of the frame that the message names, since boards have no
common clock. The ranges are enforced on receipt and published in the schema.

Those that are sent for every task or frame are not frozen, which would treble the cost of making
one. Nothing changes a message once it is made.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from annotated_types import Interval, Len, MaxLen

from edgerig_protocol.board import Board, Watts
from edgerig_protocol.tasks import (
    DEFAULT_KIND,
    MAX_KINDS,
    MAX_TASK_BYTES,
    Body,
    CostAmount,
    KindName,
    ResultSize,
    TaskCost,
    TaskKind,
    TaskSize,
    default_kind,
)

VERSION = 1
MAX_BODY_BYTES = 256 * 1024  # in one message. A larger body goes in parts
MAX_TASKS = 1000  # that a device holds, and that arrive in one frame
MAX_LOGS = 4  # in one report
MAX_FRAME_US = 60_000_000
MAX_JOULES = 1e9
MAX_MODEL_BYTES = 1_000_000  # that can be pushed

Count = Annotated[int, Interval(ge=0, le=2**32 - 1)]
Offset = Annotated[int, Interval(ge=-(2**31), le=2**31 - 1)]
Duration = Annotated[int, Interval(ge=0, le=2**48)]
FrameLength = Annotated[int, Interval(ge=1000, le=MAX_FRAME_US)]
Joules = Annotated[float, Interval(ge=0, le=MAX_JOULES)]
Repeat = Annotated[int, Interval(ge=1, le=65_535)]
BodySize = Annotated[int, Interval(ge=1, le=MAX_BODY_BYTES)]
Megabytes = Annotated[float, Interval(ge=0, le=1e12)]
Answer = Annotated[tuple[Offset, ...], MaxLen(8)]
Source = Literal["measured", "modelled", "replayed"]
Place = Literal["local", "fog", "cloud"]
DropReason = Literal[
    "deadline", "backlog_full", "no_result", "no_worker", "corrupt", "failed", "too_late"
]
Mode = Literal["local", "offload", "fallback"]
ModelKind = Literal["policy", "forecast"]
Label = Annotated[str, MaxLen(120)]
Start = Literal["arrival", "frame"]
Weight = Annotated[float, Interval(gt=0, le=1)]
Share = Annotated[float, Interval(ge=0, le=1)]
KindIndex = Annotated[int, Interval(ge=0, lt=MAX_KINDS)]  # in the device's hello
Backlog = Annotated[int, Interval(ge=0, le=MAX_TASKS)]
BacklogBytes = Annotated[int, Interval(ge=0, le=MAX_TASKS * MAX_TASK_BYTES)]
Data = Annotated[Body, Len(1, MAX_BODY_BYTES)]


@dataclass(frozen=True, slots=True)
class Sources:
    """Where a device's figures come from."""

    rssi: Source
    income: Source
    energy: Source


@dataclass(frozen=True, slots=True)
class Hello:
    """Device to gateway: asks to join, and repeats until it is welcomed."""

    boot: Count
    board: Board
    sources: Sources
    mote: Count
    task_bytes: BodySize
    repeat: Repeat
    deadline_us: Duration
    profile_idle_w: Watts | None = None  # given where `board.idle_w` is a meter's reading
    meter_problem: Label | None = None  # why it has no reading yet. Any that follow are measured
    # Without any, it has one kind, which `task_bytes`, `repeat` and `deadline_us` describe.
    kinds: Annotated[tuple[TaskKind, ...], MaxLen(MAX_KINDS)] = ()
    start: Start = "frame"  # a task may start on its arrival, or in the next frame
    cores: Annotated[int, Interval(ge=1, le=4096)] = 1  # that it computes on
    weight: Weight | None = None  # for the tasks in the log that closes a run, which has no state
    emulated_link: bool = False  # it sends at once, and the emulated WiFi takes the airtime

    @property
    def task_kinds(self) -> tuple[TaskKind, ...]:
        return self.kinds or (default_kind(self.task_bytes, self.repeat, self.deadline_us),)


@dataclass(frozen=True, slots=True)
class Welcome:
    """Gateway to device or worker: you have joined, and it is now `at_us` into `frame`."""

    epoch: Count
    boot: Count
    frame: Count
    at_us: Offset
    frame_us: FrameLength
    slots_us: Offset  # when work starts in each frame; a grant is late after this
    frames: Count | None = None  # the run's length, if it has one


@dataclass(frozen=True, slots=True)
class Rejoin:
    """Gateway to device: the gateway does not know this boot, and wants a hello."""


class Created(NamedTuple):
    reading: Duration  # its number in the looping trace
    age_us: Duration  # how long before the frame's start it arrived
    digest: Count  # CRC-32 of the body, or the size of a `work` task's


class Details(NamedTuple):
    """What one task is."""

    kind: KindIndex
    size_bytes: TaskSize
    result_bytes: ResultSize
    cost: CostAmount  # in its kind's unit


def usual_details(kinds: tuple[TaskKind, ...]) -> Details:
    """A task of the first kind with its mean sizes and cost. Its details need not be sent."""
    return Details(0, kinds[0].size_bytes, kinds[0].result_bytes, kinds[0].cost.amount)


class Ended(NamedTuple):
    seq: Count
    outcome: Literal[Place, DropReason]
    response_us: Duration | None
    answer: Answer


class Queue(NamedTuple):
    """The waiting tasks of one kind."""

    tasks: Backlog
    size_bytes: BacklogBytes  # not yet sent
    local_us: Duration  # to compute them all, on one of the device's cores at the full clock
    first_deadline_us: Offset | None


@dataclass(slots=True)
class State:
    """A device at the start of a frame."""

    budget_j: Joules  # the most that it can spend in this frame
    backlog_tasks: Backlog
    backlog_bytes: BacklogBytes
    weight: Weight
    rssi_dbm: Annotated[float, Interval(ge=-127, lt=0)] | None = None
    income_j: Joules | None = None
    # One for each kind, from a device that lists kinds or starts tasks on arrival.
    queues: Annotated[tuple[Queue, ...], MaxLen(MAX_KINDS)] = ()
    busy_us: Duration = 0  # the core time that its running tasks still need, from such a device
    bssid: Annotated[str, MaxLen(17)] | None = None  # of its access point, as in 02:00:5e:10:00:01


@dataclass(slots=True)
class Spent:
    """What a device did in the frame before. `compute_j` and `radio_j` are modelled."""

    mode: Mode
    compute_j: Joules = 0.0
    radio_j: Joules = 0.0
    sent_bytes: Count = 0
    clock_error_us: Duration | None = None
    metered_j: Joules | None = None  # the whole board, idle included
    control_j: Joules | None = None  # the part of `radio_j` for its report and grant
    idle_w: Watts | None = None  # metered in the frame, while no work went on
    # Taken from the store beyond the model, because of the meter. If negative, given back.
    correction_j: Annotated[float, Interval(ge=-MAX_JOULES, le=MAX_JOULES)] = 0.0


@dataclass(frozen=True, slots=True)
class Health:
    """A real board over the frame before. What it cannot tell is left out."""

    cpu_share: Annotated[float, Interval(ge=0, le=1)] | None = None  # of all its cores
    memory_mb: Megabytes | None = None  # in use
    temperature_c: Annotated[float, Interval(ge=-100, le=250)] | None = None
    throttled: bool | None = None
    rssi_age_us: Duration | None = None
    gaps: Annotated[tuple[Label, ...], MaxLen(8)] = ()  # why a reading is missing


@dataclass(slots=True)
class Log:
    """One page of a device's ledger, written at the start of `frame`."""

    number: Count
    frame: Count
    first: Count  # the sequence number of the first task in `created`
    held_from: Count  # every task below this number has ended
    created: Annotated[tuple[Created, ...], MaxLen(MAX_TASKS)] = ()
    ended: Annotated[tuple[Ended, ...], MaxLen(2 * MAX_TASKS)] = ()
    state: State | None = None  # absent in the log that closes a run
    spent: Spent | None = None
    health: Health | None = None
    # One for each task in `created`, or none if all have the usual details.
    details: Annotated[tuple[Details, ...], MaxLen(MAX_TASKS)] = ()


@dataclass(slots=True)
class Report:
    """Device to gateway, each frame: the oldest unacknowledged logs, then the newest."""

    epoch: Count
    boot: Count
    logs: Annotated[tuple[Log, ...], Len(1, MAX_LOGS)]


class Slot(NamedTuple):
    start_us: Offset
    length_us: Count
    size_bytes: Count  # task bytes that fit it, after the protocol's own


class Turn(NamedTuple):
    """A time to send that comes back in every period. Periods count from the start of frame 0."""

    start_us: Count
    length_us: Annotated[int, Interval(ge=1, le=MAX_FRAME_US)]
    period_us: FrameLength


@dataclass(slots=True)
class Grant:
    """Gateway to device: a standing order. Offload with `slot` or, without one, compute locally."""

    frame: Count
    rx_us: Offset  # when the report arrived
    tx_us: Offset  # when this left
    ack: Count  # logs below this number are committed
    slot: Slot | None = None
    missed: bool = False  # it holds no decision, and only acknowledges the report
    control_us: Count = 0  # the airtime of the report and this grant; 0 if not known
    # With a slot: the share of each kind's tasks to offload. Without any, all are offloaded.
    shares: Annotated[tuple[Share, ...], MaxLen(MAX_KINDS)] = ()
    clock_hz: Annotated[float, Interval(ge=1, le=1e11)] | None = None  # if the board can scale
    # For a device that starts tasks on arrival: when it may use the slot's airtime and bytes.
    turn: Turn | None = None
    renews: bool = False  # with `missed`: nobody got a new order, so the last one holds again


@dataclass(slots=True)
class Chunk:
    """Device to gateway, binary: part of a body, if its task has the usual details."""

    boot: Count
    seq: Count
    offset: Count
    left_us: Offset  # until the task's deadline
    data: Data


@dataclass(slots=True)
class TaskChunk:
    """Device to gateway, binary: a chunk with its task's details."""

    boot: Count
    seq: Count
    offset: Count
    left_us: Offset
    kind: KindIndex
    size_bytes: TaskSize
    result_bytes: ResultSize
    cost: CostAmount
    data: Data


@dataclass(slots=True)
class ResultChunk:
    """Gateway to device, binary: part of a task's `result_bytes`. They come before its result."""

    boot: Count
    seq: Count
    data: Data


@dataclass(slots=True)
class Result:
    """Gateway to device: how an offloaded task ended."""

    boot: Count
    seq: Count
    outcome: Literal["fog", "cloud", "no_worker", "failed"]
    digest: Count = 0  # of the body that the worker saw
    answer: Answer = ()
    too_late: bool = False  # with no_worker: none could have answered by its deadline


@dataclass(frozen=True, slots=True)
class Offer:
    """Worker to gateway, on every heartbeat: what it claims to be able to do."""

    boot: Count
    place: Literal["fog", "cloud"]
    board: Board
    memory_mb: Megabytes
    disk_mb: Megabytes
    link_us: Duration  # the round trip from the gateway
    period_us: FrameLength  # between heartbeats
    parked_w: Watts
    wake_us: Duration
    timed_work: bool = False  # it takes `TimedWork`
    assignments: bool = False  # it takes `Assignment`, and runs any `work` task
    kinds: Annotated[tuple[KindName, ...], MaxLen(MAX_KINDS)] = (
        DEFAULT_KIND,
    )  # it has kernels for


@dataclass(slots=True)
class Work:
    """Gateway to worker, binary: one task of the default kind."""

    epoch: Count
    ticket: Count
    repeat: Repeat
    data: Data


@dataclass(slots=True)
class TimedWork:
    """Gateway to worker, binary: one task, not to be started if it cannot be answered in time."""

    epoch: Count
    ticket: Count
    repeat: Repeat
    left_us: Offset  # until its deadline, as it leaves the gateway
    data: Data


@dataclass(slots=True)
class Assignment:
    """Gateway to worker: one task of any kind. Its body follows, before any other task."""

    epoch: Count
    ticket: Count
    kind: KindName
    is_work: bool
    size_bytes: TaskSize
    cost: TaskCost
    left_us: Offset | None = None  # until its deadline. Without it, the task runs however late


@dataclass(slots=True)
class WorkChunk:
    """Gateway to worker, binary: part of an assignment's body."""

    epoch: Count
    ticket: Count
    offset: Count
    data: Data


@dataclass(slots=True)
class Done:
    """Worker to gateway. Without an answer, the task failed or was too late."""

    epoch: Count
    ticket: Count
    digest: Count
    wait_us: Duration  # in the worker's queue
    run_us: Duration
    answer: Answer | None = None
    too_late: bool = False  # it was not started, and `run_us` is what it would have taken


@dataclass(frozen=True, slots=True)
class Stop:
    """Gateway to device or worker: the run is over."""


@dataclass(frozen=True, slots=True)
class Push:
    """Operator to gateway, binary: a model file to use from the next frame on."""

    request: Count
    force: bool  # even if it scores worse than the model in use
    is_forecast: bool  # else it is a policy
    data: Annotated[bytes, Len(1, MAX_MODEL_BYTES)]

    @property
    def kind(self) -> ModelKind:
        return "forecast" if self.is_forecast else "policy"


@dataclass(frozen=True, slots=True)
class Rollback:
    """Operator to gateway: undo the last push, or the last of one kind."""

    request: Count
    kind: ModelKind | None = None


@dataclass(frozen=True, slots=True)
class Show:
    """Operator to gateway: asks which models are in use."""

    request: Count


@dataclass(frozen=True, slots=True)
class ModelInUse:
    kind: ModelKind
    digest: Label  # SHA-256 of the file
    since_frame: Count
    earlier: Count  # models that it can be rolled back through


@dataclass(frozen=True, slots=True)
class Models:
    """Gateway to operator: the answer to a push, a rollback or a show."""

    request: Count
    in_use: Annotated[tuple[ModelInUse, ...], MaxLen(8)]
    refusal: Annotated[str, MaxLen(400)] | None = None
    old_score: float | None = None  # on recent frames; higher is better
    new_score: float | None = None


DeviceMessage = Hello | Welcome | Rejoin | Report | Grant | Chunk | TaskChunk | ResultChunk | Result
WorkerMessage = Offer | Work | TimedWork | Assignment | WorkChunk | Done
Message = DeviceMessage | WorkerMessage | Stop | Push | Rollback | Show | Models
Role = Literal["device", "worker", "operator"]

# Which messages travel on each (role, direction). Up is towards the gateway.
ROUTES: dict[tuple[Role, str], tuple[type[Message], ...]] = {
    ("device", "up"): (Hello, Report, Chunk, TaskChunk),
    ("device", "down"): (Welcome, Rejoin, Grant, ResultChunk, Result, Stop),
    ("worker", "up"): (Offer, Done),
    ("worker", "down"): (Welcome, Work, TimedWork, Assignment, WorkChunk, Stop),
    ("operator", "up"): (Push, Rollback, Show),
    ("operator", "down"): (Models,),
}
KINDS: dict[str, type[Message]] = {
    kind.__name__.lower(): kind for kinds in ROUTES.values() for kind in kinds
}
