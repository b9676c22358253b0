"""Long inputs from a short recording, for tests and benchmarks."""

from dataclasses import replace
from itertools import islice

from densegt_ros.io.plain_folder import PlainFolderWriter


def there_and_back(recording, count, folder):
    """Write `count` frames as a plain folder, playing the recording forwards and backwards so that it has no cut."""
    writer = PlainFolderWriter(folder)
    poses = []
    for index, frame in enumerate(islice(recording, count)):
        writer.add(replace(frame, stem=f"{index:06d}"))
        poses.append(frame.pose)
    forwards = list(range(len(poses)))
    # Neither end is shown twice in a row.
    order = [*forwards, *reversed(forwards[1:-1])]
    for index in range(len(poses), count):
        source = order[index % len(order)]
        for kind, suffix in (("rgb", ".jpg"), ("depth", ".png")):
            original = folder / kind / f"{source:06d}{suffix}"
            if original.exists():
                original.with_stem(f"{index:06d}").symlink_to(original.name)
        writer.add_pose(f"{index:06d}", poses[source])
