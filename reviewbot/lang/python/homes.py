"""Where a dotted name is defined or assigned, with the statements that do so."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from reviewbot.lang.python.bindings import Binding, bindings_of, module_bindings, visible
from reviewbot.lang.python.module import Definition, read_module
from reviewbot.lang.python.resolver import Source, Value, resolver_of
from reviewbot.repo.snapshot import Snapshot


class Home(NamedTuple):
    source: Source
    name: str
    bindings: list[Binding]

    @property
    def definition(self) -> Definition | None:
        """The last function or class among the bindings."""
        nodes = (each.node for each in reversed(self.bindings))
        return next((node for node in nodes if isinstance(node, Definition)), None)


def locate(snapshot: Snapshot, source: Source, node: ast.expr, about: str = "") -> Home | None:
    """The home of a dotted name, if the repository holds it. A function's variable has none."""
    module = source.module
    if isinstance(node, ast.Name) and (
        home := _home(source, node.id, bindings_of(module, node, node.id))
    ):
        return home if home.definition or visible(module, node, node.id) is None else None
    value = resolver_of(snapshot, about).evaluate(source.path, module, node)
    if not isinstance(value, Value):
        return None
    # Not the value's own node, which may belong to a parse that was dropped since.
    module = read_module(snapshot, value.path)
    bindings = module_bindings(module).get(value.name, ())
    return _home(Source(value.path, module), value.name, bindings)


def _home(source: Source, name: str, bindings: Iterable[Binding]) -> Home | None:
    own = [each for each in bindings if not each.imported]
    return Home(source, name, own) if own else None
