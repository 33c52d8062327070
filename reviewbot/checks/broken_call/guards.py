"""What around a call says that its failure is expected, or that it does not happen."""

import ast
import re
from collections.abc import Collection

from reviewbot.checks.broken_call.inquiry import Break
from reviewbot.checks.broken_call.sites import Site
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import bindings_of
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.classes import heirs_of, receiver
from reviewbot.lang.python.decorators import decorator
from reviewbot.lang.python.excuses import caught_by, is_harmless, tries_around
from reviewbot.lang.python.module import (
    Function,
    Module,
    called_name,
    dotted_name,
    lines_of,
    string_value,
)
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.tree import Tree

_INTROSPECTS = re.compile(r"signature\(|argspec\(|co_varnames|co_argcount|iscoroutinefunction")
_ASKS = re.compile(r"(?i)version|hasattr|isinstance|issubclass|support|accept|\btype\(")


def is_excused(tree: Tree, broken: Break) -> bool:
    site, target = broken.site, broken.misfit.signature.target
    if site is None:
        return False
    path, module = site.source
    # In a test, the object is often a mock, so only a certain misfit counts.
    if not broken.is_sure and (is_test_code(path) or is_test_code(target.path)):
        return True
    if _is_between_stand_ins(site, target):
        return True
    error = "ValueError" if broken.misfit.kind == "unpack" else "TypeError"
    if is_harmless(module, site.node, error) or _is_one_of_two_attempts(site, error):
        return True
    tests = [
        each
        for each in tests_over(module, site.node)
        if not isinstance(module.parent(each.node), ast.Assert)
    ]
    if any(_asks_what_it_takes(module, each.node, broken.misfit.names) for each in tests):
        return True
    is_one_of_several = not broken.is_sure or tree.holder(target.path)[0] != tree.holder(path)[0]
    if is_one_of_several and any(_ASKS.search(module.segment(each.node)) for each in tests):
        return True
    return _is_swapped_out(site)


def is_out_of_reach(resolver: Resolver, site: Site, cls: Value) -> bool:
    """Other code holds a Ray actor by a handle, on which only `.remote` calls a method."""
    holder = getattr(site.named, "value", site.named)
    if site.is_remote or receiver(site.source.module, holder, is_called=False):
        return False
    if decorator(resolver, cls, "ray.remote"):
        return True
    heirs = [each for each in heirs_of(resolver, cls) if not is_test_code(each.path)]
    return bool(heirs) and all(decorator(resolver, each, "ray.remote") for each in heirs)


def _is_between_stand_ins(site: Site, target: Value) -> bool:
    """A test may define both caller and callee, to see how the real code bears the error."""
    path, module = site.source
    around = [each for each in module.ancestors(site.node) if isinstance(each, Function)]
    is_nested = is_test_code(path) and target.path == path and len(around) > 1
    return is_nested and target.line in lines_of(around[-1])


def _asks_what_it_takes(module: Module, test: ast.expr, names: Collection[str]) -> bool:
    """By naming the parameter, or through what `inspect` has said."""
    pending, seen = [test], set[str]()
    for node in pending:  # which grows
        if _INTROSPECTS.search(module.segment(node)):
            return True
        for each in ast.walk(node):
            if isinstance(each, ast.Name) and each.id not in seen:
                seen.add(each.id)
                pending += (b.value for b in bindings_of(module, each, each.id) if b.value)
    return any(string_value(each) in names for each in ast.walk(test))


def _is_one_of_two_attempts(site: Site, error: str) -> bool:
    """Whether a handler makes the call in another way, or this call is that other way."""
    module = site.source.module
    around = (each for each in module.ancestors(site.node) if isinstance(each, ast.ExceptHandler))
    handlers = (each for attempt in tries_around(module, site.node) for each in attempt.handlers)
    calls = (node for each in handlers for node in ast.walk(each) if isinstance(node, ast.Call))
    return any(error in caught_by(each) for each in around) or site.name in map(called_name, calls)


def _is_swapped_out(site: Site) -> bool:
    """Whether the file may put something else, such as a mock, in the callee's place."""
    (path, module), written = site.source, dotted_name(site.named)
    if f"{written}.register_forward_" in module.source:
        return True  # a hook may change a module's arguments or its result
    if not isinstance(site.named, ast.Attribute) or site.name == "__init__":
        return False
    scope = module.enclosing_function(site.node) if is_test_code(path) else None
    if scope and re.search(rf"""["'.]{site.name}["']""", ast.unparse(scope)):
        return True
    if not written or written == f"self.{site.name}":
        return False  # a class's own attributes are known
    return bool(re.search(rf"\b{re.escape(written)}\s*=[^=]", module.source))
