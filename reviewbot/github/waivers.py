"""Whether a pull request's own waivers count for blockers, where no App is there to dismiss them.

A comment that names the commit allows them. A label would not do: people with triage
permission and bots can add one, and it stays on through later pushes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.engine.review import Request
from reviewbot.github.client import Client, unless_refused
from reviewbot.github.login import Access
from reviewbot.github.permissions import may_write
from reviewbot.github.pulls import Pull
from reviewbot.prose import code

_COMMAND = "/reviewbot allow-waivers"
_CANNOT_TELL = (
    "Only someone with write permission can allow that, and GitHub does not tell this reader who "
    "has it. Review it with the token of someone who does."
)


def with_waiver_permission(request: Request, access: Access, pull: Pull, head: str) -> Request:
    """`request`, for the commit `head` of the pull request."""
    if access.token is not None:
        with unless_refused(403):  # to a person who cannot push
            logins = _vouching(access.client, pull, head)
            is_allowed = any(may_write(access.client, pull.repository, login) for login in logins)
            return replace(request, may_waive_blockers=is_allowed, how_to_allow=_advice(head))
    return replace(request, may_waive_blockers=False, how_to_allow=_CANNOT_TELL)


def _advice(head: str) -> str:
    return (
        "Someone with write permission can allow this commit's waivers: read them, comment "
        f"{code(f'{_COMMAND} {head}')} on the pull request, and re-run the review."
    )


def _vouching(client: Client, pull: Pull, head: str) -> Iterator[str]:
    """Each login that stands for the waivers at `head`, whatever its permission."""
    repository = f"/repos/{pull.repository}"
    # Anyone can open a pull request from a stranger's fork, to which the stranger then pushes.
    source = client.get(f"{repository}/pulls/{pull.number}")["head"]["repo"]
    if source and (source["id"] == pull.repository_id or source["owner"]["login"] == pull.author):
        yield pull.author
    # The whole comment, so that none counts which only quotes the line, as a posted review does.
    # The whole SHA, since an author can make a second commit with the same first digits.
    command = re.compile(rf"`?{_COMMAND}\s+{re.escape(head)}`?", re.IGNORECASE)
    yield from {
        comment["user"]["login"]
        for comment in client.items(f"{repository}/issues/{pull.number}/comments")
        if comment["user"] and command.fullmatch(comment.get("body", "").strip())
    }
