"""Which helpers of a tree have no use left. Any doubt counts as a use."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reviewbot.checks.dead_helper.helpers import (
    CONSTANT,
    Helper,
    helpers_in,
    innermost,
    serves_tests,
)
from reviewbot.checks.dead_helper.namesakes import means
from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.mentions import Mention, Spot, mentions, without_comment
from reviewbot.lang.python.resolver import stem_of
from reviewbot.repo.search import Hits, search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_PROSE = (".md", ".mdx", ".rst", ".patch", ".diff", ".lock", ".log")
_OPAQUE = (".pyi", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".mp4", ".bin", ".pt", ".gz")
# A name that this many files mention is in use; parsing them all to be sure is not worth it.
_WIDELY_MENTIONED = 12
_MAX_NAMESAKES = 3  # with more, it is an interface, and any call may go to any of them
_MAX_RING = 6
MAX_JUDGED = 30  # in one change, since each takes several searches of the tree

Places = Mapping[str, list[int]]


@dataclass
class Unused:
    helper: Helper
    ring: Sequence[Helper]  # itself, and those with which it forms a cycle
    tests: list[Spot] = field(default_factory=list)  # uses that are left in tests
    imports: list[Spot] = field(default_factory=list)  # imports that nothing reads
    companions: "list[Unused]" = field(default_factory=list)  # only this helper uses them


def definitions_of(context: Context, names: Collection[str]) -> dict[str, list[str]]:
    """Name -> the file of each line of the head that seems to define it."""
    terms = {f"{keyword} {name}": name for name in names for keyword in ("def", "class")}
    terms |= {name + end: name for name in filter(CONSTANT.fullmatch, names) for end in (" =", ":")}
    homes: dict[str, list[str]] = {}
    for term, paths in search(context.head, terms, ["*.py"]).by_term.items():
        homes.setdefault(terms[term], []).extend(path for path in paths for _ in paths[path])
    return homes


def find_unused(
    context: Context, homes: Mapping[str, list[str]], dead: Sequence[Helper] = ()
) -> list[Unused]:
    """Those of the named definitions that no Python outside tests and the `dead` helpers uses."""
    hits = search(context.head, homes, ["*.py"])
    unused: list[Unused] = []
    for name, paths in homes.items():
        with context.reading():
            unused += _unused_in_python(context.head, name, paths, hits, dead)
    if unused and hits.unreadable:  # which may hold the use
        context.skip_unreadable(*hits.unreadable)
        return []
    return unused


def confirmed(
    context: Context, unused: Sequence[Unused], public_api: Sequence[str]
) -> list[Unused]:
    """Those that nothing else uses either. Each costs several searches, so ask last."""
    if not unused:
        return []
    from reviewbot.checks.dead_helper.outsiders import may_have_other_users

    cleared = []
    for each in unused:
        with context.reading():
            if not any(may_have_other_users(context, mate, public_api) for mate in each.ring):
                cleared.append(each)
    others = [f":!*{suffix}" for suffix in (".py", *_PROSE, *_OPAQUE)]
    names = {mate.name for each in cleared for mate in each.ring}
    data = search(context.head, names, others, utf_16=True)
    context.skip_unreadable(*data.unreadable)  # admitted, but not feared
    named = {name for name in names if _is_in_data(context.head, name, data.of(name))}
    return [each for each in cleared if named.isdisjoint(mate.name for mate in each.ring)]


def add_companions(context: Context, roots: Sequence[Unused], public_api: Sequence[str]) -> None:
    """List under each root the helpers that only dead code uses."""
    dead = [root.helper for root in roots]
    frontier = [(root, root.helper) for root in roots]
    while frontier:
        owners = {name: root for root, helper in frontier for name in _names_in(context, helper)}
        unused = find_unused(context, definitions_of(context, owners), dead)
        used = [e for e in unused if _is_used_by(context.head, e.helper, owners[e.helper.name])]
        frontier = []
        for found in confirmed(context, used[: max(MAX_JUDGED - len(dead), 0)], public_api):
            root = owners[found.helper.name]
            root.companions.append(found)
            frontier.append((root, found.helper))
        dead += [helper for _, helper in frontier]


def ring_of(
    snapshot: Snapshot,
    helper: Helper,
    neighbours: Sequence[Helper],
    found: Mapping[str, list[Mention]],
    dead: Sequence[Helper] = (),
) -> list[Helper] | None:
    """The helper, with those that use it in a cycle. None if its file puts it to any other use.

    `neighbours` are the helpers of that file, and `found` is its mentions.
    """
    path, ring, is_closed = helper.path, [helper], False
    for member in ring:  # which grows
        uses = _uses(snapshot, member, path, found, [member, *dead])
        users = {innermost(neighbours, path, each.line) for each in uses if each.kind != "import"}
        if None in users or len(ring) > _MAX_RING or not (users or member is helper):
            return None
        is_closed = is_closed or helper in users
        ring += [user for user in users if user and user not in ring]
    return ring if is_closed or len(ring) == 1 else None


def _uses(
    snapshot: Snapshot,
    helper: Helper,
    path: str,
    found: Mapping[str, list[Mention]],
    dead: Sequence[Helper],
) -> Iterator[Mention]:
    for mention in found.get(helper.name, ()):
        is_dead = any(each.holds(path, mention.line) for each in dead)
        if not is_dead and means(snapshot, helper, path, mention) is not False:
            yield mention


def _unused_in_python(
    head: Snapshot, name: str, homes: Sequence[str], hits: Hits, dead: Sequence[Helper]
) -> Iterator[Unused]:
    places = hits.of(name)
    if sum(not is_test_code(path) for path in places) > _WIDELY_MENTIONED:
        return
    callers = _plain_callers(head, name, places, {*homes, *(each.path for each in dead)})
    if callers and not 1 < len(homes) <= _MAX_NAMESAKES:
        return
    for path in dict.fromkeys(homes):
        taken = re.compile(rf"from [\w.]*\b{re.escape(stem_of(path))} import[^)]*?\b{name}\b")
        if any(taken.search(head.text(caller)) for caller in callers):
            continue
        neighbours = helpers_in(head, path)
        for helper in neighbours:
            if helper.name != name or any(d.holds(path, helper.first_line) for d in dead):
                continue
            ring = ring_of(head, helper, neighbours, mentions(head, path), dead)
            if ring and (unused := _left_of(head, helper, ring, places, dead)):
                others = search(head, [mate.name for mate in ring[1:]], ["*.py"])
                if all(_left_of(head, m, ring, others.of(m.name), dead) for m in ring[1:]):
                    yield unused


def _plain_callers(
    head: Snapshot, name: str, places: Places, in_doubt: Collection[str]
) -> list[str]:
    """A test on the text alone, which spares parsing for most names."""
    call = re.compile(rf"[^#`\"'>]*\b{re.escape(name)}\(")
    return [
        path
        for path, lines in places.items()
        if path not in in_doubt and not is_test_code(path)
        if any(call.match(head.lines(path)[line - 1]) for line in lines)
    ]


def _left_of(
    head: Snapshot, helper: Helper, ring: Sequence[Helper], places: Places, dead: Sequence[Helper]
) -> Unused | None:
    """None as soon as a real use turns up."""
    unused = Unused(helper, ring)
    for path in sorted(places, key=lambda path: (is_test_code(path), path)):
        for mention in _uses(head, helper, path, mentions(head, path), [*ring, *dead]):
            if mention.kind == "import":
                unused.imports.append((path, mention.line))
            elif is_test_code(path) and not serves_tests(helper.path):
                unused.tests.append((path, mention.line))
            else:
                return None
    return unused


def _is_in_data(head: Snapshot, name: str, places: Places) -> bool:
    """Named in YAML, shell, an entry point or other such file, outside a comment."""
    for path, lines in places.items():
        try:
            text = head.lines(path)
        except Unreadable:  # binary
            continue
        if any(name in without_comment(text[line - 1]) for line in lines):
            return True
    return False


def _names_in(context: Context, helper: Helper) -> Iterator[str]:
    for name, spots in mentions(context.head, helper.path).items():
        if any(helper.holds(helper.path, s.line) and s.kind != "string" for s in spots):
            yield name


def _is_used_by(head: Snapshot, helper: Helper, root: Unused) -> bool:
    """Surely so: an unused namesake of what dead code uses was dead already."""
    return any(
        user.holds(user.path, mention.line) and means(head, helper, user.path, mention)
        for user in (each.helper for each in (root, *root.companions))
        for mention in mentions(head, user.path).get(helper.name, ())
    )
