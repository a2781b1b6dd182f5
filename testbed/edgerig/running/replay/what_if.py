"""A what-if: an ordinary run, whose inputs are those of a recording."""

import inspect
import os
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from edgerig.plugins.options import OPTIONS_KEY
from edgerig.running.assembly import PRETRAINED
from edgerig.running.prepared import PreparedRun, prepare
from edgerig.running.recorded_run import NAMED_BY, recorded_models, recorded_scenario
from edgerig.running.replay.recorded_fleet import recorded_devices, recorded_workers
from edgerig.running.replay.recorded_links import on_recorded_links
from edgerig.running.replay.recorded_tasks import RecordedTasks
from edgerig.scenario.definition import Scenario
from edgerig.world.fleet import Fleet, build_workers
from edgerig_protocol.errors import InputError
from edgerig_protocol.plugins import Kind
from edgerig_recording.reader import Reader
from edgerig_recording.tables import LACKS_UNHEARD

# These keys made the inputs that a what-if keeps, so changing them would change nothing.
_FIXED = {"devices", "device", "frame_s", "workload", "fleet", "traces", "channel", "tasks.window"}
_FIXED |= {"energy.income_w", "energy.income_trace", "mobility", "access_point"}
_FREE = ("channel.airtime", "channel.access")
_FREE_OF_A_KIND = ("deadline_s", "weight", "repeat", "kernel")
_WHOLE_TABLES = ("tasks", "energy", "forecast")


def prepare_what_if(
    recording: str | os.PathLike[str],
    keys: Mapping[str, object],
    out: Path = Path(os.devnull),
    objects: Mapping[Kind, Any] | None = None,
    force: bool = False,
) -> PreparedRun:
    """`keys` are scenario keys to change, such as `policy`. `objects` are a user's methods."""
    with Reader(recording) as reader:
        # A user's object takes the place of whatever the recording names.
        stand_ins = {str(kind): Scenario.model_fields[kind].default for kind in objects or ()}
        cleared = {"policy_model": None, **_options_of_replaced(reader, keys, objects or {})}
        scenario = recorded_scenario(reader, {**cleared, **stand_ins, **keys})
        _check(reader, keys, scenario.frames)
        airtime = reader.meta["gateway"]["channel"]["airtime"]
        scenario = scenario.with_keys(
            {"frames": reader.frames, "channel.airtime": airtime} | dict(keys)
        )
        devices = on_recorded_links(reader, scenario, recorded_devices(reader, scenario, keys))
        if not devices:
            raise InputError(f"no device reported in {reader.path}, so there is nothing to replay")
        tasks = RecordedTasks(reader, scenario, keys)
        workers = (
            build_workers(scenario, tasks.kernels)
            if "worker" in keys
            else recorded_workers(reader, scenario, tasks.kernels)
        )
        fleet = Fleet(devices, workers, reader.meta["workload"], tasks.labels())
        models = recorded_models(reader)
        if "policy_model" in keys:
            models.pop("policy", None)
        if "policy_model" in keys or scenario.policy.lower() != reader.meta["gateway"]["policy"]:
            models.pop(PRETRAINED, None)
        if "forecast.model" in keys:
            models.pop("forecast", None)
    run = prepare(scenario, out, force=force, fleet=fleet, objects=objects, models=models)
    run.notes["what_if_of"] = reader.path.name
    run.notes["what_if_of_clock"] = reader.meta["clock"]
    if LACKS_UNHEARD in reader.meta:
        run.notes[LACKS_UNHEARD] = True
    return run


def _options_of_replaced(
    reader: Reader, keys: Mapping[str, object], objects: Mapping[Kind, Any]
) -> dict[str, object]:
    """Empty options for each method that another replaces. One that is named again keeps them."""
    cleared: dict[str, object] = {}
    for kind, options_key in OPTIONS_KEY.items():
        key, _ = NAMED_BY[kind]
        if kind in objects:
            name = objects[kind].__name__ if inspect.isclass(objects[kind]) else ""
        elif key in keys:
            name = str(keys[key])
        else:
            continue
        recorded = reader.meta["plugins"].get(kind, {}).get("name") or reduce(
            getitem, key.split("."), reader.meta["scenario"]
        )
        if _class_or_name(name) != _class_or_name(recorded):
            cleared[options_key] = {}
    return cleared


def _class_or_name(name: str) -> str:
    return name.rpartition(":")[2].strip().lower()


def _check(reader: Reader, keys: Mapping[str, object], frames: int) -> None:
    if not reader.frames:
        raise InputError(f"{reader.path} has no complete frame to replay")
    if "frames" in keys and frames > reader.frames:
        raise InputError(f"frames = {frames}, but {reader.path} has only {reader.frames}")
    for key in keys:
        if key in _WHOLE_TABLES:
            raise InputError(f"a what-if takes single keys; write them as {key}.KEY=VALUE")
        if key.partition(".")[0] == "task_kind" and key.rpartition(".")[2] not in _FREE_OF_A_KIND:
            raise InputError(
                f"a what-if keeps the recorded tasks, so it cannot change {key}; it can change "
                f"task_kind.NAME.KEY for the keys {', '.join(_FREE_OF_A_KIND)}"
            )
        if key not in _FREE and (key in _FIXED or key.partition(".")[0] in _FIXED):
            raise InputError(
                f"a what-if keeps the recorded fleet, arrivals, RSSI and income, so it cannot "
                f"change {key}; use `edgerig run` for that"
            )
