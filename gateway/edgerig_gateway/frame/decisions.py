"""Puts each frame's question to the policy, with what became of its last plan."""

from collections.abc import Sequence
from functools import partial

from edgerig_gateway.devices.session import Session
from edgerig_gateway.dispatch.worker_pool import WorkerPool
from edgerig_gateway.forecast.worker_scaler import WorkerScaler
from edgerig_gateway.frame.fog_room import reference_board
from edgerig_gateway.frame.observing import Situation, observe
from edgerig_gateway.frame.outcomes import ArrivalRates, OutcomeTally
from edgerig_gateway.frame.planning import decide
from edgerig_gateway.frame.roster import Roster
from edgerig_gateway.offloading.contract import FrameOutcome, LearningPolicy, Observation, Policy
from edgerig_gateway.settings import GatewaySettings
from edgerig_protocol.machine import Job
from edgerig_recording.tables import Row


class Decisions:
    def __init__(
        self, settings: GatewaySettings, policy: Policy, pool: WorkerPool, scaler: WorkerScaler
    ) -> None:
        self._settings, self._policy, self._pool, self._scaler = settings, policy, pool, scaler
        self._rates = ArrivalRates(settings.frame_s)
        self._tally = OutcomeTally() if isinstance(policy, LearningPolicy) else None
        self._roster: Roster | None = None
        self._last: Observation | None = None
        self.followed = False  # the last plan was sent to the devices

    def note(self, rows: Sequence[Row]) -> None:
        """Take in the rows that a device's message led to."""
        self._rates.add(rows)
        if self._tally:
            self._tally.add(rows)

    def ask(self, now_us: int, frame: int, reporters: Sequence[Session]) -> tuple[Situation, Job]:
        pool, scaler = self._pool, self._scaler
        members, roster = tuple(pool.members.values()), self._roster
        reference = reference_board(members)
        if roster is None or roster.sessions != reporters or roster.reference is not reference:
            roster = self._roster = Roster(self._settings, reporters, reference)
        situation = observe(
            roster,
            frame,
            self._rates.expected(reporters, scaler.forecast_for(frame, reporters)),
            [pool.members[node.name] for node in pool.usable(now_us)],
            members,
            scaler.expected_tasks,
        )
        run = partial(decide, self._policy, situation, self._outcome(situation.seen))
        self._last, self.followed = situation.seen, False
        return situation, Job("decide", frame, run, self._settings.decision_us or 0)

    def _outcome(self, seen: Observation) -> FrameOutcome | None:
        if self._tally is None:
            return None
        last = self._last or seen  # what came before the first plan is taken and thrown away
        weights = dict(zip(last.kinds, last.by_kind.weight.max(axis=0), strict=True))
        outcome = self._tally.take(last.frame, self.followed, last.devices, weights)
        return outcome if self._last else None
