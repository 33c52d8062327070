"""The change removes a helper's last use outside tests, or adds a private one that nothing uses.

A helper is a function, method or class. The finding sits on its definition, which is often in a
file that the change never touched.

### When it stays quiet

- The name appears in code, a string or a config. Comments and docs are not uses.
- It may be reached another way: through a decorator, a package's exports, a base class or
  reflection.
- It was unused before the change too, or it is new and a test uses it.
- Its docstring now says that it is deprecated or stays for compatibility.

### Fix

Delete it with its tests, or restore the call. `--fix` deletes nothing.

### Settings

```toml
[rules.dead-helper]
public-api = ["/mylib/core/"]  # other projects call the public names here
```

### Limits

Uses are matched by name, so a helper that shares its name with one in use is missed. Callers in
submodules and other repositories are not seen.
"""

import ast
import re
from collections.abc import Iterator

from reviewbot.checks.dead_helper.helpers import Helper, helpers_in
from reviewbot.checks.dead_helper.liveness import (
    Unused,
    add_companions,
    definitions_of,
    find_unused,
)
from reviewbot.checks.dead_helper.lost_uses import (
    LostUse,
    lost_in_python,
    lost_uses,
    meant,
    used_in,
)
from reviewbot.config import Globs, RuleOptions
from reviewbot.lang.python.mentions import Spot
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context, Fault, per_file, step

SEVERITY = "warning"
_KEPT = re.compile(r"(?i)backwards?[\s-]+compat|for\s+compatibility|\bdeprecated\b")
_PRIVATE_DEFINITION = re.compile(r"\s*(?:async\s+)?(?:def|class)\s+(_\w*[^\W_])\b")


class Options(RuleOptions):
    public_api: Globs = ()


def check(context: Context) -> Iterator[Fault]:
    public_api = context.options(Options).public_api
    lost = lost_uses(context)
    added: set[str] = set()
    for file in context.change.changed(".py"):
        if not context.is_excluded(file.new_file):
            with context.reading():
                added.update(_added_private_names(context, file))
    homes = {
        name: kept
        for name, paths in definitions_of(context, lost.keys() | added).items()
        if (kept := [path for path in paths if not context.is_excluded(path)])
    }
    roots: list[tuple[Unused, list[LostUse]]] = []
    for unused in find_unused(context, homes, public_api):
        with context.reading():
            before = _at_base(context, unused.helper)
            if before and _is_kept_on_purpose(before, unused):
                continue
            uses = [
                u for u in lost.get(unused.helper.name, ()) if before and meant(context, u, before)
            ]
            if uses or (not before and unused.helper.is_private and not unused.tests):
                roots.append((unused, uses))
    # The methods of a dead class go with it.
    roots = [
        (unused, uses)
        for unused, uses in roots
        if not any(
            other is not unused and other.helper.holds(unused.helper.path, unused.helper.first_line)
            for other, _ in roots
        )
    ]
    add_companions(context, [unused for unused, _ in roots], public_api)
    for unused, uses in roots:
        yield _fault(context, unused, uses)


def read_ahead(context: Context, file: FileChange) -> None:
    lost_in_python(context, file)
    _added_private_names(context, file)


@per_file
def _added_private_names(context: Context, file: FileChange) -> set[str]:
    """Those that the file itself does not use."""
    if not file.new_file:
        return set()
    lines = context.head.lines(file.new_file)
    added = (lines[number - 1] for number in context.change.added_lines(file))
    new = {match[1] for match in map(_PRIVATE_DEFINITION.match, added) if match}
    return new and new - used_in(context, file.new_file, new)


def _at_base(context: Context, helper: Helper) -> Helper | None:
    """The same helper before the change, in its own file or in one that it was moved from."""
    own = context.change.base_path(helper.path)
    for path in filter(None, [own, *(file.old_file for file in context.change.changed(".py"))]):
        if not path.endswith(".py") or not context.base.entries[path].is_file:
            continue
        if helper.name.encode() not in context.base.read(path):
            continue
        namesakes = [each for each in helpers_in(context.base, path) if each.name == helper.name]
        exact = [each for each in namesakes if each.qualified_name == helper.qualified_name]
        if namesakes and (path == own or not _still_defines(context, path, helper.name)):
            return (exact or namesakes)[0]
    return None


def _is_kept_on_purpose(before: Helper, unused: Unused) -> bool:
    old, new = (ast.get_docstring(each.node) or "" for each in (before, unused.helper))
    if _KEPT.search(new) and not _KEPT.search(old):
        return True
    return bool(unused.tests) and _became_a_wrapper(before, unused.helper)


