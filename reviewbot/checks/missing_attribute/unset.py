"""Reads of an attribute that the class defines, but has not set by then."""

import ast
import re
from collections.abc import Iterator, Sequence, Set

from reviewbot.checks.missing_attribute.elsewhere import is_set_outside, stems
from reviewbot.checks.missing_attribute.miss import Miss, is_excused, is_read, lacks
from reviewbot.checks.missing_attribute.surface import (
    ALWAYS_CALLED,
    CONSTRUCTORS,
    may_have,
    members_of,
    text_of,
    unknown_part,
)
from reviewbot.impact.places import Clue
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import class_bindings, scopes_of
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.classes import (
    Store,
    class_at,
    class_value,
    linearize,
    stores,
    subclasses,
)
from reviewbot.lang.python.flow import Flow
from reviewbot.lang.python.module import Function, Module, dotted_name, per_module
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.prose import code

_KEYWORDS = {"is", "not", "none", "and", "or", "in"}


def unset(resolver: Resolver, source: Source, cls: ast.ClassDef) -> Iterator[Miss]:
    path, module = source
    value = class_value(path, cls)
    for name, assigned in stores(module, cls.lineno).items():
        plain = [each for each in assigned if not isinstance(each.statement, ast.AugAssign)]
        if name in class_bindings(cls) or len({each.method for each in plain}) != 1:
            continue
        reads = _reads(module).get(cls, {}).get(name, [])
        misses = [*_too_early(source, cls, plain, reads)] or [*_skipped(source, cls, plain, reads)]
        if misses and _is_only_its_own(resolver, value, name):
            yield from misses
    yield from _left_to_the_base(resolver, source, cls)


def _too_early(
    source: Source, cls: ast.ClassDef, plain: Sequence[Store], reads: Sequence[ast.Attribute]
) -> Iterator[Miss]:
    """Outside a constructor, a condition may hold the read back until a later call."""
    path, module = source
    method, first = plain[0].method, plain[0].statement
    if any(module.enclosing_function(each.statement) is not method for each in plain):
        return
    for read in reads:
        is_before = (read.lineno, read.col_offset) < (first.lineno, first.col_offset)
        is_its_value = plain[0].value in (read, *module.ancestors(read))
        if not ((is_before or is_its_value) and _runs_in(module, read, method)):
            continue
        is_in_loop = any(isinstance(a, ast.For | ast.While) for a in module.ancestors(read))
        if any(tests_over(module, read)) and (is_in_loop or method.name not in CONSTRUCTORS):
            continue
        if is_excused(module, read):
            continue
        clue = Clue(f"Only {code(method.name)} sets it, after the read.", path, first.lineno)
        advice = "Set it first." if method.name in CONSTRUCTORS else "Set it in the constructor."
        yield _miss(cls, read, read.attr, "is read before anything sets it", clue, advice)


def _skipped(
    source: Source, cls: ast.ClassDef, plain: Sequence[Store], reads: Sequence[ast.Attribute]
) -> Iterator[Miss]:
    path, module = source
    method, statements = plain[0].method, {each.statement for each in plain}
    if method.name not in CONSTRUCTORS or _seems_to_set(method.body, statements):
        return
    chains = [[each, *module.ancestors(each)] for each in statements]
    # Two separate tests may well be cases of one choice.
    outermost = {chain[chain.index(method) - 1] for chain in chains}
    if len(outermost) > 1 and outermost.isdisjoint(statements):
        return
    if not all(
        module.enclosing_function(each.statement) is method and each.value for each in plain
    ):
        return
    asked = (ast.unparse(t.node) for each in statements for t in tests_over(module, each))
    words = stems(plain[0].target.attr, *asked) - _KEYWORDS
    exposed = [
        each
        for each in reads
        if _expects_it_always(module, each, method)
        and not any(stems(ast.unparse(t.node)) & words for t in tests_over(module, each))
        and not is_excused(module, each)
    ]
    if not exposed:
        return
    flow = Flow(path, module, method)
    for read in exposed:
        skips = flow.unbound(ast.unparse(read), read if _runs_in(module, read, method) else None)
        questions = skips.questions()
        tests = [q.node for q in questions if q.kind == "test" and isinstance(q.node, ast.expr)]
        if not tests or len(tests) < len(questions):  # loops seldom run empty
            continue
        if any(flow.holds(each.node).questions() & questions for each in tests_over(module, read)):
            continue
        test = min(tests, key=lambda each: (each.lineno, each.col_offset))
        text = f"Whether {code(method.name)} sets it depends on {code(ast.unparse(test), 80)}."
        problem = f"is set on only some paths through {code(method.name)}, and read on the others"
        advice = "Give it a value, such as None, on every path."
        miss = _miss(cls, read, read.attr, problem, Clue(text, path, test.lineno), advice)
        yield miss._replace(is_certain=False)


