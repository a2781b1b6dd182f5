"""`edgerig deploy`: set up a lab's hosts over SSH, check them, or clean them up."""

import os
import sys
from contextlib import nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgerig.cli import options
from edgerig.cli.terminal import AsJson, Assignments, err, out, print_json
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.outputs import claim
from edgerig_protocol.systems import require_linux

if TYPE_CHECKING:
    from edgerig.lab.deploy import Job

app = typer.Typer()


@app.command(epilog="Example: edgerig deploy lab --dry-run")
def deploy(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A lab, or a scenario in it.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change.")] = False,
    calibrate: Annotated[
        bool,
        typer.Option(
            "--calibrate",
            help="Also calibrate each member, save its profile in DIR/profiles, and name that in "
            "the scenario. A board that no built-in profile fits is calibrated even without this.",
        ),
    ] = False,
    seconds: Annotated[
        float, typer.Option(metavar="S", min=0.2, max=100, help="Of each phase of a calibration.")
    ] = 8.0,
    force: Annotated[
        bool, typer.Option("--force", help="With --calibrate, replace saved profiles.")
    ] = False,
    status: Annotated[bool, typer.Option("--status", help="Show each service's state.")] = False,
    logs: Annotated[bool, typer.Option("--logs", help="Show the end of each log.")] = False,
    doctor: Annotated[bool, typer.Option("--doctor", help="Run doctor on each device.")] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove the services, their files and their users.")
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A member, broker, or a pattern. May be repeated."),
    ] = None,
    lines: Annotated[int, typer.Option(metavar="N", min=1, max=100_000, help="Log lines.")] = 20,
    trust_new_hosts: Annotated[
        bool, typer.Option("--trust-new-hosts", help="Save the key of a host not seen before.")
    ] = False,
    sudo_password_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Holds the password for sudo. [default: $EDGERIG_SUDO_PASSWORD, or ask]",
        ),
    ] = None,
    data: options.Data = None,
    seed: options.Seed = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Install and start a lab's broker, workers and agents. It changes only what differs."""
    require_linux("deploy", "run it on a Linux machine that can reach the boards")
    from edgerig.lab.create import check_initialised
    from edgerig.lab.deploy import Deployment, Job, Options
    from edgerig.lab.folder import INVENTORY, SCENARIO, Lab, emulated_names
    from edgerig.lab.installed import unwanted_services
    from edgerig.lab.service_files import build_files
    from edgerig.lab.services import matching, services_of
    from edgerig.lab.ssh import open_shells

    flags = {"calibrate": calibrate, "status": status, "logs": logs, "doctor": doctor}
    asked = [name for name, given in (flags | {"remove": remove}).items() if given]
    if len(asked) > 1:
        raise InputError(f"choose one of --{asked[0]} and --{asked[1]}")
    if force and not calibrate:
        raise InputError("--force replaces saved profiles, so it needs --calibrate")
    action = asked[0] if asked and not calibrate else "install"
    password = _sudo_password(sudo_password_file)
    lab = Lab.find(folder)
    if lab is None:
        raise InputError(f"{folder} has no {INVENTORY}; make a lab with `edgerig init DIR --lab`")

    unwanted = [] if logs or doctor else unwanted_services(lab)
    services, files = matching([*unwanted, *services_of(lab.inventory)], only or ()), {}
    load = partial(options.scenario_from, folder, assignments, data=data, seed=seed)
    if doctor:
        services = [service for service in services if service.role == "agent"]
    if action in ("install", "status"):
        scenario, listed = load(), [service for service in services if service not in unwanted]
        check_initialised(lab)
        with redirect_stdout(sys.stderr):  # a plug-in may print
            files = build_files(lab, scenario, listed)
        for service in (service for service in listed if service.name not in files):
            err.print(f"{service.name}: skipped, because it is not external in the scenario")
            services.remove(service)
    if not services:
        raise InputError(f"{lab.folder / INVENTORY} lists no host for this; add one")

    deployment = Deployment(lab, Options(dry_run, lines, calibrate, force, seconds), _progress)
    hosts = [service.host for service in services]
    scenario_file = folder if folder.is_file() else folder / SCENARIO
    writes = action in ("install", "remove") and not dry_run
    with (
        claim(scenario_file, force=True) if writes else nullcontext(),
        open_shells(lab, hosts, trust_new_hosts, password) as shells,
        redirect_stdout(sys.stderr),
    ):
        jobs = [
            Job(it, shells[it.host], None if it in unwanted else files.get(it.name))
            for it in services
        ]
        if action == "install":
            deployment.install(jobs, scenario_file, load)
        else:
            getattr(deployment, action)(jobs)

    for job in jobs:
        (err if as_json else out).print(_describe(job, action, dry_run), soft_wrap=True)
    failed = [job.service.name for job in jobs if not job.ok]
    if as_json:
        print_json({"ok": not failed, "dry_run": dry_run, "services": list(map(_row, jobs))})
    if failed:
        raise RunError(f"{len(failed)} of {len(jobs)} need attention: {', '.join(failed)}")
    if action == "install" and not (dry_run or as_json):
        if not lab.inventory.install.system:
            out.print("Nothing was started. Run on each host:")
            for service in (job.service for job in jobs if job.files):
                out.print(f"  {service.host}: {service.command}", soft_wrap=True)
        command = lab.command("run" if emulated_names(scenario) else "gateway")
        out.print(f"Next:\n  {command}", soft_wrap=True)


def _sudo_password(file: Path | None) -> str | None:
    from edgerig.lab.inventory import read_text
    from edgerig.lab.ssh import PASSWORD_VARIABLE

    password = (read_text(file) if file else os.environ.get(PASSWORD_VARIABLE, "")).rstrip("\r\n")
    if "\n" in password or (file and not password):
        raise InputError(f"{file or PASSWORD_VARIABLE} must hold one line, the password")
    return password or None


def _progress(text: str) -> None:
    err.print(f"{text}…", soft_wrap=True)


def _row(job: "Job") -> dict[str, object]:
    names = {"name": job.service.name, "role": job.service.role, "host": job.service.host}
    return {**names, "ok": job.ok, "steps": job.steps, "text": "\n".join(job.lines)}


def _describe(job: "Job", action: str, dry_run: bool) -> str:
    # Control characters from a host must not reach the terminal.
    lines = ["".join(filter(str.isprintable, line)) for line in job.lines]
    if job.steps:
        lines.insert(0, f"{'would' if dry_run else 'done:'} {'; '.join(job.steps)}")
    elif job.ok and action in ("install", "remove"):
        lines.insert(0, "no change")
    head = f"{job.service.name} ({job.service.role} on {job.service.host}):"
    return (
        "\n  ".join([head, *lines]) if len(lines) > 1 else f"{head} {''.join(lines) or 'nothing'}"
    )
