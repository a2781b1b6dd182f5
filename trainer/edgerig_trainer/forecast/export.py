"""A `DemandNetwork` as a TFLite graph with int8 weights and float activations.

The LSTM is unrolled: TFLite's fused operator keeps state between calls and has a fixed batch.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema

from edgerig_gateway.models.file import ModelCard
from edgerig_trainer.forecast.network import DemandNetwork
from edgerig_trainer.tflite import Graph, Quantization

_ASYMMETRIC_INPUTS_VERSION = 9  # of FULLY_CONNECTED


class _Layer(NamedTuple):
    weight: int
    bias: int
    width: int


class _Writer:
    """Operators on tensors of (rows, width)."""

    def __init__(self) -> None:
        self.graph = Graph()
        self._names = map(str, count())

    def apply(self, name: str, inputs: Sequence[int], width: int, options: Any = None) -> int:
        output = self.graph.tensor(next(self._names), [width])
        version = _ASYMMETRIC_INPUTS_VERSION if name == "FULLY_CONNECTED" else 1
        return self.graph.operator(name, inputs, output, options, version)

    def integers(self, *values: int) -> int:
        return self.graph.constant(next(self._names), np.array(values, np.int32))

    def layer(self, name: str, weight: torch.Tensor, bias: torch.Tensor) -> _Layer:
        step = max(float(weight.abs().max()), 1e-6) / 127
        stored = np.rint(weight.numpy() / step).astype(np.int8)
        return _Layer(
            self.graph.constant(f"{name}/weight", stored, Quantization(step)),
            self.graph.constant(f"{name}/bias", bias.detach().numpy()),
            len(bias),
        )

    def dense(self, layer: _Layer, rows: int, relu: bool = False) -> int:
        options = schema.FullyConnectedOptionsT()
        options.asymmetricQuantizeInputs = True
        if relu:
            options.fusedActivationFunction = schema.ActivationFunctionType.RELU
        return self.apply("FULLY_CONNECTED", [rows, layer.weight, layer.bias], layer.width, options)

    def join(self, parts: Sequence[int], width: int) -> int:
        options = schema.ConcatenationOptionsT()
        options.axis = 1
        return self.apply("CONCATENATION", parts, width, options)


@torch.no_grad()
def export(network: DemandNetwork, history: int, card: ModelCard, softmax: bool = True) -> bytes:
    """A model file from (rows, history, width) to each class's probability, or else to logits."""
    writer, convolution, lstm = _Writer(), network.convolution, network.lstm
    width = convolution.in_channels if convolution else lstm.input_size
    windows = writer.graph.tensor("windows", [history, width])
    flat = writer.apply("RESHAPE", [windows, writer.integers(-1, history * width)], history * width)

    span, stride = (convolution.kernel_size[0], convolution.stride[0]) if convolution else (1, 1)
    size = writer.integers(-1, span * width)
    sequence = [
        writer.apply("SLICE", [flat, writer.integers(0, step * width), size], span * width)
        for step in range(0, history - span + 1, stride)
    ]
    if convolution:
        # Neighbouring windows lie side by side in a row, so a filter is a dense layer on a slice.
        assert convolution.bias is not None
        filters = convolution.weight.transpose(1, 2).flatten(1)
        layer = writer.layer("convolution", filters, convolution.bias)
        sequence = [writer.dense(layer, rows, relu=True) for rows in sequence]

    rows = _unroll(writer, lstm, "l0", sequence)
    if lstm.bidirectional:
        backward = _unroll(writer, lstm, "l0_reverse", sequence[::-1])
        rows = writer.join([rows, backward], 2 * lstm.hidden_size)
    dense = writer.layer("dense", network.dense.weight, network.dense.bias)
    logits = writer.layer("logits", network.logits.weight, network.logits.bias)
    rows = writer.dense(logits, writer.dense(dense, rows, relu=True))
    if softmax:
        options = schema.SoftmaxOptionsT()
        options.beta = 1.0
        rows = writer.apply("SOFTMAX", [rows], logits.width, options)
    return writer.graph.finish(windows, rows, card)


def _unroll(writer: _Writer, lstm: torch.nn.LSTM, direction: str, sequence: Sequence[int]) -> int:
    """The last hidden state. Torch stacks its gates as input, forget, candidate, output."""
    width = lstm.hidden_size
    w_input, w_hidden, b_input, b_hidden = (
        getattr(lstm, f"{name}_{direction}")
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    from_input = writer.layer(f"{direction}/input", w_input, b_input + b_hidden)
    from_hidden = writer.layer(f"{direction}/hidden", w_hidden, torch.zeros(4 * width))
    size = writer.integers(-1, width)
    starts = [writer.integers(0, gate * width) for gate in range(4)]

    def each(name: str, *inputs: int) -> int:
        return writer.apply(name, inputs, width)

    hidden = cell = None  # both start at zero, which the first step leaves out
    for rows in sequence:
        gates = writer.dense(from_input, rows)
        if hidden is not None:
            gates = writer.apply("ADD", [gates, writer.dense(from_hidden, hidden)], 4 * width)
        admit, keep, candidate, show = (each("SLICE", gates, start, size) for start in starts)
        new = each("MUL", each("LOGISTIC", admit), each("TANH", candidate))
        cell = new if cell is None else each("ADD", new, each("MUL", each("LOGISTIC", keep), cell))
        hidden = each("MUL", each("LOGISTIC", show), each("TANH", cell))
    assert hidden is not None
    return hidden
