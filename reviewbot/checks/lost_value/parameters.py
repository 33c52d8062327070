"""Parameters that a function accepts and ignores, though its callers or its docstring say not."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.lost_value.alibis import (
    base_looks_up,
    helper_looks_up,
    is_copied,
    is_dead_end,
    may_fit_an_interface,
    parameter_names,
)
from reviewbot.checks.lost_value.callers import Caller, callers
from reviewbot.checks.lost_value.fate import replaced_unread, targets_of
from reviewbot.checks.lost_value.loss import Body, Loss, Suspect
from reviewbot.lang.python import pragmas
from reviewbot.lang.python.decorators import Keeps, kept
from reviewbot.lang.python.module import (
    Function,
    dotted_name,
    parameter_defaults,
    parameters,
)
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.python.returns import does_no_work
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing

_EXCUSED = re.compile(
    rf"{pragmas.INERT.pattern}|interface|parity|consisten|signature|future|todo|for now|kept"
    r"|hard-?code"
    r"|not (currently |be )?(support|need|implement|appli|use)|(accepted|required) (for|by|so|to)",
    re.IGNORECASE,
)
_TAKERS = ast.keyword | ast.Call | ast.Starred | ast.Assign | ast.Dict


class _Ignored(NamedTuple):
    parameter: ast.arg
    is_sure: bool  # or else it may be no more than a leftover
    evidence: list[Step]


def unread_parameters(body: Body) -> Iterator[Suspect]:
    for name in (each.arg for each in parameters(body.node.args)):
        if name.startswith("_") or name in ("self", "cls", "ctx"):
            continue
        if name not in body.reads or replaced_unread(body, name):
            yield Suspect("parameter", body.name, name)


def ignored_parameters(body: Body, old: Body | None, names: Sequence[str]) -> Iterator[Loss]:
    """One loss for all of a function's newly unread parameters."""
    if does_no_work(body.node) or not _is_called_plainly(body):
        return
    specs = [p for p in parameters(body.node.args) if p.arg in names and not _is_excused(body, p)]
    calls = _callers(body) if specs else []
    found = [each for spec in specs if (each := _judge(body, old, spec, calls))]
    sure = [each for each in found if each.is_sure and not base_looks_up(body, each.parameter.arg)]
    if not (found := sure or found):
        return
    first = found[0].parameter
    shown = listing([code(each.parameter.arg) for each in found])
    verb = "now ignores" if old and first.arg in old.reads else "ignores"
    yield Loss(
        "parameter",
        body.name,
        first.arg,
        line=(replaced_unread(body, first.arg) or first).lineno,
        summary=f"{code(body.name)} {verb} its parameter{'s' * (len(found) > 1)} {shown}.",
        evidence=[step for each in found[:3] for step in each.evidence],
        fix=Action(text="Use the value, or remove the parameter and what callers pass for it."),
        severity=None if sure else "note",
        group=f"Several functions ignore their parameter {code(first.arg)}.",
    )


def _judge(body: Body, old: Body | None, spec: ast.arg, calls: list[Caller]) -> _Ignored | None:
    file, name, steps = body.file, code(spec.arg), []
    is_optional = bool(dict(parameter_defaults(body.node.args)).get(spec))
    is_documented = _entry(body, spec.arg) is not None
    read = old.reads.get(spec.arg, [None])[0] if old else None
    passed = next(_passed(body, spec, calls), None)
    replaced = replaced_unread(body, spec.arg)
    if old and read:
        steps.append(old.file.step(f"At the base, {name} was read here.", read))
    if replaced:
        steps.append(file.step(f"{name} is overwritten here, unread.", replaced))
    if is_documented:
        steps.append(file.step(f"The docstring describes {name}.", body.node.body[0]))
    if passed:
        caller, value = passed
        is_extra = spec is body.node.args.kwarg
        keyword = next((k for k in caller.call.keywords if k.value is value and is_extra), None)
        shown = code(caller.file.module.segment(keyword or value), 80)
        steps.append(caller.file.step(f"This call passes {shown} to {name}.", value))

    is_many = spec in (body.node.args.vararg, body.node.args.kwarg)
    is_offered = is_optional and bool(is_documented or replaced)
    if not (passed or is_offered):
        return None
    if old and read:
        is_chosen = is_optional or is_documented or is_many
        is_lost = _was_handed_on(old, body, spec.arg, is_chosen=is_chosen)
        is_replaced = _has_successor(old, body, spec.arg) or helper_looks_up(body, spec.arg)
        was_idle = all(is_dead_end(old, each) for each in old.reads[spec.arg])
        return _Ignored(spec, is_lost and not (is_replaced or was_idle), steps)
    if is_many or (not (old and is_offered) and may_fit_an_interface(body)):
        return None
    # A caller that works the value out expects it to matter.
    is_computed = passed and _is_worked_out(passed[1])
    is_added = old and parameter_names(old) < parameter_names(body)
    # New code often copies a signature, with a label or a name that is only handed down.
    is_asked_for = passed and (is_documented or not isinstance(passed[1], ast.Name | ast.Constant))
    is_promised = is_added and (is_documented or is_asked_for)
    is_sure = bool(is_computed or is_promised or (is_optional and (replaced or is_asked_for)))
    if is_sure and not (old or replaced) and is_copied(body, spec.arg):
        return _Ignored(spec, False, steps)
    is_told = is_sure or is_added or is_optional or is_documented
    return _Ignored(spec, is_sure, steps) if is_told else None


