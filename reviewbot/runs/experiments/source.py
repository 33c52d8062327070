"""What the names in a model's test stand for, as far as its text shows."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product

from reviewbot.lang.python.module import Definition, Function, bound_name, called_name, dotted_name
from reviewbot.lang.python.syntax import parse
from reviewbot.model import Experiment

UNKNOWN = "..."
_MOST_TEXTS = 100


class Source:
    """It knows no scopes, so a name may have more values here than it has in a run."""

    def __init__(self, experiment: Experiment) -> None:
        self.nodes = list(ast.walk(parse(experiment.test_path, experiment.test)))
        self.defined = {node.name: node for node in self.nodes if isinstance(node, Definition)}
        self.imports = dict(pair for node in self.nodes for pair in _imported(node))
        self._values: dict[str, list[ast.expr]] = defaultdict(list)
        for node in self.nodes:
            for name, value in self._bound(node):
                self._values[name].append(value)

    def imported(self, node: ast.expr) -> str | None:
        """`numpy.mean` for `np.mean`. None unless it starts at an import."""
        top, dot, rest = (dotted_name(node) or "").partition(".")
        return self.imports[top] + dot + rest if top in self.imports else None

    def values(self, node: ast.expr) -> list[ast.expr]:
        """All that was given to it, if it is a name that was given any. Else itself."""
        return (isinstance(node, ast.Name) and self._values[node.id]) or [node]

    def origins(self, node: ast.expr) -> list[ast.AST]:
        """Its parts, and those of all that was given to a name in it."""
        found, seen = list(ast.walk(node)), set()
        for each in found:
            if isinstance(each, ast.Name) and each.id not in seen:
                seen.add(each.id)
                found += (part for value in self._values[each.id] for part in ast.walk(value))
        return found

    def texts(self, node: ast.expr, seen: set[str] | None = None) -> list[str]:
        """The words that it may be or hold. Of a mapping, those are the keys."""
        seen = set() if seen is None else seen
        match node:
            case ast.Constant(str(text)):
                return text.split()
            case ast.Name(name) if name not in seen:
                seen.add(name)
                inner = self._values[name]
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                inner = items
            case ast.Dict(keys):
                inner = [key for key in keys if key]
            case ast.DictComp(value) | ast.FormattedValue(value):
                inner = [value]
            case ast.Call(ast.Attribute(owner, "items" | "keys" | "split")):
                inner = [owner]
            case ast.JoinedStr(parts):
                return self._joined(parts, seen)
            case ast.BinOp(left, ast.Add(), right):
                return self._joined([left, right], seen)
            case _:
                return []
        return [text for each in inner for text in self.texts(each, seen)]

    def _joined(self, parts: list[ast.expr], seen: set[str]) -> list[str]:
        choices = [self.texts(part, seen) or [UNKNOWN] for part in parts]
        return list(map("".join, islice(product(*choices), _MOST_TEXTS)))

    def _bound(self, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        match node:
            case ast.Assign(targets, value):
                yield from ((name, value) for target in targets for name in _names(target))
            case ast.For(target, value) | ast.comprehension(target, value):
                yield from ((name, value) for name in _names(target))
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                yield from ((name, value) for name in _names(target))
            case ast.Call(args=given):
                if isinstance(helper := self.defined.get(called_name(node)), Function):
                    yield from zip((each.arg for each in helper.args.args), given, strict=False)


def _names(target: ast.expr) -> Iterator[str]:
    for each in ast.walk(target):
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
            yield each.id


def _imported(node: ast.AST) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Import):
        yield from ((bound_name(a), a.name if a.asname else bound_name(a)) for a in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield from ((bound_name(a), f"{node.module}.{a.name}") for a in node.names)
