"""Tell the author what broke, with the trace that shows it."""

from collections.abc import Iterator
from contextlib import suppress

from reviewbot.checks.broken_import.guards import error_of
from reviewbot.checks.broken_import.remedy import Remedy, remedy
from reviewbot.checks.broken_import.verdicts import Break
from reviewbot.errors import Unreadable
from reviewbot.impact.causes import lost_target, misfit
from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.finder import Location, module_name
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.python.sources import file_line, is_notebook
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing
from reviewbot.rule import Fault


def fault(sides: Sides, broken: Break) -> Fault:
    missing, now = broken.missing, broken.now
    owner = _owner(sides, broken)
    subject = f"{owner}.{missing.name}" if owner else missing.name
    cure = None
    with suppress(Unreadable):  # the finding stands without a suggestion
        cure = remedy(sides, broken)
    lack = _lack(sides, broken, owner, subject)
    verb = {"keyword": "passes", "attribute": "uses", "patch": "patches"}.get(
        now.use.kind, "imports"
    )
    still = "" if broken.is_written else " still"
    outcome = {
        "raises": "",
        "skips": ", so a test now skips instead of running",
        "typing": " for type checking",
    }[broken.effect]
    if broken.ignored and missing.kind == "module":
        lack += f" in git, where {code(broken.ignored.path)} ignores it"
    is_on_module = missing.kind == "module" and now.use.kind == "import"
    line = (now.use.context if is_on_module else now.use.node).lineno
    is_slight = broken.effect == "typing" and broken.is_written
    return Fault(
        path=now.path,
        line=file_line(sides.context.head, now.path, line),
        symbol=f"{owner}({missing.name}=)" if now.signature else subject,
        summary=f"{lack}, but this file{still} {verb} it{outcome}.",
        origin="introduced" if broken.is_written else "made-stale",
        evidence=list(_evidence(sides, broken, owner, subject, cure)),
        actions=list(_actions(sides, broken, cure)),
        error_names=[missing.name, subject],
        severity=None if broken.effect == "raises" else "note" if is_slight else "warning",
        group=_cause(sides, broken, owner) or f"{lack}, but several files use it.",
    )


def _cause(sides: Sides, broken: Break, owner: str) -> str | None:
    missing, before = broken.missing, broken.before
    if broken.submodule or broken.ignored:  # its own sentence says more
        return None
    if missing.kind == "keyword":
        return misfit(owner, f"does not take {code(missing.name)}")
    return lost_target(sides, before.answer if before else None, missing)


def _owner(sides: Sides, broken: Break) -> str:
    now, missing = broken.now, broken.missing
    if now.signature:
        return now.signature.label
    assert now.reference
    if now.reference.level and missing.owner:
        return module_name(sides.head.tree, missing.owner.path)
    return ".".join(now.reference.parts[: missing.position])


def _lack(sides: Sides, broken: Break, owner: str, subject: str) -> str:
    missing, was_there = broken.missing, broken.before is not None
    if missing.kind == "keyword":
        takes = "no longer takes" if was_there else "does not take"
        text = f"{code(owner)} {takes} the keyword {code(missing.name)}"
    elif missing.kind == "module":
        text = f"The module {code(subject)} {'no longer exists' if was_there else 'does not exist'}"
    elif missing.is_typing_only:
        text = f"{code(owner)} has {code(missing.name)} only under `TYPE_CHECKING`"
    else:
        text = f"{code(owner)} {'no longer has' if was_there else 'has no'} {code(missing.name)}"
    if submodule := broken.submodule:
        pin = "new pin" if sides.bump_of(submodule) else "pin"
        text += f" at the {pin} of {code(submodule.rpartition('/')[2])}"
    return text


