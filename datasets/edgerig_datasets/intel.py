"""The Intel Berkeley Research Lab data: the motes' sensor readings.

Collected by Peter Bodik, Wei Hong, Carlos Guestrin, Sam Madden, Mark Paskin and Romain Thibaux.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgerig_datasets.tables.cells import CLOCK, DATE, STAMP
from edgerig_datasets.tables.column import Column
from edgerig_datasets.tables.dates import read_dates
from edgerig_datasets.tables.layout import Layout
from edgerig_datasets.tables.table import Table, parse_table, read_bytes
from edgerig_datasets.time_outliers import time_outliers
from edgerig_datasets.workload import COLUMNS, DAY_S, EPOCH_S, MoteTrace, Workload
from edgerig_protocol.errors import InputError

# The lab's ids end at 58. Corrupted packets carry ids such as 6485 and 65407.
MAX_MOTE = 1000
MAX_BYTES = 1_000_000_000  # unpacked; the full data set has 150 million
LAYOUT = "date time epoch mote temperature humidity light voltage"
_ADVICE = f"Intel lab data has lines of '{LAYOUT}'"
_PUBLISHED_LINE = re.compile(
    rb"(?:^|[\r\n])\d{4}-\d\d-\d\d[ \t,][\d:.]+(?:[ \t,][-\d.]*){6} *(?:[\r\n]|$)"
)
_HEADER = re.compile(rb"(?i)(?<![^\r\n])(?=[^\r\n]*temp)(?=[^\r\n]*hum)(?=[^\r\n]*volt)[^\r\n]*")
_PUBLISHED_ORDER = re.compile(rb"(?i)epoch.*?(mote|node|id).*?temp.*?hum.*?light.*?volt")
_NAMES = {  # what a header may call each column
    "mote": r"(mote|node|sensor|device)_?(id)?|id",
    "temperature": r"temp.*",
    "humidity": r"(rel(ative)?_)?hum.*|rh",
    "light": r"light.*|lux",
    "voltage": r"volt.*|battery.*",
}


@dataclass(frozen=True)
class IntelFile:
    """A file's workload, and an account of its lines: `lines` = `used` + all `skipped`."""

    workload: Workload
    lines: int  # of data: without blank lines, comments and the header
    used: int
    skipped: Mapping[str, int]  # by reason
    missing: Mapping[str, int]  # by column, over used lines
    mean: Mapping[str, float | None]  # by column, over used lines
    flagged: Mapping[str, int]  # kept readings that point to a failing battery
    first: datetime
    last: datetime
    longest_silence_s: float  # with no reading from any mote


def read_intel(path: Path | str) -> IntelFile:
    """Read a plain or gzipped file of readings, in any order."""
    path = Path(path)
    skipped: Counter[str] = Counter()
    rows = _usable(_numbers(_table(path), skipped), skipped)
    if not len(rows):
        reasons = ", ".join(f"{count} {reason}" for reason, count in skipped.items())
        raise InputError(f"{path} has no usable line ({reasons}). {_ADVICE}")

    times_s, values = rows[:, 0], rows[:, 2:]
    first_s, last_s = float(times_s.min()), float(times_s.max())
    ids, starts = np.unique(rows[:, 1], return_index=True)
    motes = tuple(
        MoteTrace(int(mote), own[:, 0] - first_s, own[:, 2:].astype(np.float32))
        for mote, own in zip(ids, np.split(rows, starts[1:]), strict=True)
    )
    present = {name: x[~np.isnan(x)] for name, x in zip(COLUMNS, values.T, strict=True)}
    hot, dry = values[:, 0] > 100, values[:, 1] < 0
    return IntelFile(
        workload=Workload(path.name, False, last_s - first_s + EPOCH_S, first_s % DAY_S, motes),
        lines=len(rows) + skipped.total(),
        used=len(rows),
        skipped=dict(skipped.most_common()),
        missing={name: len(rows) - len(x) for name, x in present.items()},
        mean={name: float(x.mean()) if len(x) else None for name, x in present.items()},
        flagged={
            "failing_battery": int((hot | dry).sum()),
            "temperature_above_100": int(hot.sum()),
            "humidity_below_0": int(dry.sum()),
        },
        first=datetime(1970, 1, 1) + timedelta(seconds=first_s),
        last=datetime(1970, 1, 1) + timedelta(seconds=last_s),
        longest_silence_s=float(np.diff(np.sort(times_s)).max(initial=0)),
    )


