"""Let a review read those private repositories that the operator names for its repository.

`.gitmodules` has no say, since a pull request can edit it. Whatever it names, the token opens only
these, and only for reading.
"""

import logging
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from reviewbot.app.credentials import Credentials
from reviewbot.app.events import Event
from reviewbot.github.client import Client, unless_refused
from reviewbot.github.clones import login_for
from reviewbot.repo.git import config_variables

_log = logging.getLogger(__name__)


class Grant(NamedTuple):
    repositories: tuple[str, ...] = ()
    environment: Callable[[], dict[str, str]] = dict  # for git, in a child that is about to start


def grant_for(event: Event, allowed: list[str], client: Client, credentials: Credentials) -> Grant:
    if not allowed:
        return Grant()
    home = client.get(f"/repos/{event.repository}")  # live, since it may have been made public
    if not home["private"]:
        _log.warning("REVIEWBOT_PRIVATE_SUBMODULES is not used: anyone can read this repository")
        return Grant()
    names = tuple(n for n in allowed if credentials.installation_on(n) == event.installation)
    for name in sorted(set(allowed) - set(names)):
        _log.warning("REVIEWBOT_PRIVATE_SUBMODULES names %s, which this installation lacks", name)
    if not names:
        return Grant()
    site = home["html_url"].removesuffix(home["full_name"])
    token = partial(credentials.reading_token, event.installation, names)
    with unless_refused(422):
        token()
        return Grant(names, lambda: config_variables(login_for(site, token()).items()))
    _log.warning("REVIEWBOT_PRIVATE_SUBMODULES gets no token for %s. Was one renamed?", names)
    return Grant()
