"""Options that several commands take, each defined once."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgerig_gateway.registry import DISPATCHERS, POLICIES
from edgerig_protocol.broker import Broker, parse_broker
from edgerig_protocol.errors import InputError

if TYPE_CHECKING:
    from edgerig.scenario.definition import Scenario

ScenarioFile = Annotated[
    Path | None,
    typer.Argument(metavar="[SCENARIO.toml]", help="[default: the default scenario]"),
]
RecordingFile = Annotated[Path, typer.Argument(metavar="RUN.db", help="The recording of a run.")]
Data = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Intel sensor readings. [default: synthetic]")
]
Devices = Annotated[int | None, typer.Option(metavar="N", help="How many devices. [default: 12]")]
Frames = Annotated[int | None, typer.Option(metavar="N", help="How many frames. [default: 60]")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Seeds all inputs. [default: 0]")]
PolicyName = Annotated[
    str | None,
    typer.Option(
        "--policy",
        metavar="P",
        help=f"Decides who offloads: {POLICIES.choices()}, or my_file.py:MyPolicy.",
    ),
]
DispatcherName = Annotated[
    str | None,
    typer.Option(
        "--dispatcher",
        metavar="D",
        help=f"Chooses the worker: {DISPATCHERS.choices()}, or my_file.py:MyDispatcher.",
    ),
]
Policies = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        metavar="P,P",
        help="Policies as in `run`, or as 'LABEL=NAME(v=1)', separated by commas.",
    ),
]
Dispatchers = Annotated[
    list[str] | None,
    typer.Option("--dispatcher", metavar="D,D", help="Dispatchers, separated by commas."),
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Parallel runs. [default: one a core]")
]
SEEDS_HELP = "How many seeds, or a range such as 0-9, or a list such as 3,7."
FirstSeed = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="The first seed, if --seeds is a count.")
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="RUN.db", help="The recording to write. [default: under runs/]"),
]
BrokerUrlOrLab = Annotated[
    str | None,
    typer.Option(
        "--broker",
        metavar="URL",
        help="mqtts://[USER@]HOST[:PORT], or mqtt://… [default: that of the scenario's lab]",
    ),
]
PasswordFile = Annotated[Path | None, typer.Option(metavar="FILE", help="The broker password.")]
CaFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The CA certificate that signed the broker's.")
]
AllowPlain = Annotated[
    bool, typer.Option("--allow-plain", help="Allow unencrypted mqtt:// to another machine.")
]
Rig = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Separates testbeds that share a broker. [default: lab]"),
]
Expect = Annotated[
    list[str] | None,
    typer.Option(
        metavar="'METRIC>=N'",
        help="Exit with 1 unless this holds, as in 'deadline_met_ratio>=0.9'. May be repeated.",
    ),
]
Dashboard = Annotated[
    bool, typer.Option("--dashboard", help="Serve live charts and /metrics on localhost.")
]
DashboardPort = Annotated[
    int | None,
    typer.Option(
        metavar="PORT", min=0, max=65_535, help="The dashboard's port, or 0 for any. [default: 0]"
    ),
]


def keys_from(assignments: list[str] | None, named: Mapping[str, object]) -> dict[str, object]:
    """The keys of `--set`, with the `named` ones that were given."""
    from edgerig.scenario.keys import parse_assignments
    from edgerig.scenario.loading import overrides

    return overrides(parse_assignments(assignments or []), named)


def scenario_from(file: Path | None, assignments: list[str] | None, **named: object) -> "Scenario":
    """`named` holds the options that stand for a key, by that key's name; `data` is one too."""
    from edgerig.scenario.loading import load_scenario

    named["workload.data"] = named.pop("data", None)
    return load_scenario(file, keys_from(assignments, named))


def broker_or_kind(
    url: str | None, password_file: Path | None, ca_file: Path | None, allow_plain: bool
) -> Broker | str | None:
    """The broker at `url`, or else the kind of broker that the command should start."""
    if url is not None and url.lower() not in ("embedded", "mosquitto"):
        return parse_broker(
            url, password_file=password_file, ca_file=ca_file, allow_plain=allow_plain
        )
    if password_file or ca_file:
        raise InputError("--password-file and --ca-file need --broker with a URL")
    return url
