"""The undefined names that are new at the head."""

import keyword
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from reviewbot.checks.undefined_name.lapses import lapses_at_head, new_lapses
from reviewbot.checks.undefined_name.uses import Use, undefined_uses
from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_test_module
from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.mentions import WORD
from reviewbot.lang.python.resolver import resolver_of
from reviewbot.lang.python.skim import without_prose
from reviewbot.repo import globs
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, Turn

_SOURCES = (".py", ".pyi")
_STAR = re.compile(r"from (\.*)([\w.]*) import \*")
_NOT_BOUND = re.compile(r"""^\s*from \S+ import|[=:"'].*""")
_PROSE = re.compile(r'#[^\n]*|""".*?"""', re.DOTALL)
_SAME_USE: Likeness[Use] = Likeness(
    in_file=(lambda use: (use.name, use.scope), lambda use: use.name),
    across_files=lambda use: (use.name, use.text),
    word=lambda use: use.name,
    counted=False,
)


def undefined_names(context: Context) -> Iterator[Fault | Turn]:
    changed = context.change.changed(*_SOURCES)
    edited = [
        file.new_file
        for file in changed
        if file.new_file and file.new_file.endswith(_SOURCES) and file.old != file.new
    ]
    paths = [p for p in {*edited, *_star_importers(context)} if not context.is_excluded(p)]
    now, failures = undefined_uses(context.head, sorted(paths))
    context.skip_unreadable(*failures.values())
    lapses = yield from lapses_at_head(context, now)
    for fault in new_lapses(context, lapses):
        if not _is_supplied(context, fault.path or "", fault.error_names[0]):
            yield fault
    if not any(now.values()):
        return
    by_path = defaultdict(list)
    for (path, name), uses in _new_uses(context, now).items():
        if not _is_supplied(context, path, name):
            by_path[path].append(uses)
    for path, by_name in by_path.items():
        from reviewbot.checks.undefined_name.explain import explain

        with context.reading():
            yield from explain(context, path, by_name)


def _star_importers(context: Context) -> list[str]:
    """Files that may have lost a name to an edit of a module that they import with `*`."""
    base, head, suspects = context.base, context.head, []
    for file in context.change.changed(".py"):
        if (
            file.old_file
            and file.new_file
            and file.old != file.new
            and not is_test_module(file.path)
        ):
            with suppress(Unreadable):  # admitted where the file itself is judged
                if _may_lose_exports(base.text(file.old_file), head.text(file.new_file)):
                    suspects.append((file.old_file, file.new_file))
    if not suspects:
        return []
    hits = search(head, ["import *"], ["*.py"], words=False)
    context.skip_unreadable(*hits.unreadable)
    sources: set[str | None] = set()
    for path in hits.paths:
        with suppress(Unreadable):
            for dots, name in _STAR.findall(head.text(path)):
                starred = Reference(len(dots), tuple(filter(None, name.split("."))))
                sources.add(resolver_of(head).module_file(path, starred))
    lost: set[str] = set()
    for old, new in suspects:
        with suppress(Unreadable):
            if new in sources and (kept := resolver_of(head).stars.taken_from(new)) is not None:
                lost |= (resolver_of(base).stars.taken_from(old) or set()) - kept
    return [path for path in hits.paths if any(name in head.text(path) for name in lost)]


def _may_lose_exports(before: str, after: str) -> bool:
    """Most edits stay inside definitions, and then there is no need to search."""
    old_lines, new_lines = _outer_lines(before), _outer_lines(after)
    if "__all__" in after:
        return "__all__" not in before or not old_lines <= new_lines
    gone = old_lines - new_lines
    named = {word for line in gone for word in WORD.findall(_NOT_BOUND.sub("", line))}
    public = {name for name in named if name[0] != "_" and not keyword.iskeyword(name)}
    return any("import *" in line for line in gone) or bool(
        public and public - set(WORD.findall(" ".join(new_lines)))
    )


def _outer_lines(source: str) -> set[str]:
    """The code outside the bodies of top-level functions and classes, roughly."""
    kept, in_definition = set(), False
    for line in _PROSE.sub("", source).split("\n"):
        if line[:1].isalpha() or line[:1] == "_":
            in_definition = line.startswith(("def ", "async def ", "class "))
            kept.add(line.partition("(")[0] if in_definition else line)
        elif not in_definition:
            kept.add(line)
    return kept


def _new_uses(context: Context, now: dict[str, list[Use]]) -> dict[tuple[str, str], list[Use]]:
    """By path and name. Code that was renamed or moved, even to another file, is not new."""
    novelty = compare(context.change, now, _uses_in, _SAME_USE, _SOURCES)
    new = defaultdict(list)
    for path, uses in novelty.new.items():
        old_names = {use.name for use in novelty.before.get(path, ())}
        error = novelty.unread.get(path)
        for use in uses:
            if error and _may_mention(context.base, error.path, use.name):
                reason = f"at the base {error.reason}, so old and new cannot be told apart"
                context.skip(path, reason, error.remedy)
            elif use.is_evaluated or use.name not in old_names:
                new[path, use.name].append(use)
    return new


def _uses_in(snapshot: Snapshot, path: str) -> list[Use]:
    found, failures = undefined_uses(snapshot, [path])
    if failures:
        raise failures[path]
    return found.get(path, [])


def _may_mention(snapshot: Snapshot, path: str, name: str) -> bool:
    try:
        return name in snapshot.text(path)
    except Unreadable:
        return True


def _is_supplied(context: Context, path: str, name: str) -> bool:
    """Whether the repository says that the name comes from outside the file."""
    from reviewbot.lang.data.documents import strings, table
    from reviewbot.linters import ruff_settings

    head = context.head
    with suppress(Unreadable):  # broken lint settings are for `lint` to report
        nearest = ruff_settings.config_for(head, ruff_settings.Arguments(), path)
        for config in ruff_settings.config_chain(head, nearest):
            settings = ruff_settings.read_config(head, config)
            relative = path.removeprefix(config.rpartition("/")[0] + "/")
            ignores = [
                pair
                for section in (settings, table(settings, "lint"))
                for key in ("per-file-ignores", "extend-per-file-ignores")
                for pair in table(section, key).items()
            ]
            with suppress(ValueError):  # a pattern in ruff's dialect only
                if name in strings(settings.get("builtins")) or any(
                    "F821" in strings(codes) and globs.matches(relative, [pattern])
                    for pattern, codes in ignores
                ):
                    return True
    if name == "tags" and path.rpartition("/")[2] == "conf.py":  # Sphinx
        return True
    if name in ("display", "In", "Out") and _has_code(head, path, ["get_ipython"]):
        return True
    installers = [f"builtins.{name} =", *(f"builtins, {q}{name}{q}" for q in "'\"")]
    installers += [f"builtins__[{q}{name}{q}] =" for q in "'\""]
    installers += ["gettext.install("] * (name in ("_", "ngettext"))
    files = (
        f
        for f in head.derive(_may_install_builtins)
        if any(_may_mention(head, f, each) for each in installers)
    )
    return any(_has_code(head, file, installers) for file in files)


def _may_install_builtins(snapshot: Snapshot) -> list[str]:
    terms = ["builtins.", "builtins, ", "builtins__[", "gettext.install("]
    return search(snapshot, terms, ["*.py"], words=False).paths


def _has_code(snapshot: Snapshot, path: str, pieces: list[str]) -> bool:
    """A file that cannot be read may have them."""
    try:
        text = without_prose(snapshot.text(path))
    except Unreadable:
        return True
    return any(piece in text for piece in pieces)
