"""Brings a sweep's files to each Dask worker once, and runs cells there."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from distributed import WorkerPlugin, get_worker

from edgerig.experiments.cells import Outcome, Run
from edgerig.experiments.inputs import Inputs, modules_in, with_paths
from edgerig.scenario.definition import Scenario
from edgerig_protocol.errors import InputError

MAX_BYTES = 1 << 30

# Runs share a process's modules and random state, and threads would not make them quicker.
_ONE_AT_A_TIME = Lock()


class Shipment(WorkerPlugin):
    """The scheduler keeps it, and hands it to any worker that joins later, too."""

    def __init__(self, inputs: Inputs) -> None:
        self.name = f"edgerig-{token_hex(8)}"
        self.version = version("edgerig")
        if sum(path.stat().st_size for path in inputs.digests) > MAX_BYTES:
            raise InputError(f"the scenario's files are over {MAX_BYTES >> 30} GiB; gzip the data")
        self.files = {path: path.read_bytes() for path in inputs.digests}

    def setup(self, worker: Any) -> None:
        if (theirs := version("edgerig")) != self.version:
            raise InputError(f"a worker has edgerig {theirs}, and this is {self.version}")
        self._folder = TemporaryDirectory(prefix="edgerig-", dir=worker.local_directory)
        self.root = Path(self._folder.name).resolve()
        for path, content in self.files.items():
            self.place_of(path).parent.mkdir(parents=True, exist_ok=True)
            self.place_of(path).write_bytes(content)

    def teardown(self, worker: Any) -> None:
        if hasattr(self, "_folder"):
            self._folder.cleanup()

    def place_of(self, path: Path) -> Path:
        """Files keep their names and their neighbours, so labels and imports stay the same."""
        return self.root.joinpath(*path.parts[1:])


def run_shipped(table: Mapping[str, Any], bound: bool, name: str | None) -> Outcome:
    """`table` is a scenario. With no shipment's `name`, its files are on this machine."""
    with _ONE_AT_A_TIME:
        if name is None:
            return Run(Scenario.model_validate(table), bound=bound).attempt()
        shipment = get_worker().plugins[name]
        assert isinstance(shipment, Shipment)
        root = str(shipment.root)
        moved = with_paths(table, lambda path, _: str(shipment.place_of(path)))
        try:
            outcome = Run(Scenario.model_validate(moved), bound=bound).attempt()
        finally:
            # A worker outlives the sweep, and the next may bring other modules of the same names.
            for module in modules_in(shipment.root):
                del sys.modules[module]
            sys.path[:] = [folder for folder in sys.path if not folder.startswith(root)]
        return replace(outcome, error=outcome.error and outcome.error.replace(root, ""))
