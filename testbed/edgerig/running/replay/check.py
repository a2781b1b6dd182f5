"""Feeds a recording's journal through the real gateway, and compares every row that comes out."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from edgerig.running.replay.differences import Differences, Mismatch, compare
from edgerig.running.replay.rerun import Rerun, gateway_for, journal_events
from edgerig.scenario.definition import Scenario
from edgerig_protocol.errors import RunError
from edgerig_protocol.progress import Progress, silent
from edgerig_recording.reader import Reader
from edgerig_recording.tables import Row
from edgerig_recording.writer import Writer


def check(reader: Reader, scenario: Scenario, progress: Progress = silent) -> Differences:
    """`scenario` is the recorded one, with its plug-ins named again."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "again.db")
        with closing(Writer(path, {"gateway": reader.meta["gateway"]})) as writer:
            failure = _rerun(reader, scenario, writer, progress)
        with Reader(path) as again:
            differences = compare(reader, again)
    if failure and not reader.meta["status"].startswith("failed"):
        differences.add(failure)
    return differences


def _rerun(
    reader: Reader, scenario: Scenario, writer: Writer, progress: Progress
) -> Mismatch | None:
    rerun: Rerun | None = None
    failure, halted = None, False

    def commit(rows: list[Row]) -> None:
        assert rerun is not None
        writer.commit(rows)
        progress("Replaying frame", max(rerun.gateway.buffer.frame, 0), reader.frames)

    for row, event in journal_events(reader):
        if row.kind == "started":
            if rerun:
                writer.commit(rerun.gateway.buffer.take())
            rerun, halted = Rerun(gateway_for(reader, scenario, row), commit), False
        if rerun is None or halted:
            continue
        buffer = rerun.gateway.buffer
        try:
            rerun.feed(row.time_us, event)
        except RunError as error:
            failure, halted = Mismatch(max(buffer.frame, 0), f"the replay stopped: {error}"), True
    if rerun:
        writer.commit(rerun.gateway.buffer.take())
    return failure