def _is_worked_out(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        return dotted_name(value.func) not in vars(builtins)
    return isinstance(value, ast.IfExp | ast.BinOp)


def _was_handed_on(old: Body, new: Body, name: str, *, is_chosen: bool) -> bool:
    """As opposed to a parameter that steered logic which is gone, and is what remains of that."""
    takers = [each for read in old.reads[name] if isinstance(each := _taker(old, read), _TAKERS)]
    if any(_gave_way(each, new) for each in takers):
        return True
    if not (takers and is_chosen):
        return False
    parent = old.file.module.parent
    calls = (each if isinstance(each, ast.Call) else parent(each) for each in takers)
    callees = {dotted_name(each.func) for each in calls if isinstance(each, ast.Call)} - {None}
    is_still_called = any(dotted_name(each.func) in callees for each in new.nodes(ast.Call))
    return is_still_called or not may_fit_an_interface(new)


def _has_successor(old: Body, new: Body, name: str) -> bool:
    """Whether a call that it went to takes a new parameter instead, or a constant with a reason."""
    added, parent = parameter_names(new) - parameter_names(old), old.file.module.parent
    for keyword in map(parent, old.reads[name]):
        if not (isinstance(keyword, ast.keyword) and isinstance(was := parent(keyword), ast.Call)):
            continue
        calls = (c for c in new.nodes(ast.Call) if ast.dump(c.func) == ast.dump(was.func))
        for each in (each for call in calls for each in call.keywords):
            has_reason = "  # " in new.file.module.lines[each.lineno - 1]
            if each.arg == keyword.arg and isinstance(each.value, ast.Constant) and has_reason:
                return True
            if dotted_name(each.value) in added:
                return True
    return False


def _taker(body: Body, read: ast.Name) -> ast.AST:
    """What its value goes into."""
    holders = body.file.module.ancestors(read)
    return next(each for each in holders if not isinstance(each, ast.IfExp | ast.BoolOp))


def _gave_way(taker: ast.AST, new: Body) -> bool:
    """Whether the keyword or variable that got the parameter's value now gets another."""
    places = _filled(taker)
    return any(places & _filled(each) for each in new.nodes(type(taker))) if places else False


def _filled(node: ast.AST) -> set[str | None]:
    if isinstance(node, ast.keyword):
        return {node.arg} - {None}
    return set(map(ast.unparse, targets_of(node))) if isinstance(node, ast.Assign) else set()


def _passed(body: Body, spec: ast.arg, calls: list[Caller]) -> Iterator[tuple[Caller, ast.expr]]:
    """Passing the default asks for nothing."""
    default = dict(parameter_defaults(body.node.args)).get(spec)
    for caller in calls:
        if caller.bound is None:
            values = [each.value for each in caller.call.keywords if each.arg == spec.arg]
        elif spec is body.node.args.kwarg:
            values = [each.value for each in caller.bound.unknown]
        elif spec is body.node.args.vararg:
            values = caller.bound.surplus
        else:
            values = [value for name, value in caller.bound.values.items() if name == spec.arg]
        yield from (
            (caller, v) for v in values if not (default and ast.dump(v) == ast.dump(default))
        )


def _callers(body: Body) -> list[Caller]:
    owner, name = body.file.module.parent(body.node), body.node.name
    spelled = owner.name if name == "__init__" and isinstance(owner, ast.ClassDef) else name
    found = callers(body.file.sides, _value(body), spelled) or ()
    return [each for each in found if each.bound or isinstance(owner, ast.ClassDef)]


def _value(body: Body) -> Value:
    return Value(body.file.path, body.node.name, body.node.lineno, body.node)


def _is_called_plainly(body: Body) -> bool:
    """A decorator may read the arguments itself, or register the function with a fixed shape."""
    name = body.node.name
    if name.startswith("__") and name.endswith("__") and name not in ("__init__", "__call__"):
        return False
    is_nested = isinstance(body.file.module.enclosing_definition(body.node), Function)
    return not is_nested and kept(body.file.resolver, _value(body)) is not Keeps.NOTHING


def _entry(body: Body, name: str) -> str | None:
    """What the docstring's list of parameters says of one."""
    start = rf"^( *)(?::param (?:\S+ )?|- )?{name}\b(?: *\(.*\))? *:"
    found = re.search(
        rf"{start}.*(?:\n\1 +\S.*)*", ast.get_docstring(body.node) or "", re.MULTILINE
    )
    return found[0] if found else None


def _is_excused(body: Body, spec: ast.arg) -> bool:
    """Whether the function says that it ignores the parameter."""
    function, lines = body.node, body.file.module.lines
    nearby = [lines[spec.lineno - 1], *lines[max(function.lineno - 2, 0) : function.body[0].lineno]]
    if any(pragmas.line_allows(each, pragmas.UNUSED_ARGUMENT) for each in nearby):
        return True
    named = re.compile(rf"\b{spec.arg}\b")
    docstring = ast.get_docstring(function) or ""
    comments = (line.partition("#")[2] for line in lines[function.lineno - 1 : function.end_lineno])
    remarks = [
        lines[spec.lineno - 1].partition("#")[2],
        lines[spec.lineno - 2].strip() if lines[spec.lineno - 2].lstrip().startswith("#") else "",
        _entry(body, spec.arg) or "",
        *(
            each
            for each in (*comments, *re.split(r"\.\s|\n\n|:\n", docstring))
            if named.search(each)
        ),
    ]
    return any(_EXCUSED.search(named.sub("", each)) for each in remarks)
