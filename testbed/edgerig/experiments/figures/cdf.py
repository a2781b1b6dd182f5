"""The distribution of response times. Tasks with no answer are the missing top of a curve."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from numpy.typing import NDArray

from edgerig.analysis.metrics.units import MS, PERCENT
from edgerig.analysis.wording import first_of
from edgerig.experiments.figures import paper
from edgerig.experiments.figures.labels import Labels, distinct
from edgerig.experiments.figures.paper import PaperFigure
from edgerig.experiments.figures.recordings import Method, notes_on
from edgerig_protocol.errors import InputError
from edgerig_recording.queries import curves

_STEPS = 1000  # of each axis: a curve keeps a point wherever it crosses one
_LOG_SPAN = 30  # of the longest response over the shortest median
_CAPTION = (
    "Of the tasks that fell due, each curve shows the share that was answered within that time. "
    "Its missing top is the tasks that got no answer."
)


def cdf(
    methods: Mapping[str, Method], task_kind: str | None, labels: Labels, width_in: float
) -> PaperFigure:
    groups = _groups(methods, task_kind)
    names = distinct([labels.of(name) for name in groups])
    found = [_curve(tasks) for tasks in groups.values()]
    answered = [(ms, shares) for ms, shares in found if len(ms)]
    if not answered:
        raise InputError("no task was answered, so there is no response time to draw")
    end_ms = 1.05 * max(ms[-1] for ms, _ in answered) or 1.0
    median_ms = min(ms[np.searchsorted(shares, shares[-1] / 2)] for ms, shares in answered)
    quickest_ms = min(ms[0] for ms, _ in answered)
    log = quickest_ms > 0 and end_ms > _LOG_SPAN * median_ms
    start_ms = 0.8 * quickest_ms if log else 0.0
    grid_ms = (np.geomspace if log else np.linspace)(start_ms, end_ms, _STEPS + 1)
    figure, (axes,) = paper.panels(1, width_in, paper.PANEL_HEIGHT_IN + 0.2)
    entries: dict[str, Artist] = {}
    styles = paper.line_styles(len(found))
    for index, (name, (ms, shares), style) in enumerate(zip(names, found, styles, strict=True)):
        ms, shares = _thinned(ms, shares, grid_ms)
        top = shares[-1] if len(shares) else 0.0
        # Markers stand at other times on each curve, so that curves that coincide all show.
        marks_ms = grid_ms[round((index + 0.5) / len(found) * _STEPS / 5) :: _STEPS // 5]
        x = np.union1d(ms, [start_ms, *marks_ms, end_ms])
        y = PERCENT.scale * np.r_[0, shares, top][np.searchsorted(ms, x, side="right")]
        marks = np.searchsorted(x, marks_ms).tolist()
        (entries[name],) = axes.step(x, y, where="post", label=name, markevery=marks, **style)
    axes.set(xscale="log" if log else "linear", xlim=(start_ms, end_ms), ylim=(-1, 103))
    axes.set_yticks(range(0, 101, 20))
    axes.set_xlabel(labels.of("x", default=f"Response time ({MS.shown})"))
    paper.label_y(axes, labels.of("y", default=f"Tasks answered ({PERCENT.shown})"))
    if not log:
        axes.locator_params(axis="x", nbins=round(1.7 * width_in), steps=[1, 2, 5, 10])
    paper.plain_numbers(axes.xaxis)
    paper.add_legend(figure, entries)
    pooled = " The tasks of a method's seeds are pooled." * any(
        len(method.paths) > 1 for method in methods.values()
    )
    notes = notes_on(methods)
    if undue := sorted({k for each in groups.values() for k in each["kind"][each["due"] == 0]}):
        notes.append(
            f"No task of the kind {first_of(undue)} fell due, so all of them count. Those still "
            "pending at the end are in the missing top."
        )
    return paper.finish(figure, _CAPTION + pooled, notes)


def _groups(methods: Mapping[str, Method], task_kind: str | None) -> dict[str, pd.DataFrame]:
    """The tasks of each curve. A lone method has a curve for each kind of task."""
    groups = {name: _tasks(method) for name, method in methods.items()}
    kinds = sorted({kind for tasks in groups.values() for kind in tasks["kind"]})
    if not kinds:
        raise InputError("no task arrived, so there is no response time to draw")
    if task_kind is not None:
        if task_kind not in kinds:
            raise InputError(f"--task-kind {task_kind!r}: the kinds are {first_of(kinds, 20)}")
        groups = {name: tasks[tasks["kind"] == task_kind] for name, tasks in groups.items()}
    elif len(groups) == 1 and 1 < len(kinds) <= paper.MOST_LINES:
        (tasks,) = groups.values()
        groups = {kind: tasks[tasks["kind"] == kind] for kind in kinds}
    if empty := [name for name, tasks in groups.items() if tasks.empty]:
        raise InputError(f"{empty[0]} has no task to draw; leave it out")
    return groups


def _tasks(method: Method) -> pd.DataFrame:
    """Those that fell due, since of the others only the quick ones have ended. A kind whose
    deadline outlasts the run has none of those, and keeps all its tasks."""
    rows = [row for reader in method.readers() for row in curves.responses(reader)]
    tasks = pd.DataFrame(rows, columns=["kind", "due", "response_us", "tasks"])
    return tasks[tasks["due"] == tasks.groupby("kind")["due"].transform("max")]


def _curve(tasks: pd.DataFrame) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each response time, and the share of all tasks that were answered within it."""
    answered = tasks.groupby("response_us")["tasks"].sum()
    shares = answered.cumsum().to_numpy(float) / tasks["tasks"].sum()
    return answered.index.to_numpy(float) / 1e3, shares


def _thinned(
    ms: NDArray[Any], shares: NDArray[Any], grid_ms: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """So that a million tasks make a small file. Every point that is kept is exact."""
    cells = np.searchsorted(grid_ms, ms) + np.floor(shares * _STEPS)
    kept = np.diff(cells, append=np.inf) > 0
    return ms[kept], shares[kept]
