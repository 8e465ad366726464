"""The routes of the set-up page. Every request needs the token, and must come from the page's own address."""

import secrets
import threading
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

from tsclust.errors import UserError
from tsclust.io.atomic import check_target, staged
from tsclust.io.output.own_files import RESULT
from tsclust.report.results import report_page
from tsclust.settings.reading import SUFFIXES
from tsclust.setup_page.draft import Draft
from tsclust.setup_page.exporting import portable, settings_text
from tsclust.setup_page.running import Run

ASSETS = Path(__file__).with_name("assets")
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")  # Any port will do, since an SSH tunnel may change it.
LARGEST_REQUEST = 2_000_000
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data: blob:; connect-src 'self'; frame-ancestors 'none'",
}


class Session:
    """One person's draft and run. `folder` is private to them, and holds what is converted or passed on."""

    def __init__(self, words: list[str], folder: Path) -> None:
        self.token = secrets.token_urlsafe(24)
        self.draft = Draft(words, folder)
        self.run: Run | None = None
        self.lock = threading.Lock()
        self._folder = folder
        self._own_files = {Path(word).expanduser().resolve() for word in words[:1] if word.endswith(SUFFIXES)}

    def open(self, path: str) -> None:
        self.draft.load([str(self._settings_path(path))])
        self._own_files.add(self._settings_path(path))

    def save(self, path: str) -> None:
        """Write the settings. Only a file that was opened or saved here is replaced."""
        self.draft.checked()
        target = self._settings_path(path)
        if target.exists() and target not in self._own_files:
            raise UserError(f"{target} exists. Choose another name, or open that file first.")
        check_target(target, overwrite=True)
        with staged(target) as (temporary,):
            temporary.write_text(settings_text(portable(self.draft.values)), encoding="utf-8")
        self._own_files.add(target)

    def start(self) -> None:
        if self.run is not None and self.run.is_running:
            raise UserError("A job is running. Stop it, or wait for it.")
        settings = self.draft.checked()
        path = self._folder / "job.yaml"
        path.write_text(settings_text(self.draft.values), encoding="utf-8")
        self.run = Run(path, Path(settings.output.dir).expanduser())

    def stop(self) -> None:
        if self.run is not None:
            self.run.stop()

    @staticmethod
    def _settings_path(path: str) -> Path:
        if not path.endswith(SUFFIXES):
            raise UserError("Give the settings file a name that ends in .yaml.")
        return Path(path).expanduser().resolve()


def application(session: Session) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.before_request(lambda: _admit(session.token))
    draft = session.draft
    actions: dict[str, Callable[..., None]] = {
        "view": lambda: None,
        "type": draft.type_in,
        "follow": draft.follow,
        "role": draft.give_role,
        "tick": draft.tick,
        "untick": draft.untick,
        "weigh": draft.weigh,
        "open": session.open,
        "save": session.save,
        "run": session.start,
    }

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.get("/")
    def page() -> str:
        parts = {
            name: (ASSETS / f"setup.{name}").read_text(encoding="utf-8") for name in ("html", "css", "js")
        }
        return Template(parts["html"]).substitute(parts)

    @app.post("/do/<name>")
    def act(name: str) -> dict[str, Any]:
        with session.lock:
            refusal = _attempt(actions.get(name) or abort(404), request.get_json())
            return draft.view() | {"refusal": refusal}

    @app.post("/stop")
    def stop() -> dict[str, Any]:
        session.stop()
        return progress()

    @app.get("/progress")
    def progress() -> dict[str, Any]:
        return session.run.view() if session.run else {"state": "idle", "lines": []}

    @app.get("/report")
    def report() -> bytes:
        if session.run is None or session.run.view()["state"] != "finished":
            abort(404)
        return report_page(session.run.result_folder / RESULT)

    return app


def _admit(token: str) -> None:
    """Refuse another user of this machine, and a page from another site, even one whose name leads here."""
    is_local = urlsplit(request.host_url).hostname in LOOPBACK_NAMES
    is_own_page = request.headers.get("Origin") in (None, request.host_url.rstrip("/"))
    has_token = secrets.compare_digest(request.args.get("token", "").encode(), token.encode())
    if not (is_local and is_own_page and has_token):
        abort(403, "Open the whole address that `tsclust setup` printed.")


def _attempt(action: Callable[..., None], arguments: dict[str, Any]) -> str | None:
    """Carry out an action, and return why it was refused, if it was."""
    try:
        action(**arguments)
    except (UserError, OSError) as mistake:
        return str(mistake)
    except IndexError:
        return "The page was out of date. Try again."
    return None
