"""The part of an observation that comes from the devices' hellos, and so seldom changes."""

import math
from collections.abc import Sequence

import numpy as np

from edgerig_gateway.devices.session import Session
from edgerig_gateway.frame.capacity import MIX_MEANS, columns_of
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.settings import GatewaySettings
from edgerig_protocol.board import Board
from edgerig_protocol.tasks import run_s

_MEAN_TASK = "task_bits", "result_bits", "task_local_s", "task_deadline_s", "weight", "task_fog_s"


class Roster:
    """The devices that reported for a frame: at least one. It serves until others report.

    `reference` is the board in whose seconds the fog's room is counted.
    """

    def __init__(
        self, settings: GatewaySettings, sessions: Sequence[Session], reference: Board | None = None
    ) -> None:
        self.settings, self.sessions, self.reference = settings, sessions, reference
        self.devices = tuple(session.name for session in sessions)
        self.boards = [session.hello.board for session in sessions]
        self.starts_on_arrival = np.array([session.starts_on_arrival for session in sessions])
        self.own_kinds = [() if _is_idle(settings, each) else each.kinds for each in sessions]
        met = {kind.name: kind for kinds in reversed(self.own_kinds) for kind in kinds}
        # The scenario's kinds keep their columns, whichever devices report.
        self.kind_names = (*settings.kinds, *sorted(met.keys() - set(settings.kinds)))
        self.kinds = [met.get(name) for name in self.kind_names]
        column_of = {name: column for column, name in enumerate(self.kind_names)}
        # For each device, the column of each kind in its hello.
        self.columns = [[column_of[kind.name] for kind in kinds] for kinds in self.own_kinds]
        width = len(self.kinds)
        places = [row * width + each for row, own in enumerate(self.columns) for each in own]
        self._places = np.array(places, np.intp)  # of those in a flat table of devices by kinds
        self.by_device, self.by_kind = self._board_fields(), self._mean_tasks()
        self.present = self.by_kind["task_bits"] > 0
        self.present.flags.writeable = self.starts_on_arrival.flags.writeable = False
        sums = np.array([self.by_kind[name] for name in MIX_MEANS]).sum(axis=2)
        listed = self.present.sum(axis=1)
        self.kind_means = np.divide(sums, listed, out=np.ones(sums.shape), where=listed > 0)

    def _board_fields(self) -> dict[str, Floats]:
        """Fields of `Observation`."""
        settings, boards = self.settings, self.boards
        columns = {
            "capacity_j": [settings.most_budget_j] * len(boards),
            "radio_w": [board.radio_w for board in boards],
            "cores": [session.hello.cores for session in self.sessions],
            "idle_s": np.where(self.starts_on_arrival, 0, settings.slots_us / 1e6),
            "clock_hz": [board.clock_hz for board in boards],
            "chip_coefficient": [board.chip_coefficient or math.nan for board in boards],
        }
        table = np.array([*columns.values()], np.float64)
        table.flags.writeable = False  # later frames share it
        return dict(zip(columns, table, strict=True))

    def table(self, cells: Sequence[tuple[float, ...]], absent: Sequence[float]) -> Floats:
        """By field, device and kind. `cells` has the fields of each kind of each device."""
        table = np.empty((len(absent), len(self.devices) * len(self.kinds)))
        table[:] = np.array(absent)[:, None]
        if cells:
            table[:, self._places] = columns_of(cells)
        table.flags.writeable = False
        return table.reshape(len(absent), len(self.devices), len(self.kinds))

    def _mean_tasks(self) -> dict[str, Floats]:
        """Fields of `KindTable`. Here `task_fog_s` is finite even for a task that would be late."""
        cells = [
            (
                8 * kind.size_bytes,
                8 * kind.result_bytes,
                run_s(board, kind.cost),
                kind.deadline_us / 1e6,
                kind.weight,
                run_s(self.reference, kind.cost) if self.reference else 0.0,
            )
            for board, kinds in zip(self.boards, self.own_kinds, strict=True)
            for kind in kinds
        ]
        return dict(zip(_MEAN_TASK, self.table(cells, [0] * len(_MEAN_TASK)), strict=True))


def _is_idle(settings: GatewaySettings, session: Session) -> bool:
    """A device that the scenario gives no kind lists one that never comes. It gets no column."""
    return bool(settings.kinds) and all(
        kind.rate_hz == 0 and kind.name not in settings.kinds for kind in session.kinds
    )
