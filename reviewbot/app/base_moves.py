"""Find the pull requests whose reviews a move of their base may have outdated.

That takes one fetch and one diff, and no request for each pull request. They are then reviewed a
few at a time, so a busy base leaves the workers and GitHub's rate limit to people's own pushes.
"""

import time
from functools import cache, partial

from reviewbot.app.context import JobContext
from reviewbot.app.footprint import Footprint
from reviewbot.app.parent import NoReport, declared_at
from reviewbot.app.store import Watch
from reviewbot.github.clones import Clone

AT_A_TIME = 2  # reviews for each base, in each of the queue's rounds


def survey(context: JobContext) -> list[Watch]:
    """Those that are due, the longest first. A review that begins takes its own off the list."""
    event = context.event
    url = context.client.get(f"/repos/{event.repository}")["clone_url"]
    context.in_clone(url, partial(_judge, context))
    due = (e for e in context.store.watches(event.repository_id, event.ref) if e.due_since)
    return sorted(due, key=lambda each: (each.due_since, -each.number))


def _judge(context: JobContext, clone: Clone) -> None:
    store, repository, ref = context.store, context.event.repository_id, context.event.ref
    [tip] = clone.fetch(ref)
    if (settings := _settings_at(clone, tip)) is None:
        return  # no review could be made, so those at hand stand until they are mended

    @cache
    def move_from(old: str) -> Footprint | None:
        """None if it matters to all."""
        is_lost = clone.git.attempt("cat-file", "-e", old).returncode  # to a force push
        if is_lost or _settings_at(clone, old) != settings:
            return None
        return Footprint.of(clone.git, old, tip)

    def matters(watch: Watch) -> bool:
        if watch.tip is None:
            return False
        move = move_from(watch.tip)
        return move is None or move.meets(Footprint.load(watch.footprint))

    # A review under way may be of the old tip, and has yet to say what it rests on.
    under_way, now = store.under_review(repository), time.time()
    for watch in store.watches(repository, ref):
        if watch.tip != tip:
            if not watch.due_since and (watch.number in under_way or matters(watch)):
                store.set_watch((repository, watch.number), due_since=now)
            store.pass_move(repository, watch, tip)


def _settings_at(clone: Clone, commit: str) -> object:
    try:
        return declared_at(clone, commit)
    except NoReport:
        return None
