"""Read the URLs in .gitmodules, which the author of the change controls."""

import re
from typing import NamedTuple

_HOST = r"[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?"
_USER = r"[\w.~%:+-]+@"
_URL = re.compile(
    rf"(?:https://(?:{_USER})?(?P<https>{_HOST}(?::\d{{1,5}})?)/"
    rf"|(?:git\+)?ssh://(?:{_USER})?(?P<ssh>{_HOST})(?::\d{{1,5}})?/"
    rf"|(?:[\w.-]+@)?(?P<scp>{_HOST}):/?)"
    r"(?P<path>(?:[\w.~+-]|%20)+(?:/(?:[\w.~+-]|%20)+)*)/?",
    re.ASCII,
)


class Address(NamedTuple):
    """A repository to be reached over https. Git is given `url`, never the author's text."""

    host: str  # in lower case, with its port unless that is 443
    path: str

    @property
    def url(self) -> str:
        return f"https://{self.host}/{self.path}"

    @property
    def web_url(self) -> str:
        return self.url.removesuffix(".git")


def normal_host(host: str) -> str:
    return host.lower().removesuffix(":443")


def parse(url: str | None) -> Address | None:
    """None for anything but a plain https, ssh or scp-style URL. A user name is left out."""
    match = _URL.fullmatch(url or "")
    if match is None or {".", ".."} & set(match["path"].split("/")):
        return None
    return Address(normal_host(match["https"] or match["ssh"] or match["scp"]), match["path"])


def resolve(url: str, parent_url: str | None) -> str:
    """Apply a relative URL to the superproject's. It stays as it is where that cannot be done."""
    parent = parse(parent_url)
    if parent is None or not url.startswith(("./", "../")):
        return url
    parts = parent.path.split("/")
    for part in url.split("/"):
        if part == "..":
            if not parts:  # git would go on to replace the host
                return url
            parts.pop()
        elif part not in (".", ""):
            parts.append(part)
    return Address(parent.host, "/".join(parts)).url


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://).*@", "", url, flags=re.DOTALL)
