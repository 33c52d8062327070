"""A client for the user at a terminal. No setting of a repository says where the token goes."""

import os
import re
from urllib.parse import urlsplit

from github import Auth

from reviewbot.errors import ReviewError
from reviewbot.github.client import Client
from reviewbot.prose import code


def client_from_environment(repository_url: str | None) -> Client:
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise ReviewError("set GITHUB_TOKEN or GH_TOKEN to a token for GitHub")
    api_url = os.environ.get("REVIEWBOT_GITHUB_URL") or os.environ.get("GITHUB_API_URL")
    host = urlsplit(repository_url or "").hostname
    if not api_url and host not in (None, "github.com"):
        raise ReviewError(
            f"the repository is on {code(host)}: set REVIEWBOT_GITHUB_URL to the address of its "
            f"API, such as {code(f'https://{host}/api/v3')}"
        )
    return Client.connect(api_url or "https://api.github.com", Auth.Token(token))
