"""The edit that starts a path from `__file__`, and a place where the repository already does."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import libcst as cst

from reviewbot.checks.path_anchoring.entries import Reads, relative_reads
from reviewbot.checks.path_anchoring.misses import Miss
from reviewbot.checks.path_anchoring.reads import Read
from reviewbot.checks.path_anchoring.values import CWD
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.locations import folders_above, may_exist, resolve
from reviewbot.lang.python.bindings import Binding, bindings_of, imports, module_bindings, spelling
from reviewbot.lang.python.import_edits import Style, read_style, with_import
from reviewbot.lang.python.module import Module, called_name, last_name, string_value
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.repo.edits import edits_between
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_TAKE_PATH = re.compile(
    r"open|os\.(listdir|scandir|path\.(join|exists|isfile|isdir))|pathlib\.Path"
)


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


def anchoring_action(head: Snapshot, misses: Sequence[Miss]) -> Action:
    """For misses of one file."""
    path, home = misses[0].path, misses[0].homes[0]
    reads, style = relative_reads(head, path), read_style(head, path)
    module, starts = reads.module, {miss.read.start.node: miss.read for miss in misses}
    advice = f"Build the path from the test file, starting at {code('Path(__file__).resolve()')}."
    path_class, new_import = _path_class(module, list(starts))
    if not (path_class and all(_can_anchor(module, read) for read in starts.values())):
        return Action(text=advice)
    levels = list(folders_above(path)).index(home)
    base = f"{path_class}(__file__).resolve()." + (f"parents[{levels}]" if levels else "parent")
    try:
        replacements = {node: _anchored(module, read, base) for node, read in starts.items()}
        tree = cst.parse_module(_replaced(module, replacements, style))
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return Action(text=advice)
    text = "Build the path from the test file, so that it holds from any directory."
    if new_import:
        tree = with_import(tree, new_import, style)
        text += f" Take the import too: without it, the edit raises {code('NameError')}."
    is_safe = all(miss.homes == [home] for miss in misses) and _keeps_meaning(head, reads, misses)
    return Action(text=text, edits=edits_between(path, module.source, tree.code), safe=is_safe)


def _path_class(module: Module, sites: Sequence[ast.expr]) -> tuple[str | None, str | None]:
    """How to write `Path` at these places, and the import that this needs."""

    def is_ready(binding: Binding, site: ast.expr) -> bool:
        is_around = module.parent(binding.statement) in set(module.ancestors(site))
        return is_around and binding.statement.lineno < site.lineno

    for wanted, rest in (("pathlib.Path", ""), ("pathlib", ".Path")):
        for name in (name for name, imported in imports(module) if str(imported) == wanted):
            seen = [(each, site) for site in sites for each in bindings_of(module, site, name)]
            if all(bindings_of(module, site, name) for site in sites) and all(
                str(each.imported) == wanted and is_ready(each, site) for each, site in seen
            ):
                return name + rest, None
    has_star = "*" in module_bindings(module)  # it may bring a `Path` of its own
    if not has_star and not any(bindings_of(module, site, "Path") for site in sites):
        return "Path", "from pathlib import Path"
    if not any(bindings_of(module, site, "pathlib") for site in sites):
        return "pathlib.Path", "import pathlib"
    return None, None


def _can_anchor(module: Module, read: Read) -> bool:
    is_absolute = read.start.text.startswith(f"{CWD}/")  # by now, so a join would change nothing
    is_quoted = any(isinstance(each, ast.JoinedStr) for each in module.ancestors(read.start.node))
    return not (is_absolute or is_quoted)


def _anchored(module: Module, read: Read, base: str) -> str:
    """The code in place of the path's start. A `str` stays one unless a `Path` is known to do."""
    start = read.start
    node, parent = start.node, module.parent(start.node)
    if start.is_path and isinstance(node, ast.Call) and len(node.args) == 1:
        node = node.args[0]  # the anchor takes the place of `Path(...)`
    written = module.segment(node)
    is_split = "\n" in written and not isinstance(node, ast.Call)
    if is_split or isinstance(node, ast.BinOp | ast.IfExp):
        written = f"({written})"
    new = base if start.text in (CWD, ".") else f"{base} / {written}"
    if not (start.is_path or _takes_path(module, read)):
        if not start.text.endswith("/"):
            return f"str({new})"
        new = f'str({new}) + "/"'  # `Path` would drop the slash, which a later `+` needs
    is_operand = isinstance(parent, ast.BinOp) and (parent.right is start.node or not start.is_path)
    is_receiver = isinstance(parent, ast.Attribute | ast.Subscript)
    return f"({new})" if new != base and (is_operand or is_receiver) else new


