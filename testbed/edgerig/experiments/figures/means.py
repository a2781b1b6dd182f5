"""Means with their 95 % intervals: as bars, or as lines with bands against a swept key."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from edgerig.analysis.metrics.catalogue import Metric
from edgerig.experiments.figures import gaps, paper
from edgerig.experiments.figures.labels import METHOD_KEYS, Labels, distinct
from edgerig.experiments.figures.paper import PaperFigure
from edgerig.experiments.figures.runs import Point, Runs
from edgerig_protocol.errors import InputError

MOST_BARS = 40
_BAR_COLOUR = "#9ecae1"  # light, so that a black interval shows on it in grey too
_MOST_TICKS = 8  # up to so many swept values, each has a tick
_LOG_SPAN = 50  # of the largest swept value over the smallest


def swept_number(runs: Runs) -> str | None:
    """The first varied key whose values are numbers."""
    keys = (key for key in runs.varied() if key not in METHOD_KEYS)
    return next((key for key in keys if _numbers(_values(runs, key))), None)


def bars(runs: Runs, metrics: Sequence[Metric], labels: Labels, width_in: float) -> PaperFigure:
    points = list(runs.points)
    if len(points) > MOST_BARS:
        raise InputError(
            f"{len(points):,} bars do not fit on a page; choose up to {MOST_BARS} with --only"
        )
    keys = runs.varied() or runs.keys
    columns = paper.panel_columns(len(metrics), width_in)
    letters = 0.45 * width_in / columns * paper.LETTERS_PER_IN
    names = [paper.wrapped(n, letters) for n in distinct(_names(runs, points, keys, labels))]
    longest = max(len(line) for name in names for line in name.split("\n"))
    heading_letters = (width_in * paper.LETTERS_PER_IN - longest) / columns
    # A row is as high as its name needs.
    heights = np.array([0.08 + paper.LINE_HEIGHT_IN * (1 + name.count("\n")) for name in names])
    places = heights.cumsum() - heights / 2
    figure, panels = paper.panels(len(metrics), width_in, heights.sum() + 0.6)
    for index, (axes, metric) in enumerate(zip(panels, metrics, strict=True)):
        means, margins = _estimates(runs, points, metric)
        axes.barh(places, np.nan_to_num(means), 0.14, color=_BAR_COLOUR, ec="black", lw=0.5)
        if not np.isnan(margins).all():
            axes.errorbar(
                means, places, xerr=margins, fmt="none", ecolor="black", lw=0.8, capsize=2
            )
        for place in places[np.isnan(means)]:
            axes.text(0, place, " no value", va="center", fontsize=7, style="italic")
        axes.set_yticks(places, names)
        axes.tick_params(axis="y", length=0, labelleft=index % columns == 0)
        axes.set_ylim(heights.sum() + 0.03, -0.03)
        axes.set_xlabel(paper.wrapped(labels.metric(metric), heading_letters))
        axes.grid(axis="x")
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10]))
        paper.plain_numbers(axes.xaxis)
    return paper.finish(figure, _caption(runs, metrics, "Bars", "Whiskers"), runs.all_notes())


def lines(
    runs: Runs, metrics: Sequence[Metric], x: str | None, labels: Labels, width_in: float
) -> PaperFigure:
    x = x or swept_number(runs) or next(iter(runs.varied()), None)
    if x is None or x not in runs.keys or x in ("method", "source"):
        swept = [key for key in runs.keys if key not in ("method", "source")]
        raise InputError(
            f"--x must be one of the swept keys: {', '.join(swept)}"
            if swept
            else "lines need the table of a sweep; for a comparison, use --kind bars"
        )
    column, values = runs.keys.index(x), _values(runs, x)
    numbers = _numbers(values)
    place_of = dict(zip(values, numbers or range(len(values)), strict=True))
    series: dict[Point, list[Point]] = {}
    for point in sorted(runs.points, key=lambda point: place_of[point[column]]):
        series.setdefault(point[:column] + point[column + 1 :], []).append(point)
    keys = [key for key in runs.varied() if key != x]
    styles = paper.line_styles(len(series))
    names = distinct(_names(runs, [points[0] for points in series.values()], keys, labels))
    figure, panels = paper.panels(len(metrics), width_in, paper.PANEL_HEIGHT_IN + 0.2)
    entries: dict[str, Artist] = {}
    for axes, metric in zip(panels, metrics, strict=True):
        for name, points, style in zip(names, series.values(), styles, strict=True):
            places = [place_of[point[column]] for point in points]
            means, margins = _estimates(runs, points, metric)
            (entries[name],) = axes.plot(places, means, label=name, **style)
            _band(axes, places, means, margins, style["color"])
        paper.label_y(axes, labels.metric(metric))
        axes.set_xlabel(paper.wrapped(labels.key(x), 2.4 * paper.LETTERS_PER_IN))
        if numbers:
            _number_axis(axes, sorted(numbers))
        else:
            letters = 2.6 * paper.LETTERS_PER_IN / len(values)
            ticks = [paper.wrapped(labels.of(value), letters) for value in values]
            axes.set_xticks(range(len(values)), ticks)
    if keys:
        paper.add_legend(figure, entries)
    return paper.finish(figure, _caption(runs, metrics, "Points", "Bands"), runs.all_notes())


def _band(
    axes: Axes,
    places: Sequence[float],
    means: NDArray[np.float64],
    margins: NDArray[np.float64],
    colour: str,
) -> None:
    axes.fill_between(places, means - margins, means + margins, color=colour, alpha=0.15, lw=0)
    if (alone := gaps.alone(margins)).any():
        at = np.asarray(places)[alone]
        axes.errorbar(at, means[alone], margins[alone], fmt="none", ecolor=colour, capsize=2)


def _number_axis(axes: Axes, numbers: Sequence[float]) -> None:
    """A log scale if it spreads the values more evenly. Each value has a tick, if there is room."""
    spread = np.array(numbers)
    if len(numbers) > 2 and 0 < _LOG_SPAN * numbers[0] <= numbers[-1]:
        logs = np.log(spread)
        if np.diff(logs).max() / np.ptp(logs) < np.diff(spread).max() / np.ptp(spread):
            axes.set_xscale("log")
            spread = logs
    letters = max(len(f"{number:,.10g}") for number in numbers)
    apart = (np.diff(spread) >= 0.027 * (letters + 1) * np.ptp(spread)).all()
    if len(numbers) <= _MOST_TICKS and apart:
        axes.set_xticks(numbers)
        axes.set_xticks([], minor=True)
    elif axes.get_xscale() == "linear":
        whole = all(number.is_integer() for number in numbers)
        axes.xaxis.set_major_locator(MaxNLocator(4 if letters > 6 else "auto", integer=whole))
    paper.plain_numbers(axes.xaxis)


def _estimates(
    runs: Runs, points: Sequence[Point], metric: Metric
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The means and the margins in the unit that is shown, with NaN for none."""
    values = [runs.value(point, metric) for point in points]
    both = metric.unit.scale * np.array([(it.mean, it.margin) for it in values], dtype=np.float64)
    return both[:, 0], both[:, 1]


