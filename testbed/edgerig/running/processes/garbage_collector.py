"""Keeps Python's garbage collector out of the frames, and out of start-up."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# New objects between collections.
SHORT = 5_000  # a collection of so many takes a few milliseconds
# A frame makes about half so many for each device, and frees them again. Collecting those would
# only hold up a large fleet's reports.
FOR_EACH_MEMBER = 100
RARE = 100_000  # on the virtual clock a pause delays nothing, and most objects are freed by then


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Modules stay until the process ends, so no collection need visit them, not even the last."""
    modules, enabled = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        if enabled:
            gc.enable()


@contextmanager
def collections_every(young_objects: int) -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(young_objects)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def short_collections(members: int) -> Iterator[None]:
    """A full collection over numba's and pandas' objects would take a third of a frame."""
    gc.freeze()
    try:
        with collections_every(max(SHORT, FOR_EACH_MEMBER * members)):
            yield
    finally:
        gc.unfreeze()
