"""The latest frames of a recording that is being written. It is read only when someone asks."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock

from edgerig.analysis.metrics.summary import summarise
from edgerig.pages.dashboard.exposition import exposition
from edgerig.pages.dashboard.status import written_unix_s
from edgerig.pages.report.bins import Bins
from edgerig.pages.report.content import content
from edgerig.pages.report.views.faults import fault_table
from edgerig_protocol.errors import InputError
from edgerig_recording.excerpt import write_excerpt
from edgerig_recording.journal_files import Stamp, stamp_of
from edgerig_recording.queries import members
from edgerig_recording.queries.tally import Tally
from edgerig_recording.reader import Reader

MOST_FRAMES = 300
LEAST_FRAMES = 10
MOST_DEVICE_FRAMES = 6_000
LEAST_REST_S = 1.0
REST_RATIO = 9  # rest over work, so that however many ask it takes a tenth of a core at most


@dataclass(frozen=True)
class Update:
    content: str | None = None  # None until a frame is complete
    metrics: bytes = b""
    frames: int = 0  # of the whole run
    written_unix_s: float = 0.0  # when the recording got the last of them


class Watch:
    def __init__(self, recording: Path, older: Stamp, scratch: Path) -> None:
        self._recording, self._seen, self._excerpt = recording, older, scratch / "latest.db"
        self._tally = Tally()
        self._update = Update(None, exposition(self._tally, None))
        self._rested_s = 0.0
        self._lock = Lock()

    def latest(self, at_once: bool = False) -> Update:
        with self._lock:
            stamp = stamp_of(self._recording)
            if stamp not in ((), self._seen) and (at_once or time.monotonic() >= self._rested_s):
                began_s = time.thread_time()
                try:
                    self._refresh(stamp)
                    self._seen = stamp
                except InputError:  # the gateway is still making the file
                    pass
                rest_s = max(LEAST_REST_S, REST_RATIO * (time.thread_time() - began_s))
                self._rested_s = time.monotonic() + rest_s
            return self._update

    def _refresh(self, stamp: Stamp) -> None:
        # An open reader holds back the writer's checkpoints, so the metrics come from a copy.
        with Reader(self._recording) as reader:
            frames = reader.frames
            if not frames:
                return
            devices = len(members.names(reader, "device"))
            length = min(MOST_FRAMES, max(LEAST_FRAMES, MOST_DEVICE_FRAMES // max(1, devices)))
            shown = range(frames)[-length:]
            self._tally.catch_up(reader)
            log = fault_table(Bins(reader, first_frame=0), self._tally.faults)
            write_excerpt(reader, shown, self._excerpt)
        with Reader(self._excerpt) as latest:
            summary = summarise(latest)
            name = self._recording.name
            self._update = Update(
                content(
                    latest,
                    summary,
                    name,
                    first_frame=shown.start,
                    run_frames=frames,
                    live=True,
                    fault_log=replace(log, title="Fault log of the whole run"),
                ),
                exposition(self._tally, (latest, summary)),
                frames,
                written_unix_s(stamp),
            )
