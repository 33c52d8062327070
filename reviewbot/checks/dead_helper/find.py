"""The unused helpers for which the change is to blame."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from reviewbot.checks.dead_helper.frameworks import is_exempt
from reviewbot.checks.dead_helper.helpers import Helper, helpers_in, serves_tests
from reviewbot.checks.dead_helper.liveness import (
    MAX_JUDGED,
    Unused,
    add_companions,
    confirmed,
    definitions_of,
    find_unused,
)
from reviewbot.checks.dead_helper.namesakes import attributes_at, is_made_outside, means
from reviewbot.checks.dead_helper.suspects import LostUse, added_in, lost_in
from reviewbot.lang.layout import is_example, is_test_code, is_vendored
from reviewbot.lang.python.bindings import imports
from reviewbot.lang.python.mentions import mentions_of, words_of
from reviewbot.lang.python.module import read_module
from reviewbot.lang.python.resolver import Source, stem_of
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, InTurns, Round, Turn

_KEPT = re.compile(r"(?i)back(wards?)?[\s-]*compat|for\s+compatibility|deprecat(ed|ionwarning)")
_COPIED = re.compile(r"(?i)\b(adapted|copied|taken|vendored|ported)\s+from\b")
_GENERATED = re.compile(r"(?i)do not edit|@generated|auto(matically )?-?generated")
_HEADER_LINES = 40


class Dead(NamedTuple):
    unused: Unused
    uses: list[LostUse]  # none for a helper that the change adds


def find_dead(context: Context, public_api: Sequence[str]) -> InTurns[list[Dead]]:
    lost: dict[str, list[LostUse]] = defaultdict(list)
    added: set[str] = set()
    for file in context.change.changed(".py"):
        yield Turn(Round.EDITS, file.path)
        with context.reading():
            for use in lost_in(context, file):
                lost[use.name].append(use)
            added.update(() if context.is_excluded(file.new_file) else added_in(context, file))
    homes = {
        name: kept
        for name, paths in definitions_of(context, lost.keys() | added).items()
        if (kept := [p for p in paths if not (context.is_excluded(p) or is_vendored(p))])
    }
    blamed: dict[Helper, Dead] = {}
    for unused in find_unused(context, homes):
        with context.reading():
            uses = _blamed(context, unused, lost[unused.helper.name])
            if uses is not None and not is_exempt(unused.helper, public_api):
                blamed[unused.helper] = Dead(unused, uses)
    suspects = sorted((each.unused for each in blamed.values()), key=lambda e: e.helper.is_public)
    for path in sorted({each.helper.path for each in suspects[MAX_JUDGED:]}):
        context.skip(
            path, f"more than {MAX_JUDGED} helpers seem unused, and the rest are not judged"
        )
    found = [blamed[e.helper] for e in confirmed(context, suspects[:MAX_JUDGED], public_api)]
    # The methods of a dead class go with it, and a cycle is one finding.
    roots: list[Dead] = []
    for each in sorted(found, key=lambda each: each.unused.helper.first_line):
        helper, others = each.unused.helper, (mate for root in roots for mate in root.unused.ring)
        if not any(other.holds(helper.path, helper.first_line) for other in others):
            roots.append(each)
    add_companions(context, [each.unused for each in roots], public_api)
    return roots


def _blamed(context: Context, unused: Unused, lost: Sequence[LostUse]) -> list[LostUse] | None:
    """The uses that the change took from it. None if the change is not what leaves it unused."""
    helper = unused.helper
    header = "\n".join(helper.module.lines[: min(helper.first_line - 1, _HEADER_LINES)])
    before = _at_base(context, helper)
    if _GENERATED.search(header) or _is_kept_on_purpose(before, unused):
        return None
    if before is None or _is_adapted(context, before, helper):
        is_a_copy = context.change.base_path(helper.path) is None and _COPIED.search(header)
        return [] if helper.name[0] == "_" and not (unused.tests or is_a_copy) else None
    uses = [use for use in lost if _was_of(context.base, before, use)]
    is_offered = helper.is_public and all(_is_a_users(context.base, before, use) for use in uses)
    return None if is_offered else uses or None


def _at_base(context: Context, helper: Helper) -> Helper | None:
    """The same helper before the change, which may have moved or renamed it."""
    own = context.change.base_path(helper.path)
    for path in filter(None, [own, *(file.old_file for file in context.change.changed(".py"))]):
        if not path.endswith(".py") or not context.base.entries[path].is_file:
            continue
        if path != own and helper.name.encode() not in context.base.read(path):
            continue
        before = helpers_in(context.base, path)
        same = [each for each in before if each.qualified_name == helper.qualified_name] or [
            each for each in before if each.text.replace(each.name, helper.name) == helper.text
        ]
        for each in [*same, *(each for each in before if each.name == helper.name)]:
            is_itself = path == own and each.qualified_name == helper.qualified_name
            if is_itself or not _stays(context, each):
                return each
    return None


def _is_adapted(context: Context, before: Helper, helper: Helper) -> bool:
    """Whether a new file only shares code with a module that goes, along with its whole folder."""
    folder = posixpath.dirname(before.path)
    is_unrelated = stem_of(before.path) != stem_of(helper.path)
    is_new = helper.path not in context.base.entries
    return is_new and is_unrelated and bool(folder) and folder not in context.head.folders


def _stays(context: Context, old: Helper) -> bool:
    path = context.change.head_path(old.path)
    now = helpers_in(context.head, path) if path else []
    return any(each.qualified_name == old.qualified_name for each in now)


def _is_kept_on_purpose(before: Helper | None, unused: Unused) -> bool:
    if _KEPT.search(unused.helper.text) and not (before and _KEPT.search(before.text)):
        return True
    # Cut down to a wrapper, it lets its tests run the code that took its place.
    if not (unused.tests and before):
        return False
    match unused.helper.statements:
        case [ast.Return(ast.Call() | ast.Await()) | ast.Expr(ast.Call() | ast.Await())]:
            return len(before.statements) > 1
    results = re.findall(r"\breturn (?:await )?(?:self\.)?(\w+)\(", unused.helper.text)
    is_shorter = len(unused.helper.statements) < len(before.statements)
    now, was = unused.helper.module.source, before.module.source
    return is_shorter and any(f"def {n}(" in now and f"def {n}(" not in was for n in results)


def _was_of(base: Snapshot, helper: Helper, use: LostUse) -> bool:
    """Whether the use was of this helper of the base. Where code does not say, names must."""
    path, (kind, line) = use.path, use.mention
    if helper.holds(path, line) or (is_test_code(path) and not serves_tests(helper.path)):
        return False
    if kind == "import" and _is_idle_import(base, use):
        return False
    if (answer := means(base, helper, path, use.mention)) is not None:
        return answer
    text, stem = base.lines(path)[line - 1], stem_of(helper.path)
    if kind == "string":
        spelled = re.search(rf"([\"']){use.name}\1|\b{re.escape(stem)}[.:]{use.name}\b", text)
        return bool(spelled) and ("_" in use.name or "." in text)
    source = Source(path, read_module(base, path))
    if not helper.owner:
        return any(stem in reference.parts for _, reference in imports(source.module))
    nodes = [node.value for node in attributes_at(source, use.name, line)]
    if any(is_made_outside(base, source, node) for node in nodes):
        return False
    holders = map(ast.unparse, nodes)
    is_tied = (
        not helper.is_public
        or helper.owner.name in source.module.source
        or bool(words_of(*holders) & words_of(helper.owner.name))
    )
    return is_tied and "_" in use.name


def _is_idle_import(base: Snapshot, use: LostUse) -> bool:
    """Its file did nothing with the name, and was no package's front."""
    if use.path.endswith("__init__.py") or re.search(rf"\b{use.name}\s+as\b", base.text(use.path)):
        return False
    mentions = mentions_of(base, use.path, {use.name})[use.name]
    return all(each.kind == "import" for each in mentions)


def _is_a_users(base: Snapshot, helper: Helper, use: LostUse) -> bool:
    """Whether it stood for what users still may do: an example, or an option's default."""
    if is_example(use.path) and not is_example(helper.path):
        return True
    return use.mention.kind == "string" and "default=" in base.lines(use.path)[use.mention.line - 1]
