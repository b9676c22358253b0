"""Serves one session to this machine's own browser."""

from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request

from densegt_ros.annotate.session import ConflictError, Session
from densegt_ros.errors import DensegtError
from densegt_ros.outputs.pictures import jpeg, overlay

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(session: Session) -> Flask:
    """Frames are asked for by number, so no request ever names a file."""
    app = Flask(__name__, static_folder=Path(__file__).with_name("page"), static_url_path="/page")
    # A hostile site can point a name of its own at loopback, so other host names are refused.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=2**20)

    @app.before_request
    def refuse_other_origins() -> None:
        own = request.host_url.rstrip("/")
        if request.headers.get("Origin", own) != own or request.headers.get("Sec-Fetch-Site", "none") not in (
            "none",
            "same-origin",
        ):
            abort(403)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(DensegtError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409 if isinstance(error, ConflictError) else 400

    def stem_at(index: int) -> str:
        return session.recording.stems[index] if index < len(session.recording) else abort(404)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/run")
    def run() -> dict[str, Any]:
        return session.describe()

    @app.get("/api/frames/<int:index>/image")
    def image(index: int) -> Response:
        stem = stem_at(index)
        picture = session.frame(stem).picture
        if "labels" in request.args and session.run.has(stem):
            picture = overlay(picture, session.run.labels(stem), session.run.classes)
        return Response(jpeg(picture, 92), mimetype="image/jpeg")

    @app.get("/api/frames/<int:index>/room")
    def room(index: int) -> dict[str, Any]:
        return session.view(stem_at(index))

    @app.put("/api/clicks")
    def clicks() -> dict[str, Any]:
        body = request.get_json()
        try:
            return session.replace_clicks(body["lines"], body["revision"])
        except (ValueError, KeyError, TypeError) as error:
            raise DensegtError(f"These clicks were not saved: {error}") from error

    @app.post("/api/layouts")
    def layouts() -> dict[str, Any]:
        return session.write_layouts()

    return app
