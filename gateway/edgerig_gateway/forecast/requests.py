"""A request is one device's demand in one window of the trace's time, and it has a class.

The trainer and the gateway both encode requests here, so they cannot come to differ.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.spatial import KDTree

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]

# A request's columns: how many tasks came, one task's bits × repeat, and 1 if they are urgent.
FEATURES = ("tasks", "size_bits", "urgency")
TASKS, SIZE, URGENCY = range(len(FEATURES))


def count_tasks(times: Floats, start: float, window: float, windows: int) -> Floats:
    """How many of the sorted `times`, in any one unit, fall in each window [start, end)."""
    edges = start + window * np.arange(windows + 1)
    return np.diff(np.searchsorted(times, edges)).astype(np.float64)


def requests_of(tasks: Floats, size_bits: float, urgent: bool) -> Floats:
    """One device's requests, a row for each count."""
    requests = np.empty((len(tasks), len(FEATURES)))
    requests[:, TASKS], requests[:, SIZE], requests[:, URGENCY] = tasks, size_bits, urgent
    return requests


@dataclass(frozen=True)
class RequestScale:
    """Standardises requests. Each array has one entry a feature."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats

    @staticmethod
    def fitted(requests: Floats) -> "RequestScale":
        low, high = requests.min(axis=0), requests.max(axis=0)
        return RequestScale(
            low, high, requests.mean(axis=0), np.where(high > low, requests.std(axis=0), 1)
        )

    def points(self, requests: Floats) -> Floats:
        """Clipped to what training saw, so a feature that never varied there has no say."""
        return (np.clip(requests, self.low, self.high) - self.mean) / self.deviation


@dataclass(frozen=True)
class RequestClasses:
    """A request has the class of the nearest landmark, which is a request from training."""

    scale: RequestScale
    landmarks: Floats  # (n, features)
    labels: Labels  # (n,)
    centres: Floats  # (classes, features): each class's mean request

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree  # slow to load, and most runs use no forecast model

        return KDTree(self.scale.points(self.landmarks))

    def assign(self, requests: Floats) -> Labels:
        """For any array whose last axis is the features."""
        _, nearest = self._tree.query(self.scale.points(requests))
        return np.asarray(self.labels[nearest])

    def encode(self, requests: Floats) -> NDArray[np.float32]:
        """The network's input: the one-hot class, then the standardised features.

        A window whose task count is NaN was not observed, and is all zeros.
        """
        seen = ~np.isnan(requests[..., TASKS, None])
        filled = np.nan_to_num(requests)
        parts = (np.eye(len(self))[self.assign(filled)], self.scale.points(filled))
        return np.where(seen, np.concatenate(parts, axis=-1), 0).astype(np.float32)

    def expected_tasks(self, probabilities: Floats, histories: Floats) -> Floats:
        """The classes' mean counts, plus how far each device has lately been above its classes'.

        Without that term, a device busier than any in training would be forecast far too low.
        """
        tasks = self.centres[:, TASKS]
        excess = histories[..., TASKS] - tasks[self.assign(np.nan_to_num(histories))]
        return np.asarray(np.maximum(probabilities @ tasks + np.nanmean(excess, axis=-1), 0))

    def stored(self) -> dict[str, tuple[float, ...]]:
        """As entries of a model card's `scaling`."""
        arrays = {field.name: getattr(self.scale, field.name) for field in fields(RequestScale)}
        arrays |= {"landmarks": self.landmarks, "labels": self.labels, "centres": self.centres}
        return {name: tuple(map(float, values.ravel())) for name, values in arrays.items()}

    @staticmethod
    def restored(scaling: dict[str, tuple[float, ...]]) -> "RequestClasses":
        """The reverse of `stored`. Raises KeyError or ValueError if the entries do not agree."""

        def table(name: str) -> Floats:
            return np.array(scaling[name], dtype=np.float64).reshape(-1, len(FEATURES))

        scale = RequestScale(
            *(table(field.name).reshape(len(FEATURES)) for field in fields(RequestScale))
        )
        landmarks, centres = table("landmarks"), table("centres")
        labels = np.array(scaling["labels"]).reshape(len(landmarks))
        if set(labels.tolist()) != set(range(max(1, len(centres)))) or min(scale.deviation) <= 0:
            raise ValueError("the landmarks do not match the classes")
        if not all(np.isfinite(values).all() for values in scaling.values()):
            raise ValueError("a number is not finite")
        return RequestClasses(scale, landmarks, labels.astype(np.intp), centres)
