"""Keywords that `**kwargs` takes, though they were meant for a parameter."""

import ast
import re
from collections.abc import Iterator

from reviewbot.checks.misplaced_argument.mistakes import Mistake
from reviewbot.checks.misplaced_argument.sites import Site
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.calls import bind
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.mentions import is_near
from reviewbot.lang.python.module import Function, Module, last_name, parameters
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.returns import live
from reviewbot.lang.python.signatures import Signature, method_in
from reviewbot.lang.python.sources import find_word
from reviewbot.prose import code

_HANDS_UP = re.compile(r"\.__init__\(.*\*\*")


def swallowed(
    resolver: Resolver, module: Module, site: Site, before: Site | None
) -> Iterator[Mistake]:
    """`before` is the same call at the base, if the callee was altered."""
    taken = site.target.parameters
    if not taken.takes_any:
        return
    bound = bind(taken, site.call)
    known = [*taken.keywords, *_handed_up(resolver, site.target)] if bound.unknown else []
    given = {*bound.values, *(each.arg for each in bound.unknown)}
    free = [each for each in known if each not in given]
    old = before.target.parameters.keywords if before else ()
    renamed = {a: b for a, b in zip(old, taken.keywords, strict=False) if b not in old}
    for keyword in (each for each in bound.unknown if each.arg not in known):
        written = keyword.arg or ""
        meant = next((e for e in free if e == renamed.get(written) or is_near(written, e)), None)
        if meant and not _may_be_read(resolver, site, written):
            label = code(site.target.label)
            yield Mistake(
                site,
                keyword.value,
                written,
                f"`{written}` vanishes into the `**kwargs` of {label}, which takes `{meant}`.",
                f"{label} has no parameter `{written}`, and nothing reads such a keyword.",
                f"`{meant}` does not get this value.",
                f"Write `{meant}=`.",
                {keyword: f"{meant}={module.segment(keyword.value)}"},
            )


def _handed_up(resolver: Resolver, found: Signature) -> tuple[str, ...]:
    """The keywords of the base's constructor, where that gets `**kwargs` and refuses none."""
    order = linearize(resolver, found.built) if found.built else []
    if not (order and found.target.node and _HANDS_UP.search(ast.unparse(found.target.node))):
        return ()
    above = (method_in(resolver, order[at:], "__init__") for at in range(1, len(order)))
    base = next((each for each in above if each and each.target != found.target), None)
    return base.parameters.keywords if base and base.parameters.takes_any else ()


def _may_be_read(resolver: Resolver, site: Site, keyword: str) -> bool:
    """By the callee or an override, or by whatever it hands its `**kwargs` to."""
    source, function = live(resolver, site.target.target)
    assert isinstance(function, Function) and function.args.kwarg
    rest = function.args.kwarg.arg
    is_used = len(re.findall(rf"\b{rest}\b", source.module.segment(function))) > 1
    if not (is_used or site.target.receiver or site.target.instance or site.is_guess):
        return False
    quoted = re.compile(f"[\"']{keyword}[\"']")
    paths = find_word(resolver.tree.snapshot, keyword).paths
    for path in {source.path, *(each for each in paths if not is_test_code(each))}:
        if quoted.search(resolver.tree.text(path)) or _declares(
            resolver.tree.module(path), keyword
        ):
            return True
    return False


def _declares(module: Module, name: str) -> bool:
    """As a parameter or a field."""
    named = (each.arg for f in module.functions() for each in parameters(f.args))
    fields = (last_name(each.target) for each in module.nodes(ast.AnnAssign))
    return name in named or name in fields
