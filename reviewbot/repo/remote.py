"""The web address of a repository, for permalinks."""

import re

from reviewbot.repo.repository import Repository

_REMOTE = re.compile(
    r"(?:https?://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/"
    r"|(?:ssh|git)://(?:[^/]*@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|[\w.-]+@(?P<scp>[\w.-]+):/?)"
    r"(?P<path>[\w.-]+(?:/[\w.-]+?)+)(?:\.git)?/?",
    re.ASCII,
)


def web_url(remote_url: str) -> str | None:
    """The https address of a remote, with no credentials in it. None for a local path."""
    match = _REMOTE.fullmatch(remote_url)
    return match and f"https://{match['web'] or match['ssh'] or match['scp']}/{match['path']}"


def repository_url(repository: Repository) -> str | None:
    urls = (repository.config.get(f"remote.{name}.url", "") for name in ("origin", "upstream"))
    return next(filter(None, map(web_url, urls)), None)
