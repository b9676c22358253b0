"""Rounding a graph to 8 bits, within the ranges that its layers' inputs had in training."""

from collections.abc import Container, Iterable, Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

from densegt_ros.models.runtimes.network import ATTENTION, CONVOLUTION, LINEAR

# The node that stands where values may be rounded. Its inputs are the values and their (2, channels) bounds.
RANGE = "Range8"
UINT8_MAX = 255
INT8_MAX = 127
# Seven bits: processors without VNNI overflow when they add products of full 8-bit weights.
WEIGHT_MAX = 63


def rounded(model: onnx.ModelProto, kinds: Container[str]) -> onnx.ModelProto:
    """A standard model, in which layers of these kinds work in 8 bits and the others in floats."""
    rounding = _Rounding(model.graph)
    for node in model.graph.node:
        if node.op_type == RANGE:
            rounding.add_range(node, kinds)
        else:
            rounding.nodes.append(node)
    graph = helper.make_graph(
        rounding.nodes, model.graph.name, model.graph.input, model.graph.output, rounding.used_weights()
    )
    standard = [each for each in model.opset_import if not each.domain]
    return helper.make_model(graph, opset_imports=standard, ir_version=model.ir_version)


class _Rounding:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._weights = {each.name: each for each in graph.initializer}
        self._readers = {name: node for node in graph.node for name in node.input}

    def add_range(self, node: onnx.NodeProto, kinds: Container[str]) -> None:
        values, bounds = node.input
        [output] = node.output
        layer = self._readers[output]
        kind = self._kind_of(layer)
        if kind not in kinds:
            self._add("Identity", [values], output)
        elif kind == LINEAR:
            self._add_linear(values, self._array(bounds), output, layer.input[1])
        else:
            self._add_rounded_values(values, *_symmetric_grid(self._array(bounds)), output)
            if kind == CONVOLUTION:
                self._add_rounded_weight(layer.input[1], self._array(layer.input[1]), output_axis=0)

    def used_weights(self) -> list[onnx.TensorProto]:
        used = set(_inputs_of(self.nodes))
        return [each for name, each in self._weights.items() if name in used]

    def _kind_of(self, layer: onnx.NodeProto) -> str:
        if layer.op_type == "Conv":
            return CONVOLUTION
        has_weight = layer.op_type == "MatMul" and layer.input[1] in self._weights
        return LINEAR if has_weight else ATTENTION

    def _add_linear(self, values: str, bounds: np.ndarray, output: str, weight_name: str) -> None:
        """SmoothQuant: a transformer's few huge channels hand half their size to the weights."""
        weight = self._array(weight_name)
        input_sizes = np.abs(bounds).max(0)
        weight_sizes = np.abs(weight).max(1).clip(1e-4)
        divisor = np.sqrt(input_sizes / weight_sizes).clip(1e-2)
        gain = self._constant(f"{output}/gain", 1 / divisor)
        smoothed = self._add("Mul", [values, gain], f"{output}/smoothed")
        self._add_rounded_values(smoothed, *_tight_grid(bounds / divisor), output)
        self._add_rounded_weight(weight_name, weight * divisor[:, None], output_axis=1)

    def _add_rounded_values(self, values: str, step: float, zero_point: int, output: str) -> None:
        grid = [
            self._constant(f"{output}/step", np.array(step, np.float32)),
            self._constant(f"{output}/zero", np.array(zero_point, np.uint8)),
        ]
        levels = self._add("QuantizeLinear", [values, *grid], f"{output}/levels")
        self._add("DequantizeLinear", [levels, *grid], output)

    def _add_rounded_weight(self, name: str, weight: np.ndarray, output_axis: int) -> None:
        other_axes = tuple(axis for axis in range(weight.ndim) if axis != output_axis)
        steps = np.abs(weight).max(other_axes, keepdims=True).clip(1e-8) / WEIGHT_MAX
        inputs = [
            self._constant(f"{name}/levels", np.round(weight / steps).astype(np.int8)),
            self._constant(f"{name}/steps", steps.ravel()),
            self._constant(f"{name}/zeros", np.zeros(steps.size, np.int8)),
        ]
        del self._weights[name]
        self._add("DequantizeLinear", inputs, name, axis=output_axis)

    def _add(self, operation: str, inputs: list[str], output: str, **attributes: int) -> str:
        self.nodes.append(helper.make_node(operation, inputs, [output], output, **attributes))
        return output

    def _constant(self, name: str, value: np.ndarray) -> str:
        self._weights[name] = numpy_helper.from_array(value, name)
        return name

    def _array(self, name: str) -> np.ndarray:
        return numpy_helper.to_array(self._weights[name])


def _inputs_of(nodes: Iterable[onnx.NodeProto]) -> Iterator[str]:
    """Within their branches too."""
    for node in nodes:
        yield from node.input
        for attribute in node.attribute:
            yield from _inputs_of(attribute.g.node)


def _tight_grid(bounds: np.ndarray) -> tuple[float, int]:
    """The step and zero point of 256 levels that span the bounds, and zero."""
    lowest = min(float(bounds[0].min()), 0.0)
    highest = max(float(bounds[1].max()), 1e-6)
    step = (highest - lowest) / UINT8_MAX
    return step, round(-lowest / step)


def _symmetric_grid(bounds: np.ndarray) -> tuple[float, int]:
    """Signed values get zero in the middle, which spares the product a correction."""
    if bounds.min() >= 0:
        return _tight_grid(bounds)
    return float(np.abs(bounds).max()) / INT8_MAX, INT8_MAX + 1
