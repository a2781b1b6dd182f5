"""`edgerig init`: a scenario to start from, or a whole lab."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgerig.cli.terminal import AsJson, Force, out, print_json
from edgerig.scenario import examples
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import claim, new_file, new_files
from edgerig_protocol.systems import quoted, require_linux

if TYPE_CHECKING:
    from edgerig.lab.folder import Lab
    from edgerig.scenario.definition import Scenario

app = typer.Typer()


@app.command(
    epilog="Example: edgerig init lab --lab pi@pi-1.local pi@pi-2.local --worker fog.local"
)
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it does not exist.")],
    devices: Annotated[
        list[str] | None,
        typer.Argument(metavar="[HOST]...", help="A lab's devices: [NAME=][USER@]HOST[:PORT]."),
    ] = None,
    example: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"Write a ready scenario: {', '.join(examples.EXAMPLES)}."
        ),
    ] = None,
    lab: Annotated[
        bool,
        typer.Option(
            "--lab",
            help="Add an inventory, credentials and a Mosquitto configuration. Run it again "
            "after editing the lab: it keeps your edits and every secret.",
        ),
    ] = False,
    workers: Annotated[
        list[str] | None,
        typer.Option("--worker", metavar="HOST", help="A fog worker. [default: the broker's host]"),
    ] = None,
    clouds: Annotated[
        list[str] | None, typer.Option("--cloud", metavar="HOST", help="A cloud worker.")
    ] = None,
    broker: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="Runs Mosquitto. [default: this machine]"),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a commented scenario, with every key and the reason for its default."""
    from edgerig.scenario.template import template

    if lab and example is not None:
        raise InputError("an example runs on emulated devices; give --example or --lab, not both")
    if lab:
        require_linux("a lab", "run this on a Linux machine that can reach the boards")
        from edgerig.lab.create import broker_files, init_lab
        from edgerig.lab.templates import Hosts

        hosts = Hosts(devices or (), workers or (), clouds or (), broker)
        with claim(folder / "scenario.toml", force=True):  # it keeps what the files hold
            before = broker_files(folder)
            made, scenario = init_lab(folder, hosts)
            changed = before not in ([], broker_files(folder))
        return _show_lab(made, scenario, changed and not made.inventory.broker.deploy, as_json)
    if devices or workers or clouds or broker:
        raise InputError("hosts belong to a lab; add --lab")
    path = folder / "scenario.toml"
    if example is None:
        with new_file(path, force) as draft:
            draft.write_text(template(), encoding="utf-8")
    else:
        _copy_example(example, folder, force)
    if as_json:
        print_json({"scenario": str(path)})
    else:
        out.print(f"Wrote {path}\nNext:\n  edgerig run {quoted(path)}", soft_wrap=True)


def _copy_example(name: str, folder: Path, force: bool) -> None:
    files = sorted(examples.example(name).parent.iterdir())
    with new_files(folder, [file.name for file in files], force, files) as drafts:
        for file in files:
            shutil.copyfile(file, drafts / file.name)


def _show_lab(lab: "Lab", scenario: "Scenario", restart_broker: bool, as_json: bool) -> None:
    from edgerig.lab.folder import INVENTORY, SCENARIO, emulated_names, external_by_name
    from edgerig.lab.microcontrollers import header_files, read_wifi, wifi_file

    inventory = lab.inventory
    members, emulated = external_by_name(scenario), emulated_names(scenario)
    hosted = list(inventory.members)
    unhosted = [name for name, external in members.items() if external and name not in hosted]
    files = {
        "inventory": lab.folder / INVENTORY,
        "scenario": lab.folder / SCENARIO,
        "ca": lab.ca_file,
        "mosquitto": lab.broker_folder / "mosquitto.conf",
        "secrets": lab.secrets,
    }
    headers = {name: str(path) for name, path in header_files(lab, scenario).items()}
    if as_json:
        names = {"hosts": hosted, "emulated": emulated, "unhosted": unhosted}
        paths = {key: str(path) for key, path in files.items()}
        return print_json({**paths, **names, "headers": headers, "restart_broker": restart_broker})
    lines = [f"{key:<10} {path}" for key, path in files.items()]
    lines.append(
        f"Devices: {len(inventory.device)}. Workers: {len(inventory.worker)}. Emulated: "
        f"{len(emulated)}. They connect to the broker at {inventory.broker.address}."
    )
    if unhosted:
        lines.append(
            f"The scenario also waits for {', '.join(unhosted)}, with no host in the inventory: "
            "start them yourself, or remove them from the scenario."
        )
    lines += [f"If {name} is a microcontroller, build it with {it}" for name, it in headers.items()]
    if headers and read_wifi(lab) is None:
        lines.append(f"Before that, fill in {wifi_file(lab)} and run this command again.")
    steps = [lab.command("deploy"), lab.command("run" if emulated else "gateway")]
    if not (hosted or unhosted):
        steps = [f"list your boards in {files['inventory']}", lab.command("init")]
    if restart_broker:
        steps.insert(0, lab.reload_advice)
    elif not inventory.broker.deploy:
        steps.insert(0, f"{lab.mosquitto}  # unless it is running")
    out.print("\n".join(lines) + "\nNext:\n  " + "\n  ".join(steps), soft_wrap=True)
