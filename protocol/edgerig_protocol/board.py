"""What a board is, and what computing costs on it. Agent and gateway share these formulas."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from annotated_types import Interval, MaxLen

from edgerig_protocol.tuples import make

MAX_WATTS = 1e5
MAX_KERNEL_TIMES = 64
IDLE_TOLERANCE = 0.25  # of a profile's idle power

Watts = Annotated[float, Interval(ge=0, le=MAX_WATTS)]
Dbm = Annotated[float, Interval(ge=-200, le=60)]
Bps = Annotated[float, Interval(ge=0, le=1e11)]


def idle_agrees(measured_w: float, profile_w: float) -> bool:
    return abs(measured_w - profile_w) <= IDLE_TOLERANCE * profile_w


class Cost(NamedTuple):
    seconds: float
    joules: float  # above idle


class LinkPoint(NamedTuple):
    rssi_dbm: Dbm
    link_bps: Bps


class KernelTime(NamedTuple):
    name: Annotated[str, MaxLen(64)]  # a task's cost names it in `timed_as`
    seconds: Annotated[float, Interval(gt=0, le=1e5)]


@dataclass(frozen=True, slots=True)
class Board:
    name: Annotated[str, MaxLen(64)]
    cores: Annotated[int, Interval(ge=1, le=4096)]
    clock_hz: Annotated[float, Interval(ge=1e3, le=1e11)]
    cycles_per_bit: Annotated[float, Interval(ge=1e-3, le=1e7)]  # for one repeat of the kernel
    idle_w: Watts
    core_w: Watts  # one busy core, above idle
    radio_w: Annotated[float, Interval(ge=1e-6, le=1e3)]  # while sending, above idle
    tx_power_dbm: Dbm
    top_rate_bps: Bps
    # Measured rates by rising RSSI. Without them the gateway uses its channel model.
    link_curve: Annotated[tuple[LinkPoint, ...], MaxLen(64)] = ()
    # With a coefficient e the board scales its clock f and draws e·f³, as in the IRAO paper.
    chip_coefficient: Annotated[float, Interval(ge=1e-35, le=1e-15)] | None = None
    # Measured times of kernels whose cost is no count of bits or cycles, such as a model's.
    kernel_times: Annotated[tuple[KernelTime, ...], MaxLen(MAX_KERNEL_TIMES)] = ()

    def run_s(self, bits: float, repeat: int) -> float:
        """One core's time for a task at the full clock."""
        return bits * repeat * self.cycles_per_bit / self.clock_hz

    def sending_j(self, airtime_us: float) -> float:
        return airtime_us / 1e6 * self.radio_w

    def local_cost(
        self, seconds: float, budget_j: float, window_s: float, clock_hz: float | None = None
    ) -> Cost:
        """What a task that takes `seconds` at the full clock costs a device.

        A board that can scale runs at `clock_hz` or, without one, spreads `budget_j` over
        `window_s`.
        """
        if self.chip_coefficient is None or not seconds:
            return make(Cost, (seconds, seconds * self.core_w))
        if clock_hz is None:
            # Never so slow that one task outlasts the window, or a poor device would start a task
            # that it takes for ever to end.
            spread_hz = (budget_j / window_s / self.chip_coefficient) ** (1 / 3)
            clock_hz = max(spread_hz, self.clock_hz * seconds / window_s)
        clock_hz = min(self.clock_hz, clock_hz)
        seconds *= self.clock_hz / clock_hz
        return Cost(seconds, seconds * self.chip_coefficient * clock_hz**3)
