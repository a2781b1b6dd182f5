"""The recording's format: its tables, made from the row types."""

from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Any, NamedTuple, get_args, get_type_hints

from edgerig_recording import (
    device_rows,
    fog_rows,
    kind_rows,
    problem_rows,
    radio_rows,
    run_rows,
    space_rows,
    task_types,
)

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"edgr", "big")

Row = tuple[Any, ...]

_SQL_TYPES = {int: "INTEGER", bool: "INTEGER", float: "REAL", str: "TEXT", bytes: "BLOB"}


class Column(NamedTuple):
    name: str
    kind: type
    nullable: bool
    meaning: str
    default: object = None

    @property
    def definition(self) -> str:
        return f"{self.name} {_SQL_TYPES[self.kind]}"


@dataclass(frozen=True)
class Schema:
    name: str
    row: type[Row]
    # Of two rows with one key, the first is kept. Without a key, rows keep their order.
    key: tuple[str, ...] = ()
    # Its rows are kept in compressed blocks. This is for bulky rows that no metric reads.
    packed: bool = False

    @property
    def meaning(self) -> str:
        return self.row.__doc__ or ""

    @cached_property
    def columns(self) -> list[Column]:
        columns, defaults = [], vars(self.row)["_field_defaults"]
        for name, hint in get_type_hints(self.row, include_extras=True).items():
            kind, meaning = get_args(hint)
            kinds = get_args(kind) or (kind,)
            columns.append(Column(name, kinds[0], NoneType in kinds, meaning, defaults.get(name)))
        return columns

    @property
    def packed_name(self) -> str:
        return f"packed_{self.name}"

    @property
    def create(self) -> tuple[str, ...]:
        if self.packed:
            return (f"CREATE TABLE {self.packed_name} (block BLOB)",)
        if self.row is device_rows.ArrivalRow:
            return task_types.CREATE
        return (f"CREATE TABLE {self._definition}",)

    @property
    def create_unpacked(self) -> str:
        return f"CREATE TEMP TABLE {self._definition}"

    @property
    def _definition(self) -> str:
        parts = [column.definition for column in self.columns]
        if self.key:
            parts.append(f"PRIMARY KEY ({', '.join(self.key)})")
        return f"{self.name} ({', '.join(parts)}){' WITHOUT ROWID' * bool(self.key)}"


_TASK = ("device", "boot", "seq")
TABLES = {
    table.name: table
    for table in (
        Schema("meta", run_rows.MetaRow, ("key",)),
        Schema("frames", run_rows.FrameRow, ("frame",)),
        Schema("devices", device_rows.DeviceRow),
        Schema("inputs", device_rows.InputRow, ("frame", "device")),
        Schema("positions", space_rows.PositionRow, ("frame", "device")),
        Schema("handovers", space_rows.HandoverRow, ("frame", "device", "time_us")),
        Schema("states", device_rows.StateRow, ("frame", "device", "boot")),
        Schema("problems", problem_rows.ProblemRow, ("frame", "device")),
        Schema("grants", device_rows.GrantRow, ("frame", "device")),
        Schema("slots", device_rows.SlotRow, ("frame", "device")),
        Schema("spending", device_rows.SpendingRow, ("frame", "device", "boot")),
        Schema("health", device_rows.HealthRow, ("frame", "device")),
        Schema("task_arrivals", device_rows.ArrivalRow, _TASK),
        Schema("task_ends", device_rows.EndRow, _TASK),
        Schema("expected_tasks", device_rows.ExpectedRow, ("frame", "device", "number")),
        Schema("readings", device_rows.ReadingRow, ("mote", "position"), packed=True),
        Schema("fading", radio_rows.FadingRow, ("device",)),
        Schema("channels", radio_rows.ChannelRow, ("frame", "device")),
        Schema("transmissions", radio_rows.TransmissionRow, ("frame", "device")),
        Schema("air", radio_rows.AirRow, ("frame", "channel")),
        Schema("task_inputs", kind_rows.TaskInputRow, ("kind", "position")),
        Schema("labels", kind_rows.LabelRow, ("kind", "position")),
        Schema("workers", fog_rows.WorkerRow),
        Schema("placements", fog_rows.PlacementRow, ("ticket",)),
        Schema("completions", fog_rows.CompletionRow, ("ticket",)),
        Schema("worker_frames", fog_rows.WorkerFrameRow, ("frame", "worker")),
        Schema("forecasts", fog_rows.ForecastRow, ("frame",)),
        Schema("models", run_rows.ModelRow, ("digest",)),
        Schema("swaps", run_rows.SwapRow),
        Schema("faults", run_rows.FaultRow),
        Schema("journal", run_rows.JournalRow, packed=True),
    )
}
TABLE_OF_ROW = {table.row: table for table in TABLES.values()}

# Set in a recording's meta table if tasks at unheard devices were not recorded, as in format 1.
LACKS_UNHEARD = "lacks_unheard_tasks"
# Set in that of an excerpt: how many complete frames of its run follow it.
LATER_FRAMES = "later_frames"

# Each task of the complete frames, with its end if that came within the run. A task is unheard if
# its device's ledger page never came, or if it has no end and the last frame's page is missing.
TASKS_VIEW = f"""
CREATE VIEW tasks AS
SELECT a.*, e.end_frame,
    CASE WHEN e.outcome NOT NULL THEN e.outcome
        WHEN EXISTS (SELECT 1 FROM meta WHERE key = '{LACKS_UNHEARD}') OR EXISTS (
            SELECT 1 FROM spending s
            WHERE s.frame = (SELECT MAX(frame) FROM frames) AND s.device = a.device
        ) THEN 'pending'
        ELSE 'unheard' END AS outcome,
    e.response_us, e.answer, 0 AS estimated
FROM task_arrivals a LEFT JOIN task_ends e
    ON (e.device, e.boot, e.seq) = (a.device, a.boot, a.seq)
    AND e.end_frame <= (SELECT MAX(frame) FROM frames)
        + COALESCE((SELECT value FROM meta WHERE key = '{LATER_FRAMES}'), 0)
WHERE a.frame <= (SELECT MAX(frame) FROM frames)
UNION ALL
SELECT device, NULL, NULL, frame, reading, arrival_us, deadline_us, size_bytes, weight, digest,
    kind, result_bytes, cost, NULL, 'unheard', NULL, NULL, estimated
FROM expected_tasks x
WHERE CASE WHEN on_arrival
    THEN NOT EXISTS (SELECT 1 FROM spending s WHERE s.frame = x.frame AND s.device = x.device)
    ELSE NOT EXISTS (SELECT 1 FROM states s WHERE s.frame = x.frame AND s.device = x.device) END
"""
_MAY_BE_UNKNOWN = ("boot", "seq", "reading", "digest", "end_frame")
_TASK_COLUMNS = [
    column._replace(nullable=True) if column.name in _MAY_BE_UNKNOWN else column
    for column in (
        *TABLES["task_arrivals"].columns,
        *TABLES["task_ends"].columns[len(_TASK) :],
        *(each for each in TABLES["expected_tasks"].columns if each.name == "estimated"),
    )
]
COLUMNS = {"tasks": _TASK_COLUMNS} | {name: table.columns for name, table in TABLES.items()}
