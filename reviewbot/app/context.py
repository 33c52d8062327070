"""What one job has at hand while it works on one repository."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from reviewbot.app.credentials import Credentials
from reviewbot.app.events import Event
from reviewbot.app.lease import Lease
from reviewbot.app.private_submodules import Grant, grant_for
from reviewbot.app.settings import ServerSettings
from reviewbot.app.slots import AuthorSlots
from reviewbot.app.store import Store, digest
from reviewbot.github.checks import CheckRun
from reviewbot.github.client import Client, RenewedToken, unless_refused
from reviewbot.github.clones import Clone, Clones, healing
from reviewbot.github.permissions import may_write
from reviewbot.github.pulls import Pull, Superseded, queue_entries, read_pull

if TYPE_CHECKING:
    from reviewbot.app.parent import ForkServer

_T = TypeVar("_T")
_DOUBTING_ATTEMPTS = 3


@dataclass(frozen=True)
class Services:
    """One for each process."""

    settings: ServerSettings
    credentials: Credentials
    store: Store
    clones: Clones
    lease: Lease
    fork_server: "ForkServer"
    slots: AuthorSlots


class JobContext:
    def __init__(self, services: Services, event: Event, tries: int = 0) -> None:
        self.services = services
        self.settings = services.settings
        self.store = services.store
        self.event = event
        self.key = event.key
        self.attempt = tries - event.waits  # how many failed before
        self._writers: dict[str, bool] = {}
        self._authors: dict[int, str] = {}

    def token(self) -> str:
        token = self.services.credentials.token(self.event.installation, self.event.repository_id)
        self.services.lease.require()  # another worker may have this job by now
        return token

    @cached_property
    def client(self) -> Client:
        return self.services.credentials.client(RenewedToken(self.token))

    @property
    def login(self) -> str:
        return self.services.credentials.login()

    def live_pull(self) -> Pull:
        pull = read_pull(self.client, self.event.repository, self.event.number)
        self.store.saw_head(self.key, pull.head, pull.updated_at)
        return pull

    @cached_property
    def queue_entries(self) -> dict[str, int]:
        """Asked of GitHub, since the delivery that tells of one may be late or lost."""
        return queue_entries(self.client, self.event.repository)

    def doubt(self, what: str) -> None:
        """The API can lag behind its webhooks, so the first attempts end here and look again."""
        if self.attempt < _DOUBTING_ATTEMPTS:
            raise Superseded(f"GitHub does not show {what}")

    def may_write(self, login: str) -> bool:
        if login and login not in self._writers:
            is_writer = False
            with unless_refused(403):
                is_writer = may_write(self.client, self.event.repository, login)
            self._writers[login] = is_writer
        return self._writers.get(login, False)

    def author_of(self, number: int) -> str:
        """Empty if the pull request or the account is gone."""
        if number not in self._authors:
            author = ""
            with unless_refused(404):
                author = read_pull(self.client, self.event.repository, number).author
            self._authors[number] = author
        return self._authors[number]

    @cached_property
    def private_submodules(self) -> Grant:
        allowed = self.settings.private_submodules_of(self.event.repository)
        return grant_for(self.event, allowed, self.client, self.services.credentials)

    def cache_dir(self, clone: Clone) -> Path:
        """What was fetched under a grant must be out of reach once that has ended."""
        names = self.private_submodules.repositories
        return clone.cache_dir / digest(names)[:16] if names else clone.cache_dir

    def in_clone(self, url: str, work: Callable[[Clone], _T]) -> _T:
        """The work is done again in a new clone, if this one proves damaged."""
        opening = partial(self.services.clones.opened, url, self.event.repository_id)
        with healing(partial(opening, self.token), work) as result:
            return result

    def check_run(
        self, pull: Pull, name: str, sha: str, subject: str, edition: str = ""
    ) -> CheckRun:
        app = self.settings.app_id
        return CheckRun(self.client, pull.repository, name, sha, subject, pull.url, app, edition)
