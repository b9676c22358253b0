"""Rate, latency, memory and agreement of the live nodes, under replay.launch.xml.

usage: python benchmarks/live.py INPUT SECONDS [offline=RUN_FOLDER] [restart=SECONDS] [launch_argument=value ...]

With restart, the player is killed and started again that often, as a camera's driver may be.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import rclpy

from densegt_ros import open_recording
from densegt_ros.io.messages.codec import IMAGE, deserialise, stamp_ns
from densegt_ros.io.messages.raw_images import pixels
from densegt_ros.io.playback import Playback
from densegt_ros.nodes.player import CLOCK
from densegt_ros.nodes.topics import ros_type
from densegt_ros.runs.run_folder import RunFolder

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from launching import launched

source = Path(sys.argv[1]).resolve()
seconds = float(sys.argv[2])
arguments = dict(a.split("=") for a in sys.argv[3:])
offline = arguments.pop("offline", None)
restart_s = float(arguments.pop("restart", 0))
sent = []
sent_at = {}
received = []
latencies = []
labels = {}
memory = {}
busy_s = {}


def on_clock(message):
    # The player sends this just before a frame's images.
    sent.append(time.monotonic())
    sent_at[message.clock.sec * 10**9 + message.clock.nanosec] = sent[-1]


def on_labels(data):
    message = deserialise(data, IMAGE)
    if stamp_ns(message) in sent_at:
        received.append(time.monotonic())
        latencies.append(1000 * (received[-1] - sent_at[stamp_ns(message)]))
        if offline:
            labels.setdefault(stamp_ns(message), pixels(message, "u1")[..., 0])


rclpy.init()
node = rclpy.create_node("benchmark")
node.create_subscription(ros_type(CLOCK), "/clock", on_clock, 100)
node.create_subscription(ros_type(IMAGE), "densegt/labels", on_labels, 100, raw=True)
with (
    tempfile.TemporaryDirectory() as folder,
    launched("replay.launch.xml", Path(folder), input=source, loop="true", **arguments) as processes,
):

    def sample_memory():
        for name, process in processes.items() if sent else ():
            usage = psutil.Process(process.pid)
            memory.setdefault(name, []).append(usage.memory_info().rss / 1e6)
            busy_s.setdefault(name, []).append(sum(usage.cpu_times()[:2]))

    def restart_player():
        environment = psutil.Process(processes["player"].pid).environ()
        processes["player"].kill()
        processes["player"].wait()
        processes["player"] = subprocess.Popen(processes["player"].args, env=environment, stderr=subprocess.DEVNULL)

    node.create_timer(1, sample_memory)
    if restart_s:
        node.create_timer(restart_s, restart_player)
    executor = rclpy.get_global_executor()
    executor.add_node(node)
    while not sent or time.monotonic() < sent[0] + seconds:
        executor.spin_once(0.1)

print(f"in {len(sent) / seconds:.1f} Hz, out {len(received) / seconds:.1f} Hz")
print(f"labels in each quarter: {np.histogram(received, 4)[0]}; longest gap {np.diff(received).max():.1f} s")
print("latency: median {:.0f} ms, 95% {:.0f} ms".format(*np.percentile(latencies, [50, 95])))
for name, samples in memory.items():
    cores = np.median(np.diff(busy_s[name]))
    print(
        f"{name}: {cores:.2f} cores; MB in each quarter",
        *(f"{np.median(part):.0f}" for part in np.array_split(samples, 4)),
    )
if offline:
    playback = Playback(open_recording(source))
    run = RunFolder(Path(offline))
    stems = {playback.stamp(frame): frame.stem for frame in playback.recording}
    print(f"same as offline: {np.mean([np.mean(each == run.labels(stems[k])) for k, each in labels.items()]):.1%}")
