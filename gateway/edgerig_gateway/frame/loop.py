"""The gateway's frames: collect the reports, ask the policy, commit, and send the grants.

Times here count from the start of frame 0.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from edgerig_gateway.algorithms import Algorithms
from edgerig_gateway.devices.session import Session
from edgerig_gateway.devices.sessions import DeviceSessions
from edgerig_gateway.dispatch.backhaul import Backhaul
from edgerig_gateway.dispatch.fog_queue import FogQueue
from edgerig_gateway.forecast.worker_scaler import WorkerScaler
from edgerig_gateway.frame.answers import BadAnswer
from edgerig_gateway.frame.decisions import Decisions
from edgerig_gateway.frame.observing import Situation, problem_rows, scarcity
from edgerig_gateway.frame.phases import Phase, Step, after
from edgerig_gateway.frame.planning import Planned, grant_rows, sent_bytes
from edgerig_gateway.models.swaps import ModelSwaps
from edgerig_gateway.offloading.reference import reference_bps
from edgerig_gateway.settings import GatewaySettings
from edgerig_protocol.errors import RunError
from edgerig_protocol.machine import (
    Action,
    Event,
    Exit,
    Interrupted,
    Job,
    JobDone,
    JobFailed,
    Malformed,
    Peer,
    Received,
    Send,
    SetTimer,
    Timer,
)
from edgerig_protocol.messages import (
    Chunk,
    Done,
    Hello,
    Offer,
    Push,
    Report,
    Rollback,
    Show,
    Stop,
    TaskChunk,
)
from edgerig_recording.device_rows import GrantRow
from edgerig_recording.row_buffer import RowBuffer
from edgerig_recording.run_rows import FrameRow
from edgerig_recording.tables import Row

CLOSING_SHARE = 0.8  # of a frame, for the reports on the last one
WATCH_US = 100_000  # how often workers' heartbeats are checked
# The commit of so many reports would hold the grants up, so it follows them, with its own answers.
LARGE_FLEET = 250
MOST_OVERRUNS = 10  # late decisions in a row, after which the run no longer measures the policy


@dataclass(slots=True)
class Commit:
    """Write these rows to the recording. It comes before the actions that acknowledge them."""

    rows: list[Row]


Actions = Sequence[Action | Commit]


class FrameLoop:
    def __init__(
        self, settings: GatewaySettings, algorithms: Algorithms, buffer: RowBuffer, first_frame: int
    ) -> None:
        self._settings, self._algorithms, self._buffer = settings, algorithms, buffer
        self._first_frame = first_frame
        self.frames = settings.frames  # an interruption shortens it
        self.interrupted = False
        self.scores_decisions = True  # it records each frame's problem and finds its optimum
        self.sessions = DeviceSessions(settings, buffer)
        network, backhaul = settings.network, None
        if network.backhaul:
            backhaul = Backhaul(network.backhaul, network.workers, self.sessions.access_point_of)
        self.fog_queue = FogQueue(
            algorithms.fog_queue, algorithms.dispatcher, settings.epoch, buffer, backhaul
        )
        self._scaler = WorkerScaler(
            algorithms.provisioner, settings.frame_us, self.fog_queue.pool, buffer
        )
        self._decisions = Decisions(settings, algorithms.policy, self.fog_queue.pool, self._scaler)
        self._swaps = ModelSwaps(algorithms.model_users, first_frame, buffer)
        self.phase = Phase.STARTING
        self._row = FrameRow(-1, "absent", 0)
        self._awaited: set[str] = set()  # devices that have yet to report
        self._reporters: list[Session] = []  # devices that wait for this frame's grant
        self._asked: Situation | None = None  # what the policy works on, perhaps an old frame
        self._asked_us = 0
        self._answer: JobDone | None = None  # held back until its measured time has passed
        self._unscored: Callable[[], float] | None = None  # finds the decided frame's optimum
        self._overruns = self._malformed = self._watched_us = 0

    def start(self) -> list[Action]:
        at_us = self._first_frame * self._settings.frame_us
        return [SetTimer(at_us, Timer("frame", self._first_frame)), SetTimer(at_us, Timer("watch"))]

    def handle(self, now_us: int, event: Event) -> Actions:
        match event:
            case Received():
                return self._received(now_us, event)
            # The commonest come first, and with no arguments, which take long to match.
            case Timer() if event.name == "dispatch":
                return self.fog_queue.start_round(now_us)
            case JobDone() if event.name == "dispatch":
                return self.fog_queue.end_round(now_us, event)
            case Timer() if event.name == "watch":
                return self._watch(now_us)
            case Timer("transfer"):
                return self.fog_queue.transfers.go_on(now_us)
            case Timer("backhaul", ticket):
                return self.fog_queue.crossed(now_us, ticket)
            case Timer("frame", frame):
                return self._turn_frame(now_us, frame)
            case Timer("cutoff") if self.phase is Phase.COLLECTING:
                return self._ask_policy(now_us)
            case JobDone("decide"):
                return self._charge_decision(now_us, event)
            case Timer("decided") if self._answer:
                return self._decided(now_us, self._answer)
            case JobDone("score", frame, bound_bps) if frame == self._row.frame:
                self._row = self._row._replace(bound_bps=cast(float, bound_bps))
                self._unscored = None
            case Timer("slots"):
                return self._begin_slots(now_us)
            case Timer("commit"):
                self.sessions.mark_committed()
                return self._commit_then(self.sessions.acknowledge(now_us, self._reporters))
            case JobDone("forecast"):
                self._scaler.answered(now_us, event)
            case JobDone("model") | JobFailed("model"):
                self._swaps.checked(event)
            case JobFailed(job, _, reason):
                raise RunError(
                    f"in frame {self._buffer.frame} {self._author(job)} failed: {reason}"
                )
            case Malformed(sender, reason):
                self._malformed += 1
                self._buffer.fault(now_us, sender, "malformed", reason)
            case Interrupted() if not self.interrupted and self.phase is not Phase.STARTING:
                self.interrupted = True
                self.frames = min(self.frames or self._buffer.frame + 1, self._buffer.frame + 1)
            case Interrupted():
                self.interrupted = True
                return self._stop()
            case Timer("closing"):
                return self._stop()
        return []

    def _received(self, now_us: int, event: Received) -> Actions:
        peer, sessions = event.peer, self.sessions
        message = event.message
        if type(message) is Chunk or type(message) is TaskChunk:
            upload = sessions.chunk(now_us, peer.name, message)
            return self.fog_queue.submit(now_us, upload) if upload else []
        if type(message) is Done:
            return self.fog_queue.done(now_us, peer.name, message)
        match message:
            case Report() as report:
                return self._reported(now_us, peer.name, report)
            case Offer() as offer:
                joined, actions = self.fog_queue.offered(now_us, peer.name, offer)
                return [*actions, sessions.welcome(now_us, peer, offer.boot)] if joined else actions
            case Hello() as hello:
                before, actions = self._buffer.count, sessions.hello(now_us, peer.name, hello)
                self._decisions.note(self._buffer.since(before))  # the tasks that a reboot lost
                return actions
            case Push() | Rollback() | Show() as request:
                return self._swaps.asked(peer, request)
        return []

    def _turn_frame(self, now_us: int, frame: int) -> list[Action]:
        settings, start_us = self._settings, frame * self._settings.frame_us
        if self.phase is not Phase.STARTING:
            self._close_frame(now_us)
        self._buffer.turn_to(frame)
        self._row, self._reporters = FrameRow(frame, "late", 0), []
        self._awaited = self.sessions.awaited(now_us, frame)
        if self.frames is not None and frame >= self.frames:
            self._step(Step.RUN_ENDS)
            wait_us = round(CLOSING_SHARE * settings.frame_us) if self._awaited else 0
            return [SetTimer(start_us + wait_us, Timer("closing"))]
        self._step(Step.FRAME_BEGINS)
        actions: list[Action] = [
            SetTimer(start_us + settings.cutoff_us, Timer("cutoff", frame)),
            SetTimer(start_us + settings.slots_us, Timer("slots", frame)),
            SetTimer(start_us + settings.frame_us, Timer("frame", frame + 1)),
        ]
        if not (self._asked or self._scaler.busy):
            actions += self._swaps.between_frames()
        if not self._awaited and self.sessions.reporters(frame):
            actions += self._ask_policy(now_us)
        return actions

    def _reported(self, now_us: int, name: str, report: Report) -> Actions:
        frame, collecting = self._buffer.frame, self.phase is Phase.COLLECTING
        # After an interruption, devices report as usual for the frame that closes the run.
        open_frame = frame if collecting or self.phase is Phase.CLOSING else frame + 1
        before = self._buffer.count
        actions, heard_frame = self.sessions.report(now_us, name, report, open_frame)
        self._decisions.note(self._buffer.since(before))
        if heard_frame < frame or name not in self._awaited:
            return actions
        self._awaited.remove(name)
        if self._awaited:
            return actions
        if self.phase is Phase.CLOSING:
            return self._stop()
        return actions + self._ask_policy(now_us) if collecting else actions

    def _ask_policy(self, now_us: int) -> list[Action]:
        settings, frame = self._settings, self._row.frame
        reporters = self._reporters = self.sessions.reporters(frame)
        late = self._asked is not None or self._too_late(now_us)
        if late or not reporters:
            self._step(Step.NO_DECISION)
            self._row = FrameRow(frame, "late" if late else "empty", len(reporters))
            return []
        self._step(Step.POLICY_ASKED)
        self.sessions.rates.update()
        self._asked, job = self._decisions.ask(now_us, frame, reporters)
        seen, self._asked_us = self._asked.seen, now_us
        airtime_short, energy_short = scarcity(seen)
        airtime = sum(channel.airtime for channel in seen.channels)
        self._row = self._row._replace(
            reports=len(reporters),
            airtime=airtime,
            control_airtime=len(seen.channels) * settings.channel.airtime - airtime,
            airtime_short=airtime_short,
            energy_short=energy_short,
            model=self._swaps.digests.get("policy"),
        )
        return [job]

    def _charge_decision(self, now_us: int, job: JobDone) -> Actions:
        """The virtual clock stands still in a job, so a measured time is waited out here."""
        due_us = self._asked_us + job.elapsed_us
        if self._settings.decision_us is None and now_us < due_us:
            self._answer = job
            return [SetTimer(due_us, Timer("decided"))]
        return self._decided(now_us, job)

    def _decided(self, now_us: int, job: JobDone) -> Actions:
        situation, self._asked, planned = self._asked, None, cast(Planned | BadAnswer, job.value)
        assert situation is not None
        seen = situation.seen
        if isinstance(planned, BadAnswer):
            raise RunError(f"in frame {seen.frame} {self._author('decide')} {planned}")
        if seen.frame != self._row.frame:
            return []
        self._row = self._row._replace(decision_us=job.elapsed_us)
        if self._too_late(now_us):
            self._step(Step.NO_DECISION)
            return []
        self._step(Step.POLICY_ANSWERED)
        self._overruns, self._decisions.followed = 0, True
        self._row = self._row._replace(
            status="decided",
            utility_bps=planned.utility_bps,
            candidates=planned.candidates,
            offloaders=int(planned.offload.sum()),
            granted_us=now_us - seen.frame * self._settings.frame_us,
        )
        for row in problem_rows(seen) if self.scores_decisions else ():
            self._buffer.add(row)
        grants = grant_rows(self._settings, situation, planned)
        actions = self._grant(now_us, grants, sent_bytes(situation, planned))
        if not self.scores_decisions:
            return actions
        # A plan that splits tasks can beat the problem's optimum, and then counts as optimal.
        least_bps = 0.0 if planned.comparable else planned.utility_bps
        # The frame's optimum is found after the grants have left, so that it delays none.
        self._unscored = partial(reference_bps, seen.problem, least_bps)
        return [*actions, Job("score", seen.frame, self._unscored)]

    def _begin_slots(self, now_us: int) -> Actions:
        self._step(Step.SLOTS_BEGIN)
        if self._asked:
            policy = self._author("decide")
            self._buffer.fault(now_us, "", "overrun", f"{policy} had not decided in time")
            self._overruns += 1
            if self._overruns >= MOST_OVERRUNS:
                budget_ms = self._settings.slots_us / 1000
                raise RunError(
                    f"{policy} took over {budget_ms:g} ms in {MOST_OVERRUNS} frames in a row, so "
                    "the devices got no new orders; make it quicker or raise frame_s"
                )
        return self._grant(now_us, [], {}) if self.phase is Phase.MISSED else []

    def _grant(self, now_us: int, grants: list[GrantRow], sizes: Mapping[str, float]) -> Actions:
        """With no grants, the reporters are told that they missed this frame's decision."""
        for grant in grants:
            self._buffer.add(grant)
        if commit_first := len(self._reporters) < LARGE_FLEET:
            self.sessions.mark_committed()
        actions = self.sessions.answer(now_us, self._reporters, grants)
        actions += self._scaler.ask(self.sessions.by_name, grants, sizes)
        if commit_first:
            return self._commit_then(actions)
        return [SetTimer(now_us, Timer("commit")), *actions]

    def _close_frame(self, now_us: int) -> None:
        row = self._row._replace(dispatch_us=self.fog_queue.computing_us, malformed=self._malformed)
        if self._unscored:  # a slow machine must not change the row, so it is scored here
            row = row._replace(bound_bps=self._unscored())
        self._buffer.add(row)
        self._malformed, self._unscored = 0, None
        self.sessions.uploads.close_frame()
        self.fog_queue.close_frame(now_us)

    def _stop(self) -> Actions:
        peers = [Peer("device", name) for name in self.sessions.by_name]
        peers += [Peer("worker", name) for name in self.fog_queue.pool.members]
        return self._commit_then([*(Send(Stop(), peer) for peer in peers), Exit()])

    def _watch(self, now_us: int) -> list[Action]:
        """After a stall of the gateway's own, heartbeats are waiting that it has yet to read."""
        stalled, self._watched_us = now_us - self._watched_us > 2 * WATCH_US, now_us
        lost = [] if stalled else self.fog_queue.watch(now_us)
        return [*lost, SetTimer(now_us + WATCH_US, Timer("watch"))]

    def _step(self, step: Step) -> None:
        self.phase = after(self.phase, step)

    def _commit_then(self, actions: list[Action]) -> Actions:
        return [Commit(self._buffer.take()), *actions]

    def _too_late(self, now_us: int) -> bool:
        return now_us >= self._row.frame * self._settings.frame_us + self._settings.slots_us

    def _author(self, job: str) -> str:
        if job == "decide":
            return f"the policy {self._settings.policy}"
        if job == "dispatch":
            return f"the dispatcher {self._settings.dispatcher}"
        return f"the forecaster {self._algorithms.provisioner_name}"