def _became_a_wrapper(before: Helper, after: Helper) -> bool:
    old, new = (each.node.body[bool(ast.get_docstring(each.node)) :] for each in (before, after))
    match new:
        case [ast.Return(ast.Call() | ast.Await()) | ast.Expr(ast.Call() | ast.Await())]:
            return len(old) > 1
    return False


def _still_defines(context: Context, base_path: str, name: str) -> bool:
    path = context.change.head_path(base_path)
    return path is not None and any(each.name == name for each in helpers_in(context.head, path))


def _fault(context: Context, unused: Unused, uses: list[LostUse]) -> Fault:
    helper = unused.helper
    name = code(helper.qualified_name)
    if not uses:
        summary = f"This change adds {name}, and nothing uses it."
    elif unused.tests:
        summary = f"This change removes the last use of {name} outside tests, so it is dead code."
    else:
        summary = f"This change removes the last use of {name}, so it is dead code."
    return Fault(
        path=helper.path,
        line=helper.node.lineno,
        symbol=helper.qualified_name,
        summary=summary,
        origin="made-stale" if uses else "introduced",
        evidence=list(_evidence(context, unused, uses)),
        actions=[_deletion(context, unused, was_used=bool(uses))],
    )


def _evidence(context: Context, unused: Unused, uses: list[LostUse]) -> Iterator[Step]:
    helper = unused.helper
    calls = [use for use in uses if use.kind != "import"] or uses
    for path, line in list(dict.fromkeys((use.path, use.line) for use in calls))[:3]:
        holders = helpers_in(context.base, path) if path.endswith(".py") else []
        users = [each.qualified_name for each in holders if each.holds(path, line)]
        user = code(max(users, key=len, default=path))
        text = f"{user} used it at the base. This change removes that use."
        yield step(text, context.base, path, line)
    state = "stays" if uses else "is new"
    but = " outside tests" * bool(unused.tests)
    yield step(
        f"The definition {state}, and no code, string, config or script{but} uses "
        f"{code(helper.name)}.",
        context.head,
        helper.path,
        helper.node,
    )
    for path, lines in _by_file(unused.tests).items():
        names = dict.fromkeys(_test_at(context, path, line) for line in lines)
        tests = [code(name) for name in names if name]
        who = f"{count(len(tests), 'test')} ({listing(tests, 4)})" if tests else "test code"
        yield step(f"It is kept alive by {who}, so it looks used.", context.head, path, lines[0])
    for companion in unused.companions:
        other = companion.helper
        tested = ", apart from tests" * bool(companion.tests)
        text = f"{code(other.qualified_name)} dies with it: only dead code uses it{tested}."
        yield step(text, context.head, other.path, other.node)


def _test_at(context: Context, path: str, line: int) -> str | None:
    holders = (each for each in helpers_in(context.head, path) if each.holds(path, line))
    return next((each.name for each in holders if not isinstance(each.node, ast.ClassDef)), None)


def _deletion(context: Context, unused: Unused, *, was_used: bool) -> Action:
    everything = [unused, *unused.companions]
    text = "Delete " + listing([code(each.helper.qualified_name) for each in everything])
    tests = _by_file([spot for each in everything for spot in each.tests])
    imports = _by_file([spot for each in everything for spot in each.imports])
    if tests:
        text += f", with the tests and their imports in {listing([code(path) for path in tests])}"
    if leftovers := [code(path) for path in imports if path not in tests]:
        text += f", and the import in {listing(leftovers)}"
    text += (
        ". If the use went by accident, restore it." if was_used else ", or add the missing call."
    )
    edits = [_removal(context, each.helper) for each in everything]
    is_whole = all(edits) and not (tests or imports)
    return Action(text=text, edits=tuple(filter(None, edits)), whole=is_whole)


def _removal(context: Context, helper: Helper) -> Edit | None:
    module = helper.module
    siblings = getattr(module.parent(helper.node), "body", ())
    if helper.scope is not module.tree and len(siblings) < 2:
        return None  # an empty block would not parse
    lines = module.lines
    first, last = helper.first_line, helper.node.end_lineno or helper.first_line
    while first > 1 and not lines[first - 2].strip():
        first -= 1
    old = "\n".join(lines[first - 1 : last]) + "\n" * (last < len(lines))
    return Edit(path=helper.path, line=first, old=old, new="")


def _by_file(spots: list[Spot]) -> dict[str, list[int]]:
    files: dict[str, list[int]] = {}
    for path, line in sorted(spots):
        files.setdefault(path, []).append(line)
    return files
