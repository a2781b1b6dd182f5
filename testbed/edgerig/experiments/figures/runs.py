"""Runs by method and setting, as bars and lines need them, from the tables of compare and sweep."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from edgerig.analysis.metrics.catalogue import BOUND_METRICS, Metric, metric_named
from edgerig.analysis.metrics.units import Unit
from edgerig.analysis.wording import first_of
from edgerig.experiments.differences import Value, mean_of
from edgerig.experiments.figures.labels import METHOD_KEYS
from edgerig.experiments.metrics import Row, default_metrics, unheard_note
from edgerig_protocol.errors import InputError

Point = tuple[str, ...]  # a value for each key

# The column that tells a point's runs apart. Those before it are the keys.
REPEATS = {"seed": "seeds", "block": "blocks", "first_frame": "stretches"}
MEANS_COLUMNS = {"figure", "method", "mean", "low", "high", "samples"}


@dataclass(frozen=True)
class Runs:
    keys: Sequence[str]
    points: Mapping[Point, Sequence[Row]]
    over: str = "runs"  # what the intervals are over
    # A comparison's own means, by point and metric. Those of stretches do not follow from the rows.
    stated: Mapping[tuple[Point, str], Value] = field(default_factory=dict)
    notes: Sequence[str] = ()
    files: Sequence[Path] = ()

    def value(self, point: Point, metric: Metric) -> Value:
        if stated := self.stated.get((point, metric.key)):
            return stated
        rows = self.points[point]
        if self.over == "stretches" or (self.stated and not rows):
            raise InputError(
                f"the comparison has no mean of {metric.key}; give the folder of a compare that "
                f"ran with --figure {metric.key}"
            )
        for row in rows:
            if isinstance(found := row.get(metric.key), str):
                raise InputError(f"{metric.key} holds {found!r}, which is no number")
        # A user's own table may lack the digest of the inputs, so its runs count as different.
        return mean_of(metric, [{"workload_digest": n} | row for n, row in enumerate(rows)])

    def metrics(self, keys: Sequence[str]) -> list[Metric]:
        """Those named, or else the one that ranks: the first usual one that has a value."""
        if not keys:
            usual = [key for _, key in self.stated] or default_metrics(self.keys)
            keys = [next(filter(self._has, map(metric_named, usual)), metric_named(usual[0])).key]
        metrics = list(dict.fromkeys(map(self._metric, keys)))
        if empty := [metric.key for metric in metrics if not self._has(metric)]:
            how = "give the output of compare or sweep with --bound, or " * (
                empty[0] in BOUND_METRICS
            )
            raise InputError(
                f"no run has a value for {empty[0]}; {how}choose another with --metric"
            )
        return metrics

    def only(self, names: Iterable[str]) -> "Runs":
        """Each name is a method, or KEY=VALUE. Those of one key add up."""
        places = {
            name: (index, value)
            for point in self.points
            for index, (key, value) in enumerate(zip(self.keys, point, strict=True))
            for name in (value if key in METHOD_KEYS else f"{key}={value}", f"{key}={value}")
        }
        wanted: dict[int, list[str]] = {}
        for name in names:
            if name not in places:
                raise InputError(f"--only {name!r}: choose from {first_of(list(places), 20)}")
            wanted.setdefault(places[name][0], []).append(places[name][1])
        kept = {
            point: rows
            for point, rows in self.points.items()
            if all(point[index] in values for index, values in wanted.items())
        }
        if not kept:
            raise InputError("no run has all that --only names")
        return replace(self, points=kept)

    def varied(self) -> list[str]:
        return [key for n, key in enumerate(self.keys) if len({p[n] for p in self.points}) > 1]

    def all_notes(self) -> list[str]:
        return [*self.notes, *unheard_note([row for rows in self.points.values() for row in rows])]

    def _has(self, metric: Metric) -> bool:
        return any(self.value(point, metric).mean is not None for point in self.points)

    def _metric(self, key: str) -> Metric:
        try:
            return metric_named(key)
        except InputError:
            if not any(key in row for rows in self.points.values() for row in rows):
                raise
            return Metric(key, key, Unit(""), "A column that the user added.")


def from_tables(runs: pd.DataFrame | None, means: pd.DataFrame | None = None) -> Runs:
    """`runs` is a sweep's table, or a comparison's runs. `means` is that comparison's table."""
    found = Runs(["method"], {}) if runs is None else _from_runs(runs)
    if means is None:
        return found
    stated: dict[tuple[Point, str], Value] = {
        ((str(row["method"]),), row["figure"]): Value(
            row["mean"], None if row["high"] is None else row["high"] - row["mean"], row["samples"]
        )
        for row in _records(means)
    }
    points = {point: found.points.get(point, ()) for point, _ in stated}
    return replace(found, points=points, stated=stated)


def joined(named: Mapping[str, Runs]) -> Runs:
    """Several sources in one figure. Each one's name is a key, unless their methods all differ."""
    first, *others = sources = list(named.values())
    if not others:
        return first
    if any((list(each.keys), each.over) != (list(first.keys), first.over) for each in others):
        raise InputError(
            "the sources must be comparisons of one kind, or sweeps of the same keys; they have "
            + " and ".join(f"{', '.join(each.keys)} over {each.over}" for each in sources)
        )
    places = [n for n, key in enumerate(first.keys) if key in METHOD_KEYS]
    methods = [{tuple(point[n] for n in places) for point in each.points} for each in sources]
    by_name = sum(map(len, methods)) > len(set().union(*methods))
    points: dict[Point, Sequence[Row]] = {}
    stated: dict[tuple[Point, str], Value] = {}
    for name, each in named.items():
        prefix = (name,) * by_name
        points |= {prefix + point: rows for point, rows in each.points.items()}
        stated |= {(prefix + point, key): it for (point, key), it in each.stated.items()}
    notes = [f"{name}: {note}" for name, each in named.items() for note in each.notes]
    files = [path for each in sources for path in each.files]
    return Runs([*["source"] * by_name, *first.keys], points, first.over, stated, notes, files)


def key_columns(columns: Iterable[str]) -> list[str] | None:
    """None if the table is not one of runs."""
    listed = list(columns)
    return next((listed[:n] for n, column in enumerate(listed) if column in REPEATS), None)


def _from_runs(table: pd.DataFrame) -> Runs:
    if (keys := key_columns(table.columns)) is None or table.empty:
        raise InputError(
            "the table must be like a sweep's: a row for each run, with the swept keys first, then "
            "seed, then the metrics"
        )
    repeat = table.columns[len(keys)]
    if table.duplicated([*keys, repeat]).any():
        raise InputError(
            f"two rows have the same {', '.join([*keys, repeat])}; put the column that tells them "
            f"apart before {repeat}"
        )
    points: dict[Point, list[Row]] = {}
    failed = 0
    for row in _records(table):
        rows = points.setdefault(tuple(_text(key, row[key]) for key in keys), [])
        if row.get("status") == "failed":
            failed += 1
        else:
            rows.append(row)
    notes = [f"{failed:,} of {len(table):,} cells failed, and are left out."] * bool(failed)
    return Runs(keys, points, REPEATS[repeat], notes=notes)


def _text(key: str, value: object) -> str:
    """A table makes 2.0 of the 2 that the user swept beside 0.5."""
    return str(value) if key in METHOD_KEYS else re.sub(r"^(-?\d+)\.0$", r"\1", str(value))


def _records(table: pd.DataFrame) -> list[Any]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
