"""The flow through the user's browser: out by a page on loopback, and back by redirect or paste."""

import base64
import hmac
import json
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from reviewbot.app.setup.manifest import Registration
from reviewbot.errors import ReviewError

_HOST = "127.0.0.1"
_RETURN = "/registered"


class BrowserFlow(ThreadingHTTPServer):
    """`redeem` takes GitHub's code and returns where to go next. If it raises, the flow goes on."""

    def __init__(
        self,
        registration: Registration,
        port: int,
        redeem: Callable[[str], str],
        warn: Callable[[str], None],
    ) -> None:
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            raise ReviewError(f"cannot listen on port {port}: {error.strerror}") from None
        self._redeem, self._warn = redeem, warn
        self._state = secrets.token_urlsafe(24)
        self._lock = threading.Lock()
        self._next: str | None = None
        self.ended = threading.Event()
        origin = f"http://{_HOST}:{self.server_port}"
        # Other users of this machine can reach the port, so the page itself asks for the state.
        self.url = f"{origin}/?state={self._state}"
        self.page = (
            f'<form method=post action="{escape(registration.form_url(self._state))}">'
            f"<input type=hidden name=manifest value='{_attribute(registration, origin)}'>"
            "<button autofocus>Register the App on GitHub</button></form>"
        )

    @property
    def data_url(self) -> str:
        """The page as an address, for a browser that cannot reach this machine."""
        return "data:text/html;base64," + base64.b64encode(self.page.encode()).decode()

    @contextmanager
    def under_way(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
            threading.Thread(target=self._read_pasted, daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    def is_ours(self, address: str) -> bool:
        state = _query(address).get("state", "")
        return hmac.compare_digest(state.encode(), self._state.encode())

    def come_back(self, address: str) -> str:
        """Take the address that GitHub redirected to. Returns where to go next."""
        try:
            if "code" not in _query(address):
                raise ReviewError("that is not the address from GitHub: it has no `code`")
            if not self.is_ours(address):
                raise ReviewError("that address has the wrong `state`: it is not from this set-up")
            with self._lock:  # a reload must not spend the code a second time
                self._next = self._next or self._redeem(_query(address)["code"])
                return self._next
        except ReviewError as error:
            self._warn(str(error))
            raise

    def _read_pasted(self) -> None:
        # Unbuffered: a thread that waits in `sys.stdin` aborts the interpreter as it exits.
        with suppress(OSError), os.fdopen(0, "rb", buffering=0, closefd=False) as typed:
            for line in filter(bytes.strip, typed):
                with suppress(ReviewError):
                    self.come_back(line.decode(errors="replace"))
                    self.ended.set()
                    return


class _Handler(BaseHTTPRequestHandler):
    server: BrowserFlow

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == _RETURN:
            self._come_back()
        elif path == "/" and self.server.is_ours(self.path):
            self._send(HTTPStatus.OK, self.server.page)
        else:
            self._send(HTTPStatus.NOT_FOUND, "Open the whole address that the terminal shows.")

    def _come_back(self) -> None:
        try:
            link = escape(self.server.come_back(self.path))
        except ReviewError as error:
            self._send(HTTPStatus.BAD_REQUEST, f"Nothing is stored yet: {escape(str(error))}")
            return
        self._send(HTTPStatus.OK, f'The App is registered. Now <a href="{link}">install it</a>.')
        self.server.ended.set()

    def _send(self, status: HTTPStatus, html: str) -> None:
        body = f"<!doctype html><title>reviewbot</title><h1>reviewbot</h1>{html}"
        with suppress(ConnectionError):  # the tab may have been closed
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body.encode(errors="replace"))

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line holds the code, which is as good as the key until it is spent."""


def _attribute(registration: Registration, origin: str) -> str:
    """The manifest, for between single quotes. That keeps the `data:` address short."""
    text = json.dumps(registration.manifest(origin + _RETURN), separators=(",", ":"))
    return escape(text, quote=False).replace("'", "&#39;")


def _query(address: str) -> dict[str, str]:
    return dict(parse_qsl(address.strip().partition("#")[0].partition("?")[2]))
