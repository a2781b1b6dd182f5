"""Closes a frame's account of energy: its tasks, its report and grant, and its meter."""

from edgerig_agent.energy_store import EnergyStore
from edgerig_agent.metering import MeteredFrame, Metering
from edgerig_agent.probes.contract import Sample
from edgerig_agent.task_executor import TaskExecutor
from edgerig_agent.task_sender import TaskSender
from edgerig_protocol.board import Board
from edgerig_protocol.messages import MAX_JOULES, Mode, Spent


class FrameCosts:
    def __init__(
        self, board: Board, store: EnergyStore, executor: TaskExecutor, sender: TaskSender
    ) -> None:
        self._board, self._store, self._executor, self._sender = board, store, executor, sender
        self._metering = Metering(store, board.idle_w)
        self.control_us = 0  # the airtime of a report and its grant, as the gateway last gave it
        self._overran = False  # a task was still running as this frame began
        self.worked_early = False  # before the slots, while the probes take the board to be idle

    def before_first_frame(self, sample: Sample, frame_s: float) -> None:
        if sample.metered_j is not None:
            self._metering.read_idle(sample.metered_j / frame_s)

    def close(self, sample: Sample, frame_s: float, mode: Mode, error_us: int | None) -> Spent:
        executor, sender, store = self._executor, self._sender, self._store
        control_j, metered_j = self._board.sending_j(self.control_us), sample.metered_j
        idle_w = None if self._overran or self.worked_early else sample.idle_w
        idle_w = idle_w if sample.between_work_w is None else sample.between_work_w
        correction_j = 0.0
        if metered_j is not None:
            level_j, tasks_j = store.level_j, executor.compute_j + sender.radio_j
            frame = MeteredFrame(frame_s, metered_j - control_j, tasks_j, self._overran, idle_w)
            self._metering.settle(frame, metered_j)
            correction_j = min(max(level_j - store.level_j, -MAX_JOULES), MAX_JOULES)
        store.drain_to_floor(control_j)
        spent = Spent(
            mode=mode,
            compute_j=to_nanojoules(executor.compute_j),
            radio_j=to_nanojoules(sender.radio_j + control_j),
            sent_bytes=sender.sent_bytes,
            clock_error_us=error_us,
            metered_j=metered_j,
            control_j=to_nanojoules(control_j),
            idle_w=idle_w,
            correction_j=to_nanojoules(correction_j),
        )
        executor.compute_j, sender.radio_j, sender.sent_bytes = 0.0, 0.0, 0
        self._overran, self.worked_early = bool(executor.running), False
        return spent


def to_nanojoules(energy_j: float) -> float:
    """Short on the wire, and far finer than any meter."""
    return energy_j and round(energy_j, 9)
