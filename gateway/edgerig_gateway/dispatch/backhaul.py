"""The wires between access points and to the cloud, for tasks that run on emulated workers.

Each access point has one link to a switch, with a queue in each direction. The gateway, and each
worker that sits at no access point, is at that switch. The cloud is one more link away from it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from edgerig_gateway.dispatch.contract import NO_TRIP, Node, Trip
from edgerig_gateway.dispatch.transfers import Upload
from edgerig_gateway.network import BackhaulSettings
from edgerig_protocol.tasks import TaskKind


class _Link(NamedTuple):
    end: str  # an access point, or "@cloud"
    outward: bool  # from that end to the switch
    rate_bps: float


class Backhaul:
    def __init__(
        self,
        settings: BackhaulSettings,
        sites: Mapping[str, str],
        access_point_of: Callable[[str], str | None],
    ) -> None:
        """`sites` has workers' access points. `access_point_of` gives a device's last known one."""
        self.sites = sites
        self._settings, self.access_point_of = settings, access_point_of
        self._workers = frozenset(settings.workers)
        self._free_us: dict[_Link, int] = {}  # when each will have carried what it was given

    def trips(self, now_us: int, task: Upload, nodes: Sequence[Node]) -> dict[str, Trip]:
        """What the task would take to each node that is not at its access point, if sent now."""
        trips = {
            node.name: Trip(
                self._cross(now_us, self._route(task.device, node), len(task.body)),
                self._cross(now_us, self._route_back(task.device, node), task.result_bytes),
            )
            for node in nodes
        }
        return {name: trip for name, trip in trips.items() if trip != NO_TRIP}

    def round_trip_us(self, device: str, kind: TaskKind, node: Node) -> int:
        """For a mean task and its result, at time 0."""
        there_us = self._cross(0, self._route(device, node), kind.size_bytes)
        return there_us + self._cross(0, self._route_back(device, node), kind.result_bytes)

    def carry_task(self, now_us: int, task: Upload, node: Node) -> int:
        """Queue the body on its links, and return how long it takes to arrive."""
        return self._cross(now_us, self._route(task.device, node), len(task.body), book=True)

    def carry_result(self, now_us: int, task: Upload, node: Node) -> int:
        """Likewise, to where the device is now, which may not be where its task came from."""
        return self._cross(
            now_us, self._route_back(task.device, node), task.result_bytes, book=True
        )

    def _route(self, device: str, node: Node) -> list[_Link]:
        settings, start = self._settings, self.access_point_of(device)
        if start is None or start == node.access_point or node.name not in self._workers:
            return []
        route = [_Link(start, True, settings.rate_bps)]
        if node.access_point:
            route.append(_Link(node.access_point, False, settings.rate_bps))
        elif node.offer.place == "cloud" and settings.cloud_rate_bps:
            route.append(_Link("@cloud", False, settings.cloud_rate_bps))
        return route

    def _route_back(self, device: str, node: Node) -> list[_Link]:
        return [link._replace(outward=not link.outward) for link in self._route(device, node)[::-1]]

    def _cross(self, now_us: int, route: list[_Link], size_bytes: int, book: bool = False) -> int:
        """A body goes in packets, so its links work at the same time, and the slowest decides."""
        if not route:
            return 0
        start_us = end_us = now_us
        for link in route:
            start_us = max(start_us, self._free_us.get(link, now_us))
            busy_us = round(8e6 * size_bytes / link.rate_bps)
            end_us = max(end_us, start_us + busy_us)
            if book:
                self._free_us[link] = start_us + busy_us
        return end_us - now_us + self._settings.delay_us
