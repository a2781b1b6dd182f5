"""The files that a recorded scenario names, gathered into one folder with the scenario.

Models and profiles come out of the recording. A recording may come from anyone, so the only files
read from disk are plug-ins, and one is taken only if it has the recorded hash. None is imported.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import cattrs

from edgerig.running.assembly import PRETRAINED
from edgerig.running.recorded_run import recorded_models
from edgerig.running.task_bodies import TASK_MODEL
from edgerig.scenario.loading import PATH_KEYS, load_scenario, names_a_path
from edgerig_protocol.board import Board
from edgerig_protocol.plugins import names_a_file
from edgerig_protocol.profiles import PROFILES, save_board
from edgerig_protocol.systems import file_name
from edgerig_recording.device_rows import DeviceRow
from edgerig_recording.fog_rows import WorkerRow
from edgerig_recording.reader import Reader
from edgerig_recording.run_rows import ModelRow

MAX_PLUGIN_BYTES = 16 * 2**20
_PLUGIN_KEYS = ("policy", "dispatcher", "method", "kernel", "probe")


class ScenarioFiles:
    def __init__(self, reader: Reader, folder: Path) -> None:
        self._reader, self._folder = reader, folder
        self._scenario = load_scenario(reader.meta["scenario"])
        self._inputs: dict[str, str] = {}
        self.missing: list[str] = []  # what the folder lacks, in words

    def gather(self) -> dict[str, Any]:
        """Write the files. Returns the scenario, with paths that count from the folder."""
        table = self._scenario.model_dump(mode="json")
        self._boards(table)
        for _, kind, content in self._reader.rows(ModelRow):
            self._put(_model_path(kind, content), content)
        first = recorded_models(self._reader)
        for section, key, kinds in (
            (table, "policy_model", ("policy", PRETRAINED)),
            (table["forecast"], "model", ("forecast",)),
        ):
            # A what-if ran on the recording's model, even where its scenario names none.
            if section[key] or self._reader.meta.get("what_if_of"):
                paths = (_model_path(kind, first[kind]) for kind in kinds if kind in first)
                section[key] = next(paths, None)
        described = self._reader.meta["workload"].get("kinds", ())
        for keys, kind in zip(table["task_kind"], described, strict=True):
            keys["model"] = kind["model"] and f"models/{TASK_MODEL}-{kind['model'][:12]}.tflite"
        for kind, plugin in self._reader.meta["plugins"].items():
            if not plugin["sha256"]:
                self.missing.append(f"The {kind} {plugin['name']} was a Python object, not a file.")
            elif not names_a_file(plugin["name"]):
                self.missing.append(f"The {kind} {plugin['name']} is an installed package's.")
        return dict(self._relative("", table))

    def _boards(self, table: dict[str, Any]) -> None:
        """The recording says which board each member had, but not which file that came from."""
        devices = self._profiles((row.device, row.hello) for row in self._reader.rows(DeviceRow))
        workers = self._profiles((row.worker, row.offer) for row in self._reader.rows(WorkerRow))
        if any(_is_custom(board) for board in table["fleet"]["boards"]):
            del table["fleet"]["boards"]
            table["device"] = [
                keys.model_dump(mode="json") | {"board": devices.get(keys.name)}
                for keys in self._scenario.all_devices()
            ]
        for device in table["device"]:
            if device["board"] and _is_custom(device["board"]):
                device["board"] = devices.get(device["name"])
        for worker, keys in zip(table["worker"] or (), self._scenario.worker or (), strict=True):
            if _is_custom(keys.board):
                worker["board"] = workers.get(keys.names[0]) or self._input(keys.board)

    def _profiles(self, messages: Iterable[tuple[str, str]]) -> dict[str, str]:
        paths = {}
        for member, message in messages:
            board = cattrs.structure(json.loads(message)["board"], Board)
            path = f"boards/{_plain(board.name)}-{_short_hash(repr(board).encode())}.json"
            if not (self._folder / path).exists():
                (self._folder / "boards").mkdir(exist_ok=True)
                save_board(board, self._folder / path)
            paths[member] = path
        return paths

    def _relative(self, key: str, value: Any) -> Any:
        if key.endswith("options"):  # only the method knows what its options mean
            return value
        if isinstance(value, Mapping):
            return {name: self._relative(name, inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._relative(key, inner) for inner in value]
        gathered = key in ("board", "boards", "policy_model", "model")
        if gathered or not (isinstance(value, str) and names_a_path(key, value)):
            return value
        if key in _PLUGIN_KEYS:
            return self._plugin(value)
        return self._input(value) if key in PATH_KEYS else value

    def _input(self, path: str) -> str:
        if path not in self._inputs:
            name = file_name(path)
            taken = f"inputs/{name}" in self._inputs.values()
            self._inputs[path] = f"inputs/{f'{len(self._inputs) + 1}-' * taken}{name}"
            self.missing.append(
                f"{self._inputs[path]} is not included. A new run of scenario.toml needs it; "
                "the metrics, replay and what-ifs do not."
            )
        return self._inputs[path]

    def _plugin(self, named: str) -> str:
        path, _, class_name = named.rpartition(":")
        name = file_name(path)
        plugins = self._reader.meta["plugins"].values()
        hashes = {each["sha256"] for each in plugins if each["name"] == f"{name}:{class_name}"}
        for content in self._candidates(path):
            if hashlib.sha256(content).hexdigest() in hashes:
                copy = f"plugins/{_short_hash(content)}/{name}"
                self._put(copy, content)
                return f"{copy}:{class_name}"
        lack = (
            f"The plug-in file {name} is not included, since none has the recorded hash. "
            "Put the version that ran beside the recording, and export again."
        )
        self.missing += [lack] * (lack not in self.missing)
        return f"plugins/{name}:{class_name}"

    def _candidates(self, path: str) -> Iterator[bytes]:
        beside = self._reader.path.parent
        for file in Path(path), beside / path, beside / file_name(path):
            with suppress(OSError, RuntimeError):  # the second is for an unknown user's home
                file = file.expanduser()
                if file.suffix == ".py" and file.is_file():
                    with file.open("rb") as opened:
                        yield opened.read(MAX_PLUGIN_BYTES)

    def _put(self, path: str, content: bytes) -> None:
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / path).write_bytes(content)


def _is_custom(board: str) -> bool:
    return board.strip().lower() not in PROFILES


def _model_path(kind: str, content: bytes) -> str:
    return f"models/{_plain(kind)}-{_short_hash(content)}.tflite"


def _plain(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40] or "unnamed"


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
