"""Tells a user at a terminal why the first run of an installation is slow to start."""

import multiprocessing
import sys
from functools import cache

from numba.core import event

NOTICE = "Compiling edgerig's solvers. This can take a minute, and later runs do not need it."


class _Notice(event.Listener):
    """numba sends no event for a function that it finds in its cache."""

    _given = False

    def on_start(self, event: event.Event) -> None:
        ours = event.data["dispatcher"].py_func.__module__.startswith("edgerig_gateway")
        if ours and not self._given and sys.stderr and sys.stderr.isatty():
            self._given = True
            print(NOTICE, file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


@cache
def announce_compiling() -> None:
    """Helper processes stay silent, or each would repeat the notice."""
    if multiprocessing.parent_process() is None:
        event.register("numba:compile", _Notice())
