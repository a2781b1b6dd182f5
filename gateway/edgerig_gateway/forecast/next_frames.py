"""From a forecast to the tasks that a policy is told to expect."""

from collections.abc import Sequence

import numpy as np

from edgerig_gateway.devices.session import Session
from edgerig_gateway.forecast.contract import PLANNED_FRAMES, ArrivalForecast, Demand
from edgerig_gateway.forecast.requests import Floats
from edgerig_gateway.forecast.streams import Streams
from edgerig_gateway.offloading.contract import LATER_FRAMES


class NextFrames:
    """A forecast is made after a frame's grants, so that it delays none, and serves the next."""

    def __init__(self, demand: Demand, forecast: ArrivalForecast) -> None:
        self._frame, self._frame_us, self._forecast = demand.frame, demand.frame_us, forecast
        self._streams = Streams(demand.devices)

    def for_frame(self, frame: int, sessions: Sequence[Session]) -> dict[str, list[list[float]]]:
        """The expected and the later tasks of each kind, for the devices that were forecast."""
        streams, age = self._streams, frame - self._frame
        known = [
            (session, rows)
            for session in sessions
            if (rows := streams.rows_of(session.name, session.kind_names))
        ]
        tasks = self._revised(known) if age == 1 else self._forecast.tasks
        ahead = tasks[:, np.minimum(age + np.arange(LATER_FRAMES + 1), PLANNED_FRAMES - 1)]
        # In the slotted model, what arrives in this frame is the first of the later frames' work.
        later = np.where(streams.starts_on_arrival[:, None], ahead[:, 1:], ahead[:, :-1])
        pairs = np.column_stack((ahead[:, 0], later.mean(axis=1)))
        missing, listed = np.isnan(pairs[:, 0]).tolist(), pairs.tolist()
        return {
            session.name: listed[rows.start : rows.stop]
            for session, rows in known
            if not missing[rows.start]
        }

    def _revised(self, known: Sequence[tuple[Session, range]]) -> Floats:
        """Brings the forecast up to date with the reports that have come since it was made."""
        forecast, streams = self._forecast, self._streams
        if forecast.revision is None:
            return forecast.tasks
        start_us, came = self._frame * self._frame_us, [np.nan] * len(streams)
        for session, rows in known:
            came[rows.start : rows.stop] = [0] * len(rows)
            for at_us, kind in zip(session.arrivals_us, session.arrival_kinds, strict=True):
                came[rows.start + kind] += at_us >= start_us
        own = np.array(came, dtype=np.float64)[:, None]
        base, own_weight, fleet_weight = forecast.revision
        return np.asarray(base + own_weight * own + fleet_weight * streams.kind_means(own))
