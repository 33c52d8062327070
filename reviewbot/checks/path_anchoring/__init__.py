"""A test opens a repository file by a relative path, and CI runs pytest from another directory.

Such a test passes for its author and fails in CI. With `-x`, the rest of the shard never runs.

### What it reports

Both halves must be proven from the tree:

- **The read.** A test, a fixture or a module's top level hands a relative path to `open`, `glob`,
  `Path.read_text`, `os.listdir`, an `assert` that it exists, a well-known loader (`torch.load`,
  `OmegaConf.load`, `pandas.read_csv` and others), or a first-party function that does one of these
  with its argument as given. The path may be built from literals, f-strings, `os.path.join`,
  `Path`, constants, locals and `parametrize` values. It names a file from the root, or from another
  folder above the test.
- **The run.** A shell script, a GitHub workflow, a Makefile or tox runs pytest from a directory in
  which that path names nothing, and that run collects the test. `cd`, `pushd`, subshells, sourced
  and called scripts, `working-directory`, `changedir` and launchers such as `uv run` are followed.

It also reports existing tests when a change moves the directory that they run from.

### When it stays quiet

- The path is joined to `__file__`, to `tmp_path` or to anything else that is not known.
- The test, a fixture or a conftest changes directory, or mocks a function on the way to the file.
- The file is written first, checked for, or expected to be missing; or the test is skipped.
- The path also exists from CI's directory, or a script copies or links it there.
- The directory is not known, or `--ignore`, `--deselect`, `-k` or `-m` leaves the test out.
- The same path already missed at the base, under this or another file name.

### The fix

`--fix` joins the path to `Path(__file__).resolve().parents[n]` and adds the import. A `str` stays
a `str` unless the receiver is known to take a `Path`. The edit is shown but not applied where the
test also compares the path, or where more than one folder holds a file of that name.

### Limits

Commands that run inside a container (`docker run`), that Python starts, or that other CI systems
hold are not followed. A variable that no script or workflow sets takes its `${NAME:-default}`. A
path is not followed through dictionaries, imported constants or a conftest's return values.
"""

import posixpath
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reviewbot.model import Origin, Severity, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.checks.path_anchoring.find import Miss

SEVERITY: Severity = "blocker"

_VERBS = {"opens": "opens", "lists": "lists", "globs": "searches", "asserts": "requires"}


