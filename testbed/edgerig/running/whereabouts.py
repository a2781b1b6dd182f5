"""The rows that say where each emulated device was, whether or not the gateway heard from it."""

from collections.abc import Iterable, Iterator

from edgerig.running.prepared import PreparedRun
from edgerig_recording.device_rows import DeviceRow, InputRow
from edgerig_recording.queries import reruns
from edgerig_recording.reader import Reader
from edgerig_recording.row_buffer import RowsByType
from edgerig_recording.run_rows import FrameRow
from edgerig_recording.space_rows import HandoverRow, PositionRow
from edgerig_recording.tables import Row


class Whereabouts:
    def __init__(self, run: PreparedRun) -> None:
        devices = run.fleet.devices
        self._frame_us = run.settings.frame_us
        self._tracks = {each.name: each.track for each in devices if each.track}
        # The virtual clock emulates these too, which shows when they report an access point.
        self._maybe_real = {each.name for each in devices if each.external}

    def catch_up(self, reader: Reader) -> None:
        """Take up a run whose gateway was killed."""
        self._hear(reruns.device_joins(reader))

    def _hear(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if type(row) is DeviceRow and row.rssi_source == "measured":
                self._tracks.pop(row.device, None)
            elif type(row) is InputRow and row.access_point:
                self._maybe_real.discard(row.device)

    def new_in(self, rows: RowsByType) -> list[Row]:
        """The rows to commit together with these."""
        if not self._tracks:
            return []
        self._hear(rows[DeviceRow] + rows[InputRow])
        return [new for row in rows[FrameRow] for new in self._rows_of(row.frame)]

    def _rows_of(self, frame: int) -> Iterator[Row]:
        start_s, end_s = (each * self._frame_us / 1e6 for each in (frame, frame + 1))
        for name, track in self._tracks.items():
            if name in self._maybe_real:
                continue
            (x_m, y_m), at = track.position(start_s) or (None, None), track.at(start_s)
            yield PositionRow(frame, name, x_m, y_m, at.access_point, at.mean_dbm)
            for time_s, outage_s, old, new in track.handovers(start_s, end_s):
                time_us, outage_us = round(time_s * 1e6), round(outage_s * 1e6)
                yield HandoverRow(frame, name, time_us, old.name, new.name, outage_us)
