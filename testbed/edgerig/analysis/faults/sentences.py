"""A fault's times and cost in plain words."""

import math
from collections.abc import Callable, Iterator

from edgerig.analysis.faults.costs import FaultCost, Period, Periods
from edgerig.analysis.faults.spans import FaultSpan, some_of
from edgerig.analysis.metrics.units import MS, PERCENT
from edgerig.analysis.wording import first_of


def when(span: FaultSpan, frame_s: float, live: bool = False) -> str:
    began = f"from {_time(span.start_s)} (frame {int(span.start_s / frame_s + 1e-9):,})"
    if span.ended:
        return f"{began} to {_time(span.end_s)}"
    return f"{began} {'until now' if live else 'to the last frame'}"


def whose_tasks(cost: FaultCost) -> str:
    if cost.span.on_devices_only:
        return some_of(cost.span.devices)
    return f"all but {some_of(cost.left_out)}" if cost.left_out else "all devices"


def story(cost: FaultCost, frame_s: float, live: bool = False) -> str:
    """Other faults are named by their places in the list of spans, from 1."""
    return " ".join(_sentences(cost, frame_s, live))


def _time(run_s: float) -> str:
    return f"{round(run_s, 2):,.10g} s"


def _sentences(cost: FaultCost, frame_s: float, live: bool) -> Iterator[str]:
    span, figures = cost.span, cost.judged
    yield f"{span.label}, {when(span, frame_s, live)}."
    if not span.staged:
        yield "It was not staged."
    if span.noticed_s is not None:
        yield f"The gateway noticed at {_time(round(span.noticed_s, 1))}."
    if not figures.during.due:
        yield f"No recorded task of {whose_tasks(cost)} arrived in that time and fell due."
    else:
        met = _course(figures, lambda period: period.deadline_met_ratio, PERCENT.text)
        yield f"Deadlines met, for the tasks of {whose_tasks(cost)}: {met}."
    if figures.during.response_ms_mean is not None:
        yield f"Mean response: {_course(figures, lambda each: each.response_ms_mean, MS.text)}."
    others = [str(place + 1) for place in cost.overlaps]
    together = f"Together with fault{'s' * (len(others) > 1)} {first_of(others, 4)}, it"
    subject = together if cost.overlaps else "It"
    if cost.extra_missed is None:
        if figures.during.due and not figures.calm.due:
            yield f"{figures.during.missed:,} of those tasks missed, with no calm time to compare."
        else:
            yield "Its cost is not known."
    elif (extra := round(cost.extra_missed)) > 0 and _is_clear(cost.exposed, figures):
        yield f"{subject} cost about {extra:,} missed deadline{'s' * (extra > 1)}."
    else:
        yield f"{subject} brought no clear rise in missed deadlines."


def _is_clear(exposed: Period, figures: Periods) -> bool:
    """An early fault has too few tasks before it to tell, so those after it count too."""
    calm, before, after = figures.calm, figures.before, figures.after
    return _beyond_chance(exposed, calm.due, calm.missed) or (
        before.due < exposed.due
        and _beyond_chance(exposed, before.due + after.due, before.missed + after.missed)
    )


def _beyond_chance(exposed: Period, calm_due: int, calm_missed: int) -> bool:
    """By two standard errors of the extra misses, if every task missed by the same chance."""
    tasks = exposed.due
    extra = round(exposed.missed - tasks * calm_missed / calm_due)
    rate = (exposed.missed + calm_missed) / (tasks + calm_due)
    return extra > 2 * math.sqrt(tasks * rate * (1 - rate) * (1 + tasks / calm_due))


def _course(
    figures: Periods, value: Callable[[Period], float | None], text: Callable[[float], str]
) -> str:
    values = {name: value(period) for name, period in vars(figures).items()}
    return ", ".join(f"{text(each)} {name}" for name, each in values.items() if each is not None)
