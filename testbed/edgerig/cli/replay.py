"""`edgerig replay`: check a recording, ask what if, or play its devices to a live gateway."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from edgerig.cli import options
from edgerig.cli.terminal import AsJson, Assignments, Force, err, out, print_json
from edgerig_protocol.broker import Broker
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.wire import DEFAULT_RIG, NAME, NAME_RULE, check_rig

app = typer.Typer()


@app.command(epilog="Example: edgerig replay runs/first.db --policy exact")
def replay(
    recording: options.RecordingFile,
    policy: options.PolicyName = None,
    dispatcher: options.DispatcherName = None,
    assignments: Assignments = None,
    what_if: Annotated[
        bool, typer.Option("--what-if", help="Recompute the run, even with nothing changed.")
    ] = False,
    speed: Annotated[
        float | None,
        typer.Option(metavar="X", help="Play over MQTT, at X recorded seconds a second."),
    ] = None,
    join: Annotated[
        bool, typer.Option("--join", help="Play the devices alone, to a live gateway on --broker.")
    ] = False,
    prefix: Annotated[
        str, typer.Option(metavar="TEXT", help="With --join, goes before each device's name.")
    ] = "",
    broker: Annotated[
        str | None, typer.Option(metavar="URL|mosquitto", help="Play over MQTT on this broker.")
    ] = None,
    password_file: options.PasswordFile = None,
    ca_file: options.CaFile = None,
    allow_plain: options.AllowPlain = False,
    rig: options.Rig = None,
    out_file: options.Out = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Check every grant and placement of a recording, by feeding its messages to the gateway.

    With --policy, --dispatcher or --set it is a what-if: the recorded RSSI, income, arrivals,
    outages and worker speeds are kept, and their consequences are modelled.
    """
    from edgerig.cli.progress import ProgressBars
    from edgerig.cli.run_output import RunOutput
    from edgerig.running.clocks import choose_broker, run_testbed
    from edgerig.running.prepared import recording_path
    from edgerig.running.recorded_run import is_check
    from edgerig.running.replay.what_if import prepare_what_if
    from edgerig.scenario.named_files import input_files
    from edgerig_protocol.outputs import claim

    named = {"policy": policy, "dispatcher": dispatcher}
    keys = options.keys_from(assignments, named)
    named_broker = options.broker_or_kind(broker, password_file, ca_file, allow_plain)
    if speed is not None and not 0.01 <= speed <= 1000:
        raise InputError(f"--speed {speed:g}: give a number from 0.01 to 1000")
    if join:
        if not isinstance(named_broker, Broker) or keys or out_file:
            raise InputError("--join takes --broker URL, and leaves decisions to that gateway")
        check_rig(rig)
        return _join(recording, named_broker, rig or DEFAULT_RIG, speed or 1.0, prefix)
    on_wall = speed is not None or broker is not None
    with redirect_stdout(sys.stderr):
        only_check = not (what_if or on_wall or out_file) and is_check(recording, keys)
    if only_check:
        return _check(recording, keys, as_json)
    logins = [file for file in (password_file, ca_file) if file]
    inputs, output = input_files(recording, keys) + logins, RunOutput(as_json)
    with claim(recording_path(out_file), force, inputs) as path, redirect_stdout(sys.stderr):
        run = prepare_what_if(recording, keys, path, force=force)
        run.speed = speed or 1.0
        where = choose_broker(run.scenario, "wall" if on_wall else "virtual", named_broker, rig)
        with output.showing(run):
            run_testbed(run, where, rig, ProgressBars())


def _check(recording: Path, keys: dict[str, object], as_json: bool) -> None:
    from edgerig.api import checked_summary
    from edgerig.cli.progress import progress_bars
    from edgerig.cli.summary_text import show_summary

    with redirect_stdout(sys.stderr), progress_bars() as progress:
        summary = checked_summary(recording, keys, progress)
    count, checked = summary["mismatches"], summary["checked"]
    if as_json:
        print_json(summary)
    else:
        show_summary(summary)
        out.print(
            f"\nReplayed {checked['grants']:,} grants, {checked['placements']:,} placements and "
            f"{sum(checked.values()):,} rows in all: {count:,} mismatches.",
            soft_wrap=True,
        )
        for each in summary["first_mismatches"]:
            out.print(f"  frame {each['frame']}, {each['what']}", soft_wrap=True)
    made, running = summary["recorded_by"], summary["replayed_by"]
    other_version = f"edgerig {made} made this recording, and this is {running}" * (made != running)
    if count:
        first = summary["first_mismatches"][0]
        advice = f". {other_version}, which may decide differently; check it with {made}"
        raise RunError(
            f"{recording} does not replay, from frame {first['frame']}: {first['what']}"
            + advice * bool(other_version)
        )
    if other_version:
        err.print(f"{other_version}.", soft_wrap=True)


def _join(recording: Path, broker: Broker, rig: str, speed: float, prefix: str) -> None:
    from edgerig.running.processes.child import allow_many_sockets
    from edgerig.running.processes.members import joined
    from edgerig.running.replay.recorded_fleet import recorded_devices
    from edgerig.scenario.loading import load_scenario
    from edgerig_recording.reader import Reader

    with Reader(recording) as reader:
        scenario = load_scenario(reader.meta["scenario"])
        recorded = recorded_devices(reader, scenario, (), speed)
    # The live run has outages of its own, and a length of its own.
    devices = [replace(device, name=prefix + device.name, faults=()) for device in recorded]
    if not devices:
        raise InputError(f"no device reported in {recording}, so there is nothing to play")
    if not all(NAME.fullmatch(device.name) for device in devices):
        raise InputError(f"--prefix {prefix!r} makes a name that is not allowed: {NAME_RULE}")
    allow_many_sockets()
    driver = joined(devices, broker, rig, scenario.seed)
    err.print(f"Playing {len(devices)} recorded devices on {broker}, rig {rig}", soft_wrap=True)
    driver.run()
