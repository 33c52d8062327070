"""The flags that Python code builds up in strings, and the keywords of its calls.

Constants are followed through assignments, f-strings, `+`, lists and the file's own functions. A
condition that they decide is followed one way; after any other, whatever differs is unsure.
"""

import ast
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import reduce

from reviewbot.checks.topology.flags import Invocation, read_flags
from reviewbot.checks.topology.python_text import (
    SPACE,
    Constant,
    Piece,
    Text,
    Value,
    either,
    gap,
    joined,
    pieces_of,
    plain,
    words_of,
)
from reviewbot.errors import PastLimit
from reviewbot.lang.arithmetic import ExpressionError, calculate, evaluate
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import Module, dotted_name, read_module
from reviewbot.repo.snapshot import Snapshot

_MAX_STEPS = 200_000
_MAX_CALL_DEPTH = 3
Scope = dict[str, Value]
Arguments = dict[str | int | None, Value]  # by keyword or position; None for `**`


def command_lines(
    snapshot: Snapshot, path: str, calls: Sequence[str], harmless: Sequence[str]
) -> Iterator[Invocation]:
    """The flags in the arguments of each call. Expressions that are `harmless` hold none."""
    for name, call, arguments in _calls(snapshot, path, calls):
        pieces: list[Piece] = []
        for value in arguments.values():
            if any("--" in piece.text for piece in pieces_of(value)):
                pieces += (*pieces_of(value), SPACE)
        kept = [p for p in pieces if not any(fnmatchcase(p.source, each) for each in harmless)]
        yield read_flags(name, call.lineno, list(words_of(tuple(kept), path)))


def keyword_calls(snapshot: Snapshot, path: str, calls: Sequence[str]) -> Iterator[Invocation]:
    for name, call, arguments in _calls(snapshot, path, calls):
        settings = {}
        for keyword in call.keywords:
            if keyword.arg:
                value = arguments[keyword.arg]
                line = value.line if isinstance(value, Constant) else keyword.lineno
                settings[keyword.arg] = Setting((plain(value) or (UNKNOWN,))[0], path, line)
        yield Invocation(name, call.lineno, settings, is_complete=len(settings) == len(arguments))


def _calls(
    snapshot: Snapshot, path: str, names: Sequence[str]
) -> Iterator[tuple[str, ast.Call, Arguments]]:
    module = read_module(snapshot, path)
    wanted = {
        call: name
        for call in module.nodes(ast.Call)
        if (name := spelling(module, call.func).rpartition(".")[2]) in names
        and not _is_expected_to_fail(module, call)
    }
    if not wanted:
        return
    reader = _Reader(module, path)
    try:
        reader.read(list(wanted))
    except RecursionError:
        raise PastLimit(path, "its expressions nest too deeply to follow") from None
    for call, name in wanted.items():
        if call in reader.arguments:
            parent = module.parent(call)
            target = dotted_name(parent.targets[0]) if isinstance(parent, ast.Assign) else None
            label = ".".join(filter(None, [module.qualified_name(call), target or name]))
            yield label, call, reader.arguments[call]


def _is_expected_to_fail(module: Module, call: ast.Call) -> bool:
    return any(
        "raises" in ast.unparse(item).lower()
        for block in module.ancestors(call)
        if isinstance(block, ast.With)
        for item in block.items
    )


