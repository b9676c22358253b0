"""The ways to run a graph on a CPU, and the ONNX file that each needs."""

from dataclasses import dataclass
from pathlib import Path

from densegt_ros.models.runtimes import onnx_runtime, open_vino
from densegt_ros.models.runtimes.network import ATTENTION, CONVOLUTION, LINEAR, Blueprint, Session, shapes_of
from densegt_ros.models.runtimes.onnx_runtime import OnnxRuntimeSession
from densegt_ros.models.runtimes.open_vino import OpenVinoSession
from densegt_ros.util.errors import DensegtError

GRAPH = "model.onnx"


@dataclass(frozen=True)
class Way:
    """`in_int8` are the kinds of layer that are rounded."""

    runtime: str
    in_int8: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.runtime}-int8" if self.in_int8 else f"{self.runtime}-float"

    @property
    def description(self) -> str:
        if self.runtime == "openvino":
            runtime = f"OpenVINO {open_vino.version()}"
        else:
            runtime = f"ONNX Runtime {onnx_runtime.version()}"
        return f"{runtime}, int8" if self.in_int8 else runtime

    def write(self, blueprint: Blueprint, folder: Path) -> None:
        import onnx

        from densegt_ros.models.int8 import rounded

        model = rounded(blueprint.build(), self.in_int8)
        # Weights in a file of their own are mapped into memory, and not copied.
        onnx.save(model, folder / GRAPH, save_as_external_data=True, location="model.weights")

    def open(self, blueprint: Blueprint, folder: Path, threads: int) -> Session:
        try:
            if self.runtime == "openvino":
                return OpenVinoSession(folder / GRAPH, threads, shapes_of(blueprint.example))
            return OnnxRuntimeSession(folder / GRAPH, threads)
        except Exception as error:  # ONNX Runtime's errors have no other base.
            raise DensegtError(
                f"{blueprint.name}: does not load in {self.description}; if the model is damaged, copy or train it "
                f"again, and otherwise set runtime to the other one. It says: {error}"
            ) from error


PLAIN = Way("onnxruntime")
WAYS = (
    PLAIN,
    # Its 8-bit convolutions and attention need their outputs' ranges too.
    Way("onnxruntime", (LINEAR,)),
    Way("openvino"),
    Way("openvino", (LINEAR, CONVOLUTION, ATTENTION)),
)
