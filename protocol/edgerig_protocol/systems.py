"""What differs between Linux, macOS and Windows, and is needed in more than one place."""

import shlex
import subprocess
import sys
import time
from pathlib import PureWindowsPath
from typing import Any

from edgerig_protocol.errors import InputError

# APART is for Popen: with it, Ctrl-C in the terminal does not reach the new process.
# `busy_time` is the seconds that this thread has computed, for timing something short.
if sys.platform == "win32":
    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    busy_time = time.perf_counter  # Windows counts processor time only in steps of 16 ms
else:
    APART: dict[str, Any] = {"start_new_session": True}
    busy_time = time.thread_time

_NAMES = {"darwin": "macOS", "win32": "Windows"}


def require_linux(what: str, instead: str) -> None:
    if sys.platform != "linux":
        system = _NAMES.get(sys.platform, sys.platform)
        raise InputError(f"{what} needs Linux, and this is {system}; {instead}")


def file_name(recorded_path: str) -> str:
    """A recording may be from another system, so both `/` and `\\` end a folder's name."""
    return PureWindowsPath(recorded_path).name


def quoted(word: object) -> str:
    """As the user must type it in this system's shell."""
    text = str(word)
    if sys.platform == "win32":
        return text if all(c.isalnum() or c in "_-.:/\\" for c in text) else f'"{text}"'
    return shlex.quote(text)
