import itertools
import json

import numpy as np
import pytest
from helpers import copy_of_run, wall_frame
from hypothesis import given
from hypothesis import strategies as st

from densegt_ros import open_recording, open_run
from densegt_ros.core.classes import load_classes
from densegt_ros.core.frame import Instance, Instances
from densegt_ros.geometry.boxes import upright_box
from densegt_ros.geometry.object_points import points_by_number
from densegt_ros.geometry.polygons import planar_pose
from densegt_ros.geometry.poses import transformed
from densegt_ros.geometry.view import View
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.jobs.label import label_recording
from densegt_ros.jobs.synth import Order, synthesise
from densegt_ros.pipeline.evidence.channels import Channels
from densegt_ros.runs.objects_file import load_objects
from densegt_ros.scene.objects.completing import completed, floor_among
from densegt_ros.scene.objects.fragments import Piece, assembled
from densegt_ros.scene.objects.joining import joined
from densegt_ros.scene.objects.sightings import Sightings, Space

CLASSES = load_classes("nyu40")
CHAIR = CLASSES.named("chair").id


@given(st.floats(0, np.pi), st.floats(0.6, 2), st.floats(0.1, 0.5), st.floats(-1e6, 1e6))
def test_a_box_fits_a_turned_block_anywhere(heading, length, width, x):
    steps = np.linspace(-0.5, 0.5, 6)
    block = np.array(list(itertools.product(steps, repeat=3))) * (length, width, 0.8)
    box = upright_box(transformed(planar_pose(x, 2, 0.4, heading), block))
    assert box.centre == pytest.approx((x, 2, 0.4), abs=0.01)
    assert box.size == pytest.approx((length, width, 0.8), abs=0.06)
    assert np.linalg.det(box.axes) == pytest.approx(1, abs=1e-3)


