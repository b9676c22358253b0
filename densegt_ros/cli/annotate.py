from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from densegt_ros.cli.options import Flags, RunInput, stdout
from densegt_ros.util.extras import require_full_install


def annotate(
    output: Annotated[Path, Argument(metavar="OUT", help="A run folder, or a new one with --input.")],
    reading: Flags,
    source: RunInput = None,
    port: Annotated[int, Option(min=0, max=65535, help="By default, any free one.")] = 0,
) -> None:
    """Correct labels, mark your own classes and click the room's edges, in a local web page."""
    require_full_install("the page", "flask", "waitress")
    import logging

    from waitress import create_server

    from densegt_ros.annotate.server import HOST, create_app
    from densegt_ros.annotate.session import Session
    from densegt_ros.runs.run_input import open_or_start

    run, recording = open_or_start(output, source, reading)
    # A strip of thumbnails queues for a moment, which is nothing to warn of.
    logging.getLogger("waitress.queue").disabled = True
    server = create_server(create_app(Session(run, recording)), host=HOST, port=port)
    stdout.print(
        f"Open http://{HOST}:{server.effective_port}/ in a browser. Ctrl-C stops; every click is already saved."
    )
    server.run()
