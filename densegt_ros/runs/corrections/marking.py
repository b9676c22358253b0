"""From a click or an outline in one frame to a correction that holds in the others."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from densegt_ros.core.frame import Frame, Labelled
from densegt_ros.core.masks import decoded, encoded
from densegt_ros.geometry.motions import as_vector
from densegt_ros.geometry.poses import transformed
from densegt_ros.geometry.regions import enlarged_along
from densegt_ros.io.recordings import Recording
from densegt_ros.runs.corrections.file import CUBE_M, Axes, Correction, Runs
from densegt_ros.runs.corrections.following import followed
from densegt_ros.runs.corrections.seen import Seen, labels_under, resized_mask
from densegt_ros.runs.corrections.shape import Shape
from densegt_ros.runs.corrections.viewpoints import Viewpoints
from densegt_ros.runs.run_folder import RunFolder
from densegt_ros.scene.cubes import cubes_of
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.prefetch import map_ahead

MAX_RANGE_M = 6.0
OTHER_VIEWS = 150
# Frames each way. Flow keeps an outline well, but in time it leaks onto what the object touches, so it goes far only
# where the scene cannot take over.
FOLLOWED_IN_SCENE = 15
FOLLOWED_ALONE = 600
# Another view's region is the same object if this much of it lies on what is known of the object.
SHARED = 0.4
# Rounding moves a few of a mask's points into the next cube. Any more, and the object is no longer in its place.
IN_PLACE = 0.98
# The least shares of a mask that must be left without its rim, and of that which must have depth.
MIN_CORE_SHARE = 0.3
MIN_DEPTH_SHARE = 0.2
MOTION_DECIMALS = 5


def selection(result: Labelled, points: np.ndarray) -> np.ndarray:
    """The mask of the object at one point, or inside the outline through several. Points are (n, 2) pixels."""
    if len(points) > 1:
        outline = np.zeros(result.labels.shape, np.uint8)
        cv2.fillPoly(outline, [points.round().astype(np.int32)], [1])
        return outline.view(bool)
    x, y = points[0].round().astype(int).clip(0, np.subtract(result.frame.camera.size_wh, 1))
    alike = result.labels == result.labels[y, x]
    if result.instances and (number := result.instances.mask[y, x]):
        return np.asarray(alike & (result.instances.mask == number))
    seen = Seen.of(result.frame, result.labels)
    ids = enlarged_along(seen.regions, seen.labels, result.labels)
    if not ids[y, x]:
        # A speck too small for any cell has no region, and is taken by itself.
        _, ids = cv2.connectedComponents(alike.view(np.uint8))
    return np.asarray(ids == ids[y, x])


class _OtherView(NamedTuple):
    """The point, label and region of every second cell with depth."""

    stem: str
    pose: np.ndarray | None
    points: np.ndarray
    labels: np.ndarray
    regions: np.ndarray


class Marker:
    def __init__(self, run: RunFolder, recording: Recording, viewpoints: Viewpoints) -> None:
        self._run = run
        self._recording = recording
        self._viewpoints = viewpoints

    @property
    def _has_whole_objects(self) -> bool:
        """In one pass, an object's other sides may have other ids."""
        return self._run.has_instances and (self._run.record.map is not None or not self._run.tracks_objects)

    def correction(self, result: Labelled, points: np.ndarray, name: str) -> Correction:
        """`result` is the frame as the user saw it."""
        mask = selection(result, points)
        if not mask.any():
            raise DensegtError("That outline is outside the picture.")
        correction = Correction(name=name, stem=result.frame.stem, mask=Runs(**encoded(mask)), whole=len(points) == 1)
        return self._placed(correction, *self._marked(correction, result.frame))

    def refitted(self, correction: Correction, frame: Frame) -> Correction:
        """The correction itself if it still fits the recording, and otherwise its mask placed anew."""
        seen, cells = self._marked(correction, frame)
        is_in_3d = bool(correction.cubes) or correction.axes == "camera"
        if is_in_3d and not self._is_in_place(correction, seen, cells):
            return self._placed(correction, seen, cells)
        if not self._has_gaps(correction):
            return correction
        masks = self._followed(seen, cells, has_cubes=bool(correction.cubes))
        return correction.model_copy(update={"followed": masks | correction.followed})

    def _marked(self, correction: Correction, frame: Frame) -> tuple[Seen, np.ndarray]:
        seen = Seen.of(frame, self._run.labels(frame.stem))
        return seen, resized_mask(decoded(correction.mask.model_dump()), seen.labels)

    def _is_in_place(self, correction: Correction, seen: Seen, cells: np.ndarray) -> bool:
        if correction.axes == "camera" and self._viewpoints.axes_for(seen.view.frame) == "world":
            return False
        cubes = _cubes_under(seen, cells, correction.axes).tolist()
        stored = set(correction.cubes)
        return bool(cubes) and sum(tuple(each) in stored for each in cubes) >= IN_PLACE * len(cubes)

    def _placed(self, correction: Correction, seen: Seen, cells: np.ndarray) -> Correction:
        axes = self._viewpoints.axes_for(seen.view.frame)
        correction = correction.model_copy(update={"axes": axes, "followed": {}, "neighbours": {}})
        cubes = _cubes_under(seen, cells, axes)
        if axes == "camera" or not len(cubes):
            correction = self._with_followed(correction, self._followed(seen, cells, has_cubes=len(cubes) > 0))
        if len(cubes) and correction.whole and not self._has_whole_objects:
            cubes = self._with_other_sides(correction, cubes, labels_under(seen.labels, cells))
        return correction.model_copy(update={"cubes": list(map(tuple, cubes.tolist()))})

    def _followed(self, seen: Seen, cells: np.ndarray, has_cubes: bool) -> dict[str, Runs]:
        is_in_scene = has_cubes and self._viewpoints.places(seen.view.frame.stem)
        return followed(self._run, self._recording, seen, cells, FOLLOWED_IN_SCENE if is_in_scene else FOLLOWED_ALONE)

    def _with_followed(self, correction: Correction, masks: dict[str, Runs]) -> Correction:
        neighbours = {}
        if correction.axes == "camera":
            for stem in masks:
                pose = self._viewpoints.pose(correction, stem, None)
                if pose is not None:
                    neighbours[stem] = as_vector(pose).round(MOTION_DECIMALS).tolist()
        return correction.model_copy(update={"followed": masks, "neighbours": neighbours})

    def _has_gaps(self, correction: Correction) -> bool:
        """Whether frames have been added or replaced among those that it was followed through."""
        covered = {stem for stem in (correction.stem, *correction.followed) if stem in self._recording}
        positions = list(map(self._recording.position, covered))
        between = self._recording.stems[min(positions) : max(positions)]
        return any(stem not in covered and self._run.has(stem) for stem in between)

    @cached_property
    def _other_views(self) -> list[_OtherView]:
        indices = np.unique(np.linspace(0, len(self._recording) - 1, OTHER_VIEWS).astype(int)).tolist()
        return [each for each in map_ahead(self._other_view, indices) if each]

    def _other_view(self, index: int) -> _OtherView | None:
        frame = next(self._recording.frames([index], need_colour=False), None)
        if frame is None or not self._run.has(frame.stem):
            return None
        seen = Seen.of(frame, self._run.labels(frame.stem))
        usable = np.zeros(seen.labels.shape, bool)
        usable[::2, ::2] = _is_in_range(seen)[::2, ::2]
        return _OtherView(frame.stem, frame.pose, seen.points[usable], seen.labels[usable], seen.regions[usable])

    def _with_other_sides(self, correction: Correction, cubes: np.ndarray, was: np.ndarray) -> np.ndarray:
        """Add the regions of other views that lie largely on the object, twice over, to get round its back."""
        views = []
        for view in self._other_views:
            pose = self._viewpoints.pose(correction, view.stem, view.pose)
            if pose is not None:
                views.append(view._replace(points=transformed(pose, view.points)))
        for _ in range(2):
            shape = Shape(cubes)
            added = [cubes]
            for view in views:
                hits = np.isin(view.labels, was)
                hits[hits] = shape.reaches(view.points[hits], 2 * CUBE_M)
                if hits.any():
                    is_shared = np.bincount(view.regions, hits) > SHARED * np.bincount(view.regions)
                    added.append(_cubes(view.points[is_shared[view.regions]]))
            cubes = np.unique(np.vstack(added), axis=0)
        return cubes


def _is_in_range(seen: Seen) -> np.ndarray:
    return np.asarray((seen.view.depth_m > 0) & (seen.view.depth_m < MAX_RANGE_M))


def _cubes_under(seen: Seen, cells: np.ndarray, axes: Axes) -> np.ndarray:
    """(n, 3), and empty without a pose or with too little depth."""
    # The rim of a mask may lie on what is behind the object.
    core = cv2.erode(cells.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    if core.sum() <= MIN_CORE_SHARE * cells.sum():
        core = cells
    solid = core & _is_in_range(seen)
    pose = np.eye(4) if axes == "camera" else seen.view.frame.pose
    if pose is None or solid.sum() <= MIN_DEPTH_SHARE * core.sum():
        return np.zeros((0, 3), np.int64)
    return _cubes(transformed(pose, seen.points[solid]))


def _cubes(points: np.ndarray) -> np.ndarray:
    return np.unique(cubes_of(points, CUBE_M), axis=0)
