"""Whether a mention of a name means one helper, or another thing of that name.

Each answer is True, False, or None where the code does not say.
"""

import ast
from collections.abc import Iterable

from reviewbot.checks.dead_helper.helpers import Helper
from reviewbot.lang.python.bindings import (
    Reference,
    assigned_value,
    class_bindings,
    imports,
    origin,
    visible,
)
from reviewbot.lang.python.classes import class_nodes, class_value, linearize, receiver
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.instances import class_named, instance_of
from reviewbot.lang.python.mentions import Mention
from reviewbot.lang.python.module import Function, read_module
from reviewbot.lang.python.resolver import Answer, Source, Value, resolver_of
from reviewbot.lang.python.skim import definition_line
from reviewbot.repo.snapshot import Snapshot


def means(snapshot: Snapshot, helper: Helper, path: str, mention: Mention) -> bool | None:
    scope = helper.scope
    if not isinstance(scope, ast.Module):
        assert isinstance(scope, ast.stmt)
        is_inside = path == helper.path and scope.lineno <= mention.line <= (scope.end_lineno or 0)
        if isinstance(scope, Function) or mention.kind not in ("attribute", "string"):
            return is_inside
    if mention.kind == "string":
        return None
    source = Source(path, read_module(snapshot, path))
    if mention.kind != "attribute":
        return _bare_name(snapshot, helper, source, mention.line)
    judge = _method if helper.owner else _global
    nodes = attributes_at(source, helper.name, mention.line)
    return _any(judge(snapshot, helper, source, node) for node in nodes)


def attributes_at(source: Source, name: str, line: int) -> list[ast.Attribute]:
    nodes = source.module.nodes(ast.Attribute)
    return [node for node in nodes if node.attr == name and node.end_lineno == line]


def module_names(snapshot: Snapshot) -> set[str]:
    """Each word that could name a module or a package of the repository."""
    return {part for path in snapshot.files(".py") for part in path[:-3].split("/")}


def is_made_outside(snapshot: Snapshot, source: Source, node: ast.expr) -> bool:
    """Whether another package's call gave the object, which is then seldom one of ours."""
    value = assigned_value(source.module, node)
    top = (origin(source.module, value.func) or "") if isinstance(value, ast.Call) else ""
    return "." in top and top.partition(".")[0] not in snapshot.derive(module_names)


def _any(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False


def _bare_name(snapshot: Snapshot, helper: Helper, source: Source, line: int) -> bool | None:
    module, name = source.module, helper.name
    references = [each for _, each in imports(module) if each.names[-1:] == (name,)]
    if source.path == helper.path:
        nodes = [n for n in module.nodes(ast.Name) if n.id == name and n.lineno == line]
        return bool(references) or not all(visible(module, node, name) for node in nodes)
    # In another file, it is that file's own unless the file imports it.
    answers = [_imported(snapshot, helper, source.path, each) for each in references]
    return _any([*answers, None] if "*" in dict(imports(module)) else answers)


def _imported(snapshot: Snapshot, helper: Helper, path: str, reference: Reference) -> bool | None:
    if not reference.level and reference.module[0] not in snapshot.derive(module_names):
        return False
    return _is_helper(snapshot, helper, resolver_of(snapshot).lookup(path, reference))


def _is_helper(snapshot: Snapshot, helper: Helper, found: Answer) -> bool | None:
    if not isinstance(found, Value):
        return None
    if found.path == helper.path:
        return True
    # The resolver also stops at an import that it cannot follow.
    is_home = found.node or definition_line(snapshot.text(found.path), helper.name)
    return False if is_home else None


def _global(snapshot: Snapshot, helper: Helper, source: Source, node: ast.Attribute) -> bool | None:
    if receiver(source.module, node.value, is_called=False) or _is_foreign(snapshot, source, node):
        return False
    return _is_helper(snapshot, helper, resolver_of(snapshot).evaluate(*source, node))


def _method(snapshot: Snapshot, helper: Helper, source: Source, node: ast.Attribute) -> bool | None:
    assert helper.owner
    resolver, own = resolver_of(snapshot), class_value(helper.path, helper.owner)
    if _is_foreign(snapshot, source, node):
        return False
    if isinstance(resolver.evaluate(*source, node.value), Location):
        return False
    instance = instance_of(resolver, source, node.value)
    if not (cls := instance.cls if instance else class_named(resolver, source, node.value)):
        return None
    if cls == own or own in (order := linearize(resolver, cls)):
        return True
    # An annotation rules out no other class with the same methods.
    is_self = receiver(source.module, node.value, is_called=False)
    if cls in linearize(resolver, own) or (instance and not (instance.is_exact or is_self)):
        return None
    has_its_own = any(helper.name in class_bindings(each) for each in class_nodes(order))
    return False if has_its_own else None


def _is_foreign(snapshot: Snapshot, source: Source, node: ast.Attribute) -> bool:
    """As `np.load` and `Template.from_text` are. A longer chain may end in one of our objects."""
    if not isinstance(node.value, ast.Name):
        return False
    top = (origin(source.module, node) or "").partition(".")[0]
    is_imported = node.value.id in dict(imports(source.module))
    return is_imported and top != "" and top not in snapshot.derive(module_names)
