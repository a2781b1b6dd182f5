"""Writes a gateway's rows to its recording, and closes the recording however the run ends."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from edgerig.running.assembly import PRETRAINED
from edgerig.running.prepared import PreparedRun, RunInterrupted
from edgerig.running.processes.garbage_collector import RARE, collections_every, short_collections
from edgerig.running.task_bodies import TaskBodies, first_rows
from edgerig.running.unheard import UnheardTasks
from edgerig.running.whereabouts import Whereabouts
from edgerig_gateway.gateway import Gateway, RecordedGateway
from edgerig_gateway.models.swaps import digest_of
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.outputs import check_absent
from edgerig_protocol.plugins import describe
from edgerig_protocol.signals import on_signals
from edgerig_recording.row_buffer import by_type
from edgerig_recording.run_rows import ModelRow
from edgerig_recording.tables import Row
from edgerig_recording.writer import Writer

_FRAMES_KEPT = ". The frames before are in "


class Recorder:
    def __init__(
        self,
        run: PreparedRun,
        meta: Callable[[], Mapping[str, object]],
        writer: Writer | None = None,
        gather_s: float = 0,
    ) -> None:
        """Without a `writer` the file is made at the first commit, so a run that never begins
        leaves none, and overwrites none. Commits within `gather_s` are written as one."""
        self._gather_s, self._due_s = gather_s, 0.0
        self._gathered = by_type(())
        self._for_watchers: list[Row] = []  # the same rows, in their order
        self._run, self._meta, self._writer = run, meta, writer
        self._bodies = None if run.metrics_only else TaskBodies(run.fleet.devices)
        self.unheard = UnheardTasks(run)
        self.whereabouts = Whereabouts(run)
        self.radio_rows: Callable[[], list[Row]] = list  # takes those since the last commit

    @contextmanager
    def recording(
        self, gateway: Gateway, interrupt: Callable[[], None]
    ) -> Iterator[RecordedGateway]:
        """Run the machine that this yields. Ctrl-C ends the frame, and a second one the run."""
        with on_signals(interrupt):  # to the very end, so that none cuts the closing short
            status = "failed"
            try:
                members = len(self._run.fleet.members)
                with collections_every(RARE) if self._gather_s else short_collections(members):
                    try:
                        yield RecordedGateway(gateway, self._commit, not self._run.metrics_only)
                    finally:
                        self._write(all_bodies=True)
                status = "interrupted" if gateway.interrupted else "finished"
            except RunError as error:
                status = f"failed: {error}"
                if self._writer and str(self._writer.path) not in str(error):
                    raise RunError(f"{error}{_FRAMES_KEPT}{self._writer.path}") from None
                raise
            finally:
                if self._writer:
                    with suppress(RunError):  # a full disk has been reported already
                        self._writer.note(status=status)
                    # On the wall clock, the fleet and the user would wait for it.
                    self._writer.close(compact=bool(self._gather_s) and not self._run.metrics_only)
        if gateway.interrupted:
            raise RunInterrupted(self._writer.path if self._writer else None)

    def _commit(self, rows: list[Row]) -> None:
        grouped = by_type(rows)
        added = [
            *self.unheard.new_in(grouped),
            *self.whereabouts.new_in(grouped),
            *self.radio_rows(),
        ]
        for kind, alike in (*grouped.items(), *by_type(added).items()):
            self._gathered[kind] += alike
        if self._run.watchers:
            self._for_watchers += rows + added
        if time.monotonic() >= self._due_s:
            self._write(all_bodies=bool(self._gather_s))
            self._due_s = time.monotonic() + self._gather_s

    def _write(self, all_bodies: bool) -> None:
        run, rows, self._gathered = self._run, self._gathered, by_type(())
        watched, self._for_watchers = self._for_watchers, []
        if self._bodies:
            rows |= self._bodies.new_in(rows, all_bodies)
        if not any(rows.values()):
            return
        if self._writer is None:
            check_absent(run.out, run.force)  # a wait for devices can be long
            self._writer = Writer(run.out, self._meta(), scratch=run.metrics_only)
            for row in first_rows(run.fleet):
                rows[type(row)].append(row)
            if start := run.assembly.pretrained:
                rows[ModelRow].append(ModelRow(digest_of(start), PRETRAINED, start))
        self._writer.commit_by_type(rows)
        for watcher in run.watchers:
            watcher(watched)


def why_failed(error: BaseException) -> str:
    """The error's text without the path of the recording, for runs that do not keep theirs."""
    if isinstance(error, InputError | RunError):
        return str(error).partition(_FRAMES_KEPT)[0]
    return describe(error)
