"""Serve a page on which to set up a run, start it and see its report. It listens on loopback only.

tsclust setup input.path=customers.csv
tsclust setup settings.yaml --port 8800 --no-browser
"""

import argparse
import html
import logging
import socket
import threading
import webbrowser
from pathlib import Path

from werkzeug.serving import make_server

from tsclust.commands.arguments import add_settings
from tsclust.errors import UserError
from tsclust.io.atomic import scratch_folder
from tsclust.parallel.group import Group
from tsclust.setup_page.server import Session, application

HOST = "127.0.0.1"


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, "input")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="by default any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def main(arguments: argparse.Namespace, world: Group) -> int:
    if world.size > 1:
        raise UserError("`tsclust setup` is one process. Run it without mpirun or srun.")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log of requests would show the token.
    with scratch_folder() as folder, _listening(arguments.port) as listener:
        session = Session(arguments.settings, folder)
        port = listener.getsockname()[1]
        server = make_server(HOST, port, application(session), threaded=True, fd=listener.fileno())
        address = f"http://{HOST}:{port}/?token={session.token}"
        print(f"The set-up page is at {address}\nPress Ctrl-C to end it.", flush=True)
        if not arguments.no_browser:
            _open_browser(address, folder)
        server.serve_forever()
    return 0


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError):
        raise UserError(f"The port {port} cannot be used. Choose another, or leave --port out.") from None


def _open_browser(address: str, folder: Path) -> None:
    """Open the address by way of a private file: other users can read a browser's command line."""
    path = folder / "open.html"
    path.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">', encoding="utf-8")
    threading.Thread(target=webbrowser.open, args=[path.as_uri()], daemon=True).start()
