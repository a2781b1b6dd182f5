"""Running a model file on LiteRT."""

from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

from edgerig_gateway.models.file import ModelFile
from edgerig_protocol.errors import InputError


class LiteRtNetwork:
    """A network with one input and one output, run on any number of rows. One thread at a time.

    A file may hold several side by side, and `part` says which this is.
    """

    def __init__(self, model: ModelFile, part: int = 0) -> None:
        try:
            # XNNPACK rounds in its own way on each processor, and prints to standard error.
            self._interpreter = Interpreter(
                model_content=model.content,
                num_threads=1,
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
            self._interpreter.allocate_tensors()
            self._input = self._interpreter.get_input_details()[part]
            self._output = self._interpreter.get_output_details()[part]
        except (IndexError, ValueError, RuntimeError) as error:
            raise InputError(f"LiteRT cannot run {model.source}: {error}") from None
        self._shape = tuple(self._input["shape"])
        self.input_shape: tuple[int, ...] = self._shape[1:]
        self.output_shape: tuple[int, ...] = tuple(self._output["shape"][1:])
        # A real value is (stored − zero) × step. A float tensor has the step 0.
        self.input_step, self.input_zero = self._input["quantization"]
        self.output_step, self.output_zero = self._output["quantization"]

    def run(self, rows: NDArray[Any]) -> NDArray[Any]:
        """From the input tensor's own type to the output tensor's. Needs at least one row."""
        interpreter = self._interpreter
        if rows.shape != self._shape:
            interpreter.resize_tensor_input(self._input["index"], rows.shape)
            interpreter.allocate_tensors()
            self._shape = rows.shape
        interpreter.set_tensor(self._input["index"], rows)
        interpreter.invoke()
        output: NDArray[Any] = interpreter.get_tensor(self._output["index"])
        return output

    def predict(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """`run`, from real values to real values."""
        if self.input_step:
            rows = np.clip(np.rint(rows / self.input_step) + self.input_zero, -128, 127)
        output = self.run(rows.astype(self._input["dtype"])).astype(np.float64)
        return (output - self.output_zero) * self.output_step if self.output_step else output