def _evidence(
    sides: Sides, broken: Break, owner: str, subject: str, cure: Remedy | None
) -> Iterator[Step]:
    missing, now, before = broken.missing, broken.now, broken.before
    base, head, name = sides.base.tree, sides.head.tree, code(missing.name)
    words = sides.context.words
    if bump := sides.bump_of(broken.submodule):
        yield from bump.opening_steps()
    if before and isinstance(found := before.answer, Location | Value):
        line = found.line if isinstance(found, Value) else None
        if before.signature:
            how = " through `**`" * (missing.name not in before.signature.parameters.keywords)
            text = f"{words.at_base}, {code(owner)} took {name}{how}."
        elif missing.kind == "module":
            text, line = f"{words.at_base}, {code(subject)} existed.", None
        else:
            text = f"{words.at_base}, {code(owner)} had {name}."
        yield step_in(sides, base, text, found.path, line)
    if now.signature:
        taken = [code(each) for each in now.signature.parameters.keywords]
        takes = f"takes {listing(taken, 6)}" if taken else "takes no keywords"
        text = f"{words.at_head} it {takes}, with no {name} and no `**kwargs`."
        if not before:
            text = f"{code(owner)} {takes}, with no {name} and no `**kwargs`."
        yield step_in(sides, head, text, now.signature.target.path, now.signature.target.line)
    elif missing.owner is None:
        yield Step(text=f"{words.at_head} no file provides {name}, and no manifest requires it.")
    else:
        if missing.kind == "module":
            text = f"{words.at_head}, {code(owner)} holds no module or package {name}."
        elif missing.is_typing_only:
            text = f"{words.at_head}, {code(owner)} binds {name} only for type checkers."
        else:
            text = (
                f"{words.at_head}, {code(owner)} neither defines, imports nor lazily serves {name}."
            )
        yield step_in(sides, head, text, missing.owner.path, None)
    if ignored := broken.ignored:
        text = f"{code(ignored.pattern)} matches {code(ignored.file)}, so `git add` passes over it."
        yield step_in(sides, head, text, ignored.path, ignored.line)
    if cure:
        yield step_in(sides, head, cure.finding, cure.path, cure.line)
    error = code(_error(broken, owner, subject), limit=240)
    if broken.effect == "typing":
        text = "Only type checkers read this line, so it does not fail when the code runs."
    else:
        text = f"This line raises {error}."
    yield step_in(sides, head, text, now.path, now.use.node.lineno)
    if broken.skip:
        text = "The error is taken to mean that the package is not installed, so the test skips."
        yield step_in(sides, head, text, now.path, broken.skip.lineno)


def _error(broken: Break, owner: str, subject: str) -> str:
    error, name = error_of(broken.now.use, broken.missing), broken.missing.name
    messages = {
        "TypeError": f"{owner}() got an unexpected keyword argument '{name}'",
        "AttributeError": f"module '{owner}' has no attribute '{name}'",
        "ModuleNotFoundError": f"No module named '{subject}'",
        "ImportError": f"cannot import name '{name}' from '{owner}'",
    }
    return f"{error}: {messages[error]}"


def _actions(sides: Sides, broken: Break, cure: Remedy | None) -> Iterator[Action]:
    missing, name = broken.missing, code(broken.missing.name)
    bump = sides.bump_of(broken.submodule)
    if ignored := broken.ignored:
        target = ignored.file.removesuffix("__init__.py")
        yield Action(
            text=f"If you have {code(target)}, narrow {code(ignored.pattern)} on line "
            f"{ignored.line} of {code(ignored.path)} and commit it, or add it with `git add -f`."
        )
    if cure:
        yield Action(text=cure.advice, edits=() if is_notebook(broken.now.path) else cure.edits)
    elif ignored:
        return
    elif bump:
        yield Action(
            text=f"Stop relying on {name}, or pin {code(bump.path)} to a commit that has it."
        )
    elif missing.kind == "keyword":
        yield Action(text=f"Stop passing {name}, or add it to the signature.")
    elif broken.now.use.kind == "patch":
        yield Action(text=f"Patch {name} where the code under test looks it up, or drop the patch.")
    elif broken.before:
        yield Action(text=f"Update the code that uses {name}, or restore it.")
    else:
        yield Action(text=f"Correct the name, or commit the code that defines {name}.")
