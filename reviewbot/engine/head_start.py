"""Keep a second core busy while the first imports the engine, which takes a third of a review."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Event, Thread

from reviewbot.errors import Unreadable
from reviewbot.lang.python.child_parser import REMEMBERED, compile_in_child
from reviewbot.linters import bare_ruff
from reviewbot.repo.bulk import Bulk
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot


@contextmanager
def head_start(change: Change) -> Iterator[None]:
    """Ask other programs what the rules will ask of them. The answers are kept where they look."""
    bulk, texts = change.head.derive(Bulk), {}
    for file in change.changed(".py")[:REMEMBERED]:
        with suppress(Unreadable):
            if file.new_file and file.path.endswith(".py"):
                texts[file.path] = change.head.text(file.path)
    time_is_up = Event()
    thread = Thread(target=_ask, args=(change.head, bulk, texts, time_is_up))
    thread.start()
    try:
        yield
    finally:
        time_is_up.set()
        thread.join()


def _ask(head: Snapshot, bulk: Bulk, texts: Mapping[str, str], time_is_up: Event) -> None:
    """One program at a time, so that none takes the first core."""
    with suppress(Exception):  # the rules ask again, and report what fails
        for _ in _questions(head, bulk, texts):
            if time_is_up.is_set():
                return


def _questions(head: Snapshot, bulk: Bulk, texts: Mapping[str, str]) -> Iterator[object]:
    yield bulk.can_find(())
    yield bare_ruff.shared(head, texts, ())
    yield bare_ruff.syntax_errors(head, texts, bare_ruff.OLDEST)
    for path, text in texts.items():
        yield compile_in_child(path, text)
