"""`edgerig compare`: methods side by side, on the virtual clock or on a live fleet."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from edgerig.cli import options
from edgerig.cli.access import Access
from edgerig.cli.progress import progress_bars
from edgerig.cli.terminal import AsJson, Assignments, Force, out, print_json
from edgerig_protocol.errors import InputError

if TYPE_CHECKING:
    from edgerig.experiments.comparison import Comparison

app = typer.Typer()

_BLOCKS, _WARM_UP, _WAIT_S = 5, 10, 600.0


@app.command(epilog="Example: edgerig compare --policy irao,exact,all-local --seeds 10 --out first")
def compare(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[SCENARIO.toml|RUN.db]", help="On a recording, compare what-ifs."),
    ] = None,
    policies: options.Policies = None,
    dispatchers: options.Dispatchers = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="METHOD", help="[default: the first one named]")
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="N", help=f"{options.SEEDS_HELP} [default: 10]")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--figure", metavar="KEY,KEY", help="Metrics to show; the first one ranks."),
    ] = None,
    bound: Annotated[
        bool, typer.Option("--bound", help="Add the bound on deadlines met, and each gap to it.")
    ] = False,
    data: options.Data = None,
    devices: options.Devices = None,
    frames: options.Frames = None,
    seed: options.FirstSeed = None,
    assignments: Assignments = None,
    jobs: options.Jobs = None,
    lab: Annotated[
        bool, typer.Option("--lab", help="Take turns on a live fleet that was started with --stay.")
    ] = False,
    blocks: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=10_000, help=f"--lab: turns for each. [default: {_BLOCKS}]"
        ),
    ] = None,
    warm_up: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help=f"--lab: frames to discard in a turn. [default: {_WARM_UP}]"
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="--lab: to wait for. [default: the scenario's]"),
    ] = None,
    wait_s: Annotated[
        float | None,
        typer.Option(
            min=1, max=1e6, help=f"--lab: for the fleet, before a turn. [default: {_WAIT_S:g}]"
        ),
    ] = None,
    broker: options.BrokerUrlOrLab = None,
    password_file: options.PasswordFile = None,
    ca_file: options.CaFile = None,
    allow_plain: options.AllowPlain = False,
    rig: options.Rig = None,
    folder: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="For tables and figures. [default: under runs/]"),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Compare policies or dispatchers on the same inputs: paired differences, 95 % intervals."""
    from edgerig.experiments import comparing
    from edgerig.pages.writer import write_document
    from edgerig.running.prepared import fresh_name
    from edgerig.scenario.loading import load_scenario

    named = {"workload.data": data, "devices": devices, "frames": frames, "seed": seed}
    keys = options.keys_from(assignments, named)
    if lab:
        from edgerig.experiments.bounds import needs_bound
        from edgerig.experiments.lab import LabPlan, compare_in_lab
        from edgerig.experiments.methods import methods_of
        from edgerig.world.fleet import build_fleet

        _refuse({"--seeds": seeds, "--jobs": jobs}, "is not for --lab, which repeats in --blocks")
        if file and comparing.is_recording(file):
            raise InputError(f"--lab runs a scenario, and {file} is a recording; leave one out")
        scenario = load_scenario(file, keys)
        methods = methods_of(policies, dispatchers, scenario.model_dump(), baseline)
        chosen = comparing.metrics_for(methods, metrics, bound)
        if needs_bound(chosen):
            raise InputError("a live fleet's world is not known, so --lab can give no bound")
        access = Access(broker, password_file, ca_file, allow_plain, rig)
        lengths = blocks or _BLOCKS, _WARM_UP if warm_up is None else warm_up
        address, rig = access.resolve(file, "gateway")
        access.check_deployed(file, scenario, build_fleet(scenario))
        plan = LabPlan(scenario, methods, *lengths, address, rig, workers, wait_s or _WAIT_S)
        with progress_bars("The same command goes on from this turn.") as progress:
            comparison = compare_in_lab(plan, chosen, folder, force, progress, write_document)
    else:
        _refuse(
            {"--blocks": blocks, "--warm-up": warm_up, "--workers": workers, "--wait-s": wait_s}
            | {"--broker": broker, "--password-file": password_file, "--ca-file": ca_file}
            | {"--rig": rig, "--allow-plain": allow_plain or None},
            "needs --lab; without it, compare uses the virtual clock",
        )
        chosen_by_user = policies, dispatchers, baseline, seeds, metrics, bound
        folder = folder or Path("runs", f"compare-{fresh_name()}")
        with progress_bars("Nothing was written.") as progress:
            planned = comparing.plan_comparison(file, keys, *chosen_by_user)
            comparison = planned.run(jobs, folder, force, progress, write_document)
    if as_json:
        print_json(comparison.summary)
    else:
        _show(comparison)


def _refuse(given: dict[str, object], reason: str) -> None:
    for option, value in given.items():
        if value is not None:
            raise InputError(f"{option} {reason}")


def _show(comparison: "Comparison") -> None:
    from edgerig.experiments.outputs import FILES

    out.print(comparison.title, style="bold", soft_wrap=True)
    table = Table(box=None, pad_edge=False, header_style="bold")
    table.add_column(overflow="fold")
    table.add_column("Mean", justify="right", no_wrap=True)
    table.add_column("Difference", justify="right", no_wrap=True)
    table.add_column(no_wrap=True)
    for metric in comparison.metrics:
        points = "points" * (metric.unit.shown == "%")
        table.add_row(metric.heading, "", points, style="bold")
        for method, *cells in comparison.texts(metric):
            table.add_row(f"  {method}", *cells)
    out.print(table, "", comparison.legend, sep="\n")
    if any(each.verdict == "unclear" for each in comparison.contrasts):
        out.print("Where it says unclear, the interval includes 0.")
    for note in comparison.notes:
        out.print(f"! {note}", style="yellow")
    out.print(f"\n{comparison.verdict.headline}.", style="bold")
    out.print(comparison.verdict.text)
    if places := [" = ".join(place) for place in comparison.ranking]:
        out.print(f"Best first: {', '.join(places)}.")
    out.print(f"\nIn {comparison.out}: {', '.join(FILES)}", soft_wrap=True)
