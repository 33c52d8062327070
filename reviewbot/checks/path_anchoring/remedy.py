"""The edit that anchors a path, and a place where the repository already does so."""

import ast
import posixpath
import re
from collections.abc import Sequence
from itertools import chain

from reviewbot.checks.path_anchoring.anchoring import anchor
from reviewbot.checks.path_anchoring.file_reads.collect import relative_reads
from reviewbot.checks.path_anchoring.find import Miss
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.locations import fixed_part, folders_above, may_exist, resolve
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.import_edits import read_style
from reviewbot.lang.python.module import Module, last_name, string_value
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.repo.edits import edits_between
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_TAKE_PATH = re.compile(
    r"open|os\.(listdir|scandir|path\.(join|exists|isfile|isdir))|pathlib\.Path"
)


def anchoring_action(head: Snapshot, misses: Sequence[Miss]) -> Action:
    """For misses of one file."""
    path, home = misses[0].path, misses[0].homes[0]
    module = relative_reads(head, path).module
    origins = {miss.origin.node: (miss.origin, _takes_path(module, miss)) for miss in misses}
    levels = list(folders_above(path)).index(home)
    rewrite = anchor(module, list(origins.values()), levels, read_style(head, path))
    text = f"Build the path from the test file, starting at {code('Path(__file__).resolve()')}."
    if rewrite is None:
        return Action(text=text)
    text = "Build the path from the test file, so that it holds from any directory."
    if rewrite.added_import:
        text += f" Take the import too: without it, the edit raises {code('NameError')}."
    is_safe = all(miss.homes == [home] for miss in misses) and _keeps_meaning(head, module, misses)
    return Action(text=text, edits=edits_between(path, module.source, rewrite.source), safe=is_safe)


def precedent(head: Snapshot, relative: str, failing: str) -> tuple[str, int] | None:
    """A line of another test that starts from `__file__`, just above the same first component."""
    first = relative.partition("/")[0]
    terms = [f'"{first}"', f'"{first}/']
    hits = search(head, ["__file__", *terms], ["*test*.py"], words=False)
    found = [
        (path, line)
        for path, lines in hits.of("__file__").items()
        if path != failing and is_test_code(path)
        for line in lines
        if any(0 <= other - line <= 1 for term in terms for other in hits.of(term).get(path, ()))
    ]
    return max(found, key=lambda each: len(posixpath.commonpath([each[0], failing])), default=None)


def _takes_path(module: Module, miss: Miss) -> bool:
    """Whether the call that is handed the origin is known to accept a `Path`."""
    call = module.parent(miss.origin.node)
    if not isinstance(call, ast.Call) or call.args[:1] != [miss.origin.node]:
        return False
    if _TAKE_PATH.fullmatch(spelling(module, call.func)):
        return True
    callee = next((hop.callee for hop in miss.read.hops if hop.call is call), None)
    parameters = [] if callee is None else [*callee.args.posonlyargs, *callee.args.args]
    first = next((each for each in parameters if each.arg not in ("self", "cls")), None)
    return bool(first and first.annotation and re.search(r"\bPath", ast.unparse(first.annotation)))


def _keeps_meaning(head: Snapshot, module: Module, misses: Sequence[Miss]) -> bool:
    """Whether nothing else depends on the path's staying as it is written."""
    path, home = misses[0].path, misses[0].homes[0]
    nodes, reads = {miss.origin.node for miss in misses}, relative_reads(head, path)
    if not reads.mixed.isdisjoint(nodes):
        return False
    missing = {miss.read for miss in misses}
    for read in chain.from_iterable(reads.by_entry.values()):
        is_affected = read.value.origin and read.value.origin.node in nodes and read not in missing
        if is_affected and not may_exist(
            head, resolve(home, fixed_part(read.value.relative or ""))
        ):
            return False
    names = {last_name(n) for node in nodes for n in [node, *_targets(module, node)]} - {""}
    first = misses[0].relative.partition("/")[0]
    calls = {hop.call for miss in misses for hop in miss.read.hops}
    checks: list[ast.AST] = [*module.nodes(ast.Compare)]
    checks += [
        c for c in module.nodes(ast.Call) if re.match("assert|startswith", last_name(c.func))
    ]
    for check in checks:
        pending = list(ast.iter_child_nodes(check))
        while pending:
            node = pending.pop()
            if node in calls:
                continue
            is_named = isinstance(node, ast.Name | ast.Attribute) and last_name(node) in names
            if is_named or (string_value(node) or "").startswith(f"{first}/"):
                return False
            pending += ast.iter_child_nodes(node)
    # A named path may also be meant for a test that works in a directory of its own.
    return not (names and "chdir" in module.source)


def _targets(module: Module, node: ast.expr) -> list[ast.expr]:
    """The names that hold the path, where a statement does no more than build it."""
    parent = module.parent(node)
    while isinstance(parent, ast.BinOp):
        parent = module.parent(parent)
    if isinstance(parent, ast.AnnAssign):
        return [parent.target]
    return parent.targets if isinstance(parent, ast.Assign) else []