class _Reader:
    def __init__(self, module: Module, path: str) -> None:
        self.module = module
        self.path = path
        self.arguments: dict[ast.Call, Arguments] = {}
        self.globals: Scope = {}
        self.functions = {f.name: f for f in module.tree.body if isinstance(f, ast.FunctionDef)}
        self.rebound = {name for each in module.nodes(ast.Global) for name in each.names}
        self.rebound |= {name for each in module.nodes(ast.Nonlocal) for name in each.names}
        self.results: list[Value] = []
        self.depth = self.steps = 0

    def read(self, calls: Sequence[ast.Call]) -> None:
        """Each function is read on its own, with its parameters unknown."""
        self.block(self.module.tree.body, self.globals)
        for function in dict.fromkeys(map(self.module.enclosing_function, calls)):
            if function:
                outer = [function, *self.module.ancestors(function)][:-1]
                self.block(function.body, self.scope_of(outer[-1]))

    def scope_of(self, definition: ast.AST) -> Scope:
        own = _bound(definition)
        return {name: value for name, value in self.globals.items() if name not in own}

    def block(self, body: Sequence[ast.stmt], scope: Scope) -> bool:
        """Whether its end can be reached."""
        return all(self.statement(statement, scope) for statement in body)

    def statement(self, node: ast.stmt, scope: Scope) -> bool:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if (
                value
            ):
                scope[name] = self.value(value, scope)
            case ast.AugAssign(ast.Name(name) as target, sign, value):
                scope[name] = self.arithmetic(target, sign, value, scope)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method), items)) if (
                isinstance(held := scope.get(name), Text) and held.is_list
            ):
                added = [self.value(item, scope) for item in items]
                grows = method in ("append", "extend")
                scope[name] = joined(held, *added, is_list=True) if grows else gap(name)
            case ast.Return(value):
                self.results.append(self.value(value, scope) if value else gap())
                return False
            case ast.Raise():
                return False
            case ast.If(test, body, otherwise):
                truth = self.truth(test, scope)
                ways = [body, otherwise] if truth is None else [body if truth else otherwise]
                return self.branches(ways, scope)
            case ast.Match(_, cases):
                self.forget([case.pattern for case in cases], scope)
                return self.branches([*(case.body for case in cases), []], scope)
            case ast.For(body=body, orelse=otherwise) | ast.While(body=body, orelse=otherwise):
                self.loop(node, [*body, *otherwise], scope)
            case ast.With(items, body):
                self.forget(items, scope)
                return self.block(body, scope)
            case ast.Try(body, handlers, otherwise, final):
                ways = [[*body, *otherwise], *(handler.body for handler in handlers)]
                return self.branches(ways, scope) and self.block(final, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                for decorator in node.decorator_list:
                    self.value(decorator, scope)
            case _:
                self.visit_parts(node, scope)
                self.forget([node], scope)
        return True

    def loop(self, node: ast.stmt, body: list[ast.stmt], scope: Scope) -> None:
        # Text that only grows keeps its start. Anything else may come from any round.
        parts = list(ast.walk(node))
        grown = {part.target for part in parts if isinstance(part, ast.AugAssign)}
        for part in parts:
            if not isinstance(part, ast.Name) or isinstance(part.ctx, ast.Load):
                continue
            if part not in grown or isinstance(scope.get(part.id), Constant):
                scope.pop(part.id, None)
        self.visit_parts(node, scope)
        self.branches([body, []], scope)

    def branches(self, ways: Sequence[Sequence[ast.stmt]], scope: Scope) -> bool:
        ends = [end for way in ways if self.block(way, end := dict(scope))]
        scope.clear()
        for name in {name for end in ends for name in end}:
            scope[name] = reduce(either, (end.get(name) or gap(name) for end in ends))
        return bool(ends)

    def forget(self, nodes: Sequence[ast.AST], scope: Scope) -> None:
        for name in (name for node in nodes for name in _bound(node)):
            scope.pop(name, None)

    def visit_parts(self, node: ast.AST, scope: Scope) -> None:
        """For the calls inside something that has no value of use."""
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr):
                self.value(part, scope)

    def truth(self, node: ast.expr, scope: Scope) -> bool | None:
        known = plain(self.value(node, scope))
        return bool(known[0]) if known else None

    def value(self, node: ast.expr, scope: Scope) -> Value:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise PastLimit(self.path, f"following it takes over {_MAX_STEPS:,} steps")
        match node:
            case ast.Constant(str(text)):
                return self.literal(text, node)
            case ast.Constant(int() | float() | None as number):
                return Constant(number, node.lineno)
            case ast.Name(name):
                return scope[name] if name in scope and name not in self.rebound else gap(name)
            case ast.JoinedStr(parts):
                return joined(*(self.value(part, scope) for part in parts))
            case ast.FormattedValue(inner, -1, None) | ast.Starred(inner):
                return self.value(inner, scope)
            case ast.List(items) | ast.Tuple(items):
                return joined(*(self.value(item, scope) for item in items), is_list=True)
            case ast.BinOp(left, sign, right):
                return self.arithmetic(left, sign, right, scope)
            case ast.IfExp(test, body, otherwise):
                truth = self.truth(test, scope)
                ways = [body, otherwise] if truth is None else [body if truth else otherwise]
                return reduce(either, (self.value(way, scope) for way in ways))
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp():
                return self.decided(node, scope)
            case ast.Call():
                return self.call(node, scope)
            case ast.Dict() | ast.Set() | ast.Await():
                self.visit_parts(node, scope)
            case ast.NamedExpr():
                self.forget([node], scope)
        return gap(dotted_name(node) or "")

    def literal(self, text: str, node: ast.expr) -> Text:
        """Adjacent literals come as one node, so each flag's line is looked for in the source."""
        pieces, line = [], node.lineno
        for index, part in enumerate(text.split("--")):
            flag = "--" * bool(index) + part
            if index:
                word, lines = flag.split()[0], range(line, (node.end_lineno or line) + 1)
                line = next((n for n in lines if self.spells(n, word)), line)
            pieces.append(Piece(flag, line))
        return Text(tuple(pieces))

    def spells(self, line: int, word: str) -> bool:
        text = self.module.lines[line - 1]
        _, found, rest = text.partition(word)
        is_whole = word.endswith("=") or not (rest[:1].isalnum() or rest[:1] == "-")
        return bool(found) and is_whole and not text.lstrip().startswith("#")

    def arithmetic(
        self, left: ast.expr, sign: ast.operator, right: ast.expr, scope: Scope
    ) -> Value:
        first, second = self.value(left, scope), self.value(right, scope)
        if isinstance(first, Constant) and isinstance(second, Constant):
            try:
                return Constant(calculate(sign, first.value, second.value), left.lineno)
            except ExpressionError:
                return gap()
        if isinstance(first, Text) and isinstance(second, Text) and isinstance(sign, ast.Add):
            return joined(first, second)._replace(is_list=first.is_list or second.is_list)
        return gap()

    def decided(self, node: ast.expr, scope: Scope) -> Value:
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} - self.rebound
        known = {n: value[0] for n in names & scope.keys() if (value := plain(scope[n]))}
        try:
            result = evaluate(node, known)
        except ExpressionError:
            return gap()
        if isinstance(result, str):
            return Text((Piece(result, node.lineno),))
        return Constant(result, node.lineno) if isinstance(result, int | float | None) else gap()

    def call(self, node: ast.Call, scope: Scope) -> Value:
        arguments: Arguments = {at: self.value(item, scope) for at, item in enumerate(node.args)}
        arguments |= {keyword.arg: self.value(keyword.value, scope) for keyword in node.keywords}
        if not self.depth:
            self.arguments[node] = arguments
        match node.func, node.args:
            case ast.Name("str"), [_]:
                return joined(arguments[0])
            case ast.Attribute(ast.Constant(" "), "join"), [_]:
                return joined(arguments[0])
            case ast.Attribute(text, "strip" | "split"), []:
                return Text(pieces_of(self.value(text, scope)), is_list=True)
            case ast.Name(name), _ if name in self.functions and self.depth < _MAX_CALL_DEPTH:
                is_plain = not any(isinstance(item, ast.Starred) for item in node.args)
                if is_plain and not self.functions[name].decorator_list:
                    return self.result_of(self.functions[name], arguments)
        return gap(dotted_name(node.func) or "")

    def result_of(self, function: ast.FunctionDef, arguments: Arguments) -> Value:
        scope = self.scope_of(function)
        positions = dict(enumerate([*function.args.posonlyargs, *function.args.args]))
        for key, value in arguments.items():
            if isinstance(key, str):
                scope[key] = value
            elif key in positions:
                scope[positions[key].arg] = value
        outer, self.results = self.results, []
        self.depth += 1
        if self.block(function.body, scope) or not self.results:
            self.results.append(gap(function.name))
        self.depth -= 1
        results, self.results = self.results, outer
        return reduce(either, results)


def _bound(node: ast.AST) -> set[str]:
    """The names that are bound, or whose items are set, anywhere in the node."""
    names = set()
    for part in ast.walk(node):
        match part:
            case (
                ast.Name(name, ast.Store() | ast.Del())
                | ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del())
                | ast.arg(name)
                | ast.MatchAs(_, str(name))
            ):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name)
    return names
