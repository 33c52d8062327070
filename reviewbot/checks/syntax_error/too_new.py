"""Python that compiles, but is too new for the oldest version that its project declares."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from reviewbot.checks.syntax_error.newer_features import SIGNS, first_missing, may_miss
from reviewbot.checks.syntax_error.sources import Source, error_in, read_source
from reviewbot.errors import Unreadable
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.locations import is_within
from reviewbot.lang.python.module import parses, read_module
from reviewbot.linters.bare_ruff import NEWEST, OLDEST, syntax_errors
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.checks.syntax_error.floors import Floor

_FILES_SHOWN = 5
_PRECEDENTS_READ = 30
_COMMON = 3  # files


class _First(NamedTuple):
    """The first thing in a file that a version lacks."""

    message: str
    line: int
    sign: str = ""  # text by which to find others like it


class _Kind(NamedTuple):
    """Syntax that an older Python refuses, or a feature that it fails on once it has compiled."""

    verb: str
    noun: str
    floor_symbol: str
    witness: str
    remarks: Callable[[int, Sequence[Source]], list[tuple[Source, _First]]]


class _Use(NamedTuple):
    kind: _Kind
    source: Source
    floor: "Floor"
    remark: _First


def too_new(context: Context, changed: Sequence[Source]) -> Iterator[Fault]:
    """`changed` are the files of the change that some version compiles."""
    sources = [*changed, *_under_a_lower_floor(context)]
    sources = [each for each in sources if not each.path.endswith(".pyi")]  # never run
    # Most files would do for any version, and reading a manifest takes longer than this.
    texts = {each.path: each.text for each in sources}
    modern = syntax_errors(context.head, texts, OLDEST)
    refused = _uses(context, _SYNTAX, [each for each in sources if modern[each.path]])
    yield from _new_faults(context, refused)
    told = {use.source.path for use in refused}
    suspects = [s for s in sources if s.path not in told and _may_gain_a_feature(context, s)]
    yield from _new_faults(context, _uses(context, _FEATURES, suspects))


def _new_faults(context: Context, uses: Sequence[_Use]) -> Iterator[Fault]:
    left_behind: dict[Floor, list[_Use]] = defaultdict(list)
    for use in uses:
        with context.reading():
            path = context.change.base_path(use.source.path)
            before = read_source(context.base, path) if path else None
            if before and before.language != "Python":
                before = None
            if before and (error_in(before) or _uses(context, use.kind, [before])):
                continue
            if _is_exempt(use) or (use.kind is _FEATURES and _has_precedent(context, use)):
                continue
            # If the base's text is too new as well, the cause is the declaration.
            if before and path == use.source.path and use.kind.remarks(use.floor.minor, [before]):
                left_behind[use.floor].append(use)
            else:
                yield _file_fault(use)
    for floor, alike in left_behind.items():
        yield _floor_fault(context, floor, alike)


def _may_gain_a_feature(context: Context, source: Source) -> bool:
    """Tests run only with their developers' Python, where CI has tried them."""
    if is_test_code(source.path):
        return False
    change, file = context.change, context.change.by_new_path.get(source.path)
    if not (file and file.old_file == source.path):
        return True
    with suppress(Unreadable):
        edited = set(source.text.split("\n")) ^ set(change.base.lines(source.path))
        return bool(SIGNS.search("\n".join(edited)))
    return False


def _has_precedent(context: Context, use: _Use) -> bool:
    """Whether the feature has only moved, or is so common that nobody heeds the declaration."""
    base, sign, others = context.base, use.remark.sign, 0
    paths = [path for path in base.derive(_files_with, sign) if not is_test_code(path)]
    paths.sort(key=lambda path: path not in context.change.by_old_path)
    for path in paths[:_PRECEDENTS_READ]:
        source = read_source(base, path)
        if source and any(
            u.floor.path == use.floor.path for u in _uses(context, _FEATURES, [source])
        ):
            others += 1
            if others == _COMMON or path in context.change.by_old_path:
                return True
    return False


def _files_with(snapshot: Snapshot, text: str) -> list[str]:
    return search(snapshot, [text], ["*.py"], words=False).paths


def _under_a_lower_floor(context: Context) -> Iterator[Source]:
    """The untouched files for which the change declares an older Python, or the first one."""
    change = context.change
    edited = change.changed(*PROJECT_FILES)
    paths = {path for file in edited for path in (file.old_file, file.new_file) if path}
    manifests = [path for path in paths if posixpath.basename(path) in PROJECT_FILES]
    homes = set()
    for path in sorted(manifests):
        with context.reading():
            if _is_lowered(context, path):
                homes.add(posixpath.dirname(path))
    for path in context.head.files(".py") if homes else ():
        is_near = any(is_within(path, home) for home in homes)
        if is_near and path not in change.by_new_path and not context.is_excluded(path):
            with context.reading():
                source = read_source(context.head, path) if _is_lowered(context, path) else None
                if source and source.language == "Python":
                    yield source


