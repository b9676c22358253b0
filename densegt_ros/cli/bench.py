import json
import statistics
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from densegt_ros.cli.options import Flags, print_table, read_options_from, settings_from, stdout
from densegt_ros.util.extras import require_full_install

_ROWS = {
    "frames_per_s": "Frames/s, whole process",
    "baseline_frames_per_s": "Baseline, frames/s",
    "times_baseline": "Times the baseline",
    "gflop_per_frame": "Networks, GFLOP a frame",
    "warm_start_s": "Warm start, s",
    "peak_memory_mb": "Peak memory, MB",
    "memory_growth_mb": "Memory growth, MB",
    "frames": "Frames",
    "keyframes": "Keyframes",
    "flicker_percent": "Flicker, %",
    "agreement_percent": "Same as the frame alone, %",
}
_USUAL_FRAMES = 600
# Fewer frames for the slow presets keep the whole benchmark to a few minutes.
_FRAMES = {"paper": 20}


def bench(
    paths: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="A recording, or its parts in order.")],
    pipeline: Flags,
    reading: Flags,
    frames: Annotated[
        int | None, typer.Option(min=1, help="The most frames: by default 600, and 20 for paper.")
    ] = None,
    save: Annotated[Path | None, typer.Option("--json", help="Also write the figures here.")] = None,
) -> None:
    """Measure speed, memory and flicker of one preset or all, beside DINOv2-small run on every frame."""
    require_full_install("the baseline", "torch", "transformers")
    from densegt_ros.io.recordings import open_recording
    from densegt_ros.jobs.bench import Baseline, bench_preset, played_once
    from densegt_ros.models.runtimes.processor import processor_name
    from densegt_ros.settings import preset_names
    from densegt_ros.util.files import scratch_folder

    names_one = pipeline["preset"] or pipeline["config"] or pipeline["model"]
    names = [pipeline["preset"]] if names_one else preset_names()
    chosen = [settings_from(pipeline | {"preset": name}) for name in names]
    options = read_options_from(reading)
    first = open_recording(paths[0], options)
    recordings = [first, *(open_recording(path, options, rig=first.rig) for path in paths[1:])]
    baseline = Baseline()
    results: dict[str, dict[str, Any]] = {}
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        counts = {each.preset: frames or _FRAMES.get(each.preset, _USUAL_FRAMES) for each in chosen}
        videos = {count: played_once(recordings, count, folder / str(count)) for count in {1, *counts.values()}}
        for each in chosen:
            video = videos[counts[each.preset]]
            results[each.preset] = bench_preset(each, video, videos[1], folder / each.preset, baseline)
    _print_figures(results)
    _print_stages(results)
    stdout.print(f"Processor: {processor_name()}. The baseline is DINOv2-small at 448x336, in PyTorch on the CPU.")
    for preset, result in results.items():
        stdout.print(f"{preset} ran in {result['runtime']}.")
    if save:
        usual = statistics.median(result["baseline_frames_per_s"] for result in results.values())
        figures = {"processor": processor_name(), "baseline_frames_per_s": usual, "presets": results}
        save.write_text(json.dumps(figures, indent=1))


def _print_figures(results: dict[str, dict[str, Any]]) -> None:
    rows = []
    for key, title in _ROWS.items():
        figures = [result[key] for result in results.values()]
        rows.append([title, *figures])
    print_table(["", *results], rows)


def _print_stages(results: dict[str, dict[str, Any]]) -> None:
    timings = [result["ms_per_frame"] for result in results.values()]
    stages = dict.fromkeys(stage for each in timings for stage in each)
    rows = []
    for stage in stages:
        figures = [each.get(stage) for each in timings]
        rows.append([stage, *figures])
    print_table(["Stage, ms a frame (they overlap)", *results], rows)
