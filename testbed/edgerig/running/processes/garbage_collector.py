"""Keeps Python's garbage collector out of the frames."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# New objects between collections.
SHORT = 5_000  # a collection of so many takes a few milliseconds
RARE = 100_000  # on the virtual clock a pause delays nothing, and most objects are freed by then


@contextmanager
def short_collections(young_objects: int = SHORT) -> Iterator[None]:
    """A full collection over numba's and pandas' objects would take a third of a frame."""
    before = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(young_objects)
    try:
        yield
    finally:
        gc.set_threshold(*before)
        gc.unfreeze()
