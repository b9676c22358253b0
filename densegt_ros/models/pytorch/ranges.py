"""Layers that remember the range of their inputs, so that a model converts to int8 with no data at hand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from densegt_ros.models.int8 import RANGE


class Range(nn.Module):
    """Passes values through. In an exported graph, it is a node that says where they may be rounded to 8 bits."""

    bounds: Tensor

    def __init__(self, channels: int = 1, channel_dim: int = -1) -> None:
        super().__init__()
        self.register_buffer("bounds", torch.zeros(2, channels))
        self.channel_dim = channel_dim

    def forward(self, values: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return values
        marked: Tensor = _Mark.apply(values, self.bounds)
        return marked


class _Mark(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, bounds: Tensor) -> Tensor:
        return values.clone()

    @staticmethod
    def symbolic(graph: Any, values: Any, bounds: Any) -> Any:
        return graph.op(f"densegt::{RANGE}", values, bounds).setType(values.type())


class Int8Layer(nn.Module):
    """A linear or convolution layer with its input's range."""

    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        self.layer = layer
        channel_dim = -1 if isinstance(layer, nn.Linear) else 1
        self.input = Range(layer.weight.shape[1], channel_dim)

    def forward(self, values: Tensor) -> Tensor:
        output: Tensor = self.layer(self.input(values))
        return output


@contextmanager
def calibrating(model: nn.Module) -> Iterator[None]:
    """Set each range that is called inside the block to the mean of the extremes that it sees in those calls."""
    seen: dict[Range, list[Tensor]] = {module: [] for module in model.modules() if isinstance(module, Range)}

    def watch(module: Range) -> Callable[..., None]:
        def record(_: nn.Module, inputs: tuple[Tensor]) -> None:
            values = inputs[0].movedim(module.channel_dim, -1).reshape(-1, module.bounds.shape[1]).float()
            seen[module].append(torch.stack([values.amin(0), values.amax(0)]))

        return record

    hooks = [module.register_forward_pre_hook(watch(module)) for module in seen]
    yield
    for hook, (module, extremes) in zip(hooks, seen.items(), strict=True):
        hook.remove()
        if extremes:
            module.bounds = torch.stack(extremes).mean(0)
