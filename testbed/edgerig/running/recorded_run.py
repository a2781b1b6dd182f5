"""The scenario, settings and models of a recorded run, for resuming or replaying it."""

import os
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import cattrs
import numpy as np

from edgerig.running.assembly import PRETRAINED, plugins_of
from edgerig.scenario.definition import Scenario
from edgerig.scenario.loading import load_scenario
from edgerig_gateway.devices.session import Session
from edgerig_gateway.frame.observing import observe
from edgerig_gateway.frame.roster import Roster
from edgerig_gateway.offloading.contract import Problem, SharedChannel
from edgerig_gateway.offloading.problems import linear_problem
from edgerig_gateway.offloading.solver import channel_problems
from edgerig_gateway.settings import GatewaySettings
from edgerig_protocol import wire
from edgerig_protocol.errors import InputError
from edgerig_protocol.messages import Hello, State
from edgerig_protocol.plugins import BUILT_IN_KERNEL, names_a_file
from edgerig_protocol.tasks import TFLITE, WORK
from edgerig_recording.problem_rows import ProblemRow
from edgerig_recording.queries import reruns
from edgerig_recording.reader import Reader

# The scenario key that names each kind of plug-in that a gateway runs, and the option that sets it.
NAMED_BY = {
    "policy": ("policy", "--policy {}"),
    "dispatcher": ("dispatcher", "--dispatcher {}"),
    "forecaster": ("forecast.method", "--set forecast.method={}"),
}


def recorded_scenario(reader: Reader, keys: Mapping[str, object]) -> Scenario:
    """The recorded scenario with `keys` on top, and with no plug-in that `keys` does not name.

    A recording may come from anyone, so nothing that it names is ever imported.
    """
    table: dict[str, Any] = reader.meta["scenario"]
    table = table | {"device": [device | {"probe": None} for device in table["device"]]}
    built_in = {"tasks.kernel": BUILT_IN_KERNEL} | {
        f"task_kind.{kind['name']}.kernel": BUILT_IN_KERNEL
        for kind in table.get("task_kind", ())
        if kind["kernel"] not in (WORK, TFLITE)
    }
    scenario = load_scenario(table, {**built_in, **keys})
    names = scenario.policy, scenario.dispatcher, scenario.forecast.method
    for (kind, (key, option)), name in zip(NAMED_BY.items(), names, strict=True):
        recorded = reader.meta["plugins"].get(kind, {}).get("name")
        if key not in keys and (recorded or names_a_file(name)):
            name = recorded or Path(name).name
            spelt = name if names_a_file(name) or name == scenario.policy else f"FILE.py:{name}"
            raise InputError(
                f"{reader.path} was run with the {kind} {name}, and a recording never loads code; "
                f"name it again, with {option.format(spelt)}"
            )
    return scenario


def is_check(recording: str | os.PathLike[str], keys: Mapping[str, object]) -> bool:
    """Whether `keys` change nothing, because they only name the run's own plug-ins again."""
    with Reader(recording) as reader:
        scenario = recorded_scenario(reader, keys)
        return keys.keys() <= {
            key
            for kind, (key, _) in NAMED_BY.items()
            if kind in reader.meta["plugins"] and same_plugins(reader, scenario, kind)
        }


def same_plugins(reader: Reader, scenario: Scenario, kind: str) -> bool:
    """Whether the scenario names the very class, from the very file, that the recording ran."""
    recorded, named = reader.meta["plugins"].get(kind), plugins_of(scenario, {}).get(kind)
    if recorded is None or named is None:
        return recorded is named
    same_class = recorded["name"].rpartition(":")[2] == named["name"].rpartition(":")[2]
    return bool(same_class and recorded["sha256"] in ("", named["sha256"]))


def hello_of(text: str) -> Hello:
    return cast(Hello, wire.parse(Hello, text.encode()))


def recorded_settings(reader: Reader) -> GatewaySettings:
    return cattrs.structure(reader.meta["gateway"], GatewaySettings)


def recorded_models(reader: Reader, digests: Mapping[str, str] | None = None) -> dict[str, bytes]:
    """The model files with these digests, by kind. By default, those that the run began with."""
    if digests is None:
        digests = reruns.first_model_digests(reader)
    models = reruns.model_of_kind(reader, PRETRAINED)
    for kind, digest in digests.items():
        if (content := reruns.model_content(reader, digest)) is None:
            raise InputError(f"{reader.path} is damaged: its {kind} model is missing")
        models[kind] = content
    return models


def recorded_problems(path: str | os.PathLike[str]) -> Iterator[Problem]:
    """The offloading problem of each decided frame and channel of a recording, in order.

    Channels that compete for the fog each have their part of its room.
    """
    for problem in recorded_frames(path):
        yield from channel_problems(problem)


def recorded_frames(path: str | os.PathLike[str]) -> Iterator[Problem]:
    """The offloading problem of each decided frame, with all its channels."""
    with Reader(path) as reader:
        if "migrated_from" in reader.meta:
            yield from _problems_from_reports(reader)
            return
        for _, rows in groupby(reruns.problem_rows(reader), key=lambda row: row.frame):
            columns = zip(*rows, strict=True)
            given = dict(zip(ProblemRow._fields, columns, strict=True))
            same = "weight", "gain", "energy_j", "local_bps", "link_bps", "radio_w"
            numbers = np.array(given["channel"])
            airtimes = dict(zip(given["channel"], given["airtime"], strict=True))
            yield linear_problem(
                devices=given["device"],
                frame_s=reader.frame_us / 1e6,
                airtime=min(airtimes.values()),
                channels=[
                    SharedChannel(number, airtime, np.flatnonzero(numbers == number))
                    for number, airtime in airtimes.items()
                ],
                fog_room_s=given["fog_room_s"][0],
                fog_s_per_bit=[np.inf if each is None else each for each in given["fog_s_per_bit"]],
                backlog_bits=given["demand_bits"],
                **{name: given[name] for name in same},
            )


def _problems_from_reports(reader: Reader) -> Iterator[Problem]:
    """Format 1 kept no problems. Each followed from its frame's reports alone."""
    settings = recorded_settings(reader)
    hellos = {(row.device, row.boot): hello_of(row.hello) for row in reruns.device_joins(reader)}
    for frame, rows in groupby(reruns.granted_reports(reader), key=lambda row: row[0]):
        sessions = [
            Session(name, hellos[name, boot], frame, state=State(*state))
            for _, name, boot, *state in rows
        ]
        for session in sessions:
            session.clip_claims(settings.most_backlog_bytes, settings.most_budget_j)
        yield observe(Roster(settings, sessions), frame, {}).seen.problem
