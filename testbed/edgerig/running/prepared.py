"""The one way to set up a run: from a scenario to a `PreparedRun`, for either clock."""

import json
import logging
import os
import platform
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

from edgerig import __version__
from edgerig.running.assembly import Assembly, assemble
from edgerig.running.settings import gateway_settings
from edgerig.scenario.definition import Scenario
from edgerig.scenario.named_files import data_digests
from edgerig.world.fleet import Fleet, build_fleet
from edgerig_gateway.gateway import Gateway
from edgerig_gateway.settings import GatewaySettings
from edgerig_gateway.snapshot import Snapshot
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import claim
from edgerig_protocol.plugins import BUILT_IN_KERNEL, Kind, describe, load_kernel
from edgerig_protocol.tasks import DEFAULT_KIND
from edgerig_recording.tables import Row

Watcher = Callable[[Sequence[Row]], None]  # is given the rows of each commit, on the event loop

log = logging.getLogger(__name__)

_TRIED_FRAMES = 10  # in which a task for each of a user's kernels is looked for
_PACKAGES = ("ai-edge-litert", "numba", "numpy", "paho-mqtt")


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C ended the run. `path` is its recording, if a frame had begun."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(f"interrupted; the recording is {path}" if path else "interrupted")
        self.path = path


@dataclass
class PreparedRun:
    """Everything that a run needs, read and checked. Its methods learn, so it runs once."""

    scenario: Scenario
    fleet: Fleet
    assembly: Assembly
    settings: GatewaySettings
    out: Path  # of the recording
    force: bool = False  # whether the recording may replace a file that is at `out`
    speed: float = 1.0  # of the wall clock
    # The recording is only summarised and then removed, so it lacks all that no metric reads.
    metrics_only: bool = False
    watchers: list[Watcher] = field(default_factory=list)
    notes: dict[str, object] = field(default_factory=dict)  # more for the recording's meta table

    def gateway(self, snapshot: Snapshot | None = None) -> Gateway:
        return Gateway(self.settings, self.assembly.algorithms, snapshot)

    def meta(self, clock: str) -> dict[str, object]:
        versions = {"edgerig": __version__} | {name: version(name) for name in _PACKAGES}
        return {
            "status": "running",
            "clock": clock,
            "seed": self.scenario.seed,
            "scenario": self.scenario.model_dump(mode="json"),
            "gateway": asdict(self.settings),
            "workload": dict(self.fleet.workload),
            "plugins": self.assembly.plugins,
            "versions": versions | {"python": platform.python_version()},
            # Only a run on the wall clock can be resumed, which is what these are for.
            **({"data_digests": data_digests(self.scenario)} if clock == "wall" else {}),
            **self.notes,
        }


def prepare(
    scenario: Scenario,
    out: Path = Path(os.devnull),
    *,
    force: bool = False,
    fleet: Fleet | None = None,
    objects: Mapping[Kind, Any] | None = None,
    models: Mapping[str, bytes] | None = None,
) -> PreparedRun:
    """Read every file and warm every algorithm, so that bad input is refused before the run.

    A run that will not be recorded needs no `out`. `assemble` explains `objects` and `models`.
    """
    fleet = fleet or build_fleet(scenario)
    assembly = assemble(scenario, fleet, objects, models)
    _try_kernels(scenario, fleet)
    settings = gateway_settings(scenario, fleet, assembly.policy, assembly.dispatcher)
    log.info("Prepared the policy %s and the dispatcher %s", settings.policy, settings.dispatcher)
    return PreparedRun(scenario, fleet, assembly, settings, out, force)


@contextmanager
def new_run(
    scenario: Scenario,
    keys: Mapping[str, object],
    out: str | os.PathLike[str] | None,
    force: bool,
    inputs: Sequence[Path],
    objects: Mapping[Kind, Any] | None = None,
) -> Iterator[PreparedRun]:
    """Prepare a user's run, and lock its output file, which must not be one of `inputs`."""
    with claim(recording_path(out), force, inputs) as path:
        run = prepare(scenario, path, force=force, objects=objects)
        # From the keys set on top of the scenario file, --resume can tell if the file changed.
        run.notes["overrides"] = json.loads(json.dumps(dict(keys), default=str))
        yield run


def recording_path(out: str | os.PathLike[str] | None) -> Path:
    return Path("runs", f"{fresh_name()}.db") if out is None else Path(out)


def fresh_name() -> str:
    """A name for an output that the user did not name. Such names sort by time."""
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def _try_kernels(scenario: Scenario, fleet: Fleet) -> None:
    """Refuse a user's kernel that fails, since the run would only count its failed tasks.

    A real board's task is not tried, because its kernel may need that board.
    """
    untried = {
        kind: source
        for kind, source in (each for device in fleet.devices for each in device.kernels.items())
        if isinstance(source, str) and source != BUILT_IN_KERNEL
    }
    emulated = [device for device in fleet.devices if not device.external]
    for frame, device in product(range(_TRIED_FRAMES), emulated) if untried else ():
        for task in device.feed.arrivals(frame, scenario.frame_us):
            kind = device.settings.kinds[task.kind].name if device.settings.kinds else DEFAULT_KIND
            if name := untried.pop(kind, None):
                kernel = load_kernel(name)
                try:
                    kernel(bytes(task.body))
                except (Exception, SystemExit) as error:
                    why = describe(error)
                    raise InputError(f"the kernel {Path(name).name} failed: {why}") from None
        if not untried:
            return
