"""Follow a test's statements and calls, and note each file that it reads."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import cast

from reviewbot.checks.path_anchoring.file_reads import library
from reviewbot.checks.path_anchoring.file_reads.expressions import (
    Evaluator,
    Frame,
    decorator_names,
    member,
    rounds,
)
from reviewbot.checks.path_anchoring.file_reads.guards import (
    asks_where_it_runs,
    expects_missing,
    is_demanded,
    swallows_missing,
)
from reviewbot.checks.path_anchoring.file_reads.values import (
    Callee,
    Constant,
    Hop,
    Imported,
    Items,
    Namespace,
    Read,
    Text,
    Value,
    truth,
)
from reviewbot.errors import PastLimit
from reviewbot.lang.locations import fixed_part, is_within, resolve
from reviewbot.lang.python import resolver
from reviewbot.lang.python.bindings import Binding
from reviewbot.lang.python.module import (
    bound_name,
    last_name,
    parameter_defaults,
    parameters,
    read_module,
)
from reviewbot.repo.snapshot import Snapshot

_MAX_DEPTH = 6
_MAX_STEPS = 500_000
# Decorators that pass the arguments on as they are.
_TRANSPARENT = {"staticmethod", "classmethod", "cache", "lru_cache", "contextmanager", "no_grad"}
_ENDS_TEST = ("skip", "xfail", "skipTest")


class Flow:
    """`is_file` picks the relative paths that are worth following into other modules."""

    def __init__(self, snapshot: Snapshot, path: str, is_file: Callable[[str], bool]) -> None:
        self.snapshot, self.path, self.is_file = snapshot, path, is_file
        self.evaluator = Evaluator(self._call)
        self.reads: list[Read] = []
        self.handled: set[str] = set()  # paths that were written, or checked for
        self._modules: dict[str, Namespace] = {}
        self._steps = 0

    def load(self, path: str) -> Namespace:
        """A module's globals. For the test's own file, this notes what importing it reads."""
        if path not in self._modules:
            module = read_module(self.snapshot, path)
            scope = self._modules[path] = Namespace(path, module)
            scope.names |= {"__name__": Text("module"), "__file__": None}
            self._block(module.tree.body, Frame(scope, path == self.path))
        return self._modules[path]

    def enter(
        self, callee: Callee, args: Sequence[Value], named: Mapping[str, Value], outer: Frame
    ) -> Value:
        spec, home = callee.node.args, callee.scope
        scope = Namespace(home.path, home.module, (home,))
        frame = Frame(scope, home.path == self.path, outer.hops, outer.is_muted)
        positional = [*spec.posonlyargs, *spec.args]
        for each in parameters(spec):
            scope.names[each.arg] = None
        for each, default in parameter_defaults(spec):
            if default and "**" not in named:
                scope.names[each.arg] = self.evaluator.value(default, replace(frame, scope=home))
        given = [callee.receiver, *args] if callee.receiver else args
        scope.names |= {each.arg: value for each, value in zip(positional, given, strict=False)}
        scope.names |= {name: value for name, value in named.items() if name in scope.names}
        self._block(callee.node.body, frame)
        results = frame.returned
        return results[0] if results and all(each == results[0] for each in results) else None

    def _block(self, body: Sequence[ast.stmt], frame: Frame) -> bool:
        """Returns whether what follows the block can be reached."""
        for statement in body:
            self._steps += 1
            if self._steps > _MAX_STEPS:
                raise PastLimit(self.path, f"following it takes over {_MAX_STEPS:,} statements")
            if isinstance(statement, ast.If) and asks_where_it_runs(
                frame.scope.module.segment(statement.test)
            ):
                frame = replace(frame, is_muted=True)
            returns = len(frame.returned)
            if not self._statement(statement, frame):
                return False
            if len(frame.returned) > returns and not isinstance(statement, ast.Expr):
                frame = frame.perhaps()  # it may have returned
        return True

    def _statement(self, node: ast.stmt, frame: Frame) -> bool:
        evaluate, names = self.evaluator.value, frame.scope.names
        match node:
            case ast.Assign(targets, value):
                result = evaluate(value, frame)
                for target in targets:
                    self.evaluator.assign(target, result, frame)
            case ast.AnnAssign(target, value=value) if value:
                self.evaluator.assign(target, evaluate(value, frame), frame)
            case ast.AugAssign():
                self.evaluator.augment(node, frame)
            case ast.Expr(value):
                evaluate(value, frame)
                return not (isinstance(value, ast.Call) and last_name(value.func) in _ENDS_TEST)
            case ast.Assert(test):
                evaluate(test, frame)
            case ast.Return(result_node):
                frame.returned.append(
                    evaluate(result_node, frame) if result_node else Constant(None)
                )
                return False
            case ast.Raise() | ast.Continue() | ast.Break():
                return False
            case ast.If(test, body, orelse):
                if (is_true := truth(evaluate(test, frame))) is not None:
                    return self._block(body if is_true else orelse, frame)
                return self._branches([body, orelse], frame)
            case ast.For() | ast.AsyncFor():
                for item in rounds(evaluate(node.iter, frame)):
                    self.evaluator.assign(node.target, item, frame)
                    self._branches([node.body] if item else [node.body, []], frame)
            case ast.While(test, body):
                evaluate(test, frame)
                self._branches([body, []], frame)
            case ast.Match(subject, cases):
                evaluate(subject, frame)
                self._branches([*(case.body for case in cases), []], frame)
            case ast.With() | ast.AsyncWith():
                is_expected = any(expects_missing(item.context_expr) for item in node.items)
                inner = replace(frame, is_muted=True) if is_expected else frame
                for managed in node.items:
                    result = evaluate(managed.context_expr, inner)
                    if managed.optional_vars:
                        self.evaluator.assign(managed.optional_vars, result, frame)
                return self._block(node.body, inner) or is_expected
            case ast.Try() | ast.TryStar():
                is_caught = any(map(swallows_missing, node.handlers))
                inner = replace(frame, is_muted=True) if is_caught else frame
                goes_on = self._block(node.body, inner) and self._block(node.orelse, frame)
                return self._block(node.finalbody, frame) and goes_on
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    if reference := Binding(alias, node).imported:
                        names[bound_name(alias)] = Imported(reference, frame.scope.path)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                scope = frame.scope
                names[node.name] = Callee(node, scope.outer[-1] if scope.kind == "class" else scope)
            case ast.ClassDef():
                names[node.name] = self._define_class(node, frame)
        return True

    def _define_class(self, node: ast.ClassDef, frame: Frame) -> Namespace:
        outer = frame.scope.outer[-1] if frame.scope.kind == "class" else frame.scope
        values = (self.evaluator.value(base, frame) for base in node.bases)
        bases = tuple(each for each in values if isinstance(each, Namespace))
        body = Namespace(outer.path, outer.module, (outer,), kind="class")
        self._block(node.body, replace(frame, scope=body))
        return replace(body, outer=bases)

    def _branches(self, ways: Sequence[Sequence[ast.stmt]], frame: Frame) -> bool:
        """Follow each way, and keep the values on which those that go on agree."""
        before, outcomes = frame.scope.names, []
        inner = frame.perhaps() if len(ways) > 1 else frame
        for way in ways:
            frame.scope.names = dict(before) if len(ways) > 1 else before
            if self._block(way, inner):
                outcomes.append(frame.scope.names)
        for outcome in outcomes:
            for name, value in list(outcome.items()):
                agreed = all(other.get(name, value) == value for other in outcomes)
                before[name] = value if agreed else None
        frame.scope.names = before
        return bool(outcomes)

    def _call(self, node: ast.Call, frame: Frame) -> Value:
        evaluate = self.evaluator.value
        owner = evaluate(node.func.value, frame) if isinstance(node.func, ast.Attribute) else None
        name = last_name(node.func)
        callee = (
            member(owner, name)
            if isinstance(node.func, ast.Attribute)
            else evaluate(node.func, frame)
        )
        args = [evaluate(argument, frame) for argument in node.args]
        named = {each.arg or "**": evaluate(each.value, frame) for each in node.keywords}
        if any(isinstance(argument, ast.Starred) for argument in node.args):
            stars = [isinstance(argument, ast.Starred) for argument in node.args]
            args, named["**"] = [*args[: stars.index(True)], None], None
        hop = Hop(frame.scope.path, node, callee.name if isinstance(callee, Imported) else name)
        given = [*args, *named.values()]

        if isinstance(owner, Text):
            if owner.is_path and (use := library.method_use(name, args, named)):
                self._note(use, owner, hop._replace(name=f"pathlib.Path.{name}"), frame)
            return library.method_result(owner, name, args, named)
        if isinstance(callee, Imported):
            if found := library.function_use(callee.name, args, named):
                self._note(*found, hop, frame)
                given = given[1:]
            elif result := library.function_result(callee.name, args):
                if frame.is_ours and isinstance(result, Text) and not args:
                    return replace(result, is_ours=True).starting_at(node)
                return result
            elif any(map(self._is_of_interest, given)):
                callee = self._first_party(callee)
        is_local = (
            isinstance(callee, Callee | Namespace)
            and frame.is_ours
            and _path_of(callee) == self.path
        )
        # Below a library's undecided branch nothing can be proven, so there is no use going on.
        can_prove = frame.is_ours or not frame.is_muted
        if is_local or (can_prove and any(map(self._is_of_interest, [owner, *given]))):
            if isinstance(callee, Namespace) and callee.kind == "class":
                instance = Namespace(callee.path, callee.module, (callee,), kind="instance")
                self._follow(member(instance, "__init__"), args, named, hop, frame)
                return instance
            if isinstance(callee, Callee):
                return self._follow(callee, args, named, hop, frame)
        if library.may_write(name):
            for value in given:
                self._note("writes", value, hop, frame)
        return None

    def _follow(
        self, callee: Value, args: list[Value], named: dict[str, Value], hop: Hop, frame: Frame
    ) -> Value:
        if not isinstance(callee, Callee) or len(frame.hops) >= _MAX_DEPTH:
            return None
        if any(hop.call is earlier.call for earlier in frame.hops):
            return None
        if not _TRANSPARENT.issuperset(decorator_names(callee.node)):
            return None
        hops = (*frame.hops, hop._replace(callee=callee.node))
        return self.enter(callee, args, named, replace(frame, hops=hops))

    def _is_of_interest(self, value: Value, depth: int = 0) -> bool:
        if isinstance(value, Text):
            return value.is_ours and value.relative is not None and self.is_file(value.relative)
        inside = value.values if isinstance(value, Items) else ()
        if isinstance(value, Namespace) and value.kind == "instance":
            inside = tuple(value.names.values())
        return depth < 2 and any(self._is_of_interest(each, depth + 1) for each in inside)

    def _first_party(self, imported: Imported) -> Value:
        names = imported.reference.names
        for end in range(1, len(names) + 1):  # the names after a class are its attributes
            reference = imported.reference._replace(names=names[:end])
            found = resolver.resolver_of(self.snapshot).lookup(imported.importer, reference)
            if isinstance(found, resolver.Value):
                return reduce(
                    member, (found.name, *names[end:]), cast(Value, self.load(found.path))
                )
        return None

    def _note(self, use: library.Use, value: Value, hop: Hop, frame: Frame) -> None:
        if not (isinstance(value, Text) and value.origin and value.relative is not None):
            return
        path = resolve("", fixed_part(value.relative))
        if use == "writes" or (use == "probes" and not is_demanded(frame.scope.module, hop.call)):
            self.handled.add(path)
            return
        is_handled = any(is_within(path, p) or is_within(p, path) for p in self.handled - {""})
        if not (frame.is_muted or is_handled):
            effect = "asserts" if use == "probes" else use
            self.reads.append(Read(value, (*frame.hops, hop), effect))


def _path_of(value: Callee | Namespace) -> str:
    return value.scope.path if isinstance(value, Callee) else value.path
