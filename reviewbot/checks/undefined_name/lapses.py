"""The names that the change leaves unbound on some path, though the file does bind them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from reviewbot.checks.undefined_name.global_names import failed_import_uses, typing_only_uses
from reviewbot.checks.undefined_name.lapse import Lapse
from reviewbot.checks.undefined_name.local_names import unbound_locals
from reviewbot.checks.undefined_name.uses import Use
from reviewbot.errors import Unreadable
from reviewbot.lang.python.evaluation import LAZY_ANNOTATIONS
from reviewbot.lang.python.module import Function, Module, read_module
from reviewbot.lang.python.namespace import writes_globals
from reviewbot.lang.python.pragmas import UNBOUND, file_allows, line_allows
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing
from reviewbot.repo.change import FileChange
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, InTurns, Round, Turn, step

_USES_SHOWN = 3
_SAME: Likeness[Lapse] = Likeness(
    in_file=(
        lambda each: (each.function, each.name),
        lambda each: (each.name, each.text),
        lambda each: (each.function, each.cause),
    ),
    across_files=lambda each: (each.name, each.text),
    word=lambda each: each.name,
    counted=False,
)


def lapses_at_head(
    context: Context, undefined: Mapping[str, Sequence[Use]]
) -> InTurns[dict[str, list[Lapse]]]:
    """What is among the `undefined` uses is left to those."""
    now = {}
    for file in context.change.changed(".py"):
        if not context.is_excluded(file.path):
            yield Turn(Round.EDITS, file.path)
            told = {(use.scope, use.name) for use in undefined.get(file.path, ())}
            with context.reading():
                found = _by_edit(context, file)
                now[file.path] = [each for each in found if (each.function, each.name) not in told]
    return now


def new_lapses(context: Context, now: Mapping[str, Sequence[Lapse]]) -> Iterator[Fault]:
    suspects = [each for found in now.values() for each in found]
    names, functions = {each.name for each in suspects}, {each.function for each in suspects}

    def read(snapshot: Snapshot, path: str) -> list[Lapse]:
        module = read_module(snapshot, path)

        def is_suspect(function: Function) -> bool:
            text = module.segment(function)
            return module.qualified_name(function) in functions or any(n in text for n in names)

        return _lapses(snapshot, path, module, is_suspect)

    novelty = compare(context.change, now, read, _SAME, (".py",))
    for path, new in novelty.new.items():
        if error := novelty.unread.get(path):
            context.skip(path, f"at the base {error.reason}, so old and new cannot be told apart")
            continue
        by_cause = defaultdict(list)
        for each in new:
            by_cause[each.function, each.cause].append(each)
        yield from (_fault(context, path, alike) for alike in by_cause.values())


def _by_edit(context: Context, file: FileChange) -> list[Lapse]:
    """At the head, in the file's globals and in the functions that the change edits."""
    if file.old == file.new or not (file.new_file or "").endswith(".py"):
        return []
    module = read_module(context.head, file.path)
    edits = [hunk.added for hunk in context.change.hunks(file)]

    def is_edited(function: Function) -> bool:
        last = function.end_lineno or function.lineno
        first = bisect_right(edits, function.lineno, key=lambda edit: edit.stop)
        return first < len(edits) and edits[first].start <= last + 1

    return _lapses(context.head, file.path, module, is_edited)


def _lapses(
    snapshot: Snapshot, path: str, module: Module, is_wanted: Callable[[Function], bool]
) -> list[Lapse]:
    found = list(typing_only_uses(module, annotations_run=True))
    if found and _least_python(snapshot, path) >= LAZY_ANNOTATIONS:
        found = list(typing_only_uses(module, annotations_run=False))
    found += failed_import_uses(module)
    if found and writes_globals(module):
        found = []
    for function in filter(is_wanted, module.functions()):
        found += unbound_locals(path, module, function)
    if found and file_allows(module.source, UNBOUND):
        return []
    return [each for each in found if not line_allows(each.text, UNBOUND)]


def _least_python(snapshot: Snapshot, path: str) -> int:
    from reviewbot.lang.data.declarations import PYTHON
    from reviewbot.lang.data.floors import floor_for

    with suppress(Unreadable):
        if (declared := floor_for(snapshot, path, PYTHON)) and declared.floor:
            return declared.floor.minor
    return 0


def _fault(context: Context, path: str, lapses: Sequence[Lapse]) -> Fault:
    lapses = sorted(lapses, key=lambda each: each.line)
    first, head = lapses[0], context.head
    names = list(dict.fromkeys(each.name for each in lapses))
    uses = list({each.line: each for each in lapses}.values())[:_USES_SHOWN]
    error = "UnboundLocalError" if first.function else "NameError"
    written = context.change.added_lines(context.change.by_new_path[path])
    subject = f"{listing(list(map(code, names)), 3)} {'are' if names[1:] else 'is'}"
    return Fault(
        path=path,
        line=first.line,
        symbol=f"{first.function}.{first.name}".lstrip("."),
        error_names=names,
        summary=f"{subject} {first.problem}.",
        origin="introduced" if any(each.line in written for each in lapses) else "made-stale",
        evidence=[
            *(step(text, head, path, line) for text, line in first.steps),
            *(
                step(f"This uses {code(u.name)}: {code(u.text, 100)}", head, path, u.line)
                for u in uses
            ),
            Step(text=f"Python then raises `{error}`."),
        ],
        actions=[Action(text=first.advice)],
        severity=first.severity,
    )
