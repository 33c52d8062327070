"""Tell the author which call does not fit, and why."""

import ast
from collections.abc import Iterator, Sequence

from reviewbot.checks.broken_call.inquiry import Break, Inquiry
from reviewbot.checks.broken_call.remedy import remedy
from reviewbot.checks.broken_call.sites import Site
from reviewbot.checks.broken_call.wording import deed, error, header, lack
from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.module import Function
from reviewbot.lang.python.sources import file_line
from reviewbot.model import Step
from reviewbot.prose import code, count
from reviewbot.rule import Better, Fault

_CALLS_SHOWN = 4


def faults(sides: Sides, inquiry: Inquiry, found: Sequence[Break]) -> Iterator[Fault]:
    """A target that is out of line is one fault, however many calls reach it."""
    grouped: dict[tuple[str, str], list[Break]] = {}
    for each in sorted(found, key=lambda each: (not each.is_sure, not each.site)):
        grouped.setdefault((_place(sides, each)[0], _symbol(sides, each)), []).append(each)
    for (_, symbol), breaks in grouped.items():
        with sides.reading():
            yield _fault(sides, inquiry, symbol, breaks)


def _site_at_fault(sides: Sides, broken: Break) -> Site | None:
    """None where it is the definition that should change."""
    is_elsewhere = sides.head.tree.holder(broken.misfit.signature.target.path)[0]
    return broken.site if broken.role in ("callee", "namesake") or is_elsewhere else None


def _place(sides: Sides, broken: Break) -> tuple[str, int]:
    wrong = broken.misfit
    if not (site := _site_at_fault(sides, broken)):
        return wrong.signature.target.path, wrong.line or wrong.signature.target.line
    named = (each.value.lineno for each in site.node.keywords if each.arg in wrong.names[:1])
    return site.source.path, next(named, site.node.lineno)


def _symbol(sides: Sides, broken: Break) -> str:
    wrong, site = broken.misfit, _site_at_fault(sides, broken)
    what = f"{wrong.signature.label}: {' '.join([wrong.kind, *wrong.names])}"
    return f"{what} in {site.scope}" if site and site.scope else what


def _fault(sides: Sides, inquiry: Inquiry, symbol: str, breaks: Sequence[Break]) -> Fault:
    first = breaks[0]
    wrong, site = first.misfit, _site_at_fault(sides, first)
    label, target = wrong.signature.label, wrong.signature.target
    path, line = _place(sides, first)
    has = f"{code(label)} {lack(wrong)}"
    if site:
        summary = f"{has}, but this call {deed(wrong)}."
        group = f"{has}, which several calls do not allow for."
        is_written = inquiry.is_touched(path, site.node)
    else:
        caller = first.site and code(first.site.scope or first.site.source.path)
        summary = (
            f"{has}, but {caller} {deed(wrong)}." if caller else f"{has}, so it cannot be built."
        )
        group = f"Several definitions are out of line with their callers: each {lack(wrong)}."
        group = group if first.role in ("override", "member", "callback", "class") else ""
        is_written = _is_header_touched(inquiry, first)
    is_keyword = wrong.kind == "keyword" and site
    return Fault(
        path=path,
        line=file_line(sides.context.head, path, line),
        symbol=symbol,
        summary=summary,
        origin="introduced" if is_written else "made-stale",
        evidence=list(_evidence(sides, inquiry, breaks)),
        actions=[remedy(inquiry, breaks, is_at_call=bool(site))],
        severity=None if first.is_sure else "warning",
        group=group or None,
        error_names=[target.name, *wrong.names],
        yields_to=Better("broken-import", f"{label}({wrong.names[0]}=)") if is_keyword else None,
    )


def _is_header_touched(inquiry: Inquiry, broken: Break) -> bool:
    target = broken.misfit.signature.target
    line = broken.misfit.line or target.line
    return inquiry.is_touched(target.path, ast.Pass(lineno=line, end_lineno=line))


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
        yield step_in(sides, head, f"{code(label)} {lack(wrong)} here.", target.path, wrong.line)
    elif wrong.kind != "abstract":
        before = inquiry.reshaping(target)
        if before and before.old_side is sides.base and isinstance(before.old.node, Function):
            text = f"{words.at_base} it was {code(header(before.old.node), 240)}."
            yield step_in(sides, sides.base.tree, text, before.old.path, before.old.line)
        text = f"{words.at_head} it is" if before else "It is"
        shown = header(target.node if isinstance(target.node, Function) else wrong.signature)
        yield step_in(sides, head, f"{text} {code(shown, 240)}.", target.path, target.line)
    calls = {(b.site.source.path, b.site.node.lineno): b for b in breaks if b.site}
    for (path, line), broken in list(calls.items())[:_CALLS_SHOWN]:
        when = "This call raises" if broken.is_sure else "When it gets there, this call raises"
        if wrong.kind == "gradients":
            when = "The backward pass of this call raises"
        yield step_in(sides, head, f"{when} {code(error(broken), 240)}.", path, line)
    if len(calls) > _CALLS_SHOWN:
        yield Step(text=f"So do {count(len(calls) - _CALLS_SHOWN, 'more call')}.")
    if not calls:
        yield Step(text=f"It has no subclass, and building it raises {code(error(first), 240)}.")
