"""Which helpers of a tree have no use left. Any doubt counts as a use."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from reviewbot.checks.dead_helper.helpers import Helper, helpers_in, is_reached_implicitly
from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.mentions import Mention, Spot, mentions, without_comment
from reviewbot.lang.python.module import Function, read_module
from reviewbot.repo import globs
from reviewbot.repo.search import search
from reviewbot.rule import Context

_PROSE = (".md", ".mdx", ".rst", ".patch", ".diff", ".lock", ".log")
_OPAQUE = (".pyi", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".mp4", ".bin", ".pt", ".gz")
# A name that this many files mention is in use; parsing them all to be sure is not worth it.
_WIDELY_MENTIONED = 12


@dataclass
class Unused:
    helper: Helper
    tests: list[Spot] = field(default_factory=list)  # uses that are left in tests
    imports: list[Spot] = field(default_factory=list)  # imports that nothing reads
    companions: "list[Unused]" = field(default_factory=list)  # only this helper uses them


def definitions_of(context: Context, names: Collection[str]) -> dict[str, list[str]]:
    """Name -> the files of the head that seem to define it."""
    terms = {f"{keyword} {name}": name for name in names for keyword in ("def", "class")}
    homes: dict[str, list[str]] = {}
    for term, paths in search(context.head, terms, ["*.py"]).by_term.items():
        homes.setdefault(terms[term], []).extend(paths)
    return homes


def find_unused(
    context: Context,
    homes: dict[str, list[str]],
    public_api: Sequence[str],
    dead: Sequence[Helper] = (),
) -> list[Unused]:
    """Those of the named definitions that nothing outside tests and the `dead` helpers uses."""
    hits = search(context.head, homes, ["*.py"])
    unused = []
    for name, paths in homes.items():
        places = hits.of(name)
        if sum(not is_test_code(path) for path in places) > _WIDELY_MENTIONED:
            continue
        with context.reading():
            if _is_plainly_called(context, name, places, {*paths, *(h.path for h in dead)}):
                continue
            for path in dict.fromkeys(paths):
                for helper in helpers_in(context.head, path):
                    if helper.name != name or any(d.holds(path, helper.first_line) for d in dead):
                        continue
                    found = _python_uses(context, helper, places, dead)
                    if found and not _is_exempt(context, helper, public_api):
                        unused.append(found)
    if not unused:
        return []

    others = [f":!*{suffix}" for suffix in (".py", *_PROSE, *_OPAQUE)]
    elsewhere = search(context.head, [each.helper.name for each in unused], others, utf_16=True)
    # An absent blob of Python may hold the use. An absent data file is admitted, but not feared.
    context.skip_unreadable(*hits.unreadable, *elsewhere.unreadable)
    if hits.unreadable:
        return []
    return [e for e in unused if not _is_in_data(context, e.helper, elsewhere.of(e.helper.name))]


def add_companions(context: Context, roots: Sequence[Unused], public_api: Sequence[str]) -> None:
    """List under each root the helpers that only dead code uses."""
    dead = [root.helper for root in roots]
    frontier = [(root, root.helper) for root in roots]
    while frontier:
        owners = {name: root for root, helper in frontier for name in _names_in(context, helper)}
        homes = definitions_of(context, owners)
        frontier = []
        for found in find_unused(context, homes, public_api, dead):
            root = owners[found.helper.name]
            same_file = found.helper.path == root.helper.path
            # Across files, a short method name says too little about what was called.
            if same_file or (not found.helper.is_member and len(homes[found.helper.name]) == 1):
                root.companions.append(found)
                frontier.append((root, found.helper))
        dead += [helper for _, helper in frontier]


def could_reach(context: Context, helper: Helper, path: str, mention: Mention) -> bool:
    """Whether a mention of the helper's name in the head could mean this helper."""
    if isinstance(helper.scope, Function):
        inside = helper.scope.lineno <= mention.line <= (helper.scope.end_lineno or 0)
        return path == helper.path and inside
    if mention.kind in ("attribute", "string") or path == helper.path:
        return True
    if helper.is_member:
        return False
    # A bare name in another file is that file's own, unless the file imports it.
    kinds = {each.kind for each in mentions(context.head, path)[helper.name]}
    has_star = "*" in module_bindings(read_module(context.head, path))
    return has_star or bool(kinds & {"import", "export"})


def _is_plainly_called(
    context: Context, name: str, places: dict[str, list[int]], in_doubt: Collection[str]
) -> bool:
    """A test on the text alone, which spares parsing for most names."""
    call = re.compile(rf"[^#`\"'>]*\b{re.escape(name)}\(")
    return any(
        call.match(context.head.lines(path)[line - 1])
        for path, lines in places.items()
        if path not in in_doubt and not is_test_code(path)
        for line in lines
    )


def _python_uses(
    context: Context, helper: Helper, places: Collection[str], dead: Sequence[Helper]
) -> Unused | None:
    """None as soon as a real use turns up."""
    unused = Unused(helper)
    for path in sorted(places, key=lambda path: (path != helper.path, is_test_code(path), path)):
        for mention in mentions(context.head, path).get(helper.name, ()):
            spot = (path, mention.line)
            if any(each.holds(*spot) for each in (helper, *dead)):
                continue
            if not could_reach(context, helper, path, mention):
                continue
            if mention.kind == "import":
                unused.imports.append(spot)
            elif is_test_code(path) and not is_test_code(helper.path):
                unused.tests.append(spot)
            else:
                return None
    return unused


def _is_exempt(context: Context, helper: Helper, public_api: Sequence[str]) -> bool:
    # The methods of a fake are called by the code under test, which may be a dependency.
    if is_test_code(helper.path) and (helper.is_member or not helper.is_private):
        return True
    is_public = not helper.is_private and not isinstance(helper.scope, Function)
    if is_public and globs.matches(helper.path, public_api):
        return True
    return is_reached_implicitly(context.head, helper)


def _is_in_data(context: Context, helper: Helper, places: dict[str, list[int]]) -> bool:
    """Named in YAML, shell, an entry point or other such file, outside a comment."""
    for path, lines in places.items():
        try:
            text = context.head.lines(path)
        except Unreadable:  # binary
            continue
        if any(helper.name in without_comment(text[line - 1]) for line in lines):
            return True
    return False


def _names_in(context: Context, helper: Helper) -> Iterator[str]:
    for name, spots in mentions(context.head, helper.path).items():
        if any(helper.holds(helper.path, s.line) and s.kind != "string" for s in spots):
            yield name
