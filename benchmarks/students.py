"""Table 3 of Reza et al.: students on human labels, on automatic ones, and on both. It goes on where it stopped.

usage: python benchmarks/students.py TRAIN VAL MODEL OUT, where MODEL is `best`'s, trained with `--part 0 0.5`
"""

import json
import subprocess
import sys
from pathlib import Path

from densegt_ros import open_recording

train, val, model, output = (Path(argument).resolve() for argument in sys.argv[1:])


def densegt(*arguments, makes):
    if not (output / makes).exists():
        subprocess.run([sys.executable, "-m", "densegt_ros", *map(str, arguments)], check=True, cwd=output)


stems = open_recording(train).stems
for half, name in enumerate(("seen", "unseen")):
    chosen = {stem for index, stem in enumerate(stems) if index % 40 // 20 == half}
    for file in [train / "intrinsics.txt", *(each for each in train.glob("*/*") if each.stem in chosen)]:
        if not (link := output / name / file.relative_to(train)).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)

for preset, flags in (("best", ["--model", model]), ("paper", [])):
    flags = ["--preset", preset, "--classes", "sun3d9", *flags]
    densegt("label", "unseen", "-o", f"run-{preset}", *flags, makes=f"run-{preset}/report.html")
    densegt("export", f"run-{preset}", "--format", "voc", "-o", preset, makes=f"{preset}/export.json")

for name, data in {"human": ["unseen"], "best": ["best"], "paper": ["paper"], "both": ["seen", "best"]}.items():
    densegt("train", "student", *data, "--classes", "sun3d9", "-o", f"{name}.onnx", makes=f"{name}.onnx")
    # The student alone: no layout term, and no CRF.
    (output / "alone.yaml").write_text("layout_score: 0\nlayout_support: 0\ncrf: 'off'\n")
    flags = "--model", f"{name}.onnx", "--config", "alone.yaml"
    densegt("label", val, "-o", f"val-{name}", *flags, makes=f"val-{name}/report.html")
    densegt("evaluate", f"val-{name}", val, makes=f"val-{name}/evaluation.json")
    figures = json.loads((output / f"val-{name}/evaluation.json").read_text())["pooled"]
    print(
        name,
        "IoU {mean_iou:.1f}, class {mean_accuracy:.1f}, pixel {pixel_accuracy:.1f}".format_map(figures),
        flush=True,
    )
