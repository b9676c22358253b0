"""The labeler node: a camera's topics in, labels out."""

import traceback
from typing import Any

import cv2
from pydantic import Field
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from densegt_ros.errors import DensegtError
from densegt_ros.frame import Frame
from densegt_ros.geometry.room_view import complete_layout
from densegt_ros.jobs.prepare import warm_up
from densegt_ros.labeler import Labeler
from densegt_ros.messages import results
from densegt_ros.messages.codec import IMAGE, header
from densegt_ros.messages.images import image_message
from densegt_ros.nodes.camera_feed import CameraFeed
from densegt_ros.nodes.health import DIAGNOSTICS
from densegt_ros.nodes.parameters import CameraSettings, Parameters
from densegt_ros.nodes.running import run, steady_timer
from densegt_ros.nodes.topics import Outputs
from densegt_ros.outputs.pictures import overlay
from densegt_ros.outputs.stage_pictures import STAGE_NAMES, stage_picture
from densegt_ros.settings import Settings

OUTPUTS = {
    **results.TOPICS,
    **{f"densegt/{name}": IMAGE for name in ("overlay", *(f"debug/{stage}" for stage in STAGE_NAMES))},
    "densegt/cloud": results.CLOUD,
    "/diagnostics": DIAGNOSTICS,
}
del OUTPUTS["densegt/room"]
EDGE_COLOUR = (1.0, 1.0, 0.2, 1.0)
EDGE_PERIOD_NS = 200_000_000


class LabelerSettings(CameraSettings):
    autostart: bool = Field(True, description="Configure and activate at once, with no lifecycle manager.")


class LabelerNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("labeler")
        self._labeler: Labeler | None = None
        self._feed: CameraFeed | None = None
        self._given = Parameters(self, Settings, LabelerSettings, locked=lambda: self._labeler is not None)
        self._edges_stamp = 0
        if self._given.get(LabelerSettings).autostart:
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise DensegtError("The labeler could not be configured.")
            self.trigger_activate()

    def on_configure(self, state: Any) -> Any:
        # The frame loop's images are too small to gain from OpenCV's threads.
        cv2.setNumThreads(1)
        try:
            self._given.get(LabelerSettings).read_options()
            labeler = Labeler(self._given.get(Settings), live=True)
            warm_up(labeler)
        except Exception as error:  # rclpy would turn it into a failed transition without a word.
            self.get_logger().error(str(error) if isinstance(error, DensegtError) else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        self._given.show()
        self._labeler, self._outputs = labeler, Outputs(self, OUTPUTS)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        assert self._labeler
        labeler, settings = self._labeler, self._given.get(LabelerSettings)
        labeler.reset()
        self._feed = feed = CameraFeed(self, settings, self._label, labeler.reset, optional=not labeler.needs_colour)
        self._timer = steady_timer(
            self,
            1.0,
            lambda: self._outputs.publish({"/diagnostics": feed.health.report(labeler.problems, feed.depth_only)}),
        )
        info = results.label_info_message(header(self.get_clock().now().nanoseconds, ""), labeler.classes)
        self._outputs.publish({"densegt/label_info": info})
        self.get_logger().info(f"Ready: preset {labeler.settings.preset}, {labeler.classes.name} classes.")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        if self._feed:
            self.destroy_timer(self._timer)
            self._feed.close()
        self._feed = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self.on_deactivate(state)
        if self._labeler:
            self._outputs.close()
        self._labeler = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def destroy_node(self) -> None:
        self.on_deactivate(None)
        super().destroy_node()

    def _label(self, frame: Frame, head: Any) -> None:
        assert self._labeler
        labeler, outputs = self._labeler, self._outputs
        result = labeler.label(frame)
        outputs.publish(results.result_messages(head, result.labels, result.confidence, result.instances))
        # The rest is drawn only for subscribers.
        if outputs.subscribers("densegt/overlay"):
            picture = overlay(frame.picture, result.labels, labeler.classes)
            outputs.publish({"densegt/overlay": image_message(head, picture, "rgb8")})
        if outputs.subscribers("densegt/cloud"):
            outputs.publish({"densegt/cloud": results.cloud_message(head, frame, result.labels)})
        for name in STAGE_NAMES:
            if outputs.subscribers(f"densegt/debug/{name}"):
                picture = stage_picture(name, result, labeler.stages, labeler.classes)
                outputs.publish({f"densegt/debug/{name}": image_message(head, picture, "rgb8")})
        due = not 0 <= (frame.stamp_ns or 0) - self._edges_stamp < EDGE_PERIOD_NS
        # A keyframe's edges are always sent, so that a late subscriber finds some latched.
        if result.keyframe or (due and outputs.subscribers("densegt/wireframe")):
            edges, self._edges_stamp = (
                complete_layout(labeler.stages.view, labeler.stages.layout).edges(),
                frame.stamp_ns or 0,
            )
            outputs.publish({"densegt/wireframe": results.line_markers(head, "view", [(edges, EDGE_COLOUR)])})


def main() -> None:
    run(LabelerNode)
