"""The change leaves a command-line flag or a config field that nothing outside tests reads.

The option is new, or the change removes its last reader. Whoever sets it gets no error and no
effect. A flag is an argparse `add_argument`. A config field belongs to a dataclass, pydantic model
or TypedDict with a name such as `TrainConfig` or `ModelArgs`. Read it where it should take effect,
or remove it. An option whose reader went with its whole file is a note, unless a script still
passes it. So is one that only switched asserts on, and a new field for a key that configs already
set.

### When it stays quiet

- The name is read anywhere, or could be built, as in `f"engine_{name}"`.
- The object is read whole, as by `vars(args)` or `**cfg`, or is handed to code outside the
  repository. That is no excuse where the option was read by name, like its neighbours, or where
  the change reads a misspelling of it.
- No code outside tests uses its class yet.
- It is called deprecated, ignored or reserved, or a new comment explains the lost read.

### Settings

```toml
[rules.unread-option]
public-api = ["/mylib/core/"]  # other projects read the options declared here
read-by-name = ["/mylib/arguments.py"]  # whole-object uses of these options only log or copy them
```

### Limits

Reads are matched by name, so an option that shares its name with something in use is missed.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reviewbot.config import Globs, RuleOptions
from reviewbot.lang.layout import SHELL_SUFFIXES, is_test_code
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.repo import globs
from reviewbot.repo.search import search
from reviewbot.rule import Better, Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.checks.unread_option.find import Unread

SEVERITY = "warning"


class Options(RuleOptions):
    public_api: Globs = ()
    read_by_name: Globs = ()


def check(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.unread_option.suspects import added_unread, left_unread

    options = context.options(Options)
    suspects = [
        each
        for each in (*added_unread(context), *left_unread(context))
        if not (context.is_excluded(each.path) or globs.matches(each.path, options.public_api))
    ]
    if suspects:
        from reviewbot.checks.unread_option.find import find_unread

        for unread in find_unread(context, suspects, options.read_by_name):
            yield _fault(context, unread)


def _fault(context: Context, unread: "Unread") -> Fault:
    path, option, mentions, lost_reader, misspelling = unread
    head, name, spelling = context.head, code(option.name), code(option.spelling)
    kind = "config field" if option.owner else "flag"
    stores = "" if option.owner else f", which argparse stores as {name}"
    but = " outside tests" * bool(mentions.tests)
    if lost_reader:
        summary = f"Nothing{but} reads the {kind} {spelling} any more."
        evidence = [
            step(f"The change removes this read of {name}.", context.base, *lost_reader),
            step(f"It leaves {spelling}{stores}.", head, path, option.node),
        ]
    else:
        summary = f"Nothing{but} reads the new {kind} {spelling}."
        evidence = [step(f"The change adds {spelling}{stores}.", head, path, option.node)]
    fix = f"Read {name} where it should take effect, or remove the {kind}."
    better = None
    if misspelling:
        other, spot = misspelling
        better = Better("config-key", other, also_in=(spot[0],))
        evidence.append(step(f"This reads {code(other)}, which nothing sets.", head, *spot))
        fix = f"If {name} and {code(other)} are one option, spell them alike."
    evidence += [step("It is set here.", head, *spot) for spot in mentions.set_at[:2]]
    evidence += [step("Its value is thrown away here.", head, *s) for s in mentions.discarded[:2]]
    # A test that the change leaves alone may mean a namesake.
    changed = {file.path for file in context.change.files}
    tests = [spot for spot in mentions.tests if spot[0] in changed]
    evidence += [step("A test names it, so it looks used.", head, *spot) for spot in tests[:1]]
    # Whoever deletes a whole feature knows that its options no longer work.
    is_leftover = lost_reader and not context.change.head_path(lost_reader[0])
    if is_leftover and (user := _still_passed(context, option.spelling)):
        is_leftover = False
        evidence.append(step("This script still passes it.", head, *user))
    # The setting was idle before its key got a type.
    is_old_key = (
        option.owner and not (lost_reader or misspelling) and _was_set(context, mentions.set_at)
    )
    was_idle = is_old_key or (
        lost_reader and _only_led_to_asserts(context, option.name, *lost_reader)
    )
    is_slight = is_leftover or was_idle or _is_awaited(context, option.spelling)
    nothing = f"No code, template or config{but} reads {name}, so setting it has no effect."
    return Fault(
        path=path,
        line=option.node.lineno,
        symbol=option.spelling,
        summary=summary,
        origin="made-stale" if lost_reader else "introduced",
        evidence=[*evidence, step(nothing, head, path, option.node.lineno)],
        actions=[Action(text=fix)],
        group=f"The change removes the last readers of options in {code(path)}."
        if lost_reader
        else None,
        severity="note" if is_slight else None,
        yields_to=better,
    )


def _only_led_to_asserts(context: Context, name: str, path: str, line: int) -> bool:
    """Whether the base's one read did nothing but have other options checked."""
    import ast

    from reviewbot.lang.layout import is_test_code
    from reviewbot.lang.python.module import read_module

    olds = (file.old_file for file in context.change.changed(".py") if file.old_file)
    texts = (context.base.text(each) for each in olds if not is_test_code(each))
    if sum(len(re.findall(rf"""[."']{re.escape(name)}\b""", text)) for text in texts) != 1:
        return False
    return any(
        each.lineno == line and {type(s) for s in (*each.body, *each.orelse)} == {ast.Assert}
        for each in read_module(context.base, path).nodes(ast.If)
    )


def _was_set(context: Context, spots: Sequence[tuple[str, int]]) -> bool:
    """Whether configs set it, and only on lines that the change leaves alone."""
    files = context.change.by_new_path
    return bool(spots) and all(
        not path.endswith(".py")
        and not (path in files and line in context.change.added_lines(files[path]))
        for path, line in spots
    )


def _still_passed(context: Context, flag: str) -> tuple[str, int] | None:
    head, passes = context.head, re.compile(rf"[^#]*(?<![\w-]){re.escape(flag)}(?![\w-])")
    terms = [flag] if flag.startswith("--") else []
    hits = search(head, terms, [f"*{each}" for each in SHELL_SUFFIXES]).of(flag)
    spots = ((path, line) for path in sorted(hits) for line in hits[path])
    return next((spot for spot in spots if passes.match(head.lines(spot[0])[spot[1] - 1])), None)


def _is_awaited(context: Context, flag: str) -> bool:
    """Whether the change adds a module that speaks of a long flag, and declares no flag itself."""
    named = re.compile(rf"(?<![\w-]){re.escape(flag)}(?![\w-])")
    for file in context.change.changed(".py") if flag.startswith("--") else ():
        if not (file.old_file or is_test_code(file.path)):
            with context.reading():
                text = context.head.text(file.path)
                if named.search(text) and "add_argument" not in text:
                    return True
    return False
