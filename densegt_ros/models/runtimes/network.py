"""What every runtime is given, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

if TYPE_CHECKING:
    from onnx import ModelProto

Shapes = tuple[tuple[int, ...], ...]
# The kinds of layer that can work in 8 bits.
LINEAR = "linear"
CONVOLUTION = "convolution"
ATTENTION = "attention"


@dataclass(frozen=True, eq=False)
class Blueprint:
    """`name` is for errors. `key` must differ whenever any weight does.

    build: is called only if the cache has no whole copy.
    example: inputs of the usual shapes.
    has_ranges: whether the graph says where it may be rounded to 8 bits.
    trial: a small, typical part, which is timed in place of the whole.
    """

    name: str
    key: str
    build: Callable[[], "ModelProto"]
    example: tuple[np.ndarray, ...]
    has_ranges: bool = False
    trial: "Blueprint | None" = None


class Session(Protocol):
    """A graph that is ready to run."""

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]: ...


def shapes_of(inputs: tuple[np.ndarray, ...]) -> Shapes:
    return tuple(each.shape for each in inputs)
