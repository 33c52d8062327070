"""What one job has at hand while it works on one repository."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from reviewbot import config_files
from reviewbot.app.credentials import Credentials
from reviewbot.app.events import Event
from reviewbot.app.lease import Lease
from reviewbot.app.nursery import Nursery
from reviewbot.app.settings import ServerSettings
from reviewbot.app.store import Store
from reviewbot.config import Configuration
from reviewbot.github.checks import CheckRun
from reviewbot.github.client import Client, RenewedToken
from reviewbot.github.clones import Clone, Clones
from reviewbot.github.pulls import Pull, Superseded, read_pull
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot

_DOUBTING_ATTEMPTS = 3


@dataclass(frozen=True)
class Services:
    """One for each process."""

    settings: ServerSettings
    credentials: Credentials
    store: Store
    clones: Clones
    lease: Lease
    nursery: Nursery


class Visit:
    def __init__(self, services: Services, event: Event, attempt: int = 0) -> None:
        self.services = services
        self.settings = services.settings
        self.store = services.store
        self.event = event
        self.key = event.key
        self.attempt = attempt  # how many came before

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

    def doubt(self, what: str) -> None:
        """The API can lag behind its webhooks, so the first attempts end here and look again."""
        if self.attempt < _DOUBTING_ATTEMPTS:
            raise Superseded(f"GitHub does not show {what}")

    @contextmanager
    def clone(self, pull: Pull) -> Iterator[Clone]:
        with self.services.clones.opened(pull.clone_url, pull.repository_id, self.token) as clone:
            yield clone

    def check_run(self, pull: Pull, name: str, sha: str, subject: str) -> CheckRun:
        app = self.settings.app_id
        return CheckRun(self.client, pull.repository, name, sha, subject, pull.url, app)


def settings_at(clone: Clone, commit: str) -> Configuration:
    with Repository(clone.path, offline=True) as repository:
        return config_files.load(Snapshot.of(repository, commit), None)
