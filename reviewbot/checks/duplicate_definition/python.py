"""Repeated fields, methods, functions, classes and dict keys."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from reviewbot.checks.duplicate_definition.repeat import Copy, Kind, Repeat
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import Definition, Function, Module, dotted_name, uncalled
from reviewbot.lang.python.pragmas import REDEFINED, line_allows

# These hand the definition to nobody, so a second one of the same name really does replace it.
_PLAIN = re.compile(
    r"(static|class|abstract\w*)method|(cached_)?property|dataclass|override|final|wraps"
    r"|(lru_)?cache|(async)?contextmanager|no_grad|inference_mode|remote|jit|compile|fixture"
    r"|skip\w*|patch|object|dict|(field_|model_|root_)?validator"
)
_CONTINUES = re.compile(r"overload|dispatch|multimethod|\.(setter|getter|deleter|register)\b")


def python_repeats(module: Module) -> Iterator[Repeat]:
    owners: list[ast.Module | ast.ClassDef] = [module.tree, *module.nodes(ast.ClassDef)]
    for owner in owners:
        for block in _blocks(owner.body):
            yield from _in_block(module, owner, block)
    for mapping in module.nodes(ast.Dict):
        if len(mapping.keys) > 1:
            yield from _in_dict(module, mapping)


def _copy(module: Module, node: ast.stmt) -> Copy:
    decorators = node.decorator_list if isinstance(node, Definition) else []
    end = node.end_lineno or node.lineno
    return Copy(node.lineno, end, ast.dump(node), module.fills_its_lines(node) and not decorators)


def _blocks(body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """The body and each branch in it, since only what runs together can clash."""
    yield body
    for statement in body:
        if isinstance(statement, ast.If | ast.Try | ast.With):
            for field in ("body", "orelse", "finalbody"):
                yield from _blocks(getattr(statement, field, []))


def _in_block(
    module: Module, owner: ast.Module | ast.ClassDef, block: list[ast.stmt]
) -> Iterator[Repeat]:
    in_class = isinstance(owner, ast.ClassDef)
    by_name = defaultdict(list)
    for index, statement in enumerate(block):
        if isinstance(statement, Definition):
            by_name[statement.name].append(index)
        elif in_class and (name := _field_name(statement)):
            by_name[name].append(index)
    for name, indexes in by_name.items():
        clashing = sorted(
            {
                index
                for first, second in pairwise(indexes)
                if name != "_" and _replaces(module, name, block[first : second + 1], in_class)
                for index in (first, second)
            }
        )
        if clashing:
            last = block[clashing[-1]]
            kind: Kind = "class" if isinstance(last, ast.ClassDef) else "field"
            if isinstance(last, Function):
                kind = "method" if in_class else "function"
            copies = [_copy(module, block[index]) for index in clashing]
            is_leftover = not in_class and _is_superseded(
                module, name, [block[i] for i in clashing]
            )
            yield Repeat(kind, module.qualified_name(owner), name, copies, is_leftover)


def _is_superseded(module: Module, name: str, copies: Sequence[ast.stmt]) -> bool:
    """A class and a function, of which only code below the last makes use."""
    uses = [each.lineno for each in module.nodes(ast.Name) if each.id == name]
    is_mixed = len({isinstance(each, ast.ClassDef) for each in copies}) > 1
    return is_mixed and min(uses, default=0) > copies[-1].lineno


def _field_name(statement: ast.stmt) -> str | None:
    target: ast.expr | None = statement.target if isinstance(statement, ast.AnnAssign) else None
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        target = statement.targets[0]
    return target.id if isinstance(target, ast.Name) else None


def _replaces(module: Module, name: str, run: Sequence[ast.stmt], in_class: bool) -> bool:
    """Whether the last statement of the run makes the first one pointless."""
    first, second = run[0], run[-1]
    if any(line_allows(module.lines[each.lineno - 1], REDEFINED) for each in (first, second)):
        return False
    if isinstance(first, Definition) and isinstance(second, Definition):
        if not _decorators_clash(module, first, second, in_class):
            return False
    elif isinstance(first, Definition) or isinstance(second, Definition):
        return False  # a dataclass field with a property of its name is an idiom
    elif type(first) is not type(second) and None in (_value(first), _value(second)):
        return False  # one declares the type and the other gives the value
    used = {each for statement in run[1:] for each in _names_used_at_once(statement)}
    if name in used:
        return False
    # A script may call the first version through another of its functions.
    return in_class or not any(
        isinstance(each, Definition)
        and each.name in used
        and each.lineno < second.lineno
        and _is_called(each.name, run[1:-1])
        for each in module.tree.body
    )


def _value(statement: ast.stmt) -> ast.AST | None:
    return getattr(statement, "value", None)


def _is_called(name: str, statements: Sequence[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Call) and dotted_name(node.func) == name
        for statement in statements
        if not isinstance(statement, Definition)
        for node in ast.walk(statement)
    )


def _decorators_clash(
    module: Module, first: Definition, second: Definition, in_class: bool
) -> bool:
    def names(node: Definition) -> list[str]:
        return [spelling(module, uncalled(each), at=node) for each in node.decorator_list]

    def header(node: Definition) -> list[str]:
        arguments = [node.args] if isinstance(node, Function) else []
        return [ast.dump(each) for each in (*node.decorator_list, *arguments)]

    if any(map(_CONTINUES.search, [*names(first), *names(second)])):
        return False
    if all(
        "pytest.mark." in each
        or (_PLAIN.fullmatch(each.rpartition(".")[2]) and not _is_route(each))
        for each in names(first)
    ):
        return True
    # An unknown decorator may register each version, but hardly two that it cannot tell apart.
    return header(first) == header(second) and (in_class or ast.dump(first) == ast.dump(second))


def _is_route(decorator: str) -> bool:
    return decorator.endswith(".patch") and "mock" not in decorator


def _names_used_at_once(node: ast.AST) -> Iterator[str]:
    """The names that running a statement reads or deletes. A function's body waits for a call."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            yield node.target.id
        waiting = node.body if isinstance(node, Function) else ()
        pending += (child for child in ast.iter_child_nodes(node) if child not in waiting)


def _in_dict(module: Module, mapping: ast.Dict) -> Iterator[Repeat]:
    by_key = defaultdict(list)
    for key, value in zip(mapping.keys, mapping.values, strict=True):
        if key is not None and (identity := _key_identity(key)) is not None:
            by_key[identity].append((key, value))
    for pairs in by_key.values():
        if len(pairs) < 2 or any(
            line_allows(module.lines[k.lineno - 1], REDEFINED) for k, _ in pairs
        ):
            continue
        key = pairs[0][0]
        is_text = isinstance(key, ast.Constant) and isinstance(key.value, str)
        name = str(ast.literal_eval(key)) if is_text else ast.unparse(key)
        copies = [Copy(k.lineno, v.end_lineno or k.lineno, ast.dump(v)) for k, v in pairs]
        statement = next(each for each in module.ancestors(mapping) if isinstance(each, ast.stmt))
        scope = filter(None, [module.qualified_name(mapping), _field_name(statement)])
        yield Repeat("dict key", ".".join(scope), name, copies)


def _key_identity(key: ast.expr) -> object:
    """Equal for keys that are sure to be equal, as `1` and `1.0` are. None for a computed key."""
    if isinstance(key, ast.Constant):
        return ("constant", key.value)
    if isinstance(key, ast.Tuple):
        parts = tuple(map(_key_identity, key.elts))
        return None if None in parts else parts
    return dotted_name(key)
