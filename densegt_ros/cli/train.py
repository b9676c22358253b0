from pathlib import Path
from typing import Annotated

import typer

from densegt_ros.cli.options import Inputs, stdout
from densegt_ros.util.extras import require_full_install

app = typer.Typer(help="Train a network. The same command goes on from its last checkpoint.", no_args_is_help=True)


@app.callback()
def _require_pytorch() -> None:
    require_full_install("training", "torch", "torchvision")


Folders = Annotated[list[Path], typer.Argument(metavar="DATA...", help="Plain folders with labels/.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
Steps = Annotated[int, typer.Option(min=1, help="Batches to train on.")]
Batch = Annotated[int, typer.Option(min=1, help="Images in a batch.")]
PlainPart = Annotated[tuple[float, float], typer.Option(help="Of plain folders, this stretch of every 40 frames.")]


@app.command()
def appearance(
    folders: Folders,
    output: Output,
    backbone: Annotated[str, typer.Option(help="DINOv2 on the hub, or its folder.")] = "facebook/dinov2-small",
    rank: Annotated[int, typer.Option(min=1, help="The rank of the backbone's adapters.")] = 32,
    frozen_quarters: Annotated[int, typer.Option(min=0, max=4, help="Quarters of the backbone left untuned.")] = 0,
    cached_views: Annotated[int, typer.Option(min=0, help="Augment each frame this often, once; 0 is afresh.")] = 0,
    steps: Steps = 6000,
    batch: Batch = 24,
    learning_rate: Annotated[float, typer.Option(min=0)] = 1e-3,
    teacher: Annotated[str | None, typer.Option(help="A model to imitate, besides the labels.")] = None,
    part: Annotated[tuple[float, float], typer.Option(help="Use this stretch of every 40 frames.")] = (0, 1),
    without: Annotated[list[str] | None, typer.Option(help="A class to hold out; repeat for several.")] = None,
    seed: int = 0,
    start_from: Annotated[str | None, typer.Option(help="A model of the same backbone to tune.")] = None,
    unlabelled: Annotated[list[str] | None, typer.Option(help="A recording for the teacher alone to label.")] = None,
    cache: Annotated[Path | None, typer.Option(help="Keep the cached views in this folder, for later runs.")] = None,
    decoder_only: Annotated[bool, typer.Option(help="Tune only the decoder of the model to start from.")] = False,
) -> None:
    """The RGB-D network of the fast and best presets."""
    from densegt_ros.training.appearance import Recipe, train_appearance

    recipe = Recipe(
        backbone=backbone,
        rank=rank,
        frozen_quarters=frozen_quarters,
        cached_views=cached_views,
        steps=steps,
        batch=batch,
        learning_rate=learning_rate,
        teacher=teacher,
        part=part,
        without=tuple(without or ()),
        seed=seed,
        start_from=start_from,
        unlabelled=tuple(unlabelled or ()),
        decoder_only=decoder_only,
    )
    train_appearance(folders, output, recipe, cache)
    stdout.print(f"Wrote {output}")


@app.command()
def objects(
    folders: Annotated[list[Path], typer.Argument(metavar="DATA...", help="Folders with labels/ and instances/.")],
    output: Output,
    model: Annotated[str, typer.Option(help="The RGB-D model to add the head to.")] = "small",
    backbone: Annotated[str | None, typer.Option(help="A folder with its backbone, in place of the hub.")] = None,
    views: Annotated[int, typer.Option(min=1, help="Augment each frame this often, once.")] = 2,
    steps: Steps = 2000,
    batch: Batch = 8,
    learning_rate: Annotated[float, typer.Option(min=0)] = 4e-3,
    part: PlainPart = (0, 1),
    seed: int = 0,
) -> None:
    """The head that tells objects apart. The model's classes stay as they are."""
    from densegt_ros.training.objects import ObjectRecipe, train_objects

    train_objects(folders, output, ObjectRecipe(model, backbone, views, steps, batch, learning_rate, part, seed))
    stdout.print(f"Wrote {output}")


@app.command()
def depth(
    folders: Folders,
    output: Output,
    steps: Steps = 3000,
    batch: Batch = 16,
    learning_rate: Annotated[float, typer.Option(min=0)] = 2e-3,
    dropout: Annotated[float, typer.Option(min=0, max=0.9)] = 0.1,
    start_from: Annotated[str | None, typer.Option(help="A depth model to tune, in place of ImageNet's.")] = None,
    seed: int = 0,
) -> None:
    """The network of the depth preset, which sees no colour."""
    from densegt_ros.training.depth import DepthRecipe, train_depth

    train_depth(folders, output, DepthRecipe(steps, batch, learning_rate, dropout, start_from, seed))
    stdout.print(f"Wrote {output}")


@app.command()
def classes(
    runs: Annotated[list[Path], typer.Argument(metavar="OUT...", help="Runs where your classes are marked.")],
    output: Output,
    model: Annotated[str, typer.Option(help="The model to add them to: small for fast, base for best.")] = "small",
    backbone: Annotated[str | None, typer.Option(help="A folder with its backbone, in place of the hub.")] = None,
    inputs: Inputs = None,
) -> None:
    """A model that also knows the classes that you marked with `densegt annotate`."""
    from densegt_ros.jobs.own_classes import train_own_classes

    names = train_own_classes(runs, output, model, backbone, inputs)
    stdout.print(f"Wrote {output}, which adds {', '.join(names)}. Use it with --model, or model:= in ROS.")


@app.command()
def student(
    folders: Annotated[list[Path], typer.Argument(metavar="DATA...", help="Exports, or plain folders with labels/.")],
    output: Output,
    classes: Annotated[str | None, typer.Option(help="The classes to learn; by default the first folder's.")] = None,
    steps: Steps = 1000,
    batch: Batch = 8,
    learning_rate: Annotated[float, typer.Option(min=0)] = 1.5e-3,
    part: PlainPart = (0, 1),
    seed: int = 0,
) -> None:
    """A small network on colour alone, saved as ONNX."""
    from densegt_ros.training.student import StudentRecipe, train_student

    recipe = StudentRecipe(steps, batch, learning_rate, classes, part, seed)
    validated = train_student(folders, output, recipe)
    if validated:
        iou = validated.summary()["mean_iou"]
        stdout.print(f"Against the labels of {validated.frames} validation frames, its mean IoU is {iou:.1f}.")
    stdout.print(f"Wrote {output}. Use it with --model, or model:= in ROS.")
