from pathlib import Path
from typing import Annotated

from typer import Option

from densegt_ros.cli.options import stdout
from densegt_ros.util.extras import require_full_install


def synth(
    output: Annotated[Path, Option("--output", "-o", help="A new folder, for one plain folder a room.")],
    rooms: Annotated[int, Option(min=1)] = 1,
    frames: Annotated[int, Option(min=1, max=100_000, help="Frames for each room.")] = 300,
    seed: Annotated[int, Option(min=0)] = 0,
    room_type: Annotated[
        list[str] | None, Option("--type", help="bedroom, office, kitchen, living-room or bathroom; all in turn.")
    ] = None,
    shape: Annotated[list[str] | None, Option(help="rectangle, l, pentagon or hexagon; all in turn.")] = None,
    furniture: Annotated[int | None, Option(min=1, help="Exactly this many pieces, with their companions.")] = None,
    suite: Annotated[bool, Option(help="Two rooms joined by a doorway.")] = False,
    variants: Annotated[int, Option(min=0, help="Follow each room with this many variations of it.")] = 0,
    assets: Annotated[list[Path] | None, Option(help="Mesh folders, .obj scenes or .sh3f libraries.")] = None,
    camera: Annotated[str, Option(help="handheld or robot video, or random stills.")] = "handheld",
    speed: Annotated[float, Option(min=0, max=50, help="How much faster than usual the camera moves.")] = 1.0,
    walker: Annotated[bool, Option(help="A person walks to and fro.")] = False,
    width: Annotated[int, Option(min=64, max=4096, help="Image width; images are 4:3.")] = 640,
    noise: Annotated[str, Option(help="kinect, stereo or none.")] = "kinect",
    fill_holes: Annotated[bool, Option(help="Inpaint depth, as NYUv2's is.")] = False,
    drift: Annotated[float, Option(min=0, help="Pose drift; 1 is the standard amount.")] = 0.0,
    renderer: Annotated[str, Option(help="open3d, or z-buffer where Open3D is missing.")] = "open3d",
) -> None:
    """Generate furnished rooms with exact labels and wireframes."""
    if assets:
        require_full_install("reading meshes", "trimesh")
    from densegt_ros.jobs.synth import Order, synthesise

    room_types = tuple(name.lower().replace("-", " ").replace("_", " ") for name in room_type or Order.room_types)
    shapes = tuple(name.lower() for name in shape or Order.shapes)
    order = Order(
        rooms=rooms,
        frames=frames,
        seed=seed,
        room_types=room_types,
        shapes=shapes,
        furniture=furniture,
        suite=suite,
        variants=variants,
        assets=tuple(assets or ()),
        camera=camera,
        speed=speed,
        walker=walker,
        width=width,
        noise=noise,
        fill_holes=fill_holes,
        drift=drift,
        renderer=renderer,
    )
    folders = synthesise(output, order)
    noun = "rooms" if len(folders) > 1 else "room"
    stdout.print(f"Wrote {len(folders)} synthetic {noun} of {frames} frames in {output}")
