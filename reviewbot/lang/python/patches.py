"""Code that gives a module or a class an attribute from outside. It searches the tree."""

import ast
import posixpath
import re
from collections.abc import Iterator

from reviewbot.lang.layout import is_conftest, is_test_code
from reviewbot.lang.locations import is_within
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import Module, called_name, string_value
from reviewbot.lang.python.resolver import stem_of
from reviewbot.lang.python.signatures import Signature
from reviewbot.lang.python.sources import find_word
from reviewbot.lang.python.tree import Tree


def is_replaced(tree: Tree, caller: str, found: Signature) -> bool:
    """Whether something else may be put in the place of a call's target."""
    cls, _, name = found.label.rpartition(".")
    holders = [(cls, name)] if cls else [(stem_of(found.target.path), name), (name, "__init__")]
    return any(is_assigned(tree, caller, *each) for each in holders)


def is_assigned(tree: Tree, importer: str, owner: str, name: str) -> bool:
    """Whether code that may run before the importer sets `owner.name` from outside."""
    may_set = re.compile(rf"""\.{name}\s*=[^=]|["'.]{name}["']""")
    return any(
        _sets(tree.module(path), owner, name)
        for path in run_before(tree, importer, name)
        if owner in (text := tree.text(path)) and may_set.search(text)
    )


def _sets(module: Module, owner: str, name: str) -> bool:
    def is_owner(node: ast.expr) -> bool:
        return spelling(module, node).rpartition(".")[2] == owner

    for node in module.nodes(ast.Attribute):
        if node.attr == name and isinstance(node.ctx, ast.Store) and is_owner(node.value):
            return True
    for call in module.nodes(ast.Call):
        # A mock needs the attribute to exist, unless it is told otherwise.
        creates = any(each.arg in ("create", "raising") for each in call.keywords)
        if call.args and (
            creates or (isinstance(call.func, ast.Name) and called_name(call) == "setattr")
        ):
            first, *rest = call.args
            if (string_value(first) or "").endswith(f"{owner}.{name}"):
                return True
            if rest and string_value(rest[0]) == name and is_owner(first):
                return True
    return False


def run_before(tree: Tree, importer: str, term: str) -> Iterator[str]:
    """The files that mention a term and may run before the importer. Other tests do not."""
    for path in find_word(tree.snapshot, term).paths:
        is_above = is_conftest(path) and is_within(importer, posixpath.dirname(path))
        if path == importer or is_above or not is_test_code(path):
            yield path
