"""Whether the object of a call can be of the class whose method does not fit."""

import ast
import re
from collections.abc import Iterable, Sequence

from reviewbot.checks.broken_call.handed import handed
from reviewbot.checks.broken_call.sites import Site
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.classes import Ancestor, class_value, linearize, stores, subclasses
from reviewbot.lang.python.instances import class_named
from reviewbot.lang.python.module import dotted_name, is_none
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.signatures import Signature, method_of


def inherits_call(site: Site, order: Sequence[Ancestor]) -> bool:
    """False where a call through `self` is in a method that the class replaces."""
    return dotted_name(_holder(site)) != "self" or _keeps_caller(site, order)


def may_be_handed(resolver: Resolver, site: Site, method: Signature) -> bool:
    """Not where the object is a parameter, and every caller builds it from another class."""
    classes = handed(resolver, site.source, _holder(site))
    return not classes or _any_has(resolver, classes, method)


def is_ruled_out(
    resolver: Resolver, site: Site, order: Sequence[Ancestor], method: Signature
) -> bool:
    """By an `isinstance` on the way, or by what the caller's classes keep in the attribute."""
    holder = _holder(site)
    for test in tests_over(site.source.module, site.node):
        match test:
            case (ast.Call(ast.Name("isinstance"), [subject, kind]), True) if ast.dump(
                subject
            ) == ast.dump(holder):
                kinds = kind.elts if isinstance(kind, ast.Tuple) else [kind]
                named = [class_named(resolver, site.source, each) for each in kinds]
                others = [each for each in named if each and each not in order]
                if others == named and not _any_has(resolver, others, method):
                    return True
    declared = _declared(resolver, site)
    if declared and not any(each is None or each in order for each in declared):
        return True
    kept = _kept(resolver, site)
    return bool(kept) and not _any_has(resolver, kept, method)


def _holder(site: Site) -> ast.expr:
    return site.named.value if isinstance(site.named, ast.Attribute) else site.named


def _any_has(resolver: Resolver, classes: Iterable[Value], method: Signature) -> bool:
    methods = (method_of(resolver, cls, method.target.name) for cls in classes)
    return any(not each or each.target == method.target for each in methods)


def _declared(resolver: Resolver, site: Site) -> list[Value | None]:
    """The members of the union that the caller's class declares `self.x` as."""
    holder, owner = _holder(site), site.source.module.enclosing_class(site.node)
    if not (owner and isinstance(holder, ast.Attribute) and dotted_name(holder.value) == "self"):
        return []
    fields = (each.statement for each in class_bindings(owner).get(holder.attr, ()))
    pending = [each.annotation for each in fields if isinstance(each, ast.AnnAssign)]
    members = []
    while pending:
        match node := pending.pop():
            case ast.BinOp(left, ast.BitOr(), right):
                pending += (left, right)
            case ast.Subscript(ast.Name("Optional" | "Union"), inner):
                pending += inner.elts if isinstance(inner, ast.Tuple) else [inner]
            case _ if not is_none(node):
                members.append(class_named(resolver, site.source, node))
    return members if len(members) > 1 else []


def _kept(resolver: Resolver, site: Site) -> set[Value]:
    """What the classes that run the call build for `self.x`. Empty unless all of it is in sight."""
    holder, owner = _holder(site), site.source.module.enclosing_class(site.node)
    if not (owner and isinstance(holder, ast.Attribute) and dotted_name(holder.value) == "self"):
        return set()
    cls = class_value(site.source.path, owner)
    orders = [linearize(resolver, cls), *subclasses(resolver, cls)]
    homes = {each for order in orders if _keeps_caller(site, order) for each in order}
    classes: set[Value] = set()
    for home in (each for each in homes if isinstance(each, Value)):
        source = resolver.source(home.path)
        for store in stores(source.module, home.line).get(holder.attr, ()):
            if store.value and is_none(store.value):
                continue
            if not (store.value and (built := handed(resolver, source, store.value))):
                return set()
            classes |= built
    return classes


def _keeps_caller(site: Site, order: Sequence[Ancestor]) -> bool:
    """Whether a class still runs the method that holds the call."""
    path, module = site.source
    if not (owner := module.enclosing_class(site.node)):
        return True
    cls = class_value(path, owner)
    caller = site.scope.removeprefix(f"{module.qualified_name(owner)}.").partition(".")[0]
    passes_up = rf"super\([^()]*\)\.{caller}\(|\.{caller}\(self[,)]"
    for each in order[: order.index(cls)] if cls in order else ():
        if isinstance(each, Value) and isinstance(each.node, ast.ClassDef):
            for binding in class_bindings(each.node).get(caller, ()):
                if not re.search(passes_up, ast.unparse(binding.statement)):
                    return False
    return True
