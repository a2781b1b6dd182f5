"""Sends the tasks that a device offloads, a chunk at a time. Times count from frame 0's start."""

import math
from dataclasses import dataclass

from edgerig_agent.emulated_link import EmulatedLink
from edgerig_agent.energy_store import EnergyStore
from edgerig_agent.ledger import Ledger, Task
from edgerig_agent.pacing import Pacing
from edgerig_agent.settings import DeviceSettings
from edgerig_protocol.messages import MAX_BODY_BYTES, Chunk, TaskChunk


@dataclass(slots=True)
class Piece:
    """The next chunk. A body's last one also pays for the airtime of its result."""

    task: Task
    size_bytes: int
    start_us: int
    end_us: int
    energy_j: float
    result_us: int
    pacing: Pacing  # that it counts against


class TaskSender:
    def __init__(
        self,
        settings: DeviceSettings,
        boot: int,
        ledger: Ledger,
        store: EnergyStore,
        link: EmulatedLink | None = None,
    ) -> None:
        self._link = link
        # With neither a real radio nor an emulated one, the device waits out the airtime itself.
        self.waits_for_airtime = settings.emulated and link is None
        self._settings, self._boot, self._ledger, self._store = settings, boot, ledger, store
        self._slotted = settings.start == "frame"
        self.pacing: Pacing | None = None  # None while it has no airtime
        self._byte_j = 0.0
        self._owed_bytes = 0  # of results, beyond the allowance that their bodies were sent on
        self._overrun_bytes = 0.0  # the airtime that chunks took beyond the prediction, as bytes
        self._free_us = 0  # when the radio has sent all that was planned
        self.on_air: Piece | None = None
        self.wake_us = math.inf  # when the store will afford the next chunk
        self.radio_j = 0.0
        self.sent_bytes = 0

    def allow(self, pacing: Pacing | None) -> None:
        """Replace the airtime. A chunk that is on the air goes on."""
        self.pacing, self._overrun_bytes = pacing, 0.0
        if pacing is None:
            self.wake_us = math.inf
            return
        pacing.used_bytes = min(self._owed_bytes, pacing.allowed_bytes)
        self._owed_bytes -= pacing.used_bytes
        self._byte_j = pacing.byte_us / 1e6 * self._settings.board.radio_w
        if self._slotted:  # no income comes before the slot ends
            paid_for = pacing.used_bytes + int(self._store.budget_j / self._byte_j)
            pacing.allowed_bytes = min(pacing.allowed_bytes, paid_for)

    def stop(self) -> None:
        self.pacing = self.on_air = None
        self._store.promised_j, self.wake_us = 0.0, math.inf

    def plan(self, run_us: int) -> Piece | None:
        """Put the next chunk on the air, if the radio is free and there is one."""
        pacing, self.wake_us = self.pacing, math.inf
        if self.on_air or pacing is None or pacing.used_bytes >= pacing.allowed_bytes:
            return None
        if pacing.used_bytes + self._overrun_bytes >= pacing.allowed_bytes:
            return None  # the slot's time is up, although its bytes are not
        queue = [
            each for each in self._ledger.in_order() if each.offload and each.status == "waiting"
        ]
        if not queue:
            return None
        from_us, room = max(run_us, self._free_us), pacing.allowed_bytes - pacing.used_bytes
        if (task := self._next_task(queue, pacing, from_us)) is None:
            return None
        left = task.left_bytes
        size_bytes, start_us, end_us = pacing.next_span(from_us, min(left, room, MAX_BODY_BYTES))
        result_bytes = task.details.result_bytes if size_bytes == left else 0
        air_bytes = size_bytes + result_bytes
        energy_j = air_bytes * self._byte_j
        if not (self._slotted or self._store.affords(energy_j)):
            self.wake_us = self._store.affords_at_us(energy_j)
            return None
        self._store.promised_j = self._slot_j(queue, room) if self._slotted else energy_j
        if air_bytes > room:
            self._owed_bytes += air_bytes - room
        pacing.used_bytes += air_bytes
        task.begun, self._free_us = True, end_us
        result_us = round(result_bytes * pacing.byte_us)
        self.on_air = Piece(task, size_bytes, start_us, end_us, energy_j, result_us, pacing)
        return self.on_air

    def release(self, run_us: int) -> Chunk | TaskChunk | None:
        """Pay for the chunk on the air, and return it unless its task has gone elsewhere."""
        piece, self.on_air, self._store.promised_j = self.on_air, None, 0.0
        if piece is None or piece.task.status != "waiting" or not piece.task.offload:
            return None
        task, size_bytes = piece.task, piece.size_bytes
        offset = len(task.body) - task.left_bytes
        energy_j = self._really_sent(self._link, piece) if self._link else piece.energy_j
        self.radio_j += energy_j
        self.sent_bytes += size_bytes
        self._store.drain(energy_j)
        task.left_bytes -= size_bytes
        if not task.left_bytes:
            task.status, task.result_us = "away", piece.result_us
        left_us = min(task.deadline_us - run_us, 2**31 - 1) if task.deadline_us > run_us else 0
        data = task.body[offset : offset + size_bytes]
        if self._ledger.is_usual(task.details):
            return Chunk(self._boot, task.seq, offset, left_us, data)
        return TaskChunk(self._boot, task.seq, offset, left_us, *task.details, data)

    def _really_sent(self, link: EmulatedLink, piece: Piece) -> float:
        """Charge the slot for the time that the link really takes. Returns the real energy."""
        task, start_us, end_us = piece.task, piece.start_us, piece.end_us
        result_bytes = task.details.result_bytes if piece.size_bytes == task.left_bytes else None
        elapsed_us, air_us = link.sending(start_us, piece.size_bytes, result_bytes)
        late_us = elapsed_us - (end_us - start_us + piece.result_us)
        # Time that a chunk saves on an earlier grant does not lengthen the present one.
        if self.pacing and (late_us > 0 or piece.pacing is self.pacing):
            self._overrun_bytes += late_us / self.pacing.byte_us
        self._free_us = end_us + max(0, int(late_us))
        return self._settings.board.sending_j(air_us)

    def _next_task(self, queue: list[Task], pacing: Pacing, from_us: int) -> Task | None:
        """The first in the queue whose result can still come in time."""
        if len(queue) > 1 and not self._slotted:  # a body is not interrupted for a newer task
            queue = sorted(queue, key=lambda task: not task.begun)
        for task in queue:
            sent_us = pacing.sent_by_us(from_us, task.left_bytes)
            back_us = self._settings.remote_margin_us + task.details.result_bytes * pacing.byte_us
            if sent_us + back_us <= task.deadline_us:
                return task
        return None

    def _slot_j(self, queue: list[Task], room: int) -> float:
        """What the rest of the slot will cost, which computing must leave in the store."""
        wanted = 0
        for task in queue:
            wanted += task.left_bytes + task.details.result_bytes
            if wanted >= room:
                return room * self._byte_j
        return wanted * self._byte_j