def _names(runs: Runs, points: Sequence[Point], keys: Sequence[str], labels: Labels) -> list[str]:
    return [
        ", ".join(labels.value(key, point[runs.keys.index(key)]) for key in keys)
        for point in points
    ]


def _caption(runs: Runs, metrics: Sequence[Metric], marks: str, intervals: str) -> str:
    values = [runs.value(point, metric) for point in runs.points for metric in metrics]
    values = [value for value in values if value.mean is not None]
    # A recording's bound has no samples, since it is not found for each stretch.
    least, most = (pick(max(value.samples, 1) for value in values) for pick in (min, max))
    if most == 1:
        return f"{marks} are single runs, so they have no interval."
    over = f"{least if least == most else f'{least} to {most}'} {runs.over}"
    what = "those of the whole recording" if runs.over == "stretches" else "means"
    caption = f"{marks} are {what}. {intervals} are 95 % intervals over {over} (Student's t)."
    if any(value.margin is None for value in values):
        caption += " There is none for a single run, or for runs that were all the same."
    return caption


def _values(runs: Runs, key: str) -> list[str]:
    return list(dict.fromkeys(point[runs.keys.index(key)] for point in runs.points))


def _numbers(values: Sequence[str]) -> list[float] | None:
    try:
        numbers = list(map(float, values))
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) else None
