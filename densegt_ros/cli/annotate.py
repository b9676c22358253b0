from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from densegt_ros.cli.options import Flags, read_options_from, stdout


def annotate(
    output: Annotated[Path, Argument(metavar="OUT", help="A run folder, or a new one with --input.")],
    reading: Flags,
    source: Annotated[Path | None, Option("--input", help="The recording, if the run is new or it has moved.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="By default, any free one.")] = 0,
) -> None:
    """Correct labels, mark your own classes and click the room's edges, in a local web page."""
    import logging

    from waitress import create_server

    from densegt_ros.annotate.server import HOST, create_app
    from densegt_ros.annotate.session import Session
    from densegt_ros.outputs.run_folder import RunFolder
    from densegt_ros.recordings import open_recording

    if source:
        recording = open_recording(source, read_options_from(reading, output))
        with RunFolder.writing(output, recording) as run:
            pass
    else:
        run = RunFolder(output)
        recording = run.open_input()
    # A strip of thumbnails queues for a moment, which is nothing to warn of.
    logging.getLogger("waitress.queue").disabled = True
    server = create_server(create_app(Session(run, recording)), host=HOST, port=port)
    stdout.print(
        f"Open http://{HOST}:{server.effective_port}/ in a browser. Ctrl-C stops; every click is already saved."
    )
    server.run()
