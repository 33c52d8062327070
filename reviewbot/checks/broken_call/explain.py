"""Tell the author which call does not fit, and why."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from reviewbot.checks.broken_call.inquiry import Break, Inquiry
from reviewbot.checks.broken_call.remedy import remedy
from reviewbot.checks.broken_call.sites import Site
from reviewbot.checks.broken_call.wording import call_phrase, error, header, target_phrase
from reviewbot.impact.causes import misfit
from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.module import Function
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.python.sources import file_line
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.rule import Better, Fault

_ONE_OF_SEVERAL = ("override", "member", "callback")
_SHOWN = 4  # calls of one target, or targets of one call


def faults(sides: Sides, inquiry: Inquiry, found: Sequence[Break]) -> Iterator[Fault]:
    """A definition that is out of line is one fault, and so is a call that fits few of many."""
    targets: dict[ast.AST | None, dict[Value, Break]] = defaultdict(dict)
    for each in (each for each in found if each.site and each.role in _ONE_OF_SEVERAL):
        targets[each.site and each.site.node].setdefault(each.misfit.signature.target, each)
    crowds = [[*each.values()] for each in targets.values() if len(each) >= _SHOWN]
    told = {each.misfit.signature.target for crowd in crowds for each in crowd}
    grouped: dict[tuple[str, str], list[Break]] = defaultdict(list)
    for each in sorted(found, key=lambda each: (not each.is_sure, not each.site)):
        if not (each.role in _ONE_OF_SEVERAL and each.misfit.signature.target in told):
            grouped[_place(sides, each)[0], _symbol(sides, each)].append(each)
    for (_, symbol), breaks in grouped.items():
        with sides.reading():
            yield _fault(sides, inquiry, symbol, breaks)
    for crowd in crowds:
        with sides.reading():
            yield _of_crowd(sides, inquiry, crowd)


def _site_at_fault(sides: Sides, broken: Break) -> Site | None:
    """None where it is the definition that should change."""
    is_elsewhere = sides.head.tree.holder(broken.misfit.signature.target.path)[0]
    return broken.site if broken.role in ("callee", "namesake") or is_elsewhere else None


def _place(sides: Sides, broken: Break) -> tuple[str, int]:
    wrong = broken.misfit
    if not (site := _site_at_fault(sides, broken)):
        return wrong.signature.target.path, wrong.line or wrong.signature.target.line
    named = (each.lineno for each in site.node.keywords if each.arg in wrong.names[:1])
    return site.source.path, next(named, site.node.lineno)


def _symbol(sides: Sides, broken: Break) -> str:
    wrong, site = broken.misfit, _site_at_fault(sides, broken)
    what = f"{wrong.signature.label}: {' '.join([wrong.kind, *wrong.names])}"
    return f"{what} in {site.scope}" if site and site.scope else what


def _fault(sides: Sides, inquiry: Inquiry, symbol: str, breaks: Sequence[Break]) -> Fault:
    first = breaks[0]
    wrong, site = first.misfit, _site_at_fault(sides, first)
    label, (path, line) = wrong.signature.label, _place(sides, first)
    has = f"{code(label)} {target_phrase(wrong)}" + " on this path" * (
        first.role == "return" and not first.is_sure
    )
    group = None
    if site:
        summary = f"{has}, but this call {call_phrase(wrong)}."
        group = misfit(label, target_phrase(wrong))
    elif first.site:
        summary = (
            f"{has}, but {code(first.site.scope or first.site.source.path)} {call_phrase(wrong)}."
        )
    else:
        summary = f"{has}, so it cannot be built."
    if not site and first.role != "return":
        group = f"Several definitions do not fit their use: each {target_phrase(wrong)}."
    at_fault = site.node if site else ast.Pass(lineno=line, end_lineno=line)
    is_keyword = site and wrong.kind == "keyword"
    return Fault(
        path=path,
        line=file_line(sides.context.head, path, line),
        symbol=symbol,
        summary=summary,
        origin="introduced" if inquiry.is_touched(path, at_fault) else "made-stale",
        evidence=list(_evidence(sides, inquiry, breaks)),
        actions=[remedy(inquiry, breaks, is_at_call=bool(site))],
        severity=None if first.is_sure else "warning",
        group=group,
        error_names=[wrong.signature.target.name, *wrong.names],
        yields_to=Better("broken-import", f"{label}({wrong.names[0]}=)") if is_keyword else None,
    )


def _of_crowd(sides: Sides, inquiry: Inquiry, crowd: Sequence[Break]) -> Fault:
    first, head = crowd[0], sides.head.tree
    assert first.site
    path, node = first.site.source.path, first.site.node
    evidence = []
    for wrong in (each.misfit for each in crowd):
        text, target = (
            f"{code(wrong.signature.label)} {target_phrase(wrong)}.",
            wrong.signature.target,
        )
        evidence.append(step_in(sides, head, text, target.path, target.line))
    text = f"With the first of these, the call raises {code(error(first), 240)}."
    return Fault(
        path=path,
        line=file_line(sides.context.head, path, node.lineno),
        symbol=f"{first.site.name}: targets in {first.site.scope}",
        summary=f"This call of {code(first.site.name)} does not fit {len(crowd)} of its targets, "
        f"such as {code(first.misfit.signature.label)}, which {target_phrase(first.misfit)}.",
        origin="introduced" if inquiry.is_touched(path, node) else "exposed",
        evidence=[*evidence, step_in(sides, head, text, path, node.lineno)],
        actions=[Action(text="Update each of them, or make the call in a way that all take.")],
        severity=None if any(each.is_sure for each in crowd) else "warning",
    )


def _evidence(sides: Sides, inquiry: Inquiry, breaks: Sequence[Break]) -> Iterator[Step]:
    first, head, words = breaks[0], sides.head.tree, sides.context.words
    wrong = first.misfit
    label, target = wrong.signature.label, wrong.signature.target
    if bump := sides.bump_of(target.path):
        yield from bump.opening_steps()
    for reason in first.reasons:
        yield step_in(sides, head, *reason)
    if first.role == "namesake":
        yield Step(
            text="The object's class is not known, but no method of that name fits the call."
        )
    for each in wrong.forwards:
        text = (
            f"{code(each.scope)} passes its `**` keywords on to {code(ast.unparse(each.callee))}."
        )
        yield step_in(sides, head, text, each.source.path, each.node.lineno)
    if wrong.line:
        yield step_in(
            sides, head, f"{code(label)} {target_phrase(wrong)} here.", target.path, wrong.line
        )
    elif wrong.kind == "remote":
        text = f"{code(label)} is defined here, and only Ray can call it."
        yield step_in(sides, head, text, target.path, target.line)
    elif wrong.kind != "abstract":
        before = inquiry.reshaping(target)
        if before and before.old_side is sides.base and isinstance(before.old.node, Function):
            text = f"{words.at_base} it was {code(header(before.old.node), 240)}."
            yield step_in(sides, sides.base.tree, text, before.old.path, before.old.line)
        text = f"{words.at_head} it is" if before else "It is"
        shown = header(target.node if isinstance(target.node, Function) else wrong.signature)
        yield step_in(sides, head, f"{text} {code(shown, 240)}.", target.path, target.line)
    calls = {(b.site.source.path, b.site.node.lineno): b for b in breaks if b.site}
    for (path, line), broken in list(calls.items())[:_SHOWN]:
        when = "This call raises" if broken.is_sure else "When it gets there, this call raises"
        if wrong.kind == "gradients":
            when = "The backward pass of this call raises"
        yield step_in(sides, head, f"{when} {code(error(broken), 240)}.", path, line)
    if len(calls) > _SHOWN:
        yield Step(text=f"So do {count(len(calls) - _SHOWN, 'more call')}.")
    if not calls:
        yield Step(text=f"It has no subclass, and building it raises {code(error(first), 240)}.")
