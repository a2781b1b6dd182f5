"""The devices' task kernel, compiled, for the virtual clock. NumPy does its sorting."""

import numpy as np

from edgerig_gateway.offloading.compiled import compiled
from edgerig_protocol.kernel import COLUMNS, READING_BYTES, scores_of_sorted

_scores_of_sorted = compiled(scores_of_sorted)
_VALUE = np.dtype("<f4")


def quick_anomaly_scores(body: bytes) -> tuple[int, ...]:
    values = np.frombuffer(body, _VALUE)
    columns = values.reshape(-1, COLUMNS).T.copy()
    columns.sort()  # puts infinities and NaNs at the ends
    return _scores_of_sorted(columns, values[-COLUMNS:], len(body) // READING_BYTES)
