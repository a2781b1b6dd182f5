"""`edgerig.bound`: a run's deadlines met, beside the most that any schedule could have met."""

import os
from typing import Any

from edgerig.analysis.bound.members import Members
from edgerig.analysis.bound.model import RESOURCES, Optimum, most_met
from edgerig.analysis.bound.recorded import RecordedWorld
from edgerig.analysis.metrics.devices import ratio
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.progress import Progress, silent
from edgerig_recording.queries import bound as queries
from edgerig_recording.reader import Reader


def bound(recording: str | os.PathLike[str], *, progress: Progress = silent) -> dict[str, Any]:
    """The most deadlines that any schedule could have met in a recording's world.

    It returns what `edgerig bound --json` prints, with `deadline_met_bound` beside
    `deadline_met_ratio`. A recording of real boards raises `InputError`.
    """
    with Reader(recording) as reader:
        return bound_of(reader, progress)


def bound_of(reader: Reader, progress: Progress = silent) -> dict[str, Any]:
    if not reader.frames:
        raise InputError(f"{reader.path} has no complete frame, so there is nothing to bound")
    members, (due, met) = Members(reader), queries.due_and_met(reader)
    best, modelled = Optimum(0, 0, dict.fromkeys(RESOURCES, 0.0)), 0
    if due and members.devices:
        world = RecordedWorld(reader, members).build()
        best, modelled = most_met(world, progress), len(world.tasks.device)
    if met > best.met:
        raise RunError(
            f"{reader.path} met {met:,} deadlines, and its scenario allows {best.met:,} at most; "
            "its members were not the emulated ones of that scenario, or their clocks were wrong"
        )
    gains = {name: round(worth / max(due, 1), 4) for name, worth in best.worth.items()}
    return {
        "recording": str(reader.path),
        "policy": reader.meta["gateway"]["policy"],
        "frames": reader.frames,
        "deadline_met_ratio": ratio(met, due),
        "deadline_met_bound": ratio(best.met, due),
        "deadline_met_gap": ratio(best.met - met, due),
        "due_tasks": due,
        "met_tasks": met,
        "bound_tasks": best.met,
        "impossible_tasks": best.impossible + due - modelled,
        "limited_by": max(gains, key=gains.__getitem__) if any(gains.values()) else None,
        "points_per_percent": gains,
        "assumptions": members.assumptions,
    }
