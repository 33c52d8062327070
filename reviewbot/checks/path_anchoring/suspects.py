"""The test files in which a change may have caused a miss. Only text is read here."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from reviewbot.errors import Unreadable
from reviewbot.impact.texts import texts_of
from reviewbot.lang.layout import is_conftest, is_test_code, may_start_tests
from reviewbot.lang.locations import fixed_part, homes, is_within, resolve
from reviewbot.repo.change import FileChange
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

# What a line must hold to bear on where pytest runs, or on which tests.
_STEERS_PYTEST = re.compile(
    r"(?i)\b(cd|pushd|popd|source|dirname|realpath|readlink|checkout|path:|-C)\b|py\.?test"
    r"|dir(ectory)?\b|root\b|\.(ba)?sh\b|--ignore|--deselect|\bunit|tests?/|\.\./|\.\.\W*$"
    r"|\bcwd\b|\s-[wv] |--volume|^COPY |\bextends:"
)
_STARTS_TESTS = re.compile(r"pytest|\.(ba)?sh\b")
_ASSIGNED = re.compile(r"\b(\w+) ?[?+]?[:=]")
# The start of a string, unless it is a key, a subscript, compared, or on the right of a `/`.
_LEADING = re.compile(r"""(?<!\w\[)(?<!== )(?<!/ )(?<!/ f)["']([^\s"'{}%]+)(?![^\s"']*["']:)""")
_SPEAKS_OF_FILES = re.compile(r"""(?i)[\w.]/|\.\w+["']|path|dir|open|glob|root|folder|file|cwd""")
_MOVES = re.compile(r"chdir|cwd|Path\(|open\(|path\.|glob|listdir")
_AFTER_CWD = re.compile(r"""["'}]/?([^\s"'{}%]+)""")


def suspects(context: Context) -> Iterator[str]:
    head = context.head
    tests = (f for f in context.change.changed(".py") if f.new_file and is_test_code(f.path))
    paths = [file.path for file in tests if _may_spell_a_path(context, file)]
    if steering := [file.path for file in context.change.files if _may_move_pytest(context, file)]:
        paths += _newly_collected(context, steering)
    paths += _no_longer_moved(context)
    for path in dict.fromkeys(paths):
        if not context.is_excluded(path):
            with context.reading():
                has_tests = is_conftest(path) or "def test" in head.text(path)
                if has_tests and head.derive(first_components, path):
                    yield path


def first_components(snapshot: Snapshot, path: str) -> set[str]:
    """How the file's strings begin that could name something from a folder above it."""
    return _components(snapshot, path, snapshot.text(path))


def _may_spell_a_path(context: Context, file: FileChange) -> bool:
    """In old code, a lone word such as `"data"` counts only on a line that speaks of files."""
    with suppress(Unreadable):  # which is admitted later
        texts = texts_of(context.change, file)
        if file.old_file == file.new_file and not _MOVES.search(texts.edited):
            telling = filter(_SPEAKS_OF_FILES.search, texts.after.split("\n"))
            return bool(_components(context.head, file.path, "\n".join([*telling, texts.added])))
    return True


def _components(snapshot: Snapshot, path: str, text: str) -> set[str]:
    components = set()
    pattern = _AFTER_CWD if "cwd()" in text else _LEADING
    for start in set(pattern.findall(text)):
        # Its last component may go on, in a field of an f-string or after a `+`.
        known = resolve("", fixed_part(start))
        known = posixpath.dirname(known) or known
        if known.startswith("..") or homes(snapshot, path, known):
            components.add(known.partition("/")[0])
    return components


def _may_move_pytest(context: Context, file: FileChange) -> bool:
    sides = (context.base, file.old_file), (context.head, file.new_file)
    is_executable = any(entry and entry.mode == "100755" for entry in (file.old, file.new))
    is_bare = is_executable and "." not in posixpath.basename(file.path)
    if not (may_start_tests(file.path) or is_bare):
        return False
    try:
        old, new = (_steering_lines(tree.lines(path)) if path else [] for tree, path in sides)
    except Unreadable as error:
        if not is_bare:  # which may be a binary
            context.skip_unreadable(error)
        return False
    if file.path.endswith(".py") and not any(map(_STARTS_TESTS.search, (*old, *new))):
        return False
    return old != new or (bool(new) and file.old_path != file.new_path)


def _steering_lines(lines: list[str]) -> list[str]:
    """Those that may bear on pytest, and those that set a variable which these mention."""
    code = [text for line in lines if not (text := line.strip()).startswith("#")]
    steering = [line for line in code if _STEERS_PYTEST.search(line)]
    used = set(re.findall(r"(?:\$[{(]?|env\.)(\w+)", "\n".join(steering)))
    return steering + [line for line in code if used.intersection(_ASSIGNED.findall(line))]


def _newly_collected(context: Context, steering: list[str]) -> Iterator[str]:
    """The modules that the head collects from a directory that the base did not."""
    from reviewbot.lang.pytest_runs.discovery import pytest_runs

    head = context.head
    context.skip_unreadable(*(e for e in pytest_runs(head).unreadable if e.path in steering))
    runs = dict.fromkeys((run.directory, run.selection) for run in pytest_runs(head).known)
    if not runs:
        return
    old = {(run.directory, run.selection) for run in pytest_runs(context.base).known}
    for directory, selection in (run for run in runs if run not in old):
        earlier = [each for folder, each in old if folder == directory]
        for path in head.files(".py"):
            if is_conftest(path):
                folder = posixpath.dirname(path)
                is_new = not earlier and any(
                    is_within(t, folder) or is_within(folder, t) for t in selection.targets
                )
            else:
                is_new = selection.target_of(path) is not None and all(
                    each.target_of(path) is None for each in earlier
                )
            if is_new:
                with context.reading():
                    names = head.derive(first_components, path)
                    if any(n == ".." or not head.exists(resolve(directory, n)) for n in names):
                        yield path


def _no_longer_moved(context: Context) -> Iterator[str]:
    """The modules under a conftest that has stopped changing directory."""
    for file in context.change.changed("conftest.py"):
        with context.reading():
            old = context.base.text(file.old_file) if file.old_file else ""
            new = context.head.text(file.new_file) if file.new_file else ""
            if old.count("chdir") > new.count("chdir"):
                folder = posixpath.dirname(file.path)
                yield from (p for p in context.head.files(".py") if is_within(p, folder))
