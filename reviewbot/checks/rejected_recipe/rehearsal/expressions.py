"""The value of an expression, and what is remembered on the way."""

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reviewbot.checks.rejected_recipe.rehearsal.builtins import calculated, compared
from reviewbot.checks.rejected_recipe.rehearsal.values import (
    NO_INPUTS,
    Bag,
    Items,
    Known,
    constants,
    forget,
    inputs_of,
    is_live,
    listed,
    loosen,
    merged,
    truth,
)
from reviewbot.lang.budget import Budget
from reviewbot.lang.commands.parsers.names import Names
from reviewbot.lang.commands.parsers.values import ARGV, UNSURE, Imported, Scope
from reviewbot.lang.python.module import Module, per_module
from reviewbot.lang.python.resolver import Value
from reviewbot.repo.snapshot import Snapshot

_MAX_STEPS = 150_000
_ALTERED = re.compile(
    r"\bglobal ([\w, ]+)|\b(\w+)(?:\[.*\] *=(?!=)|\.(?:append|extend|add|update|setdefault)\()"
)


class _Names(Names):
    def get(self, name: str, scope: Scope) -> object:
        """A global that its file alters, as a registry or a singleton is, has no known start."""
        if name not in _altered(scope.module) or any(name in s.names for s in scope.chain()):
            return super().get(name, scope)
        return UNSURE