def _is_lowered(context: Context, path: str) -> bool:
    from reviewbot.checks.syntax_error.floors import project_floor

    now, before = project_floor(context.head, path), project_floor(context.base, path)
    return now is not None and (before is None or now.minor < before.minor)


def _uses(context: Context, kind: _Kind, sources: Sequence[Source]) -> list[_Use]:
    """Of files in one snapshot, those that are newer than their floor there."""
    if not sources:
        return []
    from reviewbot.checks.syntax_error.floors import floor_of

    by_floor: dict[Floor, list[Source]] = defaultdict(list)
    for source in sources:
        with context.reading():
            if floor := floor_of(source):
                by_floor[floor].append(source)
    return [
        _Use(kind, source, floor, remark)
        for floor, alike in by_floor.items()
        for source, remark in kind.remarks(floor.minor, alike)
    ]


def _refusals(minor: int, sources: Sequence[Source]) -> list[tuple[Source, _First]]:
    """The first thing in each file that this version refuses and the newest takes."""
    snapshot, texts = sources[0].snapshot, {each.path: each.text for each in sources}
    refused = syntax_errors(snapshot, texts, max(minor, OLDEST))
    anyway = syntax_errors(snapshot, {p: texts[p] for p in texts if refused[p]}, NEWEST)
    firsts = (
        (source, next((r for r in refused[source.path] if r not in anyway[source.path]), None))
        for source in sources
    )
    return [(source, _First(each.message, each.line)) for source, each in firsts if each]


def _missing_features(minor: int, sources: Sequence[Source]) -> list[tuple[Source, _First]]:
    return [
        (source, _First(f"{f.name} needs Python 3.{f.minor}", f.node.lineno, f.sign))
        for source in sources
        if may_miss(source.text, minor)
        and parses(source.snapshot, source.path)
        and (f := first_missing(read_module(source.snapshot, source.path), minor))
    ]


_SYNTAX = _Kind("compile", "syntax", "least Python", "ruff's parser says", _refusals)
_FEATURES = _Kind("run", "features", "least Python to run", "This raises", _missing_features)


def _is_exempt(use: _Use) -> bool:
    from reviewbot.checks.syntax_error.floors import is_for_newer_versions
    from reviewbot.checks.syntax_error.samples import is_faulty_on_purpose

    source = use.source
    return is_faulty_on_purpose(source, None) or is_for_newer_versions(source)


def _file_fault(use: _Use) -> Fault:
    source, floor = use.source, use.floor
    python = _name(floor)
    return Fault(
        path=source.path,
        line=use.remark.line,
        symbol=f"newer {use.kind.noun}",
        group=f"Files do not {use.kind.verb} with {python}, which is declared to run them.",
        summary=f"{code(source.path)} does not {use.kind.verb} with {python}, "
        f"which is declared to run it: {code(use.remark.message)}.",
        origin="introduced",
        evidence=[
            step(f"This allows {python}.", source.snapshot, floor.path, floor.line),
            _refused(use),
        ],
        actions=[
            Action(
                text=f"Use only {use.kind.noun} that {python} has, or raise the least "
                f"version in {code(floor.path)}."
            )
        ],
    )


def _floor_fault(context: Context, floor: "Floor", uses: Sequence[_Use]) -> Fault:
    python, files, kind = _name(floor), count(len(uses), "file"), uses[0].kind
    return Fault(
        path=floor.path,
        line=floor.line,
        symbol=kind.floor_symbol,
        summary=f"The change allows {python}, which cannot {kind.verb} {files}, "
        f"starting with {code(uses[0].source.path)}.",
        origin="introduced",
        evidence=[
            step(
                f"This allows {python}, and the base did not.", context.head, floor.path, floor.line
            ),
            *map(_refused, uses[:_FILES_SHOWN]),
        ],
        actions=[Action(text=f"Declare a newer Python, or rewrite the {files} for {python}.")],
    )


def _refused(use: _Use) -> Step:
    text = f"{use.kind.witness}: {code(use.remark.message)}."
    return step(text, use.source.snapshot, use.source.path, use.remark.line)


def _name(floor: "Floor") -> str:
    return f"Python 3.{max(floor.minor, OLDEST)}"