def _takes_path(module: Module, read: Read) -> bool:
    """Whether the call that is handed the path's start is known to accept a `Path`."""
    call = module.parent(read.start.node)
    if not isinstance(call, ast.Call) or call.args[:1] != [read.start.node]:
        return False
    if _TAKE_PATH.fullmatch(spelling(module, call.func)):
        return True
    callee = next((hop.callee for hop in read.hops if hop.call is call), None)
    parameters = [] if callee is None else [*callee.args.posonlyargs, *callee.args.args]
    first = next((each for each in parameters if each.arg not in ("self", "cls")), None)
    return bool(first and first.annotation and re.search(r"\bPath", ast.unparse(first.annotation)))


def _replaced(module: Module, replacements: dict[ast.expr, str], style: Style) -> str:
    """Where a line grows too long, a call's arguments get their own, as a formatter would do."""
    indent = cst.parse_module(module.source).default_indent
    splices = set()
    for node, new in replacements.items():
        start, end = _span(module, node)
        splices.add((start, end, new))
        line = module.lines[node.lineno - 1]
        if len(line) + len(new) - (end - start) > style.line_length:
            margin = "\n" + line.removesuffix(line.lstrip())
            for call in list(_calls_around(module, node))[-1:]:
                opening = module.source.index("(", _span(module, call.func)[1]) + 1
                closing = _span(module, call)[1] - 1
                splices |= {(opening, opening, margin + indent), (closing, closing, margin)}
    source = module.source
    for start, end, new in sorted(splices, reverse=True):
        source = source[:start] + new + source[end:]
    return source


def _calls_around(module: Module, node: ast.expr) -> Iterator[ast.Call]:
    """Those on the node's own line that have it in an argument, innermost first."""
    for child, parent in pairwise([node, *module.ancestors(node)]):
        if isinstance(parent, ast.Call) and child is not parent.func:
            if parent.lineno != parent.end_lineno:
                return
            yield parent


def _span(module: Module, node: ast.expr) -> tuple[int, int]:
    """In characters from the start of the file."""
    start = sum(len(line) + 1 for line in module.lines[: node.lineno - 1])
    start += module.column(node.lineno, node.col_offset)
    return start, start + len(module.segment(node))


def _keeps_meaning(head: Snapshot, reads: Reads, misses: Sequence[Miss]) -> bool:
    """Whether nothing else depends on the path's staying as it is written."""
    module, nodes = reads.module, {miss.read.start.node for miss in misses}
    sharing = (read for read in chain(*reads.by_entry.values()) if read.start.node in nodes)
    home = misses[0].homes[0]
    if nodes & reads.mixed or not all(may_exist(head, resolve(home, r.relative)) for r in sharing):
        return False
    names = {last_name(n) for node in nodes for n in [node, *_targets(module, node)]} - {""}
    prefix = misses[0].read.relative.partition("/")[0] + "/"
    calls = {hop.call for miss in misses for hop in miss.read.hops}
    checks = [c for c in module.nodes(ast.Call) if re.match("assert|startswith", called_name(c))]
    pending = [n for c in (*module.nodes(ast.Compare), *checks) for n in ast.iter_child_nodes(c)]
    for node in pending:  # which grows
        if node not in calls:
            is_named = isinstance(node, ast.Name | ast.Attribute) and last_name(node) in names
            if is_named or (string_value(node) or "").startswith(prefix):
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
