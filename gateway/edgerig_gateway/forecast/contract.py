"""What the gateway tells a provisioner each frame, and what it gets back."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from edgerig_gateway.forecast.requests import Floats, Labels
from edgerig_gateway.offloading.contract import LATER_FRAMES
from edgerig_protocol.messages import Offer
from edgerig_protocol.tasks import DEFAULT_KIND, TaskCost, repeats_cost

MODEL_KIND = "forecast"  # on the card of a model file
# The frame in which a forecast is made, the next one, and the later frames of that one's plan.
PLANNED_FRAMES = 2 + LATER_FRAMES


class DeviceDemand(NamedTuple):
    """Times are microseconds since the start of frame 0."""

    name: str
    weight: float
    task_bytes: int
    repeat: int
    arrivals_us: tuple[int, ...]  # of the tasks that are new since the last call
    known_until_us: int  # every arrival before this has now been given
    # If it lists kinds: how many of each it offloads, as weights, and each one's mean cost.
    listed_costs: tuple[tuple[float, TaskCost], ...] = ()
    starts_on_arrival: bool = False
    kinds: tuple[str, ...] = (DEFAULT_KIND,)
    arrival_kinds: tuple[int, ...] = ()  # for each of `arrivals_us`, its place in `kinds`

    @property
    def costs(self) -> tuple[tuple[float, TaskCost], ...]:
        return self.listed_costs or ((1.0, repeats_cost(self.task_bytes, self.repeat)),)

    @property
    def size_bits(self) -> int:
        """One task's work."""
        return 8 * self.task_bytes * self.repeat

    @property
    def urgent(self) -> bool:
        return self.weight >= 1


class FogWorker(NamedTuple):
    name: str
    offer: Offer
    state: str  # awake, waking or parked
    held: int
    most_tasks: int  # running and queued
    slowdown: float = 1.0  # its measured time for a task, over the advertised one


@dataclass(frozen=True, slots=True)
class Demand:
    frame: int
    frame_us: int
    devices: tuple[DeviceDemand, ...]
    granted_tasks: float  # that this frame's slots will bring to the fog
    granted_urgent_tasks: float
    fog: tuple[FogWorker, ...]  # those that are alive


@dataclass(frozen=True, slots=True)
class ArrivalForecast:
    """A row for each device and kind, as in `Streams`, and a column for each frame asked about."""

    tasks: Floats  # that will arrive. NaN for a device that has not been watched yet
    # Three tables a, b and c. Once the frame has ended, a + b·own + c·fleet is a better forecast:
    # own is the row's arrivals in that frame, and fleet is their mean over all rows of its kind.
    revision: Floats | None = None


@dataclass(frozen=True, slots=True)
class Provision:
    for_frame: int
    tasks: float | None  # expected in that frame, over all devices; None before a first forecast
    urgent_tasks: float | None
    awake: frozenset[str]  # the other fog workers are parked once they have drained
    reserved_share: float  # of each fog worker's room, for urgent tasks alone
    forecast: ArrivalForecast | None = None  # its first columns are the `PLANNED_FRAMES`


class Forecast(Protocol):
    def arrivals(self, demand: Demand, ahead: Labels) -> ArrivalForecast | None:
        """The tasks that will arrive during each of the frames `demand.frame + ahead`.

        Called once a frame. None while it has seen too little.
        """
        ...


class Provisioner(Protocol):
    def provide(self, demand: Demand) -> Provision:
        """Called off the event loop, once a frame after the grants."""
        ...
