"""Run git against one https host, and let nothing in the environment send it elsewhere."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from reviewbot.repo.clones import CloneGit
from reviewbot.repo.git import ISOLATED, Git, config_variables
from reviewbot.submodules import urls

Setting = tuple[str, str]

# Of the user's git settings, only these apply: how to reach a host, and logins that git matches
# to a host. `url.*.insteadOf`, or a header that is sent to every host, does not.
_CARRIED_OVER = re.compile(
    r"http\.(.+\.)?(proxy\w*|sslca(info|path)|sslbackend|version)"
    r"|http\.https://[^*]+\.extraheader"
    r"|credential\..+"
)
_TOKEN_HELPER = '!f() { echo username=x-access-token; echo "password=$REVIEWBOT_HOST_TOKEN"; }; f'
_STALL_SECONDS = 60


def user_settings(git: Git) -> list[Setting]:
    entries = (entry.partition("\n") for entry in git.fields("config", "--list", "-z"))
    return [
        (key, value if has_value else "true")
        for key, has_value, value in entries
        if _CARRIED_OVER.fullmatch(key)
    ]


def git_for(host: str, directory: Path, user: Sequence[Setting], timeout: float) -> CloneGit:
    settings = list(user)
    if token := _token(host):
        # The empty value clears the user's helpers, which would otherwise store the token.
        settings += [
            ("credential.helper", ""),
            (f"credential.https://{host}.helper", _TOKEN_HELPER),
        ]
    settings += [
        ("http.followRedirects", "false"),
        ("http.lowSpeedLimit", "1"),
        ("http.lowSpeedTime", str(max(1, round(min(timeout, _STALL_SECONDS))))),
        ("credential.interactive", "false"),
        # A pack appears all at once, so another run never sees half of a fetch.
        ("fetch.unpackLimit", "1"),
    ]
    environment = {
        **ISOLATED,
        **config_variables(settings),
        "GIT_ALLOW_PROTOCOL": "https",
        "GIT_ASKPASS": "",
        "REVIEWBOT_HOST_TOKEN": token or "",
    }
    return CloneGit(directory, environment)


def _token(host: str) -> str | None:
    """GitHub's token, for GitHub alone. No setting of a repository can point it elsewhere."""
    names = ("REVIEWBOT_GITHUB_URL", "GITHUB_SERVER_URL", "GITHUB_API_URL")
    address = next(filter(None, map(os.environ.get, names)), "https://github.com")
    # The API of github.com, or of a tenant of ghe.com, is on a host of its own.
    server = re.sub(r"^api\.(?=github\.com$|.*\.ghe\.com$)", "", urlsplit(address).netloc)
    if urls.normal_host(server) != host:
        return None
    return os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN")
