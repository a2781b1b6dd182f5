"""Who won a comparison, by how much, and whether that is clear. The terminal and the page share it.

A lead is clear if the 95 % interval of the paired differences leaves out 0.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from edgerig.analysis.metrics.catalogue import Metric
from edgerig.analysis.wording import first_of
from edgerig.experiments.differences import Contrast, Value, decimals_for, shown

# The first method's metric, paired with the second's.
Pairing = Callable[[Metric, str, str], Contrast]

_OTHER_WAY = {"higher": "lower", "lower": "higher"}
_NOT_CLEAR = {
    "tie": "tie",
    "unclear": "unclear",
    "no interval": "no interval",
    "no figure": "no paired runs",
}


@dataclass(frozen=True)
class Standing:
    place: int  # methods that tie share one
    method: str
    value: Value
    behind: Value | None  # the paired difference from the best, which has none
    clarity: str  # best, clear, or one of _NOT_CLEAR's values


class Verdict:
    """By the first of `metrics`. `ranking` has the methods in each place, best first."""

    def __init__(
        self, metrics: Sequence[Metric], ranking: Sequence[Sequence[str]], pair: Pairing
    ) -> None:
        self.metric, self._others, self._pair = metrics[0], metrics[1:], pair
        self.standings: list[Standing] = []
        for methods in ranking:
            place = len(self.standings) + 1
            for method in methods:
                found = pair(self.metric, method, ranking[0][0])
                clarity = _clarity(found) if self.standings else "best"
                self.standings.append(
                    Standing(place, method, found.value, found.difference, clarity)
                )
        self._decimals = decimals_for([each.value for each in self.standings], self.metric)

    @property
    def winner(self) -> str | None:
        """The method that is clearly ahead of every other, if there is one."""
        rest = self.standings[1:]
        clear = rest and all(each.clarity == "clear" for each in rest)
        return self.standings[0].method if clear else None

    @property
    def headline(self) -> str:
        return f"{self.winner} wins" if self.winner else "No clear winner"

    @property
    def text(self) -> str:
        return " ".join(self._sentences())

    @property
    def summary(self) -> dict[str, Any]:
        """`lead` is how much better the best mean is than the next, in the metric's JSON unit."""
        best, second = [*self.standings, None, None][:2]
        lead = self._lead(second) if second else Value(None, None, 0)
        return {
            "winner": self.winner,
            "best": best and best.method,
            "runner_up": second and second.method,
            **dict(zip(("lead", "lead_low", "lead_high"), (lead.mean, *lead.ends), strict=True)),
            "text": f"{self.headline}. {self.text}",
        }

    def rows(self) -> Iterator[tuple[str, str, str, str, str]]:
        """Place, method, mean, difference from the best, and whether that is clear."""
        for each in self.standings:
            mean = shown(each.value, self.metric, self._decimals)
            behind = shown(each.behind, self.metric, self._decimals, "+")
            yield str(each.place), each.method, mean, behind, each.clarity

    def _sentences(self) -> Iterator[str]:
        metric = self.metric
        if len(self.standings) < 2:
            yield f"Fewer than two methods have a value for “{metric.label}”."
            return
        best, second, *_ = self.standings
        mean = f"{shown(best.value, metric, self._decimals)} {metric.unit.shown}".strip()
        if second.place == 1:
            tied = first_of([each.method for each in self.standings if each.place == 1])
            yield f"By “{metric.label}”, these share the best mean, {mean}: {tied}."
        else:
            yield f"By “{metric.label}”, {best.method} has the best mean, {mean}."
            yield from self._on_lead(second)
        if self.winner:
            yield from self._on_costs(best.method, second.method)
            return
        close = [each.method for each in self.standings[2:] if each.clarity == "unclear"]
        it = "The first of them" if second.place == 1 else "It"
        if close:
            yield f"{it} is not clearly ahead of {first_of(close)}."
            it = "It"
        if beaten := [each.method for each in self.standings if each.clarity == "clear"]:
            yield f"{it} is clearly ahead of {first_of(beaten)}."

    def _on_lead(self, second: Standing) -> Iterator[str]:
        lead, unit = self._lead(second), self.metric.unit.of_difference
        if lead.mean is None:
            yield f"No run of it can be paired with one of {second.method}."
            return
        size = f"{shown(lead, self.metric, self._decimals)} {unit}".strip()
        leads = f"It leads {second.method} by {size}"
        if second.clarity == "clear":
            yield f"{leads}, and that is clear: the interval leaves out 0."
        elif lead.margin is None and lead.samples > 1:
            yield f"{leads} every time, but the inputs never changed, so there is no interval."
        elif lead.margin is None:
            yield f"{leads}, but with no interval that may be chance."
        else:
            yield f"{leads}, but that is not clear."

    def _on_costs(self, best: str, second: str) -> Iterator[str]:
        worse = [
            f"“{metric.label}”"
            for metric in self._others
            if _clarity(self._pair(metric, best, second)) == "clear"
        ]
        if worse:
            yield f"But it is clearly worse than {second} by {', '.join(worse)}."

    def _lead(self, other: Standing) -> Value:
        gap = other.behind
        assert gap is not None
        sign = -1 if self.metric.better == "higher" else 1
        return Value(gap.mean and sign * gap.mean, gap.margin, gap.samples)


def _clarity(found: Contrast) -> str:
    """Whether the method is clearly worse than the one that it was paired with."""
    if found.verdict == _OTHER_WAY.get(found.metric.better or ""):
        return "clear"
    return _NOT_CLEAR.get(found.verdict, "unclear")
