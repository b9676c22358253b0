"""ROS parameters that are the fields of pydantic models, and so are described and checked in one place."""

import re
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from densegt_ros.io.recordings import ReadOptions
from densegt_ros.settings import explain
from densegt_ros.util.errors import DensegtError

Model = TypeVar("Model", bound=BaseModel)


class NodeSettings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class ReadSettings(NodeSettings):
    up: str | None = Field(None, description="The up axis of the poses' world; by default +z, or the format's own.")
    depth_scale: float | None = Field(None, gt=0, description="Depth units per metre, if not the encoding's own.")
    world_frame: str | None = Field(
        None, description="The frame for poses and rooms; by default map, or else the root."
    )
    pose_frame: str | None = Field(
        None, description="Whose pose `pose` gives; by default base_link, or else the camera."
    )
    intrinsics: str | None = Field(None, description="A file with the colour camera's calibration, over its own.")
    rotate: str | None = Field(None, description="The camera's clockwise roll: auto, 0, 90, 180 or 270.")
    align_depth: str | None = Field(None, description="off leaves depth as it is; auto aligns it if need be.")
    pair_by: str | None = Field(None, description="What pairs colour with depth: auto, stamp or arrival.")
    pose_axes: str | None = Field(None, description="The camera's axes in its poses; by default found from the data.")
    trust_poses: bool | None = Field(None, description="Take poses as exact, with no search for jumps or drift.")

    @field_validator("align_depth", mode="before")
    @classmethod
    def _spelled_out(cls, value: object) -> object:
        """YAML reads a bare `off` as false."""
        return "off" if value is False else value

    @model_validator(mode="after")
    def _readable(self) -> "ReadSettings":
        self.read_options()
        return self

    def read_options(self) -> ReadOptions:
        return ReadOptions(**{name: value for name, value in self if name in ReadOptions.__dataclass_fields__})


class TransportSettings(NodeSettings):
    transport: Literal["auto", "raw", "compressed"] = Field("auto", description="auto takes raw where there is both.")


class CameraSettings(TransportSettings, ReadSettings):
    pose_wait: float = Field(0.5, ge=0, le=5, description="The most seconds that a frame waits for its pose.")
    check_rig: bool = Field(True, description="Check the camera against its own data; false after the player has.")


def with_parameter_names(message: str) -> str:
    """A message that was written for the command line, with its flags spelled as a node's parameters."""
    for name in ("preset", *ReadOptions.__dataclass_fields__):
        flag = "--" + name.replace("_", "-")
        message = message.replace(f"{name} ({flag})", flag)
        message = re.sub(rf"{flag}\b", f"the parameter {name}", message)
    return message


class Parameters:
    """Declares every field of `models`. An empty string leaves a parameter at its default, as launch files need.

    `launch.NAME`, where not empty, overrides `NAME`: that is how a launch argument wins over a parameter file.
    """

    def __init__(self, node: Any, *models: type[BaseModel], locked: Callable[[], bool] = lambda: True) -> None:
        self._node = node
        self._models = models
        self._locked = locked
        self._given: dict[str, Any] = {}
        self._showing = False
        for model in models:
            for name, field in model.model_fields.items():
                self._declare(name, field.description or "")
                if f"launch.{name}" in node._parameter_overrides:
                    self._declare(name, f"Set by launch files, to override {name}.", prefix="launch.")
        unknown = {name.removeprefix("launch.") for name in node._parameter_overrides} - {*node._parameters}
        for name in sorted(each for each in unknown if not each.startswith("qos_overrides")):
            node.get_logger().warning(f"There is no parameter `{name}`, so it is ignored; see `ros2 param list`.")
        self.show()
        node.add_on_set_parameters_callback(self._on_set)

    def get(self, model: type[Model], given: dict[str, Any] | None = None) -> Model:
        values = self._given if given is None else given
        try:
            return model(**{name: value for name, value in values.items() if name in model.model_fields})
        except ValidationError as error:
            name, cause = explain(error)
            raise DensegtError(f"parameter {name}: {cause}") from error

    def show(self) -> None:
        """Make `ros2 param get` tell the values in force, which depend on the preset."""
        values = [(name, value) for model in self._models for name, value in self.get(model)]
        self._showing = True
        self._node.set_parameters([Parameter(name, value="" if value is None else value) for name, value in values])
        self._showing = False

    def _declare(self, name: str, description: str, prefix: str = "") -> None:
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
        value = self._node.declare_parameter(prefix + name, "", descriptor).value
        if value != "":
            self._given[name] = value

    def _on_set(self, parameters: list[Any]) -> Any:
        our_names = {name for model in self._models for name in model.model_fields}
        ours = {each.name: each.value for each in parameters if each.name in our_names}
        if self._showing or not ours:
            return SetParametersResult(successful=True)
        if self._locked():
            return SetParametersResult(
                successful=False, reason="it is read at start-up; clean the node up or restart it"
            )
        given = {name: value for name, value in (self._given | ours).items() if value != ""}
        try:
            for model in self._models:
                self.get(model, given)
        except DensegtError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._given = given
        return SetParametersResult(successful=True)