def _seems_to_set(block: Sequence[ast.stmt], setters: Set[ast.stmt]) -> bool:
    """A quick and lenient look, in which a chain of cases with no `else` is complete."""
    for statement in block:
        if statement in setters or isinstance(statement, ast.Raise):
            return True
        if isinstance(statement, ast.If):
            arms, rest = [statement.body], statement.orelse
            while len(rest) == 1 and isinstance(rest[0], ast.If):
                arms, rest = [*arms, rest[0].body], rest[0].orelse
            arms += [rest] if rest or len(arms) == 1 else []
            others = [arm for arm in arms if not _seems_to_set(arm, setters)]
            if not others:
                return True
            if any(isinstance(each, ast.Return) for arm in others for each in arm):
                return False
    return False


def _expects_it_always(module: Module, read: ast.Attribute, constructor: Function) -> bool:
    """Most methods that use an optional part are called only where it exists."""
    method = module.enclosing_function(read)
    if method is constructor or _is_tested(module, read):
        return True
    return bool(method and method.name in ALWAYS_CALLED and not any(tests_over(module, read)))


def _is_tested(module: Module, read: ast.Attribute) -> bool:
    """Whether the code asks if it is None, and so takes it to exist where it has no value."""
    match module.parent(read):
        case ast.Compare(_, [ast.Is() | ast.IsNot()], [ast.Constant(None)]) as test:
            return not isinstance(module.parent(test), ast.Assert)
    return False


def _left_to_the_base(resolver: Resolver, source: Source, cls: ast.ClassDef) -> Iterator[Miss]:
    """Where a subclass's `__init__` never calls the base's, which alone sets what it needs."""
    path, module = source
    own = [each.node for each in class_bindings(cls).get("__init__", [])]
    if not (cls.bases and len(own) == 1 and isinstance(own[0], Function)) or is_test_code(path):
        return
    if len(re.findall(r"__init__\b", text_of(module, cls))) > 1:
        return
    value = class_value(path, cls)
    order = linearize(resolver, value)
    for name, use in _needs(resolver, source, cls):
        setters = [each for each in order if may_have(resolver, [each], name)]
        if len(setters) != 1 or not isinstance(base := setters[0], Value) or base == value:
            continue
        home = resolver.tree.module(base.path)
        assigned = stores(home, base.line).get(name, [])
        if name in class_bindings(class_at(home, base.line)) or is_excused(module, use):
            continue
        is_skipped = {each.method.name for each in assigned} == {"__init__"}
        if is_skipped and _is_only_its_own(resolver, value, name, base):
            problem = f"is set by {code(f'{base.name}.__init__')}, which is never called"
            text = f"Only this sets it, and {code(ast.unparse(use))} needs it."
            clue = Clue(text, base.path, assigned[0].statement.lineno)
            advice = "Call `super().__init__`, or set it in the subclass too."
            yield _miss(cls, use, name, problem, clue, advice)


def _needs(
    resolver: Resolver, source: Source, cls: ast.ClassDef
) -> Iterator[tuple[str, ast.Attribute]]:
    """What a class reads, and what is always read by the inherited methods that it uses."""
    order = linearize(resolver, class_value(source.path, cls))
    for name, uses in _reads(source.module).get(cls, {}).items():
        yield from ((name, use) for use in uses)
        owner = next((each for each in order if may_have(resolver, [each], name)), None)
        if isinstance(owner, Value) and owner != order[0]:
            home = resolver.tree.module(owner.path)
            base = class_at(home, owner.line)
            methods = [each.node for each in class_bindings(base).get(name, [])]
            for inner in (each for reads in _reads(home).get(base, {}).values() for each in reads):
                is_there = home.enclosing_function(inner) in methods
                if is_there and not (any(tests_over(home, inner)) or is_excused(home, inner)):
                    yield inner.attr, uses[0]


def _is_only_its_own(resolver: Resolver, cls: Value, name: str, base: Value | None = None) -> bool:
    """Whether nothing but the class, or that base, may set it."""
    order = linearize(resolver, cls)

    def another_may(classes: Sequence[Value | str]) -> bool:
        others = [each for each in classes if each not in (cls, base)]
        return may_have(resolver, others, name) or bool(unknown_part(resolver, classes))

    if another_may(order) or members_of(resolver, cls).patterns:
        return False
    if re.search(rf"""["']{name}["']""", resolver.tree.text(cls.path)):
        return False
    if any(map(another_may, subclasses(resolver, cls))):
        return False
    return not is_set_outside(resolver, cls.path, name, order)


def _runs_in(module: Module, read: ast.Attribute, method: Function) -> bool:
    scopes = (each for each in scopes_of(module, read) if isinstance(each, Function | ast.Lambda))
    return next(scopes, None) is method


def _miss(
    cls: ast.ClassDef, use: ast.Attribute, name: str, problem: str, clue: Clue, advice: str
) -> Miss:
    summary = f"{code(f'{cls.name}.{name}')} {problem}"
    return Miss(use, cls.name, name, summary, [clue], advice, lacks(cls.name, name))


@per_module
def _reads(module: Module) -> dict[ast.ClassDef | None, dict[str, list[ast.Attribute]]]:
    """Those through `self`, by class and name."""
    found: dict[ast.ClassDef | None, dict[str, list[ast.Attribute]]] = {}
    for node in module.nodes(ast.Attribute):
        if dotted_name(node.value) == "self" and is_read(module, node):
            by_name = found.setdefault(module.enclosing_class(node), {})
            by_name.setdefault(node.attr, []).append(node)
    return found
