"""What is said of a dead helper, and how loudly."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reviewbot.checks.dead_helper.find import Dead
from reviewbot.checks.dead_helper.helpers import Helper, helpers_in, innermost, serves_tests
from reviewbot.checks.dead_helper.liveness import Unused
from reviewbot.checks.dead_helper.suspects import LostUse
from reviewbot.lang.layout import is_example
from reviewbot.lang.python.mentions import Spot, words_of
from reviewbot.lang.python.module import Function
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

_MAX_APART = 3  # more findings than this are shown as one
_MANY_LINES = 100
_RELEASING = ("pypi-publish", "twine", "TWINE_PASSWORD", "uv publish", "poetry publish")
_RELEASE_FILES = (".github/", ".buildkite/", ".gitlab-ci.yml", "Makefile")
_FOR_TESTS = re.compile(r"(?i)\breference\s+implementation\s+(for|to)\s+(test|check|compar|verif)")
_SCRIPTS = re.compile(r"(\.\w+|scripts|tools|benchmarks?|docs)/|[^/]*$")


def faults(context: Context, dead: Sequence[Dead]) -> Iterator[Fault]:
    found = [_fault(context, *each) for each in dead]
    for fault in found:
        is_one_of_many = sum(each.severity == fault.severity for each in found) > _MAX_APART
        group = "This change leaves helpers that nothing outside tests uses."
        yield replace(fault, group=group) if is_one_of_many else fault


def _fault(context: Context, unused: Unused, uses: list[LostUse]) -> Fault:
    helper = unused.helper
    name = code(helper.qualified_name)
    if not uses:
        but = " but the helpers that it uses" * (len(unused.ring) > 1)
        summary = f"This change adds {name}, and nothing uses it{but}."
    elif _is_reexport(context, uses) and not unused.tests:
        summary = f"This change stops re-exporting {name}, and nothing else uses it."
    elif unused.tests:
        summary = f"This change removes the last use of {name} outside tests, so it is dead code."
    else:
        summary = f"This change removes the last use of {name}, so it is dead code."
    doubt = _why_it_may_stay(context, unused, uses)
    is_slight = (
        _is_leftover(context, helper, uses) or serves_tests(helper.path) or _holds_no_logic(helper)
    )
    return Fault(
        path=helper.path,
        line=helper.node.lineno,
        symbol=helper.qualified_name,
        summary=summary,
        severity="note" if doubt or is_slight else None,
        origin="made-stale" if uses else "introduced",
        evidence=[*_evidence(context, unused, uses), *([Step(text=doubt)] if doubt else [])],
        actions=[_deletion(unused, was_used=bool(uses))],
    )


def _is_reexport(context: Context, uses: list[LostUse]) -> bool:
    """A package's members may be looked up by a computed name, so the import may be missed."""
    paths = {context.change.head_path(use.path) or "" for use in uses}
    is_only_listed = all(use.mention.kind not in ("name", "attribute") for use in uses)
    return is_only_listed and all(each.endswith("__init__.py") for each in paths)


def _is_leftover(context: Context, helper: Helper, uses: list[LostUse]) -> bool:
    """Whoever deletes a whole module, or writes much of one, has hardly just forgotten a call."""
    change = context.change
    if uses:
        return not any(change.head_path(use.path) for use in uses)
    file = change.by_new_path.get(helper.path)
    return file is not None and len(change.added_lines(file)) > _MANY_LINES


def _holds_no_logic(helper: Helper) -> bool:
    """A constant of one line, or a class that only gives the types of fields."""
    if not isinstance(node := helper.node, ast.ClassDef):
        return helper.is_constant and "\n" not in helper.text
    body = node.body[bool(ast.get_docstring(node)) :]
    return bool(body) and all(isinstance(each, ast.AnnAssign) and not each.value for each in body)


