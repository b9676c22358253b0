import os
from hashlib import sha256

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Each worker has one core, and PyTorch's threads would spin on the other's.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws numbers from whichever modules are loaded, which differs with each worker's share of the tests.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session", autouse=True)
def _remembered_answers(pytestconfig):
    """Many tests label the same frames, so the RGB-D networks work out each answer once, until --cache-clear."""
    from densegt_ros.models.runtimes.loading import Network
    from densegt_ros.util.files import locked, replacing

    infer = Network.__call__
    folder = pytestconfig.cache.mkdir("answers")

    def remembering(network, *inputs):
        if "appearance-" not in network.graph.parent.name:
            return infer(network, *inputs)
        question = [
            network.graph,
            network.description,
            *((each.shape, sha256(each.tobytes()).digest()) for each in inputs),
        ]
        file = folder / f"{sha256(repr(question).encode()).hexdigest()}.npz"
        with locked(file):
            if not file.exists():
                with replacing(file) as partial:
                    np.savez(partial, *infer(network, *inputs))
        with np.load(file) as answers:
            return list(answers.values())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Network, "__call__", remembering)
        yield


@pytest.fixture(scope="session")
def room_folder(tmp_path_factory):
    """A generated L-shaped bedroom, seen all the way round in 72 small frames."""
    from densegt_ros.jobs.synth import Order, synthesise

    order = Order(frames=72, seed=5, speed=4.5, width=320, drift=1, renderer="z-buffer")
    return synthesise(tmp_path_factory.mktemp("rooms") / "out", order)[0]


@pytest.fixture(scope="session")
def video_folder(tmp_path_factory):
    """Twelve smooth frames of a generated living room."""
    from densegt_ros.jobs.synth import Order, synthesise

    order = Order(frames=12, seed=8, width=320, renderer="z-buffer")
    return synthesise(tmp_path_factory.mktemp("video") / "out", order)[0]


@pytest.fixture(scope="session")
def video(video_folder):
    from densegt_ros import open_recording

    return list(open_recording(video_folder))


@pytest.fixture(scope="session")
def _fast():
    from densegt_ros import Labeler

    return Labeler()


@pytest.fixture
def labeler(_fast):
    _fast.reset()
    return _fast


@pytest.fixture(scope="session")
def room_run(room_folder, tmp_path_factory, _fast):
    """The bedroom, labelled and with its wireframe. Copy it before changing it."""
    from densegt_ros import open_recording
    from densegt_ros.jobs.label import label_recording
    from densegt_ros.jobs.wireframe import wireframe_recording

    recording = open_recording(room_folder)
    folder = tmp_path_factory.mktemp("runs") / "bedroom"
    label_recording(recording, folder, _fast)
    return wireframe_recording(recording, folder)
