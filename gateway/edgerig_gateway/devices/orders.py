"""What a grant orders beside its slot, and how that is kept in the grant's row."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from edgerig_gateway.dispatch import contract
from edgerig_protocol.messages import Turn
from edgerig_recording.device_rows import GrantRow

ANY_WORKER, FOG, CLOUD = contract.ANY_WORKER, contract.FOG, contract.CLOUD

SHORTEST_PERIOD_US = 20_000
MEAN_TURN_US = 2_000  # shorter turns would be mostly headers, and within the clocks' error


class Order(NamedTuple):
    """Shares and targets have one entry for each of the device's kinds, or none at all.

    Hand one to the sessions as `GrantRow(..., *order.columns())`, with `offload` set if any share
    is above 0.
    """

    shares: tuple[float, ...] = ()  # to offload; without any, all
    targets: tuple[str, ...] = ()  # a worker's name, FOG, CLOUD or ANY_WORKER
    clock_hz: float | None = None

    def columns(self) -> tuple[str | None, str | None, float | None]:
        shares = " ".join(f"{share:.6g}" for share in self.shares)
        return shares or None, " ".join(self.targets) or None, self.clock_hz

    @staticmethod
    def of(row: GrantRow) -> "Order":
        return _parsed(row.shares, row.targets, row.clock_hz)

    def target(self, kind: int) -> str:
        return self.targets[kind] if kind < len(self.targets) else ANY_WORKER


@lru_cache(64)  # most devices get the same order
def _parsed(shares: str | None, targets: str | None, clock_hz: float | None) -> Order:
    return Order(tuple(map(float, (shares or "").split())), (*(targets or "").split(),), clock_hz)


def turns(airtime_us: Mapping[str, int], frame_us: int) -> dict[str, Turn]:
    """Share a short period among the senders, in proportion to their airtime.

    The turns fill the period and do not overlap, so a task waits less than one period for the
    channel. A device still sends no more in a frame than its slot holds.
    """
    total_us = sum(airtime_us.values())
    period_us = min(frame_us, max(SHORTEST_PERIOD_US, MEAN_TURN_US * len(airtime_us)))
    shared, before_us = {}, 0
    for name, length_us in airtime_us.items():
        start_us = before_us * period_us // total_us
        before_us += length_us
        end_us = before_us * period_us // total_us
        shared[name] = Turn(start_us, max(1, end_us - start_us), period_us)
    return shared
