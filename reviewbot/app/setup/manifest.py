"""What is asked of GitHub, and where."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import SplitResult, urlencode, urlsplit

from reviewbot.errors import ReviewError
from reviewbot.prose import code

PERMISSIONS = {
    "checks": "write",
    "contents": "read",
    "issues": "read",  # without it there is no `issue_comment` event, even for a pull request
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
}
# `check_run` and `check_suite` come with `checks: write`, unasked.
EVENTS = (
    *("issue_comment", "merge_group", "pull_request", "pull_request_review_comment"),
    *("push", "status"),
)
_LONGEST_NAME = 34
_ENTERPRISE_API = "/api/v3"


@dataclass(frozen=True)
class Site:
    web: str
    api: str

    @classmethod
    def at(cls, url: str) -> Self:
        """From the address of either the site or its API."""
        parts = _split(url, "--github-url")
        if parts.path.rstrip("/") not in ("", _ENTERPRISE_API):
            raise ReviewError(f"--github-url should have no path other than {_ENTERPRISE_API}")
        host = parts.netloc.lower()
        if cloud := re.fullmatch(r"(?:api\.|www\.)?(github\.com|[\w-]+\.ghe\.com)", host):
            return cls(f"{parts.scheme}://{cloud[1]}", f"{parts.scheme}://api.{cloud[1]}")
        return cls(f"{parts.scheme}://{host}", f"{parts.scheme}://{host}{_ENTERPRISE_API}")

    @property
    def is_self_hosted(self) -> bool:
        return self.api.endswith(_ENTERPRISE_API)


@dataclass(frozen=True)
class Registration:
    site: Site
    webhook_url: str
    organisation: str | None
    name: str
    permissions: dict[str, str]

    @classmethod
    def of(
        cls,
        github_url: str,
        webhook_url: str,
        organisation: str | None,
        name: str | None,
        *,
        actions: bool,
    ) -> Self:
        if organisation is not None and not re.fullmatch(r"\w[\w-]*", organisation, re.ASCII):
            raise ReviewError(f"--org should be an organisation's login, not {code(organisation)}")
        if name is None:
            name = f"reviewbot-{organisation}"[:_LONGEST_NAME] if organisation else "reviewbot"
        if not 0 < len(name.strip()) <= _LONGEST_NAME:
            raise ReviewError(f"--name should have 1 to {_LONGEST_NAME} characters")
        site = Site.at(github_url)
        permissions = ({"actions": "write"} if actions else {}) | PERMISSIONS
        return cls(site, _reachable(webhook_url, site), organisation, name.strip(), permissions)

    def form_url(self, state: str) -> str:
        owner = f"/organizations/{self.organisation}" if self.organisation else ""
        return f"{self.site.web}{owner}/settings/apps/new?{urlencode({'state': state})}"

    def manifest(self, redirect_url: str) -> dict[str, object]:
        hook = urlsplit(self.webhook_url)
        return {
            "name": self.name,
            "url": f"{hook.scheme}://{hook.netloc}",
            "hook_attributes": {"url": self.webhook_url},
            "redirect_url": redirect_url,
            "public": False,
            "default_permissions": self.permissions,
            "default_events": EVENTS,
        }


def _reachable(webhook_url: str, site: Site) -> str:
    parts = _split(webhook_url, "--webhook-url")
    host = (parts.hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        is_unreachable = f".{host}".endswith(".localhost")
    else:
        is_private = address.is_private and not site.is_self_hosted
        is_unreachable = address.is_loopback or address.is_unspecified or is_private
    if is_unreachable:
        raise ReviewError(
            f"GitHub sends webhooks from its own machines, which cannot reach {code(host)}. "
            "For --webhook-url, give the server's public address, or that of a tunnel to it."
        )
    return parts._replace(path="/webhook").geturl() if parts.path in ("", "/") else parts.geturl()


def _split(url: str, option: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or re.search(r"\s", url):
        raise ReviewError(f"{option} should be an address such as https://host.example.com")
    if parts.username is not None:
        raise ReviewError(f"{option} should hold no user name or password")
    return parts
