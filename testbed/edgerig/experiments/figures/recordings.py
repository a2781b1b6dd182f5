"""Recordings by method. Those that differ only in their seed are runs of one method."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edgerig.analysis.wording import first_of, unfinished
from edgerig.experiments.figures.runs import Point, Runs
from edgerig.experiments.metrics import Row, row_of
from edgerig_protocol.errors import InputError
from edgerig_protocol.systems import file_name
from edgerig_recording.reader import Reader


@dataclass
class Method:
    setting: str  # all that its recordings share
    names: tuple[str, ...]  # to choose from: the first that tells all methods apart is used
    paths: list[Path] = field(default_factory=list)
    seeds: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def readers(self) -> Iterator[Reader]:
        for path in self.paths:
            with Reader(path) as reader:
                yield reader


def methods_in(paths: Sequence[Path], names: Sequence[str | None]) -> dict[str, Method]:
    """By name. `names` has the user's name for each recording, or None."""
    methods: list[Method] = []
    for index, (path, name) in enumerate(zip(paths, names, strict=True)):
        with Reader(path) as reader:
            meta, frames = reader.meta, reader.frames
        if any(map(path.samefile, paths[:index])):
            raise InputError(f"{path} is given twice; give each recording once")
        if not frames:
            raise InputError(f"{path} has no complete frame, so there is nothing to draw")
        policy, dispatcher = (file_name(meta["gateway"][k]) for k in ("policy", "dispatcher"))
        same = (meta["scenario"] | {"seed": 0}, meta["clock"], meta["plugins"], frames)
        setting = json.dumps([name, policy, dispatcher, bool(meta.get("what_if_of")), *same])
        alike = (m for m in methods if m.setting == setting and meta["seed"] not in m.seeds)
        if (method := next(alike, None)) is None:
            choices = (policy, dispatcher, f"{policy} + {dispatcher}", path.stem, str(path))
            method = Method(setting, tuple(name or choice for choice in choices))
            methods.append(method)
        method.paths.append(path)
        method.seeds.add(meta["seed"])
        if meta["status"] != "finished":
            method.notes.append(f"{path.name}: {unfinished(meta['status'])}")
    for chosen in zip(*(method.names for method in methods), strict=True):
        if len(set(chosen)) == len(methods):
            return dict(zip(chosen, methods, strict=True))
    raise InputError("recordings under one name must have the same scenario, and different seeds")


def only(methods: Mapping[str, Method], names: Sequence[str]) -> Mapping[str, Method]:
    if unknown := [name for name in names if name not in methods]:
        raise InputError(f"--only {unknown[0]!r}: choose from {first_of(list(methods), 20)}")
    return {name: each for name, each in methods.items() if name in names or not names}


def notes_on(methods: Mapping[str, Method]) -> list[str]:
    return [note for method in methods.values() for note in method.notes]


def runs_of(methods: Mapping[str, Method]) -> Runs:
    points: dict[Point, list[Row]] = {
        (name,): list(map(row_of, each.readers())) for name, each in methods.items()
    }
    return Runs(["method"], points, "seeds", notes=notes_on(methods))
