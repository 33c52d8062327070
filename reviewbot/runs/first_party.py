"""The modules that are the repository's own, on either side of a change."""

from contextlib import suppress

from reviewbot.errors import Unreadable
from reviewbot.lang.python.dependents import Names
from reviewbot.rule import Review
from reviewbot.submodules.pins import pinned_snapshot


def first_party(review: Review) -> Names:
    """With what the change deletes, since code may still import that."""
    change = review.change
    return Names({*change.base.entries, *change.head.entries, *in_bumped_submodules(review)})


def in_bumped_submodules(review: Review) -> dict[str, str]:
    """The modules of each, with its path. Any of them may import what the bump changed."""
    change = review.change
    found: dict[str, str] = {}
    for file in change.files:
        if file.old and file.new and file.old.is_gitlink and file.new.is_gitlink:
            with suppress(Unreadable):  # the job's checkout reports that
                entries = pinned_snapshot(review, change.head, file.path).files(".py")
                found |= {f"{file.path}/{path}": file.path for path in entries}
    return found
