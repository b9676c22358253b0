"""Run folders as a training set for layout networks."""

import json
from pathlib import Path

import numpy as np

from densegt_ros.errors import DensegtError
from densegt_ros.files import write_atomically
from densegt_ros.frame import Frame
from densegt_ros.outputs.pictures import jpeg, png
from densegt_ros.outputs.plain_folder import claim_unused, millimetres
from densegt_ros.outputs.room_files import has_layout, load_layout
from densegt_ros.outputs.run_folder import RunFolder, runs_in
from densegt_ros.prefetch import map_ahead
from densegt_ros.progress import track

FORMAT, FORMAT_VERSION = "densegt layout export", 1


def export_layouts(folders: list[Path], output: Path) -> int:
    """Returns the number of frames. index.json is written last, so an export that has it is whole."""
    runs = list({run.path.resolve(): run for folder in folders for run in runs_in(folder)}.values())
    recordings = [run.open_input() for run in runs]
    for run, recording in zip(runs, recordings, strict=True):
        if run.record.get("wireframe", {}).get("clicks") != run.clicks(recording).revision:
            raise DensegtError(
                f"{run.path}: has no layouts, or they are older than its clicks; run `densegt wireframe`"
            )
    claim_unused(output)
    for kind in ("images", "planes", "depth", "annotations"):
        (output / kind).mkdir()
    names: list[str] = []
    for number, (run, recording) in enumerate(zip(runs, recordings, strict=True), 1):
        prefix = f"{number}-{run.path.resolve().name}-"
        frames = ((run, frame, prefix + frame.stem, output) for frame in recording if has_layout(run, frame.stem))
        names += track(map_ahead(lambda job: _export_frame(*job), frames), "Exporting", len(recording))
    write_atomically(
        output / "index.json", json.dumps({"format": FORMAT, "version": FORMAT_VERSION, "names": names}, indent=0)
    )
    return len(names)


def _export_frame(run: RunFolder, frame: Frame, name: str, output: Path) -> str:
    layout, camera = load_layout(run, frame.stem), frame.camera
    planes, lines = ([each for each in layout.description[key] if not each["inferred"]] for key in ("planes", "lines"))
    seen = np.isin(layout.planes, [plane["id"] for plane in planes])
    lens = {"intrinsics": camera.matrix.tolist(), "distortion": camera.distortion, "fisheye": camera.fisheye}
    (output / "images" / f"{name}.jpg").write_bytes(jpeg(frame.picture))
    (output / "planes" / f"{name}.png").write_bytes(png(layout.planes * seen))
    (output / "depth" / f"{name}.png").write_bytes(png(millimetres(layout.depth_m * seen)))
    (output / "annotations" / f"{name}.json").write_text(json.dumps(lens | {"planes": planes, "lines": lines}))
    return name
