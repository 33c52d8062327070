"""One `return` of several whose length its callers do not unpack."""

import ast
from collections.abc import Container, Iterator

from reviewbot.checks.broken_call.choices import words_in
from reviewbot.checks.broken_call.inquiry import Break
from reviewbot.checks.broken_call.misfits import Misfit
from reviewbot.checks.broken_call.results import reached, results
from reviewbot.checks.broken_call.sites import Site, site_of, unpacking
from reviewbot.impact.places import Clue
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.calls import bind
from reviewbot.lang.python.module import Function
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.signatures import Signature, signature
from reviewbot.lang.python.sources import find_word
from reviewbot.prose import code

_MAX_CALLERS = 25  # files


def on_returns(resolver: Resolver, site: Site, found: Signature) -> Iterator[Break]:
    wanted, node = unpacking(site), found.target.node
    if not (wanted and isinstance(node, Function)) or found.built:
        return
    every = results(resolver, found.target, of_items=wanted.is_of_items)
    given = reached(resolver, site, found, every) if every else []
    odd = [each for each in given if each.length and not wanted.takes(each.length)]
    usual = next((each for each in given if each.length and wanted.takes(each.length)), None)
    if not (odd and usual):
        return
    # Lengths may differ on purpose, by a flag that the caller knows.
    if node.returns and ast.unparse(node.returns).lower().count("tuple") > 1:
        return
    deciding = set().union(*(words_in(test.node) for each in every for test in each.tests))
    if any(deciding & words_in(each.node) for each in tests_over(site.source.module, site.node)):
        return
    nodes = (node for each in odd for test in each.tests for node in ast.walk(test.node))
    passed = bind(found.parameters, site.call).values
    if any(_asks_if_given(node, passed) for node in nodes):
        return
    text = f"On another path, {code(found.label)} gives {usual.length} values."
    reasons = [Clue(text, found.target.path, usual.line)]
    for each in odd:
        if each.length and not _may_be_expected(resolver, found.target, each.length):
            wrong = Misfit(found, "unpack", (), each.length, wanted.length, each.line)
            yield Break(site, wrong, "return", False, reasons)


def _asks_if_given(node: ast.AST, passed: Container[str]) -> bool:
    """What a caller passes is seldom None."""
    match node:
        case ast.Compare(ast.Name(name), _, [ast.Constant(None)]):
            return name in passed
    return False


def _may_be_expected(resolver: Resolver, target: Value, length: int) -> bool:
    """Whether some call of it unpacks this length, or keeps the result whole."""
    paths = find_word(resolver.tree.snapshot, target.name).paths
    if len(paths) > _MAX_CALLERS:
        return True
    for source in (resolver.source(path) for path in paths):
        for site in (site_of(source, node) for node in source.module.nodes(ast.Call)):
            if site.name != target.name or isinstance(source.module.parent(site.node), ast.Expr):
                continue
            found, wanted = signature(resolver, *source, site.callee), unpacking(site)
            if (not found or found.target == target) and (not wanted or wanted.takes(length)):
                return True
    return False
