"""A client for the user at a terminal. The environment alone says where the token goes."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from github import Auth

from reviewbot.errors import ReviewError
from reviewbot.github.client import Client, NoAnswer, unless_refused
from reviewbot.prose import code

_PUBLIC_HOST, _PUBLIC_API = "github.com", "https://api.github.com"
_NEEDS_TOKEN = "set GITHUB_TOKEN or GH_TOKEN to a token for GitHub"


@dataclass(frozen=True)
class Access:
    client: Client
    token: str | None = field(repr=False)
    to_sign_in: str = ""  # what the user must do, where there is no token


def access_to(web_url: str | None) -> Access:
    """With the token if there is one and it is meant for that host, and otherwise without."""
    address = urlsplit(web_url or f"https://{_PUBLIC_HOST}")
    api_url = configured_api() or (_PUBLIC_API if address.hostname == _PUBLIC_HOST else None)
    if api_url is None:
        guess = f"{address.scheme}://{address.netloc}/api/v3"
        advice = (
            f"the repository is on {code(address.hostname)}: set REVIEWBOT_GITHUB_URL to the "
            f"address of its API, such as {code(guess)}"
        )
        return Access(Client.connect(guess, None), None, advice)
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    if not token:
        return Access(Client.connect(api_url, None), None, _NEEDS_TOKEN)
    if not re.fullmatch(r"[!-~]+", token):
        raise ReviewError(_NEEDS_TOKEN)
    return Access(Client.connect(api_url, Auth.Token(token)), token)


def configured_api() -> str | None:
    return os.environ.get("REVIEWBOT_GITHUB_URL") or os.environ.get("GITHUB_API_URL")


def client_from_environment(repository_url: str | None) -> Client:
    access = access_to(repository_url)
    if access.token is None:
        raise ReviewError(access.to_sign_in)
    return access.client


def own_login(client: Client) -> str:
    """The author that the REST API shows on what this client posts."""
    with unless_refused(403):
        return str(client.get("/user")["login"])
    # The token is an App's or a workflow's. Only GraphQL says whose.
    path, query = client.requester.graphql_url, {"query": "{ viewer { login } }"}
    try:
        reply = client.write("POST", path, query)
    except NoAnswer:  # it changes nothing, so it can be sent again
        client.sleep(client.first_pause)
        reply = client.write("POST", path, query)
    with suppress(KeyError, TypeError):
        return str(reply["data"]["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
    raise ReviewError("GitHub does not say whose token this is, so a review could be posted twice")
