"""Which way is up in each frame as it comes."""

import numpy as np

from densegt_ros.core.frame import Frame
from densegt_ros.geometry.gravity import rough_up
from densegt_ros.geometry.planes import Planes
from densegt_ros.geometry.poses import AXES
from densegt_ros.geometry.upright import quarter_turns
from densegt_ros.rig.roll import CLEAR, Rolls, doubt
from densegt_ros.rig.sample import Sample
from densegt_ros.util.sampling import nearest_resize

# Floor seen, in whole images, before it is believed over a pose's stated up axis.
_FLOOR_TO_OVERRULE = 0.3
_FLOOR_TO_GUESS = 0.01
_SURELY_FLOOR = 0.7
# A plane is floor if over this share of it is.
_MOSTLY_FLOOR = 0.5
_SAME_UP = np.cos(np.radians(35))
_FRAMES_BETWEEN_LOOKS = 10
_WEIGHT_OF_A_LOOK = 0.4
# In log odds: what a single image must show before it is turned.
_TO_TURN_AT_ONCE = 5.0


class UpTracker:
    """Guesses up from a frame's pose, else from floors that the network has recognised, else from its mounting.

    For a frame that comes with no mounting, the images tell the roll. Only the frame loop may call this.
    """

    def __init__(self) -> None:
        self._floor_in_world = np.zeros(3)
        self._floor_in_camera: np.ndarray | None = None
        self._roll = _RollTracker()
        self._turns = 0
        self.problem: str | None = None

    def guess(self, frame: Frame, after_cut: bool) -> np.ndarray:
        mounted = self._roll.up(frame, after_cut) if frame.up is None else frame.up
        if after_cut or quarter_turns(mounted) != self._turns:
            self._floor_in_camera = None
        self._turns = quarter_turns(mounted)
        by_pose = frame.up_by_pose
        if by_pose is not None and frame.world_up is not None and self._believes(frame.world_up):
            return by_pose
        return mounted if self._floor_in_camera is None else self._floor_in_camera

    def observe(self, frame: Frame, planes: Planes, floor_scores: np.ndarray) -> None:
        """Learn from the planes that the network takes for floor."""
        owner = planes.owner[::2, ::2]
        floor = nearest_resize(floor_scores, owner.shape[::-1]) > _SURELY_FLOOR
        shares = np.bincount(owner[floor] + 1, minlength=len(planes.normals) + 1)[1:] / owner.size
        is_floor = shares > _MOSTLY_FLOOR * planes.shares
        normal = np.where(is_floor, shares, 0) @ planes.normals
        size = np.linalg.norm(normal)
        if size > _FLOOR_TO_GUESS:
            self._floor_in_camera = normal / size
            if frame.pose is not None:
                self._floor_in_world += frame.pose[:3, :3] @ normal

    def _believes(self, world_up: np.ndarray) -> bool:
        seen = np.linalg.norm(self._floor_in_world)
        self.problem = None
        if seen > _FLOOR_TO_OVERRULE:
            if self._floor_in_world @ world_up < seen * _SAME_UP:
                self.problem = world_up_problem(self._floor_in_world)
        elif self._roll.contradicts_poses:
            self.problem = world_up_problem(self._roll.up_in_world)
        return self.problem is None


class _RollTracker:
    """Looks at an image now and then, and after each cut."""

    def __init__(self) -> None:
        self._scores = np.zeros(4)
        self._turns = 0
        self._frames_to_next_look = 0
        self._evidence_against_poses = 0.0
        self.up_in_world = np.zeros(3)

    @property
    def contradicts_poses(self) -> bool:
        return self._evidence_against_poses > 0

    def up(self, frame: Frame, after_cut: bool) -> np.ndarray:
        self._frames_to_next_look -= 1
        if after_cut or self._frames_to_next_look <= 0:
            self._frames_to_next_look = _FRAMES_BETWEEN_LOOKS
            self._look(frame, after_cut)
        return rough_up(self._turns)

    def _look(self, frame: Frame, after_cut: bool) -> None:
        by_pose = frame.up_by_pose
        [scores] = Rolls.of([Sample(frame)], [by_pose], self._turns).scores
        weight = 1 if after_cut else _WEIGHT_OF_A_LOOK
        self._scores += weight * (scores - self._scores)
        best = int(self._scores.argmax())
        needed = CLEAR if best == 0 else _TO_TURN_AT_ONCE
        if self._scores[best] - self._scores[self._turns] > needed:
            self._turns = best
        if frame.pose is not None and by_pose is not None:
            self._evidence_against_poses += doubt(scores, by_pose) - CLEAR
            self.up_in_world += frame.pose[:3, :3] @ rough_up(self._turns)


def guessed_up(frame: Frame) -> np.ndarray:
    """In the camera's axes, for a frame on its own."""
    return UpTracker().guess(frame, after_cut=True)


def upright_turns(frame: Frame) -> int:
    """The anticlockwise quarter turns that a frame on its own gets before a network sees it."""
    return quarter_turns(guessed_up(frame))


def world_up_problem(up_in_world: np.ndarray) -> str:
    axis = max(AXES, key=lambda name: float(AXES[name] @ up_in_world))
    return (
        f"the poses' up axis disagrees with the images, in which up is nearest to {axis}, and is not used; set up "
        f"(--up) to {axis} if the poses' world is level, or check the camera's mounting in /tf"
    )
