"""`edgerig run`: an emulated testbed, and `summary`: its metrics again."""

import sys
from contextlib import redirect_stdout
from enum import StrEnum
from typing import Annotated

import typer

from edgerig.cli import options
from edgerig.cli.access import Access
from edgerig.cli.terminal import AsJson, Assignments, Force, print_json
from edgerig.running.processes.garbage_collector import lasting_imports

app = typer.Typer()


class Clock(StrEnum):
    WALL = "wall"
    VIRTUAL = "virtual"


@app.command(epilog="Example: edgerig run --data data.txt.gz --devices 52 --policy exact")
def run(
    file: options.ScenarioFile = None,
    data: options.Data = None,
    devices: options.Devices = None,
    frames: options.Frames = None,
    seed: options.Seed = None,
    clock: Annotated[
        Clock, typer.Option(case_sensitive=False, help="virtual is fast and repeats exactly.")
    ] = Clock.WALL,
    policy: options.PolicyName = None,
    dispatcher: options.DispatcherName = None,
    broker: Annotated[
        str | None,
        typer.Option(
            metavar="URL|mosquitto",
            help="Your broker, or mosquitto to start a private one. [default: the "
            "embedded one; with a lab's real boards, the lab's]",
        ),
    ] = None,
    password_file: options.PasswordFile = None,
    ca_file: options.CaFile = None,
    allow_plain: options.AllowPlain = False,
    rig: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="[default: lab; on your broker, a new name each run]"),
    ] = None,
    assignments: Assignments = None,
    out: options.Out = None,
    expect: options.Expect = None,
    dashboard: options.Dashboard = False,
    dashboard_port: options.DashboardPort = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run the whole testbed: a broker, the gateway, emulated devices and workers."""
    with lasting_imports():
        from edgerig.cli.progress import ProgressBars
        from edgerig.cli.run_output import RunOutput
        from edgerig.running.clocks import choose_broker, run_testbed
        from edgerig.running.prepared import new_run
        from edgerig.scenario.loading import load_scenario
        from edgerig.scenario.named_files import input_files

    output = RunOutput(as_json, expect, dashboard, dashboard_port)
    named = {"workload.data": data, "devices": devices, "frames": frames, "seed": seed}
    keys = options.keys_from(assignments, named | {"policy": policy, "dispatcher": dispatcher})
    scenario = load_scenario(file, keys)
    access = Access(broker, password_file, ca_file, allow_plain, rig)
    in_lab = clock == Clock.WALL and access.joins_lab(file, scenario)
    if in_lab:
        address, rig = access.resolve(file, "gateway", scenario)
        where = choose_broker(scenario, clock, address, rig)
    else:
        named_broker = options.broker_or_kind(broker, password_file, ca_file, allow_plain)
        where = choose_broker(scenario, clock, named_broker, rig)
    inputs = input_files(file, scenario) + access.files(file)
    with redirect_stdout(sys.stderr), new_run(scenario, keys, out, force, inputs) as prepared:
        if in_lab:
            access.check_deployed(file, scenario, prepared.fleet)
        with output.showing(prepared):
            run_testbed(prepared, where, rig, ProgressBars())


@app.command(epilog="Example: edgerig summary runs/first.db --json")
def summary(
    recording: options.RecordingFile,
    all_devices: Annotated[bool, typer.Option("--all", help="List every device.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a recording's metrics, for the whole run and for each device."""
    from edgerig.analysis.results import load
    from edgerig.cli.summary_text import show_devices, show_summary

    metrics = load(recording).summary
    if as_json:
        print_json(metrics)
    else:
        show_summary(metrics)
        show_devices(metrics, all_devices)