def objects_of(*keyframes):
    """Each keyframe is a row of tracks across one wall, with 0 for the wall itself."""
    sightings = Sightings()
    view = View.of(wall_frame())
    for row in keyframes:
        ids = np.uint16([list(map(int, row))]).repeat(160 // len(row), 1).repeat(120, 0)
        listed = tuple(Instance(each, CHAIR, "chair", 1.0) for each in np.unique(ids).tolist() if each)
        sightings.add(view, Instances(ids, listed), np.array([0, -1.0, 0]), np.eye(4))
    votes = {track: len(seen) * np.eye(40)[CHAIR - 1] for track, seen in sightings.by_id().items()}
    return {track: each.id for track, each in joined(sightings, votes, Channels(CLASSES, CLASSES)).items()}


@pytest.mark.parametrize(
    ("keyframes", "expected"),
    [
        (["1100", "1100", "2200"], {1: 1, 2: 1}),
        (["1100", "1200", "1100", "1100"], {1: 1, 2: 1}),
        (["1200", "1200", "1100", "1200"], {1: 1, 2: 2}),
        (["1100", "1100", "1102", "1100", "1100"], {1: 1, 2: 0}),
        (["1100", "1102"], {1: 1, 2: 2}),
    ],
    ids=["seen again", "once cut in two", "twins once joined", "once mistaken", "too few views to tell"],
)
def test_tracks_are_joined_by_what_most_keyframes_say(keyframes, expected):
    assert objects_of(*keyframes) == expected


def block(x, length, width, bottom, top, kind="chair"):
    ticks = [np.arange(*ends, 0.05) for ends in ((x, x + length), (0, width), (bottom, top))]
    shares = np.eye(40)[CLASSES.named(kind).id - 1]
    return Piece(np.array(list(itertools.product(*ticks))), shares, frozenset([kind]))


SEAT = block(0, 0.5, 0.5, 0.4, 0.5)
TOP = block(0, 1.5, 0.9, 0.7, 0.75, "table")


@pytest.mark.parametrize(
    ("whole", "other", "things"),
    [
        (SEAT, block(0.5, 0.05, 0.5, 0.5, 0.9), [[0, 1]]),
        (SEAT, block(0.1, 0.4, 0.4, 0, 0.1), [[0, 1]]),
        (SEAT, block(1.0, 0.05, 0.5, 0.5, 0.9), [[0], [1]]),
        (SEAT, block(0.55, 0.45, 0.5, 0.4, 0.5), [[0], [1]]),
        (SEAT, block(1.5, 0.1, 0.1, 0, 0.4), [[0]]),
        (SEAT, block(0.5, 0.05, 0.5, 0.5, 0.9, "cabinet"), [[0], [1]]),
        (TOP, block(1.4, 0.1, 0.1, 0, 0.4, "table"), [[0, 1]]),
        (TOP, block(1.55, 1.4, 0.9, 0.7, 0.75, "table"), [[0], [1]]),
    ],
    ids=["back", "base", "next back", "next seat", "stray leg", "other class", "table's leg", "next table"],
)
def test_pieces_join_their_own_furniture(whole, other, things):
    assert assembled([whole, other]) == things


@given(st.floats(0, 2 * np.pi))
def test_a_chairs_back_gets_a_seat_under_the_table_and_legs(heading):
    turn = planar_pose(3, 1, 0, heading)
    back = upright_box(block(-0.3, 0.05, 0.5, 0.5, 0.95).points)
    boxes = {1: back.moved(turn), 2: TOP.box.moved(turn)}
    chair = completed(boxes, {1: "chair", 2: "table"}, 0.0)[1].moved(np.linalg.inv(turn))
    assert chair.centre == pytest.approx((-0.075, 0.225, 0.45), abs=0.01)
    assert completed({1: back}, {1: "chair"}, None) == {1: back}


@given(st.floats(-50, 50))
def test_the_floor_is_found_among_walls_and_only_if_it_is_seen(floor_m):
    walls = floor_m + np.linspace(0, 2.5, 2000)
    ceiling = np.full(900, floor_m + 2.5)
    assert floor_among(np.concatenate([walls, ceiling, np.full(500, floor_m)])) == pytest.approx(floor_m, abs=0.03)
    assert floor_among(np.concatenate([walls, ceiling])) is None


def test_what_is_seen_between_slats_is_no_part_of_a_chair_and_a_slope_stays_whole():
    cells = np.ones((120, 160), np.uint16)
    slats_m = np.where(np.arange(320) % 16 < 8, 1.0, 3.0)
    points = points_by_number(cells, View.of(wall_frame(depth_m=slats_m)), np.eye(4), cells.size)
    assert np.mean(points[1][:, 2] < 1.1) > 0.95
    slope_m = np.linspace(1, 7, 320)
    points = points_by_number(cells, View.of(wall_frame(depth_m=slope_m)), np.eye(4), cells.size)
    assert len(points[1]) > 0.95 * cells.size


def test_someone_who_walks_keeps_an_id(labeler, tmp_path):
    order = Order(frames=20, seed=5, speed=0, width=320, walker=True, renderer="z-buffer")
    [folder] = synthesise(tmp_path / "rooms", order)
    truth = LabelFolder(folder)
    ids = set()
    middles = []
    for result in labeler.label_all(open_recording(folder)):
        is_person = truth[result.frame.stem] == truth.classes.named("person").id
        middles.append(np.argwhere(is_person)[:, 1].mean())
        ids.add(np.bincount(result.instances.mask[is_person]).argmax())
    assert np.ptp(middles) > 30 and len(ids) == 1 and 0 not in ids


def ids_in(run):
    return {each.id for file in run.path.glob("labels/*") for each in run.instances(file.stem).objects}


def test_a_fast_run_lists_every_id_and_places_the_bed(room_run, room_folder):
    listed = load_objects(room_run.path)
    assert {each.id for each in listed} == ids_in(room_run)
    [true] = [each for each in load_objects(room_folder) if each.name == "bed"]
    bed = max((each for each in listed if each.name == "bed" and each.box), key=lambda each: np.prod(each.box.size))
    assert np.linalg.norm(np.subtract(bed.box.centre, true.box.centre)) < 0.3
    assert bed.box.axes[2][2] > 0.99 and all(map(room_run.has, bed.best_frames))
    assert bed.id in {each.id for each in open_run(room_run.path).objects if each.name == "bed"}


def test_a_resumed_run_keeps_the_ids_in_view(room_run, room_folder, labeler, tmp_path):
    recording = open_recording(room_folder)
    run = copy_of_run(room_run, recording, tmp_path / "run")
    for stem in recording.stems[-3:]:
        run.file("labels", stem).unlink()
    run = label_recording(recording, run.path, labeler)
    resumed, unbroken = (each.instances(recording.stems[-1]).mask for each in (run, room_run))
    assert np.mean(resumed[unbroken > 0] == unbroken[unbroken > 0]) > 0.7
    assert {each.id for each in load_objects(run.path)} == ids_in(run)


def test_a_run_begun_without_objects_is_finished_without(room_run, room_folder, labeler, tmp_path):
    recording = open_recording(room_folder)
    run = copy_of_run(room_run, recording, tmp_path / "run")
    record = json.loads((run.path / "run.json").read_text())
    del record["settings"]["objects"]
    (run.path / "run.json").write_text(json.dumps(record))
    run.clear("instances")
    run.file("labels", recording.stems[-1]).unlink()
    run = label_recording(recording, run.path, labeler)
    assert run.record.complete and not (run.path / "instances").exists()
    assert open_run(run.path)[-1].instances is None


def test_a_ring_of_chairs_taken_for_one_keeps_a_place():
    angles = np.linspace(0, 2 * np.pi, 500)
    space = Space()
    rows = space.add(np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * 1.2)
    assert space.bulk(rows, is_compact=True).tolist() == rows.tolist()
