"""The priority network, in torch and as a full-int8 TFLite graph."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema

from edgerig_gateway.models.file import ModelCard
from edgerig_trainer.tflite import Graph, Quantization, read_constants

# Past these the Gaussian and the sigmoid are flat to within one int8 step, so the grid stops there.
_GAUSSIAN_REACH = 2.5
_LOGIT_REACH = 8.0
_UNIT = Quantization(1 / 256, -128)  # the grid that TFLite's int8 sigmoid requires
_PREFIXES = ("", "planning.")  # of the names of each network's tensors


class PriorityNetwork(torch.nn.Module):
    """The paper's layers: one Gaussian, then ReLUs, then logits. A priority is their sigmoid."""

    def __init__(self, widths: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterList(
            torch.from_numpy(rng.normal(0, inputs**-0.5, (outputs, inputs))).float()
            for inputs, outputs in pairwise(widths)
        )
        self.biases = torch.nn.ParameterList(torch.zeros(outputs) for outputs in widths[1:])

    def layers(self, rows: torch.Tensor) -> list[torch.Tensor]:
        """Every layer's output; the last is the logits."""
        outputs: list[torch.Tensor] = []
        for index, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rows = torch.nn.functional.linear(rows, weight, bias)
            if index == 0:
                rows = torch.exp(-rows * rows)
            elif index < len(self.weights) - 1:
                rows = torch.relu(rows)
            outputs.append(rows)
        return outputs

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.layers(rows)[-1]


class Part(NamedTuple):
    """One network of a model file."""

    network: PriorityNetwork
    samples: torch.Tensor  # typical rows, to size the grids of its ReLUs


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then run in one order, so a seed repeats whatever the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def export_int8(parts: Sequence[Part], input_grid: Quantization, card: ModelCard) -> bytes:
    """A model file that holds these networks side by side."""
    graph = Graph()
    ends = [_add(graph, _PREFIXES[at], *part, input_grid) for at, part in enumerate(parts)]
    inputs, outputs = zip(*ends, strict=True)
    return graph.finish(inputs, outputs, card)


def _add(
    graph: Graph,
    prefix: str,
    network: PriorityNetwork,
    samples: torch.Tensor,
    input_grid: Quantization,
) -> tuple[int, int]:
    with torch.no_grad():
        outputs = network.layers(samples)
    rows = source = graph.tensor(f"{prefix}features", [samples.shape[1]], input_grid)
    grid = input_grid
    for index, output in enumerate(outputs):
        options = schema.FullyConnectedOptionsT()
        if index == 0:
            output_grid = Quantization(_GAUSSIAN_REACH / 127)
        elif index == len(outputs) - 1:
            output_grid = Quantization(_LOGIT_REACH / 127)
        else:
            output_grid = Quantization.spanning(0, float(output.max()))
            options.fusedActivationFunction = schema.ActivationFunctionType.RELU
        width = output.shape[1]
        rows = graph.operator(
            "FULLY_CONNECTED",
            [rows, *_parameters(graph, prefix, network, index, grid)],
            graph.tensor(f"{prefix}dense.{index}", [width], output_grid),
            options,
            version=4,
        )
        grid = output_grid
        if index == 0:
            rows, grid = _gaussian(graph, rows, width, grid), _UNIT
    priorities = graph.tensor(f"{prefix}priorities", [outputs[-1].shape[1]], _UNIT)
    return source, graph.operator("LOGISTIC", [rows], priorities, version=2)


def import_int8(content: bytes, part: int = 0) -> PriorityNetwork:
    """The network in a file from `export_int8`, to go on training from."""
    constants, prefix = read_constants(content), _PREFIXES[part]
    state = {
        name.removeprefix(prefix): torch.from_numpy(values)
        for name, values in constants.items()
        if name.startswith((f"{prefix}weights.", f"{prefix}biases."))
    }
    shapes = [state[f"weights.{index}"].shape for index in range(len(state) // 2)]
    widths = [shapes[0][1], *(shape[0] for shape in shapes)]
    network = PriorityNetwork(widths, np.random.default_rng(0))
    network.load_state_dict(state)
    return network


def _parameters(
    graph: Graph, prefix: str, network: PriorityNetwork, index: int, input_grid: Quantization
) -> tuple[int, int]:
    weight = network.weights[index].detach().numpy()
    bias = network.biases[index].detach().numpy()
    step = max(float(np.abs(weight).max()), 1e-6) / 127
    bias_step = step * input_grid.step
    return (
        graph.constant(
            f"{prefix}weights.{index}", np.rint(weight / step).astype(np.int8), Quantization(step)
        ),
        graph.constant(
            f"{prefix}biases.{index}",
            np.rint(bias / bias_step).astype(np.int32),
            Quantization(bias_step),
        ),
    )


def _gaussian(graph: Graph, rows: int, width: int, grid: Quantization) -> int:
    """exp(−x²), from the operators that have int8 kernels."""
    minus_one = graph.constant("minus_one", np.array([-1], np.int8), Quantization(1.0))
    negated = graph.tensor("negated", [width], grid)
    exponent = graph.tensor("exponent", [width], Quantization.spanning(-(_GAUSSIAN_REACH**2), 0))
    graph.operator("MUL", [rows, minus_one], negated, schema.MulOptionsT(), version=2)
    graph.operator("MUL", [rows, negated], exponent, schema.MulOptionsT(), version=2)
    return graph.operator("EXP", [exponent], graph.tensor("gaussian", [width], _UNIT), version=2)
