"""Register the App through GitHub's manifest flow."""

import os
import sys
import threading
import webbrowser
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from reviewbot.app.settings import CREDENTIALS_FILE, data_dir
from reviewbot.app.setup.browser import BrowserFlow
from reviewbot.app.setup.credentials import KEY_FILE, App, prepare, store
from reviewbot.app.setup.manifest import Registration
from reviewbot.app.setup.model import model_settings, state_of_the_pass
from reviewbot.errors import ReviewError
from reviewbot.github.client import Client, GitHubError

_FLOW_SECONDS = 3600  # GitHub's limit
_OVERRIDING = (
    "REVIEWBOT_APP_ID",
    "REVIEWBOT_PRIVATE_KEY_FILE",
    "REVIEWBOT_WEBHOOK_SECRET",
    "REVIEWBOT_AI",
)
_AGAIN = "To try again, reload the page or paste its address."


def register(
    registration: Registration,
    *,
    ai: bool | None,
    port: int,
    open_browser: bool,
    tell: Callable[[str], None],
) -> str:
    """Returns what to do next. `tell` is given instructions and mishaps along the way."""
    anonymous = Client.connect(registration.site.api, None)  # the code is the login
    exchange = _Exchange(anonymous, registration.site.api, data_dir())
    prepare(exchange.folder)
    exchange.for_the_model = model_settings(ai)  # before the flow, which reads the terminal too
    flow = BrowserFlow(
        registration, port, exchange.redeem, lambda problem: tell(f"error: {problem}")
    )
    with flow.under_way():
        is_local = open_browser and _has_browser()
        tell(_instructions(registration, flow, is_local=is_local))
        if is_local:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[flow.url], daemon=True).start()
        if not flow.ended.wait(_FLOW_SECONDS) or exchange.app is None:
            raise ReviewError(
                "GitHub allows an hour for this, and it has passed. Nothing was stored. "
                "If an App was created, delete it in GitHub's settings before starting again."
            )
    steps = _next_steps(registration, exchange.app, exchange.folder)
    return f"{steps}\n{state_of_the_pass(exchange.for_the_model, CREDENTIALS_FILE)}"


@dataclass
class _Exchange:
    client: Client
    api_url: str
    folder: Path
    app: App | None = None  # held from the moment it is given, in case storing it fails
    for_the_model: dict[str, str] = field(default_factory=dict, repr=False)

    def redeem(self, code: str) -> str:
        try:
            prepare(self.folder)  # again, since up to an hour has passed
            self.app = self.app or self._convert(code)
            store(self.folder, self.app, self.api_url, **self.for_the_model)
        except ReviewError as error:
            raise ReviewError(f"{error}\n{_AGAIN}") from None
        return _install_url(self.app)

    def _convert(self, code: str) -> App:
        path = f"/app-manifests/{quote(code, safe='')}/conversions"
        try:
            return App.model_validate(self.client.write("POST", path))
        except ValidationError:  # its text would quote the key
            problem = "GitHub's answer does not describe an App"
        except GitHubError as error:
            problem = str(error).replace(path, "/app-manifests/CODE/conversions")
            if error.status == 404:
                problem += (
                    ". A code works once, and within an hour. If this one is spent, delete the App "
                    "in GitHub's settings and start again"
                )
        raise ReviewError(f"{problem}.")


def _has_browser() -> bool:
    """Without a screen, `webbrowser` would start a text browser on top of the instructions."""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(os.environ.get(name) for name in screens)


def _instructions(registration: Registration, flow: BrowserFlow, *, is_local: bool) -> str:
    asked = ", ".join(f"{scope}: {level}" for scope, level in registration.permissions.items())
    lines = [
        f"The App will ask for {asked}.",
        f"Open this in a browser that is signed in to {registration.site.web}:",
        f"\n  {flow.url}\n",
    ]
    if not is_local:
        lines += [
            "If the browser is on another machine, first run there:",
            f"\n  ssh -N -L {flow.server_port}:127.0.0.1:{flow.server_port} THIS_HOST\n",
            "Or, with no tunnel, put this in its address bar:",
            f"\n{flow.data_url}\n",
        ]
    lines.append(
        "Waiting. If GitHub sends you to a page that fails to load, paste its address here."
    )
    return "\n".join(lines)


def _next_steps(registration: Registration, app: App, folder: Path) -> str:
    steps = [f"Install it on your repositories: {_install_url(app)}"]
    if not app.webhook_secret:
        steps.append(
            "GitHub gave no webhook secret. Choose one in the App's settings, and give it as "
            f"REVIEWBOT_WEBHOOK_SECRET in {folder / CREDENTIALS_FILE}."
        )
    if overriding := [name for name in _OVERRIDING if os.environ.get(name)]:
        steps.append(f"Unset {', '.join(overriding)}: the environment overrides what was stored.")
    steps.append(f"Run `reviewbot serve`, where {registration.webhook_url} reaches its /webhook.")
    return "\n".join(
        [
            f"Registered {app.name} (App {app.id}).",
            f"Stored {KEY_FILE} and {CREDENTIALS_FILE} in {folder}. Keep them secret.",
            *(f"{number}. {step}" for number, step in enumerate(steps, 1)),
        ]
    )


def _install_url(app: App) -> str:
    return f"{app.html_url}/installations/new"
