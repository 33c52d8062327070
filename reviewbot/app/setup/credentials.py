"""Keep the App's key and secret, which GitHub gives only once."""

import os
import re
import stat
import tempfile
from pathlib import Path

from pydantic import BaseModel, SecretStr

from reviewbot.app.settings import CREDENTIALS_FILE
from reviewbot.errors import ReviewError

KEY_FILE = "private-key.pem"
_ROOM = 16 * 1024  # more than both files take


class App(BaseModel):
    """GitHub's answer to a manifest. The OAuth secret in it is of no use here, and is not kept."""

    id: int
    name: str
    html_url: str
    pem: SecretStr
    webhook_secret: SecretStr | None = None


def prepare(folder: Path) -> None:
    """Make the folder private, and raise unless new credentials can be stored in it."""
    for file in (folder / CREDENTIALS_FILE, folder / KEY_FILE):
        if os.path.lexists(file):
            raise ReviewError(
                f"{file} exists, and credentials are never overwritten. For another App, move it "
                "away or set REVIEWBOT_DATA_DIR to another folder."
            )
    if "${" in str(folder):
        raise _unfit(folder, f"{CREDENTIALS_FILE} would read `${{` in its name as a variable")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & stat.S_ISVTX:
            raise _unfit(folder, "all users share it")
        folder.chmod(0o700)
        with tempfile.TemporaryDirectory(dir=folder) as trial:
            _create(file := Path(trial, KEY_FILE), "0" * _ROOM)
            if file.stat().st_mode & 0o077:
                raise _unfit(folder, "its file system cannot keep a file private")
    except OSError as error:
        raise _unfit(folder, error.strerror) from None


def store(folder: Path, app: App, api_url: str, **more: str) -> None:
    """Writes both files or neither."""
    settings = {
        "REVIEWBOT_APP_ID": str(app.id),
        "REVIEWBOT_PRIVATE_KEY_FILE": str(folder / KEY_FILE),
        "REVIEWBOT_WEBHOOK_SECRET": (app.webhook_secret or SecretStr("")).get_secret_value(),
        "REVIEWBOT_GITHUB_URL": api_url,
        **more,
    }
    lines = "".join(f"{name}={_quoted(value)}\n" for name, value in settings.items())
    try:
        _create(folder / KEY_FILE, app.pem.get_secret_value())
        try:
            _create(folder / CREDENTIALS_FILE, lines)
        except OSError:
            (folder / KEY_FILE).unlink()
            raise
    except OSError as error:
        raise _unfit(folder, error.strerror) from None


def _create(path: Path, text: str) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(os.fsencode(text))
            file.flush()
            os.fsync(file)
    except OSError:
        path.unlink()
        raise


def _quoted(value: str) -> str:
    """Bare where it can be, since `docker run --env-file` takes quotes as part of the value."""
    if re.fullmatch(r"[\w./:@+=-]*", value):
        return value
    return "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"


def _unfit(folder: Path, reason: str | None) -> ReviewError:
    return ReviewError(
        f"the credentials cannot be stored in {folder}: {reason}. "
        "REVIEWBOT_DATA_DIR chooses the folder."
    )
