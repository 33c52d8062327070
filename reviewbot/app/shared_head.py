"""Pull requests with one head, which GitHub gives one set of checks.

Anyone can open a pull request at anyone's commit. So one author's decide its checks, and must all
pass. Any other writes no check run there, and can neither hold them back nor hide their result.
"""

from collections.abc import Callable
from typing import NamedTuple

from reviewbot.app.context import JobContext
from reviewbot.github.checks import PASSING, Status
from reviewbot.github.markers import Marker
from reviewbot.github.publish import our_comments
from reviewbot.github.pulls import Pull, open_pulls


class Sharing(NamedTuple):
    """Who decides the checks of one pull request's head."""

    peers: tuple[Pull, ...] = ()  # that decide them together with it
    taken_by: str | None = None  # Markdown for whatever decides them instead
    displaced: tuple[Pull, ...] = ()  # that would decide them, but for its author's


def sharing_of(context: JobContext, pull: Pull) -> Sharing:
    if number := context.queue_entries.get(pull.head):
        return Sharing(taken_by=f"the merge queue's entry for #{number}")
    order = context.store.pulls_at(pull.repository_id, pull.head)
    if set(order) <= {pull.number}:  # as nearly always
        return Sharing()
    # One listing, since a stranger can open any number of them.
    live = {each.number: each for each in open_pulls(context.client, pull.repository)}
    live[pull.number] = pull
    at_head = [live[each] for each in order if each in live and live[each].head == pull.head]
    if pull not in (deciders := _deciders(context, at_head)):
        return Sharing(taken_by=_link(deciders[0]))
    before = _deciders(context, [each for each in at_head if each.author != pull.author])
    return Sharing(
        peers=tuple(each for each in deciders if each != pull),
        displaced=tuple(each for each in before if each not in deciders),
    )


def _deciders(context: JobContext, at_head: list[Pull]) -> list[Pull]:
    """Of those in the order in which they came to the head. The base is anyone's to choose."""
    if (writers := [each for each in at_head if context.may_write(each.author)]) or not at_head:
        return writers
    # Only the first one's fork says whose commit it is: anyone can then push it to their own.
    first = at_head[0]
    owners = [each for each in at_head if each.author == first.head_owner]
    return owners or [each for each in at_head if each.author == first.author]


def show_for_all(
    context: JobContext,
    pull: Pull,
    status: Status,
    passes: Callable[[Pull], bool],
    show: Callable[[Status], object],
) -> bool:
    """Show a status that passes only if the peers do. False if another decides the checks."""
    shown = None
    while not (sharing := sharing_of(context, pull)).taken_by:  # their lanes run beside this one
        peers = sharing.peers if status.state in PASSING else ()
        objector = next((each for each in peers if not passes(each)), None)
        if (wanted := _held_back(status, objector) if objector else status) == shown:
            return True
        show(shown := wanted)
    return False


def warn(context: JobContext, pull: Pull, sharing: Sharing) -> None:
    """Tell whichever has lost the checks. One that is displaced gets no event of its own."""
    if sharing.taken_by:
        _warn(context, pull, sharing.taken_by)
    for other in sharing.displaced:
        _warn(context, other, _link(pull))


def _warn(context: JobContext, pull: Pull, taken_by: str) -> None:
    """Once for each head."""
    marker = Marker(kind="shared", key=pull.head)
    if all(each.marker != marker for each in our_comments(context.client, pull, context.login)):
        text = (
            f"**The checks on this pull request are not its own.** GitHub keeps checks by commit, "
            f"and {pull.head} is also the head of {taken_by}, which decides them for as long as "
            "that is so. Do not merge on their strength: push a new commit to get checks here."
        )
        path = f"/repos/{pull.repository}/issues/{pull.number}/comments"
        context.client.write("POST", path, {"body": marker.on(text)})


def _held_back(status: Status, peer: Pull) -> Status:
    said = (
        f"This commit is also the head of {_link(peer)}, which has not passed. GitHub keeps checks "
        "by commit, so this one passes only once both do. Close either pull request, or push to "
        "it, to part them."
    )
    title = "Another pull request has this commit"
    return Status("action_required", title, f"{said}\n\n{status.summary}")


def _link(pull: Pull) -> str:
    return f"[#{pull.number}]({pull.url})"
