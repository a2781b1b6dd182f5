"""The CNN-BiLSTM that forecasts each stream's tasks in the coming frames, on LiteRT."""

import numpy as np

from edgerig_gateway.forecast.contract import ArrivalForecast
from edgerig_gateway.forecast.rates import (
    CANDIDATES,
    FEATURES,
    FIRST_OUTPUTS,
    HISTORY,
    OUTPUTS,
    PAST_RATES,
    REVISED_OUTPUTS,
    SPANS,
    UNKNOWN,
    summarise,
)
from edgerig_gateway.forecast.requests import Floats, Labels
from edgerig_gateway.models.file import ModelFile
from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_protocol.errors import InputError


class RateModel:
    def __init__(self, model: ModelFile) -> None:
        self.file, self._network = model, LiteRtNetwork(model)
        shapes = self._network.input_shape, self._network.output_shape
        if shapes != ((len(SPANS), len(FEATURES)), (len(OUTPUTS) * CANDIDATES,)):
            raise InputError(
                f"{model.source} has a card that does not describe its network; "
                "make a new one with `edgerig train forecast`"
            )

    def forecast(self, counts: Floats, kinds: Labels, ahead: Labels) -> ArrivalForecast | None:
        """`counts` has a row for each stream, newest frame first, and NaN where it is unwatched.

        One call of the network serves them all. None if no stream has been watched yet.
        """
        counts = counts[:, :HISTORY]
        known = ~np.isnan(counts).all(axis=1)
        if not known.any():
            return None
        past = summarise(counts[known], kinds[known])
        logits = self._network.predict(past.inputs).reshape(-1, *UNKNOWN.shape) + UNKNOWN
        weights = np.exp(logits - logits.max(axis=2, keepdims=True))
        weights /= weights.sum(axis=2, keepdims=True)
        terms = np.full((3, len(counts), len(OUTPUTS)), np.nan)
        terms[0, known] = np.einsum("soc,sc->so", weights[..., :PAST_RATES], past.rates)
        terms[1, known] = weights[..., -2]
        terms[2, known] = weights[..., -1] * past.fleet_scale
        first = _outputs_for(FIRST_OUTPUTS, ahead)
        revised = len(FIRST_OUTPUTS) + _outputs_for(REVISED_OUTPUTS, ahead)
        return ArrivalForecast(terms[0][:, first], terms[:, :, revised])


def _outputs_for(outputs: tuple[range, ...], ahead: Labels) -> Labels:
    """The last output also stands for every frame after its own."""
    return np.searchsorted([frames.start for frames in outputs[1:]], ahead, side="right")
