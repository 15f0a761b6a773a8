"""A small builder of ONNX graphs, which names their inner values."""

from collections.abc import Collection
from typing import Any

import numpy as np

from nsdt.errors import InputError

try:
    import onnx
except ImportError:
    raise InputError("ONNX export needs the onnx package; install nsdt[onnx]") from None

OPSETS = {"": 20, "ai.onnx.ml": 2}  # 20 brought RegexFullMatch
IR_VERSION = 9  # the oldest that has those, so that old runtimes load the file
DOUBLE, INT64, STRING = onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64, onnx.TensorProto.STRING


class Graph:
    """A value is known by its name. An operand that is not a name becomes a constant."""

    def __init__(self, input_names: Collection[str]) -> None:
        self._taken = set(input_names)
        self._proto = onnx.GraphProto(name="nsdt")

    def input(self, name: str, element_type: int, meaning: str) -> str:
        info = onnx.helper.make_tensor_value_info(name, element_type, ["n_rows"], meaning)
        self._proto.input.append(info)
        return name

    def output(self, value: str, name: str, dtype: np.dtype[Any], shape: list[int | str]) -> None:
        name = self._unused(name)
        self._proto.node.append(onnx.helper.make_node("Identity", [value], [name]))
        element_type = onnx.helper.np_dtype_to_tensor_dtype(dtype)
        self._proto.output.append(onnx.helper.make_tensor_value_info(name, element_type, shape))

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node, and return its result."""
        names = [one if isinstance(one, str) else self._constant(one) for one in operands]
        result = self._unused(f"{operator}_{len(self._proto.node)}")
        self._proto.node.append(onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def serialized(self, description: str, metadata: dict[str, str]) -> bytes:
        model = onnx.helper.make_model(
            self._proto,
            producer_name="nsdt",
            doc_string=description,
            ir_version=IR_VERSION,
            opset_imports=[onnx.helper.make_opsetid(*pair) for pair in OPSETS.items()],
        )
        onnx.helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())

    def _constant(self, values: Any) -> str:
        name = self._unused(f"constant_{len(self._proto.initializer)}")
        self._proto.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
        return name

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
