"""The run's state and who is down. It is cheap to read, so it never waits for the charts."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from edgerig.analysis.wording import first_of
from edgerig_protocol.errors import InputError
from edgerig_recording.journal_files import Stamp, stamp_of
from edgerig_recording.queries.presence import Member, Presence
from edgerig_recording.reader import Reader

STALLED_S, STALLED_FRAMES = 3.0, 2.5  # a run has stalled once both have passed with no commit
REBOOT_SHOWN_S = 60
_MOST_NAMES, _MOST_WITH_FRAMES = 4, 2  # more would fill a phone


@dataclass(frozen=True)
class Status:
    run: str  # the same after a resume, and different for another run
    state: str  # as recorded: running, finished, interrupted, or "failed: " and the reason
    frames: int  # complete ones
    planned_frames: int | None
    frame_s: float
    written_unix_s: float
    members: Sequence[Member]


def written_unix_s(stamp: Stamp) -> float:
    return max(modified_ns for _, _, modified_ns in stamp) / 1e9


def age_s(unix_s: float) -> float:
    return max(0.0, time.time() - unix_s)


class StatusWatch:
    def __init__(self, recording: Path, older: Stamp) -> None:
        self._recording, self._seen = recording, older
        self._presence, self._lock = Presence(), Lock()
        self._status: Status | None = None

    def latest(self) -> Status | None:
        """None until the run has made its recording."""
        with self._lock:
            stamp = stamp_of(self._recording)
            if stamp not in ((), self._seen):
                # The gateway may still be making the file.
                with suppress(InputError), Reader(self._recording) as reader:
                    self._status = Status(
                        f"{self._recording.name} {reader.meta.get('origin_unix_s')}",
                        reader.meta["status"],
                        reader.frames,
                        reader.meta["gateway"]["frames"],
                        reader.frame_us / 1e6,
                        written_unix_s(stamp),
                        self._presence.members(reader),
                    )
                    self._seen = stamp
            return self._status


def status_line(status: Status | None, gateway_gone: bool) -> dict[str, object]:
    """What live.js shows. `phase` is waiting, live, stalled, finished, interrupted or broken."""
    if status is None:
        phase, text = "waiting", "Waiting for the first frame…"
        if gateway_gone:
            phase, text = "broken", "The run ended before its first frame."
        return {"phase": phase, "text": text, "alerts": [], "frames": 0, "run": None}
    phase, text = _phase(status, gateway_gone)
    alerts = list(_alerts(status))
    return {
        "phase": phase,
        "text": text,
        "alerts": alerts,
        "frames": status.frames,
        "run": status.run,
    }


def _phase(status: Status, gateway_gone: bool) -> tuple[str, str]:
    planned = status.planned_frames
    place = f"frame {status.frames:,}" + (f" of {planned:,}" if planned else "")
    state, _, reason = status.state.partition(": ")
    if state == "finished":
        return "finished", f"Finished all {status.frames:,} frames."
    if state == "interrupted":
        ended = "Ended early," if planned else "Ended"
        return "interrupted", f"{ended} at {place}: it was interrupted."
    if state == "failed":
        return "broken", f"Ended early, at {place}: {reason or 'the gateway failed'}."
    if gateway_gone:
        return "broken", f"Ended early, at {place}: the gateway was killed."
    quiet_s = age_s(status.written_unix_s)
    if quiet_s > max(STALLED_S, STALLED_FRAMES * status.frame_s):
        return "stalled", f"Stalled at {place}: no new frame for {quiet_s:,.0f} s."
    return "live", f"Live, at {place}."


def _alerts(status: Status) -> Iterator[str]:
    members = status.members
    recent = max(0, status.frames - max(2, REBOOT_SHOWN_S / status.frame_s))
    down = {each.name: each.down_since for each in members if each.down_since is not None}
    rebooted = {
        each.name: each.rebooted_in
        for each in members
        if each.name not in down and each.rebooted_in is not None and each.rebooted_in >= recent
    }
    for heading, word, frames in ("Down", "since", down), ("Rebooted", "in", rebooted):
        # The latest come first, so that a new failure is named however many came before it.
        names = sorted(frames, key=lambda name: -frames[name])
        if len(names) <= _MOST_WITH_FRAMES:
            names = [f"{name} {word} frame {frames[name]:,}" for name in names]
        if names:
            yield f"{heading}: {first_of(names, _MOST_NAMES)}."
    if unmetered := [each.name for each in members if each.meter_works is False]:
        yield f"No meter reading: {first_of(unmetered, _MOST_NAMES)}."
