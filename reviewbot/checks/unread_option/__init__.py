"""The change adds a command-line flag or a config field that nothing outside tests reads.

Whoever sets such an option gets no error and no effect. A flag is an argparse `add_argument`. A
config field belongs to a dataclass, pydantic model or TypedDict with a name such as `TrainConfig`
or `ModelArgs`. Read it where it should take effect, or remove it.

### When it stays quiet

- The name is read anywhere, or could be built, as in `f"engine_{name}"`.
- The object is read whole, as by `vars(args)` or `**cfg`, or is handed to code outside the
  repository.
- No code outside tests uses its class yet.
- It is called deprecated, ignored or reserved.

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
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewbot.checks.unread_option.options import CONFIG_CLASS, may_declare
from reviewbot.config import Globs, RuleOptions
from reviewbot.lang.layout import is_test_code
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.repo import globs
from reviewbot.rule import Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.checks.unread_option.find import Unread

SEVERITY = "warning"
_FLAG = re.compile(r"(?:add_argument\(.*?|^\s*)[\"']--?(\w[\w-]*)[\"'] *[,)]|\bdest *= *[\"'](\w+)")
_FIELD = re.compile(r"\s+([^\W_]\w*) *: *[\w\"'(].*(?<!,)$")
_CLASS = re.compile(rf"\s*class {CONFIG_CLASS}\b")
_DEFINITION = re.compile(r"(\s*)(class|def|async def) ")
# `x.name` or `x["name"]` in live code, neither assigned to nor thrown away.
_PLAIN_READ = re.compile(r"(?:\w\.(\w+)\b|[\w\])]\[[\"'](\w+)[\"']\])(?! *[=:][^=])")
_NO_READ = re.compile(r"\s*(_ *=|del |[\w.]+,?\s*$)|.*(#|`|\w \w+ \w+ \w)")


class Options(RuleOptions):
    public_api: Globs = ()
    read_by_name: Globs = ()


def check(context: Context) -> Iterator[Fault]:
    if lines := _suspect_lines(context):
        from reviewbot.checks.unread_option.find import find_unread

        for unread in find_unread(context, lines, context.options(Options).read_by_name):
            yield _fault(context, unread)


def _suspect_lines(context: Context) -> dict[str, set[int]]:
    """Added lines that seem to declare an option which no added line plainly reads.

    This works on text alone, so that the usual change costs no parsing and no search.
    """
    public_api = context.options(Options).public_api
    declared: list[tuple[str, int, str]] = []
    files = [f for f in context.change.changed(".py") if f.new_file and not is_test_code(f.path)]
    for file in files:
        if not file.path.endswith(".py") or context.is_excluded(file.path):
            continue
        with context.reading():
            text = context.head.text(file.path)
            if may_declare(text) and not globs.matches(file.path, public_api):
                lines = context.head.lines(file.path)
                for number in context.change.added_lines(file):
                    declared += [(file.path, number, name) for name in _declares(lines, number)]
    read: set[str] = set()
    for file in files if declared else ():
        with context.reading():
            lines = context.head.lines(file.path)
            for line in (lines[number - 1] for number in context.change.added_lines(file)):
                if (found := _PLAIN_READ.findall(line)) and not _NO_READ.match(line):
                    read.update(attribute or key for attribute, key in found)
    suspects: dict[str, set[int]] = {}
    for path, number, name in declared:
        if name not in read:
            suspects.setdefault(path, set()).add(number)
    return suspects


def _declares(lines: list[str], number: int) -> list[str]:
    line = lines[number - 1]
    if flags := _FLAG.findall(line):
        return [(flag or dest).replace("-", "_") for flag, dest in flags]
    if field := _FIELD.match(line.partition("  #")[0]):
        depth = len(line) - len(line.lstrip())
        for above in range(number - 2, -1, -1):
            if (owner := _DEFINITION.match(lines[above])) and len(owner[1]) < depth:
                return [field[1]] if _CLASS.match(lines[above]) else []
    return []


def _fault(context: Context, unread: "Unread") -> Fault:
    path, option, mentions = unread
    head, name = context.head, code(option.name)
    kind = "config field" if option.owner else "flag"
    stores = "" if option.owner else f", which argparse stores as {name}"
    evidence = [step(f"The change adds {code(option.spelling)}{stores}.", head, path, option.node)]
    evidence += [step("It is set here.", head, *spot) for spot in mentions.set_at[:2]]
    evidence += [step("Its value is thrown away here.", head, *s) for s in mentions.discarded[:2]]
    # The option is new, so a test that the change leaves alone means a namesake.
    changed = {file.path for file in context.change.files}
    tests = [spot for spot in mentions.tests if spot[0] in changed]
    evidence += [step("A test names it, so it looks used.", head, *spot) for spot in tests[:1]]
    but = " outside tests" * bool(mentions.tests)
    nothing = f"No code, template or config{but} reads {name}, so setting it has no effect."
    return Fault(
        path=path,
        line=option.node.lineno,
        symbol=option.spelling,
        summary=f"Nothing{but} reads the new {kind} {code(option.spelling)}.",
        origin="introduced",
        evidence=[*evidence, step(nothing, head, path, option.node.lineno)],
        actions=[Action(text=f"Read {name} where it should take effect, or remove the {kind}.")],
        severity="note" if _is_awaited(context, option.spelling) else None,
    )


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
