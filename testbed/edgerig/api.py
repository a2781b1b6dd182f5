"""`edgerig.run`, `replay` and `compare`, each of which joins several layers."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from edgerig import __version__
from edgerig.analysis.metrics.summary import summarise
from edgerig.analysis.results import Recording
from edgerig.experiments.seeds import Seeds
from edgerig.running.clocks import choose_broker, run_testbed
from edgerig.running.prepared import new_run, recording_path
from edgerig.running.recorded_run import is_check, recorded_scenario
from edgerig.running.replay.check import check
from edgerig.running.replay.what_if import prepare_what_if
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.loading import Source, load_scenario, overrides
from edgerig.scenario.named_files import input_files
from edgerig_protocol.broker import Broker
from edgerig_protocol.outputs import claim
from edgerig_protocol.plugins import Kind
from edgerig_protocol.progress import Progress, silent
from edgerig_recording.reader import Reader

if TYPE_CHECKING:
    from edgerig.experiments.comparison import Comparison
    from edgerig.experiments.methods import Choices

PathLike = str | os.PathLike[str]


def run(
    scenario: Source = None,
    *,
    data: PathLike | None = None,
    devices: int | None = None,
    frames: int | None = None,
    seed: int | None = None,
    clock: Literal["wall", "virtual"] = "wall",
    policy: Any = None,
    dispatcher: Any = None,
    broker: str | Broker | None = None,
    rig: str | None = None,
    set: Mapping[str, object] | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Recording:
    """Run an emulated testbed, as `edgerig run` does, and return its recording.

    `scenario` is a TOML file, a dictionary of the same keys, or None for the default. `set` holds
    dotted keys, such as {"tasks.repeat": 20}. A policy or dispatcher is a name, or your own class
    or object. Bad input raises `InputError`, and a failed run `RunError`.
    """
    named, objects = _names_and_objects(policy, dispatcher)
    named |= {"workload.data": data, "devices": devices, "frames": frames, "seed": seed}
    keys = overrides(set or {}, named)
    resolved = load_scenario(scenario, keys)
    where = choose_broker(resolved, clock, broker, rig)
    with new_run(resolved, keys, out, force, input_files(scenario, resolved), objects) as prepared:
        run_testbed(prepared, where, rig)
        return Recording(prepared.out)


def replay(
    recording: PathLike,
    *,
    policy: Any = None,
    dispatcher: Any = None,
    set: Mapping[str, object] | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Recording:
    """As `edgerig replay`. With no change it checks the recording, and returns it with
    `summary["mismatches"]`. With one, it returns the recording of a modelled what-if."""
    named, objects = _names_and_objects(policy, dispatcher)
    keys = overrides(set or {}, named)
    if not objects and out is None and is_check(recording, keys):
        result = Recording(recording)
        result.summary = checked_summary(recording, keys)
        return result
    with claim(recording_path(out), force, input_files(recording, keys)) as path:
        run_virtual(prepare_what_if(recording, keys, path, objects, force))
        return Recording(path)


def compare(
    source: Source = None,
    *,
    policies: "Choices" = None,
    dispatchers: "Choices" = None,
    baseline: str | None = None,
    seeds: Seeds | None = None,
    figures: str | Iterable[str] | None = None,
    bound: bool = False,
    data: PathLike | None = None,
    devices: int | None = None,
    frames: int | None = None,
    set: Mapping[str, object] | None = None,
    jobs: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> "Comparison":
    """Compare methods as `edgerig compare` does. Files are written only if `out` names a folder.

    `source` is a scenario, as for `run`, or a recording's path. A policy or dispatcher is a name,
    or your own class or object; give a dictionary to label them. `seeds` is a count or a list.
    `bound` adds the bound on deadlines met, and each method's gap to it.
    """
    from edgerig.experiments.comparing import plan_comparison
    from edgerig.pages.writer import write_document

    keys = overrides(set or {}, {"workload.data": data, "devices": devices, "frames": frames})
    plan = plan_comparison(source, keys, policies, dispatchers, baseline, seeds, figures, bound)
    return plan.run(jobs, None if out is None else Path(out), force, progress, write_document)


def checked_summary(
    recording: PathLike, keys: Mapping[str, object], progress: Progress = silent
) -> dict[str, Any]:
    """Check a recording, and return its summary together with what the check found."""
    with Reader(recording) as reader:
        differences = check(reader, recorded_scenario(reader, keys), progress)
        return summarise(reader) | {
            "mismatches": differences.count,
            "first_mismatches": [each._asdict() for each in differences.earliest],
            "checked": differences.checked,
            "recorded_by": reader.meta["versions"]["edgerig"],
            "replayed_by": __version__,
        }


def _names_and_objects(policy: Any, dispatcher: Any) -> tuple[dict[str, object], dict[Kind, Any]]:
    """The methods that were given by name, and those given as a user's class or object."""
    given: dict[Kind, Any] = {"policy": policy, "dispatcher": dispatcher}
    objects = {kind: it for kind, it in given.items() if not isinstance(it, str | None)}
    return {kind: it for kind, it in given.items() if kind not in objects}, objects
