"""One run of a grid on the virtual clock, and the metrics that come of it."""

import copy
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from edgerig.analysis.metrics.catalogue import BOUND
from edgerig.experiments.metrics import Row, row_of
from edgerig.plugins.extras import require_torch
from edgerig.plugins.policies import ONLINE_NAMES
from edgerig.running.prepared import PreparedRun, prepare
from edgerig.running.recorder import why_failed
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.definition import Scenario
from edgerig_protocol.plugins import Kind, forget_plugins
from edgerig_recording.excerpt import write_excerpt
from edgerig_recording.reader import Reader

NO_POLICY: dict[str, object] = {
    "policy": "all-local",
    "policy_model": None,
    "policy_options": {},
}  # the keys that load nothing


@dataclass(frozen=True)
class WhatIf:
    recording: Path
    keys: Mapping[str, object]


@dataclass(frozen=True)
class Outcome:
    metrics: Row = field(default_factory=dict)
    stretches: Sequence[Row] = ()
    error: str | None = None


@dataclass(frozen=True)
class Run:
    world: Scenario | WhatIf
    objects: Mapping[Kind, Any] = field(default_factory=dict)  # users' classes or instances
    cuts: Sequence[int] = ()  # frames between which the run is also summarised in stretches
    bound: bool = False  # its metrics include the bound on deadlines met

    def prepare(self, out: Path) -> PreparedRun:
        forget_plugins()
        objects = copy.deepcopy(self.objects)  # so that no run learns from an earlier one
        if isinstance(self.world, Scenario):
            return prepare(self.world, out, objects=objects)
        from edgerig.running.replay.what_if import prepare_what_if

        return prepare_what_if(self.world.recording, self.world.keys, out, objects=objects)

    def check(self) -> None:
        """Read its files and load its plug-ins, to refuse a bad one now and not hours later."""
        world = self.world
        policy = world.keys.get("policy") if isinstance(world, WhatIf) else world.policy
        if str(policy).strip().lower() in ONLINE_NAMES and "policy" not in self.objects:
            # Preparing one of these trains it, which takes longer than most runs.
            require_torch(f"the policy {policy}")
            if isinstance(world, WhatIf):
                world = WhatIf(world.recording, {**world.keys, **NO_POLICY})
            else:
                world = world.model_copy(update=NO_POLICY)
        with redirect_stdout(sys.stderr):
            replace(self, world=world).prepare(Path("never-written.db"))

    def measure(self, scratch: str | None = None) -> Outcome:
        with TemporaryDirectory(prefix="edgerig-", dir=scratch) as folder:
            out = Path(folder, "run.db")
            with redirect_stdout(sys.stderr):  # a plug-in may print
                run_virtual(replace(self.prepare(out), metrics_only=True))
            stretches = [metrics_between(out, *ends) for ends in pairwise(self.cuts)]
            with Reader(out) as reader:
                row = row_of(reader)
                if self.bound:
                    from edgerig.analysis.bound.result import bound_of

                    row[BOUND.key] = bound_of(reader)[BOUND.key]
                return Outcome(row, stretches)

    def attempt(self, scratch: str | None = None) -> Outcome:
        """As `measure`, but a failure is an outcome too, so that it cannot end the other runs."""
        try:
            return self.measure(scratch)
        except (Exception, SystemExit) as error:
            return Outcome(error=why_failed(error))


def metrics_between(recording: Path, first: int, end: int | None = None) -> Row:
    with Reader(recording) as reader, TemporaryDirectory(prefix="edgerig-") as folder:
        frames, path = range(reader.frames)[first:end], Path(folder, "excerpt.db")
        write_excerpt(reader, frames, path, earlier_faults=False)
        with Reader(path) as excerpt:
            return row_of(excerpt)
