"""The labeler node: a camera's topics in, labels out."""

import traceback
from dataclasses import replace
from typing import Any

import cv2
from pydantic import Field
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from densegt_ros.core.frame import Frame, Labelled
from densegt_ros.geometry.room_view import complete_room
from densegt_ros.io.messages import results
from densegt_ros.io.messages.codec import IMAGE, STRING, header
from densegt_ros.io.messages.images import image_message
from densegt_ros.io.pictures import overlay
from densegt_ros.jobs.prepare import warm_up
from densegt_ros.nodes.camera_feed import CameraFeed
from densegt_ros.nodes.parameters import CameraSettings, Parameters, with_parameter_names
from densegt_ros.nodes.running import run
from densegt_ros.nodes.shared_rig import RIG_TOPIC, SharedRig
from densegt_ros.nodes.topics import Outputs
from densegt_ros.pipeline.labeler import Labeler
from densegt_ros.pipeline.observer import Observation
from densegt_ros.pipeline.stage_pictures import STAGE_NAMES, stage_picture
from densegt_ros.settings import Settings
from densegt_ros.util.errors import DensegtError

OUTPUTS = {
    **results.TOPICS,
    **{f"densegt/{name}": IMAGE for name in ("overlay", *(f"debug/{stage}" for stage in STAGE_NAMES))},
    "densegt/cloud": results.CLOUD,
    RIG_TOPIC: STRING,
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
            labeler = Labeler(self._given.get(Settings), live=True)
            warm_up(labeler)
        except Exception as error:  # rclpy would turn it into a failed transition without a word.
            why = with_parameter_names(str(error)) if isinstance(error, DensegtError) else traceback.format_exc()
            self.get_logger().error(why)
            return TransitionCallbackReturn.FAILURE
        self._given.show()
        self._labeler = labeler
        self._outputs = Outputs(self, OUTPUTS)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        assert self._labeler
        labeler = self._labeler
        labeler.reset()
        self._shared_rig: SharedRig | None = None
        settings = self._given.get(LabelerSettings)
        self._feed = CameraFeed(self, settings, self, colour_is_optional=not labeler.needs_colour)
        info = results.label_info_message(header(self.get_clock().now().nanoseconds, ""), labeler.classes)
        self._outputs.publish({"densegt/label_info": info})
        self.get_logger().info(f"Ready: preset {labeler.settings.preset}, {labeler.classes.name} classes.")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        if self._feed:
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

    def problems(self) -> list[str]:
        assert self._labeler
        return self._labeler.problems

    def on_rewind(self) -> None:
        assert self._labeler
        self._labeler.reset()

    on_new_axes = on_rewind

    def on_frame(self, frame: Frame, image: Any) -> None:
        assert self._labeler and self._feed
        head = image.header
        if (shared_rig := self._feed.shared_rig) != self._shared_rig:
            self._shared_rig = shared_rig
            self._outputs.publish({RIG_TOPIC: shared_rig.message()})
        observation = self._labeler.observe(frame)
        wants_objects = self._outputs.subscribers("densegt/instances") > 0
        # Their ids go on from keyframe to keyframe all the same. SAM's outlines also make the labels.
        if not wants_objects and self._labeler.settings.objects != "sam":
            observation = replace(observation, objects=())
        result = self._labeler.decide(observation)
        instances = result.instances if wants_objects else None
        self._outputs.publish(results.result_messages(head, result.labels, result.confidence, instances))
        self._publish_pictures(self._labeler, result, head)
        self._publish_edges(observation, head)

    def _publish_pictures(self, labeler: Labeler, result: Labelled, head: Any) -> None:
        """These are drawn only for subscribers."""
        outputs = self._outputs
        if outputs.subscribers("densegt/overlay"):
            picture = overlay(result.frame.picture, result.labels, labeler.classes)
            outputs.publish({"densegt/overlay": image_message(head, picture, "rgb8")})
        if outputs.subscribers("densegt/cloud"):
            outputs.publish({"densegt/cloud": results.cloud_message(head, result.frame, result.labels)})
        for name in STAGE_NAMES:
            if outputs.subscribers(f"densegt/debug/{name}"):
                picture = stage_picture(name, result, labeler.classes)
                outputs.publish({f"densegt/debug/{name}": image_message(head, picture, "rgb8")})

    def _publish_edges(self, observation: Observation, head: Any) -> None:
        stamp = observation.frame.stamp_ns or 0
        due = not 0 <= stamp - self._edges_stamp < EDGE_PERIOD_NS
        # A keyframe's edges are always sent, so that a late subscriber finds some latched.
        if observation.keyframe or (due and self._outputs.subscribers("densegt/wireframe")):
            edges = complete_room(observation.view, observation.bounds).edges()
            self._edges_stamp = stamp
            self._outputs.publish({"densegt/wireframe": results.line_markers(head, "view", [(edges, EDGE_COLOUR)])})


def main() -> None:
    run(LabelerNode)
