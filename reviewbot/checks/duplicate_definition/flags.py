"""Flags that are added twice to one argparse parser.

Each function is read from top to bottom, following a parser through its groups and into the
functions of the same file that it is passed to.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reviewbot.checks.duplicate_definition.repeat import Copy, Repeat
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.module import Function, Module, dotted_name, string_value

_GROUPS = ("add_argument_group", "add_mutually_exclusive_group")
_TAKES_FLAGS_BACK = re.compile(r"_remove_action|_handle_conflict|\.conflict_handler\s*=")
_PARSER_NAME = re.compile(r"(parser|group)$")
_CALL_DEPTH = 5
_CALLS_FOLLOWED = 500  # from any one function

Branch = tuple[object, ...]  # the conditions that lead to a statement


@dataclass(eq=False)
class _Parser:
    resolves_conflicts: bool


Names = dict[str, _Parser]


def repeated_flags(module: Module) -> Iterator[Repeat]:
    if "add_argument" not in module.source or _TAKES_FLAGS_BACK.search(module.source):
        return
    # Selenium's options have an `add_argument` too, which takes one flag and no keywords.
    is_argparse = "argparse" in module.source.lower()
    flags = {
        each.node: [flag for flag in each.flags if flag.startswith("-")]
        for each in arguments(module)
        if each.node.keywords
        or len(each.flags) > 1
        or _PARSER_NAME.search(receiver := ast.unparse(each.receiver))
        or (is_argparse and "option" not in receiver)
    }
    every = [flag for each in flags.values() for flag in each]
    if len(set(every)) == len(every):
        return
    functions = module.functions()
    clashes: dict[tuple[ast.Call, ...], str] = {}
    for body in (module.tree.body, *(function.body for function in functions)):
        reader = _Reader(module, flags, functions)
        reader.block(body, {}, (), ())
        for (parser, _, flag), calls in reader.added.items():
            if len(calls) > 1 and not parser.resolves_conflicts:
                together = tuple(calls)
                clashes[together] = max(flag, clashes.get(together, ""), key=len)
    for together, flag in clashes.items():
        if not any(set(together) < set(other) and clashes[other] == flag for other in clashes):
            yield Repeat("argparse flag", "", flag, [_copy(call) for call in together])


def _copy(call: ast.Call) -> Copy:
    meaning = sorted(ast.dump(each) for each in call.keywords if each.arg != "help")
    return Copy(call.lineno, call.end_lineno or call.lineno, " ".join(meaning))


class _Reader:
    def __init__(
        self, module: Module, flags: dict[ast.Call, list[str]], functions: Sequence[Function]
    ) -> None:
        self.flags = flags
        self.functions: dict[str, list[Function]] = defaultdict(list)
        for function in functions:
            self.functions[function.name].append(function)
        self.may_resolve = "conflict_handler" in module.source
        self.calls_left = _CALLS_FOLLOWED
        self.added: dict[tuple[_Parser, Branch, str], dict[ast.Call, None]] = defaultdict(dict)

    def block(
        self, body: Sequence[ast.stmt], names: Names, branch: Branch, stack: tuple[Function, ...]
    ) -> _Parser | None:
        """Returns the parser that the block returns, if it does."""
        for statement in body:
            if isinstance(statement, ast.Expr | ast.Assign | ast.AnnAssign | ast.Return):
                value = self.value(statement.value, names, branch, stack)
                if isinstance(statement, ast.Return):
                    return value
                self._assign(statement, value, names)
            elif isinstance(statement, ast.With):
                self._forget([item.optional_vars for item in statement.items], names)
                self.block(statement.body, names, (*branch, statement), stack)
            elif isinstance(statement, ast.If | ast.For | ast.While | ast.Try):
                self._forget([getattr(statement, "target", None)], names)
                for field in ("body", "orelse", "finalbody"):
                    inner = (*branch, statement, field)
                    self.block(getattr(statement, field, []), dict(names), inner, stack)
                inside = list(ast.walk(statement))
                stored = (n for n in inside if isinstance(getattr(n, "ctx", None), ast.Store))
                self._forget(list(stored), names)
                if any(isinstance(node, ast.Return | ast.Continue) for node in inside):
                    branch = (*branch, statement, "after")
        return None

    def value(
        self, node: ast.expr | None, names: Names, branch: Branch, stack: tuple[Function, ...]
    ) -> _Parser | None:
        """The parser that an expression stands for, should it be one."""
        if node and (name := dotted_name(node)):
            return names.setdefault(name, _Parser(self.may_resolve))
        if not isinstance(node, ast.Call):
            return None
        if isinstance(node.func, ast.Attribute):
            receiver = self.value(node.func.value, names, branch, stack)
            if node.func.attr in _GROUPS:
                return receiver
            if receiver and node in self.flags:
                for flag in self.flags[node]:
                    self.added[receiver, branch, flag][node] = None
                return None
        if function := self._callee(node, stack):
            return self._follow(function, node, names, branch, stack)
        handler = next(
            (k.value for k in node.keywords if k.arg in ("conflict_handler", None)), None
        )
        if handler is not None:
            return _Parser(string_value(handler) != "error")
        is_plain = (dotted_name(node.func) or "").endswith("ArgumentParser")
        return _Parser(self.may_resolve and not is_plain)

    def _callee(self, call: ast.Call, stack: tuple[Function, ...]) -> Function | None:
        name = (dotted_name(call.func) or "").removeprefix("self.").removeprefix("cls.")
        found = self.functions.get(name, [])
        if len(found) != 1 or found[0] in stack or len(stack) >= _CALL_DEPTH or not self.calls_left:
            return None
        self.calls_left -= 1
        return found[0]

    def _follow(
        self,
        function: Function,
        call: ast.Call,
        names: Names,
        branch: Branch,
        stack: tuple[Function, ...],
    ) -> _Parser | None:
        parameters = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
        if isinstance(call.func, ast.Attribute) and parameters[:1] in (["self"], ["cls"]):
            del parameters[0]
        given = [
            *zip(parameters, call.args, strict=False),
            *((k.arg, k.value) for k in call.keywords),
        ]
        inner = {
            parameter: parser
            for parameter, argument in given
            if parameter and (parser := self.value(argument, names, branch, stack))
        }
        return self.block(function.body, inner, branch, (*stack, function))

    def _assign(self, statement: ast.stmt, value: _Parser | None, names: Names) -> None:
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        for target in filter(None, targets):
            self._forget(list(ast.walk(target)), names)
            if value and (name := dotted_name(target)):
                names[name] = value

    def _forget(self, targets: Sequence[ast.AST | None], names: Names) -> None:
        for target in targets:
            if isinstance(target, ast.expr) and (name := dotted_name(target)):
                for known in [each for each in names if f"{each}.".startswith(f"{name}.")]:
                    if isinstance(getattr(target, "ctx", None), ast.Store):
                        del names[known]
