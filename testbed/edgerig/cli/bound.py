"""`edgerig bound`: the most deadlines that any schedule could have met."""

from collections.abc import Iterator, Mapping
from typing import Any

import typer

from edgerig.cli import options
from edgerig.cli.progress import progress_bars
from edgerig.cli.terminal import AsJson, print_result

app = typer.Typer()

_RESOURCES = {
    "airtime": "airtime",
    "energy": "device energy",
    "cores": "device computing",
    "fog": "fog computing",
    "cloud": "cloud computing",
}


@app.command(epilog="Example: edgerig bound runs/first.db")
def bound(recording: options.RecordingFile, as_json: AsJson = False) -> None:
    """Find the most deadlines that any schedule could have met in a run's world."""
    from edgerig.analysis.bound import result

    with progress_bars() as progress:
        found = result.bound(recording, progress=progress)
    print_result(as_json, found, "\n".join(_lines(found)))


def _lines(found: Mapping[str, Any]) -> Iterator[str]:
    if not (due := found["due_tasks"]):
        yield "No task fell due in this run, so there is no bound."
        return
    for label, name, tasks in ("Deadlines met", "ratio", "met"), ("Bound", "bound", "bound"):
        share, count = found[f"deadline_met_{name}"], found[f"{tasks}_tasks"]
        yield f"{label:<15}{100 * share:5.1f} %  ({count:,} of {due:,} tasks)"
    yield f"{'Gap':<15}{100 * found['deadline_met_gap']:5.1f} points, for {found['policy']}"
    yield "No schedule beats the bound, even knowing the future. The best one may be below it."
    if impossible := found["impossible_tasks"]:
        yield f"{impossible:,} tasks could not be in time even alone, or their device was down."
    for name, points in sorted(found["points_per_percent"].items(), key=lambda each: -each[1]):
        if points >= 0.005:
            yield f"1 % more {_RESOURCES[name]} would raise the bound by about {points:.2f} points."
    yield from found["assumptions"]
