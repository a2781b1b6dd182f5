"""The paper's CNN-BiLSTM on LiteRT: from a device's latest requests to the class of its next."""

import numpy as np

from edgerig_gateway.forecast.requests import FEATURES, Floats, RequestClasses
from edgerig_gateway.models.file import ModelFile
from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_protocol.errors import InputError

_BATCH_ROWS = 1024  # LiteRT holds every step's tensors for a whole batch


class ClassModel:
    def __init__(self, model: ModelFile) -> None:
        self.file = model
        self._network = LiteRtNetwork(self.file)
        try:
            self.classes = RequestClasses.restored(self.file.card.scaling)
            (self.window_s,) = self.file.card.scaling["window_s"]  # in the trace's time
            self.history, width = map(int, self._network.input_shape)
            shapes = (width - len(FEATURES),), self._network.output_shape
            if self.window_s <= 0 or set(shapes) != {(len(self.classes),)}:
                raise ValueError("the network does not match the card")
            self.classes.assign(self.classes.landmarks[:1])  # loads SciPy before the first frame
        except (KeyError, ValueError):
            raise InputError(
                f"{self.file.source} has a card that does not describe its network; "
                "make a new one with `edgerig train forecast`"
            ) from None

    def probabilities(self, histories: Floats) -> Floats:
        """(devices, history, features), oldest first, to (devices, classes)."""
        batches = [
            self._network.predict(self.classes.encode(histories[first : first + _BATCH_ROWS]))
            for first in range(0, len(histories), _BATCH_ROWS)
        ]
        return np.concatenate(batches) if batches else np.empty((0, len(self.classes)))

    def tasks(self, histories: Floats) -> Floats:
        """Each device's expected task count in its next window."""
        return self.classes.expected_tasks(self.probabilities(histories), histories)
