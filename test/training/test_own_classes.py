import cv2
import numpy as np
from helpers import densegt

from densegt_ros import Labeler, Settings, open_recording
from densegt_ros.annotate.review import Review
from densegt_ros.io.recordings.truth import LabelFolder
from densegt_ros.jobs.label import label_recording
from densegt_ros.jobs.synth import Order, synthesise

NAME = '<dock> "A"/../b'


def bedroom(folder, seed):
    """Seen all the way round."""
    order = Order(frames=8, seed=seed, room_types=("bedroom",), speed=30, width=320, renderer="z-buffer")
    return open_recording(synthesise(folder, order)[0])


def truly(name, recording, frame):
    truth = LabelFolder(recording.path)
    return truth[frame.stem] == truth.classes.named(name).id


def outline_the_bed(run, recording):
    """In one frame."""
    frame = max(recording, key=lambda each: truly("bed", recording, each).sum())
    bed = truly("bed", recording, frame).view(np.uint8)
    contours, _ = cv2.findContours(bed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(contours, key=len)[:, 0].tolist()
    review = Review(run, recording)
    review.correct(frame, outline, NAME, review.describe()["revision"])


def test_a_class_marked_on_one_bed_is_found_on_another_and_on_nothing_else(tmp_path):
    marked = bedroom(tmp_path / "marked", seed=5)
    # One look at each frame is several times faster.
    run = label_recording(marked, tmp_path / "run", Labeler(Settings(still_views=1)))
    outline_the_bed(run, marked)
    model = tmp_path / "dock.safetensors"
    status, said = densegt("train", "classes", run.path, "-o", model)
    assert status == 0 and NAME in said

    labeler = Labeler(Settings(model=str(model), still_views=1))
    assert labeler.classes.names[-1] == NAME
    unseen = bedroom(tmp_path / "unseen", seed=4)
    found = np.stack([labeler.label(frame).labels for frame in unseen]) == labeler.classes.named(NAME).id
    truth = LabelFolder(unseen.path)
    true_labels = np.stack([truth[stem] for stem in unseen.stems])
    is_bed = true_labels == truth.classes.named("bed").id
    # 0.60 here, and from 0.28 to 0.83 in four other bedrooms. Of any other class, at most 1% was taken.
    assert (found & is_bed).sum() / (found | is_bed).sum() > 0.45
    for name in ("wall", "floor", "chair", "dresser", "night stand", "bookshelf", "pillow"):
        is_other = true_labels == truth.classes.named(name).id
        assert is_other.any()
        assert found[is_other].mean() < 0.05, name
