"""The ways to run a graph on a CPU, and the ONNX file that each needs."""

from dataclasses import dataclass
from pathlib import Path

from densegt_ros.models.runtimes.network import ATTENTION, CONVOLUTION, LINEAR, Blueprint, Session, shapes_of
from densegt_ros.models.runtimes.onnx_runtime import OnnxRuntimeSession
from densegt_ros.models.runtimes.open_vino import OpenVinoSession

GRAPH = "model.onnx"


@dataclass(frozen=True)
class Way:
    """`in_int8` are the kinds of layer that are rounded."""

    runtime: str
    in_int8: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.runtime}-int8" if self.in_int8 else f"{self.runtime}-float"

    def write(self, blueprint: Blueprint, folder: Path) -> None:
        import onnx

        from densegt_ros.models.int8 import rounded

        model = rounded(blueprint.build(), self.in_int8)
        # Weights in a file of their own are mapped into memory, and not copied.
        onnx.save(model, folder / GRAPH, save_as_external_data=True, location="model.weights")

    def open(self, blueprint: Blueprint, folder: Path, threads: int) -> Session:
        if self.runtime == "openvino":
            return OpenVinoSession(folder / GRAPH, threads, shapes_of(blueprint.example))
        return OnnxRuntimeSession(folder / GRAPH, threads)


PLAIN = Way("onnxruntime")
WAYS = (
    PLAIN,
    # Its 8-bit convolutions and attention need their outputs' ranges too.
    Way("onnxruntime", (LINEAR,)),
    Way("openvino"),
    Way("openvino", (LINEAR, CONVOLUTION, ATTENTION)),
)
