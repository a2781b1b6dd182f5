"""A finished comparison: its table, its runs, and what a reader must know about them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import pandas as pd

from edgerig.analysis.metrics.catalogue import Metric
from edgerig.analysis.metrics.slow_methods import slow_method_notes
from edgerig.experiments.differences import (
    Contrast,
    Trials,
    contrast,
    decimals_for,
    in_one_world,
    shown,
)
from edgerig.experiments.metrics import Row, unheard_note
from edgerig.experiments.sheets import tidy
from edgerig.experiments.verdict import Verdict

Over = Literal["seeds", "blocks", "stretches"]

_ONE = {"seeds": "seed", "blocks": "block", "stretches": "stretch"}
_SLACK_RATIO = 0.05  # of frames in which a resource was short, under which it was no limit


@dataclass(repr=False)
class Comparison:
    """`table` and `runs` are DataFrames, and `summary` is what `compare --json` prints."""

    title: str
    over: Over  # what the intervals are over
    names: Sequence[int]  # each seed or block, or the first frame of each stretch
    trials: Mapping[str, Trials]  # by method, the baseline first
    metrics: Sequence[Metric]
    remarks: Sequence[str] = ()
    details: Mapping[str, object] = field(default_factory=dict)
    out: Path | None = None

    @property
    def baseline(self) -> str:
        return next(iter(self.trials))

    @cached_property
    def contrasts(self) -> list[Contrast]:
        baseline = self.trials[self.baseline]
        return [
            contrast(method, metric, trials, baseline, self._one_world)
            for metric in self.metrics
            for method, trials in self.trials.items()
        ]

    def of(self, metric: Metric) -> list[Contrast]:
        return [each for each in self.contrasts if each.metric == metric]

    def texts(self, metric: Metric) -> Iterator[tuple[str, str, str, str]]:
        """Each method, its mean, its difference and the verdict, as people read them."""
        decimals = decimals_for([each.value for each in self.of(metric)], metric)
        for each in self.of(metric):
            difference = shown(each.difference, metric, decimals, "+")
            yield each.method, shown(each.value, metric, decimals), difference, each.verdict

    @property
    def ranking(self) -> list[list[str]]:
        """By the mean of the first metric, best first. Methods that tie share a place."""
        metric, places = self.metrics[0], dict[float, list[str]]()
        for each in self.of(metric):
            if each.value.mean is not None:
                places.setdefault(float(f"{each.value.mean:.12g}"), []).append(each.method)
        return [places[mean] for mean in sorted(places, reverse=metric.better == "higher")]

    @cached_property
    def verdict(self) -> Verdict:
        """Who won by the first metric: see its `winner` and `text`."""

        def pair(metric: Metric, method: str, other: str) -> Contrast:
            trials = self.trials
            return contrast(method, metric, trials[method], trials[other], self._one_world)

        return Verdict(self.metrics, self.ranking, pair)

    @property
    def same_inputs(self) -> bool:
        by_sample = zip(*(trials.samples for trials in self.trials.values()), strict=True)
        return all(len({run["workload_digest"] for run in runs}) == 1 for runs in by_sample)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows())

    @property
    def runs(self) -> pd.DataFrame:
        name = "first_frame" if self.over == "stretches" else _ONE[self.over]
        return tidy(
            ({"method": method, name: number}, sample)
            for method, trials in self.trials.items()
            for number, sample in zip(self.names, trials.samples, strict=True)
        )

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "methods": list(self.trials),
            "baseline": self.baseline,
            "intervals_over": self.over,
            self.over: list(self.names),
            "same_inputs": self.same_inputs,
            "ranked_by": self.metrics[0].key,
            "ranking": self.ranking,
            "verdict": self.verdict.summary,
            "table": self._rows(),
            "notes": self.notes,
            **self.details,
            "out": self.out and str(self.out),
        }

    @property
    def legend(self) -> str:
        if len(self.names) < 2:
            return f"One {_ONE[self.over]} gives no interval, so any difference may be chance."
        return (
            f"± is a 95 % interval over {len(self.names)} {self.over} (Student's t), and "
            f"differences are paired by {_ONE[self.over]}."
        )

    @property
    def notes(self) -> list[str]:
        found = self._on_ties(), self._on_samples(), self._on_decisions()
        return list(chain(self.remarks, unheard_note(self._all_runs()), *found))

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.trials)}: {self.title}>"

    @cached_property
    def _one_world(self) -> bool:
        return in_one_world(self.trials[self.baseline].samples)

    def _rows(self) -> list[dict[str, Any]]:
        rows = []
        for each in self.contrasts:
            gap = each.difference
            (low, high), (least, most) = each.value.ends, gap.ends if gap else (None, None)
            rows.append(
                {"figure": each.metric.key, "method": each.method}
                | {"mean": each.value.mean, "low": low, "high": high, "baseline": self.baseline}
                | {"difference": gap and gap.mean, "difference_low": least, "difference_high": most}
                | {"verdict": each.verdict, "samples": (gap or each.value).samples}
            )
        return rows

    def _on_ties(self) -> Iterator[str]:
        for method in list(self.trials)[1:]:
            verdicts = {each.verdict for each in self.contrasts if each.method == method}
            verdicts.discard("no figure")
            if verdicts == {"tie"}:
                yield f"{method} ties with {self.baseline}: every metric is the same."
            elif verdicts and verdicts <= {"tie", "unclear"}:
                yield f"{method} cannot be told from {self.baseline} by any of these metrics."
        runs = self._all_runs()
        parked = fmean(run["fog.parked_share"] or 0 for run in runs)
        if parked > _SLACK_RATIO and len({run["dispatcher"] for run in runs}) > 1:
            yield (
                f"Fog workers were parked {parked:.0%} of the time, which narrows a dispatcher's "
                "choice; --set forecast.method=none keeps them all awake."
            )
        if any(each.verdict in ("higher", "lower") for each in self.of(self.metrics[0])):
            return  # something else is scarce, such as the workers
        for resource in ("airtime", "energy"):
            shares = [run.get(f"limits.{resource}_short_ratio") for run in runs]
            if all(share is not None and share < _SLACK_RATIO for share in shares):
                yield f"The fleet was hardly ever short of {resource}, so policies may well tie."

    def _on_samples(self) -> Iterator[str]:
        count = len(self.names)
        if all(run["deadline_met_ratio"] is None for run in self._all_runs()):
            yield "No task fell due, so no deadline was met or missed. Run more frames."
        if self._one_world and count > 1:
            chance = "timing and chance" if self.over == "blocks" else "the methods' own chance"
            yield (
                f"All {count} {self.over} met the same inputs, so the intervals cover {chance}, "
                "but not other inputs. A value that was the same every time has no interval."
            )
        for each in self.contrasts:
            if 0 < each.value.samples < count:
                yield (
                    f"{each.method} has {each.metric.key} in only {each.value.samples} of "
                    f"{count} {self.over}."
                )
        if timed := [metric.key for metric in self.metrics if metric.real_time]:
            yield f"Real computing times ({', '.join(timed)}) vary with the machine and its load."

    def _on_decisions(self) -> Iterator[str]:
        ungranted = []  # for each method that was never late, so the link or a fault was the cause
        for method, trials in self.trials.items():
            runs = [trials.whole] if trials.whole else trials.samples
            frames, late, missed = (
                sum(run[key] for run in runs) for key in ("frames", "late_frames", "missed_grants")
            )
            if late:
                yield (
                    f"{method} was late in {late} of {frames} frames, and {missed} times a device "
                    "had no grant and stayed local. Its metrics include those frames."
                )
            else:
                ungranted.append(missed)
            yield from slow_method_notes(method, runs)
        if any(ungranted):
            least, most = min(ungranted), max(ungranted)
            times = f"{least:,} to " * (least < most) + f"{most:,}"
            method = (
                "method" if len(ungranted) == len(self.trials) else "method that was never late"
            )
            yield (
                f"Over all runs of each {method}, a device missed its grant {times} "
                f"time{'s' * (most > 1)} and stayed local. The metrics include those frames."
            )

    def _all_runs(self) -> list[Row]:
        return [sample for trials in self.trials.values() for sample in trials.samples]