def _table(path: Path) -> Table:
    data = read_bytes(path, MAX_BYTES)
    head = data[:200_000]
    header = match[0] if (match := _HEADER.search(head)) else b""
    if _PUBLISHED_LINE.search(head) and (not header or _PUBLISHED_ORDER.search(header)):
        # As published: no quotes, and two separators in a row hold an empty field.
        data = data.replace(header, b"").translate(bytes.maketrans(b' \t"', b",,?"))
        return parse_table(data, str(path), None, Layout(",", LAYOUT.split(), 8))
    try:
        start = parse_table(head, str(path))
    except InputError as error:
        raise InputError(f"{error}. {_ADVICE}") from None
    if header and not any(column.name for column in start.columns):
        raise InputError(f"{path}: the header does not have one name for each field. {_ADVICE}")
    _columns(start)  # a large file of another kind is refused before it is parsed
    return parse_table(data, str(path))


def _columns(table: Table) -> tuple[Column, Column | None, list[Column]]:
    """The date, its clock if that stands apart, and the mote and COLUMNS."""
    dates = [x for x in table.columns if x.is_mostly(STAMP) or any(map(DATE.match, x.sample))]
    clocks = [x for x in table.columns if any(map(CLOCK.fullmatch, x.sample))]
    if not dates or not (clocks or dates[0].is_mostly(STAMP)):
        raise InputError(f"{table.source} has no times such as 2004-03-04 06:00:30. {_ADVICE}")
    date, clock = dates[0], None if dates[0].is_mostly(STAMP) else clocks[0]
    others = [x for x in table.columns[date.number - 1 :] if x not in (date, clock)]
    by_place = dict(zip(_NAMES, others[1:6], strict=False))
    found = {
        key: [x for x in table.columns if re.fullmatch(names, x.key)]
        for key, names in _NAMES.items()
    }
    found["mote"] = [x for x in found["mote"] if "mote" in x.key] or found["mote"]
    # Places count only where no name speaks against them.
    if (
        len(by_place) == 5
        and not any(x.sample for x in others[6:])
        and all(x in ([], [by_place[key]]) for key, x in found.items())
    ):
        found = {key: [column] for key, column in by_place.items()}
    if unclear := [key for key, columns in found.items() if len(columns) != 1]:
        raise InputError(
            f"{table.source} needs exactly one column named {unclear[0]}; add or correct the "
            f"header, or write lines of '{LAYOUT}'"
        )
    return date, clock, [x for (x,) in found.values()]


def _numbers(table: Table, skipped: Counter[str]) -> NDArray[np.float64]:
    """A row for each well-formed line: seconds since 1970 (NaN if impossible), mote, COLUMNS."""
    date, clock, columns = _columns(table)
    for cells in table.ragged.values():
        dated = any(DATE.match(cell) for cell in cells[: date.number])
        has_mote = any(cells[columns[0].number - 1 : columns[0].number])
        skipped["malformed" if not dated else "wrong_field_count" if has_mote else "no_mote"] += 1
    times_s = read_dates(date, clock, None, absolute=True)
    rows = np.column_stack(
        [np.where(times_s < 0, np.nan, times_s), *(x.numbers() for x in columns)]
    )
    missing = np.column_stack([x.missing() for x in columns])
    malformed = ~(missing | (np.abs(rows[:, 1:]) < 1e30)).all(axis=1) | (
        rows[:, 1] > np.floor(rows[:, 1])
    )
    no_mote = missing[:, 0] & ~malformed
    skipped += Counter(malformed=int(malformed.sum()), no_mote=int(no_mote.sum()))
    return np.asarray(rows[~(malformed | no_mote)])


def _usable(rows: NDArray[np.float64], skipped: Counter[str]) -> NDArray[np.float64]:
    """The rows that are readings, ordered by mote and then by time."""

    def without(
        rows: NDArray[np.float64], bad: NDArray[np.bool_], reason: str
    ) -> NDArray[np.float64]:
        if not bad.any():
            return rows
        skipped[reason] += int(bad.sum())
        return rows[~bad]

    rows = without(rows, np.isnan(rows[:, 0]), "impossible_time")
    rows = without(rows, (rows[:, 1] < 1) | (rows[:, 1] > MAX_MOTE), "impossible_mote")
    rows = without(rows, np.asarray(np.isnan(rows[:, 2:]).all(axis=1)), "no_values")
    rows = without(rows, time_outliers(rows[:, 0], silence_s=3600), "stray_date")
    rows = rows[np.lexsort((rows[:, 0], rows[:, 1]))]
    # Epochs repeat, so only a line equal in time, mote and values is a copy. Bits compare NaN too.
    bits = rows.view(np.uint64)
    copies = np.zeros(len(rows), dtype=np.bool_)
    copies[1:] = (bits[1:] == bits[:-1]).all(axis=1)
    return without(rows, copies, "duplicate")