def _why_it_may_stay(context: Context, unused: Unused, uses: list[LostUse]) -> str | None:
    helper = unused.helper
    if "debug" in words_of(helper.name):
        return "It may be kept for debugging."
    if isinstance(helper.node, Function) and _FOR_TESTS.search(
        ast.get_docstring(helper.node) or ""
    ):
        return "Its docstring says that it is there to test against."
    if re.search(r"(?is)\bwarn(ing)?\(.*deprecat", helper.text):
        return "It warns that it is deprecated, so it may stay for callers elsewhere."
    commented = re.compile(rf"\s*#\s*([\w., ]+= *|return |await )?[\w.]*\b{helper.name}\(")
    for path in {use.path for use in uses}:
        if (file := context.change.by_old_path[path]).new_file:
            lines = context.head.lines(file.new_file)
            if any(commented.match(lines[n - 1]) for n in context.change.added_lines(file)):
                return "The call is only commented out, so it may come back."
    if not helper.is_public:
        return None
    if helper.owner and (unused.tests or list(map(type, helper.statements)) == [ast.Return]):
        return "It may be wanted as a way to look into the object."
    is_installed = not (is_example(helper.path) or _SCRIPTS.match(helper.path))
    if is_installed and context.head.derive(_is_released):
        return "The repository publishes a package, so other projects may use this public name."
    return None


def _is_released(head: Snapshot) -> bool:
    return bool(search(head, _RELEASING, _RELEASE_FILES).paths)


def _evidence(context: Context, unused: Unused, uses: list[LostUse]) -> Iterator[Step]:
    helper = unused.helper
    calls = [use for use in uses if use.mention.kind != "import"] or uses
    for path, line in list(dict.fromkeys((use.path, use.mention.line) for use in calls))[:3]:
        user = innermost(helpers_in(context.base, path), path, line)
        who = code(user.qualified_name if user else path)
        text = f"{who} used it at the base. This change removes that use."
        yield step(text, context.base, path, line)
    state = "stays" if uses else "is new"
    but = " outside tests" * bool(unused.tests)
    live = " live" * (len(unused.ring) > 1)
    yield step(
        f"The definition {state}, and no{live} code, string, config or script{but} uses "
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
    return next((each.name for each in holders if isinstance(each.node, Function)), None)


def _deletion(unused: Unused, *, was_used: bool) -> Action:
    everything = [unused, *unused.companions]
    text = "Delete " + listing([code(each.helper.qualified_name) for each in everything])
    tests = _by_file([spot for each in everything for spot in each.tests])
    imports = _by_file([spot for each in everything for spot in each.imports])
    if tests:
        text += f", with the tests and their imports in {listing([code(path) for path in tests])}"
    if leftovers := [code(path) for path in imports if path not in tests]:
        text += f", and the import in {listing(leftovers)}"
    text += (
        ". If the use went by accident, restore it." if was_used else ", or add the missing use."
    )
    edits = [_removal(each.helper) for each in everything]
    is_whole = all(edits) and not (tests or imports)
    return Action(text=text, edits=tuple(filter(None, edits)), whole=is_whole)


def _removal(helper: Helper) -> Edit | None:
    module = helper.module
    parent = module.parent(helper.node)
    if parent is not module.tree and len(getattr(parent, "body", ())) < 2:
        return None  # an empty block would not parse
    if not module.fills_its_lines(helper.node):
        return None
    lines, first, last = module.lines, helper.first_line, helper.last_line
    # The blank lines above a constant also set off those that follow it.
    while first > 1 and not lines[first - 2].strip() and not helper.is_constant:
        first -= 1
    old = "\n".join(lines[first - 1 : last]) + "\n" * (last < len(lines))
    return Edit(path=helper.path, line=first, old=old, new="")


def _by_file(spots: list[Spot]) -> dict[str, list[int]]:
    files: dict[str, list[int]] = {}
    for path, line in sorted(spots):
        files.setdefault(path, []).append(line)
    return files
