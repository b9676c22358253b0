"""Joins packaged graphs without weights into one ONNX model, and fills them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from densegt_ros.models.backbone import Tensors

PIECES = Path(__file__).parent / "pieces"


class Assembly:
    """`examples` names the model's inputs. Only their types and numbers of axes count."""

    def __init__(self, examples: Mapping[str, np.ndarray]) -> None:
        self._inputs = [_any_size(name, example) for name, example in examples.items()]
        self._nodes: list[onnx.NodeProto] = []
        self._weights: Tensors = {}
        self._opsets: dict[str, int] = {}

    def add(self, piece: str, weights: Tensors, *given: str) -> str:
        """Run a piece on the values named `given`, and return its output's name. KeyError if it lacks a weight."""
        model = onnx.load(PIECES / f"{piece}.onnx")
        self._opsets |= {each.domain: each.version for each in model.opset_import}
        prefix = f"{piece}{len(self._nodes)}/"
        inputs = [each.name for each in model.graph.input]
        outside = dict(zip(inputs, given, strict=False)) | {"": ""}
        for name in inputs[len(given) :]:
            # A network that was never calibrated has no ranges, and runs in floats.
            if name in weights or not name.endswith(".bounds"):
                self._weights[prefix + name] = weights[name]
        for node in model.graph.node:
            node.name = prefix + node.name
            node.input[:] = [outside.get(name, prefix + name) for name in node.input]
            node.output[:] = [prefix + name for name in node.output]
            self._add_node(node)
        return prefix + str(model.graph.output[0].name)

    def finished(self, *outputs: str) -> onnx.ModelProto:
        used = {name for node in self._nodes for name in node.input}
        weights = [numpy_helper.from_array(each, name) for name, each in self._weights.items() if name in used]
        results = [helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, None) for each in outputs]
        graph = helper.make_graph(self._nodes, "densegt", self._inputs, results, weights)
        opsets = [helper.make_opsetid(domain, version) for domain, version in self._opsets.items()]
        version = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
        return helper.make_model(graph, opset_imports=opsets, ir_version=version)

    def _add_node(self, node: onnx.NodeProto) -> None:
        """A linear layer's weight is stored as its product needs it, so that it can be rounded in place."""
        if node.op_type == "Transpose" and node.input[0] in self._weights:
            order = helper.get_node_attr_value(node, "perm")
            self._weights[node.output[0]] = self._weights[node.input[0]].transpose(order)
        else:
            self._nodes.append(node)


def _any_size(name: str, example: np.ndarray) -> onnx.ValueInfoProto:
    axes = [f"{name}_{axis}" for axis in range(example.ndim)]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(example.dtype), axes)
