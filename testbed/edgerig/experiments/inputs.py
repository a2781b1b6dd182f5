"""The files that scenarios name: data, traces, profiles, models and plug-ins."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from edgerig.scenario.definition import Scenario
from edgerig.scenario.loading import names_a_path
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.plugins import load_plugin, names_a_file


class Inputs:
    def __init__(self, scenarios: Iterable[Scenario]) -> None:
        self.digests: dict[Path, str] = {}
        self.helpers: set[Path] = set()  # modules that a plug-in imported from beside it
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._folders: set[Path] = set()
        for scenario in scenarios:
            with_paths(scenario.model_dump(mode="json"), self._add)
        for folder in self._folders:
            for name, file in modules_in(folder).items():
                if name.partition(".")[0] == file.relative_to(folder).parts[0].removesuffix(".py"):
                    self.helpers.add(file)
                    self._add(file, "")

    def by_content(self, table: Any) -> Any:
        """With each path replaced by its file's name and hash, which hold wherever it is moved."""
        return with_paths(table, lambda path, _: self._named(path))

    @property
    def helpers_by_content(self) -> list[str]:
        return sorted(map(self._named, self.helpers))

    def check_unchanged(self) -> None:
        for path, stamp in self._stamps.items():
            if (now := _stamp(path)) == stamp:
                continue
            # An editor or git may write a file again without changing it.
            if now is None or _digest(path) != self.digests[path]:
                raise RunError(f"{path} changed between runs, so they would not be comparable")
            self._stamps[path] = now

    def _named(self, path: Path) -> str:
        return f"{path.name}@{self.digests[path][:12]}"

    def _add(self, path: Path, class_name: str) -> str:
        if path not in self.digests:
            self._stamps[path] = _stamp(path)
            self.digests[path] = _digest(path)
            if class_name:
                load_plugin(f"{path}:{class_name}")
                self._folders.add(path.parent)
        return str(path)


def with_paths(value: Any, change: Callable[[Path, str], str], key: str = "") -> Any:
    """A scenario's table with each file changed. `change` also gets a plug-in's class."""
    if "options" in key:  # only the method knows what its options mean
        return value
    if isinstance(value, dict):
        return {name: with_paths(inner, change, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_paths(inner, change, key) for inner in value]
    if not (isinstance(value, str) and value and names_a_path(key, value)) or key == "name":
        return value
    file, colon, name = value, "", ""
    if names_a_file(value) and not value.endswith(".py"):
        file, colon, name = value.rpartition(":")
    return change(Path(file).expanduser().absolute(), name) + colon + name


def modules_in(folder: Path) -> dict[str, Path]:
    """The imported modules whose files are under `folder`, but for edgerig's own."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if name.partition(".")[0].partition("_")[0] != "edgerig"
    }
    return {
        name: Path(file)
        for name, file in files.items()
        if isinstance(file, str) and file.startswith(f"{folder}{os.sep}")
    }


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