class Expressions(ABC):
    def __init__(self, snapshot: Snapshot, path: str) -> None:
        self.path = path
        self.names = _Names(snapshot, self.value)
        self.budget = Budget(_MAX_STEPS, "following its program takes too many steps")
        self.doubt = 0  # how many undecided conditions lead here
        self.waits = 0  # how many of them only ask which step of a loop it is
        self.tests: list[tuple[ast.expr, Known | None]] = []  # that lead here in this function
        self.has_escaped = False  # some of the config has gone to code that was not followed
        self.stored: set[str] = set()  # the keys of the config that were set
        self.blind: set[str] = set()  # the keys that were set on objects which are not known

    @abstractmethod
    def call(self, node: ast.Call, scope: Scope) -> object: ...

    @abstractmethod
    def member(self, owner: Bag, name: str) -> object: ...

    @contextmanager
    def perhaps(self, *, is_waiting: bool = False) -> Iterator[None]:
        self.doubt, self.waits = self.doubt + 1, self.waits + is_waiting
        yield
        self.doubt, self.waits = self.doubt - 1, self.waits - is_waiting

    def escape(self, *values: object) -> None:
        """They go where they cannot be followed. A config is taken to come back as it was."""
        for each in values:
            if is_live(each):
                self.has_escaped = True
            elif not inputs_of(each):
                forget(each)

    def put(self, holder: object, name: object, value: object) -> None:
        """Set an attribute or an item."""
        key = name.value if isinstance(name, Known) else None
        if not (isinstance(holder, Bag) and isinstance(key, str)):
            self.blind.add(str(key))
            if isinstance(holder, Bag) and holder.is_parsed and self.doubt > self.waits:
                loosen(holder)
            else:
                forget(holder)
            self.escape(value)
            return
        if isinstance(value, Known):  # it is only as sure as what led to it
            doubtful = (i for i in inputs_of(*(v for _, v in self.tests)) if i.is_assumed)
            value = Known(value.value, value.inputs.union(doubtful))
        self.stored.update([key] if holder.origin else [])
        holder.is_live |= is_live(value) or bool(inputs_of(value))
        if self.doubt > holder.doubt:
            self.escape(value)
            value = merged([holder.items.get(key, UNSURE), value])
        holder.items[key] = value

    def bind(self, target: ast.expr | None, value: object, scope: Scope) -> None:
        match target:
            case ast.Name(name) if name in scope.shared:
                outer = [*scope.chain()][1:] or [scope]
                holder = next((each for each in outer if name in each.names), outer[-1])
                self.escape(value)
                holder.names[name] = UNSURE if self.doubt else value
            case ast.Name(name):
                is_altered = not scope.outer and name in _altered(scope.module)
                scope.names[name] = UNSURE if is_altered and not is_live(value) else value
            case ast.Tuple(targets) | ast.List(targets):
                items = value.items if isinstance(value, Items) else None
                fits = items is not None and len(items) == len(targets)
                for at, each in enumerate(targets):
                    self.bind(each, items[at] if items and fits else UNSURE, scope)
            case ast.Starred(inner):
                self.bind(inner, UNSURE, scope)
            case ast.Attribute(holder, name):
                self.put(self.value(holder, scope), Known(name), value)
            case ast.Subscript(holder, index):
                self.put(self.value(holder, scope), self.value(index, scope), value)

    def value(self, node: ast.expr, scope: Scope) -> object:
        self.budget.spend(self.path, 1)
        match node:
            case ast.Name(name):
                return self.names.get(name, scope)
            case ast.Constant(str() | int() | float() | None as constant):
                return Known(constant)
            case ast.Attribute(holder, name):
                return self.attribute(self.value(holder, scope), name)
            case ast.Call():
                return self.call(node, scope)
            case ast.Subscript(holder, index):
                return self.item(self.value(holder, scope), self.value(index, scope))
            case ast.BinOp(left, sign, right):
                return calculated(self.operand(left, scope), sign, self.operand(right, scope))
            case ast.UnaryOp(ast.USub(), operand):
                return calculated(Known(0), ast.Sub(), self.operand(operand, scope))
            case ast.UnaryOp(ast.Not()) | ast.Compare():
                return self.test(node, scope) or UNSURE
            case ast.BoolOp(sign, operands):
                return self.first_that(isinstance(sign, ast.Or), operands, scope)
            case ast.IfExp(test, body, otherwise):
                if holds := self.test(test, scope):
                    return _resting_on(self.value(body if holds.value else otherwise, scope), holds)
                with self.perhaps():
                    return self.either([self.value(body, scope), self.value(otherwise, scope)])
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                values = [self.value(each, scope) for each in items]
                is_spread = any(isinstance(each, ast.Starred) for each in items)
                return UNSURE if is_spread else listed(values, self.doubt)
            case ast.Dict(keys, items):
                return self.dictionary(keys, items, scope)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return self.comprehension(item, loop, scope)
            case ast.NamedExpr(target, inner):
                self.bind(target, value := self.value(inner, scope), scope)
                return value
            case ast.Await(inner):
                return self.value(inner, scope)
            case ast.Starred(inner):
                self.escape(self.value(inner, scope))
        return UNSURE

    def operand(self, node: ast.expr, scope: Scope) -> object:
        """A constant of another file is looked up only where it is computed with."""
        value = self.value(node, scope)
        is_constant = isinstance(value, Imported) and str(value).rpartition(".")[2].isupper()
        return self.names.found(value) if is_constant else value

    def test(self, node: ast.expr, scope: Scope) -> Known | None:
        """Whether it holds. One operand can decide that, though another is not known."""
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                inner = self.test(operand, scope)
                return inner and Known(not inner.value, inner.inputs)
            case ast.BoolOp(sign, operands):
                decides, inputs, doubt = isinstance(sign, ast.Or), NO_INPUTS, self.doubt
                for operand in operands:
                    holds = self.test(operand, scope)
                    if holds and holds.value == decides:
                        self.doubt = doubt
                        return holds
                    inputs, self.doubt = inputs | inputs_of(holds), self.doubt + (not holds)
                is_known, self.doubt = self.doubt == doubt, doubt
                return Known(not decides, inputs) if is_known else None
            case ast.Compare(first, signs, others):
                values = [self.operand(each, scope) for each in (first, *others)]
                links = [truth(each) for each in map(compared, values, signs, values[1:])]
                holds_all = all(each and each.value for each in links)
                return Known(holds_all, inputs_of(*links)) if all(links) else None
        return truth(self.value(node, scope))

    def first_that(self, decides: bool, operands: Sequence[ast.expr], scope: Scope) -> object:
        value = self.value(operands[0], scope)
        if not operands[1:] or ((holds := truth(value)) and holds.value == decides):
            return value
        if holds:
            return _resting_on(self.first_that(decides, operands[1:], scope), holds)
        with self.perhaps():
            self.escape(value, self.first_that(decides, operands[1:], scope))
        return UNSURE

    def either(self, values: Sequence[object]) -> object:
        if (value := merged(values)) is UNSURE:
            self.escape(*values)
        return value

    def attribute(self, owner: object, name: str) -> object:
        if isinstance(owner, Bag):
            return owner if name == "__dict__" else self.member(owner, name)
        return self.names.attribute(owner, name) if isinstance(owner, Imported | Value) else UNSURE

    def item(self, holder: object, index: object) -> object:
        key = index.value if isinstance(index, Known) else None
        if isinstance(holder, Bag) and isinstance(key, str):
            return _resting_on(holder.items.get(key, UNSURE), index)
        if isinstance(holder, Items) and isinstance(key, int) and holder.items:
            return holder.items[key] if -len(holder.items) <= key < len(holder.items) else UNSURE
        self.has_escaped |= holder is not ARGV and is_live(holder)
        return ARGV if holder is ARGV and key is None else UNSURE

    def dictionary(
        self, keys: Sequence[ast.expr | None], items: Sequence[ast.expr], scope: Scope
    ) -> Bag:
        made = Bag(is_whole=True, doubt=self.doubt)
        for key, item in zip(keys, items, strict=True):
            if key:
                self.put(made, self.value(key, scope), self.value(item, scope))
            else:
                self.update(made, self.value(item, scope))
        return made

    def update(self, holder: Bag, other: object) -> None:
        if not (isinstance(other, Bag) and other.is_whole):
            holder.items, holder.is_whole = {}, False
        for name, value in list(other.items.items()) if isinstance(other, Bag) else ():
            self.put(holder, Known(name), value)

    def elements(self, value: object) -> list[object] | None:
        if isinstance(value, Bag) and (keys := constants(value)) is not None:
            value = listed(list(map(Known, keys)), self.doubt)
        return value.items[:] if isinstance(value, Items) and value.items is not None else None

    def comprehension(self, item: ast.expr, loop: ast.comprehension, scope: Scope) -> object:
        source = self.value(loop.iter, scope)
        inner, made, inputs = Scope(scope.path, scope.module, scope), [], inputs_of(source)
        if (elements := self.elements(source)) is None:
            return UNSURE
        for element in elements:
            self.bind(loop.target, element, inner)
            tests = [self.test(each, inner) for each in loop.ifs]
            if not all(tests):
                return UNSURE
            if all(each and each.value for each in tests):
                made.append(self.value(item, inner))
                inputs |= inputs_of(*tests)
        return listed(made, self.doubt, inputs)


def _resting_on(value: object, cause: object) -> object:
    return Known(value.value, inputs_of(value, cause)) if isinstance(value, Known) else value


@per_module
def _altered(module: Module) -> set[str]:
    found = _ALTERED.findall(module.source)
    return {name for names in found for name in re.findall(r"\w+", " ".join(names))}
