"""The App's key, and the short-lived tokens made with it. Neither is stored or logged."""

import time
from dataclasses import replace
from datetime import datetime
from functools import partial

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth

from reviewbot.app.settings import ServerSettings
from reviewbot.errors import ReviewError
from reviewbot.github.client import Client, RateLimited, unless_refused

_MARGIN_SECONDS = 600


class Credentials:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._tokens: dict[tuple[int, object], tuple[str, float]] = {}
        self._quiet_until: dict[int, float] = {}  # by installation
        self._login: str | None = None
        where = f"REVIEWBOT_PRIVATE_KEY_FILE ({settings.private_key_file})"
        try:
            # Given the text, PyGithub loads it for each request, and all threads wait 50 ms.
            key = load_pem_private_key(settings.private_key_file.read_bytes(), password=None)
            if not isinstance(key, RSAPrivateKey):
                raise TypeError
            sign = partial(jwt.encode, key=key, algorithm="RS256")
            self._key = Auth.AppAuth(settings.app_id, sign_func=sign)
        except OSError as error:
            raise ReviewError(f"cannot read {where}: {error.strerror}") from None
        except (TypeError, ValueError, UnsupportedAlgorithm):
            raise ReviewError(f"{where} is not an RSA private key in PEM form") from None
        self.as_app()  # so that a bad address is refused at the start

    def as_app(self) -> Client:
        return self.client(self._key)

    def client(self, auth: Auth.Auth) -> Client:
        # A longer wait goes back to the queue, where it holds no worker.
        pause = self._settings.retry_seconds / 5
        client = Client.connect(self._settings.github_url, auth)
        return replace(client, first_pause=pause, patience=3 * pause)

    def login(self) -> str:
        """The author of our comments."""
        if self._login is None:
            self._login = f"{self.as_app().get('/app')['slug']}[bot]"
        return self._login

    def token(self, installation: int, repository: int) -> str:
        """It opens that one repository, whatever else the App is installed on."""
        scope = {"repository_ids": [repository]}
        return self._token(installation, repository, scope, _MARGIN_SECONDS)

    def reading_token(self, installation: int, repositories: tuple[str, ...]) -> str:
        """It only reads their code. A child gets no second one, so it has long to live."""
        names = [each.partition("/")[2] for each in repositories]
        scope = {"repositories": names, "permissions": {"contents": "read"}}
        return self._token(installation, repositories, scope, 5 * _MARGIN_SECONDS)

    def _token(self, installation: int, key: object, scope: object, margin: float) -> str:
        if seconds := self.quiet_seconds(installation):
            raise RateLimited("GitHub's rate limit is being waited out", 429, seconds)
        token, expires = self._tokens.get((installation, key), ("", 0))
        if expires - time.time() < margin:
            path = f"/app/installations/{installation}/access_tokens"
            reply = self.as_app().write("POST", path, scope)
            token, expires = reply["token"], datetime.fromisoformat(reply["expires_at"]).timestamp()
            self._tokens[installation, key] = token, expires
        return token

    def installation_on(self, repository: str) -> int | None:
        with unless_refused(404):
            return int(self.as_app().get(f"/repos/{repository}/installation")["id"])
        return None

    def keep_quiet(self, installation: int, seconds: float) -> None:
        """A rate limit that one job has met holds for all, and GitHub may ban who ignores it."""
        until = time.monotonic() + seconds
        self._quiet_until[installation] = max(self._quiet_until.get(installation, 0), until)

    def quiet_seconds(self, installation: int) -> float:
        return max(self._quiet_until.get(installation, 0) - time.monotonic(), 0)

    def forget(self, installation: int, repository: int) -> None:
        self._tokens.pop((installation, repository), None)
