"""Writing generated rooms as plain folders."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from densegt_ros.core.camera import Camera
from densegt_ros.core.frame import Frame
from densegt_ros.geometry.holes import fill_holes
from densegt_ros.geometry.polygons import planar_pose
from densegt_ros.io.plain_folder import PlainFolderWriter, claim_unused
from densegt_ros.io.recordings.recording import SYNTHETIC_MARK
from densegt_ros.runs.objects_file import save_objects
from densegt_ros.synthetic.assets import Library
from densegt_ros.synthetic.basis_scenes import read_scene
from densegt_ros.synthetic.furnished import FurnishedRoom
from densegt_ros.synthetic.generator import Brief, adjoin, generate, vary
from densegt_ros.synthetic.mesh_files import BrokenMeshError
from densegt_ros.synthetic.programmes import PROGRAMMES
from densegt_ros.synthetic.render import Renderer
from densegt_ros.synthetic.sensors import SENSORS, drifted
from densegt_ros.synthetic.shell import SHAPES
from densegt_ros.synthetic.true_objects import true_objects
from densegt_ros.synthetic.viewpoints import random_views, trajectory
from densegt_ros.synthetic.visibility import ray_caster, z_buffer
from densegt_ros.synthetic.walker import Walker
from densegt_ros.util.errors import DensegtError
from densegt_ros.util.files import write_atomically
from densegt_ros.util.prefetch import map_ahead
from densegt_ros.util.progress import console, track

NYU_CAMERA = Camera(518.9, 518.9, 319.5, 239.5, 640, 480)
RENDERERS = {"open3d": ray_caster, "z-buffer": z_buffer}
CAMERAS = ("handheld", "robot", "random")
# A suite's second room takes its type and shape from this many turns later.
SECOND_ROOM_TURNS = 3
# The most that the world is shifted, in metres along each axis, and turned.
WORLD_OFFSET = np.array([2, 2, 2, np.pi])


@dataclass(frozen=True)
class Order:
    """docs/synth.md describes each field."""

    rooms: int = 1
    frames: int = 300
    seed: int = 0
    room_types: tuple[str, ...] = tuple(PROGRAMMES)
    shapes: tuple[str, ...] = SHAPES
    furniture: int | None = None
    suite: bool = False
    variants: int = 0
    assets: tuple[Path, ...] = ()
    camera: str = "handheld"
    speed: float = 1.0
    walker: bool = False
    width: int = 640
    noise: str = "kinect"
    fill_holes: bool = False
    drift: float = 0.0
    renderer: str = "open3d"

    def __post_init__(self) -> None:
        choices = [
            (self.room_types, PROGRAMMES),
            (self.shapes, SHAPES),
            ([self.camera], CAMERAS),
            ([self.noise], SENSORS),
            ([self.renderer], RENDERERS),
        ]
        for given, allowed in choices:
            unknown = set(given) - set(allowed)
            if unknown:
                raise DensegtError(f"`{unknown.pop()}` is not one of: {', '.join(allowed)}")


def synthesise(output: Path, order: Order) -> list[Path]:
    library = Library(order.assets)
    folders = []
    claim_unused(output)
    for index, scene in enumerate(track(scenes(order, library), "Rooms", order.rooms)):
        folders.append(output / f"room-{index:04d}")
        write_room(folders[-1], scene, order, np.random.default_rng([order.seed, index, 1]))
    return folders


def scenes(order: Order, library: Library) -> Iterator[FurnishedRoom]:
    given = list(_given_scenes(library))
    for index in range(order.rooms):
        # Each room has a stream of its own, so it is the same however many rooms are asked for.
        random = np.random.default_rng([order.seed, index])
        original, variant = divmod(index, order.variants + 1)
        if variant == 0 and given:
            scene = given[original % len(given)]
            variant = original // len(given)
        elif variant == 0:
            turn = original + order.seed
            scene = generate(_brief(order, library, turn), random)
            if order.suite:
                second = generate(_brief(order, library, turn + SECOND_ROOM_TURNS), random)
                scene = adjoin(scene, second)
        yield vary(scene, library, random) if variant else scene


def _brief(order: Order, library: Library, turn: int) -> Brief:
    room_type = order.room_types[turn % len(order.room_types)]
    shape = order.shapes[turn % len(order.shapes)]
    return Brief(room_type, shape, order.furniture, library, door_open=order.suite)


def _given_scenes(library: Library) -> Iterator[FurnishedRoom]:
    for file in library.scenes:
        try:
            yield read_scene(file)
        except BrokenMeshError as error:
            console.print(f"Skipped the broken scene {file}: {error}")


def write_room(folder: Path, scene: FurnishedRoom, order: Order, random: Generator) -> None:
    renderer = Renderer(scene, RENDERERS[order.renderer])
    camera = NYU_CAMERA.resized((order.width, order.width * 3 // 4))
    if order.camera == "random":
        poses = random_views(renderer, camera, order.frames, random)
    else:
        poses = trajectory(scene, order.frames, order.camera == "robot", order.speed, random)
    # The world is turned and shifted, so that nothing can lean on walls lying along its axes.
    to_world = planar_pose(*random.uniform(-WORLD_OFFSET, WORLD_OFFSET))
    true_poses = [to_world @ pose for pose in poses]
    seeds = random.integers(2**62, size=len(poses))
    writer = PlainFolderWriter(folder)
    write_atomically(folder / SYNTHETIC_MARK, f"Generated by densegt synth, seed {order.seed}: {scene.description}.\n")
    if scene.exact:
        scene.room.moved(to_world).save(folder / "wireframe.json")
    save_objects((each.moved(to_world) for each in true_objects(scene)), folder)
    # A stream of its own, so that the room and the camera are the same without it.
    walker = Walker(scene, poses, np.random.default_rng(seeds[0])) if order.walker else None

    def renderer_at(index: int) -> Renderer:
        if walker is None:
            return renderer
        return Renderer(replace(scene, items=[*scene.items, walker.at(index)]), RENDERERS[order.renderer])

    def write_frame(index: int) -> str:
        picture = renderer_at(index)(camera, poses[index])
        depth_m = SENSORS[order.noise](picture.depth_m, picture.facing, camera, np.random.default_rng(seeds[index]))
        if order.fill_holes:
            depth_m = fill_holes(depth_m, cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2GRAY))
        frame = Frame(f"{index:06d}", picture.rgb, depth_m, camera)
        writer.add(frame, labels=picture.labels, instances=picture.instances)
        return frame.stem

    reported = drifted(true_poses, order.drift, random)
    for index, stem in enumerate(map_ahead(write_frame, range(len(poses)))):
        writer.add_pose(stem, reported[index])
        if order.drift:
            writer.add_pose(stem, true_poses[index], "true_poses.txt")
