"""The paths that Python spells in a string, or joins from several."""

import ast
import posixpath
from collections.abc import Iterator

from reviewbot.checks.missing_path.mention import Mention, unplaced
from reviewbot.checks.missing_path.spelling import SOURCES, tokens
from reviewbot.lang.python.module import Module, called_name, dotted_name, read_module, string_value
from reviewbot.lang.python.path_values import UNKNOWN, Paths
from reviewbot.lang.python.tree import Tree
from reviewbot.lang.shell.state import ROOT, in_repository
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot


def python_mentions(snapshot: Snapshot, path: str) -> Iterator[Mention]:
    module = read_module(snapshot, path)
    joins: dict[ast.expr, ast.Constant] = {}
    for node in module.nodes(ast.Constant):
        if not (text := string_value(node)) or isinstance(module.parent(node), ast.Expr):
            continue
        if (whole := _outermost_join(module, node)) is not node:
            joins[whole] = node
            continue
        numbers = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        for token in (
            tokens(text) if "/" in text or (" " not in text and text.endswith(SOURCES)) else ()
        ):
            line = next((n for n in numbers[:200] if token in module.lines[n - 1]), node.lineno)
            yield unplaced(snapshot, Site(path, line), token, "names")
    parameters = {each.arg for each in module.nodes(ast.arg)} if joins else set()
    for whole, last in joins.items():
        values = Paths(Tree(snapshot), path, root=f"{ROOT}/").of(whole)
        if any(char in each for each in values for char in "*?["):  # a pattern
            continue
        names = {each.id for each in ast.walk(whole) if isinstance(each, ast.Name)}
        places = [in_repository(posixpath.normpath(each)) for each in values if UNKNOWN not in each]
        site, inside = Site(path, last.lineno), tuple(filter(None, places))
        if len(inside) == len(values) and names.isdisjoint(parameters):
            yield Mention(site, inside[0], inside, "points at", "fixed")
        elif len(values) == 1 and not any("tmp" in name or "temp" in name for name in names):
            written = values[0].rpartition(UNKNOWN)[2]
            if not written.startswith(ROOT) and "/" in written.strip("/"):
                yield unplaced(snapshot, site, written, "names")


def is_in_a_message(snapshot: Snapshot, mention: Mention) -> bool:
    """Whether it is a word of a sentence, or is looked for in a text."""
    path, line = mention.site
    if mention.use != "names" or not path.endswith(".py"):
        return False
    module = read_module(snapshot, path)
    for node in module.nodes(ast.Constant):
        text = string_value(node) or ""
        if mention.written in text and node.lineno <= line <= (node.end_lineno or 0):
            match module.parent(node):
                case ast.Compare(left, [ast.In() | ast.NotIn()]) if left is node:
                    return True
            return " " in text
    return False


def _outermost_join(module: Module, node: ast.expr) -> ast.expr:
    for parent in module.ancestors(node):
        match parent:
            case ast.BinOp(_, ast.Div()):
                node = parent
            case ast.Call(function, [_, _, *_]) if (dotted_name(function) or "").endswith(
                "path.join"
            ):
                node = parent
            case ast.Call() if called_name(parent) == "joinpath":
                node = parent
            case _:
                break
    return node
