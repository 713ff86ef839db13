"""The page's files and its JSON interface."""

from typing import Annotated, Any

import msgspec
from flask import Flask, Response, request
from werkzeug.exceptions import BadRequest, HTTPException, UnsupportedMediaType

from streamnb.console.guards import HEADERS, Guard
from streamnb.console.hub import Hub
from streamnb.console.queue import Filter
from streamnb.console.review import Refusal
from streamnb.errors import InputError, StreamnbError
from streamnb.messages.labels import SELF_TRAINING

BODY_BYTES = 1 << 20


class _Visit(msgspec.Struct, kw_only=True):
    analyst: Annotated[str, msgspec.Meta(max_length=64, pattern=r"\A\S(.*\S)?\Z")]
    query: Annotated[str, msgspec.Meta(max_length=200)] = ""
    flagged: bool = False
    showing: str = ""

    def __post_init__(self) -> None:
        if self.analyst == SELF_TRAINING:
            raise ValueError(f"{SELF_TRAINING} is the source of the model's own labels: take another name")

    @property
    def wanted(self) -> Filter:
        return Filter(self.query, self.flagged)


class _OnItem(_Visit, kw_only=True):
    key: Annotated[str, msgspec.Meta(pattern=r"\A[0-9]{1,20}\Z")]
    """A string, because a JavaScript number cannot hold 64 bits."""


class _Answer(_OnItem, kw_only=True):
    labels: dict[str, str]


class _Trial(msgspec.Struct):
    text: str


def _body[T](kind: type[T]) -> T:
    # A form on another site cannot send this type.
    if not request.is_json:
        raise UnsupportedMediaType("expected Content-Type: application/json")
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise BadRequest(str(error)) from None


def _json(value: Any, status: int = 200) -> Response:
    headers = {"Cache-Control": "no-store"}
    return Response(msgspec.json.encode(value), status, headers, mimetype="application/json")


def _failure(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"code": "http", "error": error.description}, error.code or 500)
    if isinstance(error, InputError):
        code = error.code if isinstance(error, Refusal) else "bad_input"
        return _json({"code": code, "error": str(error)}, 400 if code.startswith("bad_") else 409)
    return _json({"code": "not_saved", "error": str(error)}, 503)


def create_app(hub: Hub) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = BODY_BYTES
    app.register_error_handler(HTTPException, _failure)
    app.register_error_handler(StreamnbError, _failure)
    guard = Guard(hub.settings.console)
    app.before_request(lambda: guard.check(request))

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule("/healthz", "health", lambda: _json({"ok": True}))
    _add_watching(app, hub)
    _add_reviewing(app, hub)
    return app


def _add_watching(app: Flask, hub: Hub) -> None:
    @app.get("/api/state")
    def state() -> Response:
        return _json(hub.state())

    @app.get("/api/watch")
    def watch() -> Response:
        return _json(hub.watch(request.args.get("span", ""), request.args.get("task", "")))

    @app.post("/api/try")
    def attempt() -> Response:
        return _json(hub.attempt(_body(_Trial).text))


def _add_reviewing(app: Flask, hub: Hub) -> None:
    @app.post("/api/next")
    def take() -> Response:
        visit = _body(_Visit)
        return _json(hub.review.view(visit.analyst, visit.wanted, showing=visit.showing))

    @app.post("/api/label")
    def label() -> Response:
        answer = _body(_Answer)
        hub.review.label(answer.analyst, int(answer.key), answer.labels)
        return _json(hub.review.view(answer.analyst, answer.wanted))

    @app.post("/api/skip")
    def skip() -> Response:
        on = _body(_OnItem)
        hub.review.skip(on.analyst, int(on.key))
        return _json(hub.review.view(on.analyst, on.wanted, avoid=int(on.key)))

    @app.post("/api/undo")
    def undo() -> Response:
        on = _body(_OnItem)
        hub.review.undo(on.analyst, int(on.key))
        return _json(hub.review.view(on.analyst, on.wanted))