def check(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.path_anchoring.changed import new_misses

    for found, origin in new_misses(context):
        for symbol, misses in _by_symbol(found).items():
            yield _fault(context.head, symbol, misses, origin)


def _by_symbol(misses: "Sequence[Miss]") -> "dict[str, list[Miss]]":
    """One expression is one fault, however many values it takes, and so is one path."""
    by_node: dict[object, list[Miss]] = {}
    for miss in misses:
        by_node.setdefault(miss.origin.node, []).append(miss)
    by_symbol: dict[str, list[Miss]] = {}
    for group in by_node.values():
        paths = [miss.relative for miss in group]
        by_symbol.setdefault(posixpath.commonpath(paths) or min(paths), []).extend(group)
    return by_symbol


def _fault(head: Snapshot, symbol: str, misses: "list[Miss]", origin: Origin) -> Fault:
    from reviewbot.checks.path_anchoring.remedy import anchoring_action, precedent

    first = misses[0]
    run, folder = first.run, _folder(first.run.directory)
    paths = list(dict.fromkeys(miss.relative for miss in misses))
    shown = listing([code(path) for path in paths], limit=3)
    tests = list(dict.fromkeys(miss.entry.name for miss in misses))
    who = code(tests[0]) if tests[0] else "Importing this module"
    summary = f"{who} {_VERBS[first.read.effect]} {shown} relative to the current directory, so it "
    summary += "finds nothing" if first.read.effect == "globs" else "fails"
    summary += f" in CI, which runs pytest from {folder}"
    if run.stop and run.stop.after == 1 and first.read.effect != "globs" and tests[0]:
        summary += f", and {code(run.stop.option)} then aborts the whole shard"

    evidence = [*_run_steps(head, first), _read_step(head, first), _outcome_step(head, misses)]
    evidence += _stop_steps(head, first)
    if found := precedent(head, first.relative, first.path):
        text = f"The precedent here is to build such a path from {code('__file__')}."
        evidence.append(step(text, head, *found))
    cause = run.command.moved_by or run.command.site
    group = f"{code(cause.path)} now runs pytest from {folder}, "
    group += "where the relative paths of existing tests lead nowhere."
    return Fault(
        path=first.path,
        line=first.origin.node.lineno,
        symbol=symbol,
        error_names=paths,
        summary=f"{summary}.",
        origin=origin,
        evidence=evidence,
        actions=[anchoring_action(head, misses)],
        group=group if origin == "made-stale" else None,
    )


def _run_steps(head: Snapshot, miss: "Miss") -> Iterator[Step]:
    command, folder = miss.run.command, _folder(miss.run.directory)
    if moved := command.moved_by:
        # A command inside a folded or built string may be placed a little off its line.
        line = "".join(head.lines(moved.path)[moved.line - 1 : moved.line]).strip(" \t\\-")
        is_shown = any(word in line for word in ("cd ", "pushd ", "dir"))
        does = f"has {code(line, limit=80)}" if is_shown else "changes directory"
        yield step(f"{code(moved.path)} {does}, so pytest runs from {folder}.", head, *moved)
    else:
        yield step(f"{code(command.site.path)} runs pytest from {folder}.", head, *command.site)
    target = miss.run.selection.target_of(miss.test_path) or ""
    selected = _folder(target) if target in head.folders else code(target)
    if command.callers:
        lane = command.callers[-1]
        text = (
            f"{code(lane.path)} calls {code(command.site.path)}, and that run collects {selected}."
        )
        yield step(text, head, *lane)
    else:
        yield step(f"That run collects {selected}.", head, *command.site)


def _read_step(head: Snapshot, miss: "Miss") -> Step:
    *callers, last = miss.read.hops
    reader = code(last.name.removeprefix("pathlib.").removeprefix("omegaconf."))
    if last.path == miss.path:
        text = f"{reader} takes the path as given, from the current directory."
    else:
        entry = next(hop for hop in reversed(callers) if hop.path == miss.path)
        name = code(entry.name.rpartition(".")[2])
        text = f"{name} hands the path to {reader} as given. There is no repo-root lookup."
    return step(text, head, last.path, last.call)


def _outcome_step(head: Snapshot, misses: "list[Miss]") -> Step:
    first = misses[0]
    absent = {posixpath.normpath(posixpath.join(m.run.directory, m.relative)) for m in misses}
    text = "The paths resolve" if len(absent) > 1 else "The path resolves"
    text += f" to {listing([code(each) for each in sorted(absent)], limit=3)}, where nothing exists"
    tests = {miss.entry.name for miss in misses}
    who = count(len(tests), "test") if len(tests) > 1 else "the test"
    if not first.entry.name:
        who = "collection"
    outcome = {
        "globs": "the search matches nothing, and raises no error",
        "asserts": f"{who} cannot pass",
    }.get(first.read.effect, f"{code('FileNotFoundError')} ends {who}")
    text += f", so {outcome}. It works from {_folder(first.homes[0])}."
    return step(text, head, first.path, first.origin.node)


def _stop_steps(head: Snapshot, miss: "Miss") -> Iterator[Step]:
    if stop := miss.run.stop:
        where = f"{code('addopts')} has" if stop.in_addopts else "The command passes"
        when = "the first failure stops" if stop.after == 1 else f"{stop.after} failures stop"
        yield step(f"{where} {code(stop.option)}, so {when} the shard.", head, *stop.site)


def _folder(path: str) -> str:
    return code(f"{path}/") if path else "the repository root"
