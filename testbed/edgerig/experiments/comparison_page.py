"""What a comparison's page shows: the verdict, the ranking, and then each metric."""

import pandas as pd

from edgerig.analysis.metrics.catalogue import Metric
from edgerig.experiments.comparison import Comparison
from edgerig.experiments.differences import Value
from edgerig.experiments.document import Chart, Document, Series
from edgerig.experiments.metrics import value_in

_NAME_LENGTH = 20  # characters beside a chart: more would leave no room for it on a phone


def comparison_page(comparison: Comparison) -> Document:
    verdict = comparison.verdict
    ranked = [each.method for each in verdict.standings]
    order = [*ranked, *(method for method in comparison.trials if method not in ranked)]
    short = dict(zip(order, _short(order), strict=True))
    others = [method for method in order if method != comparison.baseline]
    means, gaps = {"Method": order}, {"Method": [short[method] for method in others]}
    for metric in comparison.metrics:
        texts = {method: cells for method, *cells in comparison.texts(metric)}
        means[metric.heading] = [texts[method][0] for method in order]
        gaps[_in_unit(metric.label, metric)] = [
            f"{texts[method][1]} ({texts[method][2]})" for method in others
        ]
    behind = _in_unit("Difference from the best", verdict.metric)
    columns = ["Method", verdict.metric.heading, behind, "Is it clear?"]
    ranking = [(f"{place}. {method}", *cells) for place, method, *cells in verdict.rows()]
    sections: dict[str, pd.DataFrame | list[Chart]] = {
        "Ranking": pd.DataFrame(ranking, columns=columns),
        "Means": pd.DataFrame(means),
        f"Differences from {short[comparison.baseline]}": pd.DataFrame(gaps),
        "Charts": [chart for m in comparison.metrics for chart in _charts(comparison, m, order)],
    }
    introduction = f"{verdict.text} {comparison.title}. {comparison.legend}"
    return Document(verdict.headline, introduction, sections, comparison.notes)


def _in_unit(text: str, metric: Metric) -> str:
    """The heading of a difference."""
    return f"{text} ({metric.unit.of_difference})" if metric.unit.shown else text


def _charts(comparison: Comparison, metric: Metric, order: list[str]) -> list[Chart]:
    """The means, beside the paired differences."""
    contrasts = sorted(comparison.of(metric), key=lambda each: order.index(each.method))
    means = [_intervals([each.value for each in contrasts], metric)]
    # A stretch's total is a part of the run's, so it has no place on the same axis.
    if not (metric.total and comparison.over == "stretches"):
        dots = [
            (value * metric.unit.scale, place + 0.2)
            for place, method in enumerate(order)
            for sample in comparison.trials[method].samples
            if (value := value_in(sample, metric)) is not None
        ]
        xs, ys = [x for x, _ in dots], [y for _, y in dots]
        means.append(Series(f"single {comparison.over}", xs, ys, "dots"))
    # A line brings 0 into view. Plotly's range "to zero" would cut an interval that just passes 0.
    zero = Series("no difference", [0, 0], [-1, len(order)], "dashed")
    gaps = [_intervals([each.difference for each in contrasts], metric), zero]
    names, unit = _short(order), metric.unit
    paired = f"{metric.label}: paired differences from {names[order.index(comparison.baseline)]}"
    return [
        Chart(f"{metric.label}: means", unit.shown, "", means, y_names=names),
        Chart(paired, unit.of_difference, "", gaps, y_names=names),
    ]


def _short(names: list[str]) -> list[str]:
    """Long names lose their middle. If two then look alike, each gets its row in the tables."""
    half = _NAME_LENGTH // 2
    short = [n if len(n) <= _NAME_LENGTH else f"{n[:half]}…{n[1 - half :]}" for n in names]
    if len(set(short)) == len(short):
        return short
    return [f"{row}. {name}" for row, name in enumerate(short, 1)]


def _intervals(values: list[Value | None], metric: Metric) -> Series:
    scale = metric.unit.scale
    means = [value.mean and value.mean * scale if value else None for value in values]
    margins = [value.margin and value.margin * scale if value else None for value in values]
    name = "mean, with its 95 % interval" if any(margins) else "mean"
    return Series(name, means, range(len(values)), "points", x_margins=margins)
