"""How the solver's loops are compiled: once for each installation, then read from numba's cache."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

P = ParamSpec("P")
R = TypeVar("R")


class _QuickCache(FunctionCache):
    """Before it reads a file, numba's own cache loads the whole compiler, and SciPy with it.

    Machine code needs only numba's runtime. If nothing is cached, the compiler loads itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(Exception):  # these parts of numba are private, and may change
            if loaded := self._load_overload(sig, target_context):  # type: ignore[no-untyped-call]
                return loaded
        return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Division follows IEEE rules, as infinite caps need, and other threads run meanwhile."""
    # Nothing takes these functions' addresses, and leaving that wrapper out shortens compilation.
    unlisted: dict[str, Any] = {"no_cfunc_wrapper": True}
    jitted: Any = numba.njit(nogil=True, error_model="numpy", **unlisted)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        jitted._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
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
