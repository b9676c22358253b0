"""Where the camera goes. Poses are in the room's plan axes."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.sparse import coo_matrix, csgraph
from transforms3d.euler import euler2mat

from densegt_ros.core.camera import Camera
from densegt_ros.geometry.polygons import depth_inside, turn
from densegt_ros.synthetic.furnished import FurnishedRoom
from densegt_ros.synthetic.render import Renderer
from densegt_ros.util.errors import DensegtError

CELL_M = 0.08
RATE_HZ = 30
WALK_M_PER_S = 0.4
TURN_DEG_PER_S = 40
MIN_OBJECTS = 3
# Free floor is this far from walls, or this near a doorway's line. What hangs higher than this is not in the way.
WALL_MARGIN_M = 0.03
DOORWAY_REACH_M = 0.3
HEADROOM_M = 1.8
# What rises past these heights is in the way: of a still camera, a hand-held one, and a robot.
STILL_OBSTACLE_M = 0.9
HELD_OBSTACLE_M = 0.85
ROBOT_OBSTACLE_M = 0.05
STILL_CLEARANCE_M = 0.25
BASE_TRIES = 2000
TRIES_PER_VIEW = 200
# No more than this percentage of a view is nearer than this.
NEAR_PERCENTILE = 20
NEAR_M = 0.9
# Shares of a view: for an object to count, and for all objects together.
LEAST_OBJECT_SHARE = 0.005
LEAST_OBJECTS_SHARE = 0.2
# A walk needs this clearance, and pays this over the clearance squared for each step, besides its length.
WALK_CLEARANCE_M = 0.15
NARROWNESS_COST_M2 = 0.3
# A walk heads for spots with at least this share of the best clearance.
OPEN_SPOT_SHARE = 0.6
SMOOTHING_CELLS = 2.5
_OPTICAL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def camera_pose(position: np.ndarray, heading: float, pitch_down: float, roll: float) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3] = euler2mat(roll, pitch_down, heading) @ _OPTICAL
    pose[:3, 3] = position
    return pose


def clearance_map(furnished: FurnishedRoom, below_m: float) -> tuple[np.ndarray, np.ndarray]:
    """A grid of points (rows, columns, 2), and their distance to a wall or to anything that rises past `below_m`."""
    ticks = [np.arange(low - CELL_M, high + 2 * CELL_M, CELL_M) for low, high in furnished.inside.T]
    points = np.dstack(np.meshgrid(*ticks))
    flat = points.reshape(-1, 2)
    free = np.any([depth_inside(outline, flat) > WALL_MARGIN_M for outline in furnished.room.outlines], axis=0)
    if len(furnished.room.outlines) > 1:
        door = furnished.room.openings[0]
        free |= (flat[:, 0] > door.start_m) & (flat[:, 0] < door.end_m) & (np.abs(flat[:, 1]) < DOORWAY_REACH_M)
    for item in furnished.items:
        if item.z < HEADROOM_M and item.z + item.size[2] > below_m:
            in_own_axes = (flat - item.place[:2]) @ turn(item.place[2])
            free &= (np.abs(in_own_axes) > item.size[:2] / 2 + CELL_M / 2).any(1)
    if not free.any():
        raise DensegtError(f"{furnished.description}: there is no free floor for a camera; ask for less furniture")
    return points, ndimage.distance_transform_edt(free.reshape(points.shape[:2])) * CELL_M


def random_views(renderer: Renderer, camera: Camera, count: int, random: Generator) -> list[np.ndarray]:
    """Unrelated views from about head height, each of several objects and not too close to any."""
    furnished = renderer.furnished
    thumbnail = camera.resized((40, 30))
    poses = []
    points, clearance = clearance_map(furnished, STILL_OBSTACLE_M)
    spots = points[clearance >= min(STILL_CLEARANCE_M, clearance.max())]
    shell_triangles = sum(len(part.triangles) for part in furnished.shell)
    first_object = renderer.instances[shell_triangles - 1] + 1
    for _ in range(BASE_TRIES + TRIES_PER_VIEW * count):
        position = np.r_[random.choice(spots), random.uniform(1.0, 1.7)]
        heading = random.uniform(-np.pi, np.pi)
        pitch, roll = random.normal((0.2, 0), (0.16, 0.04))
        pose = camera_pose(position, heading, pitch, roll)
        depth_m, triangles = renderer.visible(thumbnail, pose)
        shares = np.bincount(renderer.instances[triangles].ravel())[first_object:] / triangles.size
        # People stand back to take a picture, as far as the room lets them.
        roomy = np.percentile(depth_m, NEAR_PERCENTILE) > NEAR_M and np.median(depth_m) > random.uniform(1.2, 3.2)
        objects = np.count_nonzero(shares > LEAST_OBJECT_SHARE)
        if roomy and objects >= MIN_OBJECTS and shares.sum() > LEAST_OBJECTS_SHARE:
            poses.append(pose)
            if len(poses) == count:
                return poses
    raise DensegtError(f"{furnished.description}: hardly any view shows {MIN_OBJECTS} objects; ask for more furniture")


def trajectory(furnished: FurnishedRoom, count: int, robot: bool, speed: float, random: Generator) -> list[np.ndarray]:
    """Video at 30 Hz that tours the open floor while it turns: hand-held, or level and 20 to 40 cm up on a robot."""
    height = random.uniform(0.2, 0.4) if robot else random.uniform(1.3, 1.6)
    seconds = np.arange(count) * speed / RATE_HZ
    obstacle_m = ROBOT_OBSTACLE_M if robot else HELD_OBSTACLE_M
    path = _tour(furnished, obstacle_m, WALK_M_PER_S * seconds, random)

    def sway(size: float, period_s: float) -> np.ndarray:
        waves: np.ndarray = size * np.sin(2 * np.pi * seconds / period_s + random.uniform(0, 2 * np.pi))
        return waves

    # It starts by facing the largest piece of furniture.
    towards = np.array([1, 0])
    if furnished.items:
        largest = max(furnished.items, key=lambda item: item.size.prod())
        towards = largest.place[:2] - path[0]
    direction = random.choice([-1, 1])
    turned = np.radians(TURN_DEG_PER_S) * seconds - 0.4
    heading = np.arctan2(towards[1], towards[0]) + direction * turned
    if robot:
        heights = np.full(count, height)
        pitch = sway(0.003, 0.7) - 0.1
        roll = sway(0.003, 0.9)
    else:
        heights = height + sway(0.02, 1.1)
        pitch = 0.16 + sway(0.24, 3.7) + sway(0.004, 0.4)
        roll = sway(0.04, 2.9)
        heading = heading + sway(0.08, 2.3)
    return [
        camera_pose(np.r_[path[index], heights[index]], heading[index], pitch[index], roll[index])
        for index in range(count)
    ]


def _tour(furnished: FurnishedRoom, below_m: float, distances_m: np.ndarray, random: Generator) -> np.ndarray:
    """The point at each distance along a smooth walk between far-apart open spots."""
    points, clearance = clearance_map(furnished, below_m)
    graph = _walkable_steps(clearance)
    points = points.reshape(-1, 2)
    clearance = clearance.ravel()
    is_open = clearance >= OPEN_SPOT_SHARE * clearance.max()
    route = [int(clearance.argmax())]
    unvisited = np.linalg.norm(points - points[route[0]], axis=1)
    while len(route) * CELL_M < 2 * distances_m[-1] + 1:
        cost, previous = csgraph.dijkstra(graph, directed=False, indices=route[-1], return_predecessors=True)
        appeal = unvisited + random.random(len(points))
        wanted = np.where(np.isfinite(cost) & is_open, appeal, 0)
        leg = [int(wanted.argmax())]
        while leg[-1] != route[-1]:
            leg.append(previous[leg[-1]])
        route += leg[::-1]
        from_leg = np.linalg.norm(points[:, None] - points[leg[::4]], axis=2).min(1)
        unvisited = np.minimum(unvisited, from_leg)
    walk = ndimage.gaussian_filter1d(points[route], SMOOTHING_CELLS, axis=0, mode="nearest")
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(walk, axis=0), axis=1))]
    return np.stack([np.interp(distances_m, along, axis) for axis in walk.T], 1)


def _walkable_steps(clearance: np.ndarray) -> coo_matrix:
    """The cost of each step between neighbouring cells."""
    cells = np.arange(clearance.size).reshape(clearance.shape)
    starts = np.concatenate([cells[:-1].ravel(), cells[:, :-1].ravel()])
    ends = np.concatenate([cells[1:].ravel(), cells[:, 1:].ravel()])
    room_m = np.minimum(clearance.take(starts), clearance.take(ends))
    walkable = room_m > WALK_CLEARANCE_M
    costs = 1 + NARROWNESS_COST_M2 / room_m[walkable] ** 2
    return coo_matrix((costs, (starts[walkable], ends[walkable])), (clearance.size, clearance.size))
