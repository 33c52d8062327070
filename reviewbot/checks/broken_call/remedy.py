"""What to do about a call that does not fit."""

from collections.abc import Sequence

from reviewbot.checks.broken_call.inquiry import Break, Inquiry
from reviewbot.checks.broken_call.misfits import Misfit
from reviewbot.lang.python.calls import Parameters, bind
from reviewbot.lang.python.module import Function, parameters
from reviewbot.lang.python.rewrites import Located, edits_of
from reviewbot.lang.python.sources import is_notebook
from reviewbot.model import Action, Edit
from reviewbot.prose import code, count, listing, nearest


def remedy(inquiry: Inquiry, breaks: Sequence[Break], *, is_at_call: bool) -> Action:
    wrong = breaks[0].misfit
    label, names = code(wrong.signature.label), listing([*map(code, wrong.names)])
    if not is_at_call:
        return Action(
            text={
                "keyword": f"Accept {names} too, or change the call so that every target takes it.",
                "twice": "Give it the parameters that its callers expect, in their order.",
                "surplus": f"Let it take the {count(wrong.wanted, 'argument')} that it is passed.",
                "missing": f"Give {names} a default, or have the callers pass a value.",
                "await": "Make it `async def`.",
                "unpack": f"Give {count(wrong.wanted, 'value')} here too.",
                "gradients": "Return one gradient for each input, with `None` where there is none.",
                "abstract": f"Implement {names}, or give the base class a default.",
            }[wrong.kind]
        )
    if wrong.kind == "surplus" and (named := _by_keyword(inquiry, breaks)):
        return named
    if wrong.kind == "missing" and (gained := _gained(inquiry, wrong)) - {*wrong.names}:
        new = listing([*map(code, sorted(gained))])
        return Action(text=f"Pass the new {new}. Without that, the later arguments shift.")
    if wrong.kind == "keyword" and (renamed := _renamed(breaks)):
        return renamed
    return Action(
        text={
            "keyword": f"Stop passing {names} by keyword, or add that to {label}.",
            "twice": f"Pass {names} once, and check the order of the other arguments.",
            "surplus": f"Drop what {label} does not take, or add it to the signature.",
            "missing": f"Pass {names}, or declare a default in {label}.",
            "await": f"Stop awaiting the result, or make {label} `async def`.",
            "unpack": f"Unpack {count(wrong.has, 'value')}, or change what {label} gives.",
            "gradients": f"Pass fewer inputs, or let {label} give a gradient for each.",
            "abstract": f"Build a subclass that implements {names}.",
            "remote": "Call `.remote(...)`, and fetch any result with `ray.get`.",
        }[wrong.kind]
    )


def _gained(inquiry: Inquiry, wrong: Misfit) -> set[str]:
    """The required parameters that the change adds. Python names the last, whichever is new."""
    before = inquiry.reshaping(wrong.signature.target)
    if not (before and isinstance(before.old.node, Function)):
        return set()
    had = {each.arg for each in parameters(before.old.node.args)}
    return {*wrong.signature.parameters.required} - had


def _by_keyword(inquiry: Inquiry, breaks: Sequence[Break]) -> Action | None:
    """Where the surplus went to parameters that the change made keyword-only."""
    found = breaks[0].misfit.signature
    before = inquiry.reshaping(found.target)
    if not (before and isinstance(old := before.old.node, Function)):
        return None
    assert isinstance(found.target.node, Function)
    own = len(Parameters.of(found.target.node, is_bound=False).positional)
    was = Parameters.of(old, is_bound=own > len(found.parameters.positional)).positional
    kept, names = was[: breaks[0].misfit.has], was[breaks[0].misfit.has :]
    changes: dict[Located, str] = {}
    for site in (each.site for each in breaks if each.site):
        surplus = bind(found.parameters, site.call).surplus
        if kept != found.parameters.positional or len(surplus) > len(names):
            return None
        for name, value in zip(names, surplus, strict=False):
            if name not in found.parameters.keywords or value not in site.node.args:
                return None
            changes[value] = f"{name}={site.source.module.segment(value)}"
    moved = listing([*map(code, names[: breaks[0].misfit.wanted - len(kept)])])
    return Action(text=f"Pass {moved} by keyword.", edits=_edits(breaks[0], changes))


def _renamed(breaks: Sequence[Break]) -> Action | None:
    wrong, site = breaks[0].misfit, breaks[0].site
    assert site
    name, taken = wrong.names[0], wrong.signature.parameters
    free = {*taken.keywords} - bind(taken, site.call).values.keys()
    if name in taken.positional or not (match := nearest(name, sorted(free))):
        return None
    changes: dict[Located, str] = {
        keyword: match + site.source.module.segment(keyword).removeprefix(name)
        for each in breaks
        if each.site
        for keyword in each.site.node.keywords
        if keyword.arg == name
    }
    text = f"Pass {code(match)} instead of {code(name)}, if it means the same."
    return Action(text=text, edits=_edits(breaks[0], changes))


def _edits(broken: Break, changes: dict[Located, str]) -> tuple[Edit, ...]:
    assert broken.site
    path, module = broken.site.source
    return () if is_notebook(path) else edits_of(path, module, changes)
