"""How the solver's loops are compiled: once for each installation, then read from numba's cache."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Division follows IEEE rules, as infinite caps need, and other threads run meanwhile."""
    # Nothing takes these functions' addresses, and leaving that wrapper out shortens compilation.
    unlisted: dict[str, Any] = {"no_cfunc_wrapper": True}
    jitted: Any = numba.njit(nogil=True, error_model="numpy", **unlisted)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        jitted.enable_caching()
    return cast(Callable[P, R], jitted)


def _drop_stale_cache() -> None:
    """numba watches a function's own file, and would miss an edit to one that it calls."""
    for folder in (Path(__file__).parent, Path(__file__).with_name("lookahead")):
        edited = max(source.stat().st_mtime for source in folder.glob("*.py"))
        for index in folder.glob("__pycache__/*.nbi"):
            with suppress(OSError):
                if index.stat().st_mtime < edited:
                    index.unlink()


_drop_stale_cache()
