"""What a file needs of other code: the modules, names and keywords that it writes."""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from reviewbot.lang.python.bindings import (
    Binding,
    Reference,
    bindings_of,
    effective,
    imports,
    spelling,
)
from reviewbot.lang.python.module import (
    Module,
    called_name,
    dotted_name,
    last_name,
    per_module,
    string_value,
)

_LOADERS = ("importlib.import_module", "pytest.importorskip")
_PATCHERS = re.compile(r"(.*mock\w*)\.patch(\.object)?|(\w*monkeypatch|mp?)\.(set|del)attr")
REPLACE = "dataclasses.replace"


class Use(NamedTuple):
    kind: Literal["import", "loader", "attribute", "keyword", "patch"]
    node: ast.alias | ast.Call | ast.Attribute | ast.keyword | ast.Constant
    # The statement, the callee, the call of `replace`, the patched object, or the node itself.
    context: ast.Import | ast.ImportFrom | ast.expr
    # The dotted name with its first part replaced by what the file imports under that name.
    # For a keyword, that of the callee.
    spelling: str
    keyword: str = ""

    @property
    def identity(self) -> tuple[str, str]:
        return self.spelling, self.keyword


def uses(module: Module, is_wanted: Callable[[ast.expr], bool] = lambda _: True) -> Iterator[Use]:
    """Those that may concern first-party code. `is_wanted` is asked of attributes and calls."""
    for statement in module.import_statements():
        for alias in statement.names:
            if not _is_standard(reference := Reference.of(statement, alias)):
                yield Use("import", alias, statement, str(reference))
    imported = {name for name, reference in imports(module) if not _is_standard(reference)}
    for node in module.nodes(ast.Attribute):
        is_imported = isinstance(node.value, ast.Name) and node.value.id in imported
        if is_imported and (chain := _longest_read(module, node)) and is_wanted(chain):
            yield Use("attribute", chain, chain, spelling(module, chain))
    for call in module.nodes(ast.Call):
        name = last_name(call.func)
        if name in ("import_module", "importorskip") and spelling(module, call.func) in _LOADERS:
            target = string_value(call.args[0]) if call.args else None
            if target and all(map(str.isidentifier, target.split("."))):
                yield Use("loader", call, call, target)
        if name in ("patch", "object", "setattr", "delattr") and is_wanted(call):
            yield from _patched(module, call, imported)
        if call.keywords and is_wanted(call):
            relay = call.args and spelling(module, call.func)
            callee = call.args[0] if relay == "functools.partial" else call.func
            spelled = spelling(module, callee) or f"super().{called_name(callee)}"
            if relay == REPLACE:
                callee, spelled = call, f"{REPLACE}({ast.unparse(call.args[0])})"
            for keyword in call.keywords:
                if keyword.arg:
                    yield Use("keyword", keyword, callee, spelled, keyword.arg)


def _patched(module: Module, call: ast.Call, imported: set[str]) -> Iterator[Use]:
    """What a mock replaces. That has to exist, unless the mock is told otherwise."""
    if not _PATCHERS.fullmatch(spelling(module, call.func)) or len(call.args) > 3:
        return
    if any(each.arg in ("create", "raising", None) for each in call.keywords):
        return
    match call.args:
        case [ast.Constant(str(target)) as text, *_] if "." in target:
            use = Use("patch", text, text, target)
        case [holder, ast.Constant(str(name)) as text, *_] if first_name(holder) in imported:
            use = Use("patch", text, holder, f"{spelling(module, holder)}.{name}")
        case _:
            return
    parts = use.spelling.lstrip(".").split(".")
    # A mock adds a builtin to any module.
    is_standard = parts[0] in sys.stdlib_module_names or hasattr(builtins, parts[-1])
    if all(map(str.isidentifier, parts)) and not is_standard:
        yield use


def first_name(node: ast.AST) -> str | None:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def uses_naming(module: Module, word: str) -> list[Use]:
    return _by_word(module).get(word, [])


def same_uses(module: Module, identity: tuple[str, str]) -> list[Use]:
    word = identity[1] or identity[0].rpartition(".")[2]
    return [use for use in uses_naming(module, word) if use.identity == identity]


@per_module
def _by_word(module: Module) -> dict[str, list[Use]]:
    found: dict[str, list[Use]] = {}
    for use in uses(module):
        for word in {use.keyword, *use.spelling.split(".")}:
            found.setdefault(word, []).append(use)
    return found


def reference_of(module: Module, use: Use) -> Reference | None:
    """None for a keyword, and for an attribute of something that is not surely an import."""
    if isinstance(use.node, ast.alias) and isinstance(use.context, ast.Import | ast.ImportFrom):
        return Reference.of(use.context, use.node)
    if use.kind == "loader":
        return Reference(0, tuple(use.spelling.split(".")))
    if isinstance(use.context, ast.Constant):
        top, *names = use.spelling.split(".")
        return Reference(0, (top,), tuple(names)) if top else None
    binding = import_behind(module, use) if use.kind != "keyword" else None
    if not (binding and (start := binding.imported) and isinstance(use.context, ast.expr)):
        return None
    attributes = (dotted_name(use.context) or "").split(".")[1:]
    return start._replace(
        names=(*start.names, *attributes, *filter(None, [string_value(use.node)]))
    )


def import_behind(module: Module, use: Use) -> Binding | None:
    """The import that binds the first name of an attribute or a callee."""
    if not (isinstance(use.context, ast.expr) and (dotted := dotted_name(use.context))):
        return None
    binding = effective(bindings_of(module, use.context, dotted.partition(".")[0]))
    return binding if binding and binding.imported else None


def _longest_read(module: Module, node: ast.Attribute) -> ast.Attribute | None:
    while isinstance(parent := module.parent(node), ast.Attribute):
        node = parent
    if isinstance(node.ctx, ast.Load):
        return node
    return node.value if isinstance(node.value, ast.Attribute) else None


def _is_standard(reference: Reference) -> bool:
    return not reference.level and reference.module[0] in sys.stdlib_module_names
