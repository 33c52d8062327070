"""Python that compiles, but not with the oldest version that its project declares."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from reviewbot.checks.syntax_error.python import ruff_errors
from reviewbot.checks.syntax_error.sources import Source, error_in, read_source
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.lang.locations import is_within
from reviewbot.linters.bare_ruff import NEWEST, OLDEST, Remark
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.rule import Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.checks.syntax_error.floors import Floor

_FILES_SHOWN = 5


class _Use(NamedTuple):
    source: Source
    floor: "Floor"
    remark: Remark  # on the first place


def too_new(context: Context, changed: Sequence[Source]) -> Iterator[Fault]:
    """`changed` are the files of the change that some version compiles."""
    sources = [*changed, *_under_a_lower_floor(context)]
    sources = [each for each in sources if not each.path.endswith(".pyi")]  # never run
    # Most files would do for any version, and reading a manifest takes longer than this.
    texts = {each.path: each.text for each in sources}
    modern = ruff_errors(context.change.repository, texts, OLDEST)
    left_behind: dict[Floor, list[_Use]] = defaultdict(list)
    for use in _uses(context, [each for each in sources if modern[each.path]]):
        with context.reading():
            path = context.change.base_path(use.source.path)
            before = read_source(context.base, path) if path else None
            if before and before.language != "Python":
                before = None
            if (before and (error_in(before) or _uses(context, [before]))) or _is_exempt(use):
                continue
            # If the base's text is too new as well, the cause is the declaration.
            if before and path == use.source.path and _remarks(use.floor.minor, [before]):
                left_behind[use.floor].append(use)
            else:
                yield _file_fault(use)
    for floor, uses in left_behind.items():
        yield _floor_fault(context, floor, uses)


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


def _uses(context: Context, sources: Sequence[Source]) -> list[_Use]:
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
        _Use(source, floor, remark)
        for floor, alike in by_floor.items()
        for source, remark in _remarks(floor.minor, alike)
    ]


def _remarks(minor: int, sources: Sequence[Source]) -> list[tuple[Source, Remark]]:
    """The first thing in each file that this version refuses and the newest takes."""
    repository, texts = sources[0].snapshot.repository, {each.path: each.text for each in sources}
    refused = ruff_errors(repository, texts, max(minor, OLDEST))
    anyway = ruff_errors(repository, {p: texts[p] for p in texts if refused[p]}, NEWEST)
    firsts = (
        (source, next((r for r in refused[source.path] if r not in anyway[source.path]), None))
        for source in sources
    )
    return [(source, remark) for source, remark in firsts if remark]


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
        symbol="newer syntax",
        summary=f"{code(source.path)} does not compile with {python}, which is declared to run it: "
        f"{code(use.remark.message)}.",
        origin="introduced",
        evidence=[
            step(f"This allows {python}.", source.snapshot, floor.path, floor.line),
            _refused(use),
        ],
        actions=[
            Action(
                text=f"Write it in syntax that {python} has, or raise the least version in "
                f"{code(floor.path)}."
            )
        ],
    )


def _floor_fault(context: Context, floor: "Floor", uses: Sequence[_Use]) -> Fault:
    python, files = _name(floor), count(len(uses), "file")
    return Fault(
        path=floor.path,
        line=floor.line,
        symbol="least Python",
        summary=f"The change allows {python}, which cannot compile {files}, "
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
    text = f"ruff's parser says: {code(use.remark.message)}."
    return step(text, use.source.snapshot, use.source.path, use.remark.line)


def _name(floor: "Floor") -> str:
    return f"Python 3.{max(floor.minor, OLDEST)}"
