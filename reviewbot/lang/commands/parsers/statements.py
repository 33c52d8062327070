"""Follow statements and expressions. `walk` adds what a call does.

A condition that constants decide is followed one way. Under any other, a variable keeps its earlier
values beside the new one.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reviewbot.lang.budget import Budget
from reviewbot.lang.commands.parsers.model import Read
from reviewbot.lang.commands.parsers.names import Names, settled
from reviewbot.lang.commands.parsers.values import (
    ARGV,
    UNSURE,
    Closure,
    Field,
    Group,
    Imported,
    Instance,
    Namespace,
    Scope,
    added,
    compared,
    either,
    options,
    parts,
    truth,
)
from reviewbot.lang.python.bindings import Binding, Comprehension
from reviewbot.lang.python.module import Definition, bound_name, dotted_name
from reviewbot.repo.snapshot import Snapshot

_MAX_STEPS = 80_000
_DESCRIBES = ("prog", "description", "usage", "epilog", "formatter_class", "title")


class Statements(ABC):
    def __init__(self, snapshot: Snapshot, path: str) -> None:
        self.path = path
        self.names = Names(snapshot, self.value)
        self.budget = Budget(_MAX_STEPS, "following it to its parser takes too many steps")
        self.doubt = 0  # of all scopes together
        self.effects = 0  # on parsers, and on objects that may lead to one
        self.field: Field | None = None  # that a loop is at
        self.argv_is_handled = False  # the program reads or alters its command line by itself
        self.reads: list[Read] = []

    @abstractmethod
    def call(self, node: ast.Call, scope: Scope) -> object: ...

    def escape(self, value: object) -> None:
        """It goes where it cannot be followed."""
        for each in parts(value):
            self.argv_is_handled |= each is ARGV
            if isinstance(each, Group):
                each.parser.is_open = True
            elif isinstance(each, Namespace):
                each.parser.is_handed_on = True

    @contextmanager
    def perhaps(self, scope: Scope, count: int = 1) -> Iterator[None]:
        scope.doubt, self.doubt = scope.doubt + count, self.doubt + count
        yield
        scope.doubt, self.doubt = scope.doubt - count, self.doubt - count

    def block(self, body: Sequence[ast.stmt], scope: Scope) -> bool:
        """Whether its end can be reached."""
        return all(self.statement(node, scope) for node in body)

    def statement(self, node: ast.stmt, scope: Scope) -> bool:
        match node:
            case ast.Assign(targets, value):
                self.assign(targets, value, scope)
            case ast.AnnAssign(target, _, value) if value:
                self.assign([target], value, scope)
            case ast.AugAssign(target, _, value):
                self.escape((self.value(target, scope), self.value(value, scope)))
                self.bind(target, UNSURE, scope)
            case ast.Expr(value):
                self.value(value, scope)
            case ast.Return(value):
                scope.result.append(self.value(value, scope) if value else None)
                return False
            case ast.Raise() | ast.Continue() | ast.Break():
                self.other(node, scope)  # as for `raise SystemExit(main())`
                return False
            case ast.If(test, body, otherwise):
                if (holds := truth(self.value(test, scope))) is not None:
                    return self.block(body if holds else otherwise, scope)
                return self.branches([body, otherwise], scope)
            case ast.Match(subject, cases):
                self.escape(self.value(subject, scope))
                return self.branches([*(case.body for case in cases), []], scope)
            case ast.For() | ast.While():
                self.loop(node, scope)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self.value(item.context_expr, scope)
                    self.bind(item.optional_vars, UNSURE, scope)
                return self.block(body, scope)
            case ast.Try(body, handlers, otherwise, final):
                goes_on = self.block([*body, *otherwise], scope)
                if not any(isinstance(each, ast.Import | ast.ImportFrom) for each in body):
                    self.branches([each.body for each in handlers], scope)
                return self.block(final, scope) and (goes_on or bool(handlers))
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for alias in aliases:
                    self.store(
                        bound_name(alias), self.names.defined(Binding(alias, node), scope), scope
                    )
            case ast.Global(names) | ast.Nonlocal(names):
                scope.shared.update(names)
            case _ if isinstance(node, Definition):
                self.store(node.name, self.names.defined(Binding(node, node), scope), scope)
            case ast.Delete():
                self.other(node, scope)
        return True

    def branches(self, ways: Sequence[Sequence[ast.stmt]], scope: Scope) -> bool:
        with self.perhaps(scope):
            ends = [self.block(way, scope) for way in ways]
        leaves = (way[-1] for way, goes_on in zip(ways, ends, strict=True) if not goes_on)
        if any(not isinstance(each, ast.Raise) for each in leaves):  # so what follows may not run
            scope.doubt, self.doubt = scope.doubt + 1, self.doubt + 1
        return any(ends)

    def loop(self, node: ast.For | ast.While, scope: Scope) -> None:
        target = node.target if isinstance(node, ast.For) else None
        every = self.value(node.iter if isinstance(node, ast.For) else node.test, scope)
        if not (target and isinstance(every, tuple)):
            self.escape(every)
            every = (UNSURE,)
        outer, doubts = self.field, (scope.doubt, self.doubt)
        for item in every:
            self.field = item if isinstance(item, Field) else outer
            self.bind(target, item, scope, is_fresh=True)
            with self.perhaps(scope, item is UNSURE):
                self.block(node.body, scope)
            scope.doubt, self.doubt = doubts
        self.field = outer

    def assign(self, targets: Sequence[ast.expr], node: ast.expr, scope: Scope) -> None:
        value = self.value(node, scope)
        # After `main = wrap(main)`, the old function is still what runs.
        given = (
            [each.id for each in node.args if isinstance(each, ast.Name)]
            if isinstance(node, ast.Call)
            else []
        )
        old = {n: v for n in given if isinstance(v := scope.names.get(n), Closure | Imported)}
        for target in targets:
            self.bind(target, value, scope)
        scope.names |= old

    def bind(
        self, target: ast.expr | None, value: object, scope: Scope, *, is_fresh: bool = False
    ) -> None:
        match target:
            case ast.Name(name) if is_fresh:
                scope.names[name] = value
            case ast.Name(name):
                self.store(name, settled(value, name, scope), scope)
            case ast.Tuple(inner) | ast.List(inner):
                fitting = [
                    v for v in options(value) if isinstance(v, tuple) and len(v) == len(inner)
                ]
                rest = [UNSURE] * (len(fitting) < len(options(value)))
                for at, each in enumerate(inner):
                    item = either([*(v[at] for v in fitting), *rest])
                    self.bind(each, item, scope, is_fresh=is_fresh)
            case ast.Attribute(holder, name) if isinstance(
                this := self.value(holder, scope), Instance
            ):
                self.effects += value is not UNSURE
                this.attributes[name] = either([this.attributes.get(name, value), value])
            case ast.Attribute(holder, name) if isinstance(
                args := self.value(holder, scope), Namespace
            ):
                args.parser.defaults.add(name)
            case ast.Attribute(_, name) if name in _DESCRIBES:
                pass
            case ast.Attribute(holder) | ast.Subscript(holder):
                self.argv_is_handled |= dotted_name(target) == "sys.argv"
                self.escape((self.value(holder, scope), value))

    def store(self, name: str, value: object, scope: Scope) -> None:
        holder = scope
        if name in scope.shared:
            holder = next((s for s in scope.chain() if name in s.names), [*scope.chain()][-1])
        is_added = scope.doubt and name in holder.names
        holder.names[name] = either([holder.names[name], value]) if is_added else value

    def value(self, node: ast.expr, scope: Scope) -> object:
        self.budget.spend(self.path, 1)
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return self.names.get(name, scope)
            case ast.Attribute(holder, name):
                return self.attribute(node, self.value(holder, scope), scope)
            case ast.Call():
                return self.call(node, scope)
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return added([self.spread(each, scope) for each in items] or [()])
            case ast.JoinedStr(pieces):
                return added([self.value(each, scope) for each in pieces])
            case ast.FormattedValue(inner, -1, None) | ast.Await(inner):
                return self.value(inner, scope)
            case ast.BinOp(left, ast.Add(), right):
                both = (self.value(left, scope), self.value(right, scope))
                self.escape(both)
                return added(both)
            case ast.IfExp(test, body, otherwise):
                if (holds := truth(self.value(test, scope))) is not None:
                    return self.value(body if holds else otherwise, scope)
                with self.perhaps(scope):
                    return either([self.value(body, scope), self.value(otherwise, scope)])
            case ast.BoolOp(sign, operands):
                return self.first_that(isinstance(sign, ast.Or), operands, scope)
            case ast.UnaryOp(ast.Not(), operand):
                return UNSURE if (holds := truth(self.value(operand, scope))) is None else not holds
            case ast.Compare(left, [sign], [right]):
                first, second = self.value(left, scope), self.value(right, scope)
                self.argv_is_handled |= second is ARGV
                return compared(first, sign, second)
            case ast.Subscript(holder, index) if self.value(holder, scope) is ARGV:
                self.argv_is_handled |= (written := ast.unparse(index)) not in ("0", "1:")
                return ARGV if written == "1:" else UNSURE
            case ast.Subscript(_, index):
                self.value(index, scope)
                return UNSURE
            case ast.Lambda():
                return Closure(node, scope)
            case ast.NamedExpr(target, inner):
                self.bind(target, value := self.value(inner, scope), scope)
                return value
        self.other(node, scope)
        return UNSURE

    def attribute(self, node: ast.Attribute, owner: object, scope: Scope) -> object:
        if isinstance(owner, Namespace) and scope.path == self.path:
            written = dotted_name(node) or node.attr
            self.reads.append(Read(node.attr, written, node.end_lineno or node.lineno))
        elif isinstance(owner, Group) and node.attr in ("_actions", "_group_actions"):
            owner.parser.is_altered = True
        elif node.attr not in _DESCRIBES and not isinstance(owner, Instance | Namespace):
            self.escape(owner)
        return self.names.attribute(owner, node.attr)

    def spread(self, node: ast.expr, scope: Scope) -> object:
        """The items that an element of a list, or an argument, stands for."""
        if not isinstance(node, ast.Starred):
            return (self.value(node, scope),)
        self.escape(value := self.value(node.value, scope))
        return value if isinstance(value, tuple) else UNSURE

    def first_that(self, decides: bool, operands: Sequence[ast.expr], scope: Scope) -> object:
        possible = []
        for node in operands:
            value = self.value(node, scope)
            if truth(value) is not (not decides) or node is operands[-1]:
                possible.append(value)
            if truth(value) is decides:
                break
        return either(possible)

    def other(self, node: ast.AST, scope: Scope) -> None:
        """For the calls and the reads in something whose own value is of no use."""
        if isinstance(node, Comprehension):
            scope = Scope(scope.path, scope.module, scope)
            for each in node.generators:
                self.bind(each.target, UNSURE, scope)
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr):
                self.escape(self.value(part, scope))
            elif isinstance(part, ast.comprehension):
                self.other(part, scope)
