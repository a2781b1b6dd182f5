"""Writing a TFLite graph straight into a flatbuffer, with its model card."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from edgerig_gateway.models.file import IDENTIFIER, METADATA_NAME, ModelCard, card_bytes, seal

_SCHEMA_VERSION = 3


@dataclass(frozen=True)
class Quantization:
    """A real value is (stored − zero) × step."""

    step: float
    zero: int = 0

    @staticmethod
    def spanning(low: float, high: float) -> "Quantization":
        """The int8 grid from `low` to `high`, which must have zero between them."""
        step = max(high - low, 1e-6) / 255
        return Quantization(step, round(-128 - low / step))


class Graph:
    """Add tensors and operators in the order that they run, then `finish`."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[tuple[int, int]] = []
        self._buffers = [schema.BufferT()]  # by convention, the first is empty

    def tensor(
        self,
        name: str,
        row_shape: Sequence[int],
        quantization: Quantization | None = None,
    ) -> int:
        """Any number of rows of this shape: int8 if it has a quantization, or else float32."""
        index = self._add(
            name, [1, *row_shape], "INT8" if quantization else "FLOAT32", quantization
        )
        self._tensors[index].shapeSignature = [-1, *row_shape]
        return index

    def constant(
        self, name: str, values: NDArray[Any], quantization: Quantization | None = None
    ) -> int:
        """Stored values, in their own dtype."""
        index = self._add(name, values.shape, values.dtype.name.upper(), quantization)
        self._tensors[index].buffer = self._buffer(values.tobytes())
        return index

    def operator(
        self, name: str, inputs: Sequence[int], output: int, options: Any = None, version: int = 1
    ) -> int:
        """Run the builtin `name`, with options such as `MulOptionsT()`. Returns `output`."""
        code = (getattr(schema.BuiltinOperator, name), version)
        if code not in self._codes:
            self._codes.append(code)
        operator = schema.OperatorT()
        operator.opcodeIndex = self._codes.index(code)
        operator.inputs, operator.outputs = list(inputs), [output]
        if options is not None:
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        self._operators.append(operator)
        return output

    def finish(
        self, inputs: int | Sequence[int], outputs: int | Sequence[int], card: ModelCard
    ) -> bytes:
        """The whole model file. Each network in it has one input and one output."""
        subgraph = schema.SubGraphT()
        subgraph.tensors, subgraph.operators = self._tensors, self._operators
        subgraph.inputs, subgraph.outputs = np.ravel(inputs).tolist(), np.ravel(outputs).tolist()
        metadata = schema.MetadataT()
        metadata.name, metadata.buffer = METADATA_NAME, self._buffer(card_bytes(card))
        model = schema.ModelT()
        model.version, model.description = _SCHEMA_VERSION, f"edgerig {card.kind}"
        model.operatorCodes = [_operator_code(*code) for code in self._codes]
        model.subgraphs, model.buffers, model.metadata = [subgraph], self._buffers, [metadata]
        return _sealed(model)

    def _add(
        self, name: str, shape: Sequence[int], dtype: str, quantization: Quantization | None
    ) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape = name, list(shape)
        tensor.type = getattr(schema.TensorType, dtype)
        if quantization:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = [quantization.step]
            tensor.quantization.zeroPoint = [quantization.zero]
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def _buffer(self, data: bytes) -> int:
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data, np.uint8)
        self._buffers.append(buffer)
        return len(self._buffers) - 1


def read_constants(content: bytes) -> dict[str, NDArray[np.float32]]:
    """The real values of a checked model file's constants, by name."""
    model = schema.ModelT.InitFromPackedBuf(content)
    dtypes = {getattr(schema.TensorType, name.upper()): name for name in ("int8", "int32")}
    constants = {}
    for tensor in model.subgraphs[0].tensors:
        if tensor.buffer:
            stored = np.frombuffer(model.buffers[tensor.buffer].data, dtypes.get(tensor.type, "f4"))
            values = stored.reshape(tensor.shape).astype(np.float32)
            if grid := tensor.quantization:
                values = (values - int(grid.zeroPoint[0])) * float(grid.scale[0])
            constants[tensor.name.decode()] = values
    return constants


def with_card(content: bytes, card: ModelCard) -> bytes:
    """A checked model file with another card. A file must exist before it can have scores."""
    model = schema.ModelT.InitFromPackedBuf(content)
    entry = next(each for each in model.metadata if each.name == METADATA_NAME.encode())
    model.buffers[entry.buffer].data = np.frombuffer(card_bytes(card), np.uint8)
    return _sealed(model)


def _sealed(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=IDENTIFIER)
    return seal(bytes(builder.Output()))


def _operator_code(builtin: int, version: int) -> Any:
    code = schema.OperatorCodeT()
    # Runtimes read the larger of the two fields, and the older one is a signed byte.
    code.builtinCode, code.deprecatedBuiltinCode = builtin, min(builtin, 127)
    code.version = version
    return code
