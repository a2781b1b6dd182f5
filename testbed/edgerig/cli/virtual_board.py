"""`edgerig virtual-board`: an emulated Arm board, to rehearse a lab on."""

import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from enum import StrEnum
from typing import Annotated

import tomli_w
import typer

from edgerig.cli.terminal import AsJson, err, out, print_json
from edgerig.lab.virtual_board import image, running, state
from edgerig.lab.virtual_board.board import VirtualBoard
from edgerig.lab.virtual_board.image import Arch
from edgerig.lab.virtual_board.qemu import MeterDriver, Settings
from edgerig_protocol.errors import InputError
from edgerig_protocol.systems import require_linux

app = typer.Typer(
    help="Rehearse a lab on an emulated Arm board, with WiFi and a power meter.",
    epilog="Example: edgerig virtual-board start",
    no_args_is_help=True,
)

ArchOption = Annotated[Arch, typer.Option(help="64-bit or 32-bit programs.")]
DEFAULT_SSH_PORT = 2222


class MeterAction(StrEnum):
    BIND = "bind"
    UNBIND = "unbind"
    STICK = "stick"
    UNSTICK = "unstick"


class WifiAction(StrEnum):
    DROP = "drop"
    RESTORE = "restore"


@app.callback()
def _check_system() -> None:
    require_linux("the virtual board", "run it on Debian or Ubuntu")


@app.command(epilog="Example: edgerig virtual-board build --arch armhf")
def build(
    arch: ArchOption = Arch.ARM64,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A Debian mirror. Default: the one apt uses.")
    ] = None,
) -> None:
    """Build the board into the cache. This takes some minutes, once."""
    out.print(f"The board is built: {image.build(arch, mirror, _tell)}", soft_wrap=True)


@app.command(epilog="Example: edgerig virtual-board start --arch armhf")
def start(
    arch: ArchOption = Arch.ARM64,
    meter_driver: Annotated[
        MeterDriver, typer.Option(help="The kernel's driver for the INA219.")
    ] = MeterDriver.HWMON,
    ssh_port: Annotated[
        int, typer.Option(metavar="PORT", min=0, max=65_535, help="For SSH. 0 takes a free port.")
    ] = DEFAULT_SSH_PORT,
    host_port: Annotated[
        list[int],
        typer.Option(
            metavar="PORT",
            min=1,
            max=65_535,
            help="A port of this machine's loopback that the board may reach. May be repeated.",
        ),
    ] = [*Settings.host_ports],  # noqa: B006 (typer never changes it)
    board_port: Annotated[
        list[int] | None,
        typer.Option(
            metavar="PORT",
            min=1,
            max=65_535,
            help="A port of the board to offer on this machine's loopback. May be repeated.",
        ),
    ] = None,
) -> None:
    """Boot a clean board, built first if need be. It runs until Ctrl-C or `stop`."""
    settings = Settings(arch, meter_driver, ssh_port, tuple(host_port), tuple(board_port or ()))
    if state.is_running():
        raise InputError(running.ALREADY_RUNNING)
    running.with_free_ports(settings)  # fail before a long build
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    image.build(arch, tell=_tell)
    _tell(f"Booting the {arch} board.")
    with running.start(settings) as board, suppress(KeyboardInterrupt):
        out.print(_described(board), soft_wrap=True)
        _tell("It runs until you press Ctrl-C. Use another terminal meanwhile.")
        while state.is_running():
            time.sleep(0.5)
    _tell("The board has stopped, and its changes are gone.")


@app.command(epilog="Example: edgerig virtual-board status --json")
def status(as_json: AsJson = False) -> None:
    """Say how to reach the running board, and how much energy it has drawn above idle."""
    board = running.attach()
    injected_j = board.injected_j()
    if not as_json:
        out.print(_described(board), soft_wrap=True)
        out.print(f"Energy above idle since it started: {injected_j:.3f} J")
        return
    print_json(
        {
            "arch": board.settings.arch,
            "meter_driver": board.settings.meter_driver,
            "host": board.host,
            "key": str(board.key),
            "known_hosts": str(board.known_hosts),
            "host_address": board.host_address,
            "host_ports": list(board.settings.host_ports),
            "board_ports": list(board.settings.board_ports),
            "injected_j": injected_j,
        }
    )


@app.command(
    epilog="Example: edgerig virtual-board run --root journalctl -n 20",
    context_settings={"allow_interspersed_args": False},
)
def run(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[COMMAND]...", help="Default: open a shell.")
    ] = None,
    root: Annotated[
        bool, typer.Option("--root", help="As root, with no input. Works without WiFi.")
    ] = False,
) -> None:
    """Run a command on the board. One quoted argument is run as a shell script."""
    words = command or []
    script = words[0] if len(words) == 1 else shlex.join(words)
    if root and not script:
        raise InputError("--root needs a command; for a root shell, open a shell and use sudo")
    board = running.attach()
    if root:
        done = board.run_as_root(script, check=False)
        sys.stdout.write(done.stdout)
        sys.stderr.write(done.stderr)
        raise typer.Exit(done.returncode)
    terminal = ["-tq"] if sys.stdin.isatty() and sys.stdout.isatty() else []  # sudo needs one
    raise typer.Exit(subprocess.call([*board.ssh_command(), *terminal, "--", script]))


@app.command(epilog="Example: edgerig virtual-board meter stick")
def meter(action: MeterAction) -> None:
    """Bind or unbind the meter's driver, or freeze and release its reading."""
    board = running.attach()
    {
        MeterAction.BIND: board.bind_meter,
        MeterAction.UNBIND: board.unbind_meter,
        MeterAction.STICK: board.stick_meter,
        MeterAction.UNSTICK: board.unstick_meter,
    }[action]()


@app.command(epilog="Example: edgerig virtual-board wifi drop")
def wifi(action: WifiAction) -> None:
    """Turn the access point off, or on again."""
    board = running.attach()
    if action is WifiAction.DROP:
        board.drop_wifi()
    else:
        board.restore_wifi()


@app.command(epilog="Example: edgerig virtual-board reboot --power-cut")
def reboot(
    power_cut: Annotated[
        bool, typer.Option("--power-cut", help="Reset it at once, with no shutdown.")
    ] = False,
) -> None:
    """Reboot the board, and wait until it is up. It keeps its files."""
    running.attach().reboot(power_cut=power_cut)


@app.command(epilog="Example: edgerig virtual-board stop")
def stop() -> None:
    """End the board, and throw away its changes."""
    running.stop()


def _tell(message: str) -> None:
    err.print(message, soft_wrap=True)


def _described(board: VirtualBoard) -> str:
    ssh = tomli_w.dumps({"ssh": {"key": str(board.key), "known_hosts": str(board.known_hosts)}})
    ports = ", ".join(map(str, board.settings.host_ports))
    return (
        f"The {board.settings.arch} board is {board.host}. Its sudo password is {board.password}.\n"
        f"It reaches this machine at {board.host_address}, on port {ports} only.\n"
        f"To deploy to it, put this in the lab's inventory:\n\n{ssh}"
    )
