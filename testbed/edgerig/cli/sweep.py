"""`edgerig sweep`: a grid of scenarios times seeds."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from edgerig.cli import options
from edgerig.cli.progress import progress_bars
from edgerig.cli.terminal import AsJson, Assignments, Force, out, print_json
from edgerig_protocol.errors import RunError

if TYPE_CHECKING:
    import pandas as pd

    from edgerig.experiments.sweeping import Sweep

app = typer.Typer()

HEADING_WIDTH = 13
SHOWN_POINTS = 40


@app.command(epilog="Example: edgerig sweep --grid devices=12,24 --policy irao,exact --out s.csv")
def sweep(
    file: options.ScenarioFile = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=V,V", help="A scenario key and its values. May be repeated."),
    ] = None,
    policies: options.Policies = None,
    dispatchers: options.Dispatchers = None,
    seeds: Annotated[str, typer.Option(metavar="N", help=options.SEEDS_HELP)] = "5",
    bound: Annotated[
        bool, typer.Option("--bound", help="Add the bound on deadlines met, and each gap to it.")
    ] = False,
    data: options.Data = None,
    devices: options.Devices = None,
    frames: options.Frames = None,
    seed: options.FirstSeed = None,
    assignments: Assignments = None,
    jobs: options.Jobs = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Your Dask scheduler. [default: this machine's cores]"
        ),
    ] = None,
    table: Annotated[
        Path | None, typer.Option("--out", metavar="TABLE.csv", help="[default: under runs/]")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run every combination of some keys' values with every seed, on the virtual clock.

    After an interruption, the same command goes on where it stopped.
    """
    from edgerig.experiments import sweeping
    from edgerig.experiments.grid import parse_axes

    words = [f"policy={names}" for names in policies or []]
    words += [f"dispatcher={names}" for names in dispatchers or []]
    with progress_bars("The same command goes on from the finished cells.") as progress:
        result = sweeping.sweep(
            file,
            grid=parse_axes([*(grid or []), *words]),
            seeds=seeds,
            bound=bound,
            data=data,
            devices=devices,
            frames=frames,
            set=options.keys_from(assignments, {"seed": seed}),
            jobs=jobs,
            scheduler=scheduler,
            out=table or "runs",
            force=force,
            progress=progress,
        )
    assert result.out
    timings = sweeping.timings_path(result.out)
    if as_json:
        counts = {"cells": len(result.table), "resumed": result.resumed, "fixed": result.fixed}
        rows = {"failed": _records(result.failed), "table": _records(result.table)}
        files = {"out": str(result.out), "timings": str(timings)}
        figure = {"figure": result.figure and str(result.figure)}
        print_json(counts | files | figure | {"notes": result.notes} | rows)
    else:
        _show(result, bound)
        out.print(f"\nEvery cell: {result.out}\nReal computing times: {timings}", soft_wrap=True)
        if result.figure:
            out.print(f"A figure for a paper: {result.figure}", soft_wrap=True)
    if failed := len(result.failed):
        raise RunError(
            f"{failed:,} of {len(result.table):,} cells failed, and the table's error column says "
            "why; the same command tries them again"
        )


def _records(table: "pd.DataFrame") -> Any:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _show(result: "Sweep", bound: bool) -> None:
    from edgerig.experiments.derived import described
    from edgerig.experiments.differences import decimals_for, mean_of, shown
    from edgerig.experiments.metrics import default_metrics, metrics_named

    points: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for row in _records(result.table):
        runs = points.setdefault(tuple(str(row[key]) for key in result.keys), [])
        runs += [row] * (row["status"] != "failed")
    with_bound = "deadline_met_ratio", "deadline_met_bound", "deadline_met_gap"
    metrics = metrics_named(with_bound if bound else default_metrics(result.keys)[:3])
    first = dict(list(points.items())[:SHOWN_POINTS])
    columns = [[str(len(runs)) for runs in first.values()]]
    for metric in metrics:
        values = [mean_of(metric, runs) for runs in first.values()]
        columns.append([shown(value, metric, decimals_for(values, metric)) for value in values])
    table = Table(box=None, pad_edge=False, header_style="bold")
    for key in result.keys:
        table.add_column(key, overflow="fold")
    for heading in ("Seeds", *(metric.heading for metric in metrics)):
        table.add_column(fill(heading, HEADING_WIDTH), justify="right", no_wrap=True)
    for point, *cells in zip(first, *columns, strict=True):
        table.add_row(*point, *cells)
    out.print(table)
    if len(points) > len(first):
        out.print(f"and {len(points) - len(first):,} more points.")
    if result.fixed:
        out.print(f"Fixed at the base scenario's values: {described(result.fixed)}.")
    out.print("All modelled. ± is a 95 % interval over seeds, where they gave different runs.")
    for note in result.notes:
        out.print(f"! {note}", style="yellow")
