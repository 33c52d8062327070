"""The sentences of the findings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from reviewbot.checks.unknown_flag.objections import stops
from reviewbot.checks.unknown_flag.passed import Passed
from reviewbot.checks.unknown_flag.reads import Undefined
from reviewbot.impact.commands import is_only_shown, is_written
from reviewbot.impact.repairs import respelt
from reviewbot.lang.commands.parsers.model import Flag, Parser
from reviewbot.lang.shell.text import Site
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing, nearest
from reviewbot.rule import Context, Fault, step

_NEGATED = re.compile(r"-*(no|disable)[-_]")
_MOST_CAUSES = 2  # more removals than these are told as one


def explained(
    context: Context, passed: Sequence[Passed], reads: Sequence[Undefined]
) -> Iterator[Fault]:
    names = sorted({each.objection.name for each in passed if _is_lost(each)})
    for each in passed:
        fault = _passed_fault(context, each)
        cause = f"{context.words.change} removes {_among(each.objection.name, names)} still in use."
        yield replace(fault, group=cause) if _is_lost(each) else fault
    names = sorted({each.read.name for each in reads if each.was})
    for read in reads:
        cause = f"No flag any longer sets {_among(read.read.name, names)} still read."
        yield replace(_read_fault(context, read), group=cause if read.was else None)


def _is_lost(passed: Passed) -> bool:
    return bool(passed.was) and passed.objection.kind == "unknown"


def _among(name: str, every: Sequence[str]) -> str:
    if len(every) > _MOST_CAUSES:
        return f"{listing([code(each) for each in every], 3)}, which are"
    return f"{code(name)}, which is"


def _passed_fault(context: Context, passed: Passed) -> Fault:
    objection, site, command, entry, _, was = passed
    summary, evidence = _sentences(context, passed)
    if entry:
        starts = f"The {'example' if command.is_example else 'command'} starts {code(entry.path)}."
        evidence.insert(0, step(starts, context.head, *entry.word.site_at(-1)))
    return Fault(
        path=site.path,
        line=site.line,
        symbol=" ".join(filter(None, objection.key)),
        name=objection.name,
        summary=summary,
        origin="introduced" if not was or is_written(context, site) else "made-stale",
        severity=None if _will_fail(context, passed) else "warning",
        evidence=evidence,
        actions=[_action(context, passed)],
        group=f"Several commands no longer fit the flag {code(objection.name)}." if was else None,
        error_names=[objection.name],
    )


def _will_fail(context: Context, passed: Passed) -> bool:
    objection, site, command, entry, parser, _ = passed
    is_sure = not objection.word or objection.word.is_sure
    is_passed = is_sure and not is_only_shown(context.head, command, site)
    return is_passed and entry is not None and entry.is_sure and stops(parser, objection)


def _sentences(context: Context, passed: Passed) -> tuple[str, list[Step]]:
    objection, _, command, entry, parser, was = passed
    flag, now = code(objection.name), "now " * bool(was)
    if not entry:
        verb = "documented" if command.is_example else "passed"
        lacks = Step(text=f"{context.words.at_head}, no parser in the repository declares it.")
        summary = f"{flag} is still {verb} here, but {context.words.change.lower()} removes it."
        return summary, [*_declaration(context, was, objection.name), lacks]
    program = code(entry.path)
    if objection.kind == "unknown":
        outcome = step(_outcome(parser, objection.name), context.head, *parser.site)
        summary = f"{program} {'no longer takes' if was else 'does not take'} {flag}."
        return summary, [*_declaration(context, was, objection.name), outcome]
    if objection.kind == "missing":
        summary = f"This command lacks {flag}, which {program} {now}requires."
        fact, error = f"{flag} is required", "the following arguments are required"
    elif objection.kind == "choice":
        verb = "is no longer" if was else "is not"
        summary = f"{code(objection.value)} {verb} a choice of {flag} in {program}."
        choices = listing([code(each) for each in objection.flags[0].choices or ()], 8)
        fact, error = f"The choices are {choices}", "invalid choice"
    else:
        summary = f"{flag} {now}abbreviates several flags of {program}."
        longer = listing([code(_name(each)) for each in objection.flags])
        fact, error = f"It fits {longer}", "ambiguous option"
    text = f"{fact}, so the program stops with {code(error)}."
    return summary, [step(text, context.head, *objection.flags[-1].site)]


def _declaration(context: Context, was: Parser | None, name: str) -> Iterator[Step]:
    for flag in was.matches(name)[:1] if was else ():
        field = f"the field {code(flag.dest)}" if flag.dest else "this field"
        how = f"is made from {field}" if flag.is_guessed else "is declared here"
        yield step(f"{context.words.at_base}, {code(name)} {how}.", context.base, *flag.site)


def _outcome(parser: Parser, name: str) -> str:
    if parser.refuses(name):
        return "Its parser lacks the flag, so the program stops with a usage error."
    return "Its parser has lost the flag, which is now either refused or passed over."


def _action(context: Context, passed: Passed) -> Action:
    objection, site, _, _, parser, was = passed
    kind, name, value = objection.key
    if kind == "missing":
        return Action(text=f"Pass {code(name)}, or give it a default.")
    if kind == "ambiguous":
        meant = next(map(_name, was.matches(name) if was else ()), None)
        return _replacement(context, site, name, meant, "write the flag's whole name")
    if kind == "choice":
        near = nearest(value, objection.flags[0].choices or ())
        return _replacement(context, site, value, near, "pass one of the choices")
    otherwise = f"drop the flag, or {'keep it in' if was else 'add it to'} the parser"
    return _replacement(context, site, name, _successor(parser, was, name), otherwise)


def _successor(parser: Parser, was: Parser | None, name: str) -> str | None:
    """The flag that now takes the value of the same attribute, or else a new one of a like name."""
    old = was.matches(name) if was else []
    flags = [f for f in parser.flags if f.names and not (was and old and was.named(_name(f)))]
    dests = {flag.dest for flag in old if flag.dest and flag.takes_value}
    heir = next((_name(flag) for flag in flags if flag.dest in dests and flag.takes_value), None)
    return heir or _alike(name, map(_name, flags))


def _alike(name: str, others: Iterable[str]) -> str | None:
    """A shared start is not enough, and `--no-x` is not mended by `--x`."""
    is_negated = bool(_NEGATED.match(name))
    return nearest(name, (e for e in others if bool(_NEGATED.match(e)) == is_negated), cutoff=0.8)


def _name(flag: Flag) -> str:
    return next((name for name in flag.names if name.startswith("--")), flag.names[0])


def _replacement(context: Context, site: Site, old: str, new: str | None, otherwise: str) -> Action:
    if not new:
        return Action(text=f"{otherwise.capitalize()}.")
    text = f"Write {code(new)} for {code(old)}, if that is what is meant. If not, {otherwise}."
    return Action(text=text, edits=respelt(context.head, *site, old, new))


def _read_fault(context: Context, undefined: Undefined) -> Fault:
    path, read, parser, was, is_followed = undefined
    name, site, words = code(read.name), Site(path, read.line), context.words
    raises = (
        f"no flag sets it and no code assigns it, so reading it raises {code('AttributeError')}"
    )
    if was:
        sets = f"{words.at_base}, {code(_name(was)) if was.names else 'this argument'} sets {name}."
        evidence = [step(sets, context.base, *was.site), Step(text=f"{words.at_head}, {raises}.")]
        heirs = (flag.dest for each in was.names for flag in parser.named(each))
        new = next(heirs, None)
    else:
        evidence = [step(f"This parser lacks {name}: {raises}.", context.head, *parser.site)]
        new = nearest(read.name, parser.dests)
    return Fault(
        path=path,
        line=read.line,
        symbol=f"read {read.name}",
        name=read.name,
        summary=f"{code(read.written)} is read, but no flag sets it{' any more' * bool(was)}.",
        origin="introduced" if is_written(context, site) else "made-stale",
        severity=None if is_followed else "warning",
        evidence=evidence,
        actions=[_replacement(context, site, read.name, new, "declare the flag, or drop the read")],
        error_names=[read.name],
    )
