"""Running a recording's gateway again, on the events in its journal."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from edgerig.running.assembly import assemble
from edgerig.running.recorded_run import recorded_models, recorded_settings
from edgerig.scenario.definition import Scenario
from edgerig.world.fleet import Fleet
from edgerig_gateway.frame.journal import Journal, snapshot_in
from edgerig_gateway.gateway import Gateway, run_commits
from edgerig_gateway.offloading.contract import Policy
from edgerig_protocol.errors import InputError
from edgerig_protocol.jobs import run_job
from edgerig_protocol.machine import Event, Job, JobDone, JobFailed, SetTimer, Timer
from edgerig_recording.queries import reruns
from edgerig_recording.reader import Reader
from edgerig_recording.run_rows import JournalRow
from edgerig_recording.tables import Row


class Rerun:
    """One gateway process of the run. It is given a timer or a job's end only if it asked for it,
    so one that has gone another way than the recorded one still makes sense."""

    def __init__(self, gateway: Gateway, commit: Callable[[list[Row]], None]) -> None:
        self.gateway, self._commit = gateway, commit
        self._timers: Counter[Timer] = Counter()
        self._jobs: dict[tuple[str, int], JobDone | JobFailed] = {}

    def feed(self, now_us: int, event: Event) -> None:
        if isinstance(event, Timer):
            if not self._timers[event]:
                return
            self._timers[event] -= 1
            if not self._timers[event]:
                del self._timers[event]
        elif isinstance(event, JobDone | JobFailed):
            again = self._jobs.pop((event.name, event.number), None)
            if again is None:
                return
            if isinstance(again, JobDone) and isinstance(event, JobDone):
                again = replace(again, elapsed_us=event.elapsed_us)
            event = again
        for action in run_commits(self.gateway.handle(now_us, event), self._commit):
            if type(action) is SetTimer:
                self._timers[action.timer] += 1
            elif type(action) is Job:
                self._jobs[action.name, action.number] = run_job(action)


def journal_events(reader: Reader) -> Iterator[tuple[JournalRow, Event]]:
    journal = Journal()
    for number, row in enumerate(reruns.journal(reader), 1):
        try:
            event = journal.event(row)
        except Exception as error:  # cattrs passes on whatever a value of the wrong shape raises
            raise InputError(
                f"{reader.path} is damaged: entry {number} of its journal is no valid {row.kind} "
                f"({error})"
            ) from None
        yield row, event


def gateway_for(
    reader: Reader,
    scenario: Scenario,
    started: JournalRow,
    wrap: Callable[[Policy], Policy] = lambda policy: policy,
) -> Gateway:
    """The gateway process that began with this entry of the journal."""
    snapshot = snapshot_in(started)
    models = recorded_models(reader, snapshot.models if snapshot else None)
    algorithms = assemble(scenario, Fleet([], []), models=models).algorithms
    algorithms = replace(algorithms, policy=wrap(algorithms.policy))
    return Gateway(recorded_settings(reader), algorithms, snapshot)
