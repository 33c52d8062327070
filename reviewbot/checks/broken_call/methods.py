"""Calls whose target depends on the object's class, and calls on objects of unknown class."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.broken_call.guards import is_out_of_reach
from reviewbot.checks.broken_call.inquiry import Break, Inquiry
from reviewbot.checks.broken_call.misfits import Misfit, misfit
from reviewbot.checks.broken_call.receivers import inherits_call, is_ruled_out, may_be_handed
from reviewbot.checks.broken_call.results import is_stub
from reviewbot.checks.broken_call.sites import Site, unpacking
from reviewbot.impact.places import Clue
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.calls import bind
from reviewbot.lang.python.classes import Ancestor, class_nodes, class_value, linearize, subclasses
from reviewbot.lang.python.module import Function
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.returns import with_node
from reviewbot.lang.python.signatures import (
    EMPTY_BASE,
    Signature,
    is_abstract,
    is_shadowed,
    method_in,
    method_of,
    on_receiver,
)
from reviewbot.prose import code

_MAX_NAMESAKES = 25  # files; a name in more says nothing of its owner
# Names of one word, and these, are as likely to be another package's.
COMMON = re.compile(r"_*[^_]+_*|.*(state_dict|_pretrained|zero_grad|chat_template|(to|from)_dict)")


class _Variant(NamedTuple):
    """What a call runs on one class."""

    order: Sequence[Ancestor]
    found: Signature | None  # None is not known
    wrong: Misfit | None


def on_known_class(inquiry: Inquiry, site: Site, found: Signature) -> Iterator[Break]:
    """`found` is what the class itself has. An object of a subclass may have another."""
    resolver, instance = inquiry.resolver, found.instance
    cls = found.receiver or (instance and instance.cls)
    assert cls
    wrong = misfit(resolver, site, found)
    is_exact = bool(instance and instance.is_exact)
    if not wrong and (is_exact or not _may_outgrow_overrides(inquiry, site, found)):
        return
    own = _Variant(linearize(resolver, cls), found, wrong)
    if is_shadowed(resolver, own.order, found.target.name):
        return
    others = [] if is_exact else _variants(resolver, site, cls, found)
    targets = (each.found.target for each in (own, *others) if each.found)
    if not wrong:
        yield from _of_overrides(resolver, site, others)
    elif all(each.wrong for each in others):
        if others or not _is_interface(own.order, found):
            yield _of_callee(inquiry, site, found, wrong)
    elif _is_virtual(site, found) and any(map(inquiry.reshaping, targets)):
        yield from _of_overrides(
            resolver, site, [own, *others]
        )  # the change updated only some of them


def on_hosts(inquiry: Inquiry, site: Site, mixin: Value) -> Iterator[Break]:
    """A call through `self` of a method that only subclasses have."""
    resolver = inquiry.resolver
    order = linearize(resolver, mixin)
    if any(_may_define(each, site.name) for each in order):
        return
    if is_shadowed(resolver, order, site.name) or not inquiry.definers(site.name):
        return
    hosts = _variants(resolver, site, mixin, None)
    if hosts and (first := hosts[0].wrong) and all(each.wrong for each in hosts):
        host = hosts[0].order[0]
        assert isinstance(host, Value)
        text = f"{code(mixin.name)} gets {code(site.name)} from its subclass {code(host.name)}."
        yield Break(site, first, reasons=[Clue(text, host.path, host.line)])
    else:
        yield from _of_overrides(resolver, site, hosts)


def on_unknown_class(inquiry: Inquiry, site: Site) -> Iterator[Break]:
    """A call that fits a method on just one side of the change is taken to be meant for it."""
    resolver = inquiry.resolver
    is_touched = inquiry.is_touched(site.source.path, site.node)
    if site.name in site.scope.split(".") and not site.is_remote:
        return  # a method that calls its namesake wraps something of another kind
    is_telling = site.is_remote or not COMMON.fullmatch(site.name)
    for each in inquiry.reshaped.get(site.name, ()):
        if not (each.owner and each.old_owner):
            continue
        owner = with_node(resolver, each.owner)
        new = method_of(resolver, owner, site.name)
        old = method_of(each.old_side, with_node(each.old_side, each.old_owner), site.name)
        if not (new and old):
            continue
        now, before = misfit(resolver, site, new), misfit(each.old_side, site, old)
        if before and not now and is_touched:
            yield from _of_relatives(inquiry, site, owner, new)
        elif now and not before and is_telling:
            yield from _of_narrowed(inquiry, site, owner, old, now)
    if site.is_remote and is_touched and site.name not in inquiry.reshaped:
        every = _namesakes(inquiry, site, site.name)
        if every and (first := every[0].wrong) and all(each.wrong for each in every):
            yield Break(site, first, "namesake", is_sure=False)


def _of_callee(inquiry: Inquiry, site: Site, found: Signature, wrong: Misfit) -> Break:
    if not (instance := found.instance):
        return Break(site, wrong)
    how = "is declared as" if instance.is_declared else "is built as"
    reason = Clue(f"The object {how} {code(instance.cls.name)}.", instance.path, instance.line)
    # An annotation may name only one of the classes that stand in for each other.
    others = _namesakes(inquiry, site, found.target.name) if instance.is_declared else []
    is_sure = others is not None and all(each.wrong for each in others)
    return Break(site, wrong, is_sure=is_sure, reasons=[reason])


def _of_overrides(resolver: Resolver, site: Site, variants: Sequence[_Variant]) -> Iterator[Break]:
    for order, found, wrong in variants:
        cls = order[0]
        assert isinstance(cls, Value)
        if not (found and wrong) or _is_interface(order, found):
            continue
        if not inherits_call(site, order) or is_out_of_reach(resolver, site, cls):
            continue
        if not is_ruled_out(resolver, site, order, found):
            text = f"On an instance of {code(cls.name)}, the call runs {code(found.label)}."
            yield Break(site, wrong, "override", False, [Clue(text, cls.path, cls.line)])


def _of_relatives(inquiry: Inquiry, site: Site, owner: Value, new: Signature) -> Iterator[Break]:
    """The call needs what one method has just gained. The rest of its family may lack that."""
    resolver, (path, module) = inquiry.resolver, site.source
    # An old call was for the whole family, but a new one may be for this class alone.
    is_old = module.segment(site.named) in inquiry.old_text(path)
    root = _root(resolver, owner, site.name) if is_old else owner
    first = _variant_of(resolver, site, root, site.name)
    text = (
        f"The call fits {code(new.label)} only since this change, so it is meant for that method."
    )
    reason = Clue(text, new.target.path, new.target.line)
    for each in _of_overrides(
        resolver, site, [first, *_variants(resolver, site, root, first.found)]
    ):
        if may_be_handed(resolver, site, each.misfit.signature):
            yield each._replace(reasons=[reason, *each.reasons])


def _of_narrowed(
    inquiry: Inquiry, site: Site, owner: Value, old: Signature, wrong: Misfit
) -> Iterator[Break]:
    resolver = inquiry.resolver
    if (every := _namesakes(inquiry, site, site.name)) is None:
        return
    fitting = [each for each in every if not each.wrong]
    if not fitting:
        yield Break(site, wrong, "namesake", is_sure=False)
    elif old.parameters.takes_more and all(map(_takes_anything, fitting)):
        return  # no method that does the work ever took this call, so it is meant for another
    elif all(_root(resolver, owner, site.name) in each.order for each in fitting):
        yield from _of_overrides(resolver, site, [_variant_of(resolver, site, owner, site.name)])


def _takes_anything(variant: _Variant) -> bool:
    order, found, _ = variant
    return bool(found and found.parameters.takes_more and _is_interface(order, found))


def _may_outgrow_overrides(inquiry: Inquiry, site: Site, found: Signature) -> bool:
    """Whether it is worth a search. An override takes at least what its base requires."""
    name = found.target.name
    if not _is_virtual(site, found) or is_test_code(site.source.path):
        return False
    bound = bind(found.parameters, site.call)
    if found.instance and (bound.unknown or bound.surplus):
        return False  # an interface with `**kwargs` leaves it to each caller to know its object
    is_demanding = bound.values.keys() - {*found.parameters.required} or bound.unknown
    is_new = inquiry.is_touched(site.source.path, site.node) and (is_demanding or unpacking(site))
    if not (is_new or name in inquiry.reshaped):
        return False
    return sum(map(len, inquiry.definers(name).values())) > 1


def _is_virtual(site: Site, found: Signature) -> bool:
    """`super()` and `cls(...)` are written for certain subclasses, and not for all."""
    holder = getattr(site.named, "value", None)
    return bool(found.instance) or isinstance(holder, ast.Name)


def _variants(
    resolver: Resolver, site: Site, cls: Value, declared: Signature | None
) -> list[_Variant]:
    """Each other method that a subclass has, with the order of the first such class."""
    name = site.name if not declared else "__init__" if declared.built else declared.target.name
    own = linearize(resolver, cls)
    found: dict[Value | None, _Variant] = {}
    for order in sorted(subclasses(resolver, cls), key=len):
        added = [each for each in order if isinstance(each, Value) and each not in own]
        if is_shadowed(resolver, added, name):
            other = None
        elif name != "__init__" and not any(_may_define(each, name) for each in added):
            continue
        elif declared and declared.receiver:
            other = on_receiver(resolver, order, cls, site.callee)
        else:
            other = method_in(resolver, order, name)
        if (target := other.target if other else None) not in found:
            found[target] = _Variant(order, other, misfit(resolver, site, other) if other else None)
    return [each for target, each in found.items() if not (declared and target == declared.target)]


def _variant_of(resolver: Resolver, site: Site, cls: Value, name: str) -> _Variant:
    found = method_of(resolver, cls, name)
    return _Variant(
        linearize(resolver, cls), found, misfit(resolver, site, found) if found else None
    )


def _namesakes(inquiry: Inquiry, site: Site, name: str) -> list[_Variant] | None:
    """Every method of a name outside the tests. None where there are too many."""
    paths = [path for path in inquiry.definers(name) if not is_test_code(path)]
    if len(paths) > _MAX_NAMESAKES:
        return None
    return [
        _variant_of(inquiry.resolver, site, class_value(path, node), name)
        for path in paths
        for node in inquiry.resolver.tree.module(path).nodes(ast.ClassDef)
        if name in class_bindings(node)
    ]


def _root(resolver: Resolver, cls: Value, name: str) -> Value:
    """The class that a method comes from, going by what each definition overrides."""
    above = (each for each in linearize(resolver, cls)[1:] if isinstance(each, Value))
    parent = next((each for each in above if _may_define(each, name)), None)
    return _root(resolver, parent, name) if parent else cls


def _may_define(cls: Ancestor, name: str) -> bool:
    if isinstance(cls, str):
        return not EMPTY_BASE.fullmatch(cls)
    return isinstance(cls.node, ast.ClassDef) and name in class_bindings(cls.node)


def _is_interface(order: Sequence[Ancestor], found: Signature) -> bool:
    """Whether the method only says what others implement."""
    target = found.target
    # By place, since the order's nodes may be those of an earlier parse.
    beside = class_nodes([e for e in order if isinstance(e, Value) and e.path == target.path])
    homes = (each for each in beside if any(part.lineno == target.line for part in each.body))
    if any("Protocol" in ast.unparse(base) for home in homes for base in home.bases):
        return True
    return is_abstract(target) or (isinstance(target.node, Function) and is_stub(target.node))
