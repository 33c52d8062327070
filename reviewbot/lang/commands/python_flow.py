"""Follow the strings and lists that a Python file builds, without running it.

Constants are followed through assignments, f-strings, `+`, lists and the file's own functions. A
condition that they decide is followed one way; after any other, whatever differs is unsure.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from functools import reduce

from reviewbot.errors import TooLongToFollow
from reviewbot.lang.arithmetic import ExpressionError, calculate, evaluate
from reviewbot.lang.budget import Budget
from reviewbot.lang.commands.python_values import (
    Constant,
    Value,
    bound_in,
    bounded,
    either,
    literal,
    plain,
    text_of,
    words_of,
)
from reviewbot.lang.python.module import Function, Module, dotted_name
from reviewbot.lang.shell.text import UNKNOWN, Site, Text, join, placed, split, unknown

_MAX_WORK = 20_000_000
_MAX_CALL_DEPTH = 3
# What these are given is a message, or declares a flag.
_NO_COMMAND = re.compile(
    r"(?i)(.*\.)?(print\w*|\w*(error|exception|warning)|warn\w*|info|debug|log\w*|exit|raises|skip\w*"
    r"|add_argument|addoption|option|assert\w*|startswith|index|count|remove)"
)
Scope = dict[str, Value]
Arguments = dict[str | int | None, Value]  # by keyword or position; None for `**`


class Flow:
    def __init__(self, module: Module, path: str) -> None:
        self.module = module
        self.path = path
        self.arguments: dict[ast.Call, Arguments] = {}
        self.texts: list[Text | list[Text]] = []  # those of several words, in the order of a run
        self.globals: Scope = {}
        self.functions = {f.name: f for f in module.tree.body if isinstance(f, ast.FunctionDef)}
        self.rebound = {name for each in module.nodes(ast.Global) for name in each.names}
        self.rebound |= {name for each in module.nodes(ast.Nonlocal) for name in each.names}
        self.results: list[Value] = []
        self.depth = 0
        self.budget = Budget(_MAX_WORK, "following its strings takes too many steps")

    def read(self, functions: Iterable[Function]) -> None:
        """The top level, and then each function on its own, with its parameters unknown."""
        try:
            self.block(self.module.tree.body, self.globals)
            for function in functions:
                outer = [function, *self.module.ancestors(function)][:-1]
                self.block(function.body, self.scope_of(outer[-1]))
        except RecursionError:
            raise TooLongToFollow(self.path, "its expressions nest too deeply to follow") from None

    def gap(self, node: ast.expr | ast.stmt, source: str = "") -> Text:
        return unknown(Site(self.path, node.lineno), source)

    def scope_of(self, definition: ast.AST) -> Scope:
        own = bound_in(self.module, definition)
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
                scope[name] = self.noted(self.arithmetic(target, sign, value, scope), node)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method), given)) if isinstance(
                held := scope.get(name), list
            ):
                added = [word for each in given for word in words_of(self.value(each, scope))]
                grows = method in ("append", "extend")
                scope[name] = self.noted([*held, *added], node) if grows else self.gap(node, name)
            case ast.Return(value):
                self.results.append(self.value(value, scope) if value else self.gap(node))
                return False
            case ast.Raise():
                return False
            case ast.Expr(ast.Constant()):
                pass
            case ast.If(test, body, otherwise):
                truth = self.truth(test, scope)
                ways = [body, otherwise] if truth is None else [body if truth else otherwise]
                return self.branches(node, ways, scope)
            case ast.Match(_, cases):
                self.forget([case.pattern for case in cases], scope)
                return self.branches(node, [*(case.body for case in cases), []], scope)
            case ast.For(body=body, orelse=otherwise) | ast.While(body=body, orelse=otherwise):
                self.loop(node, [*body, *otherwise], scope)
            case ast.With(managers, body):
                for manager in managers:
                    self.value(manager.context_expr, scope)
                self.forget(managers, scope)
                return self.block(body, scope)
            case ast.Try(body, handlers, otherwise, final):
                ways = [[*body, *otherwise], *(handler.body for handler in handlers)]
                return self.branches(node, ways, scope) and self.block(final, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                for decorator in node.decorator_list:
                    self.value(decorator, scope)
                if isinstance(node, ast.ClassDef):
                    self.block(node.body, dict(scope))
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
        self.branches(node, [body, []], scope)

    def branches(self, node: ast.stmt, ways: Sequence[Sequence[ast.stmt]], scope: Scope) -> bool:
        self.budget.spend(self.path, 10 * len(ways) * len(scope))
        ends = [end for way in ways if self.block(way, end := dict(scope))]
        scope.clear()
        for name in {name for end in ends for name in end}:
            values = (end[name] if name in end else self.gap(node, name) for end in ends)
            scope[name] = reduce(either, values)
        return bool(ends)

    def forget(self, nodes: Sequence[ast.AST], scope: Scope) -> None:
        for name in (name for node in nodes for name in bound_in(self.module, node)):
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
        return self.noted(self.computed(node, scope), node)

    def noted(self, value: Value, node: ast.expr | ast.stmt) -> Value:
        if isinstance(value, Constant):
            return value
        value = bounded(value, Site(self.path, node.lineno))
        self.budget.spend(self.path, 100 + sum(len(w) + 20 * len(w.marks) for w in words_of(value)))
        if not (self.depth or isinstance(node, ast.Name)) and (
            len(value) > 1 if isinstance(value, list) else " " in value or value.startswith("--")
        ):
            self.texts.append(value)
        return value

    def computed(self, node: ast.expr, scope: Scope) -> Value:
        match node:
            case ast.Constant(str(text)):
                return literal(self.module, self.path, text, node)[0]
            case ast.Constant(int() | float() | None as number):
                return Constant(number, Site(self.path, node.lineno))
            case ast.Name(name) if name in scope and name not in self.rebound:
                return scope[name]
            case ast.Attribute(ast.Name("sys"), "executable"):
                return placed("python", Site(self.path, node.lineno))
            case ast.JoinedStr():
                return self.formatted(node, scope)
            case ast.FormattedValue(inner, -1, None) | ast.Starred(inner):
                return self.value(inner, scope)
            case ast.List(elements) | ast.Tuple(elements):
                return [word for each in elements for word in self.element(each, scope)]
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
            case ast.Dict() | ast.Set() | ast.Await() | ast.Attribute(ast.Call()):
                self.visit_parts(node, scope)
            case ast.NamedExpr():
                self.forget([node], scope)
        return self.gap(node, dotted_name(node) or "")

    def element(self, node: ast.expr, scope: Scope) -> list[Text]:
        value = self.value(node, scope)
        is_nested = isinstance(value, list) and not isinstance(node, ast.Starred)
        return [self.gap(node)] if is_nested else words_of(value)

    def formatted(self, node: ast.JoinedStr, scope: Scope) -> Text:
        parts, at = [], 0
        for part in node.values:
            if isinstance(part, ast.Constant):
                text, at = literal(self.module, self.path, str(part.value), node, at)
            else:
                text = text_of(self.value(part, scope))
            parts.append(text)
        return join(parts)

    def arithmetic(
        self, left: ast.expr, sign: ast.operator, right: ast.expr, scope: Scope
    ) -> Value:
        first, second = self.value(left, scope), self.value(right, scope)
        if isinstance(first, Constant) and isinstance(second, Constant):
            try:
                return Constant(calculate(sign, first.value, second.value), first.site)
            except ExpressionError:
                return self.gap(left)
        if isinstance(first, Text) and isinstance(second, Text):
            if isinstance(sign, ast.Add) or (isinstance(sign, ast.Div) and second != UNKNOWN):
                return join([first, second], "/" * isinstance(sign, ast.Div))
        elif isinstance(sign, ast.Add) and list in (type(first), type(second)):
            return [*words_of(first), *words_of(second)]
        return self.gap(left)

    def decided(self, node: ast.expr, scope: Scope) -> Value:
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} - self.rebound
        known = {n: value[0] for n in names & scope.keys() if (value := plain(scope[n]))}
        try:
            result = evaluate(node, known)
        except ExpressionError:
            return self.gap(node)
        site = Site(self.path, node.lineno)
        if isinstance(result, str):
            return placed(result, site)
        return Constant(result, site) if isinstance(result, int | float | None) else self.gap(node)

    def call(self, node: ast.Call, scope: Scope) -> Value:
        callee, noted = dotted_name(node.func) or "", len(self.texts)
        arguments: Arguments = {at: self.value(item, scope) for at, item in enumerate(node.args)}
        arguments |= {keyword.arg: self.value(keyword.value, scope) for keyword in node.keywords}
        if _NO_COMMAND.fullmatch(callee):
            del self.texts[noted:]
        if not self.depth:
            self.arguments[node] = arguments
        match node.func, node.args:
            case (ast.Name("str") | ast.Attribute(ast.Constant(" "), "join"), [_]):
                return text_of(arguments[0])
            case _, [_, *_] if callee == "os.path.join":
                return join(map(text_of, arguments.values()), "/")
            case ast.Attribute(text, "strip"), []:
                return self.value(text, scope)
            case (ast.Attribute(text, "split"), []) | (
                ast.Attribute(ast.Name("shlex"), "split"),
                [text],
            ):
                return split(text_of(self.value(text, scope)))
            case ast.Attribute(ast.Call() | ast.Constant() | ast.JoinedStr() as receiver), _:
                self.value(receiver, scope)
            case ast.Name(name), _ if name in self.functions and self.depth < _MAX_CALL_DEPTH:
                is_plain = not any(isinstance(item, ast.Starred) for item in node.args)
                if is_plain and not self.functions[name].decorator_list:
                    return self.result_of(self.functions[name], arguments)
        return self.gap(node, callee)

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
            self.results.append(self.gap(function, function.name))
        self.depth -= 1
        results, self.results = self.results, outer
        return reduce(either, results)
