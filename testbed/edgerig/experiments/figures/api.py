"""`edgerig.plot`: from the user's sources to one of the four kinds of figure."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from edgerig.analysis.results import Recording
from edgerig.experiments.comparing import is_recording
from edgerig.experiments.comparison import Comparison
from edgerig.experiments.figures import recordings
from edgerig.experiments.figures.choices import COLUMN_WIDTH_IN, FORMATS, KINDS, Kind
from edgerig.experiments.figures.files import read_runs, with_timings
from edgerig.experiments.figures.labels import Labels
from edgerig.experiments.figures.runs import Runs, from_tables, joined
from edgerig.experiments.methods import comma_list
from edgerig.experiments.sweeping import Sweep
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import new_file

if TYPE_CHECKING:
    from edgerig.experiments.figures.paper import PaperFigure

Source = str | os.PathLike[str] | Recording | Comparison | Sweep | pd.DataFrame
Sources = Source | Sequence[Source] | Mapping[str, Source | Sequence[Source]]

_WIDTHS_IN = 2, 20


def plot(
    *sources: Sources,
    kind: Kind | None = None,
    metric: str | Iterable[str] | None = None,
    x: str | None = None,
    labels: Mapping[str, str] | Iterable[str] | None = None,
    only: str | Iterable[str] | None = None,
    task_kind: str | None = None,
    width_in: float = COLUMN_WIDTH_IN,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> "PaperFigure":
    """Draw a figure for a paper, as `edgerig plot` does, and return it as a Matplotlib `Figure`.

    A source is a path, what `run`, `compare` or `sweep` returned, or a DataFrame like a sweep's
    table; give a dictionary to name them. `labels` maps a method, key or metric to your own words.
    The figure's `caption` says what its marks mean, and each of its `notes` is also a warning.
    """
    from edgerig.experiments.figures import cdf, means, paper, timeline

    if kind not in (None, *KINDS):
        raise InputError(f"--kind {kind!r}: choose from {', '.join(KINDS)}")
    if not _WIDTHS_IN[0] <= width_in <= _WIDTHS_IN[1]:
        raise InputError("--width-in is in inches, from {} to {}".format(*_WIDTHS_IN))
    if out is not None and Path(out).suffix.lower() not in FORMATS:
        raise InputError(f"--out {out}: give a name that ends in one of {', '.join(FORMATS)}")
    given = _listed(sources)
    keys, chosen, words = comma_list(metric or ()), comma_list(only or ()), Labels(labels)
    paths = [it for _, it in given if isinstance(it, Path) and is_recording(it)]
    if len(paths) == len(given):
        methods = recordings.only(recordings.methods_in(paths, [n for n, _ in given]), chosen)
        kind = kind or "cdf"
        runs = recordings.runs_of(methods) if kind in ("bars", "lines") else Runs([], {})
    elif paths:
        raise InputError("give either recordings, or the output of compare or sweep, but not both")
    else:
        runs = joined(_tables(given)).only(chosen)
        kind = kind or ("lines" if means.swept_number(runs) else "bars")
        if kind in ("cdf", "timeline"):
            raise InputError(
                f"--kind {kind} needs recordings, and a table has only each run's totals; record "
                "each method with `edgerig run`, or use --kind bars"
            )
    _refuse_unused(kind, x, task_kind, keys)
    claimed = nullcontext() if out is None else new_file(Path(out), force, [*paths, *runs.files])
    with claimed as draft:
        with paper.paper_style():
            if kind == "bars":
                figure = means.bars(runs, runs.metrics(keys), words, width_in)
            elif kind == "lines":
                figure = means.lines(runs, runs.metrics(keys), x, words, width_in)
            elif kind == "cdf":
                figure = cdf.cdf(methods, task_kind, words, width_in)
            else:
                figure = timeline.timeline(methods, keys, words, width_in)
        words.check_all_used()
        if draft:
            figure.write(draft)
    figure.kind = kind
    for note in figure.notes:
        warnings.warn(note, stacklevel=2)
    return figure


def _refuse_unused(kind: Kind, x: str | None, task_kind: str | None, keys: Sequence[str]) -> None:
    if x and kind != "lines":
        raise InputError("--x is for --kind lines; leave it out")
    if task_kind and kind != "cdf":
        raise InputError(
            "--task-kind is for --kind cdf; for bars and lines, use --metric per_kind.NAME.KEY"
        )
    if keys and kind == "cdf":
        raise InputError("--kind cdf shows response times; leave out --metric, or give a --kind")


def _listed(sources: Iterable[Any]) -> list[tuple[str | None, Any]]:
    """Each source with the user's name for it, if any. A recording becomes its path."""

    def walk(it: Any, name: str | None) -> list[tuple[str | None, Any]]:
        if isinstance(it, Recording):
            return [(name, it.path)]
        if isinstance(it, str | os.PathLike):
            return [(name, Path(it))]
        if isinstance(it, Comparison | Sweep | pd.DataFrame):
            return [(name, it)]
        if isinstance(it, Mapping):
            return [found for key, each in it.items() for found in walk(each, str(key))]
        if isinstance(it, Iterable):
            return [found for each in it for found in walk(each, name)]
        raise InputError(f"cannot plot {it!r:.60}; give a path, or the result of a run")

    if not (listed := walk(sources, None)):
        raise InputError("give a recording, or the output of compare or sweep")
    for _, it in listed:
        if isinstance(it, Path) and not it.exists():
            raise InputError(
                f"{it} does not exist; give a recording, or what compare or sweep wrote"
            )
    return listed


def _tables(given: Sequence[tuple[str | None, Any]]) -> dict[str, Runs]:
    stems = [it.stem for _, it in given if isinstance(it, Path)]
    tables: dict[str, Runs] = {}
    for number, (name, it) in enumerate(given, 1):
        if isinstance(it, Path):
            default, runs = it.stem if stems.count(it.stem) == 1 else str(it), read_runs(it)
        elif isinstance(it, Comparison):
            default, runs = f"comparison {number}", from_tables(it.runs, it.table)
        else:
            table = with_timings(it.table, it.timings) if isinstance(it, Sweep) else it
            default, runs = f"sweep {number}", from_tables(table)
        if tables.setdefault(name or default, runs) is not runs:
            raise InputError(f"two sources are called {name or default}; give each once")
    return tables
