"""Chooses each emulated device's RSSI and income, from the scenario."""

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from edgerig.scenario.definition import Scenario
from edgerig.scenario.members import DeviceKeys
from edgerig.world.probes import FadingRssi, Signal, SteadyIncome, TracedIncome, TracedRssi
from edgerig.world.radio.coverage import Coverage, at_the_only_access_point
from edgerig.world.space.layout import Layout, sites_of
from edgerig.world.space.paths import Point
from edgerig.world.space.roaming import PathLoss, Track
from edgerig_agent.tasks.draws import uniforms
from edgerig_datasets.importing.request import Quantity
from edgerig_protocol.errors import InputError

if TYPE_CHECKING:
    from edgerig_datasets.traces import Trace

# An irrational step spreads any number of devices evenly, and moves none when one is added. It is
# not the golden ratio, by which the synthetic workload spreads load: the two must not go together.
_STEP = math.sqrt(2) - 1


class Signals:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._traces = cache(_read_traces)
        self._locations = cache(_read_locations)
        self._layout = Layout(scenario) if scenario.has_positions else None
        self._tracks: dict[int, Track] = {}

    def track(self, place: int, keys: DeviceKeys, mote: int) -> Track | None:
        """None unless the scenario has access points or mobility."""
        if self._layout and place not in self._tracks:
            location = self._location(mote) if keys.x_m is None else None
            self._tracks[place] = self._layout.track(place, keys, location)
        return self._tracks.get(place)

    def rssi(self, place: int, keys: DeviceKeys, mote: int) -> Signal:
        scenario, playing = self._scenario, self._scenario.traces
        file = keys.rssi_trace or (None if keys.rssi_dbm else scenario.channel.rssi_trace)
        if file:
            trace = self._pick(file, Quantity.RSSI_DBM, place, keys)
            return TracedRssi(trace, playing.start_s, playing.speedup, playing.past_end)
        coverage = self.coverage(place, keys, mote)
        return FadingRssi(coverage, scenario.channel.rician_k, (scenario.seed, place))

    def coverage(self, place: int, keys: DeviceKeys, mote: int) -> Coverage:
        if track := self.track(place, keys, mote):
            return track
        return at_the_only_access_point(keys.rssi_dbm or self._mean_dbm(place, mote))

    def income(self, place: int, keys: DeviceKeys) -> Signal:
        energy, playing = self._scenario.energy, self._scenario.traces
        file = keys.income_trace or (energy.income_trace if keys.income_w is None else None)
        if file:
            trace = self._pick(file, Quantity.POWER_W, place, keys)
            return TracedIncome(trace, playing.start_s, playing.speedup, playing.past_end)
        return SteadyIncome(energy.income_w if keys.income_w is None else keys.income_w)

    def _mean_dbm(self, place: int, mote: int) -> float:
        scenario, channel = self._scenario, self._scenario.channel
        if (location := self._location(mote)) is None:
            share = (uniforms("path loss", scenario.seed)[0] + place * _STEP) % 1
            return channel.weakest_dbm + share * (channel.strongest_dbm - channel.weakest_dbm)
        loss = PathLoss(scenario.ap_tx_power_dbm, channel.path_loss_exponent)
        return loss.mean_dbm(location, (channel.ap_x_m, channel.ap_y_m))

    def _location(self, mote: int) -> Point | None:
        if (file := self._scenario.channel.locations) is None:
            return None
        access_point = sites_of(self._scenario)[0].point
        location = self._locations(file, access_point).get(mote)
        if location is None:
            raise InputError(f"{file} has no line for mote {mote}; add one")
        return location

    def _pick(self, file: str, quantity: Quantity, place: int, keys: DeviceKeys) -> "Trace":
        traces = self._traces(file)
        names = sorted(traces)
        if keys.trace_name and keys.trace_name not in traces and len(traces) > 1:
            raise InputError(
                f"device {keys.name}: {file} has no trace {keys.trace_name!r}; "
                f"it has {', '.join(names[:8])}"
            )
        trace = traces.get(keys.trace_name or keys.name) or traces[names[place % len(names)]]
        if trace.quantity != quantity:
            raise InputError(f"{file} holds {trace.quantity}, and {quantity} is needed here")
        return trace


def _read_traces(file: str) -> dict[str, "Trace"]:
    from edgerig_datasets.traces import read_traces  # loads pandas

    return read_traces(Path(file).expanduser())


def _read_locations(file: str, access_point: Point) -> dict[int, Point]:
    from edgerig_datasets.locations import read_mote_locations  # loads pandas

    return read_mote_locations(Path(file).expanduser(), access_point)
